// Package format owns the syntax of blocklists. It streams a list in any of
// the known formats as rules, and leaves it to its caller what a rule may block.
package format

import (
	"net/netip"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// Reach says which names a rule on a name covers.
type Reach uint8

// The reaches.
const (
	Self  Reach = 1 << iota // the name itself
	Below                   // its subdomains
	Tree  = Self | Below
)

// Rule is one entry of a list. Exactly one of its first five fields is set.
type Rule struct {
	Name   domain.Name
	Prefix netip.Prefix
	URL    *weburl.URL
	// Globs match whole names; "*" stands for any text.
	Globs  []string
	Regexp string

	// Reach applies to Name, and to the host of a URL that is a site's root.
	Reach Reach
	// Unless names the zones that the rule leaves alone ($denyallow).
	Unless []domain.Name
	// Beneath is whether URL also stands for its subdomains and, if it is a
	// folder, for what is in it.
	Beneath bool

	Exception bool
	Important bool
	// Cancels is whether the rule only switches off its twin ($badfilter).
	Cancels bool
	// Zoned marks an exception from a DNS server's configuration. There the
	// longest name decides, where in a filter list an exception always wins.
	Zoned bool
}

// Cause is why a line of a list was skipped.
type Cause uint8

// The causes.
const (
	Malformed   Cause = iota // no name, address, URL or rule
	Cosmetic                 // hides part of a page
	Unsupported              // has a modifier or an action that is not implemented
	Suffix                   // would block a whole public suffix
	TooBroad                 // would block nearly everything
	OverLimit                // a line or a pattern past a limit
	CauseCount
)

func (c Cause) String() string {
	return [CauseCount]string{"malformed", "cosmetic", "unsupported", "suffix", "too_broad", "over_limit"}[c]
}

// Sink receives what Read finds.
type Sink interface {
	// Add takes a rule. The rule and its strings are lent until Add returns.
	// An error ends the reading.
	Add(*Rule) error
	Skip(Cause)
}
