package lookalike

import (
	"bytes"
	"slices"
	"strings"

	"phishguard/internal/domain"
)

// maxLetters and maxWords hold any valid name. A longer one loses its front.
const (
	maxLetters = 255
	maxWords   = 32
)

// reading is the part of a name before its suffix as a person takes it in: one
// byte a character, with the dots and hyphens only marking where words start.
type reading struct {
	letters, shape [maxLetters]byte
	// starts has the start of each word, and then the end of the last.
	starts     [maxWords + 1]uint8
	words      int
	length     int
	labelStart int // where the site's own label starts
	labelWord  int // and its first word
}

func (r *reading) read(glyphs Glyphs, parts domain.Parts) {
	label := parts.Label[:min(len(parts.Label), domain.MaxLabelLength)]
	sub := parts.Sub[max(0, len(parts.Sub)+len(label)-maxLetters):]
	for sub != "" {
		var first string
		first, sub, _ = strings.Cut(sub, ".")
		r.readLabel(glyphs, first, maxWords/2)
	}
	r.labelStart, r.labelWord = r.length, r.words
	r.readLabel(glyphs, label, maxWords)
	r.starts[r.words] = uint8(r.length)
}

// readLabel runs words together once there are wordLimit of them.
func (r *reading) readLabel(glyphs Glyphs, label string, wordLimit int) {
	var room [maxLetters]byte
	fresh := true
	for _, letter := range glyphs.appendLabel(room[:0], label) {
		if letter == '-' || letter == '_' {
			fresh = true
			continue
		}
		if fresh && r.words < wordLimit {
			r.starts[r.words] = uint8(r.length)
			r.words++
		}
		fresh = false
		r.letters[r.length], r.shape[r.length] = letter, shapes[letter]
		r.length++
	}
}

// hasLure reports whether a lure stands outside letters[start:end], in the
// site's label or, for a brand in a subdomain, anywhere. So "login." before an
// honest name counts for nothing.
func (r *reading) hasLure(start, end int) bool {
	first := r.labelWord
	if start < r.labelStart {
		first = 0
	}
	for word := first; word < r.words; word++ {
		from, to := int(r.starts[word]), int(r.starts[word+1])
		if from < start && holdsLure(r.letters[from:min(to, start)]) || to > end && holdsLure(r.letters[max(from, end):to]) {
			return true
		}
	}
	return false
}

// isBoundary reports whether a word starts or ends at a position.
func (r *reading) isBoundary(position int) bool {
	for _, start := range r.starts[:r.words+1] {
		if int(start) == position {
			return true
		}
	}
	return false
}

// followedBy reports whether whole words that spell the text start at a position.
func (r *reading) followedBy(position int, text []byte) bool {
	end := position + len(text)
	return end <= r.length && string(r.letters[position:end]) == string(text) && r.isBoundary(end)
}

// joinedToLure reports whether letters[start:end] opens a word and runs into a
// lure, or closes one and follows a lure.
func (r *reading) joinedToLure(start, end int) bool {
	opens, closes := r.isBoundary(start), r.isBoundary(end)
	return slices.ContainsFunc(Lures, func(lure Lure) bool {
		word := []byte(lure.Word)
		return len(word) > minBrand && (opens && bytes.HasPrefix(r.letters[end:r.length], word) || closes && bytes.HasSuffix(r.letters[:start], word))
	})
}
