package format

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxBytes bounds a list after unpacking. Ten million names in the wordiest
	// format take about 700 MB.
	MaxBytes = 1 << 30
	// maxLineBytes leaves room for the longest URLs and $denyallow rules seen.
	maxLineBytes = 64 << 10
	sniffBytes   = 1024
)

// ErrTooLarge is the error for a list of more than MaxBytes.
var ErrTooLarge = fmt.Errorf("it is larger than %d MiB; use a smaller list", MaxBytes>>20)

var (
	errHTML   = errors.New("it is a web page, not a list; use the address of the raw file")
	errBinary = errors.New("it is not text; use a plain or gzipped list in UTF-8, not a zip archive or a workbook")

	htmlStart = regexp.MustCompile(`^\s*<[!?a-zA-Z]`)
	jsonStart = regexp.MustCompile(`^\s*(\[\s*[]{"]|\{)`)
)

// parser turns the text of one list into calls on a sink.
type parser struct {
	sink       Sink
	subdomains *bool
	err        error // the sink's first error
	// rule is reused, so that a line costs no allocation.
	rule    Rule
	started bool // whether there has been a rule, other than a lone word that may be a title
	zone    zone
	table   table
}

// Read streams a plain or gzipped list into sink. Formats may be mixed, since
// each line is recognised by itself. If subdomains is not nil, it sets the
// reach of the entries whose syntax leaves that open.
func Read(r io.Reader, subdomains *bool, sink Sink) error {
	text, err := decode(r)
	if err != nil {
		return err
	}
	start, err := text.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	p := &parser{sink: sink, subdomains: subdomains}
	switch {
	case bytes.IndexByte(start, 0) >= 0:
		return errBinary
	case htmlStart.Match(start):
		return errHTML
	case jsonStart.Match(start):
		return p.readJSON(text)
	}
	return p.readLines(text)
}

func decode(r io.Reader) (*bufio.Reader, error) {
	raw := bufio.NewReader(r)
	r = raw
	magic, err := raw.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(raw); err != nil {
			return nil, fmt.Errorf("unpacking it: %w", err)
		}
	}
	r = &boundedReader{r: r, left: MaxBytes, tooLarge: ErrTooLarge}
	return bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), nil
}

// boundedReader fails at its limit, where io.LimitReader would cut silently.
type boundedReader struct {
	r        io.Reader
	left     int64
	tooLarge error
}

func (b *boundedReader) Read(buffer []byte) (int, error) {
	if b.left < 0 {
		return 0, b.tooLarge
	}
	n, err := b.r.Read(buffer)
	b.left -= int64(n)
	return n, err
}

// readLines takes CR and LF alike as the end of a line.
func (p *parser) readLines(r io.Reader) error {
	buffer := make([]byte, maxLineBytes)
	held, overlong := 0, false
	for p.err == nil {
		n, err := r.Read(buffer[held:])
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		fresh := buffer[held : held+n]
		for i := bytes.IndexByte(fresh, '\r'); i >= 0; i = bytes.IndexByte(fresh, '\r') {
			fresh[i], fresh = '\n', fresh[i+1:]
		}
		rest := buffer[:held+n]
		for end := bytes.IndexByte(rest, '\n'); end >= 0; end = bytes.IndexByte(rest, '\n') {
			if !overlong {
				p.line(borrow(rest[:end]))
			}
			rest, overlong = rest[end+1:], false
		}
		if err != nil {
			if !overlong {
				p.line(borrow(rest))
			}
			break
		}
		if held = copy(buffer, rest); held == len(buffer) {
			if !overlong {
				p.sink.Skip(OverLimit)
			}
			held, overlong = 0, true
		}
	}
	return p.err
}

// emit hands p.rule to the sink.
func (p *parser) emit() {
	p.started = p.started || p.rule.Name == "" || p.rule.Name.Parent() != ""
	if p.err == nil {
		p.err = p.sink.Add(&p.rule)
	}
}

// reach returns the list's own setting, or else what is usual for the format.
func (p *parser) reach(usual Reach) Reach {
	switch {
	case p.subdomains == nil:
		return usual
	case *p.subdomains:
		return Tree
	}
	return Self
}
