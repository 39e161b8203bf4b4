package blocklist

import (
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"phishguard/internal/blocklist/format"
	"phishguard/internal/domain"
)

// The limits on one list's patterns. Those past a limit are skipped and counted.
const (
	maxPatterns     = 20_000
	maxRegexps      = 1_000
	maxPatternBytes = 1_024
	// maxRegexpSteps bounds a compiled expression, since "(.{99}){9}" is short.
	maxRegexpSteps = 1_000
	// maxListSteps bounds the memory of all of a list's expressions.
	maxListSteps = 100_000
	// maxUnless bounds the names in all of a list's $denyallow modifiers.
	maxUnless = 100_000
	// maxClueCost bounds the patterns that one clue sets off: 32 regular
	// expressions, or 256 wildcards.
	maxClueCost = 256
	regexpCost  = 8
)

// patternBuilder collects a list's patterns, each under a text that identifies it.
type patternBuilder struct {
	byID      map[string]*pattern
	cancelled []string
	clueCosts map[string]int
	regexps   int
	steps     int
	unless    int
}

func (b *builder) addConditionalName(rule *format.Rule) {
	var globs []string
	if rule.Reach&format.Self != 0 {
		globs = append(globs, string(rule.Name))
	}
	if rule.Reach&format.Below != 0 {
		globs = append(globs, "*."+string(rule.Name))
	}
	b.keepPattern(rule, globPattern(globs))
}

func (b *builder) addPattern(rule *format.Rule) {
	if len(rule.Regexp) > maxPatternBytes || len(rule.Globs) > 0 && len(rule.Globs[0]) > maxPatternBytes ||
		len(b.patterns.byID) >= maxPatterns && !rule.Cancels {
		b.Skip(format.OverLimit)
		return
	}
	p := globPattern(rule.Globs)
	if rule.Regexp != "" {
		if p = b.regexpPattern(rule); p == nil {
			return
		}
	}
	switch {
	case !blocks(rule):
	case p.coversAllOf("com") && p.coversAllOf("org"):
		b.Skip(format.TooBroad)
		return
	case !b.allowSuffixes && slices.ContainsFunc(p.zones(), isPublicSuffix):
		b.Skip(format.Suffix)
		return
	case slices.ContainsFunc(p.zones(), func(zone domain.Name) bool { return b.putAside(zone, true) }):
		return
	}
	b.keepPattern(rule, p)
}

func globPattern(globs []string) *pattern {
	p := &pattern{}
	for _, glob := range globs {
		p.globs = append(p.globs, strings.Clone(glob))
	}
	if len(globs) > 0 { // the first glob's texts are in the others too
		for text := range strings.SplitSeq(p.globs[0], "*") {
			p.clues = betterClues(p.clues, []string{text})
		}
	}
	return p
}

// regexpPattern counts the rule as skipped if it returns nil.
func (b *builder) regexpPattern(rule *format.Rule) *pattern {
	if b.patterns.regexps >= maxRegexps && !rule.Cancels {
		b.Skip(format.OverLimit)
		return nil
	}
	source := "(?i)" + rule.Regexp
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		b.Skip(format.Unsupported) // mostly look-arounds
		return nil
	}
	size := steps(tree)
	if size > maxRegexpSteps || b.patterns.steps+size > maxListSteps {
		b.Skip(format.OverLimit)
		return nil
	}
	compiled, err := regexp.Compile(source)
	if err != nil {
		b.Skip(format.Unsupported)
		return nil
	}
	b.patterns.regexps++
	b.patterns.steps += size
	return &pattern{regexp: compiled, clues: cluesOf(tree)}
}

// steps estimates the size of an expression once its repeats are written out.
func steps(tree *syntax.Regexp) int {
	count := 1
	if tree.Op == syntax.OpLiteral {
		count = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		count += steps(sub) * max(tree.Min, tree.Max, 1)
	}
	return count
}

// coversAllOf reports whether the pattern fits unrelated names under suffix.
func (p *pattern) coversAllOf(suffix domain.Name) bool {
	return p.fits("qz."+string(suffix)) && p.fits("mvkhwtrbjx."+string(suffix))
}

// zones returns the zones of which the pattern seems to cover every name.
func (p *pattern) zones() (zones []domain.Name) {
	for _, text := range append([]string{"com"}, p.clues...) {
		if zone, err := domain.Parse(strings.Trim(text, ".")); err == nil && p.coversAllOf(zone) {
			zones = append(zones, zone)
		}
	}
	return zones
}

func (b *builder) keepPattern(rule *format.Rule, p *pattern) {
	s := &b.patterns
	p.rank = rankOf(rule)
	id := fmt.Sprint(p.rank, p.globs, rule.Regexp, slices.Sorted(slices.Values(rule.Unless)))
	switch {
	case s.byID[id] != nil && !rule.Cancels:
	case len(s.byID) >= maxPatterns && !rule.Cancels, s.unless+len(rule.Unless) > maxUnless:
		b.Skip(format.OverLimit)
	case rule.Cancels:
		s.unless += len(rule.Unless)
		s.cancelled = append(s.cancelled, id)
	case !s.charge(p):
		b.Skip(format.OverLimit)
	default:
		s.unless += len(rule.Unless)
		for _, name := range rule.Unless {
			p.unless = append(p.unless, name.Clone())
		}
		s.byID[id] = p
	}
}

// charge books the cost of p against its clues, if they can bear it. Clues too
// short for the index share one account.
func (s *patternBuilder) charge(p *pattern) bool {
	if s.byID == nil {
		s.byID, s.clueCosts = map[string]*pattern{}, map[string]int{}
	}
	cost := 1
	if p.regexp != nil {
		cost = regexpCost
	}
	accounts := map[string]bool{}
	for _, text := range p.clues {
		if len(text) < gramLength {
			text = ""
		}
		if accounts[text] = true; s.clueCosts[text]+cost > maxClueCost {
			return false
		}
	}
	for text := range accounts {
		s.clueCosts[text] += cost
	}
	return true
}

func (s *patternBuilder) finish() patterns {
	for _, id := range s.cancelled {
		delete(s.byID, id)
	}
	byClue := map[string][]*pattern{}
	for _, p := range s.byID {
		for _, text := range p.clues {
			byClue[text] = append(byClue[text], p)
		}
	}
	result := patterns{count: len(s.byID)}
	for _, text := range slices.Sorted(maps.Keys(byClue)) {
		result.index(text, byClue[text])
	}
	return result
}
