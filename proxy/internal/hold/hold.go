// Package hold owns the wait between a page's arrival and its delivery. It
// keeps a page back briefly, so that a warning can take its place, and from then
// on lets through only what has been scanned. The bytes are never changed.
package hold

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"phishguard/classifier/page"
)

const (
	// maxBytes and maxWait bound the hold. Nearly every sign-in form comes sooner.
	maxBytes = 256 << 10
	maxWait  = 300 * time.Millisecond

	pieceSize = 32 << 10
	// maxJudgements bounds the work that a page causes by arriving in crumbs.
	// Past it, a page that asks for a secret goes on only in whole pieces.
	maxJudgements = 200
)

// ErrStopped ends a body that was stopped after its start had been delivered.
var ErrStopped = errors.New("the page was stopped on its way")

// Judge says what is to become of a page.
type Judge interface {
	// Stops reports whether the facts so far stop it. late is whether the client
	// already has its start.
	Stops(facts *page.Facts, late bool) bool
	// Finish is called once, when the scan has ended.
	Finish()
}

// Body is a response's body behind a scan. It is not safe for concurrent use.
type Body struct {
	origin io.ReadCloser
	judge  Judge
	scan   *page.Stream // nil once it has ended

	// held has the bytes that were read and not delivered. The first cleared of
	// them may go, and delivered counts those before them.
	held               []byte
	cleared, delivered int
	judgements         int
	// pending is a read that outlasted the hold.
	pending chan read
	err     error
}

type read struct {
	n   int
	err error
}

// Start reads and judges the start of a page. It reports whether the page was
// stopped. The body takes the place of the response's, and must be closed.
func Start(resp *http.Response, judge Judge) (body *Body, stopped bool) {
	types, encodings := strings.Join(resp.Header["Content-Type"], ","), strings.Join(resp.Header["Content-Encoding"], ",")
	b := &Body{origin: resp.Body, judge: judge, scan: page.NewStream(types, encodings)}
	deadline := time.NewTimer(maxWait)
	defer deadline.Stop()
	for waiting := true; waiting && len(b.held) < maxBytes && !b.scan.Done(); {
		pending, room := make(chan read, 1), b.room()
		go func() {
			n, err := b.origin.Read(room)
			pending <- read{n, err}
		}()
		select {
		case result := <-pending:
			b.take(result)
		case <-deadline.C:
			b.pending, waiting = pending, false
		}
	}
	return b, !b.clear(false)
}

// room returns the space for the next read, at the end of held.
func (b *Body) room() []byte {
	size := pieceSize
	if len(b.held) < maxBytes {
		size = min(size, maxBytes-len(b.held))
	}
	b.held = slices.Grow(b.held, size)
	return b.held[len(b.held) : len(b.held)+size]
}

// take scans what a read has put in the room.
func (b *Body) take(result read) {
	before := len(b.held)
	b.held, b.err = b.held[:before+result.n], result.err
	if b.scan.Add(b.held[before:]); b.err != nil {
		b.scan.Close()
	}
}

// clear has what was scanned judged, and reports whether it may go.
func (b *Body) clear(late bool) bool {
	if b.scan.Facts().AsksForSecrets() {
		if b.judgements++; b.judgements > maxJudgements && len(b.held) < pieceSize && !b.scan.Done() {
			return true
		}
	}
	if b.judge.Stops(b.scan.Facts(), late) {
		b.cleared, b.err = 0, ErrStopped
		b.endScan()
		return false
	}
	// A decompressor that is fed for ever and yields nothing must not fill the memory.
	b.cleared = max(b.scan.Scanned()-b.delivered, len(b.held)-maxBytes, 0)
	if b.scan.Done() {
		b.cleared = len(b.held)
		b.endScan()
	}
	return true
}

func (b *Body) endScan() {
	if b.scan != nil {
		b.scan.Close()
		b.scan = nil
		b.judge.Finish()
	}
}

func (b *Body) Read(buffer []byte) (int, error) {
	for b.cleared == 0 {
		var result read
		switch {
		case b.err != nil:
			return 0, b.err
		case b.scan == nil:
			b.held = nil
			return b.origin.Read(buffer)
		case b.pending != nil:
			result, b.pending = <-b.pending, nil
		default:
			result.n, result.err = b.origin.Read(b.room())
		}
		b.take(result)
		b.clear(true)
	}
	n := copy(buffer, b.held[:b.cleared])
	b.held, b.cleared, b.delivered = b.held[n:], b.cleared-n, b.delivered+n
	return n, nil
}

// Close also ends a read that is under way.
func (b *Body) Close() error {
	b.endScan()
	return b.origin.Close()
}
