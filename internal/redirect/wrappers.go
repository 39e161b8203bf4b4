package redirect

import (
	"encoding/base64"
	"net/url"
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

var google = []wrapper{{"/url", parameter("q", "url")}, {"/amp/s/", func(path, _ string) string { return "https://" + path }}}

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

func wrappersAt(name domain.Name) []wrapper {
	for zone := range name.Suffixes() {
		if found := wrappers[zone]; found != nil {
			return found
		}
	}
	if strings.HasPrefix(string(name), "www.google.") { // under every country's suffix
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
		// A lone word is a search term, not a host.
		if inner, err := Parse(way.extract(rest, query)); err == nil && (inner.Addr.IsValid() || inner.Name.Parent() != "") {
			return inner, true
		}
	}
	return Link{}, false
}

func parameter(keys ...string) func(path, query string) string {
	return func(_, query string) string {
		for _, key := range keys {
			// url.ParseQuery would drop a value with a semicolon, which servers keep.
			for pair := range strings.SplitSeq(query, "&") {
				if value, found := strings.CutPrefix(pair, key+"="); found && value != "" {
					return unescape(value)
				}
			}
		}
		return ""
	}
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

var proofpointEscapes = strings.NewReplacer("-", "%", "_", "/")

func proofpointV2(path, query string) string {
	return unescape(proofpointEscapes.Replace(parameter("u")(path, query)))
}

// proofpointV3 leaves as stars the few characters that the format moves to its end.
func proofpointV3(path, query string) string {
	if query != "" {
		path += "?" + query
	}
	inner, _, _ := strings.Cut(path, "__;")
	return inner
}

func bing(path, query string) string {
	inner, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(parameter("u")(path, query), "a1"), "="))
	return string(inner)
}

func yahoo(path, _ string) string {
	_, rest, _ := strings.Cut(path, "RU=")
	inner, _, _ := strings.Cut(rest, "/")
	return unescape(inner)
}
