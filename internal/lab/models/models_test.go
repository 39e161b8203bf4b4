package models

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/matrix"
	"phishguard/internal/weburl"
)

func makeRows(count int, random *rand.Rand, label func(a, b float32) bool) dataset.Rows {
	rows := dataset.Rows{Features: matrix.New(count, 3)}
	for i := range rows.Features.Values {
		rows.Features.Values[i] = float32(random.NormFloat64())
	}
	for row := range count {
		rows.Phish = append(rows.Phish, label(rows.Features.Row(row)[0], rows.Features.Row(row)[2]))
	}
	return rows
}

func accuracy(model Model, rows dataset.Rows) (share float64) {
	for row, score := range Scores(model, rows) {
		if score > 0 == rows.Phish[row] {
			share += 1 / float64(rows.Len())
		}
	}
	return share
}

func TestEveryModelLearns(t *testing.T) {
	for _, kind := range Kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			// Only the additive models are spared an exclusive or.
			label := func(a, b float32) bool { return a*b > 0 }
			if kind.Name == "logistic-regression" || kind.Name == "naive-bayes" {
				label = func(a, b float32) bool { return a+b > 0.5 }
			}
			random := rand.New(rand.NewPCG(1, 1))
			model := kind.Train(makeRows(400, random, label), random)
			if got := accuracy(model, makeRows(400, random, label)); got < 0.85 {
				t.Errorf("accuracy %.2f on new rows", got)
			}
			if _, portable := model.(*Portable); portable != kind.Saves {
				t.Errorf("Saves is %v", kind.Saves)
			}
		})
	}
}

func TestSequenceModelsReadTheURL(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	// The classes have the same letters in another order, and no other feature.
	urls := func(count int) dataset.Rows {
		rows := dataset.Rows{Features: matrix.New(count, 1)}
		for row := range count {
			u, _ := weburl.Parse(fmt.Sprintf("%s%d.io", []string{"login", "lingo"}[row%2], random.IntN(1000)))
			rows.URLs, rows.Phish = append(rows.URLs, u), append(rows.Phish, row%2 == 0)
		}
		return rows
	}
	for _, name := range []string{"cnn", "lstm", "cnn-lstm", "phishguard"} {
		kind, _ := Find(name)
		if got := accuracy(kind.Train(urls(30), random), urls(100)); got < 0.95 {
			t.Errorf("%s: accuracy %.2f", name, got)
		}
	}
}

func TestTwoRowsGiveFiniteScores(t *testing.T) {
	for _, values := range [][]float32{{-1, 1}, {0, 0}} {
		rows := dataset.Rows{Features: matrix.Matrix{Rows: 2, Columns: 1, Values: values}, Phish: []bool{false, true}}
		for _, kind := range Kinds {
			scores := Scores(kind.Train(rows, rand.New(rand.NewPCG(3, 3))), rows)
			if slices.ContainsFunc(scores, func(score float32) bool { return !(math.Abs(float64(score)) < 1e6) }) {
				t.Errorf("%s on %v: %v", kind.Name, values, scores)
			}
		}
	}
}

// At the optimum, a row inside the margin has the full weight, and one outside it has none.
func TestSVMIsOptimal(t *testing.T) {
	const cost, slack = 3, 0.02
	random := rand.New(rand.NewPCG(4, 4))
	rows := makeRows(300, random, func(a, b float32) bool { return a*b > float32(random.NormFloat64())/4 })
	model := solveSVM(newKernel(rows.Features, 0.5), rows.Phish, cost).(*machine)
	weights := map[float32]float32{}
	var sum float32
	for i, weight := range model.weights {
		weights[model.kernel.features.Row(i)[0]], sum = max(weight, -weight), sum+weight
	}
	if math.Abs(float64(sum)) > 0.001 {
		t.Errorf("the weights add up to %g", sum)
	}
	for row, margin := range Scores(model, rows) {
		if !rows.Phish[row] {
			margin = -margin
		}
		if weight := weights[rows.Features.Row(row)[0]]; margin < 1-slack && weight != cost || margin > 1+slack && weight != 0 {
			t.Errorf("row %d has margin %g and weight %g", row, margin, weight)
		}
	}
}
