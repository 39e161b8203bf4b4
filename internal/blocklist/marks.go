package blocklist

import (
	"math/bits"

	"phishguard/internal/blocklist/format"
)

// ranks is a set of the kinds of rule that apply. The highest decides.
type ranks uint8

const (
	rankBlock ranks = 1 << iota
	rankException
	rankImportantBlock
	rankImportantException
	rankBits = iota
)

func rankOf(rule *format.Rule) ranks {
	rank := rankBlock
	if rule.Important {
		rank = rankImportantBlock
	}
	if rule.Exception {
		rank <<= 1
	}
	return rank
}

func (r ranks) blocks() bool { return bits.Len8(uint8(r))%2 == 1 }

// marks are the ranks of the rules on one entry: those on the entry itself in
// the low half, and those on what is below it in the high half.
type marks uint8

func marksOf(rank ranks, reach format.Reach) (m marks) {
	if reach&format.Self != 0 {
		m = marks(rank)
	}
	if reach&format.Below != 0 {
		m |= marks(rank) << rankBits
	}
	return m
}

func (m marks) self() ranks  { return ranks(m) & (1<<rankBits - 1) }
func (m marks) below() ranks { return ranks(m) >> rankBits }
