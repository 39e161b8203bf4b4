package dnsfilter

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"phishguard/dnsfilter/datagram"
	"phishguard/internal/listen"
)

const (
	// idleTimeout is how long a connection may go without a whole query (RFC 7766).
	idleTimeout = 30 * time.Second
	// clientPatience is how long a client gets for a handshake, or to take a reply.
	clientPatience = 5 * time.Second
	// maxQuerySize is far more than a question and its options take.
	maxQuerySize = 4096
	// maxPipelined is how many queries of one connection may wait for an upstream.
	maxPipelined = 128
	// lastReplyPatience is how long a closing listener waits for replies that a library still holds.
	lastReplyPatience = time.Second
	// acceptPause keeps a lack of file descriptors from becoming a busy loop.
	acceptPause = 50 * time.Millisecond
)

// streamListener accepts TCP connections within the quotas. Closing it ends them too.
type streamListener struct {
	*net.TCPListener
	server   *Server
	protocol protocol
	// serveAll returns once the listener is closed.
	serveAll func(*streamListener)
	open     context.Context
	closeAll context.CancelFunc
	// finish, if set, lets replies leave before their connections are closed.
	finish func()
}

func (s *Server) listenForStreams(address netip.AddrPort, p protocol, serveAll func(*streamListener)) (*streamListener, error) {
	listener, err := listen.TCP(address)
	if err != nil {
		return nil, err
	}
	open, closeAll := context.WithCancel(context.Background())
	return &streamListener{TCPListener: listener, server: s, protocol: p, serveAll: serveAll, open: open, closeAll: closeAll}, nil
}

func (l *streamListener) serve() { l.serveAll(l) }

func (l *streamListener) Close() error {
	defer l.closeAll()
	err := l.TCPListener.Close()
	if l.finish != nil {
		l.finish()
	}
	return err
}

// Accept fails only once the listener is closed.
func (l *streamListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		release, admitted := l.server.admitConnection(pathOf(conn.RemoteAddr(), conn.LocalAddr()).Peer.Addr())
		if !admitted {
			_ = conn.Close()
			continue
		}
		stopWatching := context.AfterFunc(l.open, func() { _ = conn.Close() })
		return &countedConn{conn, sync.OnceFunc(func() { stopWatching(); release() })}, nil
	}
}

// admitConnection counts strangers apart, so that they cannot use up the LAN's connections.
func (s *Server) admitConnection(peer netip.Addr) (release func(), admitted bool) {
	share := &s.connections
	if _, served := s.options.Engine.Admit(peer, ""); !served {
		share = &s.strangers
	}
	return func() { share.release(peer) }, share.take(peer)
}

type countedConn struct {
	net.Conn
	release func()
}

func (c *countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func pathOf(remote, local net.Addr) datagram.Path {
	peer, own := addrPortOf(remote), addrPortOf(local)
	return datagram.Path{Peer: netip.AddrPortFrom(peer.Addr().Unmap(), peer.Port()), Local: own.Addr().Unmap().WithZone("")}
}

func addrPortOf(addr net.Addr) netip.AddrPort {
	return addr.(interface{ AddrPort() netip.AddrPort }).AddrPort() // TCP's and UDP's both have it
}

// senderFunc is a sender for the protocols that give each query a goroutine anyway.
type senderFunc func(reply []byte)

func (f senderFunc) send(reply []byte, _ datagram.Path) { f(reply) }

// serveOne passes the reply to one query to send, which may get an empty one.
func (s *Server) serveOne(packet []byte, from origin, send senderFunc) {
	x := s.newExchange()
	defer s.exchanges.Put(x)
	from.sender = send
	var waits bool
	if x.late, waits = x.begin(x.late[:0], packet, &from); waits {
		x.finish()
	} else {
		send(x.late)
	}
}
