package proxy

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/elazarl/goproxy"

	"phishguard/proxy/internal/origin"
	"phishguard/proxy/internal/relay"
)

// lingerTimeout is how long a client may go on with an upload that has been
// answered. Closing at once could reset the answer away.
const lingerTimeout = time.Second

func cleanResponse(resp *http.Response, inspected bool) {
	removeHopByHop(resp.Header, resp.StatusCode == http.StatusSwitchingProtocols)
	if inspected {
		delete(resp.Header, "Alt-Svc") // it would lead the client past the gateway, over QUIC
	}
	if resp.Header["Content-Type"] == nil {
		resp.Header["Content-Type"] = nil // or net/http would guess one
	}
}

// finishResponse is the last of the response filters. Those before it may
// replace the response, or wrap its body: a read error cuts the client off.
func (s *Server) finishResponse(resp *http.Response, ctx *goproxy.ProxyCtx) *http.Response {
	x := exchangeOf(ctx)
	if resp == nil {
		if x.Err() != nil {
			panic(http.ErrAbortHandler) // the client has left
		}
		resp = s.answer(x, ctx.Error)
	}
	if resp.ContentLength < 0 || resp.StatusCode == http.StatusSwitchingProtocols {
		x.conn.lasting.add(&x.route.request)
	}
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return resp // goproxy relays the connection
	}
	if x.hasUnreadBody() {
		resp.Header.Set("Connection", "close")
	}
	// goproxy drops the length when a body is replaced. HTTP/1 has no trailers with one.
	if length := resp.Header["Content-Length"]; length != nil && (len(resp.Trailer) == 0 || x.conn.tap == nil) {
		x.writer.Header()["Content-Length"] = length
	}
	x.delivery.ReadCloser, x.delivery.to, x.delivery.isSlow = resp.Body, &x.writer, resp.ContentLength < 0
	if body, untouched := resp.Body.(*origin.Body); untouched {
		x.delivery.isSlow = !body.Begun
	}
	resp.Body, x.writer.holdsFlush = &x.delivery, true
	return resp
}

// delivery is a response's body on its way to the client.
type delivery struct {
	io.ReadCloser
	to *responseWriter
	// isSlow is whether the headers must go ahead of the body.
	isSlow bool
	err    error
}

// WriteTo takes the place of goproxy's copy, which allocates a buffer, holds
// back a slow body of known length, and ignores errors.
func (d *delivery) WriteTo(io.Writer) (written int64, _ error) {
	d.to.holdsFlush = false
	if d.isSlow {
		d.to.Flush()
	}
	written, d.err = relay.Body(d.to, d.ReadCloser, d.to.Flush)
	return written, d.err
}

// hasUnreadBody reports whether an upload stands between this HTTP/1 request and the next.
func (x *exchange) hasUnreadBody() bool {
	return x.upload != nil && x.conn.tap != nil && !x.upload.ended.Load()
}

// finish ends an exchange that goproxy is done with.
func (s *Server) finish(x *exchange) {
	if x.hasUnreadBody() && !x.writer.hijacked {
		x.writer.Flush()
		_ = x.conn.SetReadDeadline(time.Now().Add(lingerTimeout)) // fails only once it is closed
		_ = x.inbound.Body.Close()                                // waits for a read that is under way
	}
	if x.delivery.err == nil {
		return
	}
	// goproxy would end the response as if it were whole.
	if x.Err() == nil {
		s.count(failure{cutOff, x.delivery.err})
	}
	x.writer.Flush()
	if !x.inbound.ProtoAtLeast(1, 1) {
		x.conn.abort() // there, a close is how a whole body ends
	}
	panic(http.ErrAbortHandler)
}

// responseWriter is the client's side of an exchange, as goproxy gets it.
type responseWriter struct {
	http.ResponseWriter
	conn *clientConn
	// holdsFlush leaves it to the delivery whether the headers go ahead.
	holdsFlush bool
	hijacked   bool
}

func (w *responseWriter) Flush() {
	if !w.holdsFlush {
		w.ResponseWriter.(http.Flusher).Flush()
	}
}

// Hijack gives back to the connection what net/http had read ahead, since
// goproxy would drop that after a CONNECT.
func (w *responseWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.conn.tap.watch.stop() // a half-close is part of what is relayed
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if w.hijacked = err == nil; w.hijacked && !w.conn.secure {
		early, _ := buffers.Peek(buffers.Reader.Buffered())
		w.conn.unread = slices.Concat(early, w.conn.unread)
		_, err = buffers.Discard(len(early))
	}
	return conn, buffers, err
}
