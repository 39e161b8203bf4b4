package blocklist

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"phishguard/internal/domain"
)

// pattern is a rule that a set cannot hold: a wildcard, a regular expression,
// or a name with $denyallow.
type pattern struct {
	globs  []string
	regexp *regexp.Regexp
	unless []domain.Name
	rank   ranks
	// clues are texts of which every matching name contains at least one.
	clues []string
}

func (p *pattern) matches(n domain.Name) bool {
	return p.fits(string(n)) && !slices.ContainsFunc(p.unless, n.Under)
}

func (p *pattern) fits(name string) bool {
	if p.regexp != nil {
		return p.regexp.MatchString(name)
	}
	for _, glob := range p.globs {
		if fits, _ := path.Match(glob, name); fits { // a glob has no syntax but "*"
			return true
		}
	}
	return false
}

const (
	gramLength = 3
	gramBits   = 12
)

// gramAt hashes the three bytes at text[i].
func gramAt(text string, i int) uint32 {
	const goldenRatio = 0x9e3779b1
	return (uint32(text[i])<<16 | uint32(text[i+1])<<8 | uint32(text[i+2])) * goldenRatio >> (32 - gramBits)
}

// patterns runs a pattern only on the names that contain one of its clues. It
// finds those by the name's trigrams, so the number of patterns hardly matters.
type patterns struct {
	count  int
	byGram [][]clue
	// short has the clues of under three bytes, which are tried on every name.
	short []clue
	// spare, in a phishing list, names the sites that no pattern may block.
	// Patterns cannot be set aside at load, as what they match has no end.
	spare Sites
}

// clue is a text and the patterns that are worth running on a name that has it.
type clue struct {
	text     string
	offset   int // where in text the indexed trigram is
	patterns []*pattern
}

func (s *patterns) index(text string, members []*pattern) {
	c := clue{text: text, patterns: members}
	if len(text) < gramLength {
		s.short = append(s.short, c)
		return
	}
	if s.byGram == nil {
		s.byGram = make([][]clue, 1<<gramBits)
	}
	for i := 1; i+gramLength <= len(text); i++ {
		if len(s.byGram[gramAt(text, i)]) < len(s.byGram[gramAt(text, c.offset)]) {
			c.offset = i
		}
	}
	gram := gramAt(text, c.offset)
	s.byGram[gram] = append(s.byGram[gram], c)
}

// outrank returns the highest rank above seen of a matching pattern, or else seen.
func (s *patterns) outrank(n domain.Name, seen ranks) ranks {
	name := string(n)
	for i := range s.short {
		if c := &s.short[i]; strings.Contains(name, c.text) {
			seen = s.run(c, n, seen)
		}
	}
	for at := 0; s.byGram != nil && at+gramLength <= len(name); at++ {
		clues := s.byGram[gramAt(name, at)]
		for i := range clues {
			c := &clues[i]
			// Only a clue's first occurrence counts, so that no name can run a pattern often.
			if start := at - c.offset; start >= 0 && strings.HasPrefix(name[start:], c.text) && strings.Index(name, c.text) == start {
				seen = s.run(c, n, seen)
			}
		}
	}
	return seen
}

func (s *patterns) run(c *clue, n domain.Name, seen ranks) ranks {
	for _, p := range c.patterns {
		if p.rank > seen && p.matches(n) && (s.spare == nil || !p.rank.blocks() || !s.spare.Essential(n, false)) {
			seen = p.rank
		}
	}
	return seen
}
