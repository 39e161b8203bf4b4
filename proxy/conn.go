package proxy

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"phishguard/proxy/internal/socket"
)

const (
	// stallTimeout is how long a client may hold up a transfer, or a half-closed
	// tunnel may be silent.
	stallTimeout = 5 * time.Minute
)

// keepAlive finds devices that have vanished and keeps NAT entries, without
// waking a phone as often as Go's default would.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 2 * time.Minute, Interval: 30 * time.Second, Count: 4}

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

// clientConn is a client's connection, from accept to close.
type clientConn struct {
	halfCloser // socket, less the methods that would bypass Read and Write
	socket     *socket.Conn
	from       netip.AddrPort
	door       entrance
	table      *clients
	// lifetime ends when the connection is closed.
	lifetime context.Context
	end      context.CancelFunc

	// These are set by each stage before it passes the connection to the next.
	aim    endpoint // from CONNECT or the firewall; only the port on a page listener
	secure bool     // whether the gateway has terminated TLS
	unread []byte   // read by an earlier stage, and owed to the next
	tap    *headTap // for HTTP/1

	// moves counts progress in either direction.
	moves atomic.Uint32
	// urgent counts the reasons to allow only stallTimeout without progress.
	urgent atomic.Int32
	// tunnel is set if the connection is one. Its origin closes with it.
	tunnel  atomic.Pointer[tunnel]
	lasting lasting

	// These are the sweep's own.
	movesSeen uint32
	lastMove  time.Time
	probing   bool
}

func newClientConn(accepted *net.TCPConn, door entrance, table *clients) *clientConn {
	c := &clientConn{halfCloser: accepted, socket: socket.Wrap(accepted), from: addrPortOf(accepted.RemoteAddr()), door: door, table: table}
	c.lifetime, c.end = context.WithCancel(context.Background())
	c.touch()
	return c
}

func (c *clientConn) touch() { c.moves.Add(1) }

func (c *clientConn) Read(p []byte) (int, error) {
	if len(c.unread) > 0 {
		return takeUnread(p, &c.unread), nil
	}
	n, err := c.socket.Read(p)
	if n > 0 {
		c.touch()
	}
	return n, err
}

// takeUnread moves bytes from unread to p, and frees the buffer with the last.
func takeUnread(p []byte, unread *[]byte) int {
	n := copy(p, *unread)
	if *unread = (*unread)[n:]; len(*unread) == 0 {
		*unread = nil
	}
	return n
}

func (c *clientConn) Write(p []byte) (int, error) {
	c.touch()
	c.urgent.Add(1)
	defer c.urgent.Add(-1)
	return c.socket.Write(p)
}

func (c *clientConn) Close() error {
	c.end()
	c.table.remove(c)
	if joined := c.tunnel.Load(); joined != nil {
		_ = joined.origin.Close() // nothing more can come from the client
	}
	return c.socket.Close()
}

// abort closes with a reset, so that the client cannot take it for an orderly end.
func (c *clientConn) abort() {
	_ = c.socket.SetLinger(0) // both fail only if it is closed already
	_ = c.Close()
}

// isOverdue reports whether nothing has moved for too long. Only the sweep calls it.
func (c *clientConn) isOverdue(now time.Time, idleTimeout time.Duration) bool {
	if moves := c.moves.Load(); moves != c.movesSeen {
		c.movesSeen, c.lastMove = moves, now
	} else if !c.probing {
		c.startProbing()
	}
	if c.urgent.Load() > 0 {
		idleTimeout = min(idleTimeout, stallTimeout)
	}
	return now.Sub(c.lastMove) >= idleTimeout
}

// startProbing turns TCP keep-alive on. Most connections end before they are
// ever idle, and are spared its system calls.
func (c *clientConn) startProbing() {
	c.probing = true
	_ = c.socket.SetKeepAliveConfig(keepAlive) // without it, the idle timeout still holds
	if joined := c.tunnel.Load(); joined != nil {
		_ = joined.origin.SetKeepAliveConfig(keepAlive)
	}
}

type connKey struct{}

// contextOf gives the requests on conn their clientConn.
func contextOf(server context.Context, conn net.Conn) context.Context {
	var client *clientConn
	switch conn := conn.(type) {
	case *headTap:
		client = conn.owner
	case *tls.Conn:
		client = conn.NetConn().(*clientConn)
	}
	return context.WithValue(server, connKey{}, client)
}
