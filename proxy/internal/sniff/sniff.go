// Package sniff reads the first bytes that a client sends and says what they
// are: a TLS ClientHello, an HTTP request, or something else.
package sniff

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/textproto"
	"os"
	"slices"
	"time"
)

const (
	// MaxBytes bounds an opening. Real ones stay under a tenth of it.
	MaxBytes = 128 << 10
	// Timeout is how long the rest of an opening may take after its first byte.
	Timeout = 20 * time.Second
	// wordTimeout is how long a few capital letters may pass for the start of
	// an HTTP method, since in another protocol they may be a whole message.
	wordTimeout = 2 * time.Second

	maxMethodLength = 20
	// ReadSize holds a ClientHello with a post-quantum key share.
	ReadSize = 2 << 10
)

// Protocol is what a client speaks.
type Protocol uint8

// The protocols.
const (
	Other Protocol = iota
	TLS
	HTTP
)

// Opening is what the first bytes of a connection say.
type Opening struct {
	Protocol Protocol
	// Name is the server name or the Host header, as sent. It may be empty.
	Name string
	// NotWeb is whether a ClientHello offers protocols, and none of them is HTTP.
	NotWeb bool
	// Bytes is all that was read, which the next reader must get first.
	Bytes []byte
}

var errTooLong = errors.New("the opening is too long")

// Read reads an opening from conn, of which start has arrived already. It
// fails for one that begins as TLS or HTTP but is damaged, late or too long,
// since the name in it cannot be judged.
func Read(conn net.Conn, start []byte) (Opening, error) {
	in := input{conn: conn, data: start}
	var opening Opening
	var err error
	switch {
	case len(start) == 0:
	case start[0] == handshakeRecord:
		opening, err = in.clientHello()
	default:
		opening, err = in.requestHead()
	}
	if in.patience != 0 {
		_ = conn.SetReadDeadline(time.Time{}) // fails only once conn is closed
	}
	opening.Bytes = in.data
	return opening, err
}

// input keeps all that it reads.
type input struct {
	conn     net.Conn
	data     []byte
	patience time.Duration // what the read deadline was last set from
}

// need reads until count bytes are there.
func (in *input) need(count int, patience time.Duration) error {
	if count > MaxBytes {
		return errTooLong
	}
	for len(in.data) < count {
		if in.patience != patience {
			in.patience = patience
			_ = in.conn.SetReadDeadline(time.Now().Add(patience)) // the read reports a closed conn
		}
		in.data = slices.Grow(in.data, ReadSize)
		n, err := in.conn.Read(in.data[len(in.data):cap(in.data)])
		in.data = in.data[:len(in.data)+n]
		if n == 0 && err != nil {
			return err
		}
	}
	return nil
}

// line returns the line that starts at from, and where the next one starts.
func (in *input) line(from int) (line []byte, next int, err error) {
	for searched := from; err == nil; {
		if end := bytes.IndexByte(in.data[searched:], '\n'); end >= 0 {
			return bytes.TrimSuffix(in.data[from:searched+end], []byte("\r")), searched + end + 1, nil
		}
		searched = len(in.data)
		err = in.need(searched+1, Timeout)
	}
	return nil, 0, err
}

// startsWithMethod reports whether the input starts with a word in capitals,
// a space, and the first byte of a request target.
func (in *input) startsWithMethod() (bool, error) {
	for i := range maxMethodLength {
		err := in.need(i+2, wordTimeout)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		}
		letter, next := in.data[i], in.data[i+1]
		if letter == ' ' {
			return i >= len("GET") && (next == '/' || next == '*' || next|0x20 == 'h'), nil
		}
		if !isMethodByte(letter) || next != ' ' && !isMethodByte(next) {
			break
		}
	}
	return false, nil
}

func isMethodByte(b byte) bool { return 'A' <= b && b <= 'Z' || b == '-' }

func (in *input) requestHead() (Opening, error) {
	if !isMethodByte(in.data[0]) {
		return Opening{}, nil
	}
	if plausible, err := in.startsWithMethod(); !plausible {
		return Opening{}, err
	}
	line, next, err := in.line(0)
	// A CONNECT is for another proxy, and what follows it is not HTTP.
	if err != nil || !bytes.Contains(line, []byte(" HTTP/1.")) || bytes.HasPrefix(line, []byte("CONNECT ")) {
		return Opening{}, err
	}
	for len(line) > 0 {
		if line, next, err = in.line(next); err != nil {
			return Opening{}, err
		}
	}
	_, header, err := Head(in.data[:next])
	return Opening{Protocol: HTTP, Name: header.Get("Host")}, err
}

// Head returns the first line and the headers of an HTTP message as they were
// sent. net/http hides some of them once it has acted on them.
func Head(message []byte) (firstLine string, header textproto.MIMEHeader, err error) {
	reader := textproto.NewReader(bufio.NewReaderSize(bytes.NewReader(message), min(len(message), ReadSize)))
	if firstLine, err = reader.ReadLine(); err != nil {
		return "", nil, err
	}
	header, err = reader.ReadMIMEHeader()
	return firstLine, header, err
}
