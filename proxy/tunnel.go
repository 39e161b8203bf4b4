package proxy

import (
	"net"
	"sync/atomic"
	"time"

	"phishguard/proxy/internal/relay"
	"phishguard/proxy/internal/sniff"
	"phishguard/proxy/internal/socket"
)

// tunnel joins a client and an origin until both have finished sending.
type tunnel struct {
	client *clientConn
	origin *socket.Conn
	// halves counts the directions that have ended.
	halves atomic.Int32
}

// tunnel relays a stream along its route. opening is what the client has sent,
// and greeting is not nil if the origin spoke first.
func (s *Server) tunnel(t *stream, opening, greeting []byte) {
	conn, origin := t.conn, t.origin
	t.origin = nil
	s.record(&t.route)
	if origin == nil {
		var err error
		if origin, err = s.dial(&t.route); err != nil {
			s.count(err)
			conn.abort()
			return
		}
	}
	joined := s.join(t, origin)
	go joined.carry(conn.socket, joined.origin, greeting)
	if greeting != nil {
		var allowed bool
		if opening, allowed = s.vetLateOpening(t); !allowed {
			conn.abort()
			return
		}
	}
	opening, conn.unread = append(opening, conn.unread...), nil
	joined.carry(joined.origin, conn.socket, opening)
}

func (s *Server) join(t *stream, origin *net.TCPConn) *tunnel {
	s.metrics.tunnels.Inc()
	joined := &tunnel{client: t.conn, origin: socket.Wrap(origin)}
	t.conn.tunnel.Store(joined)
	t.conn.lasting.add(new(t.route.request))
	return joined
}

// vetLateOpening judges the name that a client gives after its origin has
// spoken. Neither HTTP nor TLS lets a server do that, so where the gateway
// would have looked inside, the connection is refused.
func (s *Server) vetLateOpening(t *stream) (bytes []byte, allowed bool) {
	start, _ := readSome(t.conn, time.Time{}) // the relay meets the same error
	opening, name, err := readOpening(t.conn, start)
	if err != nil {
		return nil, false
	}
	if s.judgeName(&t.route, name); t.route.err != nil {
		s.record(&t.route)
		return nil, false
	}
	switch opening.Protocol {
	case sniff.HTTP:
		return opening.Bytes, t.conn.door == explicit && !t.route.verdict.Policy.InspectHTTPS
	case sniff.TLS:
		return opening.Bytes, !t.isWeb(&opening) || !s.inspectsStream(t, name)
	}
	return opening.Bytes, true
}

// carry sends first and then all of source to sink. An orderly end is passed
// on as a half-close, and any other as a reset.
func (t *tunnel) carry(sink, source *socket.Conn, first []byte) {
	var err error
	if len(first) > 0 {
		_, err = sink.Write(first)
	}
	if err == nil {
		err = relay.Copy(sink, source, t.client.touch)
	}
	switch {
	case err != nil:
		_ = t.origin.SetLinger(0) // fails only if it is closed already
		t.client.abort()
	case t.halves.Add(1) == 2:
		_ = t.client.Close()
	default:
		t.client.urgent.Add(1)
		_ = sink.CloseWrite() // if the peer has gone, the other direction ends too
	}
}
