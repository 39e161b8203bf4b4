package models

import (
	"math"
	"math/rand/v2"

	"phishguard/classifier"
	"phishguard/classifier/network"
	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/evaluate"
	"phishguard/internal/lab/learn"
	"phishguard/internal/lab/train"
	"phishguard/internal/lab/tree"
)

type own struct {
	learner *learn.Learner
	encode  func(rows dataset.Rows, row int)
	example learn.Example
}

// ownNetwork trains the network of phishlab train from nothing, on these rows
// alone. It borrows the built-in model's word list, and knows no popular site.
func ownNetwork(rows dataset.Rows, random *rand.Rand) Model {
	const embeddings, epochs = 1 << 16, 8
	model := &own{learner: learn.New(embeddings, random)}
	shown := examples(rows, epochs)
	if rows.URLs != nil {
		encodeURL := train.NewEncoder(classifier.Embedded().File())
		model.encode = func(rows dataset.Rows, row int) { encodeURL(&model.example, rows.URLs[row]) }
		model.learner.Dropout = 0.3
	} else {
		edges := tree.NewBinned(rows.Features, CoarseBins).Edges
		model.encode = func(rows dataset.Rows, row int) { encodeRow(&model.example, edges, rows.Features.Row(row)) }
		shown *= 4 // a row has far fewer features than a URL
	}
	for done := range shown {
		row := random.IntN(rows.Len())
		model.encode(rows, row)
		model.example.Goal, model.example.Weight = learn.Goal{Kind: learn.Negative}, 1
		if rows.Phish[row] {
			model.example.Goal.Kind = learn.Positive
		}
		model.learner.Pace = 1 - float32(done)/float32(shown)
		model.learner.Learn(&model.example)
	}
	model.learner.Dropout = 0
	return model
}

// encodeRow makes a feature of each column's bin, and spreads them over the slots.
func encodeRow(example *learn.Example, edges []tree.Edges, values []float32) {
	example.Hashes, example.Ends = example.Hashes[:0], example.Ends[:0]
	for slot := range network.Slots {
		for column := slot; column < len(values); column += network.Slots {
			example.Hashes = append(example.Hashes, uint32(column*CoarseBins)+uint32(edges[column].Bin(values[column])))
		}
		example.Ends = append(example.Ends, len(example.Hashes))
	}
}

func (o *own) Score(rows dataset.Rows, row int) float32 {
	o.encode(rows, row)
	return o.learner.Logit(&o.example)
}

type builtIn struct{ *classifier.Classifier }

func shipped(dataset.Rows, *rand.Rand) Model {
	return builtIn{classifier.New(classifier.Embedded(), nil)}
}

// Score is above 0 where the default policy warns.
func (b builtIn) Score(rows dataset.Rows, row int) float32 {
	const leastShare = 1e-18
	return float32(math.Log(evaluate.WarnAt / max(1-b.ScoreURL(&rows.URLs[row]), leastShare)))
}
