package train

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/mtibben/confusables"
	"golang.org/x/text/unicode/runenames"

	"phishguard/classifier/features"
	"phishguard/classifier/lexicon"
	"phishguard/classifier/lookalike"
	"phishguard/classifier/modelfile"
	"phishguard/internal/domain"
	"phishguard/internal/lab/corpus"
)

const (
	topRank = 10_000
	// A platform with this many tenants in the corpus is taken to be a real one,
	// and not one customer's name under a wildcard rule.
	minTenants = 20

	lexiconBytes   = 1 << 19
	vocabularySize = 12_000
	minSiteName    = 5
)

// buildKnown gathers the popular sites, the brands' own, and what a list must not take down.
func buildKnown(popular map[domain.Name]int, hosts []corpus.Row) modelfile.Known {
	fame := map[domain.Name]modelfile.Fame{}
	shelter := func(name domain.Name) {
		for suffix := range name.Suffixes() {
			fame[suffix] |= modelfile.Shelter
		}
	}
	for host, rank := range popular {
		fame[features.Split(host).Site] |= modelfile.PopularSite
		if rank <= topRank {
			fame[host] |= modelfile.TopHost
			shelter(host)
		}
	}
	for _, brand := range lookalike.Famous() {
		for _, site := range brand.Domains {
			fame[site] |= modelfile.PopularSite
		}
	}
	tenants := map[domain.Name]int{}
	for i := range hosts {
		if parts := hosts[i].Name.Split(); parts.Platform && parts.Site != "" {
			tenants[parts.Suffix]++
		}
	}
	for platform, count := range tenants {
		if count >= minTenants {
			fame[platform] |= modelfile.PopularSite // its own home page, and no tenant
			shelter(platform)
		}
	}
	return modelfile.NewKnown(fame)
}

// buildLexicon learns words from honest names and paths. A word must stand alone
// on several sites, so that no site's own name makes it look familiar.
func buildLexicon(set corpus.Set, popular map[domain.Name]int) (words lexicon.Lexicon, vocabulary []byte) {
	sites := countWordSites(set)
	ranked := slices.SortedFunc(maps.Keys(sites), func(a, b string) int {
		return cmp.Or(sites[b]-sites[a], strings.Compare(a, b))
	})
	words = make(lexicon.Lexicon, lexiconBytes)
	for rank, word := range ranked {
		// Short strings turn up by chance, so they must be seen more often.
		if sites[word] < max(3, 1<<max(0, 2*(6-len(word)))) {
			continue
		}
		rarity := lexicon.Rarity(min(max(math.Log2(float64(rank+1))-4, 1), float64(lexicon.Rarest)))
		words.Add(word, rarity)
		if rank < vocabularySize {
			vocabulary = append(append(vocabulary, word...), '\n')
		}
	}
	for _, host := range slices.Sorted(maps.Keys(popular)) {
		if parts := host.Split(); !parts.Platform && len(parts.Label) >= minSiteName {
			words.Add(parts.Label, lexicon.SiteName)
		}
	}
	return words, vocabulary
}

func countWordSites(set corpus.Set) map[string]int {
	type use struct {
		word string
		site domain.Name
	}
	seen, sites := map[use]bool{}, map[string]int{}
	count := func(text string, site domain.Name) {
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			fits := len(word) >= lexicon.MinWord && len(word) <= lexicon.MaxWord && !strings.ContainsFunc(word, unicode.IsDigit)
			if fits && !seen[use{word, site}] {
				seen[use{word, site}] = true
				sites[word]++
			}
		}
	}
	for i := range set.Hosts {
		if row := &set.Hosts[i]; !row.Phish {
			parts := features.Split(row.Name)
			count(parts.Sub, row.Site)
			if strings.Contains(parts.Label, "-") {
				count(parts.Label, row.Site)
			}
		}
	}
	for i := range set.URLs {
		if row := &set.URLs[i]; !row.Phish {
			count(row.Path, row.Site)
		}
	}
	return sites
}

// buildGlyphs lists every character that may stand in a name and passes for a Latin letter.
func buildGlyphs() (glyphs lookalike.Glyphs) {
	for character := rune(unicode.MaxASCII + 1); character <= unicode.MaxRune; character++ {
		if !unicode.In(character, unicode.Ll, unicode.Lo, unicode.Lm, unicode.Nd, unicode.S) {
			continue
		}
		// Cyrillic т passes for T, which UTS 39 records only for its capital.
		letter := cmp.Or(latinLetter(confusables.Skeleton(string(character))), latinLetter(string(character)),
			latinLetter(confusables.Skeleton(string(unicode.ToUpper(character)))))
		if letter != 0 {
			glyphs = glyphs.Append(character, letter)
		}
	}
	return glyphs
}

// latinLetter returns the letter that text is, or is a decorated form of, or 0.
func latinLetter(text string) byte {
	bare := []rune(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, text))
	if string(bare) == "rn" { // the skeleton of m
		return 'm'
	}
	if len(bare) != 1 || !unicode.Is(unicode.Latin, bare[0]) {
		return 0
	}
	// Unicode names such as "LATIN LETTER SMALL CAPITAL B" spell the letter out.
	for word := range strings.FieldsSeq(runenames.Name(bare[0])) {
		if len(word) == 1 && unicode.IsLetter(rune(word[0])) {
			return strings.ToLower(word)[0]
		}
	}
	return 0
}
