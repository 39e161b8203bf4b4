package proxy

import (
	"errors"
	"io"
	"net/http"
	"net/textproto"
	"strings"
	"sync/atomic"
	"time"

	"github.com/elazarl/goproxy"
	"golang.org/x/net/http/httpguts"

	"phishguard/proxy/internal/origin"
)

// hopByHop headers concern one connection (RFC 9110, section 7.6.1).
var hopByHop = [...]string{
	"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization", "Te", "Upgrade",
}

// noUserAgent keeps net/http from naming itself for a client that gave no name.
var noUserAgent = []string{""}

// forward sends a request that was judged to its origin.
func (s *Server) forward(r *http.Request, ctx *goproxy.ProxyCtx) (*http.Response, error) {
	x := exchangeOf(ctx)
	x.prepare(r)
	if x.url.Secure {
		s.metrics.inspectedRequests.Inc()
	} else {
		s.metrics.plainRequests.Inc()
	}
	// The origin is offered what the client speaks, so an upgrade stays on HTTP/1.
	target := origin.Target{Client: x.conn.from.Addr(), Host: x.url.Host, Port: x.url.Port, Secure: x.url.Secure, HTTP2: r.ProtoMajor == 2}
	started := time.Now()
	resp, err := s.origins.RoundTrip(x, r, target, x.route.addrs)
	if err != nil {
		return nil, err
	}
	s.metrics.originSeconds.Observe(time.Since(started).Seconds())
	cleanResponse(resp, x.url.Secure)
	return resp, nil
}

// prepare turns r from what the server read into what a client sends.
func (x *exchange) prepare(r *http.Request) {
	r.RequestURI, r.Close = "", false
	wantsTrailers := httpguts.HeaderValuesContainsToken(r.Header["Te"], "trailers")
	// After a switch to HTTP/2 or TLS, further requests would go unjudged.
	upgrade := strings.ToLower(r.Header.Get("Upgrade"))
	removeHopByHop(r.Header, r.ProtoMajor == 1 && !strings.Contains(upgrade, "h2") && !strings.Contains(upgrade, "tls/"))
	if wantsTrailers {
		r.Header["Te"] = []string{"trailers"}
	}
	if r.Header["User-Agent"] == nil {
		r.Header["User-Agent"] = noUserAgent
	}
	if r.ContentLength == 0 {
		r.Body = http.NoBody
		return
	}
	if r.ContentLength < 0 {
		r.TransferEncoding = []string{"chunked"}
	}
	x.upload = &requestBody{source: r.Body, conn: x.conn, hasLength: r.ContentLength > 0}
	r.Body = x.upload
	_ = http.NewResponseController(x.writer.ResponseWriter).EnableFullDuplex() // both of net/http's servers can
}

// removeHopByHop leaves of the hop-by-hop headers only an upgrade, if keepUpgrade.
func removeHopByHop(header http.Header, keepUpgrade bool) {
	connection, upgrade := header["Connection"], header["Upgrade"]
	for _, line := range connection {
		for name := range strings.SplitSeq(line, ",") {
			if name = textproto.TrimString(name); !strings.EqualFold(name, "keep-alive") {
				header.Del(name)
			}
		}
	}
	for _, name := range hopByHop {
		delete(header, name)
	}
	if keepUpgrade && upgrade != nil && httpguts.HeaderValuesContainsToken(connection, "upgrade") {
		header["Connection"], header["Upgrade"] = []string{"Upgrade"}, upgrade
	}
}

// requestBody is a client's upload.
type requestBody struct {
	source io.Reader
	conn   *clientConn
	// hasLength tells a stalled upload from a stream, which may well be idle.
	hasLength bool
	ended     atomic.Bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	if b.hasLength {
		b.conn.urgent.Add(1)
		defer b.conn.urgent.Add(-1)
	}
	n, err := b.source.Read(p)
	if errors.Is(err, io.EOF) {
		b.ended.Store(true)
	}
	return n, err
}

// Close ends a read that waits on HTTP/2. On HTTP/1 it would read the rest
// first, so that is left to finish.
func (b *requestBody) Close() error {
	if b.conn.tap != nil {
		return nil
	}
	return b.source.(io.Closer).Close()
}
