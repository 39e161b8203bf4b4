package origin

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"phishguard/internal/weburl"
	"phishguard/proxy/internal/socket"
)

const (
	// keepFor is under the idle timeouts of most servers.
	keepFor          = 50 * time.Second
	handshakeTimeout = 15 * time.Second
	maxHeadBytes     = 256 << 10
	// continueTimeout is how long an upload waits for a server that ignores Expect.
	continueTimeout = time.Second
)

// Target says which connections may carry a request.
type Target struct {
	// Client keeps clients apart, since NTLM and Negotiate sign a whole connection in.
	Client netip.Addr
	Host   weburl.Host
	Port   uint16
	Secure bool
	// HTTP2 is whether HTTP/2 is offered, which needs Secure.
	HTTP2 bool
}

// Pool exchanges requests with origins, and keeps connections for reuse.
type Pool struct {
	connect  Connector
	tls      *tls.Config
	capacity int

	mutex   sync.Mutex // guards the fields below, and each conn's users, kept and lastUsed
	kept    map[Target]*shelf
	count   int
	dialing map[Target]chan struct{} // closed when a dial that may yield HTTP/2 ends
}

// shelf is one target's connections, the latest last. It stays while it is
// empty, until the next sweep, so that steady traffic allocates nothing.
type shelf struct{ conns []*conn }

// conn is a connection to an origin. Exactly one of http1 and http2 is set.
type conn struct {
	target Target
	addr   netip.Addr
	http1  *http1Conn
	http2  *http.ClientConn

	users    int
	kept     bool
	lastUsed time.Time
}

// NewPool returns a pool that keeps up to capacity connections.
func NewPool(connect Connector, config *tls.Config, capacity int) *Pool {
	return &Pool{connect: connect, tls: config, capacity: capacity,
		kept: map[Target]*shelf{}, dialing: map[Target]chan struct{}{}}
}

// RoundTrip sends req to one of addrs, and to no other address even if a kept
// connection leads there. The response's body is a *Body, except after 101,
// when it is the connection.
func (p *Pool) RoundTrip(ctx context.Context, req *http.Request, target Target, addrs []netip.Addr) (*http.Response, error) {
	c, err := p.reuse(ctx, req, target, addrs)
	if err != nil {
		return nil, err
	}
	if c != nil {
		resp, err := p.exchange(ctx, c, req, true)
		if !errors.Is(err, errUnanswered) || !isReplayable(req) || ctx.Err() != nil {
			return resp, err
		}
	}
	if c, err = p.dial(ctx, target, addrs); err != nil {
		return nil, err
	}
	return p.exchange(ctx, c, req, false)
}

// errUnanswered marks a failure that is normal on a kept connection, which the
// server may close just as a request is on its way.
var errUnanswered = errors.New("the server closed the connection without an answer")

func isReplayable(req *http.Request) bool {
	switch req.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		return req.Body == http.NoBody
	}
	return false
}

func (p *Pool) exchange(ctx context.Context, c *conn, req *http.Request, reused bool) (*http.Response, error) {
	if c.http2 != nil {
		return p.exchangeHTTP2(ctx, c, req)
	}
	return p.exchangeHTTP1(ctx, c, req, reused)
}

// reuse returns a kept connection, or nil. A page's many requests wait for one
// dial that may yield HTTP/2, rather than each making its own.
func (p *Pool) reuse(ctx context.Context, req *http.Request, target Target, addrs []netip.Addr) (*conn, error) {
	for mayWait := target.HTTP2; ; {
		c, dialing := p.take(target, addrs, mayWait)
		switch {
		case dialing != nil:
			select {
			case <-dialing:
				mayWait = false
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		case c == nil || c.http2 != nil || c.http1.isUsable(isReplayable(req), c.lastUsed):
			return c, nil
		default:
			p.release(c, false)
		}
	}
}

// take returns a kept connection or else, if mayWait, a dial to wait for.
// Where there is neither, the caller dials.
func (p *Pool) take(target Target, addrs []netip.Addr, mayWait bool) (*conn, <-chan struct{}) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if own := p.kept[target]; own != nil {
		for index, c := range slices.Backward(own.conns) {
			if !slices.Contains(addrs, c.addr) || c.http2 != nil && c.http2.Reserve() != nil {
				continue
			}
			if c.users++; c.http1 != nil {
				p.remove(own, index)
			}
			return c, nil
		}
	}
	if !mayWait {
		return nil, nil
	}
	dialing := p.dialing[target]
	if dialing == nil {
		p.dialing[target] = make(chan struct{})
	}
	return nil, dialing
}

func (p *Pool) dial(ctx context.Context, target Target, addrs []netip.Addr) (*conn, error) {
	c, err := p.open(ctx, target, addrs)
	if !target.HTTP2 {
		return c, err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err == nil && c.http2 != nil {
		p.keep(c)
	}
	if dialing := p.dialing[target]; dialing != nil {
		close(dialing)
		delete(p.dialing, target)
	}
	return c, err
}

func (p *Pool) open(ctx context.Context, target Target, addrs []netip.Addr) (*conn, error) {
	tcp, addr, err := p.connect.Race(ctx, addrs, target.Port)
	if err != nil {
		return nil, err
	}
	_ = tcp.SetKeepAlive(true) // for long polls; without it, the idle timeout still holds
	c := &conn{target: target, addr: addr, users: 1}
	if !target.Secure {
		c.http1 = newHTTP1Conn(socket.Wrap(tcp), tcp)
		return c, nil
	}
	secured, err := p.Secure(ctx, socket.Wrap(tcp), target)
	switch {
	case err != nil:
	case secured.ConnectionState().NegotiatedProtocol == "h2":
		c.http2, err = newHTTP2Conn(ctx, secured)
	default:
		c.http1 = newHTTP1Conn(secured, tcp)
	}
	if err != nil {
		_ = tcp.Close() // err says what went wrong
		return nil, err
	}
	return c, nil
}

// HandshakeError is a failure to agree on TLS with an origin.
type HandshakeError struct{ error }

func (e HandshakeError) Unwrap() error { return e.error }

// Secure starts TLS on conn, and verifies that the server is target's host.
func (p *Pool) Secure(ctx context.Context, conn net.Conn, target Target) (*tls.Conn, error) {
	config := p.tls.Clone()
	if config.ServerName = string(target.Host.Name); config.ServerName == "" {
		config.ServerName = target.Host.Addr.String()
	}
	if target.HTTP2 {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, HandshakeError{err}
	}
	return secured, nil
}

// release ends one use of c. reusable is about HTTP/1 alone.
func (p *Pool) release(c *conn, reusable bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	c.users--
	c.lastUsed = time.Now()
	if reusable && c.http1 != nil {
		p.keep(c)
	}
	c.closeIfDone()
}

func (p *Pool) keep(c *conn) {
	for target, other := range p.kept { // any other connection makes room
		if p.count < p.capacity && len(p.kept) <= 2*p.capacity {
			break
		}
		if len(other.conns) == 0 {
			delete(p.kept, target)
		} else if p.count >= p.capacity {
			p.remove(other, 0).closeIfDone()
		}
	}
	if p.count >= p.capacity {
		return
	}
	own := p.kept[c.target]
	if own == nil {
		own = &shelf{}
		c.target.Host.Name = c.target.Host.Name.Clone() // it may be part of a long request line
		p.kept[c.target] = own
	}
	own.conns, c.kept = append(own.conns, c), true
	p.count++
}

func (p *Pool) remove(from *shelf, index int) *conn {
	c := from.conns[index]
	from.conns, c.kept = slices.Delete(from.conns, index, index+1), false
	p.count--
	return c
}

func (c *conn) closeIfDone() {
	switch {
	case c.kept || c.users > 0:
	case c.http2 != nil:
		go c.http2.Close() // its TLS farewell may wait for the peer
	default:
		_ = c.http1.socket.Close() // nothing is left to send
	}
}

// Sweep closes the connections that had been idle for too long at now.
func (p *Pool) Sweep(now time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for target, own := range p.kept {
		for index, c := range slices.Backward(own.conns) {
			if c.users == 0 && now.Sub(c.lastUsed) >= keepFor {
				p.remove(own, index).closeIfDone()
			}
		}
		if len(own.conns) == 0 {
			delete(p.kept, target)
		}
	}
}

// Close closes each connection once it is idle, and keeps no more.
func (p *Pool) Close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.capacity = 0
	for _, own := range p.kept {
		for len(own.conns) > 0 {
			p.remove(own, 0).closeIfDone()
		}
	}
}
