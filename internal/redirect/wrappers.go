package redirect

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"phishguard/internal/domain"
)

// maxWrappings is more layers than mail gathers in being forwarded about.
const maxWrappings = 8

// wrapper is one redirector's way to hold a destination.
type wrapper struct {
	// path is how the redirector's paths start.
	path string
	// extract is given the path, less that start, and the query as they were sent.
	extract func(path, query string) string
}

// Beside url, q holds what was searched for.
var google = []wrapper{{"/url", parameter("url", "q")}, {"/amp/s/", inPath("https://")}, {"/amp/", inPath("http://")}}

// wrappers is keyed by a zone, which covers the names under it.
var wrappers = map[domain.Name][]wrapper{
	"safelinks.protection.outlook.com":  {{"/", parameter("url")}},
	"safelinks.protection.office365.us": {{"/", parameter("url")}},
	"urldefense.proofpoint.com":         {{"/v1/url", parameter("u")}, {"/v2/url", proofpointV2}},
	"urldefense.com":                    {{"/v2/url", proofpointV2}, {"/v3/__", proofpointV3}},
	"linkprotect.cudasvc.com":           {{"/url", parameter("a")}},
	"trendmicro.com":                    {{"/wis/clicktime/", parameter("url")}},
	"google.com":                        google,
	"googleadservices.com":              {{"/pagead/aclk", parameter("adurl")}},
	"youtube.com":                       {{"/redirect", parameter("q")}},
	"bing.com":                          {{"/ck/a", bing}},
	"duckduckgo.com":                    {{"/l/", parameter("uddg")}},
	"r.search.yahoo.com":                {{"/", yahoo}},
	"facebook.com":                      {{"/l.php", parameter("u")}},
	"l.messenger.com":                   {{"/l.php", parameter("u")}},
	"l.instagram.com":                   {{"/", parameter("u")}},
	"linkedin.com":                      {{"/redir/redirect", parameter("url")}, {"/safety/go", parameter("url")}},
	"out.reddit.com":                    {{"/", parameter("url")}},
	"vk.com":                            {{"/away.php", parameter("to")}},
	"tiktok.com":                        {{"/link/v2", parameter("target")}},
	"steamcommunity.com":                {{"/linkfilter", parameter("u", "url")}},
	"slack-redir.net":                   {{"/link", parameter("url")}},
}

// pureRedirectors are the zones among those that serve nothing else.
var pureRedirectors = []domain.Name{
	"safelinks.protection.outlook.com", "safelinks.protection.office365.us", "urldefense.proofpoint.com", "urldefense.com",
	"linkprotect.cudasvc.com", "l.facebook.com", "lm.facebook.com", "l.messenger.com", "l.instagram.com", "out.reddit.com", "slack-redir.net",
}

// OnlyRedirects reports whether a host does nothing but unwrap links, so that
// its traffic holds nobody's searches or messages.
func OnlyRedirects(name domain.Name) bool { return slices.ContainsFunc(pureRedirectors, name.Under) }

func wrappersAt(name domain.Name) []wrapper {
	for zone := range name.Suffixes() {
		if found := wrappers[zone]; found != nil {
			return found
		}
	}
	if strings.Contains(string(name), "google.") { // under every country's suffix
		if parts := name.Split(); parts.Label == "google" && !parts.Platform {
			return google
		}
	}
	return nil
}

// MayWrap reports, without allocating, whether a host has a known redirector.
func MayWrap(name domain.Name) bool { return wrappersAt(name) != nil }

// Unwrapped returns the link, and then each destination wrapped in the one before.
func (l Link) Unwrapped() []Link {
	chain := []Link{l}
	for inner, found := l.unwrap(); found && len(chain) <= maxWrappings; inner, found = inner.unwrap() {
		chain = append(chain, inner)
	}
	return chain
}

func (l Link) unwrap() (Link, bool) {
	path, query, _ := strings.Cut(strings.TrimPrefix(l.Text, l.Origin()), "?")
	for _, way := range wrappersAt(l.Name) {
		rest, found := strings.CutPrefix(path, way.path)
		if !found {
			continue
		}
		if inner, found := destination(way.extract(rest, query)); found {
			return inner, true
		}
	}
	return Link{}, false
}

// destination takes a lone word for a search term, not a host.
func destination(text string) (Link, bool) {
	link, err := Parse(text)
	return link, err == nil && (link.Addr.IsValid() || link.Name.Parent() != "")
}

func inPath(scheme string) func(path, query string) string {
	return func(path, query string) string { return scheme + withQuery(path, query) }
}

func withQuery(path, query string) string {
	if query == "" {
		return path
	}
	return path + "?" + query
}

// parameter extracts the first value that is a destination, trying keys in order.
func parameter(keys ...string) func(path, query string) string {
	return encodedParameter(func(value string) string { return value }, keys...)
}

func encodedParameter(decode func(string) string, keys ...string) func(path, query string) string {
	return func(_, query string) string {
		for _, wanted := range keys {
			// url.ParseQuery would drop a value with a semicolon or a stray %, which servers keep.
			for pair := range strings.SplitSeq(query, "&") {
				key, value, _ := strings.Cut(pair, "=")
				if unescape(key) != wanted {
					continue
				}
				value = decode(unescape(value))
				if _, found := destination(value); found {
					return value
				}
			}
		}
		return ""
	}
}

func unescape(text string) string {
	plain, _ := url.PathUnescape(escapeStrays(text)) // only a stray makes it fail
	return plain
}

var proofpointEscapes = strings.NewReplacer("-", "%", "_", "/")

var proofpointV2 = encodedParameter(func(value string) string { return unescape(proofpointEscapes.Replace(value)) }, "u")

// proofpointV3 leaves as stars the few characters that the format moves to its end.
func proofpointV3(path, query string) string {
	inner, _, _ := strings.Cut(withQuery(path, query), "__;")
	return inner
}

var bing = encodedParameter(func(value string) string {
	inner, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(value, "a1"), "="))
	return string(inner)
}, "u")

func yahoo(path, _ string) string {
	_, rest, _ := strings.Cut(path, "RU=")
	inner, _, _ := strings.Cut(rest, "/")
	return unescape(inner)
}
