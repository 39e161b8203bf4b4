package lexicon

import (
	"slices"
	"strings"
	"testing"
)

func TestSegment(t *testing.T) {
	words := make(Lexicon, 1<<12)
	for word, rarity := range map[string]Rarity{"garden": 4, "den": 9, "shop": 2, "ourbank": SiteName} {
		words.Add(word, rarity)
	}
	for run, want := range map[string]string{
		"gardenshop":             "garden shop",
		"xqzgardenkk":            "xqz? garden kk?",
		"ourbankshop":            "ourbank shop",
		"ourbank":                "ourbank?",
		"":                       "",
		strings.Repeat("q", 200): strings.Repeat("q", MaxRun) + "?",
	} {
		pieces, _ := words.Segment(nil, run)
		var got []string
		for _, piece := range slices.Backward(pieces) {
			got = append(got, run[piece.Start:piece.End])
			if piece.Rarity == Unknown {
				got[len(got)-1] += "?"
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", run, got, want)
		}
	}
}
