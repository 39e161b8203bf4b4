package lookalike

import "unicode"

// PassesFor returns the Latin letter that a character outside ASCII looks like,
// in lower case, or else the character.
func (g Glyphs) PassesFor(character rune) rune {
	if letter := rune(g.letter(character)); letter <= unicode.MaxASCII {
		return unicode.ToLower(letter)
	}
	return character
}
