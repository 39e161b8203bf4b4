package models

import (
	"math"
	"math/rand/v2"
	"slices"

	"phishguard/classifier/standin"
	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/matrix"
	"phishguard/internal/lab/neural"
)

// Neighbours finds the nearest rows of a matrix. It serves one goroutine.
type Neighbours struct {
	points    *matrix.Points
	distances []float32
	nearest   []int
}

// NewNeighbours prepares a matrix's rows.
func NewNeighbours(m matrix.Matrix) *Neighbours {
	return &Neighbours{points: matrix.NewPoints(m), distances: make([]float32, m.Rows)}
}

// Nearest returns, nearest first, at most so many of the rows that are eligible.
// The result is valid until the next call.
func (n *Neighbours) Nearest(query []float32, count int, eligible func(row int) bool) []int {
	n.points.Distances(n.distances, query)
	n.nearest = n.nearest[:0]
	farthest := float32(math.Inf(1))
	for row, distance := range n.distances {
		if distance >= farthest || !eligible(row) {
			continue
		}
		at := len(n.nearest)
		for at > 0 && n.distances[n.nearest[at-1]] > distance {
			at--
		}
		if n.nearest = slices.Insert(n.nearest, at, row); len(n.nearest) >= count {
			n.nearest = n.nearest[:count]
			farthest = n.distances[n.nearest[count-1]]
		}
	}
	return n.nearest
}

type neighbourVote struct {
	*Neighbours
	phish []bool
	count int
}

// nearestNeighbours weighs votes by nearness. Training rows, each left out in
// turn, choose how many neighbours vote.
func nearestNeighbours(rows dataset.Rows, random *rand.Rand) Model {
	const probes = 1000
	counts := []int{3, 5, 9, 15}
	model := &neighbourVote{Neighbours: NewNeighbours(rows.Features), phish: rows.Phish}
	misses := make([]int, len(counts))
	for _, probe := range rows.Sample(probes, random) {
		nearest := model.Nearest(rows.Features.Row(probe), slices.Max(counts), func(row int) bool { return row != probe })
		for i, count := range counts {
			if model.vote(nearest[:min(count, len(nearest))]) > 0 != rows.Phish[probe] {
				misses[i]++
			}
		}
	}
	model.count = counts[slices.Index(misses, slices.Min(misses))]
	return model
}

func (v *neighbourVote) vote(nearest []int) float32 {
	const touching = 1e-3 // well above the rounding of a distance
	var phish, all float32
	for _, row := range nearest {
		weight := neural.InverseRoot(max(v.distances[row], touching))
		phish, all = phish+weight*neural.Target(v.phish[row]), all+weight
	}
	return standin.LogOdds(phish / all)
}

func (v *neighbourVote) Score(rows dataset.Rows, row int) float32 {
	return v.vote(v.Nearest(rows.Features.Row(row), v.count, func(int) bool { return true }))
}
