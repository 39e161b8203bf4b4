package dnsfilter

import (
	"net/netip"

	"phishguard/dnsfilter/datagram"
	"phishguard/internal/listen"
)

type udpListener struct {
	*datagram.Socket
	server *Server
}

func (s *Server) openUDP(address netip.AddrPort) (*udpListener, error) {
	conn, err := listen.UDP(address)
	if err != nil {
		return nil, err
	}
	return &udpListener{datagram.New(conn), s}, nil
}

func (l *udpListener) serve() { l.Serve(l.newHandler) }

func (l *udpListener) newHandler() datagram.Handler {
	x, from := l.server.newExchange(), origin{protocol: overUDP, sender: l}
	return func(out, packet []byte, path datagram.Path) []byte {
		from.Path = path
		out, waits := x.begin(out, packet, &from)
		if waits {
			l.server.workers.finish(x)
			x = l.server.newExchange()
		}
		return out
	}
}

func (l *udpListener) send(reply []byte, path datagram.Path) { l.Send(reply, path) }
