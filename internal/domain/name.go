// Package domain owns the canonical form of a DNS name and its split into
// subdomain, site and suffix. Names are parsed here once, at the edge.
package domain

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// The limits of RFC 1035, for a name written without its final dot.
const (
	MaxLength      = 253
	MaxLabelLength = 63
)

// maxTypedLength bounds the work of IDNA mapping. It leaves room for a name of
// full length in which every character takes four bytes.
const maxTypedLength = 4 * (MaxLength + 1)

// Name is a DNS name in lower-case ASCII, without a final dot. It is a string
// so that every suffix of a name is a name that costs no allocation. A name
// read from a DNS packet writes unusual bytes as \DDD and so may be longer than
// MaxLength. The zero value is the root.
type Name string

// ErrInvalid is wrapped by every error of Parse.
var ErrInvalid = errors.New("not a valid name")

// browserIDNA is the WHATWG profile. idna.Lookup would refuse real names such
// as _dmarc.example.com.
var browserIDNA = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.Transitional(false),
	idna.StrictDomainName(false), idna.CheckHyphens(false))

// Parse returns the canonical form of a name as people type it: in any case
// and script, with or without a final dot. Canonical input is not copied.
func Parse(text string) (Name, error) {
	ascii, err := ToASCII(text)
	if err != nil {
		return "", err
	}
	ascii = strings.TrimSuffix(ascii, ".")
	if len(ascii) > MaxLength {
		return "", fmt.Errorf("%w: it is longer than %d characters", ErrInvalid, MaxLength)
	}
	labelLength := 0
	for i := 0; i <= len(ascii); i++ {
		if i < len(ascii) && ascii[i] != '.' {
			if !IsNameByte(ascii[i]) {
				return "", fmt.Errorf("%w: it contains %q", ErrInvalid, ascii[i])
			}
			labelLength++
			continue
		}
		if labelLength == 0 || labelLength > MaxLabelLength {
			return "", fmt.Errorf("%w: each part between dots needs 1 to %d characters", ErrInvalid, MaxLabelLength)
		}
		labelLength = 0
	}
	return Name(ascii), nil
}

// ToASCII maps a host to lower-case ASCII as a browser does, and checks
// neither its length nor its punctuation.
func ToASCII(text string) (string, error) {
	if len(text) > maxTypedLength {
		return "", fmt.Errorf("%w: it is longer than %d characters", ErrInvalid, MaxLength)
	}
	if isASCII(text) {
		return strings.ToLower(text), nil
	}
	if !utf8.ValidString(text) {
		return "", fmt.Errorf("%w: it is not UTF-8", ErrInvalid)
	}
	// The library's tables are older than browsers', which keep a capital sharp s sharp.
	ascii, err := browserIDNA.ToASCII(strings.ReplaceAll(text, "ẞ", "ß"))
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return ascii, nil
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// IsNameByte reports whether b stands for itself in a label of a Name.
func IsNameByte(b byte) bool {
	return 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '-' || b == '_'
}

// UnmarshalText implements encoding.TextUnmarshaler with Parse.
func (n *Name) UnmarshalText(text []byte) (err error) {
	*n, err = Parse(string(text))
	return err
}

// Parent returns the name without its first label.
func (n Name) Parent() Name {
	_, parent, _ := strings.Cut(string(n), ".")
	return Name(parent)
}

// Suffixes yields the name and then each of its parents, the root excepted.
func (n Name) Suffixes() iter.Seq[Name] {
	return func(yield func(Name) bool) {
		for suffix := n; suffix != "" && yield(suffix); {
			suffix = suffix.Parent()
		}
	}
}

// Under reports whether the name is zone or one of its subdomains.
func (n Name) Under(zone Name) bool {
	extra := len(n) - len(zone)
	return extra >= 0 && n[extra:] == zone && (extra == 0 || n[extra-1] == '.')
}

// Clone returns a name that shares no memory with n. The DNS path lends names
// out of its packet buffers, so whoever keeps a name past a call clones it.
func (n Name) Clone() Name { return Name(strings.Clone(string(n))) }

// Unicode returns the name as a browser might show it, or unchanged if its
// punycode is damaged.
func (n Name) Unicode() string {
	text, err := browserIDNA.ToUnicode(string(n))
	if err != nil {
		return string(n)
	}
	return text
}
