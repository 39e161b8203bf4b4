// Package urltraits owns the literature's features of a URL: address-bar rules,
// lexical counts and character TF-IDF. They are taken from the canonical URL, so
// a model from phishlab compare sees in the daemon what it saw in training.
package urltraits

import (
	"strconv"
	"strings"

	"phishguard/classifier/features"
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// maxPart is how much of a path, and of a query, is read.
const maxPart = 1024

// Recipe says which features describe a URL.
type Recipe struct {
	Rules, Lexical bool
	Grams          Vocabulary
}

var (
	ruleNames = []string{"ip address", "long url", "shortener", "at sign", "redirect in url", "dash in host",
		"subdomains", "no https", "unusual port", "https in host"}
	lexicalNames = []string{"url length", "host length", "host tokens", "host delimiters", "top-level domains",
		"dots", "path delimiters", "longest path token", "query digits"}
)

// Names returns the name of each feature.
func (r *Recipe) Names() (names []string) {
	if r.Rules {
		names = append(names, ruleNames...)
	}
	if r.Lexical {
		names = append(names, lexicalNames...)
	}
	for _, gram := range r.Grams.Grams {
		names = append(names, "tfidf "+strconv.QuoteToASCII(gram.String()))
	}
	return names
}

// Append appends a URL's features to row.
func (r *Recipe) Append(row []float32, u weburl.URL) []float32 {
	u = clipped(u)
	text := u.String()
	if r.Rules {
		row = appendRules(row, &u, text)
	}
	if r.Lexical {
		row = appendLexical(row, &u, text)
	}
	return r.Grams.appendWeights(row, Characters(u))
}

func clipped(u weburl.URL) weburl.URL {
	u.Path, u.Query = u.Path[:min(len(u.Path), maxPart)], u.Query[:min(len(u.Query), maxPart)]
	return u
}

// Characters returns the text that character models read. It has no scheme and
// no leading "www.", which tell how a list was gathered and not what a site is.
func Characters(u weburl.URL) string {
	u = clipped(u)
	_, text, _ := strings.Cut(u.String(), "://")
	return strings.TrimPrefix(text, "www.")
}

// The values of a rule, as Mohammad, Thabtah and McCluskey write them.
const (
	legitimate = 1
	suspicious = 0
	phishing   = -1
)

func rule(broken bool) float32 {
	if broken {
		return phishing
	}
	return legitimate
}

func graded(value, suspiciousFrom, phishingFrom int) float32 {
	if value >= suspiciousFrom && value < phishingFrom {
		return suspicious
	}
	return rule(value >= phishingFrom)
}

// appendRules has the address-bar rules that need nothing but the URL.
func appendRules(row []float32, u *weburl.URL, text string) []float32 {
	host, target := string(u.Name), u.Path+u.Query
	subdomains := len(strings.FieldsFunc(features.Split(u.Name).Sub, func(r rune) bool { return r == '.' }))
	return append(row,
		rule(u.Addr.IsValid()),
		graded(len(text), 54, 76),
		rule(features.IsShortener(u.Name)),
		rule(u.HasUser || strings.Contains(target, "@")),
		// A canonical path has no doubled slash, so an embedded URL shows as ":/".
		rule(strings.Contains(target, "//") || strings.Contains(target, ":/")),
		rule(strings.Contains(host, "-")),
		graded(subdomains, 1, 2),
		rule(!u.Secure),
		rule(u.Port != 80 && u.Port != 443),
		rule(strings.Contains(host, "https")))
}

// appendLexical has nine counts in the manner of Gupta and others.
func appendLexical(row []float32, u *weburl.URL, text string) []float32 {
	host := u.Host.String()
	hostTokens, _, hostDelimiters := tokens(host)
	_, longest, pathDelimiters := tokens(u.Path)
	digits := 0
	for _, r := range u.Query {
		if '0' <= r && r <= '9' {
			digits++
		}
	}
	for _, count := range [...]int{len(text), len(host), hostTokens, hostDelimiters, topLevelDomains(host + u.Path),
		strings.Count(text, "."), pathDelimiters, longest, digits} {
		row = append(row, float32(count))
	}
	return row
}

func isDelimiter(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
}

func tokens(text string) (count, longest, delimiters int) {
	delimiters = len(text)
	for token := range strings.FieldsFuncSeq(text, isDelimiter) {
		count, longest, delimiters = count+1, max(longest, len(token)), delimiters-len(token)
	}
	return count, longest, delimiters
}

// topLevelDomains counts the endings such as ".com", wherever they stand.
func topLevelDomains(text string) (count int) {
	for {
		var found bool
		if _, text, found = strings.Cut(text, "."); !found {
			return count
		}
		word := text
		if end := strings.IndexFunc(text, isDelimiter); end >= 0 {
			word = text[:end]
		}
		if word != "" && domain.Name(strings.ToLower(word)).IsRegistrySuffix() {
			count++
		}
	}
}
