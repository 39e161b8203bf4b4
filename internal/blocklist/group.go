package blocklist

import (
	"cmp"
	"net/netip"
	"slices"

	"phishguard/internal/domain"
	"phishguard/internal/lan"
	"phishguard/internal/weburl"
)

// maxLabels is the most labels that a DNS name can have.
const maxLabels = (domain.MaxLength + 1) / 2

// Group is the lists of one policy. The zero value matches nothing.
//
// A match is the strictest one: block beats warn, then a phishing list beats an
// ordinary one, then the earlier list wins. An exception holds only in its own list.
type Group struct {
	// Each slice has the lists with entries of its kind, the strictest first.
	withNames, withRanges, withURLs, withRecent []*List
}

// Match is the result of a look-up. List is nil if nothing matched.
type Match struct {
	List *List
	// Entry is the listed suffix of the name, and shares its memory. It is empty
	// when a pattern, a range or a URL matched.
	Entry domain.Name
}

// NewGroup returns the group of the given lists.
func NewGroup(lists []*List) Group {
	var g Group
	byStrictness := func(a, b *List) int { return cmp.Compare(b.strictness(), a.strictness()) }
	for _, l := range slices.SortedStableFunc(slices.Values(lists), byStrictness) {
		if l.names.size+l.patterns.count > 0 {
			g.withNames = append(g.withNames, l)
		}
		if l.ranges.set.size > 0 {
			g.withRanges = append(g.withRanges, l)
		}
		if l.recent != nil {
			g.withRecent = append(g.withRecent, l)
		}
		if l.urls.set.size > 0 {
			g.withURLs = append(g.withURLs, l)
		}
	}
	return g
}

func (l *List) strictness() (strictness int) {
	if !l.Warn {
		strictness = 2
	}
	if l.Phishing() {
		strictness++
	}
	return strictness
}

// MatchName looks up a name and its parents. It keeps no reference to n.
func (g *Group) MatchName(n domain.Name) Match {
	if len(g.withNames) == 0 {
		return Match{}
	}
	var room [maxLabels]key
	keys := room[:0]
	for suffix := range n.Suffixes() {
		keys = append(keys, nameKey(suffix))
	}
	for _, l := range g.withNames {
		seen, depth := l.rankName(keys)
		if l.patterns.count > 0 {
			if higher := l.patterns.outrank(n, seen); higher != seen {
				seen, depth = higher, len(keys)
			}
		}
		if seen.blocks() {
			for range depth {
				n = n.Parent()
			}
			return Match{l, n}
		}
	}
	return Match{}
}

// rankName returns the ranks that apply to a name, given the keys of its
// suffixes, and the index of the suffix that has the highest.
func (l *List) rankName(keys []key) (seen ranks, depth int) {
	for i, k := range keys {
		m := l.names.marks(k)
		if m == 0 {
			continue
		}
		found := m.below()
		if i == 0 {
			found = m.self()
		}
		if found&^seen > seen {
			depth = i
		}
		if seen |= found; seen != 0 && l.zoned {
			break
		}
	}
	return seen, depth
}

// MatchAddr looks up an address. No list can match a private one, so that a
// feed of bogons leaves the LAN working.
func (g *Group) MatchAddr(a netip.Addr) Match {
	if len(g.withRanges) == 0 {
		return Match{}
	}
	if a = a.Unmap(); !a.IsValid() || lan.IsPrivate(a) {
		return Match{}
	}
	for _, l := range g.withRanges {
		if l.ranges.rank(a, l.zoned).blocks() {
			return Match{List: l}
		}
	}
	return Match{}
}

// MatchURL looks up a URL among the URL entries only. Its host may still be
// listed by name or by address.
func (g *Group) MatchURL(u *weburl.URL) Match {
	for _, l := range g.withURLs {
		if l.urls.rank(u).blocks() {
			return Match{List: l}
		}
	}
	return Match{}
}

// HasURLsOn reports whether some URL entry is on the host.
func (g *Group) HasURLsOn(h weburl.Host) bool {
	return slices.ContainsFunc(g.withURLs, func(l *List) bool { return l.urls.areOn(h) })
}
