package gateway

import (
	"bytes"
	"io"
	"sync/atomic"
	"time"
)

// spoolLines is more than the log takes in one burst, and well under 2 MiB.
const spoolLines = 4096

// spool is a writer that never waits. Whoever reads the log may stall, and
// queries, reloads and the exit must not stall with it.
type spool struct {
	lines   chan spooled
	dropped atomic.Uint64
}

// spooled is a line, or a mark that is closed once all before it is written.
type spooled struct {
	line []byte
	mark chan struct{}
}

func newSpool(w io.Writer) *spool {
	s := &spool{lines: make(chan spooled, spoolLines)}
	go func() {
		for next := range s.lines {
			if next.mark != nil {
				close(next.mark)
			} else if _, err := w.Write(next.line); err != nil {
				s.dropped.Add(1)
			}
		}
	}()
	return s
}

func (s *spool) Write(line []byte) (int, error) {
	select {
	case s.lines <- spooled{line: bytes.Clone(line)}:
	default:
		s.dropped.Add(1)
	}
	return len(line), nil
}

// flush waits until what is spooled has been written, or patience has run out.
func (s *spool) flush(patience time.Duration) {
	mark, timeout := make(chan struct{}), time.After(patience)
	select {
	case s.lines <- spooled{mark: mark}:
	case <-timeout:
		return
	}
	select {
	case <-mark:
	case <-timeout:
	}
}
