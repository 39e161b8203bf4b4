package page

import (
	_ "embed"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"phishguard/classifier"
	"phishguard/classifier/lookalike"
	"phishguard/internal/domain"
)

//go:embed sites.txt
var sitesFile string

// class is a set of the parts of sites.txt that a word is in.
type class uint8

const (
	common class = 1 << iota
	software
	generic
	established
	cheap
	business
	lure
)

var classByHeading = map[string]class{
	"[common]": common, "[software]": software, "[generic]": generic, "[established]": established, "[cheap]": cheap,
	"[business]": business, "[lures]": lure,
}

// directory is what is known of sites and their names before a page is seen.
type directory struct {
	*classifier.Classifier
	classes map[string]class
	// byName is keyed by a name's words run together.
	byName map[string]*lookalike.Brand
	bySite map[domain.Name][]*lookalike.Brand
	// unspaced holds the names in scripts that put no space between words.
	unspaced []string
}

func newDirectory(names *classifier.Classifier) *directory {
	d := &directory{
		Classifier: names, classes: map[string]class{},
		byName: map[string]*lookalike.Brand{}, bySite: map[domain.Name][]*lookalike.Brand{},
	}
	var part class
	var brands []lookalike.Brand
	for line := range strings.Lines(sitesFile) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), "#")
		if site, aliases, isNames := strings.Cut(line, ":"); isNames {
			for alias := range strings.SplitSeq(aliases, ",") {
				brands = append(brands, lookalike.Brand{Name: alias, Domains: []domain.Name{domain.Name(site)}})
			}
		} else if strings.HasPrefix(line, "[") {
			part = classByHeading[line]
		} else {
			for word := range strings.FieldsSeq(line) {
				d.classes[word] |= part
			}
		}
	}
	brands = append(names.Brands(), brands...)
	for i := range brands {
		d.addBrand(&brands[i])
	}
	return d
}

func (d *directory) addBrand(brand *lookalike.Brand) {
	brand.Name = d.runTogether(brand.Name)
	d.byName[brand.Name] = brand
	for _, site := range brand.Domains {
		d.bySite[site] = append(d.bySite[site], brand)
	}
	if strings.ContainsFunc(brand.Name, isUnspaced) {
		d.unspaced = append(d.unspaced, brand.Name)
	}
}

func isUnspaced(character rune) bool {
	return unicode.In(character, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

func (d *directory) is(word string, wanted class) bool { return d.classes[word]&wanted != 0 }

// sameOwner reports whether one brand is known to own both a site and the host.
func (d *directory) sameOwner(site domain.Name, host domain.Parts) bool {
	owner := lookalike.Brand{Domains: []domain.Name{site}}
	return owner.Owns(host) || slices.ContainsFunc(d.bySite[site], func(brand *lookalike.Brand) bool { return brand.Owns(host) })
}

// isEstablished reports whether a company might well keep a second site under
// the host's suffix.
func (d *directory) isEstablished(host domain.Parts) bool {
	ending := string(host.Suffix[strings.LastIndexByte(string(host.Suffix), '.')+1:])
	return !host.Platform && (d.is(ending, established) || len(ending) == 2 && !d.is(ending, cheap))
}

// plain returns text as a reader takes it: in lower case, without accents and
// invisible characters, and with lookalike letters replaced.
func (d *directory) plain(text string) string {
	return strings.Map(func(character rune) rune {
		switch character = unicode.ToLower(character); {
		case character == '\'', character == '’', unicode.In(character, unicode.Mn, unicode.Cf):
			return -1
		case character > unicode.MaxASCII && unicode.IsLetter(character):
			return d.PassesFor(character)
		}
		return character
	}, norm.NFKD.String(marks.Replace(text)))
}

// marks would be decomposed into letters, and join the name before them.
var marks = strings.NewReplacer("™", " ", "℠", " ")

func (d *directory) runTogether(text string) string { return strings.Join(wordsOf(d.plain(text)), "") }

// wordsOf cuts text at all that is no letter or digit, and where it changes
// between a script with spaces and one without.
func wordsOf(text string) (words []string) {
	start, wasUnspaced := -1, false
	for at, character := range text + " " {
		inWord := unicode.IsLetter(character) || unicode.IsDigit(character)
		unspaced := character > unicode.MaxASCII && isUnspaced(character)
		if start >= 0 && (!inWord || unspaced != wasUnspaced) {
			words, start = append(words, text[start:at]), -1
		}
		if inWord && start < 0 {
			start = at
		}
		wasUnspaced = unspaced
	}
	return words
}
