package page

import (
	"bufio"
	"compress/flate"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"regexp"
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
	// maxLayers bounds the encodings of one body. One with a large window counts as heavyLayer.
	maxLayers, heavyLayer = 16, 5
	// charsetPrefix is how far browsers look for a meta element with the charset.
	charsetPrefix = 1024
)

// layersOf has the encodings that browsers know.
var layersOf = map[string]int{"": 0, "identity": 0, "gzip": 1, "x-gzip": 1, "deflate": 1, "br": heavyLayer, "zstd": heavyLayer}

// encodingsIn lists what must be undone, in the order in which it was applied.
func encodingsIn(contentEncoding string) (encodings []string) {
	total, anyUnknown := 0, false
	for encoding := range strings.SplitSeq(strings.ToLower(contentEncoding), ",") {
		encoding = strings.TrimSpace(encoding)
		layers, known := layersOf[encoding]
		if total += layers; layers > 0 && total <= maxLayers {
			encodings = append(encodings, encoding)
		}
		anyUnknown = anyUnknown || !known
	}
	// Beside an unknown encoding, some browsers undo nothing and others what they
	// can. Only gzip shows by its first bytes which of them the body is meant for.
	return slices.DeleteFunc(encodings, func(encoding string) bool { return anyUnknown && !strings.HasSuffix(encoding, "gzip") })
}

// decompress undoes a Content-Encoding.
func decompress(body io.Reader, contentEncoding string) (plain io.Reader, err error) {
	for _, encoding := range slices.Backward(encodingsIn(contentEncoding)) {
		switch encoding {
		case "gzip", "x-gzip":
			body = gunzip(bufio.NewReader(body))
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

// gunzip reads gzip as browsers do. compress/gzip refuses long names and wrong
// checksums, which they overlook.
func gunzip(body *bufio.Reader) io.Reader {
	const trailerSize = 8
	if !skipGzipHeader(body) {
		return body
	}
	member := flate.NewReader(body)
	return readerFunc(func(buffer []byte) (int, error) {
		for {
			n, err := member.Read(buffer)
			if n > 0 {
				return n, nil // an error comes again with the next read
			}
			if !errors.Is(err, io.EOF) {
				return 0, err
			}
			if _, _ = body.Discard(trailerSize); !skipGzipHeader(body) || member.(flate.Resetter).Reset(body, nil) != nil {
				return 0, io.EOF
			}
		}
	})
}

// skipGzipHeader reports whether there is one (RFC 1952, section 2.3). If it is
// cut short, the next read fails.
func skipGzipHeader(body *bufio.Reader) bool {
	const fixedSize, hasChecksum, hasExtra, hasName, hasComment = 10, 2, 4, 8, 16
	fixed, err := body.Peek(fixedSize)
	if err != nil || string(fixed[:2]) != "\x1f\x8b" {
		return false
	}
	flags := fixed[3]
	_, _ = body.Discard(fixedSize)
	if flags&hasExtra != 0 {
		var size uint16
		_ = binary.Read(body, binary.LittleEndian, &size)
		_, _ = body.Discard(int(size))
	}
	for range bits.OnesCount8(flags & (hasName | hasComment)) {
		_, _ = body.ReadBytes(0)
	}
	if flags&hasChecksum != 0 {
		_, _ = body.Discard(2)
	}
	return true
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
	encoding, name, _ := charset.DetermineEncoding(start, "text/html; charset="+charsetIn(contentType))
	if name == "utf-8" {
		return buffered
	}
	return encoding.NewDecoder().Reader(buffered)
}

var charsetParameter = regexp.MustCompile(`(?i);\s*charset="?([\w:.-]+)`)

// charsetIn reads a Content-Type as the Fetch standard does, where package mime
// gives up: a broken parameter is skipped, and the last of several types wins.
func charsetIn(contentType string) (label string) {
	var last string
	for value := range strings.SplitSeq(contentType, ",") {
		kind, _, _ := strings.Cut(value, ";")
		if kind = strings.TrimSpace(kind); strings.Contains(kind, "/") && kind != "*/*" && !strings.EqualFold(kind, last) {
			last, label = kind, ""
		}
		if found := charsetParameter.FindStringSubmatch(value); found != nil {
			label = found[1]
		}
	}
	return label
}

// IsHTML reports whether a browser may show a body of that Content-Type as a page.
// It sniffs one that has no usable type, and XML may be XHTML.
func IsHTML(contentType string) bool {
	return !strings.Contains(contentType, "/") || containsAny([]byte(strings.ToLower(contentType)), "html", "/xml", "unknown", "*/*")
}
