package page

import (
	"slices"
	"strings"
)

const (
	// maxNameWords is the most words that a name is taken to have.
	maxNameWords = 5
	// shortestPart is the fewest letters that are unlikely to match by chance.
	shortestPart = 4
)

// wording is the text of one place, arranged for finding names in it.
type wording struct {
	// runs has every run of neighbouring words, written together.
	runs []string
	// names has each phrase that stands alone, less the words that name nobody.
	names []string
	// words has the words that might be part of a name.
	words []string
	// initials has the first letters of each phrase's words.
	initials []string
}

// phraseBreaks part a site's name from the rest of a title or a copyright line.
var phraseBreaks = strings.NewReplacer(
	"\n", "|", " - ", "|", "–", "|", "—", "|", "·", "|", "•", "|", ":", "|", "»", "|", "«", "|", ", ", "|", ". ", "|",
	"©", "|", "®", "|", "/", "|", "(", "|", ")", "|", "【", "|", "】", "|", "!", "|", ">", "|", "_", "|")

// borrowings come before a name that is not the page's own, as in "Sign in with
// Google" and "Powered by Okta".
var borrowings = []string{" with ", "powered by", " via ", " using ", " mit ", " avec ", " con "}

func (d *directory) wordingOf(text string, where place) (w wording) {
	for phrase := range strings.SplitSeq(phraseBreaks.Replace(d.plain(text)), "|") {
		if where != inPoweredBy {
			for _, borrowing := range borrowings {
				phrase, _, _ = strings.Cut(phrase, borrowing)
			}
		}
		w.add(wordsOf(phrase), d)
	}
	return w
}

func (w *wording) add(words []string, d *directory) {
	isFiller := func(word string) bool { return d.is(word, generic) || isYear(word) }
	joined := strings.Join(words, "")
	var initials []byte
	for i, start := 0, 0; i < len(words); i++ {
		end := start
		for _, word := range words[i:min(i+maxNameWords, len(words))] {
			end += len(word)
			w.runs = append(w.runs, joined[start:end])
		}
		if start += len(words[i]); !isFiller(words[i]) {
			w.words, initials = append(w.words, words[i]), append(initials, words[i][0])
		}
	}
	w.initials = append(w.initials, string(initials))
	for len(words) > 0 && isFiller(words[0]) {
		words = words[1:]
	}
	for len(words) > 0 && isFiller(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) > 0 && len(words) <= maxNameWords {
		w.names = append(w.names, strings.Join(words, ""))
	}
	if len(words) == 2 {
		w.names = append(w.names, words[0]+"-"+words[1])
	}
}

func isYear(word string) bool {
	return len(word) == len("2000") && (word[:2] == "19" || word[:2] == "20")
}

// match is how well a place names a site. A higher one is better.
type match uint8

const (
	unnamed match = iota
	// hinted is a name that shares a word or its initials with the text.
	hinted
	mentioned
	// named is a name that is a whole phrase.
	named
)

func (w *wording) match(name string) match {
	switch {
	case slices.Contains(w.names, name):
		return named
	case len(name) > 1 && slices.Contains(w.runs, name):
		return mentioned
	case slices.ContainsFunc(w.words, func(word string) bool { return isPartOf(word, name) }),
		len(name) >= 3 && slices.ContainsFunc(w.initials, func(initials string) bool {
			return len(initials) >= 3 && (strings.HasPrefix(name, initials) || strings.HasPrefix(initials, name))
		}):
		return hinted
	}
	return unnamed
}

// isPartOf reports whether two names share enough to be one owner's.
func isPartOf(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return len(a) >= shortestPart && strings.Contains(b, a) || len(a) == shortestPart-1 && strings.HasPrefix(b, a)
}
