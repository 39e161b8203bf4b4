package page

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/net/html/charset"
)

const (
	windowBits = 21
	// MaxBytes is how much of a page is scanned, both before and after
	// decompression. It is what a brotli window of windowBits holds.
	MaxBytes = 1<<windowBits - 16
	// maxZstdWindow is the most that browsers accept (RFC 9659).
	maxZstdWindow = 8 << 20
	maxEncodings  = 3
	// charsetPrefix is how far browsers look for a meta element with the charset.
	charsetPrefix = 1024
)

// decompress undoes a Content-Encoding. Like a browser, it takes a body in an
// unknown encoding as it is.
func decompress(body io.Reader, contentEncoding string) (plain io.Reader, err error) {
	encodings := strings.SplitN(strings.ToLower(contentEncoding), ",", maxEncodings)
	for _, encoding := range slices.Backward(encodings) {
		switch strings.TrimSpace(encoding) {
		case "gzip", "x-gzip":
			body, err = gzip.NewReader(body)
		case "deflate":
			body, err = inflate(bufio.NewReader(body))
		case "br":
			body = brotli.NewReader(&windowLimiter{body: body})
		case "zstd":
			// With one decoder it starts no goroutine, and so needs no Close.
			body, err = zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
				zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(maxZstdWindow))
		}
		if err != nil {
			return nil, err
		}
		body = io.LimitReader(body, MaxBytes)
	}
	return body, nil
}

// inflate reads both of the formats that servers call deflate.
func inflate(body *bufio.Reader) (io.Reader, error) {
	const methodMask, zlibMethod = 0x0f, 8
	if first, _ := body.Peek(1); len(first) == 1 && first[0]&methodMask == zlibMethod {
		return zlib.NewReader(body)
	}
	return flate.NewReader(body), nil
}

// windowLimiter lowers the window that a brotli stream declares, since the
// decoder fills all of it, up to 16 MiB, before it returns a byte. The first
// MaxBytes of output cannot depend on a larger one (RFC 7932, section 9.1).
type windowLimiter struct {
	body    io.Reader
	started bool
}

func (w *windowLimiter) Read(buffer []byte) (int, error) {
	const base, field = 17, 0b1110
	n, err := w.body.Read(buffer)
	if n > 0 && !w.started {
		w.started = true
		if buffer[0]&1 == 1 && base+buffer[0]&field>>1 > windowBits {
			buffer[0] = buffer[0]&^field | (windowBits-base)<<1
		}
	}
	return n, err
}

// toUTF8 decodes text. It goes by what has arrived, where charset.NewReader
// would wait for more, because a browser may be showing that much already.
func toUTF8(body io.Reader, contentType string) io.Reader {
	const longestMark = 3
	buffered := bufio.NewReaderSize(body, charsetPrefix)
	_, _ = buffered.Peek(longestMark) // an error comes again with the next read
	start, _ := buffered.Peek(buffered.Buffered())
	encoding, name, _ := charset.DetermineEncoding(start, contentType)
	if name == "utf-8" {
		return buffered
	}
	return encoding.NewDecoder().Reader(buffered)
}

// IsHTML reports whether a browser may show a body of that Content-Type as a page.
// It sniffs one that has no usable type.
func IsHTML(contentType string) bool {
	return !strings.Contains(contentType, "/") || containsAny([]byte(strings.ToLower(contentType)), "html", "unknown", "*/*")
}
