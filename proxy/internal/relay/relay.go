// Package relay owns the copying of bytes between the two sides. A tunnel is
// spliced while data flows fast, and holds next to nothing while it is idle.
package relay

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"phishguard/proxy/internal/socket"
)

const (
	// waitSize is the buffer that a direction holds while it waits.
	waitSize = 4 << 10
	// bulkAfter full buffers in a row are more than a TLS handshake fills.
	bulkAfter = 4
	// bulkRound is how long a splice may wait for data. It holds a pipe, which
	// is two file descriptors, so idle tunnels must not stay in it.
	bulkRound = 500 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([waitSize]byte) }}

// Copy copies from source to sink until source ends, and calls moved as it
// makes progress. It returns nil for an orderly end.
func Copy(sink, source *socket.Conn, moved func()) error {
	buffer := buffers.Get().(*[waitSize]byte)
	defer buffers.Put(buffer)
	for fullReads := 0; ; {
		n, err := source.Read(buffer[:])
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		moved()
		if _, err := sink.Write(buffer[:n]); err != nil {
			return err
		}
		if fullReads++; n < waitSize {
			fullReads = 0
		}
		if fullReads >= bulkAfter {
			if ended, err := splice(sink, source, moved); ended {
				return err
			}
		}
	}
}

// splice lets the kernel copy until source pauses or ends. No byte is lost to
// the deadline, since the pipe is emptied before each read.
func splice(sink, source *socket.Conn, moved func()) (ended bool, err error) {
	for {
		_ = source.SetReadDeadline(time.Now().Add(bulkRound)) // the read reports a closed conn
		n, err := sink.ReadFrom(source.TCPConn)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return true, err
		}
		if n == 0 {
			_ = source.SetReadDeadline(time.Time{})
			return false, nil
		}
		moved()
	}
}
