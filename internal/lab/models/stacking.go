package models

import (
	"math/rand/v2"

	"phishguard/classifier/standin"
	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/matrix"
	"phishguard/internal/lab/neural"
)

type stack struct {
	members []Model
	judge   *Portable
}

// stacking weighs a forest, a network and bagging by logistic regression on rows
// that they did not see, and then trains them again on all the rows.
func stacking(rows dataset.Rows, random *rand.Rand) Model {
	trainMembers := func(rows dataset.Rows) []Model {
		return []Model{randomForest(rows, random), perceptron(rows, random), bagging(rows, random)}
	}
	kept, held := rows.HoldOut(0.3, random)
	if !held.HasBothClasses() { // a handful of rows
		held = rows
	}
	model := &stack{members: trainMembers(kept)}
	opinions := matrix.New(held.Len(), len(model.members))
	for row := range held.Len() {
		copy(opinions.Row(row), model.opinions(held, row))
	}
	model.judge = Logistic(dataset.Rows{Features: opinions, Phish: held.Phish}, random).(*Portable)
	model.members = trainMembers(rows)
	return model
}

// opinions returns each member's probability, stretched to run from -1 to 1.
func (s *stack) opinions(rows dataset.Rows, row int) (opinions []float32) {
	for _, member := range s.members {
		opinions = append(opinions, float32(2*neural.Sigmoid(member.Score(rows, row))-1))
	}
	return opinions
}

func (s *stack) Score(rows dataset.Rows, row int) float32 {
	return s.judge.Logit(s.opinions(rows, row))
}

// panel is models whose probabilities are averaged.
type panel []Model

// voting joins three models that err in different ways.
func voting(rows dataset.Rows, random *rand.Rand) Model {
	return panel{gradientBoosting(rows, random), extraTrees(rows, random), perceptron(rows, random)}
}

func (p panel) Score(rows dataset.Rows, row int) float32 {
	var sum float64
	for _, member := range p {
		sum += neural.Sigmoid(member.Score(rows, row))
	}
	return standin.LogOdds(float32(sum / float64(len(p))))
}
