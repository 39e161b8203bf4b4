package models

import (
	"math"
	"math/rand/v2"

	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/tree"
)

// CoarseBins is how finely a feature is cut where its values are counted.
const CoarseBins = 16

// Tally counts the rows of each class.
type Tally struct{ Phish, Honest float64 }

// Tallies counts the classes in each bin of one of the binned columns.
func Tallies(binned tree.Binned, column int, phish []bool) []Tally {
	tallies := make([]Tally, len(binned.Edges[column])+1)
	for row, bin := range binned.Columns[column] {
		if phish[row] {
			tallies[bin].Phish++
		} else {
			tallies[bin].Honest++
		}
	}
	return tallies
}

type bayes struct {
	prior float32
	edges []tree.Edges
	// evidence has the log-likelihood ratio of each bin of each feature.
	evidence [][]float32
}

// naiveBayes counts binned values, since flags and counts are far from Gaussian.
func naiveBayes(rows dataset.Rows, _ *rand.Rand) Model {
	binned := tree.NewBinned(rows.Features, CoarseBins)
	phish, honest := float64(rows.Positives()), float64(rows.Len()-rows.Positives())
	model := &bayes{float32(math.Log(phish / honest)), binned.Edges, make([][]float32, len(binned.Edges))}
	for column := range binned.Edges {
		tallies := Tallies(binned, column, rows.Phish)
		bins := float64(len(tallies))
		for _, tally := range tallies {
			ratio := (tally.Phish + 1) / (phish + bins) * (honest + bins) / (tally.Honest + 1)
			model.evidence[column] = append(model.evidence[column], float32(math.Log(ratio)))
		}
	}
	return model
}

func (b *bayes) Score(rows dataset.Rows, row int) float32 {
	logit := b.prior
	for column, value := range rows.Features.Row(row) {
		logit += b.evidence[column][b.edges[column].Bin(value)]
	}
	return logit
}
