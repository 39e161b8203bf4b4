package features

import (
	"slices"
	"strings"

	"phishguard/classifier/lexicon"
	"phishguard/classifier/network"
)

// summary is what describe learns about a label or a subdomain as a whole.
type summary struct {
	length, letters, digits, separators int
	words, strays                       int // words found, and letters that are in none
	repeats                             int // doubled letters
	cost                                int // of the best reading as words
	// form is the order of letters, digits and separators, and exactForm adds
	// their counts. wording is the order of words, stray letters and the rest.
	form, exactForm, wording hash
	opening, closing         hash // the first and last runs
}

// oddness grades from 0 to 14 how poorly the letters read as words.
func (s *summary) oddness() int { return 2 * s.cost / max(s.letters, 1) }

// Gibberish reports whether a label reads mostly as no words at all.
func Gibberish(words lexicon.Lexicon, label string) bool {
	const oddnessOfRandomLetters = 11
	var unused network.Bag
	found := describe(&unused, words, label[:min(len(label), maxText)])
	return found.oddness() >= oddnessOfRandomLetters || found.digits > found.letters
}

// The classes of byte. Any other byte is a class of its own.
const (
	letterClass = 'a'
	digitClass  = '0'
)

func classOf(b byte) byte {
	switch {
	case 'a' <= b && b <= 'z':
		return letterClass
	case '0' <= b && b <= '9':
		return digitClass
	}
	return b
}

// firstRun returns the leading bytes of text that share a class.
func firstRun(text string) (run string, class byte) {
	class = classOf(text[0])
	end := 1
	for end < len(text) && classOf(text[end]) == class {
		end++
	}
	return text[:end], class
}

// describe adds the features of a text of at most maxText bytes.
func describe(bag *network.Bag, words lexicon.Lexicon, text string) summary {
	var room [maxText + 2]byte
	addGrams(bag, kindGram, append(append(append(room[:0], '^'), text...), '$'), 2, 5)
	addGrams(bag, kindConsonants, appendConsonants(room[:0], text), 3, 4)

	found := summary{length: len(text)}
	var before, beforeThat hash
	for rest := text; rest != ""; {
		run, class := firstRun(rest)
		rest = rest[len(run):]
		sized := hash(class).number(coarse(len(run)))
		found.form, found.exactForm = found.form.add(class), found.exactForm.join(sized)
		bag.Add(uint32(seed(kindFormGram).join(beforeThat).join(before).join(sized).flag(rest == "")))
		before, beforeThat = sized, before
		found.closing = sized
		switch class {
		case letterClass:
			found.addWords(bag, words, run)
		case digitClass:
			found.digits += len(run)
			found.wording = found.wording.add(class)
		default:
			found.separators += len(run)
			found.wording = found.wording.add(class)
		}
		if found.opening == 0 {
			found.opening = found.closing
		}
	}
	return found
}

func (s *summary) addWords(bag *network.Bag, words lexicon.Lexicon, run string) {
	var room [lexicon.MaxRun]lexicon.Piece
	pieces, cost := words.Segment(room[:0], run)
	s.letters += len(run)
	s.cost += cost
	for i := 1; i < len(run); i++ {
		if run[i] == run[i-1] {
			s.repeats++
		}
	}
	for _, piece := range slices.Backward(pieces) {
		word := run[piece.Start:piece.End]
		bag.Add(uint32(seed(kindRarity).number(int(piece.Rarity)).number(min(len(word), 10))))
		grade := byte('w')
		switch {
		case piece.Rarity == lexicon.Unknown || len(word) <= lexicon.MinWord:
			s.strays += len(word)
			grade, s.closing = 'x', seed(kindStrays)
		case piece.Rarity == lexicon.SiteName:
			grade = 's'
			fallthrough
		default:
			s.words++
			s.closing = seed(kindWord).text(word)
			bag.Add(uint32(s.closing))
		}
		s.wording = s.wording.add(grade)
		if s.opening == 0 {
			s.opening = s.closing
		}
	}
}

// addGrams adds every stretch of text from shortest to longest bytes.
func addGrams(bag *network.Bag, k kind, text []byte, shortest, longest int) {
	for start := 0; start+shortest <= len(text); start++ {
		gram := seed(k)
		for length, b := range text[start:min(start+longest, len(text))] {
			if gram = gram.add(b); length+1 >= shortest {
				bag.Add(uint32(gram))
			}
		}
	}
}

// sounds maps each consonant to one that stands for those that sound like it,
// and everything else to 0.
var sounds = func() (table [256]byte) {
	for group := range strings.FieldsSeq("b ckq d f g h j l1 mn p r sz t vw x") {
		for i := range len(group) {
			table[group[i]] = group[0]
		}
	}
	return table
}()

// appendConsonants appends what survives deliberate misspelling: "metamask" and
// "meeta-mazkk" both give "mtmsc".
func appendConsonants(out []byte, text string) []byte {
	var last byte
	for i := range len(text) {
		if sound := sounds[text[i]]; sound != 0 && sound != last {
			out, last = append(out, sound), sound
		}
	}
	return out
}
