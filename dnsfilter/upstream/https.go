package upstream

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"phishguard/dnsfilter/wire"
)

// https asks as RFC 8484 says, over HTTP/2 where the server speaks it.
type https struct {
	url    string
	client *http.Transport // follows no redirect and obeys no proxy variable
}

func newHTTPS(to *endpoint, secure *tls.Config) *https {
	const maxHeaderBytes, maxHTTP1Connections = 16 << 10, 16
	host := strings.TrimSuffix(net.JoinHostPort(to.settings.Host, strconv.Itoa(int(to.settings.Port))), ":443")
	return &https{
		url: (&url.URL{Scheme: "https", Host: host, Path: to.settings.Path}).String(),
		client: &http.Transport{
			DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return to.dialTCP(ctx) },
			TLSClientConfig:        secure,
			TLSHandshakeTimeout:    2 * attemptTimeout,
			ForceAttemptHTTP2:      true,
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 2 * attemptTimeout, PingTimeout: attemptTimeout},
			IdleConnTimeout:        idleTimeout,
			MaxConnsPerHost:        maxHTTP1Connections,
			MaxIdleConnsPerHost:    maxHTTP1Connections,
			MaxResponseHeaderBytes: maxHeaderBytes,
			DisableCompression:     true,
		},
	}
}

func (h *https) exchange(ctx context.Context, question wire.Question) (wire.Answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, attemptTimeout, errTimeout)
	defer cancel()
	response, err := h.post(ctx, question.AppendQuery(nil, 0, true))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered with HTTP status %d", response.StatusCode)
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, wire.MaxMessageSize))
	if err != nil {
		return nil, err
	}
	return digestOwn(question, reply)
}

// post tries again if a kept connection turns out to be dead, which net/http
// does not do for HTTP/2.
func (h *https) post(ctx context.Context, query []byte) (*http.Response, error) {
	var reused atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { reused.Store(got.Reused) }})
	for tries := 1; ; tries++ {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(query))
		if err != nil {
			return nil, err
		}
		request.Header = http.Header{"Content-Type": {wire.MediaType}, "Accept": {wire.MediaType}, "User-Agent": {""}}
		response, err := h.client.RoundTrip(request)
		if err == nil || !reused.Swap(false) || ctx.Err() != nil || tries == maxAttempts {
			return response, err
		}
	}
}

func (h *https) close() { h.client.CloseIdleConnections() }
