// Package blocklist owns the question "is it listed?". It reads a list into
// compact, immutable sets, keeps out the entries that would do harm, and matches
// names, addresses and URLs against the lists of a policy without allocating.
package blocklist

import (
	"fmt"
	"hash/maphash"
	"strings"

	"phishguard/internal/blocklist/format"
	"phishguard/internal/config"
	"phishguard/internal/domain"
)

// Sites knows which sites are too widely used for a feed to take down. The
// names that it is given are lent for the call.
type Sites interface {
	WellKnown(domain.Name) bool
	// Essential reports whether blocking n would take down one of the top
	// 10,000 hosts or a whole platform.
	Essential(n domain.Name, withSubdomains bool) bool
}

// List is one blocklist. It never changes once it is read.
type List struct {
	Name, Category string
	// Warn is whether a hit is a warning and not a block.
	Warn bool
	// Entries counts the distinct names, ranges, URLs and patterns in force.
	Entries int
	Skipped Skipped
	// SetAside counts the entries of a phishing list that were left out because
	// they would take down an essential site. SetAsideNames has the first few.
	SetAside      int
	SetAsideNames []domain.Name

	names    set
	patterns patterns
	ranges   ranges
	urls     urls
	// recent takes the place of all those in a list of newly registered domains.
	recent *recentSites
	// zoned is whether the longest matching entry decides, as in a DNS server.
	zoned bool
}

// Phishing reports whether a hit on the list is a threat.
func (l *List) Phishing() bool { return l.Category == config.CategoryPhishing }

// Skipped counts the entries that were not used, by format.Cause.
type Skipped [format.CauseCount]int

// Total returns the count for all causes.
func (s Skipped) Total() (total int) {
	for _, count := range s {
		total += count
	}
	return total
}

// String returns the counts for an admin to read.
func (s Skipped) String() string {
	explanations := [format.CauseCount]string{
		format.Malformed:   "not a name, address, URL or rule",
		format.Cosmetic:    "cosmetic",
		format.Unsupported: "with an unsupported modifier or action",
		format.Suffix:      "for a whole public suffix, which needs allow_suffixes",
		format.TooBroad:    "matching nearly everything",
		format.OverLimit:   "past a size limit",
	}
	var parts []string
	for cause, count := range s {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, explanations[cause]))
		}
	}
	return strings.Join(parts, "; ")
}

// seed is the secret of every key. All lists share it, so that a name is hashed
// once however many lists there are.
var seed = maphash.MakeSeed()

func nameKey(n domain.Name) key { return key(maphash.String(seed, string(n))) }
