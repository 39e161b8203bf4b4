package policy

import (
	"hash/maphash"
	"math"
	"sync/atomic"

	"phishguard/internal/domain"
)

// memoSets times memoWays names, 1 MiB in all, are more than an office asks
// for in an hour. A set fills one cache line.
const (
	memoSets = 1 << 14
	memoWays = 4
)

// scoreMemo remembers the scores of recent names, without a lock. A slot holds
// the score and the name's keyed hash XORed with it, so a slot that is read
// halfway through a write matches no name.
type scoreMemo struct {
	sets *[memoSets][memoWays]struct{ check, score atomic.Uint64 }
	seed maphash.Seed
}

func newScoreMemo() *scoreMemo {
	return &scoreMemo{sets: new([memoSets][memoWays]struct{ check, score atomic.Uint64 }), seed: maphash.MakeSeed()}
}

func (m *scoreMemo) get(name domain.Name, compute func(domain.Name) float64) float64 {
	hash := maphash.String(m.seed, string(name))
	set := &m.sets[hash%memoSets]
	victim := &set[hash/memoSets%memoWays]
	for way := range set {
		check, score := set[way].check.Load(), set[way].score.Load()
		if check^score == hash {
			return math.Float64frombits(score)
		}
		if check == 0 {
			victim = &set[way]
		}
	}
	score := compute(name)
	victim.score.Store(math.Float64bits(score))
	victim.check.Store(hash ^ math.Float64bits(score))
	return score
}
