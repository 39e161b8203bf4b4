package origin

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"
)

const (
	// streamWindow bounds what an origin may send ahead of a slow client. It
	// allows 400 Mbit/s at a round trip of 20 ms.
	streamWindow = 1 << 20
	// pingAfter finds a dead connection that many requests would share. gRPC
	// servers drop clients that ping more often than every five minutes.
	pingAfter = 6 * time.Minute
)

type securedKey struct{}

// http2Transport only turns a finished TLS connection into an HTTP/2 one.
var http2Transport = &http.Transport{
	DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return ctx.Value(securedKey{}).(*tls.Conn), nil
	},
	ForceAttemptHTTP2:      true,
	DisableCompression:     true,
	ExpectContinueTimeout:  continueTimeout,
	MaxResponseHeaderBytes: maxHeadBytes,
	HTTP2:                  &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow, SendPingTimeout: pingAfter},
}

func newHTTP2Conn(ctx context.Context, secured *tls.Conn) (*http.ClientConn, error) {
	return http2Transport.NewClientConn(context.WithValue(ctx, securedKey{}, secured), "https", secured.RemoteAddr().String())
}

func (p *Pool) exchangeHTTP2(ctx context.Context, c *conn, req *http.Request) (*http.Response, error) {
	if req.Context() != ctx {
		req = req.WithContext(ctx)
	}
	resp, err := c.http2.RoundTrip(req)
	if err != nil {
		p.release(c, false)
		return nil, fmt.Errorf("%w: %w", errUnanswered, err)
	}
	resp.Body = &Body{source: resp.Body, pool: p, conn: c, Begun: resp.ContentLength >= 0}
	return resp, nil
}
