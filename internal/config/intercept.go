package config

import (
	"math"
	"net/netip"
	"regexp"
	"slices"
)

// Intercept says what traffic of which LAN interfaces nftables brings to the daemon.
type Intercept struct {
	// Interfaces is empty where nothing is intercepted.
	Interfaces []string `mapstructure:"interfaces"`

	DNS          bool `mapstructure:"dns"`
	Web          bool `mapstructure:"web"`
	RejectQUIC   bool `mapstructure:"reject_quic"`
	RejectDoT    bool `mapstructure:"reject_dot"`
	RejectDoH    bool `mapstructure:"reject_doh"`
	RejectListed bool `mapstructure:"reject_listed"`

	// Exempt holds addresses, ranges and MACs, but no ids.
	Exempt             []Client       `mapstructure:"exempt" config:"secret"`
	ExemptDestinations []netip.Prefix `mapstructure:"exempt_destinations"`

	FailClosed bool `mapstructure:"fail_closed"`
	// FirstPort is the first of InterceptPorts ports in a row.
	FirstPort uint16 `mapstructure:"first_port"`
}

// InterceptPorts is how many ports intercepted traffic arrives on.
const InterceptPorts = 4

const maxInterfaces = 256

func defaultIntercept() Intercept {
	return Intercept{DNS: true, Web: true, RejectQUIC: true, RejectDoT: true, RejectDoH: true, RejectListed: true, FirstPort: 15353}
}

// InterceptedPageAddresses returns the addresses at which the firewall shows the
// pages. Those of its own choice are from the benchmarking ranges: no host has
// them, and yet devices and firewalls treat them as the internet.
func (c *Config) InterceptedPageAddresses() []netip.Addr {
	if c.Pages.Address != nil {
		return c.Pages.Address
	}
	return []netip.Addr{netip.MustParseAddr("198.19.255.254"), netip.MustParseAddr("2001:2::80")}
}

// interfaceName is what Linux allows, less what would need quoting in a ruleset.
var interfaceName = regexp.MustCompile(`^[A-Za-z0-9_.+=-]{1,15}$`)

func (l *loader) checkIntercept(intercept *Intercept) {
	const key = "intercept.interfaces"
	if len(intercept.Interfaces) > maxInterfaces {
		l.refuse(key, "has more than %d interfaces; put them in a bridge, and name that", maxInterfaces)
	}
	for i, name := range intercept.Interfaces {
		if !interfaceName.MatchString(name) || name == "lo" {
			l.refuse(itemKey(key, i), "is not the name of a LAN interface; write each in full as `ip link` shows it, such as br-lan or eth0.10")
		}
	}
	slices.Sort(intercept.Interfaces)
	intercept.Interfaces = slices.Compact(intercept.Interfaces)
	for i, client := range intercept.Exempt {
		if client.ID != "" {
			l.refuse(itemKey("intercept.exempt", i), "is a client id, which a firewall cannot see; write an address, a range or a MAC")
		}
	}
	if last := math.MaxUint16 - InterceptPorts + 1; int(intercept.FirstPort) > last {
		l.refuse("intercept.first_port", "leaves no room for %d ports in a row; write at most %d", InterceptPorts, last)
	}
}
