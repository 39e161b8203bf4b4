package listen

import (
	"fmt"
	"net/netip"
	"os/user"
	"slices"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// bindEvenIfDown lets the daemon start before the LAN's address is up.
func bindEvenIfDown(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		// A kernel that refuses the option still binds the addresses that exist.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_FREEBIND, 1)
	})
}

// HolderOf reports whether a "tcp" or "udp" socket has an address, and finds its
// process as far as our privileges show it. It binds nothing.
func HolderOf(protocol string, address netip.AddrPort) (holder Process, held bool) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return holder, false
	}
	sockets := socketsOn(fs, protocol, address)
	if len(sockets) == 0 {
		return holder, false
	}
	all, _ := fs.AllProcs()
	for _, candidate := range all {
		targets, _ := candidate.FileDescriptorTargets()
		if slices.ContainsFunc(targets, func(target string) bool { return sockets[target] != "" }) {
			name, _ := candidate.Comm()
			return Process{name, candidate.PID}, true
		}
	}
	for _, userID := range sockets {
		if owner, err := user.LookupId(userID); err == nil && userID != "0" {
			holder.Name = owner.Username
		}
	}
	return holder, true
}

// socketsOn returns the sockets that clash with address, as /proc names them,
// each with the id of its user.
func socketsOn(fs procfs.FS, protocol string, address netip.AddrPort) map[string]string {
	var lines procfs.NetIPSocket
	wantedState := uint64(unix.BPF_TCP_LISTEN)
	if protocol == "tcp" {
		ipv4, _ := fs.NetTCP()  //nolint:staticcheck // read once, on a failed start
		ipv6, _ := fs.NetTCP6() //nolint:staticcheck // as above
		lines = procfs.NetIPSocket(append(ipv4, ipv6...))
	} else {
		ipv4, _ := fs.NetUDP()
		ipv6, _ := fs.NetUDP6()
		lines, wantedState = procfs.NetIPSocket(append(ipv4, ipv6...)), unix.BPF_TCP_CLOSE
	}
	sockets := map[string]string{}
	for _, line := range lines {
		local, _ := netip.AddrFromSlice(line.LocalAddr)
		clashes := local.IsUnspecified() || address.Addr().IsUnspecified() || local.Unmap() == address.Addr()
		if clashes && line.LocalPort == uint64(address.Port()) && line.St == wantedState {
			sockets[fmt.Sprintf("socket:[%d]", line.Inode)] = fmt.Sprint(line.UID)
		}
	}
	return sockets
}
