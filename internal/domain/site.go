package domain

import (
	_ "embed"
	"strings"

	"github.com/weppos/publicsuffix-go/publicsuffix"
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
	listed, private := n.publicSuffix()
	parts := Parts{Suffix: listed, Platform: private}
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

// publicSuffix applies the Public Suffix List. It takes the rule and cuts the
// name itself, because the libraries' own functions for that allocate.
func (n Name) publicSuffix() (suffix Name, private bool) {
	rule := publicsuffix.DefaultList.Find(string(n), nil)
	switch rule.Type {
	case publicsuffix.ExceptionType:
		return Name(rule.Value).Parent(), rule.Private
	case publicsuffix.WildcardType: // one label more than the rule names
		above := max(len(n)-len(rule.Value)-1, 0)
		if rule.Value == "" {
			above = len(n)
		}
		return n[strings.LastIndexByte(string(n[:above]), '.')+1:], rule.Private
	}
	return Name(rule.Value), rule.Private
}

// IsRegistrySuffix reports whether the name is one that a registry sells names
// under, such as "com" or "co.uk".
func (n Name) IsRegistrySuffix() bool {
	suffix, private := n.publicSuffix()
	if suffix != n || private {
		return false
	}
	// Any single label is a suffix by default, but only a listed one is a registry's.
	return n.Parent() != "" || publicsuffix.DefaultList.Find("x."+string(n), nil) != publicsuffix.DefaultRule
}
