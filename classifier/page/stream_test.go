package page

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"phishguard/internal/testkit"
)

var encodings = []string{"gzip", "deflate", "Deflate", "br", "zstd"}

type compressor interface {
	io.WriteCloser
	Flush() error
}

func newCompressor(encoding string, out io.Writer) compressor {
	switch encoding {
	case "gzip":
		return gzip.NewWriter(out)
	case "deflate":
		return zlib.NewWriter(out)
	case "Deflate": // stands for the form without zlib's header
		writer, _ := flate.NewWriter(out, flate.DefaultCompression)
		return writer
	case "br":
		return brotli.NewWriterOptions(out, brotli.WriterOptions{Quality: 2, LGWin: 24})
	}
	writer, _ := zstd.NewWriter(out, zstd.WithEncoderConcurrency(1))
	return writer
}

// compress ignores errors, as a buffer gives none.
func compress(encoding string, plain []byte) []byte {
	var packed bytes.Buffer
	writer := newCompressor(encoding, &packed)
	_, _ = writer.Write(plain)
	writer.Close()
	return packed.Bytes()
}

func streamed(contentType, encoding string, body []byte, pieceSize int) *Facts {
	stream := NewStream(contentType, encoding)
	for piece := range slices.Chunk(body, pieceSize) {
		stream.Add(piece)
	}
	stream.Close()
	return stream.Facts()
}

func TestEncodingsAndPiecesChangeNothing(t *testing.T) {
	plain := []byte(copiedPage)
	bodies := map[string][]byte{"": plain, "unheard-of": plain, "zstd, gzip": compress("gzip", compress("zstd", plain))}
	for _, encoding := range encodings {
		bodies[encoding] = compress(encoding, plain)
	}
	for encoding, body := range bodies {
		for _, pieceSize := range []int{1, 7, len(body)} {
			if got := streamed(utf8ContentType, encoding, body, pieceSize); !reflect.DeepEqual(got, factsOf(copiedPage)) {
				t.Errorf("%q in pieces of %d gives %+v", encoding, pieceSize, got)
			}
		}
	}
}

func TestWhatBrowsersOverlookHidesNothing(t *testing.T) {
	plain := []byte(copiedPage)
	zipped := compress("gzip", plain)
	withHeader := func(flags byte, fields string) []byte {
		return slices.Concat(zipped[:3], []byte{flags}, zipped[4:10], []byte(fields), zipped[10:])
	}
	for name, test := range map[string]struct {
		encoding string
		body     []byte
	}{
		"a long name":           {"gzip", withHeader(8, strings.Repeat("a", 6000)+"\x00")},
		"a wrong checksum":      {"gzip", withHeader(2, "\x00\x00")},
		"every field":           {"gzip", withHeader(30, "\x02\x00a\x00name\x00comment\x00xx")},
		"several members":       {"gzip", slices.Concat(compress("gzip", plain[:50]), compress("gzip", nil), compress("gzip", plain[50:]))},
		"four layers":           {"gzip,gzip,gzip,gzip", compress("gzip", compress("gzip", compress("gzip", zipped)))},
		"layers of nothing":     {strings.Repeat("identity,", 40) + "gzip", zipped},
		"plain beside unknown":  {"gzip, foo", plain},
		"brotli beside unknown": {"foo, br", plain},
		"gzip beside unknown":   {"gzip, foo", zipped},
	} {
		for _, pieceSize := range []int{1, len(test.body)} {
			if got := streamed(utf8ContentType, test.encoding, test.body, pieceSize); !reflect.DeepEqual(got, factsOf(copiedPage)) {
				t.Errorf("%s in pieces of %d gives %+v", name, pieceSize, got)
			}
		}
	}
	if got := encodingsIn(strings.Repeat("zstd,", 1000)); len(got) != 3 {
		t.Errorf("it would undo %d layers of zstd", len(got))
	}
}

func TestWhichTypesArePages(t *testing.T) {
	for contentType, want := range map[string]bool{
		"": true, "TEXT/HTML": true, "application/xhtml+xml": true, "application/xml": true, "text/xml; charset=utf-8": true,
		"text/plain": false, "application/json": false, "application/vnd.openxmlformats-officedocument": false,
	} {
		if IsHTML(contentType) != want {
			t.Errorf("%q: want %v", contentType, want)
		}
	}
}

func TestCharsets(t *testing.T) {
	const title = "えきねっと"
	for _, test := range []struct {
		charset           encoding.Encoding
		contentType, meta string
	}{
		{japanese.ShiftJIS, "text/html; charset=Shift_JIS", ""},
		{japanese.EUCJP, "text/html", `<meta charset="euc-jp">`},
		{japanese.ISO2022JP, "text/html", `<meta http-equiv="Content-Type" content="text/html; charset=iso-2022-jp">`},
		{unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "text/html; charset=latin1", ""},
		{unicode.UTF8, "", ""},
		{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "text/html; charset=utf-16le; x", ""},
		{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), `text/html;;Charset="UTF-16LE";charset=utf-8, text/html`, ""},
		{unicode.UTF8, "text/plain; charset=utf-16le, text/html", ""},
	} {
		body, _ := test.charset.NewEncoder().Bytes([]byte(test.meta + "<title>" + title + "</title>" + signInForm))
		if facts := streamed(test.contentType, "", body, len(body)); !strings.Contains(facts.texts[inTitle], title) || !facts.AsksForPassword() {
			t.Errorf("%v gives %+v", test.charset, facts)
		}
	}
}

// A browser shows what it can decode of an unfinished stream, so no prefix that
// holds the form may count as scanned before the form has been seen.
func TestNothingCountsAsScannedThatHidesAForm(t *testing.T) {
	for _, encoding := range encodings {
		var packed bytes.Buffer
		writer := newCompressor(encoding, &packed)
		for _, part := range []string{"<p>Loading", signInForm + strings.Repeat("<p>more", 50)} {
			_, _ = io.WriteString(writer, part)
			writer.Flush()
		}
		stream, body := NewStream("text/html", encoding), packed.Bytes()
		for i := range body {
			stream.Add(body[i : i+1])
			if shown := streamed("text/html", encoding, body[:stream.Scanned()], len(body)); shown.AsksForSecrets() && !stream.Facts().AsksForSecrets() {
				t.Fatalf("%s: the first %d bytes hold a form that was not seen", encoding, stream.Scanned())
			}
		}
		if !stream.Facts().AsksForSecrets() || stream.Scanned() != len(body) {
			t.Errorf("%s: only %d of %d flushed bytes were scanned", encoding, stream.Scanned(), len(body))
		}
		stream.Close()
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestBombsEndAtTheLimit(t *testing.T) {
	plain := append([]byte(copiedPage), bytes.Repeat([]byte("<p>a"), 2*MaxBytes)...)
	maxAllocated := uint64(16 << 20)
	if testkit.UnderRaceDetector() {
		maxAllocated *= 2
	}
	for _, encoding := range encodings {
		bomb, stream := compress(encoding, plain), NewStream(utf8ContentType, encoding)
		if size := allocatedBy(func() { stream.Add(bomb) }); size > maxAllocated || !stream.Done() || !stream.Facts().AsksForSecrets() {
			t.Errorf("%s: it allocated %d bytes, and is done: %v", encoding, size, stream.Done())
		}
	}
}

func TestEndlessBodiesEndWithBoundedFacts(t *testing.T) {
	for _, piece := range []func(i int) string{
		func(int) string { return "<div>" },
		func(int) string { return "<a b='" },
		func(i int) string {
			return fmt.Sprintf("<a href=//a.b%d.com>© x%d.com powered by</a><h1>x<img alt=logo>", i, i)
		},
		func(int) string { return `<script>document.write(atob("` + strings.Repeat("PHA+", 10) + `"))</script>` },
	} {
		stream, sent := NewStream("text/html", ""), 0
		for i := 0; !stream.Done(); i++ {
			var packet []byte
			for ; len(packet) < 1400; i++ {
				packet = append(packet, piece(i)...)
			}
			stream.Add(packet)
			if sent += len(packet); sent > 2*MaxBytes {
				t.Fatalf("%s is scanned for ever", piece(0))
			}
		}
		if facts := stream.Facts(); len(facts.sites) > maxSites || len(strings.Join(facts.texts[:], "")) > 8<<10 {
			t.Errorf("%s leaves %d sites and the texts %q", piece(0), len(facts.sites), facts.texts)
		}
	}
}
