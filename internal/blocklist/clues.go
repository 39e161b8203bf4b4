package blocklist

import (
	"regexp/syntax"
	"strings"
)

// maxClues bounds the alternatives that are indexed for one expression.
const maxClues = 64

// cluesOf returns texts of which every match contains one. At worst that is the
// empty text.
func cluesOf(tree *syntax.Regexp) []string {
	clues := []string{""}
	switch {
	case tree.Op == syntax.OpLiteral:
		clues[0] = strings.ToLower(string(tree.Rune))
	case tree.Op == syntax.OpConcat, tree.Op == syntax.OpCapture, tree.Op == syntax.OpPlus,
		tree.Op == syntax.OpRepeat && tree.Min > 0:
		for _, sub := range tree.Sub {
			clues = betterClues(clues, cluesOf(sub))
		}
	case tree.Op == syntax.OpAlternate:
		var either []string
		for _, sub := range tree.Sub {
			either = append(either, cluesOf(sub)...)
		}
		// Several short clues would each run the expression on most names.
		if len(either) <= maxClues && rarity(either) >= 2*gramLength-1 {
			clues = betterClues(clues, either)
		}
	}
	return clues
}

// betterClues returns the clues that fewer names are likely to contain.
func betterClues(a, b []string) []string {
	if a == nil || rarity(b) > rarity(a) {
		return b
	}
	return a
}

func rarity(clues []string) int {
	least := 2 * maxPatternBytes
	for _, text := range clues {
		score := 2 * len(text)
		// A top-level domain is in many names, so any other trigram is better.
		if strings.LastIndexByte(text, '.') == 0 || text == "www." {
			score = min(score, 2*gramLength-1)
		}
		least = min(least, score)
	}
	return least
}
