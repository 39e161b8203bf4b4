package classifier

import "phishguard/classifier/lookalike"

// Brands returns the most imitated brands, and then the protected names.
func (c *Classifier) Brands() []lookalike.Brand { return append(lookalike.Famous(), c.protected...) }

// IsEveryday reports whether a lower-case word is in the dictionary.
func (c *Classifier) IsEveryday(word string) bool { return c.file.Words.IsEveryday(word) }

// PassesFor returns the Latin letter that a character outside ASCII looks like,
// in lower case, or else the character.
func (c *Classifier) PassesFor(character rune) rune { return c.file.Glyphs.PassesFor(character) }
