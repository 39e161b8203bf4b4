package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"

	"phishguard/internal/pages"
	"phishguard/proxy/internal/origin"
)

// trouble is why something that no verdict stopped could not be served.
type trouble uint8

const (
	notServed trouble = iota
	overloaded
	badRequest
	closedPort
	guarded
	loop
	unresolved
	unreachable
	timedOut
	badCertificate
	noHandshake
	cutOff
	troubles // their number
)

const askAdmin = "If you need it, ask the person who runs this network."

// explanations holds each trouble's metric label, status and words.
var explanations = [troubles]struct {
	label         string
	status        int
	title, advice string
}{
	notServed:   {"not_served", http.StatusForbidden, "This gateway does not serve your device", askAdmin},
	overloaded:  {"overloaded", http.StatusServiceUnavailable, "The gateway is too busy", "Try again in a moment."},
	badRequest:  {"bad_request", http.StatusBadRequest, "The request could not be understood", "Check the address."},
	closedPort:  {"port", http.StatusForbidden, "This port cannot be reached through the gateway", askAdmin},
	guarded:     {"guard", http.StatusForbidden, "This address is inside a private network", "The gateway does not connect to such addresses. " + askAdmin},
	loop:        {"loop", http.StatusForbidden, "This address is the gateway itself", "Open it without the proxy."},
	unresolved:  {"unresolved", http.StatusBadGateway, "This site could not be found", "Check the address for typing mistakes."},
	unreachable: {"unreachable", http.StatusBadGateway, "This site could not be reached", "It may be down. Try again later."},
	timedOut:    {"timeout", http.StatusGatewayTimeout, "This site took too long to answer", "It may be down. Try again later."},
	badCertificate: {"certificate", http.StatusBadGateway, "This site could not prove who it is",
		"Its certificate is not valid, so nothing was sent to it. The site may be set up wrongly, or someone may be posing as it."},
	noHandshake: {"handshake", http.StatusBadGateway, "No secure connection to this site could be made",
		"If the site needs a certificate from your device, the person who runs this network can add it to inspect_except."},
	cutOff: {label: "cut_off"}, // the response has begun, so there is nowhere to explain
}

// failure is an error whose trouble is known.
type failure struct {
	trouble trouble
	error
}

func (f failure) Unwrap() error { return f.error }

func troubleOf(err error) trouble {
	if known, ok := errors.AsType[failure](err); ok {
		return known.trouble
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return badCertificate
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return timedOut
	}
	if _, ok := errors.AsType[origin.HandshakeError](err); ok {
		return noHandshake
	}
	return unreachable
}

// count notes a failure, and returns its trouble.
func (s *Server) count(err error) trouble {
	why := troubleOf(err)
	s.metrics.failures[why].Inc()
	s.options.Log.Debug("proxy failure", "kind", explanations[why].label, "error", err)
	return why
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	words := explanations[s.count(err)]
	s.options.Pages.Fail(w, r, words.status, pages.Failure{Title: words.title, Advice: words.advice, Detail: err.Error()})
}

// answer returns the response to an exchange that err kept from its origin.
func (s *Server) answer(x *exchange, err error) *http.Response {
	page := capture{header: http.Header{}, status: http.StatusOK}
	switch {
	case errors.Is(err, errNotContinued), errors.Is(err, errStopped) && x.conn.door == plainPages:
		s.options.Pages.Redirect(&page, x.inbound, &x.route.request)
	case errors.Is(err, errStopped):
		s.options.Pages.Stop(&page, x.inbound, &x.route.request, x.route.verdict)
	case errors.Is(err, errNoOrigin) && x.inbound.Method != http.MethodConnect:
		s.options.Pages.Serve(&page, x.inbound, x.route.request.Client)
	default:
		s.fail(&page, x.inbound, err)
	}
	// TLS may have been terminated only for this page. After a continue, the
	// next request should come on a connection that can be a tunnel.
	if x.conn.secure && !s.inspects(x.route.verdict.Policy, x.route.request.Host) {
		page.header.Set("Connection", "close")
	}
	page.header.Set("Content-Length", strconv.Itoa(page.body.Len()))
	return &http.Response{
		StatusCode: page.status, ProtoMajor: 1, ProtoMinor: 1, Header: page.header, Request: x.inbound,
		Body: io.NopCloser(&page.body), ContentLength: int64(page.body.Len()), Close: x.inbound.Method == http.MethodConnect,
	}
}

// capture turns what the pages write into the response that goproxy's filters return.
type capture struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (c *capture) Header() http.Header         { return c.header }
func (c *capture) WriteHeader(status int)      { c.status = status }
func (c *capture) Write(p []byte) (int, error) { return c.body.Write(p) }
