// Package lexicon owns the model's vocabulary: which strings are words or the
// names of popular sites, and how a run of letters is best cut into them.
package lexicon

import "encoding/binary"

// The lengths of the words that a lexicon holds.
const (
	MinWord = 2
	MaxWord = 16
)

// MaxRun is the longest run of letters that Segment reads.
const MaxRun = 64

// Rarity grades a word, from 1 for the commonest to Rarest. It also has the
// values Unknown and SiteName.
type Rarity uint8

// The special grades.
const (
	Unknown Rarity = 0
	// Everyday is the rarest grade that still counts as a dictionary word.
	Everyday Rarity = 8
	Rarest   Rarity = 14
	SiteName Rarity = 15
)

// Lexicon is a hash table, used in place. Each 16-bit entry has 12 bits of
// fingerprint and a Rarity. A word whose place is taken is left out.
type Lexicon []byte

const hashStart = 0x2545F4914F6CDD1D

func extend(hash uint64, letter byte) uint64 {
	return (hash ^ hash>>29 ^ uint64(letter)) * 0x9E3779B97F4A7C15
}

func hashOf(word string) uint64 {
	hash := uint64(hashStart)
	for i := range len(word) {
		hash = extend(hash, word[i])
	}
	return hash
}

func (l Lexicon) place(hash uint64) (entry []byte, fingerprint uint16) {
	at := (hash >> 32) * uint64(len(l)/2) >> 32
	return l[2*at:], uint16(hash>>16) &^ 0xf
}

func (l Lexicon) find(hash uint64) Rarity {
	entry, fingerprint := l.place(hash)
	if rest := binary.LittleEndian.Uint16(entry) ^ fingerprint; rest <= uint16(SiteName) {
		return Rarity(rest)
	}
	return Unknown
}

// Add stores a word unless its place is taken, so add the commonest first.
func (l Lexicon) Add(word string, rarity Rarity) {
	if entry, fingerprint := l.place(hashOf(word)); binary.LittleEndian.Uint16(entry) == 0 {
		binary.LittleEndian.PutUint16(entry, fingerprint|uint16(rarity))
	}
}

// IsEveryday reports whether the text is a dictionary word.
func (l Lexicon) IsEveryday(text string) bool {
	rarity := l.find(hashOf(text))
	return rarity != Unknown && rarity <= Everyday
}

// Piece is a word, or a stretch of letters that is none.
type Piece struct {
	Start, End uint8
	Rarity     Rarity
}

// Costs of a piece, roughly in bits.
const (
	wordCost   = 6
	letterCost = 7
)

// Segment appends to pieces the cheapest reading of a run of letters, last
// piece first, and returns its cost. A site's name never matches the whole run:
// popular sites would then vouch for themselves in training.
func (l Lexicon) Segment(pieces []Piece, run string) ([]Piece, int) {
	run = run[:min(len(run), MaxRun)]
	var cost [MaxRun + 1]uint16
	var last [MaxRun + 1]Piece
	for end := 1; end <= len(run); end++ {
		cost[end] = 1 << 15
	}
	for start := range len(run) {
		if total := cost[start] + letterCost; total < cost[start+1] {
			cost[start+1], last[start+1] = total, Piece{uint8(start), uint8(start + 1), Unknown}
		}
		hash := extend(hashStart, run[start])
		for end := start + MinWord; end <= min(start+MaxWord, len(run)); end++ {
			hash = extend(hash, run[end-1])
			rarity := l.find(hash)
			if rarity == Unknown || rarity == SiteName && end-start == len(run) {
				continue
			}
			if total := cost[start] + wordCost + uint16(rarity); total < cost[end] {
				cost[end], last[end] = total, Piece{uint8(start), uint8(end), rarity}
			}
		}
	}
	for end := uint8(len(run)); end > 0; {
		piece := last[end]
		for piece.Rarity == Unknown && piece.Start > 0 && last[piece.Start].Rarity == Unknown {
			piece.Start--
		}
		pieces, end = append(pieces, piece), piece.Start
	}
	return pieces, int(cost[len(run)])
}
