package listen

import (
	"context"
	"net"
	"net/netip"
)

// PlainTCP is TCP for a server that relays. It leaves out keep-alive, which
// costs each connection four system calls, and Multipath TCP, which makes each
// accept slower.
func PlainTCP(address netip.AddrPort) (*net.TCPListener, error) {
	config := socketConfig
	config.KeepAlive = -1
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), family("tcp", address), address.String())
	if err != nil {
		return nil, explain(err, "tcp", address)
	}
	return listener.(*net.TCPListener), nil
}
