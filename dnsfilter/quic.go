package dnsfilter

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"

	"phishguard/dnsfilter/upstream"
	"phishguard/dnsfilter/wire"
	"phishguard/internal/listen"
)

// protocolError is an error code of RFC 9250.
const protocolError = 2

var errTooManyConnections = errors.New("too many connections")

// quicListener serves DNS over QUIC: each query on a stream of its own.
type quicListener struct {
	server    *Server
	transport *quic.Transport
	listener  *quic.Listener
	lastReply atomic.Pointer[time.Time]
}

func (s *Server) openQUIC(address netip.AddrPort) (*quicListener, error) {
	conn, err := listen.UDP(address)
	if err != nil {
		return nil, err
	}
	l := &quicListener{server: s}
	l.transport = &quic.Transport{
		Conn: conn,
		// A forged source must neither draw a certificate nor use up another's quota.
		VerifySourceAddress: func(net.Addr) bool { return true },
		ConnContext:         l.admit,
	}
	l.listener, err = l.transport.Listen(s.tlsConfig(wire.QUICProtocol), &quic.Config{
		HandshakeIdleTimeout: clientPatience, MaxIdleTimeout: idleTimeout,
		MaxIncomingStreams: maxPipelined, MaxIncomingUniStreams: -1,
		InitialStreamReceiveWindow: 2 * maxQuerySize, MaxStreamReceiveWindow: 2 * maxQuerySize,
	})
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return l, nil
}

// admit holds a place for a connection until ctx, which is the connection's, ends.
func (l *quicListener) admit(ctx context.Context, client *quic.ClientInfo) (context.Context, error) {
	if l.server.setup.Load() == nil {
		return nil, net.ErrClosed // the socket is open, but the change is not committed
	}
	release, admitted := l.server.admitConnection(addrPortOf(client.RemoteAddr).Addr().Unmap())
	if !admitted {
		return nil, errTooManyConnections
	}
	context.AfterFunc(ctx, release)
	return ctx, nil
}

func (l *quicListener) Close() error {
	if last := l.lastReply.Load(); last != nil { // QUIC does not tell when a reply has left
		time.Sleep(lastReplyPatience - time.Since(*last))
	}
	return errors.Join(l.transport.Close(), l.transport.Conn.Close())
}

func (l *quicListener) serve() {
	for {
		conn, err := l.listener.Accept(context.Background())
		if err != nil {
			return
		}
		go l.serveConnection(conn)
	}
}

func (l *quicListener) serveConnection(conn *quic.Conn) {
	clientID := l.server.idInServerName(conn.ConnectionState().TLS.ServerName)
	for {
		// QUIC's own idle timeout would be kept off by pings.
		ctx, cancel := context.WithTimeout(conn.Context(), idleTimeout)
		stream, err := conn.AcceptStream(ctx)
		if cancel(); err != nil {
			_ = conn.CloseWithError(0, "")
			return
		}
		go l.serveStream(conn, stream, origin{Path: pathOf(conn.RemoteAddr(), conn.LocalAddr()), protocol: overQUIC, clientID: clientID})
	}
}

func (l *quicListener) serveStream(conn *quic.Conn, stream *quic.Stream, from origin) {
	defer func() {
		_ = stream.Close()
		// The client may end its side only now, and would take an early cancel for a failure.
		_, _ = stream.Read(make([]byte, 1))
		stream.CancelRead(0)
	}()
	_ = stream.SetReadDeadline(time.Now().Add(clientPatience))
	_ = stream.SetWriteDeadline(time.Now().Add(upstream.MaxDuration + clientPatience))
	packet, err := wire.ReadFrame(io.LimitReader(stream, wire.FrameHeadSize+maxQuerySize), nil)
	if err != nil {
		stream.CancelWrite(protocolError)
		return
	}
	l.server.serveOne(packet, from, func(reply []byte) {
		if len(reply) == 0 {
			_ = conn.CloseWithError(protocolError, "this is no DNS query")
			return
		}
		l.lastReply.Store(new(time.Now()))
		_, _ = stream.Write(wire.Frame(reply)) // the client has gone
	})
}
