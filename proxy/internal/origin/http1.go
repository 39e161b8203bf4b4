package origin

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"time"

	"phishguard/proxy/internal/relay"
	"phishguard/proxy/internal/sniff"
)

const (
	// trustedIdle is how long a kept connection is used without a look at it.
	trustedIdle = 100 * time.Millisecond
	// maxInterim bounds the 1xx responses before a final one.
	maxInterim = 64
)

var (
	errLongHead     = fmt.Errorf("the response's headers are longer than %d bytes", maxHeadBytes)
	errManyInterim  = errors.New("the server sent only interim responses")
	errUnaskedOffer = errors.New("the server switched protocols without being asked")
)

// http1Conn runs an exchange on its caller's goroutine. http.Transport spends
// two more goroutines and several hand-overs on each, which costs a third of
// the proxy's speed.
type http1Conn struct {
	stream    net.Conn // the socket, or TLS on it
	socket    *net.TCPConn
	reader    *bufio.Reader
	writer    *bufio.Writer
	allowance int64 // what may still be read before the head must have ended
	abort     func()
	secured   *tls.ConnectionState // nil without TLS
}

func newHTTP1Conn(stream net.Conn, socket *net.TCPConn) *http1Conn {
	c := &http1Conn{stream: stream, socket: socket, abort: func() { _ = socket.Close() }}
	if secured, isTLS := stream.(*tls.Conn); isTLS {
		c.secured = new(secured.ConnectionState())
	}
	c.reader, c.writer = bufio.NewReader(c), bufio.NewWriter(c)
	return c
}

func (c *http1Conn) Read(p []byte) (int, error) {
	if c.allowance <= 0 {
		return 0, errLongHead
	}
	n, err := c.stream.Read(p)
	c.allowance -= int64(n)
	return n, err
}

func (c *http1Conn) Write(p []byte) (int, error) { return c.stream.Write(p) }

// ReadFrom takes an upload past the writer's buffer, which would hold its bytes back.
func (c *http1Conn) ReadFrom(upload io.Reader) (int64, error) {
	return relay.Body(c.stream, upload, func() {})
}

// isUsable reports whether the server has left a kept connection open and silent.
func (c *http1Conn) isUsable(canRetry bool, lastUsed time.Time) bool {
	return canRetry && time.Since(lastUsed) < trustedIdle || isSilent(c.socket)
}

func (c *http1Conn) send(req *http.Request) error {
	if err := req.Write(c.writer); err != nil {
		return err
	}
	return c.writer.Flush()
}

func (p *Pool) exchangeHTTP1(ctx context.Context, c *conn, req *http.Request, reused bool) (*http.Response, error) {
	body := &Body{pool: p, conn: c, unwatch: context.AfterFunc(ctx, c.http1.abort)}
	if req.Body != http.NoBody {
		body.upload = startUpload(c.http1, req)
	} else if err := c.http1.send(req); err != nil {
		_ = body.Close()
		return nil, fmt.Errorf("%w: %w", errUnanswered, err)
	}
	resp, err := c.http1.receive(req, body.upload)
	if err == nil && reused && resp.StatusCode == http.StatusRequestTimeout && isReplayable(req) {
		err = errUnanswered // some servers say so as they close an idle connection
	}
	if err != nil {
		_ = body.Close()
		return nil, err
	}
	if resp.StatusCode == http.StatusSwitchingProtocols {
		resp.Body = &switched{body, c.http1}
		return resp, nil
	}
	body.ended.Store(resp.Body == http.NoBody)
	body.source, body.reusable, body.Begun = resp.Body, !resp.Close, resp.Body == http.NoBody || c.http1.reader.Buffered() > 0
	resp.Body, resp.TLS = body, c.http1.secured
	return resp, nil
}

// receive returns the final response to req. upload is nil if req has no body.
func (c *http1Conn) receive(req *http.Request, upload *upload) (*http.Response, error) {
	c.allowance = maxHeadBytes
	for range maxInterim {
		resp, err := c.readHead(req)
		switch {
		case err != nil:
			return nil, err
		case resp.StatusCode < http.StatusContinue:
			return nil, fmt.Errorf("%d is not a status", resp.StatusCode)
		case resp.StatusCode == http.StatusContinue:
			upload.decide(true)
		case resp.StatusCode == http.StatusSwitchingProtocols && req.Header.Get("Upgrade") == "":
			return nil, errUnaskedOffer
		case resp.StatusCode == http.StatusSwitchingProtocols, resp.StatusCode >= http.StatusOK:
			upload.decide(false)
			c.allowance = math.MaxInt64
			return resp, nil
		}
	}
	return nil, errManyInterim
}

func (c *http1Conn) readHead(req *http.Request) (*http.Response, error) {
	if _, err := c.reader.Peek(1); err != nil {
		return nil, fmt.Errorf("%w: %w", errUnanswered, err)
	}
	raw, _ := c.reader.Peek(c.reader.Buffered())
	allowance := c.allowance
	resp, err := http.ReadResponse(c.reader, req)
	// net/http drops a Connection header that says close, and with it the names
	// of the other hop-by-hop headers. raw holds it unless more was read.
	if err == nil && resp.Close && c.allowance == allowance {
		if _, header, err := sniff.Head(raw); err == nil && header["Connection"] != nil {
			resp.Header["Connection"] = header["Connection"]
		}
	}
	return resp, err
}

// switched is a connection after 101 Switching Protocols.
type switched struct {
	io.Closer
	conn *http1Conn
}

func (s *switched) Read(p []byte) (int, error)  { return s.conn.reader.Read(p) }
func (s *switched) Write(p []byte) (int, error) { return s.conn.stream.Write(p) }

func (s *switched) CloseWrite() error {
	return s.conn.stream.(interface{ CloseWrite() error }).CloseWrite()
}
