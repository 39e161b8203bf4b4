package features

// hash is a feature under construction, in the manner of FNV-1a.
type hash uint32

// kind keeps features of different meaning apart.
type kind uint8

const (
	kindGram kind = iota
	kindConsonants
	kindWord
	kindFormGram
	kindAddress
	kindShared
	kindSuffix
	kindPlatform
	kindDepth
	kindLength
	kindCounts
	kindForm
	kindExactForm
	kindWording
	kindOddness
	kindStrays
	kindRepeats
	kindOpening
	kindClosing
	kindSubWording
	kindSubForm
	kindSubLength
	kindBothOddness
	kindBothForms
	kindResemblance
	kindBrand
	kindRarity
	kindPathGram
	kindStep
	kindStepPair
	kindStepForm
	kindPathWord
)

func seed(k kind) hash { return hash(k+1) * 0x9E3779B1 }

func (h hash) add(b byte) hash { return (h ^ hash(b)) * 0x01000193 }

func (h hash) number(n int) hash { return h.join(hash(n)) }

func (h hash) join(other hash) hash { return (h ^ h>>13 + other + 1) * 0x85EBCA6B }

func (h hash) flag(set bool) hash {
	if set {
		return h.add(1)
	}
	return h.add(2)
}

func (h hash) text(text string) hash {
	for i := range len(text) {
		h = h.add(text[i])
	}
	return h
}
