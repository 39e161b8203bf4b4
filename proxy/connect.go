package proxy

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/elazarl/goproxy"

	"phishguard/proxy/internal/sniff"
)

var (
	established = []byte("HTTP/1.1 200 Connection established\r\n\r\n")
	reject      = &goproxy.ConnectAction{Action: goproxy.ConnectReject}
)

// firstReaders hold the first bytes of explicit connections.
var firstReaders = sync.Pool{New: func() any { return bufio.NewReader(nil) }}

// serveExplicit serves a connection to the explicit proxy. Nearly all begin
// with a CONNECT in one packet. Those go straight to goproxy, since the HTTP
// server would only set up buffers and goroutines to be thrown away.
func (s *Server) serveExplicit(conn *clientConn) {
	defer s.survive(conn)
	growStack(0)
	x, err := s.readPlainConnect(conn)
	switch {
	case err != nil:
		_ = conn.Close() // it left, or sent nothing in time
	case x == nil:
		s.handoff.serveHTTP1(conn, conn)
	default:
		s.chain.ServeHTTP(bareWriter{conn: conn}, x.outbound())
		if x.accepted != nil {
			s.serveStream(x.accepted)
		}
	}
}

// growStack makes room for a dial now, while the stack is cheap to move. The
// collector shrinks it again once the tunnel is idle.
//
//go:noinline
func growStack(index int) byte {
	var room [4 << 10]byte
	return room[index]
}

// readPlainConnect returns the exchange for a faultless CONNECT that has arrived
// whole. It leaves anything else unread, for the HTTP server to answer.
func (s *Server) readPlainConnect(conn *clientConn) (*exchange, error) {
	reader := firstReaders.Get().(*bufio.Reader)
	defer firstReaders.Put(reader)
	defer reader.Reset(nil)
	reader.Reset(conn)
	_ = conn.SetReadDeadline(time.Now().Add(sniff.Timeout)) // the read reports a closed conn
	if _, err := reader.Peek(1); err != nil {
		return nil, err
	}
	_ = conn.SetReadDeadline(time.Time{})
	first, _ := reader.Peek(reader.Buffered())
	if bytes.HasPrefix(first, []byte("CONNECT ")) && bytes.HasSuffix(first, []byte("\r\n\r\n")) {
		r, err := http.ReadRequest(reader) // it finds the end in first, and so reads no further
		x := &exchange{Context: conn.lifetime, conn: conn, inbound: r}
		if err == nil && reader.Buffered() == 0 && r.ProtoMajor == 1 && r.ContentLength == 0 && s.identify(x) == nil {
			return x, nil
		}
	}
	conn.unread = bytes.Clone(first)
	return nil, nil
}

// bareWriter is for goproxy's CONNECT dispatch, which only ever hijacks it.
type bareWriter struct {
	http.ResponseWriter
	conn *clientConn
}

func (w bareWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return w.conn, &bufio.ReadWriter{}, nil
}

// dispatchConnect answers a CONNECT. What it accepts becomes a stream.
func (s *Server) dispatchConnect(host string, ctx *goproxy.ProxyCtx) (*goproxy.ConnectAction, string) {
	x := exchangeOf(ctx)
	accepted, err := s.openConnect(x)
	if err != nil {
		ctx.Resp = s.answer(x, err) //nolint:bodyclose // goproxy writes and closes it
		return reject, host
	}
	return &goproxy.ConnectAction{Action: goproxy.ConnectHijack, Hijack: func(*http.Request, net.Conn, *goproxy.ProxyCtx) {
		x.conn.tap, x.accepted = nil, accepted
		_, _ = x.conn.Write(established) // the stream finds out if the client has left
	}}, host
}

// openConnect judges the target, and dials it unless the gateway is to answer
// in its place.
func (s *Server) openConnect(x *exchange) (*stream, error) {
	conn, r := x.conn, &x.route
	r.request.Host.Name = r.request.Host.Name.Clone() // the stream outlives the request
	accepted := &stream{conn: conn}
	switch err := s.checkConnectPort(r.port); {
	case s.options.Pages.Owns(r.request.Host) && (r.port == 80 || s.canShowPages(s.options.Engine.PolicyFor(r.request.Client))):
		r.err = errNoOrigin
	case s.options.Pages.Owns(r.request.Host):
		return nil, errNoOrigin
	case err != nil:
		return nil, err
	default:
		if err := s.reachTarget(accepted, r); err != nil {
			s.record(r)
			return nil, err
		}
	}
	accepted.route = *r
	conn.aim = endpoint{r.request.Host, r.port}
	return accepted, nil
}

func (s *Server) reachTarget(accepted *stream, r *route) (err error) {
	s.plan(accepted.conn.lifetime, r, accepted.conn)
	switch {
	case r.endsInPage() && s.canShowPages(r.verdict.Policy):
	case r.err != nil:
		return r.err
	case !s.inspects(r.verdict.Policy, r.request.Host):
		accepted.origin, err = s.dial(r)
	}
	return err
}

func (s *Server) checkConnectPort(port uint16) error {
	if !slices.Contains(s.settings.Load().connectPorts, port) {
		return failure{closedPort, fmt.Errorf("port %d is not in proxy.connect_ports", port)}
	}
	return nil
}
