package tree

import "math"

// totals are the sums over some samples.
type totals struct {
	pull, weight float64
	count        int
}

func (t *totals) add(sample Sample) {
	t.pull += float64(sample.Pull)
	t.weight += float64(sample.Weight)
	t.count++
}

// fit is how much of the samples' squared targets one leaf explains.
func (t totals) fit(shrinkage float64) float64 {
	const neverZero = 1e-12
	return t.pull * t.pull / (t.weight + shrinkage + neverZero)
}

// cut sends left the samples whose feature lies in a bin up to bin.
type cut struct {
	feature, bin int
	gain         float64
}

func (b *Builder) bestCut(samples []Sample, all totals) (best cut, found bool) {
	// A cut that gains nothing is still made, since the next one may.
	best.gain = -1e-9
	for drawn, varied := 0, 0; drawn < len(b.features) && varied < b.options.Features; drawn++ {
		other := drawn + b.random.IntN(len(b.features)-drawn)
		b.features[drawn], b.features[other] = b.features[other], b.features[drawn]
		feature := b.features[drawn]
		low, high := b.fillHistogram(b.binned.Columns[feature], samples)
		if low < high {
			varied++
			if bin, gain := b.scan(low, high, all); gain > best.gain {
				best, found = cut{feature, bin, gain}, true
			}
		}
		clear(b.histogram[low : high+1])
	}
	return best, found
}

// fillHistogram returns the lowest and the highest bin that it filled.
func (b *Builder) fillHistogram(column []uint8, samples []Sample) (low, high int) {
	low = MaxBins
	for _, sample := range samples {
		bin := column[sample.Row]
		b.histogram[bin].add(sample)
		low, high = min(low, int(bin)), max(high, int(bin))
	}
	return low, high
}

// scan returns the best cut of the histogram, in the middle of any empty bins.
func (b *Builder) scan(low, high int, all totals) (bin int, gain float64) {
	shrinkage, drawn := b.options.Shrinkage, -1
	if b.options.RandomCuts {
		drawn = low + b.random.IntN(high-low)
	}
	left, before, bestFit := b.histogram[low], low, math.Inf(-1)
	for next := low + 1; next <= high; next++ {
		filled := &b.histogram[next]
		if filled.count == 0 {
			continue
		}
		right := totals{all.pull - left.pull, all.weight - left.weight, all.count - left.count}
		if next > drawn && min(left.count, right.count) >= b.options.MinLeaf {
			fit := left.fit(shrinkage) + right.fit(shrinkage)
			if b.options.RandomCuts {
				return drawn, fit - all.fit(shrinkage)
			}
			if fit > bestFit {
				bin, bestFit = (before+next-1)/2, fit
			}
		}
		left, before = totals{left.pull + filled.pull, left.weight + filled.weight, left.count + filled.count}, next
	}
	return bin, bestFit - all.fit(shrinkage)
}
