package tree

import (
	"math"
	"math/rand/v2"
	"testing"

	"phishguard/internal/lab/matrix"
)

func problem(random *rand.Rand, rows, columns, values int) (matrix.Matrix, []Sample) {
	m, samples := matrix.New(rows, columns), make([]Sample, rows)
	for i := range m.Values {
		m.Values[i] = float32(random.IntN(values))
	}
	for row := range samples {
		weight := float32(1 + random.IntN(3))
		samples[row] = Sample{int32(row), weight * float32(random.IntN(2)), weight}
	}
	return m, samples
}

// gini is the weighted impurity that is left when samples are grouped by a key.
func gini(samples []Sample, key func(row int) float32) (impurity float64) {
	pulls, weights := map[float32]float64{}, map[float32]float64{}
	for _, sample := range samples {
		pulls[key(int(sample.Row))] += float64(sample.Pull)
		weights[key(int(sample.Row))] += float64(sample.Weight)
	}
	for group, weight := range weights {
		impurity += pulls[group] * (1 - pulls[group]/weight)
	}
	return impurity
}

func TestStumpIsTheBestOfAllCuts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		m, samples := problem(random, 60, 4, 12)
		best := math.Inf(1)
		for column := range m.Columns {
			for cut := range 12 {
				best = min(best, gini(samples, func(row int) float32 { return min(max(m.Row(row)[column]-float32(cut), 0), 1) }))
			}
		}
		stump := NewBuilder(m, Options{Leaves: 2, MinLeaf: 1, Features: 4}, random).Grow(samples)
		if got := gini(samples, func(row int) float32 { return stump.Leaf(m.Row(row)) }); len(stump) != 3 || math.Abs(got-best) > 1e-9 {
			t.Fatalf("%d nodes leave an impurity of %g, and the best cut %g", len(stump), got, best)
		}
	}
}

func TestFullTreeFitsEveryRow(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, randomCuts := range []bool{false, true} {
		m, samples := problem(random, 800, 6, 5000)
		grown := NewBuilder(m, Options{MinLeaf: 1, Features: 2, RandomCuts: randomCuts}, random).Grow(samples)
		for _, sample := range samples {
			if got := grown.Leaf(m.Row(int(sample.Row))); got != sample.Pull/sample.Weight {
				t.Fatalf("random cuts %v: row %d gets %g", randomCuts, sample.Row, got)
			}
		}
	}
}

func TestLeavesAreFewAndLargeEnough(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	m, samples := problem(random, 500, 3, 50)
	grown := NewBuilder(m, Options{Leaves: 7, MinLeaf: 25, Features: 3}, random).Grow(samples)
	for i := range grown {
		if grown[i].Left == 0 {
			grown[i].Value = float32(i)
		}
	}
	sizes := map[float32]int{}
	for row := range m.Rows {
		sizes[grown.Leaf(m.Row(row))]++
	}
	for _, size := range sizes {
		if size < 25 || len(sizes) != 7 {
			t.Fatalf("the leaves hold %v", sizes)
		}
	}
}

func TestEdges(t *testing.T) {
	next := math.Nextafter32(1, 2)
	if edges := NewEdges([]float32{next, math.Nextafter32(next, 2)}, 4); edges.Bin(next) == edges.Bin(math.Nextafter32(next, 2)) {
		t.Error("neighbouring values share a bin")
	}
	// Most rows are 0, and that must not use up the bins of the rest.
	values := make([]float32, 1000)
	for i := range 100 {
		values[i] = float32(i)
	}
	if edges := NewEdges(values, 8); len(edges) != 7 {
		t.Errorf("edges %v, want 7", edges)
	}
}
