// Package lan owns what the gateway knows of its surroundings: which addresses
// are private, its own or the LAN's, and which device stands behind an address.
package lan

import "net/netip"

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
