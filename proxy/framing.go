package proxy

import (
	"bytes"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"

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
	owner *clientConn
	watch departureWatch
	// skipped is whether the last read was for one byte, and got none.
	skipped atomic.Bool

	mutex   sync.Mutex // guards the rest
	serving bool
	head    []byte
}

func newHeadTap(stream halfCloser, owner *clientConn) *headTap {
	return &headTap{halfCloser: stream, owner: owner}
}

func (t *headTap) Read(p []byte) (int, error) {
	// net/http reads one byte beside each request, to notice a client that
	// leaves. The departure watch does that, for the slow requests alone.
	// A caller that does need that one byte asks again.
	if len(p) == 1 && !t.skipped.Swap(true) {
		return 0, nil
	}
	t.skipped.Store(false)
	n, err := t.halfCloser.Read(p)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.serving && len(t.head) < sniff.MaxBytes {
		t.head = append(t.head, p[:n]...)
	}
	return n, err
}

// begin checks the request that has just been read, and pauses the tap until finish.
func (t *headTap) begin(r *http.Request) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.serving = true
	defer t.dropRequest(r)
	if r.Method != http.MethodConnect { // that one ends with its dial
		t.watch.start(t.owner)
	}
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

func (t *headTap) finish() {
	t.watch.stop()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.serving = false
}
