package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/elazarl/goproxy"

	"phishguard/internal/weburl"
	"phishguard/policy"
)

// exchange is one request on its way through goproxy. It is the context of the
// request that the filters see, which is how they find it.
type exchange struct {
	context.Context
	writer   responseWriter
	conn     *clientConn
	inbound  *http.Request
	url      weburl.URL
	target   url.URL // url as it was sent, made absolute
	route    route
	upload   *requestBody
	delivery delivery
	// accepted is what a CONNECT has become.
	accepted *stream
}

// outbound returns the request that goproxy's filters see and change.
func (x *exchange) outbound() *http.Request {
	r := x.inbound.WithContext(x)
	r.URL = &x.target
	return r
}

func exchangeOf(ctx *goproxy.ProxyCtx) *exchange { return ctx.Req.Context().(*exchange) }

// newChain sets out what happens to a request and its response, in order.
// goproxy's own transport, dialler and interception are never used.
func (s *Server) newChain() *goproxy.ProxyHttpServer {
	// Its warnings hold whole URLs.
	chain := &goproxy.ProxyHttpServer{Logger: log.New(io.Discard, "", 0), KeepHeader: true, KeepDestinationHeaders: true}
	chain.OnRequest().HandleConnectFunc(s.dispatchConnect)
	forward := goproxy.RoundTripperFunc(s.forwardAndJudge)
	chain.OnRequest().DoFunc(func(r *http.Request, ctx *goproxy.ProxyCtx) (*http.Request, *http.Response) {
		ctx.RoundTripper = forward
		return r, s.judgeRequest(exchangeOf(ctx))
	})
	chain.OnResponse().DoFunc(s.finishResponse)
	return chain
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	conn := r.Context().Value(connKey{}).(*clientConn)
	x := &exchange{Context: r.Context(), writer: responseWriter{ResponseWriter: w, conn: conn}, conn: conn, inbound: r}
	var err error
	switch tap := conn.tap; {
	case tap != nil:
		x.Context = conn.lifetime // the tap ends it if the client leaves
		defer tap.finish()
		if err = tap.begin(r); err != nil {
			err = failure{badRequest, err}
		}
	case s.clients.addRequest(conn.from.Addr(), s.settings.Load().maxConnections):
		defer s.clients.removeRequest(conn.from.Addr())
	default:
		err = failure{overloaded, errors.New("proxy.max_connections is reached")}
	}
	if err == nil {
		err = s.identify(x)
	}
	switch {
	case err != nil:
		if conn.tap != nil {
			w.Header().Set("Connection", "close")
		}
		s.fail(w, r, err)
	case r.Method != http.MethodConnect && s.isForGateway(x):
		s.options.Pages.Serve(w, r, x.route.request.Client)
	default:
		defer conn.lasting.remove(&x.route.request)
		s.chain.ServeHTTP(&x.writer, x.outbound())
		s.finish(x)
		if x.accepted != nil {
			go s.serveStream(x.accepted) // returning lets go of net/http's buffers
		}
	}
}

// identify works out who asks for what.
func (s *Server) identify(x *exchange) error {
	r, conn := x.inbound, x.conn
	client, served := s.options.Engine.Admit(conn.from.Addr(), "")
	if !served {
		return failure{notServed, fmt.Errorf("no network names %s", client.Addr)}
	}
	x.target = *r.URL
	if err := x.readEndpoint(); err != nil {
		return failure{badRequest, err}
	}
	x.route.port, x.route.request = x.url.Port, policy.Request{Client: client, Host: x.url.Host}
	if r.Method != http.MethodConnect {
		x.readTarget()
		x.route.request.URL = &x.url
	}
	return nil
}

// readEndpoint reads the scheme, host and port. Inside a tunnel or a redirected
// connection the request picks the host, but neither the scheme nor the port.
func (x *exchange) readEndpoint() (err error) {
	r, conn := x.inbound, x.conn
	isProxyRequest := conn.door == explicit && conn.aim.port == 0
	x.url.Secure = conn.secure || isProxyRequest && r.URL.Scheme == "https"
	x.url.Port, x.target.Scheme = 80, "http"
	if x.url.Secure {
		x.url.Port, x.target.Scheme = 443, "https"
	}
	switch {
	case r.Method == http.MethodConnect && !isProxyRequest:
		return errors.New("CONNECT is only for the explicit proxy")
	case r.Method == http.MethodConnect && r.URL.Host == "":
		return errors.New("CONNECT needs a host and a port")
	case r.Method == http.MethodConnect:
		x.url.Port = 443
	case r.URL.IsAbs() && (r.URL.Host == "" || r.URL.Scheme != "http" && r.URL.Scheme != "https"):
		return errors.New("only http:// and https:// are served")
	}
	authority := r.Host
	if authority == "" && conn.aim.host != (weburl.Host{}) {
		authority = conn.aim.host.String()
	} else if authority == "" {
		authority = conn.LocalAddr().String()
	}
	x.target.Host, x.target.User = authority, nil
	x.url.Host, x.url.Port, err = weburl.ParseAuthority(authority, x.url.Port)
	if conn.aim.port != 0 {
		x.url.Port = conn.aim.port
	}
	return err
}

// readTarget reads the path and query, and sees to it that they go on byte for byte.
func (x *exchange) readTarget() {
	target := x.inbound.RequestURI
	if x.inbound.URL.Scheme != "" {
		_, target, _ = strings.Cut(target, "//")
		target = target[strings.IndexAny(target+"/", "/?"):]
	}
	if target == "*" {
		x.url.Path = "/"
		return
	}
	judged, _, _ := strings.Cut(target, "#") // no client should send one, but servers drop it
	x.url.Path, x.url.Query = weburl.CanonicalTarget(judged)
	x.url.HasUser = x.inbound.URL.User != nil
	// net/url escapes a path anew if it holds bytes such as |, unless it is opaque.
	if path, _, _ := strings.Cut(target, "?"); x.target.RawPath != "" && !strings.HasPrefix(path, "//") {
		x.target.Opaque = path
	}
}

// isForGateway reports whether the request is for the gateway's own pages.
func (s *Server) isForGateway(x *exchange) bool {
	host := x.url.Host
	// A request that is not in proxy form asks the listener itself, as for the PAC file.
	asksListener := x.conn.door.isPages() || x.conn.door == explicit && x.conn.aim.port == 0 && !x.inbound.URL.IsAbs()
	return s.options.Pages.Owns(host) || asksListener && (host.Addr.IsValid() || host.Name == "localhost")
}

// judgeRequest returns nil if the request may go on, and otherwise its answer.
func (s *Server) judgeRequest(x *exchange) *http.Response {
	if err := s.checkRequestPort(x); err != nil {
		return s.answer(x, err)
	}
	if stop := s.judgeWrapped(x); stop != nil {
		return stop
	}
	s.plan(x, &x.route, x.conn)
	s.record(&x.route)
	if x.route.err != nil {
		return s.answer(x, x.route.err)
	}
	return nil
}

func (s *Server) checkRequestPort(x *exchange) error {
	switch {
	case x.conn.aim.port != 0: // CONNECT or the firewall chose it
	case x.conn.door == explicit && !x.inbound.URL.IsAbs():
		return failure{badRequest, errors.New("this listener is a proxy, and needs the whole URL")}
	case x.url.Secure:
		return s.checkConnectPort(x.url.Port)
	case slices.Contains(otherProtocolPorts, x.url.Port):
		return failure{closedPort, fmt.Errorf("port %d belongs to another protocol", x.url.Port)}
	}
	return nil
}
