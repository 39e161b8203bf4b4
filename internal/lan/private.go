// Package lan owns what the gateway knows of its surroundings: which addresses
// are private, its own or the LAN's, and which device stands behind an address.
package lan

import (
	"net/netip"
	"slices"
)

var (
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	carrierNAT  = netip.MustParsePrefix("100.64.0.0/10")
	reserved    = netip.MustParsePrefix("240.0.0.0/4")
	siteLocal   = netip.MustParsePrefix("fec0::/10")
	localNAT64  = netip.MustParsePrefix("64:ff9b:1::/48")

	// These carry an IPv4 address, and reach whatever that address reaches.
	nat64          = netip.MustParsePrefix("64:ff9b::/96")
	ipv4Compatible = netip.MustParsePrefix("::/96")
	sixToFour      = netip.MustParsePrefix("2002::/16")
)

// siteRanges are the ranges that a site numbers its own networks from.
var siteRanges = []netip.Prefix{
	netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.168.0.0/16"), netip.MustParsePrefix("fc00::/7"),
}

// SiteRanges returns the ranges of RFC 1918 and the unique local ones.
func SiteRanges() []netip.Prefix { return slices.Clone(siteRanges) }

// PrivateRanges returns the ranges of IsPrivate, for a firewall.
func PrivateRanges() []netip.Prefix {
	ranges := append([]netip.Prefix{thisNetwork, carrierNAT, reserved, siteLocal, localNAT64}, siteRanges...)
	for _, text := range []string{"127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4", "::/127", "fe80::/10", "ff00::/8"} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	for _, carried := range slices.Clone(ranges) {
		if v4 := carried.Addr().AsSlice(); len(v4) == 4 {
			for _, carrier := range []netip.Prefix{nat64, ipv4Compatible, sixToFour} {
				bytes := carrier.Addr().As16()
				copy(bytes[carrier.Bits()/8:], v4)
				ranges = append(ranges, netip.PrefixFrom(netip.AddrFrom16(bytes), carrier.Bits()+carried.Bits()))
			}
		}
	}
	return ranges
}

// IsPrivate reports whether addr is no host on the internet: loopback,
// link-local, private, carrier-NAT, multicast, reserved or unspecified.
// Documentation and benchmark ranges count as public.
func IsPrivate(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if !addr.IsGlobalUnicast() || addr.IsPrivate() {
		return true
	}
	if addr.Is4() {
		return thisNetwork.Contains(addr) || carrierNAT.Contains(addr) || reserved.Contains(addr)
	}
	bytes := addr.As16()
	switch {
	case nat64.Contains(addr), ipv4Compatible.Contains(addr):
		return IsPrivate(netip.AddrFrom4([4]byte(bytes[12:])))
	case sixToFour.Contains(addr):
		return IsPrivate(netip.AddrFrom4([4]byte(bytes[2:6])))
	}
	return siteLocal.Contains(addr) || localNAT64.Contains(addr)
}
