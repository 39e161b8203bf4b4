package models

import (
	"math"
	"math/rand/v2"

	"phishguard/classifier/standin"
	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/neural"
	"phishguard/internal/lab/tree"
)

// gradientBoosting adds trees by Newton steps. Held-out rows choose how many.
func gradientBoosting(rows dataset.Rows, random *rand.Rand) Model {
	const fewestRounds, mostRounds, patience = 50, 1000, 40
	kept, held := rows.HoldOut(0.2, random)
	trial, logits := newBooster(kept, random), make([]float32, held.Len())
	rounds, lowest := 0, math.Inf(1)
	for round := 1; round <= min(rounds+patience, mostRounds); round++ {
		addLeaves(logits, trial.grow(), held)
		if loss := Loss(logits, held.Phish); loss < lowest*0.9999 {
			rounds, lowest = round, loss
		}
	}
	final := newBooster(rows, random)
	model := &Portable{Importance: final.builder.Gains}
	// All the rows bear more trees than four fifths of them did.
	for range max(rounds*5/4, fewestRounds) {
		model.Trees = append(model.Trees, final.grow())
	}
	return model
}

type booster struct {
	rows    dataset.Rows
	builder *tree.Builder
	random  *rand.Rand
	logits  []float32
	samples []tree.Sample
}

func newBooster(rows dataset.Rows, random *rand.Rand) *booster {
	options := tree.Options{Leaves: 48, MinLeaf: min(5, 1+rows.Len()/100), Shrinkage: 1,
		Features: int(math.Ceil(1.5 * math.Sqrt(float64(rows.Features.Columns))))}
	return &booster{rows: rows, builder: tree.NewBuilder(rows.Features, options, random), random: random, logits: make([]float32, rows.Len())}
}

func (b *booster) grow() standin.Tree {
	// Rows that are already well fitted are drawn only now and then, and weigh more when they are.
	const rate, wellFitted = 0.08, 0.01
	b.samples = b.samples[:0]
	for row, logit := range b.logits {
		probability := float32(neural.Sigmoid(logit))
		pull := neural.Target(b.rows.Phish[row]) - probability
		chance := min(max(pull/wellFitted, -pull/wellFitted, 0.1), 1)
		if len(b.samples) == 0 || b.random.Float32() < chance {
			b.samples = append(b.samples, tree.Sample{Row: int32(row), Pull: pull / chance, Weight: probability * (1 - probability) / chance})
		}
	}
	grown := mapLeaves(b.builder.Grow(b.samples), func(step float32) float32 { return rate * step })
	addLeaves(b.logits, grown, b.rows)
	return grown
}

func addLeaves(logits []float32, grown standin.Tree, rows dataset.Rows) {
	for row := range logits {
		logits[row] += grown.Leaf(rows.Features.Row(row))
	}
}
