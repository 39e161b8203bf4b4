package domain

import (
	_ "embed"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// Parts is a name cut at its site: a registrable domain, or one tenant of a
// hosting platform. For "a.b.shop.weebly.com", Sub is "a.b", Label is "shop",
// Suffix is "weebly.com" and Site is "shop.weebly.com".
type Parts struct {
	Sub    string
	Label  string // empty if the name is itself a suffix
	Suffix Name
	Site   Name // empty if the name is itself a suffix
	// Platform is whether Suffix belongs to a hosting platform, not a registry.
	Platform bool
}

//go:embed platforms.txt
var platformsFile string

// platforms holds the hosting platforms that the Public Suffix List lacks.
var platforms = func() map[Name]bool {
	set := map[Name]bool{}
	for line := range strings.Lines(platformsFile) {
		names, _, _ := strings.Cut(line, "#")
		for name := range strings.FieldsSeq(names) {
			set[Name(name)] = true
		}
	}
	return set
}()

// Split cuts the name at its site, without allocating.
func (n Name) Split() Parts {
	listed, icann := publicsuffix.PublicSuffix(string(n))
	// A suffix that is not ICANN's is a platform's, or an unlisted top-level domain.
	parts := Parts{Suffix: Name(listed), Platform: !icann && strings.Contains(listed, ".")}
	for suffix := n; len(suffix) > len(listed); suffix = suffix.Parent() {
		if platforms[suffix] {
			parts.Suffix, parts.Platform = suffix, true
			break
		}
	}
	if len(parts.Suffix) >= len(n) {
		return parts
	}
	own := string(n[:len(n)-len(parts.Suffix)-1])
	start := strings.LastIndexByte(own, '.') + 1
	parts.Sub, parts.Label, parts.Site = own[:max(start-1, 0)], own[start:], n[start:]
	return parts
}
