package dnsfilter

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/miekg/dns"
	"golang.org/x/net/publicsuffix"

	"phishguard/internal/config"
	"phishguard/internal/domain"
)

// privateRanges have reverse zones that mean nothing on the internet (RFC 6303, RFC 7793).
var privateRanges = []string{
	"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16",
	"::/127", "fc00::/7", "fe80::/10",
}

// LocalNames knows the names that belong to the LAN: they are never scored,
// never sent to a public upstream, and may have private addresses.
type LocalNames struct {
	zones   map[domain.Name]bool
	records records
}

// NewLocalNames returns the local names of a config.
func NewLocalNames(cfg config.DNS) (*LocalNames, error) {
	l := &LocalNames{zones: map[domain.Name]bool{}}
	zones := cfg.LocalZones()
	for _, text := range privateRanges {
		zones = append(zones, reverseZones(netip.MustParsePrefix(text))...)
	}
	for _, forward := range cfg.Forward {
		zones = append(zones, forwardedZones(forward)...)
	}
	for _, zone := range zones {
		l.zones[zone] = true
	}
	var err error
	if l.records, err = newRecords(cfg.Records); err != nil {
		return nil, fmt.Errorf("dns.records: %w", err)
	}
	return l, nil
}

// Contains reports whether name is local. It allocates nothing.
func (l *LocalNames) Contains(name domain.Name) bool {
	return isSingleLabel(name) || l.inZone(name) || l.records.of(name) != nil
}

func (l *LocalNames) inZone(name domain.Name) bool {
	for suffix := range name.Suffixes() {
		if l.zones[suffix] {
			return true
		}
	}
	return false
}

// keepsHome reports whether a question that no record or forwarded zone covers
// must stay off the internet, and which response code it gets then.
func (l *LocalNames) keepsHome(name domain.Name, kind uint16) (rcode int, kept bool) {
	inZone := l.inZone(name)
	switch {
	case !inZone && (!isSingleLabel(name) || asksAboutDelegation(name, kind)):
		return 0, false
	case l.zones[name] || l.records.parents[name] || !inZone && isTopLevelDomain(name):
		return dns.RcodeSuccess, true // NXDOMAIN would deny the names below it (RFC 8020)
	}
	return dns.RcodeNameError, true
}

func isSingleLabel(name domain.Name) bool { return name != "" && name.Parent() == "" }

// asksAboutDelegation knows what a validating client needs to ask of a label such as "com".
func asksAboutDelegation(label domain.Name, kind uint16) bool {
	return (kind == dns.TypeDS || kind == dns.TypeDNSKEY || kind == dns.TypeNS || kind == dns.TypeSOA) && isTopLevelDomain(label)
}

func isTopLevelDomain(label domain.Name) bool {
	_, icann := publicsuffix.PublicSuffix("a." + string(label))
	return icann
}

func forwardedZones(forward config.Forward) []domain.Name {
	zones := append([]domain.Name(nil), forward.Zones...)
	for _, network := range forward.Networks {
		zones = append(zones, reverseZones(network)...)
	}
	return zones
}

// reverseZones returns the zones that cover a range exactly: one, or several
// if the range ends inside a label.
func reverseZones(network netip.Prefix) (zones []domain.Name) {
	labelBits := 4
	if network.Addr().Is4() {
		labelBits = 8
	}
	labels := (network.Bits() + labelBits - 1) / labelBits
	end := labels * labelBits
	for part := range 1 << (end - network.Bits()) {
		bytes := network.Masked().Addr().AsSlice()
		if part > 0 {
			bytes[(end-1)/8] |= byte(part << (-end & 7))
		}
		addr, _ := netip.AddrFromSlice(bytes)
		zone := reverseName(addr)
		for range addr.BitLen()/labelBits - labels {
			zone = zone.Parent()
		}
		zones = append(zones, zone)
	}
	return zones
}

func reverseName(addr netip.Addr) domain.Name {
	name, _ := dns.ReverseAddr(addr.String()) // it fails only for what is no address
	return nameOf(name)
}

// nameOf converts a name as miekg/dns writes it.
func nameOf(qualified string) domain.Name {
	return domain.Name(strings.ToLower(strings.TrimSuffix(qualified, ".")))
}
