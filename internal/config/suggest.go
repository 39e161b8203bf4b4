package config

import (
	"fmt"
	"strings"
)

// maxListed bounds the names that a remedy lists.
const maxListed = 20

// suggest returns the remedy for a word that is none of known.
func suggest(word string, known []string) string {
	if match, found := closest(word, known, typosIn(word)); found {
		return fmt.Sprintf("did you mean %q?", match)
	}
	if len(known) > maxListed {
		return "use one of " + strings.Join(known[:maxListed], ", ") + ", ..."
	}
	return "use one of " + strings.Join(known, ", ")
}

// typosIn is how many slips a word of this length may have and still be recognised.
func typosIn(word string) int { return 1 + len(word)/5 }

// closest returns the known word that is fewest edits away, up to maxEdits.
func closest(word string, known []string, maxEdits int) (match string, found bool) {
	for _, candidate := range known {
		if max(len(word)-len(candidate), len(candidate)-len(word)) > maxEdits {
			continue
		}
		if edits := editDistance(strings.ToLower(word), strings.ToLower(candidate)); edits <= maxEdits {
			match, found, maxEdits = candidate, true, edits-1
		}
	}
	return match, found
}

// editDistance counts insertions, deletions, changes and swaps of neighbours.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
