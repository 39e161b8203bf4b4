package learn

import "phishguard/internal/lab/neural"

// Kind is a sort of Goal.
type Kind uint8

// The kinds. The last three concern the Goal's Logit.
const (
	Negative Kind = iota
	Positive
	AtMost
	AtLeast
	Match
)

// Goal is what an example's logit should be.
type Goal struct {
	Kind  Kind
	Logit float32
}

// gradient returns the slope of the goal's loss at a logit.
func (g Goal) gradient(logit float32) float32 {
	// Bounds are aimed past, so that they still hold after rounding and recalibration.
	const margin = 1
	switch g.Kind {
	case Negative:
		return float32(neural.Sigmoid(logit))
	case Positive:
		return float32(neural.Sigmoid(logit)) - 1
	case AtMost:
		return min(max(logit-g.Logit+margin, 0), 1)
	case AtLeast:
		return max(min(logit-g.Logit-margin, 0), -1)
	}
	return min(max(logit-g.Logit, -1), 1)
}
