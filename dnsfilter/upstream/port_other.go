//go:build !linux

package upstream

import (
	"net"
	"net/netip"
)

// portChanger cannot change a socket's port here, so each query opens a socket.
type portChanger struct{}

func (*portChanger) attach(*net.UDPConn, netip.AddrPort) {}
func (*portChanger) giveUp() bool                        { return false }
func (*portChanger) renew(netip.AddrPort) bool           { return false }

func (s *udpSocket) send(query []byte) error {
	_, err := s.conn.Write(query)
	return err
}
