package lookalike

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
	"unicode"

	"phishguard/internal/domain"
)

// Glyphs maps characters to the Latin letters that they pass for (UTS 39). It
// is used in place: sorted 32-bit entries, each a character shifted left by 8
// bits and then its lower-case letter.
type Glyphs []byte

// Append adds a character that is higher than all before it.
func (g Glyphs) Append(character rune, letter byte) Glyphs {
	return binary.LittleEndian.AppendUint32(g, uint32(character)<<8|uint32(letter))
}

// letter returns the one byte that stands for a character outside ASCII: the
// capital of the letter that it passes for, or else a byte outside ASCII.
func (g Glyphs) letter(character rune) byte {
	at, found := sort.Find(len(g)/4, func(i int) int {
		return int(character) - int(binary.LittleEndian.Uint32(g[4*i:])>>8)
	})
	if found {
		return g[4*at] - 'a' + 'A'
	}
	return 0x80 | byte(character%127)
}

// appendLabel appends a label as a reader sees it, one byte a character.
func (g Glyphs) appendLabel(text []byte, label string) []byte {
	encoded, international := strings.CutPrefix(label, "xn--")
	if !international {
		return append(text, label...)
	}
	var room [domain.MaxLabelLength]rune
	characters, valid := decodePunycode(room[:0], encoded)
	if !valid {
		return append(text, label...)
	}
	for _, character := range characters {
		switch {
		case character <= unicode.MaxASCII:
			text = append(text, byte(character))
		case !unicode.Is(unicode.Mn, character):
			text = append(text, g.letter(character))
		}
	}
	return text
}

// The parameters of Punycode (RFC 3492, section 5).
const (
	punyBase, punyMin, punyMax = 36, 1, 26
	punySkew, punyDamp         = 38, 700
	punyFirstBias              = 72
	punyDigits                 = "abcdefghijklmnopqrstuvwxyz0123456789"
)

// decodePunycode decodes into out. It is here because x/net/idna allocates.
func decodePunycode(out []rune, encoded string) (_ []rune, valid bool) {
	if len(encoded) > cap(out) {
		return nil, false
	}
	if split := strings.LastIndexByte(encoded, '-'); split >= 0 {
		for i := range split {
			out = append(out, rune(encoded[i]))
		}
		encoded = encoded[split+1:]
	}
	character, position, bias := int64(unicode.MaxASCII+1), int64(0), int64(punyFirstBias)
	for damp := int64(punyDamp); encoded != ""; damp = 2 {
		var delta int64
		if delta, encoded, valid = readPunyNumber(encoded, bias); !valid {
			return nil, false
		}
		length := int64(len(out) + 1)
		bias = adaptPunyBias(delta/damp, length)
		character += (position + delta) / length
		position = (position + delta) % length
		if character > unicode.MaxRune {
			return nil, false
		}
		out = slices.Insert(out, int(position), rune(character))
		position++
	}
	return out, true
}

func readPunyNumber(encoded string, bias int64) (number int64, rest string, valid bool) {
	const maxDigits = 9 // more than any character needs, and too few to overflow
	weight := int64(1)
	for i := range min(len(encoded), maxDigits) {
		digit := int64(strings.IndexByte(punyDigits, encoded[i]))
		if digit < 0 {
			break
		}
		number += digit * weight
		threshold := min(max(int64(i+1)*punyBase-bias, punyMin), punyMax)
		if digit < threshold {
			return number, encoded[i+1:], true
		}
		weight *= punyBase - threshold
	}
	return 0, "", false
}

func adaptPunyBias(delta, length int64) int64 {
	delta += delta / length
	var bias int64
	for ; delta > (punyBase-punyMin)*punyMax/2; bias += punyBase {
		delta /= punyBase - punyMin
	}
	return bias + (punyBase-punyMin+1)*delta/(delta+punySkew)
}

// shapes maps each byte to the one letter that stands for all that look like it.
var shapes = func() (table [256]byte) {
	for b := range table {
		table[b] = byte(b)
	}
	for letter := byte('a'); letter <= 'z'; letter++ {
		table[letter-'a'+'A'] = letter
	}
	for pair := range strings.FieldsSeq("0o 1l il Il 3e 4a 5s 9g qg Qg") {
		table[pair[0]] = pair[1]
	}
	return table
}()

// pairShape returns the letter that two shapes pass for together, or 0.
func pairShape(text []byte) byte {
	if len(text) < 2 {
		return 0
	}
	switch string(text[:2]) {
	case "rn", "nn":
		return 'm'
	case "vv":
		return 'w'
	case "cl":
		return 'd'
	}
	return 0
}

// sameShape reports whether two shapes differ at most by pairs such as rn for m.
func sameShape(a, b []byte) bool {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] == b[0]:
			a, b = a[1:], b[1:]
		case pairShape(a) == b[0]:
			a, b = a[2:], b[1:]
		case pairShape(b) == a[0]:
			a, b = a[1:], b[2:]
		default:
			return false
		}
	}
	return len(a) == len(b)
}

// withinOneEdit reports whether at most one insertion, deletion, replacement or
// swap of neighbours turns a into b.
func withinOneEdit(a, b []byte) bool {
	a, b = difference(a, b)
	return len(a) <= 1 && len(b) <= 1 || isSwap(a, b)
}

// isSlip reports whether a typo swaps two letters or doubles one. Other edits
// too often give an honest site's name.
func isSlip(typo, name []byte) bool {
	extra, missing := difference(typo, name)
	return isSwap(extra, missing) || len(extra) == 1 && len(missing) == 0 && bytes.Contains(typo, []byte{extra[0], extra[0]})
}

func isSwap(a, b []byte) bool { return len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0] }

// difference returns a and b without the start and end that they share.
func difference(a, b []byte) (_, _ []byte) {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}
