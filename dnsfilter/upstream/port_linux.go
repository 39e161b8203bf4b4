package upstream

import (
	"net"
	"net/netip"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// portChanger gives a socket a new random port, at a fraction of the cost of a
// new socket: Linux frees the port on disconnecting, and draws one on connecting.
type portChanger struct {
	raw     syscall.RawConn
	address netip.AddrPort
	peer    unix.RawSockaddrAny
	// These functions are made once, since each would be an allocation.
	connect, disconnect func(fd uintptr)
	writeThenWait       func(fd uintptr) bool
	unsent              []byte
	errno               syscall.Errno
}

var noPeer = unix.RawSockaddrAny{Addr: unix.RawSockaddr{Family: unix.AF_UNSPEC}}

func (p *portChanger) attach(conn *net.UDPConn, address netip.AddrPort) {
	p.raw, _ = conn.SyscallConn() // it fails only for a nil conn
	p.address = address
	p.connect = func(fd uintptr) { p.connectTo(fd, &p.peer) }
	p.disconnect = func(fd uintptr) { p.connectTo(fd, &noPeer) }
	p.writeThenWait = p.write
	_ = p.raw.Control(func(fd uintptr) { // without a peer, renew declines
		size := uint32(unix.SizeofSockaddrAny)
		_, _, _ = unix.RawSyscall(unix.SYS_GETPEERNAME, fd, uintptr(unsafe.Pointer(&p.peer)), uintptr(unsafe.Pointer(&size)))
	})
}

func (p *portChanger) connectTo(fd uintptr, peer *unix.RawSockaddrAny) {
	_, _, p.errno = unix.RawSyscall(unix.SYS_CONNECT, fd, uintptr(unsafe.Pointer(peer)), unix.SizeofSockaddrInet6)
}

// giveUp frees the port, so that nothing reaches the socket while it is idle.
func (p *portChanger) giveUp() bool { return p.raw.Control(p.disconnect) == nil && p.errno == 0 }

// renew connects to address from a new port.
func (p *portChanger) renew(address netip.AddrPort) bool {
	return address == p.address && p.peer != noPeer && p.raw.Control(p.connect) == nil && p.errno == 0
}

// send writes a query and waits until there is something to read, which spares
// the read that would find the socket still empty.
func (s *udpSocket) send(query []byte) error {
	s.port.unsent = query
	if err := s.port.raw.Read(s.port.writeThenWait); err != nil || s.port.errno == 0 {
		return err
	}
	return os.NewSyscallError("write", s.port.errno)
}

// write reports whether the wait is over. It is called again when the socket is readable.
func (p *portChanger) write(fd uintptr) bool {
	query := p.unsent
	if p.unsent = nil; query == nil {
		return true
	}
	_, _, p.errno = unix.RawSyscall(unix.SYS_WRITE, fd, uintptr(unsafe.Pointer(&query[0])), uintptr(len(query)))
	return p.errno != 0
}
