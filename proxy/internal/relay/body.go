package relay

import (
	"errors"
	"io"
	"sync"
)

const bodyBufferSize = 32 << 10

var bodyBuffers = sync.Pool{New: func() any { return new([bodyBufferSize]byte) }}

// Body copies an HTTP body as it arrives. It calls flush after each piece but
// the last, so that a small message leaves in one packet.
func Body(sink io.Writer, source io.Reader, flush func()) (written int64, err error) {
	buffer := bodyBuffers.Get().(*[bodyBufferSize]byte)
	defer bodyBuffers.Put(buffer)
	for {
		n, err := source.Read(buffer[:])
		if n > 0 {
			if _, err := sink.Write(buffer[:n]); err != nil {
				return written, err
			}
			written += int64(n)
		}
		if errors.Is(err, io.EOF) {
			return written, nil
		} else if err != nil {
			return written, err
		}
		flush()
	}
}
