package urltraits

import (
	"iter"
	"math"
	"slices"
	"strings"
)

// Gram is one to three bytes of a URL, the last one lowest.
type Gram uint32

// String returns the bytes.
func (g Gram) String() string {
	return strings.TrimLeft(string([]byte{byte(g >> 16), byte(g >> 8), byte(g)}), "\x00")
}

// Grams yields every stretch of one to three bytes of a text, in lower case.
func Grams(text string) iter.Seq[Gram] {
	return func(yield func(Gram) bool) {
		var window Gram
		for i, b := range []byte(strings.ToLower(text)) {
			window = window<<8 | Gram(b)
			if !yield(window&0xff) || i >= 1 && !yield(window&0xffff) || i >= 2 && !yield(window&0xffffff) {
				return
			}
		}
	}
}

// Vocabulary is the grams that have a column, in rising order, and the inverse
// document frequency of each.
type Vocabulary struct {
	Grams  []Gram
	Rarity []float32
}

// appendWeights appends a text's TF-IDF vector, of length 1 unless it is all zeros.
func (v *Vocabulary) appendWeights(row []float32, text string) []float32 {
	if len(v.Grams) == 0 {
		return row
	}
	row = append(row, make([]float32, len(v.Grams))...)
	weights := row[len(row)-len(v.Grams):]
	for gram := range Grams(text) {
		if at, found := slices.BinarySearch(v.Grams, gram); found {
			weights[at] += v.Rarity[at]
		}
	}
	var squares float32
	for _, weight := range weights {
		squares += weight * weight
	}
	if squares > 0 {
		scale := float32(1 / math.Sqrt(float64(squares)))
		for i := range weights {
			weights[i] *= scale
		}
	}
	return row
}
