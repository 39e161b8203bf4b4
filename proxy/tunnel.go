package proxy

import (
	"net"
	"sync/atomic"
	"time"

	"phishguard/policy"
	"phishguard/proxy/internal/relay"
	"phishguard/proxy/internal/socket"
)

// tunnel joins a client and an origin until both have finished sending.
type tunnel struct {
	client *clientConn
	origin *socket.Conn
	// request is what was judged. It never changes.
	request policy.Request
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
	joined := &tunnel{client: t.conn, origin: socket.Wrap(origin), request: t.route.request}
	t.conn.tunnel.Store(joined)
	return joined
}

// vetLateOpening judges the name that a client gives after its origin has
// spoken, so that a site gains nothing by speaking first.
func (s *Server) vetLateOpening(t *stream) (bytes []byte, allowed bool) {
	start, _ := readSome(t.conn, time.Time{}) // the relay meets the same error
	opening, name, err := readOpening(t.conn, start)
	if s.judgeName(&t.route, name); t.route.err != nil {
		s.record(&t.route)
	}
	return opening.Bytes, err == nil && t.route.err == nil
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
