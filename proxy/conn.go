package proxy

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"phishguard/policy"
)

// stallTimeout is how long a client may hold up a transfer, or a half-closed
// tunnel may be silent.
const stallTimeout = 5 * time.Minute

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

// clientConn is a client's connection, from accept to close.
type clientConn struct {
	halfCloser // socket, less the methods that would bypass Read and Write
	socket     *net.TCPConn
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

	// moved is set by any progress, and cleared by the sweep.
	moved atomic.Bool
	// urgent counts the reasons to allow only stallTimeout without progress.
	urgent atomic.Int32
	// tunnel is what the connection is a tunnel to, if it is one.
	tunnel   atomic.Pointer[policy.Request]
	lastMove time.Time // the sweep's own
}

func newClientConn(socket *net.TCPConn, door entrance, table *clients) *clientConn {
	c := &clientConn{halfCloser: socket, socket: socket, from: addrPortOf(socket.RemoteAddr()), door: door, table: table}
	c.lifetime, c.end = context.WithCancel(context.Background())
	c.touch()
	return c
}

func (c *clientConn) touch() { c.moved.Store(true) }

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
	return c.socket.Close()
}

// abort closes with a reset, so that the client cannot take it for an orderly end.
func (c *clientConn) abort() {
	_ = c.socket.SetLinger(0) // both fail only if it is closed already
	_ = c.Close()
}

// isOverdue reports whether nothing has moved for too long. Only the sweep calls it.
func (c *clientConn) isOverdue(now time.Time, idleTimeout time.Duration) bool {
	if c.moved.Swap(false) {
		c.lastMove = now
	}
	if c.urgent.Load() > 0 {
		idleTimeout = min(idleTimeout, stallTimeout)
	}
	return now.Sub(c.lastMove) >= idleTimeout
}

type connKey struct{}

// contextOf gives the requests on conn their clientConn, and ends them with it.
func contextOf(server context.Context, conn net.Conn) context.Context {
	var client *clientConn
	switch conn := conn.(type) {
	case *headTap:
		client = conn.owner
	case *tls.Conn:
		client = conn.NetConn().(*clientConn)
	}
	ctx, cancel := context.WithCancel(context.WithValue(server, connKey{}, client))
	context.AfterFunc(client.lifetime, cancel)
	return ctx
}
