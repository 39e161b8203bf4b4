package blocklist

import (
	"cmp"
	"slices"
	"strings"

	"phishguard/internal/blocklist/format"
	"phishguard/internal/domain"
)

// recentSites is a set of newly registered sites in three bytes each. It goes
// by 40 bits of a key: one byte picks a shelf, the next a run on that shelf, and
// the rest is stored. Against ten million sites, one look-up in 110,000 hits by
// chance, which evidence can bear and a blocklist could not.
type recentSites [256]shelf

type shelf struct {
	// entries is sorted within each run.
	entries [][3]byte
	// starts has where each run starts, and then where the last one ends.
	starts [257]uint32
}

func shelve(site domain.Name) (shelf uint8, rest uint32) {
	k := nameKey(site)
	return uint8(k >> 32), uint32(k)
}

func (r *recentSites) has(site domain.Name) bool {
	place, rest := shelve(site)
	s, run := &r[place], rest>>24
	_, found := slices.BinarySearchFunc(s.entries[s.starts[run]:s.starts[run+1]], rest&(1<<24-1), func(entry [3]byte, wanted uint32) int {
		return cmp.Compare(uint32(entry[0])<<16|uint32(entry[1])<<8|uint32(entry[2]), wanted)
	})
	return found
}

// recentBuilder is the format.Sink for a list of newly registered domains.
type recentBuilder struct {
	*builder
	unsorted [256][]uint32
}

func (b *recentBuilder) Add(rule *format.Rule) error {
	if b.rules++; b.rules > maxRules {
		return errTooManyRules
	}
	site := rule.Name
	if strings.Count(string(site), ".") != 1 {
		site = site.Split().Site
	}
	if site == "" || !blocks(rule) {
		b.Skip(format.Unsupported)
		return nil
	}
	place, rest := shelve(site)
	b.unsorted[place] = append(b.unsorted[place], rest)
	return nil
}

func (b *recentBuilder) finish() {
	b.list.recent = new(recentSites)
	for place := range b.unsorted {
		slices.Sort(b.unsorted[place])
		keys, s := slices.Compact(b.unsorted[place]), &b.list.recent[place]
		b.unsorted[place], s.entries = nil, make([][3]byte, len(keys))
		for i, rest := range keys {
			s.entries[i] = [3]byte{byte(rest >> 16), byte(rest >> 8), byte(rest)}
			s.starts[rest>>24+1]++
		}
		for run := 1; run < len(s.starts); run++ {
			s.starts[run] += s.starts[run-1]
		}
		b.list.Entries += len(keys)
	}
}

// KnowsNewSites reports whether the group has a list of newly registered domains.
func (g *Group) KnowsNewSites() bool { return len(g.withRecent) > 0 }

// ListingAsNew returns a list that has the site as newly registered, or nil.
func (g *Group) ListingAsNew(site domain.Name) *List {
	for _, l := range g.withRecent {
		if l.recent.has(site) {
			return l
		}
	}
	return nil
}
