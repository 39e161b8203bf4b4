package origin

import (
	"errors"
	"io"
	"sync/atomic"
)

// Body is the body of an origin's response. Closing it frees the connection,
// and ends a read that is under way.
type Body struct {
	source io.ReadCloser
	pool   *Pool
	conn   *conn
	closed atomic.Bool
	ended  atomic.Bool
	// Begun is whether the body's first bytes, or its end, came with the headers.
	// On HTTP/2, where that cannot be seen, it is whether the length is known.
	Begun bool

	// These are for HTTP/1.
	upload   *upload
	unwatch  func() bool
	reusable bool
}

func (b *Body) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if errors.Is(err, io.EOF) {
		b.ended.Store(true)
	}
	return n, err
}

// Close never waits for the rest of the body.
func (b *Body) Close() error {
	if b.closed.Swap(true) {
		return nil
	}
	if b.conn.http2 != nil {
		defer b.pool.release(b.conn, false)
		return b.source.Close()
	}
	sent := b.upload.succeeded()
	b.pool.release(b.conn, b.unwatch() && sent && b.reusable && b.ended.Load() && b.conn.http1.reader.Buffered() == 0)
	return nil
}
