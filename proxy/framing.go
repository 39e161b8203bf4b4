package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"phishguard/proxy/internal/sniff"
)

// keptHeadBytes is the largest buffer that a connection keeps between requests.
const keptHeadBytes = 4 << 10

var (
	errTwoLengths = errors.New("it says in two ways where its body ends")
	errUnseenHead = errors.New("it came right behind another request's body: send it on its own")
)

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
	if len(p) == 1 {
		t.noteHangUp(err)
	} else if !t.serving.Load() && len(t.head) < sniff.MaxBytes {
		t.head = append(t.head, p[:n]...)
	}
	return n, err
}

// noteHangUp ends the request of a client that has left. net/http would end
// it for a half-close as well.
func (t *headTap) noteHangUp(err error) {
	switch {
	case err == nil, os.IsTimeout(err):
	case errors.Is(err, io.EOF):
		t.endOnceStill()
	default:
		t.owner.end()
	}
}

func (t *headTap) endOnceStill() {
	before := t.owner.moves.Load()
	time.AfterFunc(hangUpGrace, func() {
		switch {
		case !t.serving.Load():
		case t.owner.moves.Load() == before && t.owner.urgent.Load() == 0:
			t.owner.end()
		default:
			t.endOnceStill()
		}
	})
}

// begin checks the request that has just been read, and pauses the tap until finish.
func (t *headTap) begin(r *http.Request) error {
	t.serving.Store(true)
	defer t.dropRequest(r)
	// net/http ignores Transfer-Encoding before HTTP/1.1.
	if len(r.TransferEncoding) == 0 && r.ProtoAtLeast(1, 1) {
		return nil
	}
	start := bytes.Index(t.head, []byte(" "+r.RequestURI+" "+r.Proto))
	if start < 0 {
		return errUnseenHead
	}
	_, header, err := sniff.Head(t.head[start:])
	if err == nil && header["Transfer-Encoding"] != nil && (header["Content-Length"] != nil || !r.ProtoAtLeast(1, 1)) {
		return errTwoLengths
	}
	return err
}

// dropRequest keeps only what was read past r, which belongs to the next request.
func (t *headTap) dropRequest(r *http.Request) {
	_, rest, _ := bytes.Cut(t.head, []byte("\n\r\n"))
	rest = rest[min(max(r.ContentLength, 0), int64(len(rest))):]
	if len(r.TransferEncoding) > 0 {
		_, rest, _ = bytes.Cut(rest, []byte("0\r\n\r\n"))
	}
	if cap(t.head) > keptHeadBytes {
		t.head = nil
	}
	t.head = append(t.head[:0], rest...)
}

func (t *headTap) finish() { t.serving.Store(false) }
