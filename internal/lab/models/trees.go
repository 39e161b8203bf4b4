package models

import (
	"math"
	"math/rand/v2"

	"phishguard/classifier/standin"
	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/neural"
	"phishguard/internal/lab/tree"
)

// Forest is full-grown trees that vote.
type Forest struct {
	Trees int
	// AllFeatures lets each split choose among them all, and not among a root's worth.
	AllFeatures bool
	// Bootstrap gives each tree rows that are drawn with replacement.
	Bootstrap  bool
	RandomCuts bool
}

var (
	decisionTree = Forest{Trees: 1, AllFeatures: true}.Train
	randomForest = Forest{Trees: 100, Bootstrap: true}.Train
	extraTrees   = Forest{Trees: 100, RandomCuts: true}.Train
	bagging      = Forest{Trees: 30, AllFeatures: true, Bootstrap: true}.Train
)

// Train is a Trainer of Portable models.
func (f Forest) Train(rows dataset.Rows, random *rand.Rand) Model {
	options := tree.Options{MinLeaf: 1, Features: rows.Features.Columns, RandomCuts: f.RandomCuts}
	if !f.AllFeatures {
		options.Features = int(math.Sqrt(float64(options.Features)))
	}
	builder := tree.NewBuilder(rows.Features, options, random)
	model := &Portable{standin.Scorer{Vote: true}, builder.Gains}
	draws := make([]float32, rows.Len())
	var samples []tree.Sample
	for range f.Trees {
		clear(draws)
		for row := range draws {
			if f.Bootstrap {
				row = random.IntN(len(draws))
			}
			draws[row]++
		}
		samples = appendWeighted(samples[:0], rows.Phish, draws)
		model.Trees = append(model.Trees, builder.Grow(samples))
	}
	return model
}

func appendWeighted(samples []tree.Sample, phish []bool, weights []float32) []tree.Sample {
	for row, weight := range weights {
		if weight > 0 {
			samples = append(samples, tree.Sample{Row: int32(row), Pull: weight * neural.Target(phish[row]), Weight: weight})
		}
	}
	return samples
}

// adaBoost is discrete AdaBoost over trees of eight leaves.
func adaBoost(rows dataset.Rows, random *rand.Rand) Model {
	const rounds, leaves, leastError = 100, 8, 1e-6
	builder := tree.NewBuilder(rows.Features, tree.Options{Leaves: leaves, MinLeaf: 1, Features: rows.Features.Columns}, random)
	model := &Portable{Importance: builder.Gains}
	weights, wrong := make([]float32, rows.Len()), make([]bool, rows.Len())
	for row := range weights {
		weights[row] = 1
	}
	var samples []tree.Sample
	for range rounds {
		samples = appendWeighted(samples[:0], rows.Phish, weights)
		weak := builder.Grow(samples)
		var missed, total float64
		for row, weight := range weights {
			total += float64(weight)
			if wrong[row] = weak.Leaf(rows.Features.Row(row)) > 0.5 != rows.Phish[row]; wrong[row] {
				missed += float64(weight)
			}
		}
		share := max(missed/total, leastError)
		say := math.Log((1 - share) / share)
		model.Trees = append(model.Trees, mapLeaves(weak, func(value float32) float32 { return float32(say) * (2*neural.Target(value > 0.5) - 1) }))
		if share == leastError || share >= 0.5 {
			break
		}
		// The rows that were missed now weigh as much as the rest.
		for row := range weights {
			if wrong[row] {
				weights[row] /= float32(2 * share)
			} else {
				weights[row] /= float32(2 * (1 - share))
			}
		}
	}
	return model
}

func mapLeaves(grown standin.Tree, change func(float32) float32) standin.Tree {
	for i, node := range grown {
		if node.Left == 0 {
			grown[i].Value = change(node.Value)
		}
	}
	return grown
}
