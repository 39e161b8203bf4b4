package origin

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

const bufferSize = 32 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// Body is the body of an origin's response. Closing it frees the connection.
type Body struct {
	source io.ReadCloser
	pool   *Pool
	conn   *conn
	closed atomic.Bool
	ended  bool
	err    error

	// These are for HTTP/1.
	upload   *upload
	unwatch  func() bool
	reusable bool
}

// Err returns why the body was cut off, or nil.
func (b *Body) Err() error { return b.err }

func (b *Body) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if errors.Is(err, io.EOF) {
		b.ended = true
	} else if err != nil {
		b.err = err
	}
	return n, err
}

// WriteTo passes the body on as it arrives, through a pooled buffer.
func (b *Body) WriteTo(w io.Writer) (written int64, err error) {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	flusher, _ := w.(http.Flusher)
	for !b.ended && b.err == nil {
		if flusher != nil && b.mayWait(written) {
			flusher.Flush()
		}
		if n, _ := b.Read(buffer[:]); n > 0 {
			if _, err := w.Write(buffer[:n]); err != nil {
				return written, err
			}
			written += int64(n)
		}
	}
	return written, b.err
}

// mayWait reports whether the next read may wait for the origin, so that what
// the client could have must be sent first.
func (b *Body) mayWait(read int64) bool {
	if b.conn.http1 != nil {
		return b.conn.http1.reader.Buffered() == 0
	}
	return read > 0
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
	b.pool.release(b.conn, b.unwatch() && sent && b.reusable && b.ended && b.conn.http1.reader.Buffered() == 0)
	return nil
}
