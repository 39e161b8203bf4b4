package page

import (
	"bufio"
	"io"
	"iter"
)

// Scan returns the facts in the first MaxBytes of an uncompressed page. What
// cannot be read adds none.
func Scan(body io.Reader, contentType string) *Facts {
	s := newScanner()
	s.scan(toUTF8(io.LimitReader(body, MaxBytes), contentType), 0)
	return &s.Facts
}

// Stream scans a response as its pieces arrive. It is not safe for concurrent
// use, and must be closed.
type Stream struct {
	scanner *scanner
	// The decoders and the tokenizer pull their input, so they run as a
	// coroutine, which pauses whenever it has used up piece.
	resume func() (struct{}, bool)
	stop   func()
	piece  []byte

	taken, scanned int
	done           bool
}

// NewStream starts the scan of a body that has the given headers.
func NewStream(contentType, contentEncoding string) *Stream {
	s := &Stream{scanner: newScanner()}
	s.resume, s.stop = iter.Pull(func(pause func(struct{}) bool) {
		input := bufio.NewReader(io.LimitReader(readerFunc(func(buffer []byte) (int, error) {
			for len(s.piece) == 0 {
				if !pause(struct{}{}) {
					return 0, io.EOF
				}
			}
			n := copy(buffer, s.piece)
			s.piece, s.taken = s.piece[n:], s.taken+n
			return n, nil
		}), MaxBytes))
		plain, err := decompress(input, contentEncoding)
		if err != nil {
			return
		}
		s.scanner.scan(toUTF8(readerFunc(func(buffer []byte) (int, error) {
			n, err := plain.Read(buffer)
			s.scanned = s.taken - input.Buffered()
			return n, err
		}), contentType), 0)
	})
	return s
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(buffer []byte) (int, error) { return read(buffer) }

// Add scans the next piece of the body, and keeps no reference to it.
func (s *Stream) Add(piece []byte) {
	s.piece = piece
	_, paused := s.resume()
	s.piece, s.done = nil, !paused
}

// Scanned returns how many of the body's bytes Facts accounts for. The rest are
// inside a decompressor, where a browser's might already make sense of them.
func (s *Stream) Scanned() int { return s.scanned }

// Done reports whether the scan has ended: at Close, at MaxBytes or at damage.
func (s *Stream) Done() bool { return s.done }

// Facts returns what has been found so far. Add and Close change it.
func (s *Stream) Facts() *Facts { return &s.scanner.Facts }

// Close scans what is left as the end of the body.
func (s *Stream) Close() {
	s.stop()
	s.done = true
}
