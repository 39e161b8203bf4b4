package page

import (
	"bytes"
	"encoding/base64"
	"strconv"
)

const (
	// maxDepth is how many layers of packing are undone.
	maxDepth = 3
	// manyEscapes is more than scripts need for anything but hiding their text.
	manyEscapes = 200
	// shortestPacked is the least that could hold a form.
	shortestPacked = 40
)

// script reads the text of an inline script.
func (s *scanner) script(code []byte, depth int) {
	s.findAddresses(code, "//")
	s.findAddresses(code, `\/\/`) // as JSON writes them
	if at := bytes.Index(code, []byte("xtmenu")); at >= 0 && containsAny(code[at:min(at+100, len(code))], "return false", "preventDefault") ||
		containsAny(code, "button==2") {
		s.traits |= blocksRightClick
	}
	if containsAny(code, "p,a,c,k,e") || bytes.Count(code, []byte("_0x")) > manyEscapes/4 || bytes.Count(code, []byte(`\x6`)) > manyEscapes {
		s.traits |= obfuscatesScript
	}
	if depth < maxDepth && containsAny(code, ".write(", ".writeln(", "HTML") {
		s.unpack(code, "unescape(", unescape, depth)
		s.unpack(code, "URIComponent(", unescape, depth)
		s.unpack(code, "atob(", decodeBase64, depth)
	}
}

// findAddresses counts the sites in the addresses that a script holds.
func (s *scanner) findAddresses(code []byte, slashes string) {
	for {
		_, rest, found := bytes.Cut(code, []byte(slashes))
		if !found {
			return
		}
		code = rest
		length := hostLength(rest)
		if bytes.IndexByte(rest[:length], '.') < 0 {
			continue
		}
		if to := s.siteOf(rest[:length]); to != nil {
			to.mentions++
		}
		for _, address := range botAddresses {
			if len(rest) >= len(address) && string(rest[:len(address)]) == address {
				s.traits |= postsToBot
			}
		}
		code = rest[length:]
	}
}

// unpack scans the markup that a script hands, as a literal, to a decoder.
func (s *scanner) unpack(code []byte, call string, decode func([]byte) []byte, depth int) {
	for s.unpacked < MaxBytes {
		_, rest, found := bytes.Cut(code, []byte(call))
		if code = bytes.TrimSpace(rest); !found || len(code) == 0 {
			return
		}
		if quote := code[:1]; bytes.ContainsAny(quote, "'\"`") {
			var literal []byte
			if literal, code, _ = bytes.Cut(code[1:], quote); len(literal) >= shortestPacked {
				s.scanPacked(decode(literal), depth)
			}
		}
	}
}

func (s *scanner) scanPacked(markup []byte, depth int) {
	const setUp = 4 << 10 // what starting a tokenizer costs, as bytes
	s.unpacked += len(markup) + setUp
	asked := s.asks
	s.reading = 0
	s.scan(bytes.NewReader(markup), depth+1)
	if s.asks != asked {
		s.traits |= writesItself
	}
}

// unescape is JavaScript's, which unlike net/url's passes over what is no escape.
func unescape(text []byte) []byte {
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if value, err := strconv.ParseUint(string(text[i+1:i+3]), 16, 8); err == nil {
				plain, i = append(plain, byte(value)), i+2
				continue
			}
		}
		plain = append(plain, text[i])
	}
	return plain
}

func decodeBase64(text []byte) []byte {
	plain, _ := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(text, "=")) // what precedes damage still counts
	return plain
}
