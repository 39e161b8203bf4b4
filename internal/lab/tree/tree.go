// Package tree owns the one builder of decision trees. It fits weighted targets
// by least squares over histograms. For targets of 0 and 1 that is the Gini
// criterion, and for gradients weighted by curvature it is a Newton step.
package tree

import (
	"math/rand/v2"
	"slices"

	"phishguard/classifier/standin"
	"phishguard/internal/lab/matrix"
)

// Sample is a row to fit.
type Sample struct {
	Row int32
	// Pull is the row's target times its Weight.
	Pull, Weight float32
}

// Options shape a tree.
type Options struct {
	// Leaves, if not 0, is the most leaves. The best splits are then made first.
	Leaves int
	// MinLeaf is the fewest samples in a leaf.
	MinLeaf int
	// Features is how many features, of those that vary in a node, are drawn for its split.
	Features int
	// RandomCuts tries one random cut of each feature, and not all of them.
	RandomCuts bool
	// Shrinkage is added to each leaf's weight, which pulls its value towards 0.
	Shrinkage float64
}

// Builder grows trees on one matrix. It serves one goroutine.
type Builder struct {
	// Gains has, for each feature, how much its splits have lowered the loss.
	Gains []float64

	options   Options
	binned    Binned
	random    *rand.Rand
	features  []int
	histogram [MaxBins]totals
	nodes     standin.Tree
	open      []branch
	spare     []Sample
}

// NewBuilder returns a builder of trees on a matrix.
func NewBuilder(m matrix.Matrix, options Options, random *rand.Rand) *Builder {
	return &Builder{Gains: make([]float64, m.Columns), options: options, binned: NewBinned(m, MaxBins),
		random: random, features: matrix.Sequence(m.Columns)}
}

// branch is a leaf that can still be split.
type branch struct {
	node    int
	samples []Sample
	cut     cut
}

// Grow returns a tree that fits the samples, which it reorders.
func (b *Builder) Grow(samples []Sample) standin.Tree {
	b.nodes, b.open = b.nodes[:0], b.open[:0]
	b.addLeaf(samples)
	for leaves := 1; len(b.open) > 0 && leaves != b.options.Leaves; leaves++ {
		next := b.takeBranch()
		b.Gains[next.cut.feature] += next.cut.gain
		b.nodes[next.node] = standin.Node{Left: int32(len(b.nodes)), Feature: int32(next.cut.feature),
			Value: b.binned.Edges[next.cut.feature][next.cut.bin]}
		left := b.partition(next.samples, next.cut)
		b.addLeaf(next.samples[:left])
		b.addLeaf(next.samples[left:])
	}
	return slices.Clone(b.nodes)
}

func (b *Builder) takeBranch() branch {
	last := len(b.open) - 1
	chosen := last
	if b.options.Leaves > 0 {
		for i := range b.open {
			if b.open[i].cut.gain > b.open[chosen].cut.gain {
				chosen = i
			}
		}
	}
	taken := b.open[chosen]
	b.open[chosen] = b.open[last]
	b.open = b.open[:last]
	return taken
}

func (b *Builder) addLeaf(samples []Sample) {
	var all totals
	pure, first := true, samples[0]
	for _, sample := range samples {
		all.add(sample)
		pure = pure && sample.Pull*first.Weight == first.Pull*sample.Weight
	}
	b.nodes = append(b.nodes, standin.Node{Value: float32(all.pull / (all.weight + b.options.Shrinkage))})
	if pure || len(samples) < 2*b.options.MinLeaf {
		return
	}
	if best, found := b.bestCut(samples, all); found {
		b.open = append(b.open, branch{len(b.nodes) - 1, samples, best})
	}
}

// partition moves the samples that go left to the front, and counts them. It
// keeps their order, so that columns are read in one direction.
func (b *Builder) partition(samples []Sample, at cut) (left int) {
	column := b.binned.Columns[at.feature]
	b.spare = slices.Grow(b.spare[:0], len(samples))[:len(samples)]
	for i, sample := range samples {
		// Writing to both sides avoids a branch that cannot be predicted.
		samples[left], b.spare[i-left] = sample, sample
		left += int(uint32(int(column[sample.Row])-at.bin-1) >> 31)
	}
	copy(samples[left:], b.spare)
	return left
}
