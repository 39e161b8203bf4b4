// Package redirect owns where a link leads: the address in a Location header or
// a refresh, and the one that a redirector has wrapped in its own. It only reads
// text, and fetches nothing.
package redirect

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"phishguard/internal/weburl"
)

// Link is an absolute URL.
type Link struct {
	// Text is the URL as it would be requested.
	Text string
	weburl.URL
}

var (
	lineNoise = strings.NewReplacer("\t", "", "\n", "", "\r", "")
	// Browsers take a backslash before the query for a slash.
	backslashes = strings.NewReplacer(`\`, "/")

	unprintable = regexp.MustCompile(`[^!-~]+`)
	percentSign = regexp.MustCompile(`%([[:xdigit:]]{2})?`)
)

// Parse reads an http or https URL. One without a scheme is taken as http.
func Parse(text string) (Link, error) {
	canonical, err := weburl.Parse(text)
	if err != nil {
		return Link{}, err
	}
	text, _, _ = strings.Cut(clean(text), "#")
	if scheme, rest, _ := strings.Cut(text, ":"); isWeb(scheme) {
		text = rest
	}
	text = strings.TrimLeft(text, "/")
	// The host is written anew, so that the one judged is the one requested.
	return Link{canonical.Origin() + "/" + strings.TrimPrefix(text[strings.IndexAny(text+"/", "/?"):], "/"), canonical}, nil
}

func clean(text string) string {
	text = lineNoise.Replace(strings.TrimFunc(text, func(r rune) bool { return r <= ' ' }))
	end := strings.IndexAny(text+"?", "?#")
	return backslashes.Replace(text[:end]) + text[end:]
}

func isWeb(scheme string) bool {
	return strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
}

// Request returns the link as net/http wants it, escaped so that it fits a request line.
func (l Link) Request() (*url.URL, error) {
	text := unprintable.ReplaceAllStringFunc(l.Text, url.PathEscape)
	end := strings.IndexByte(text+"?", '?')
	return url.Parse(escapeStrays(text[:end]) + text[end:])
}

// escapeStrays escapes each % that starts no escape.
func escapeStrays(text string) string {
	return percentSign.ReplaceAllStringFunc(text, func(found string) string {
		if found == "%" {
			return "%25"
		}
		return found
	})
}

// Resolve returns where a reference on the linked page leads, as a browser
// reads it. It reports false if that is not on the web.
func (l Link) Resolve(reference string) (Link, bool) {
	own, _, _ := strings.Cut(l.Text, ":")
	reference = clean(reference)
	scheme, rest, hasScheme := strings.Cut(reference, ":")
	hasScheme = hasScheme && !strings.ContainsAny(scheme, "/?#")
	if hasScheme && strings.EqualFold(scheme, own) {
		reference, hasScheme = rest, false
	}
	page, _, _ := strings.Cut(l.Text, "?")
	switch {
	case hasScheme && !isWeb(scheme):
		return Link{}, false
	case hasScheme:
	case strings.HasPrefix(reference, "//"):
		reference = own + ":" + reference
	case strings.HasPrefix(reference, "/"):
		reference = l.Origin() + reference
	case strings.HasPrefix(reference, "?"):
		reference = page + reference
	case reference == "", reference[0] == '#':
		return l, true
	default:
		reference = page[:strings.LastIndexByte(page, '/')+1] + reference
	}
	next, err := Parse(reference)
	return next, err == nil
}

// IsRedirect reports whether browsers follow the Location of a response.
func IsRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// InHeader returns the reference that a response's header sends a browser on to, if any.
func InHeader(status int, header http.Header) string {
	if location := header["Location"]; len(location) > 0 && IsRedirect(status) {
		return location[0]
	}
	if refresh := header["Refresh"]; len(refresh) > 0 {
		return InRefresh(refresh[0])
	}
	return ""
}

// InRefresh returns the reference in a Refresh header or a meta refresh, if any.
func InRefresh(content string) string {
	const space = " \t\n\f\r"
	rest := strings.TrimLeft(content, space+"0123456789.")
	if len(rest) == len(strings.TrimLeft(content, space)) {
		return "" // browsers ignore one that gives no delay
	}
	rest = strings.TrimLeft(rest, space+";,")
	if key, value, found := strings.Cut(rest, "="); found && strings.EqualFold(strings.TrimRight(key, space), "url") {
		rest = strings.TrimLeft(value, space)
	}
	if strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'") {
		rest, _, _ = strings.Cut(rest[1:], rest[:1])
	}
	return rest
}
