package lan

import (
	"net/netip"
	"slices"
	"strconv"
)

// link is one network interface.
type link struct {
	name         string
	index        int
	addresses    []netip.Prefix // each with its host bits
	defaultRoute bool
}

// layout is the machine's interfaces, sorted into LAN and WAN.
type layout struct {
	own      []netip.Addr
	lanAddrs []netip.Addr
	// lanPrefixes are the LAN's public IPv6 prefixes.
	lanPrefixes []netip.Prefix
	attached    []netip.Prefix
	// wanZones holds the WAN interfaces by name and by index, as zones give either.
	wanZones []string
}

func isPublicIPv4(p netip.Prefix) bool {
	return p.Addr().Is4() && (!IsPrivate(p.Addr()) || carrierNAT.Contains(p.Addr()))
}
func isPublicIPv6(p netip.Prefix) bool   { return p.Addr().Is6() && !IsPrivate(p.Addr()) }
func isRFC1918OrULA(p netip.Prefix) bool { return p.Addr().IsPrivate() }

// newLayout sorts links. The default route leads to the WAN on a router, but
// to the LAN on a machine that merely sits in one.
func newLayout(links []link, forwardsIPv6 bool) *layout {
	isRouter := forwardsIPv6 || slices.ContainsFunc(links, func(l link) bool {
		return !l.defaultRoute && slices.ContainsFunc(l.addresses, isPublicIPv6)
	})
	result := &layout{}
	for _, l := range links {
		isWAN := slices.ContainsFunc(l.addresses, isPublicIPv4) ||
			l.defaultRoute && (isRouter || !slices.ContainsFunc(l.addresses, isRFC1918OrULA))
		if isWAN {
			result.wanZones = append(result.wanZones, l.name, strconv.Itoa(l.index))
		}
		for _, address := range l.addresses {
			result.add(address, isWAN)
		}
	}
	return result
}

func (l *layout) add(address netip.Prefix, onWAN bool) {
	l.own = append(l.own, address.Addr())
	if address.Addr().IsLoopback() {
		return
	}
	l.attached = append(l.attached, address.Masked())
	if onWAN {
		return
	}
	if address.Addr().IsGlobalUnicast() {
		l.lanAddrs = append(l.lanAddrs, address.Addr())
	}
	if isPublicIPv6(address) {
		l.lanPrefixes = append(l.lanPrefixes, address.Masked())
	}
}

func anyContains(prefixes []netip.Prefix, addr netip.Addr) bool {
	addr = addr.WithZone("")
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
}
