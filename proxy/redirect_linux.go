package proxy

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"
)

// originalDestination asks connection tracking where conn was going before the
// firewall redirected it. x/sys has no call for that, so it borrows two whose
// results are large enough to hold a socket address.
func originalDestination(conn *net.TCPConn) (aim netip.AddrPort, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return aim, err
	}
	controlErr := raw.Control(func(fd uintptr) {
		if addrPortOf(conn.LocalAddr()).Addr().Is4() {
			var holder *unix.IPv6Mreq
			if holder, err = unix.GetsockoptIPv6Mreq(int(fd), unix.SOL_IP, unix.SO_ORIGINAL_DST); err == nil {
				address := holder.Multiaddr[:] // family, port, address
				aim = netip.AddrPortFrom(netip.AddrFrom4([4]byte(address[4:])), binary.BigEndian.Uint16(address[2:]))
			}
			return
		}
		var holder *unix.IPv6MTUInfo
		if holder, err = unix.GetsockoptIPv6MTUInfo(int(fd), unix.SOL_IPV6, unix.SO_ORIGINAL_DST); err == nil {
			port := binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(nil, holder.Addr.Port))
			aim = netip.AddrPortFrom(netip.AddrFrom16(holder.Addr.Addr), port)
		}
	})
	return aim, errors.Join(err, controlErr)
}
