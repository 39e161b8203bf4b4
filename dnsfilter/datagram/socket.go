// Package datagram owns serving a UDP socket: reading and writing in batches
// where the system can, and sending each reply from the address that was asked.
package datagram

import (
	"errors"
	"net"
	"net/netip"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const (
	// maxSize is more than any query needs. A longer datagram arrives cut.
	maxSize = 1500
	// receiveBuffer holds a burst of some thousand queries. The system may grant less.
	receiveBuffer = 4 << 20
	// controlSize has room for the destination of both families.
	controlSize = 96
)

// Path is the two ends of a datagram. Both addresses are unmapped.
type Path struct {
	Peer  netip.AddrPort
	Local netip.Addr
}

// Handler appends the reply to packet to out, or nothing. It keeps neither slice.
type Handler func(out, packet []byte, path Path) []byte

// Socket is a listening UDP socket.
type Socket struct {
	conn *net.UDPConn
	// batched is conn again. Its batch calls serve both families.
	batched *ipv4.PacketConn
	// bound is unspecified if each datagram has to tell where it was sent.
	bound netip.Addr
	late  outbox
}

// New takes over conn.
func New(conn *net.UDPConn) *Socket {
	s := &Socket{conn: conn, batched: ipv4.NewPacketConn(conn), bound: conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()}
	_ = conn.SetReadBuffer(receiveBuffer) // the default only loses more of a burst
	// Where the system tells no destination, it also picks the source itself.
	if s.bound == netip.IPv4Unspecified() {
		_ = s.batched.SetControlMessage(ipv4.FlagDst, true)
	} else if s.bound.IsUnspecified() {
		_ = ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst, true)
	}
	return s
}

// Close makes Serve return.
func (s *Socket) Close() error { return s.conn.Close() }

// sendSingly is Send on any system.
func (s *Socket) sendSingly(reply []byte, path Path) {
	_, _, _ = s.conn.WriteMsgUDPAddrPort(reply, s.sourceFor(path), path.Peer) // the client asks again
}

// sourceFor returns the control message that makes a reply leave from the address that was asked.
func (s *Socket) sourceFor(path Path) []byte {
	switch {
	case !s.bound.IsUnspecified() || path.Local.IsUnspecified():
		return nil
	case path.Local.Is4():
		return (&ipv4.ControlMessage{Src: path.Local.AsSlice()}).Marshal()
	}
	return (&ipv6.ControlMessage{Src: path.Local.AsSlice()}).Marshal()
}

// serveSingly is Serve on any system, one datagram at a time.
func (s *Socket) serveSingly(handle Handler) {
	packet, control := make([]byte, maxSize), make([]byte, controlSize)
	var reply []byte
	for {
		size, controlLength, _, peer, err := s.conn.ReadMsgUDPAddrPort(packet, control)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			continue // about one datagram only
		}
		path := Path{netip.AddrPortFrom(peer.Addr().Unmap(), peer.Port()), s.destination(control[:controlLength])}
		if reply = handle(reply[:0], packet[:size], path); len(reply) > 0 {
			s.sendSingly(reply, path)
		}
	}
}

func (s *Socket) destination(control []byte) netip.Addr {
	var v4 ipv4.ControlMessage
	var v6 ipv6.ControlMessage
	_, _ = v4.Parse(control), v6.Parse(control) // at most one of them finds something
	if addr, ok := netip.AddrFromSlice(append(v4.Dst, v6.Dst...)); ok {
		return addr.Unmap()
	}
	return s.bound
}
