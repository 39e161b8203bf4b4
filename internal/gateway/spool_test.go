package gateway

import (
	"io"
	"strings"
	"testing"
	"time"
)

func TestAStalledLogHoldsNobodyUp(t *testing.T) {
	reader, stalled := io.Pipe()
	defer reader.Close()
	s := newSpool(stalled)
	for range 2 * spoolLines {
		_, _ = s.Write([]byte("line\n"))
	}
	s.flush(time.Millisecond)
	if dropped := s.dropped.Load(); dropped < spoolLines-1 || dropped > spoolLines {
		t.Errorf("%d lines were dropped", dropped)
	}
}

func TestFlushWritesAllInOrder(t *testing.T) {
	var written strings.Builder
	s, line := newSpool(&written), []byte("a")
	for _, line[0] = range []byte("abc") {
		_, _ = s.Write(line)
	}
	if s.flush(time.Minute); written.String() != "abc" {
		t.Errorf("got %q", written.String())
	}
}
