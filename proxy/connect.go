package proxy

import (
	"fmt"
	"net"
	"net/http"
	"slices"

	"github.com/elazarl/goproxy"
)

var (
	established = []byte("HTTP/1.1 200 Connection established\r\n\r\n")
	reject      = &goproxy.ConnectAction{Action: goproxy.ConnectReject}
)

// dispatchConnect answers a CONNECT. What it accepts becomes a stream.
func (s *Server) dispatchConnect(host string, ctx *goproxy.ProxyCtx) (*goproxy.ConnectAction, string) {
	x := exchangeOf(ctx)
	accepted, err := s.openConnect(x)
	if err != nil {
		ctx.Resp = s.answer(x, err)
		return reject, host
	}
	return &goproxy.ConnectAction{Action: goproxy.ConnectHijack, Hijack: func(*http.Request, net.Conn, *goproxy.ProxyCtx) {
		x.conn.tap = nil
		_, _ = x.conn.Write(established) // the stream finds out if the client has left
		// A goroutine of its own lets go of net/http's buffers and of this deep stack.
		go s.serveStream(accepted)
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
		accepted.origin, err = s.dial(accepted.conn, r)
	}
	return err
}

func (s *Server) checkConnectPort(port uint16) error {
	if !slices.Contains(s.settings.Load().connectPorts, port) {
		return failure{closedPort, fmt.Errorf("port %d is not in proxy.connect_ports", port)}
	}
	return nil
}
