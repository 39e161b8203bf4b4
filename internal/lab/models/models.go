// Package models owns the detectors that phishlab compares. Each is a function
// that trains on prepared rows, and makes every choice from those rows alone.
package models

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"phishguard/classifier/standin"
	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/neural"
)

// Model is a trained detector. It serves one goroutine.
type Model interface {
	// Score returns how strongly one of the rows looks like phishing. Above 0, it is called so.
	Score(rows dataset.Rows, row int) float32
}

// Trainer makes a model.
type Trainer func(rows dataset.Rows, random *rand.Rand) Model

// Kind is a named way to make a model.
type Kind struct {
	Name  string
	Train Trainer
	// Saves is whether its models are Portable.
	Saves bool
}

// Shipped is the name of the built-in model, which is measured as it is and needs URLs.
const Shipped = "shipped"

// Kinds lists every model that is trained, in the order of reports.
var Kinds = []Kind{
	{"logistic-regression", Logistic, true},
	{"naive-bayes", naiveBayes, false},
	{"knn", nearestNeighbours, false},
	{"decision-tree", decisionTree, true},
	{"random-forest", randomForest, true},
	{"extra-trees", extraTrees, true},
	{"bagging", bagging, true},
	{"adaboost", adaBoost, true},
	{"gradient-boosting", gradientBoosting, true},
	{"svm", supportVectors, false},
	{"mlp", perceptron, true},
	{"cnn", sequence(convolutional), false},
	{"lstm", sequence(recurrent), false},
	{"cnn-lstm", sequence(convolutionalRecurrent), false},
	{"stacking", stacking, false},
	{"voting", voting, false},
	{"phishguard", ownNetwork, false},
}

// Names returns the name of each of the Kinds.
func Names() (names []string) {
	for _, kind := range Kinds {
		names = append(names, kind.Name)
	}
	return names
}

// Find returns the kind of a name.
func Find(name string) (Kind, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == Shipped {
		return Kind{Name: Shipped, Train: shipped}, nil
	}
	at := slices.Index(Names(), name)
	if at < 0 {
		return Kind{}, fmt.Errorf("there is no model %q; choose from %s, %s", name, strings.Join(Names(), ", "), Shipped)
	}
	return Kinds[at], nil
}

// Portable is a model that the daemon can run.
type Portable struct {
	standin.Scorer
	// Importance is how much each feature counts, or nil if the model cannot say.
	Importance []float64
}

// Score implements Model.
func (p *Portable) Score(rows dataset.Rows, row int) float32 { return p.Logit(rows.Features.Row(row)) }

// Scores scores every row.
func Scores(model Model, rows dataset.Rows) []float32 {
	scores := make([]float32, rows.Len())
	for row := range scores {
		scores[row] = model.Score(rows, row)
	}
	return scores
}

// Loss returns the summed cross-entropy of logits.
func Loss(logits []float32, phish []bool) (sum float64) {
	for row, logit := range logits {
		sum += neural.Loss(logit, phish[row])
	}
	return sum
}

// examples returns how many examples make so many epochs, within bounds that let
// a small set converge and keep a large one from taking hours.
func examples(rows dataset.Rows, epochs int) int {
	const smallSet, largeSet, mostRepeats = 2000, 30_000, 10
	size := min(max(rows.Len(), smallSet), largeSet, mostRepeats*rows.Len())
	return max(epochs*size, 2*rows.Len())
}
