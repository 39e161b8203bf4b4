package train

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
)

// deck deals items in proportion to their weights. Like cards, they are dealt in
// shuffled rounds, which covers them more evenly than independent draws would.
type deck[T any] struct {
	items   []T
	weights []float64
	total   float64
	round   []int32
}

func (d *deck[T]) add(item T, weight float64) {
	d.items, d.weights, d.total = append(d.items, item), append(d.weights, weight), d.total+weight
}

func (d *deck[T]) empty() bool { return d.total == 0 }

// deal returns the next item, or the zero value if there are none.
func (d *deck[T]) deal(random *rand.Rand) (item T) {
	if d.empty() {
		return item
	}
	for len(d.round) == 0 {
		for i, weight := range d.weights {
			for range int(weight/d.total*float64(len(d.items)) + random.Float64()) {
				d.round = append(d.round, int32(i))
			}
		}
		random.Shuffle(len(d.round), func(i, j int) { d.round[i], d.round[j] = d.round[j], d.round[i] })
	}
	last := len(d.round) - 1
	item, d.round = d.items[d.round[last]], d.round[:last]
	return item
}

// deckOf makes a deck of a map's keys, in an order that does not vary.
func deckOf[T cmp.Ordered](counts map[T]float64, weight func(key T, count float64) float64) (d deck[T]) {
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if w := weight(key, counts[key]); w > 0 {
			d.add(key, w)
		}
	}
	return d
}
