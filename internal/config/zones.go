package config

import (
	"slices"

	"phishguard/internal/domain"
)

// lanSuffixes are the suffixes that only ever name machines on a LAN.
var lanSuffixes = []domain.Name{"local", "lan", "home.arpa", "internal", "localhost"}

// LocalZones returns the zones that hold the LAN's own names: the LAN
// suffixes, the search domains and the forwarded zones.
func (d *DNS) LocalZones() []domain.Name {
	zones := slices.Concat(lanSuffixes, d.SearchDomains)
	for _, forward := range d.Forward {
		zones = append(zones, forward.Zones...)
	}
	return zones
}
