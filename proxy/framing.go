package proxy

import (
	"bytes"
	"net/http"
	"strings"
	"sync/atomic"

	"phishguard/proxy/internal/sniff"
)

// keptHeadBytes is the largest buffer that a connection keeps between requests.
const keptHeadBytes = 4 << 10

// headTap keeps what net/http reads between one request and the next. Its
// parser settles a clash of Content-Length and Transfer-Encoding and leaves no
// trace, and such a request is to be refused.
type headTap struct {
	halfCloser
	owner   *clientConn
	serving atomic.Bool
	head    []byte
}

func newHeadTap(stream halfCloser, owner *clientConn) *headTap {
	return &headTap{halfCloser: stream, owner: owner}
}

func (t *headTap) Read(p []byte) (int, error) {
	n, err := t.halfCloser.Read(p)
	// One byte is what net/http reads, on another goroutine, to notice a client leaving.
	if len(p) > 1 && !t.serving.Load() && len(t.head) < sniff.MaxBytes {
		t.head = append(t.head, p[:n]...)
	}
	return n, err
}

// framing is how far the end of a request can be trusted.
type framing uint8

const (
	clearFraming framing = iota
	// unseenFraming is for a request that came in the same read as an earlier
	// one. It goes on with framing of our own, and is its connection's last.
	unseenFraming
	ambiguousFraming
)

// begin checks the request that has just been read, and pauses the tap until finish.
func (t *headTap) begin(r *http.Request) framing {
	t.serving.Store(true)
	head := t.head
	if t.head = t.head[:0]; cap(head) > keptHeadBytes {
		t.head = nil
	}
	// net/http ignores Transfer-Encoding before HTTP/1.1.
	if len(r.TransferEncoding) == 0 && r.ProtoAtLeast(1, 1) {
		return clearFraming
	}
	line, header, err := sniff.Head(bytes.TrimLeft(head, "\r\n"))
	encoded := header["Transfer-Encoding"] != nil
	switch {
	case err != nil || !strings.HasSuffix(line, " "+r.RequestURI+" "+r.Proto):
		return unseenFraming
	case encoded && (header["Content-Length"] != nil || !r.ProtoAtLeast(1, 1)):
		return ambiguousFraming
	}
	return clearFraming
}

func (t *headTap) finish() { t.serving.Store(false) }
