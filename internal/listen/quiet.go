package listen

import (
	"context"
	"net"
	"net/netip"
)

// TCPWithoutKeepAlive is TCP for a server that turns keep-alive on by itself,
// where it is needed. That spares each connection four system calls.
func TCPWithoutKeepAlive(address netip.AddrPort) (*net.TCPListener, error) {
	config := socketConfig
	config.KeepAlive = -1
	listener, err := config.Listen(context.Background(), family("tcp", address), address.String())
	if err != nil {
		return nil, explain(err, "tcp", address)
	}
	return listener.(*net.TCPListener), nil
}
