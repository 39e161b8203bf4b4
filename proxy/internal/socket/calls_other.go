//go:build !linux

package socket

import "net"

type calls struct{}

func (calls) prepare(*net.TCPConn) {}

// HasHungUp cannot tell here, so a peer that has left is noticed by the next write.
func (*Conn) HasHungUp() bool { return false }
