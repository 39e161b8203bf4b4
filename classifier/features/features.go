// Package features owns what the network sees of a name or URL. Training and
// serving both call it, so any change here needs a new model and a new
// modelfile.Version.
package features

import (
	"strings"

	"phishguard/classifier/lexicon"
	"phishguard/classifier/lookalike"
	"phishguard/classifier/network"
	"phishguard/internal/domain"
)

// The network's slots. A host fills those before PathSlot.
const (
	LabelSlot = iota
	SubSlot
	OutlineSlot
	PathSlot
)

// Host is the features of a host, by slot.
type Host [PathSlot]network.Bag

// Split cuts a name as domain.Name.Split does, but drops a leading "www", which
// says nothing, and gives a label even to a name that is itself a suffix.
func Split(name domain.Name) domain.Parts {
	parts := name.Split()
	if parts.Label == "www" && parts.Platform && parts.Sub == "" {
		name, parts.Label = parts.Suffix, ""
	}
	if parts.Label == "" {
		label, suffix, _ := strings.Cut(string(name), ".")
		return domain.Parts{Label: label, Suffix: domain.Name(suffix), Site: name, Platform: parts.Platform && strings.Contains(suffix, ".")}
	}
	if parts.Sub == "www" {
		parts.Sub = ""
	}
	parts.Sub = strings.TrimPrefix(parts.Sub, "www.")
	return parts
}

// neutralSuffix stands in for the suffixes that are reserved for tests and examples.
const neutralSuffix = "com"

// maxText is how much of a label, or of a subdomain, is read.
const maxText = 64

// Address describes a host that is an IP address.
func (h *Host) Address() { h[OutlineSlot].Add(uint32(seed(kindAddress))) }

// Shared describes a well-known host that serves what strangers put there.
func (h *Host) Shared(name domain.Name) {
	h[OutlineSlot].Add(uint32(seed(kindShared)))
	h[OutlineSlot].Add(uint32(seed(kindShared).text(strings.TrimPrefix(string(name), "www."))))
}

// Name describes a name and its resemblance to a brand.
func (h *Host) Name(words lexicon.Lexicon, parts domain.Parts, match lookalike.Match) {
	suffix := string(parts.Suffix)
	switch suffix {
	case "example", "test", "invalid", "localhost":
		suffix = neutralSuffix
	}
	if strings.HasPrefix(suffix, "blogspot.") {
		suffix = "blogspot.com"
	}
	outline := outliner{&h[OutlineSlot], seed(kindSuffix).text(suffix), seed(kindPlatform).flag(parts.Platform)}
	outline.bag.Add(uint32(outline.suffix))
	outline.bag.Add(uint32(outline.platform))
	outline.bag.Add(uint32(outline.platform.text(suffix[strings.LastIndexByte(suffix, '.')+1:])))

	label := describe(&h[LabelSlot], words, parts.Label[:min(len(parts.Label), maxText)])
	outline.label(&label)
	if parts.Sub == "" {
		outline.crossed(seed(kindDepth))
	} else {
		sub := describe(&h[SubSlot], words, parts.Sub[:min(len(parts.Sub), maxText)])
		outline.sub(&sub, &label, strings.Count(parts.Sub, ".")+1)
	}
	if match.Kind != lookalike.None {
		outline.resemblance(match)
	}
}

// outliner adds the features that describe a name as a whole.
type outliner struct {
	bag              *network.Bag
	suffix, platform hash
}

// crossed adds a feature alone, and again as it bears on this suffix.
func (o outliner) crossed(feature hash) {
	o.bag.Add(uint32(feature.join(o.platform)))
	o.bag.Add(uint32(feature.join(o.suffix)))
}

func (o outliner) label(label *summary) {
	o.crossed(seed(kindLength).number(coarse(label.length)))
	o.crossed(seed(kindCounts).number(coarse(label.digits)).number(min(label.separators, 4)))
	o.crossed(seed(kindForm).join(label.form))
	o.crossed(seed(kindWording).join(label.wording))
	o.crossed(seed(kindOddness).number(label.oddness()).number(coarse(label.letters) / 2))
	o.bag.Add(uint32(seed(kindExactForm).join(label.exactForm).join(o.suffix)))
	o.bag.Add(uint32(seed(kindStrays).number(coarse(label.strays)).number(min(label.words, 5))))
	o.bag.Add(uint32(seed(kindRepeats).number(min(label.repeats, 4)).number(label.oddness() / 2)))
	o.bag.Add(uint32(seed(kindOpening).join(label.opening).join(o.suffix)))
	o.bag.Add(uint32(seed(kindClosing).join(label.closing).join(o.suffix)))
}

func (o outliner) sub(sub, label *summary, depth int) {
	o.crossed(seed(kindDepth).number(min(depth, 5)))
	o.crossed(seed(kindSubWording).join(sub.wording))
	o.bag.Add(uint32(seed(kindSubForm).join(sub.exactForm)))
	o.bag.Add(uint32(seed(kindSubLength).number(coarse(sub.length)).number(sub.oddness())))
	o.bag.Add(uint32(seed(kindBothOddness).number(sub.oddness() / 2).number(label.oddness() / 2)))
	o.bag.Add(uint32(seed(kindBothForms).join(sub.form).join(label.form)))
}

func (o outliner) resemblance(match lookalike.Match) {
	how := seed(kindResemblance).number(int(match.Kind)).flag(match.InSubdomain)
	strength := how.flag(match.Brand.Ordinary).number(min(len(match.Brand.Name), 8))
	o.crossed(how.flag(match.Brand.Ordinary || len(match.Brand.Name) < 5))
	o.bag.Add(uint32(strength))
	o.bag.Add(uint32(strength.flag(match.Lured).flag(match.Close)))
	if !match.Brand.Protected {
		o.bag.Add(uint32(how.text(match.Brand.Name)))
		o.bag.Add(uint32(seed(kindBrand).text(match.Brand.Name)))
	}
}

// coarse keeps small counts exact and groups larger ones.
func coarse(count int) int {
	switch {
	case count < 12:
		return count
	case count < 28:
		return 6 + count/2
	}
	return min(17+count/8, 26)
}
