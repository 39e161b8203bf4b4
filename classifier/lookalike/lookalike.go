// Package lookalike owns the brands that phishing imitates, and finds which of
// them a name passes for.
package lookalike

import (
	"bytes"
	"slices"
	"strings"

	"phishguard/classifier/lexicon"
	"phishguard/internal/domain"
)

// Kind is how a name resembles a brand. Later kinds are more telling.
type Kind uint8

// The kinds, with examples for paypal.com.
const (
	None        Kind = iota
	Inside           // mypaypalshop.example
	Typo             // paypall.example
	Word             // paypal-shop.example, paypal.shop.example
	OtherSuffix      // paypal.example
	WholeDomain      // paypal.com.shop.example, paypal-com.example
	Homoglyph        // paypa1.example
)

const (
	// Shorter names turn up by chance inside other words, and as their typos.
	minDistinctive = 5
	// A typo of a name this long is rarely an honest name.
	minUnmistakable = 7
	minBrand        = 3
	// maxWordsJoined is how many words may spell one brand, as in bank-of-america.
	maxWordsJoined = 3
	// maxStretch is how much longer pairs such as rn for m may make a name.
	maxStretch = 4
	indexSize  = 1 << 11
)

// Match is a name's resemblance to a brand. The zero value is none.
type Match struct {
	Brand *Brand
	Kind  Kind
	// InSubdomain is whether the brand stands before the site's own label.
	InSubdomain bool
	// Lured is whether a word such as "login" stands beside the brand.
	Lured bool
	// Close is whether the resemblance alone deserves a warning.
	Close bool
}

func (m Match) rank() int {
	if m.Kind == None {
		return 0
	}
	rank := int(m.Kind)<<8 + len(m.Brand.letters)
	for _, telling := range [...]bool{m.Brand.distinctive(), m.Brand.Protected, m.Close, m.Close, m.Close} {
		if telling {
			rank += 1 << 12
		}
	}
	return rank
}

// Matcher finds lookalikes. It is immutable.
type Matcher struct {
	glyphs Glyphs
	words  lexicon.Lexicon
	// One edit leaves a name's first or last letter alone, so byEdge lists the
	// brands by a length and either letter. byOpening lists them by their first three.
	byEdge, byOpening [indexSize][]*Brand
}

// NewMatcher indexes the brands.
func NewMatcher(glyphs Glyphs, words lexicon.Lexicon, brands []Brand) *Matcher {
	m := &Matcher{glyphs: glyphs, words: words}
	for _, brand := range brands {
		var name reading
		name.read(glyphs, domain.Parts{Label: brand.Name})
		if name.length < minBrand {
			continue
		}
		brand.letters, brand.shape = bytes.Clone(name.letters[:name.length]), bytes.Clone(name.shape[:name.length])
		_, suffix, _ := strings.Cut(string(brand.Domains[0]), ".")
		brand.ending = []byte(strings.ReplaceAll(suffix, ".", ""))
		m.index(&brand)
	}
	return m
}

func (m *Matcher) index(brand *Brand) {
	add := func(list *[]*Brand) {
		if !slices.Contains(*list, brand) {
			*list = append(*list, brand)
		}
	}
	add(&m.byOpening[openingKey(brand.shape)])
	stretch := 0
	for _, letter := range brand.shape {
		stretch += strings.Count("mwd", string(rune(letter)))
	}
	length := len(brand.shape)
	for near := length - 1; near <= length+min(max(stretch, 1), maxStretch); near++ {
		for _, key := range edgeKeys(near, brand.shape) {
			add(&m.byEdge[key])
		}
	}
}

func openingKey(shape []byte) int {
	return (int(shape[0])*961 + int(shape[1])*31 + int(shape[2])) % indexSize
}

// edgeKeys files a letter together with the halves of the pair that passes for it.
func edgeKeys(length int, shape []byte) (keys [2]int) {
	for side, letter := range [2]byte{shape[0], shape[len(shape)-1]} {
		switch letter {
		case 'r', 'n':
			letter = 'm'
		case 'v':
			letter = 'w'
		case 'c', 'l':
			letter = 'd'
		}
		keys[side] = ((length*2+side)*32 + int(letter%32)) % indexSize
	}
	return keys
}

// search is the state of one Find.
type search struct {
	reading
	parts domain.Parts
	best  Match
	owned bool // by a brand that it resembles
}

// Find returns the most telling resemblance of a name to a brand, or none for
// a brand's own name. It does not allocate.
func (m *Matcher) Find(parts domain.Parts) Match {
	s := search{parts: parts}
	s.read(m.glyphs, parts)
	for first := range s.words {
		for last := first + 1; last <= min(first+maxWordsJoined, s.words); last++ {
			m.compareWords(&s, int(s.starts[first]), int(s.starts[last]))
		}
	}
	if s.words-s.labelWord > maxWordsJoined {
		m.compareWords(&s, s.labelStart, s.length)
	}
	for start := 0; start+minBrand <= s.length; start++ {
		for _, brand := range m.byOpening[openingKey(s.shape[start:])] {
			if bytes.HasPrefix(s.shape[start:s.length], brand.shape) {
				s.considerInside(brand, start, start+len(brand.shape))
			}
		}
	}
	if s.owned {
		return Match{}
	}
	return s.best
}

// compareWords looks for a brand that the whole words from start to end spell.
func (m *Matcher) compareWords(s *search, start, end int) {
	if end-start < minBrand {
		return
	}
	letters, shape := s.letters[start:end], s.shape[start:end]
	for _, key := range edgeKeys(len(shape), shape) {
		for _, brand := range m.byEdge[key] {
			var kind Kind
			switch {
			case bytes.Equal(letters, brand.letters):
				kind = s.exactKind(brand, start, end)
			case sameShape(shape, brand.shape):
				kind = Homoglyph
			case len(brand.shape) >= minDistinctive && withinOneEdit(shape, brand.shape):
				kind = Typo
			default:
				continue
			}
			if inexact := kind == Homoglyph || kind == Typo; !inexact || !m.isWord(letters) {
				s.consider(brand, kind, start, end)
			}
		}
	}
}

func (m *Matcher) isWord(letters []byte) bool {
	return len(letters) <= lexicon.MaxWord && m.words.IsEveryday(string(letters))
}

func (s *search) exactKind(brand *Brand, start, end int) Kind {
	switch {
	case s.followedBy(end, brand.ending):
		return WholeDomain
	case start == s.labelStart && end == s.length:
		return OtherSuffix
	}
	return Word
}

// considerInside weighs a brand that is run together with other letters. An
// ordinary name counts only at the edge of a word and beside a lure, so that
// "groups" and "pineapple" hold no brand.
func (s *search) considerInside(brand *Brand, start, end int) {
	if s.isBoundary(start) && s.isBoundary(end) {
		return
	}
	exact := bytes.Equal(s.letters[start:end], brand.letters)
	if brand.distinctive() || exact && s.joinedToLure(start, end) {
		s.consider(brand, Inside, start, end)
	}
}

func (s *search) consider(brand *Brand, kind Kind, start, end int) {
	if brand.Owns(s.parts) {
		s.owned = true
		return
	}
	match := Match{Brand: brand, Kind: kind, InSubdomain: end <= s.labelStart, Lured: s.hasLure(start, end)}
	wholeLabel := start <= s.labelStart && end == s.length
	if brand.Protected {
		match.Close = match.closeToProtected(wholeLabel)
	} else {
		match.Close = s.closeToFamous(match, start, end, wholeLabel)
	}
	if match.rank() > s.best.rank() {
		s.best = match
	}
}

// isDisguised reports whether a letter of a reading is a digit or came from outside ASCII.
func isDisguised(letter byte) bool { return letter < 'a' }

// closeToProtected is strict, since an office has few such names and knows them.
func (m Match) closeToProtected(wholeLabel bool) bool {
	switch {
	case wholeLabel || m.Lured || m.Kind == WholeDomain:
		return true
	case m.Kind == Typo:
		return m.Brand.distinctive() && len(m.Brand.letters) >= minUnmistakable
	case m.Kind == Inside:
		return m.Brand.distinctive() && len(m.Brand.letters) > minDistinctive
	}
	return m.Brand.distinctive()
}

// closeToFamous admits only what honest sites almost never do, since hundreds
// of brands share one false-alarm budget. The network weighs the rest.
func (s *search) closeToFamous(m Match, start, end int, wholeLabel bool) bool {
	letters, length := s.letters[start:end], len(m.Brand.letters)
	switch m.Kind {
	case Homoglyph:
		disguised := len(letters) != length || slices.ContainsFunc(letters, isDisguised)
		return length >= minDistinctive && (disguised || m.Brand.distinctive() && (m.Lured || length > minDistinctive))
	case WholeDomain:
		return m.Brand.distinctive() && m.Lured || length >= minDistinctive && m.InSubdomain
	case Typo:
		return m.Brand.distinctive() && length > minDistinctive && (m.Lured || wholeLabel && isSlip(letters, m.Brand.letters))
	case Inside:
		return m.Brand.distinctive() && !m.InSubdomain && s.joinedToLure(start, end)
	case Word:
		return m.Brand.distinctive() && m.Lured && !m.InSubdomain
	}
	return false
}
