package weburl

import (
	"encoding/hex"
	"path"
	"strings"
)

// CanonicalTarget returns the canonical path and query of what follows the
// host in a URL, such as the target of an HTTP request.
func CanonicalTarget(target string) (cleanPath, query string) {
	if mark := strings.IndexByte(target, '?'); mark >= 0 {
		target, query = target[:mark], escape(unescape(target[mark:]))
	}
	// A browser resolves dot segments before the server undoes any escape.
	target = resolveSegments(target)
	if plain := unescape(target); plain != target {
		target = resolveSegments(plain)
	}
	// An escaped question mark stays escaped, or it would start a query.
	return strings.ReplaceAll(escape(target), "?", "%3F"), query
}

var escapedDots = strings.NewReplacer("%2e", ".", "%2E", ".")

// resolveSegments removes dot segments and repeated slashes.
func resolveSegments(raw string) string {
	if raw == "" {
		return "/"
	}
	raw = strings.ReplaceAll(raw, `\`, "/")
	if !strings.Contains(raw, "/.") && !strings.Contains(raw, "//") && !strings.Contains(raw, "/%2") {
		return raw
	}
	var kept []string
	last := ""
	for last = range strings.SplitSeq(raw[1:], "/") {
		if len(last) <= len("%2e%2e") {
			last = escapedDots.Replace(last)
		}
		switch last {
		case ".":
		case "..":
			kept = kept[:max(len(kept)-1, 0)]
		default:
			// Empty segments stay for now, since ".." removes one in a browser.
			kept = append(kept, last)
		}
	}
	clean := path.Clean("/" + strings.Join(kept, "/"))
	if clean != "/" && (last == "" || last == "." || last == "..") {
		return clean + "/"
	}
	return clean
}

// unescape undoes percent-escapes until none is left. It looks again at the
// end of its output after each byte, so nesting costs linear time.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := range len(text) {
		out = append(out, text[i])
		for n := len(out); n >= 3 && out[n-3] == '%' && isHex(out[n-2]) && isHex(out[n-1]); n = len(out) {
			out, _ = hex.AppendDecode(out[:n-3], out[n-2:n]) // both digits were checked
		}
	}
	return string(out)
}

func isHex(b byte) bool { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'f' }

func needsEscape(b byte) bool { return b <= ' ' || b >= 0x7f || b == '#' || b == '%' }

func escape(text string) string {
	const digits = "0123456789ABCDEF"
	plain := 0
	for plain < len(text) && !needsEscape(text[plain]) {
		plain++
	}
	if plain == len(text) {
		return text
	}
	out := append(make([]byte, 0, len(text)+16), text[:plain]...)
	for _, b := range []byte(text[plain:]) {
		if needsEscape(b) {
			out = append(out, '%', digits[b>>4], digits[b&0xf])
		} else {
			out = append(out, b)
		}
	}
	return string(out)
}
