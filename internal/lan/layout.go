package lan

import (
	"net/netip"
	"slices"
	"strconv"

	"github.com/gaissmai/bart"
)

// Link is one network interface.
type Link struct {
	Name      string
	Index     int
	Addresses []netip.Prefix // each with its host bits
	// Routes are the ranges that the main table sends this way, apart from the
	// default route. OtherRoutes are those of other tables.
	Routes, OtherRoutes []netip.Prefix
	DefaultRoute        bool
	// Gateway is the IPv4 router that the default route leads to, if any.
	Gateway netip.Addr
	// Uplink is whether the machine's own connections to the internet leave here.
	Uplink bool
	// Tunnel is whether it has no MAC, as a VPN, PPP and loopback have none.
	Tunnel bool
	// WAN is whether it is taken to face the internet rather than the LAN.
	WAN bool
}

// zones returns the link by name and by index, as an address's zone may be either.
func (l *Link) zones() []string { return []string{l.Name, strconv.Itoa(l.Index)} }

func (l *Link) isLoopback() bool {
	return slices.ContainsFunc(l.Addresses, func(p netip.Prefix) bool { return p.Addr().IsLoopback() })
}

// testRanges are set aside for documentation and benchmarks. On the loopback
// interface, where no router has them, they are a trial's origins.
var testRanges = []netip.Prefix{netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("198.18.0.0/15")}

// machine is what was read from the system.
type machine struct {
	links        []Link
	forwardsIPv6 bool
}

// layout is the machine's interfaces, sorted into LAN and WAN.
type layout struct {
	links    []Link
	own      []netip.Addr
	lanAddrs []netip.Addr
	// testHosts are the own addresses that stand in for hosts on the internet.
	testHosts []netip.Addr
	// lanPrefixes are the LAN's public prefixes.
	lanPrefixes []netip.Prefix
	attached    []netip.Prefix
	wanZones    []string
	lanZones    []string
	// behindLAN tells of each route whether it leads to the LAN. It is nil
	// unless the admin has named the LAN's interfaces.
	behindLAN *bart.Table[bool]
	// sideways tells of each route whether it leads elsewhere than to the
	// internet, as into a VPN. It too is only filled where the LAN is named.
	sideways bart.Table[bool]
}

func isPublicIPv4(p netip.Prefix) bool {
	return p.Addr().Is4() && (!IsPrivate(p.Addr()) || carrierNAT.Contains(p.Addr()))
}
func isPublicIPv6(p netip.Prefix) bool   { return p.Addr().Is6() && !IsPrivate(p.Addr()) }
func isRFC1918OrULA(p netip.Prefix) bool { return p.Addr().IsPrivate() }

// newLayout sorts the links. If named holds any, they are the LAN.
func newLayout(m machine, named []string) *layout {
	// The default route leads to the WAN on a router, but to the LAN on a
	// machine that merely sits in one.
	isRouter := m.forwardsIPv6 || slices.ContainsFunc(m.links, func(l Link) bool {
		return !l.DefaultRoute && slices.ContainsFunc(l.Addresses, isPublicIPv6)
	})
	result := &layout{}
	for _, l := range m.links {
		if len(named) > 0 {
			l.WAN = !slices.Contains(named, l.Name)
		} else {
			l.WAN = slices.ContainsFunc(l.Addresses, isPublicIPv4) ||
				l.DefaultRoute && (isRouter || !slices.ContainsFunc(l.Addresses, isRFC1918OrULA))
		}
		result.add(l)
	}
	if len(named) > 0 {
		result.behindLAN = routesOf(result.links)
		outside := Outside(m.links, named)
		for _, link := range m.links {
			for _, prefix := range slices.Concat(link.Addresses, link.Routes) {
				result.sideways.Insert(prefix.Masked(), !slices.Contains(outside, link.Name))
			}
		}
	}
	return result
}

func (l *layout) add(link Link) {
	l.links = append(l.links, link)
	if link.WAN {
		l.wanZones = append(l.wanZones, link.zones()...)
	} else {
		l.lanZones = append(l.lanZones, link.zones()...)
	}
	for _, address := range link.Addresses {
		l.own = append(l.own, address.Addr())
		if link.isLoopback() && anyContains(testRanges, address.Addr()) {
			l.testHosts = append(l.testHosts, address.Addr())
			continue
		}
		if address.Addr().IsLoopback() {
			continue
		}
		l.attached = append(l.attached, address.Masked())
		if link.WAN || !address.Addr().IsGlobalUnicast() {
			continue
		}
		l.lanAddrs = append(l.lanAddrs, address.Addr())
		if !IsPrivate(address.Addr()) {
			l.lanPrefixes = append(l.lanPrefixes, address.Masked())
		}
	}
}

// Outside names the uplinks. A router that has no default route has its
// outside on the wired interfaces that are not the LAN's.
func Outside(links []Link, lanNames []string) []string {
	var routed, wired []string
	for _, link := range links {
		if link.Uplink {
			routed = append(routed, link.Name)
		} else if !link.Tunnel && !slices.Contains(lanNames, link.Name) {
			wired = append(wired, link.Name)
		}
	}
	if len(routed) > 0 {
		return routed
	}
	return wired
}

// routesOf tells of each range whether it lies behind a LAN link. Where the
// default route does, as on a gateway with one port, only private ranges count.
func routesOf(links []Link) *bart.Table[bool] {
	var table bart.Table[bool]
	for _, wan := range []bool{true, false} { // the LAN wins where both have a range
		for _, link := range links {
			if link.WAN != wan {
				continue
			}
			for _, prefix := range slices.Concat(link.Addresses, link.Routes, link.OtherRoutes) {
				table.Insert(prefix.Masked(), !wan)
			}
			if link.DefaultRoute && !wan {
				for _, prefix := range siteRanges {
					table.Insert(prefix, true)
				}
			}
		}
	}
	return &table
}

func anyContains(prefixes []netip.Prefix, addr netip.Addr) bool {
	addr = addr.WithZone("")
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
}
