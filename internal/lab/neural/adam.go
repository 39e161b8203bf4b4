package neural

import "math"

// Adam is the Adam optimiser with decoupled weight decay.
type Adam struct {
	decay            float32
	momentum, square []float32
}

// NewAdam returns an optimiser for so many weights.
func NewAdam(weights int, decay float32) *Adam {
	return &Adam{decay, make([]float32, weights), make([]float32, weights)}
}

// Step moves weights against their gradients, and clears those. The weights are
// a stretch of all that the optimiser serves, which starts at first.
func (a *Adam) Step(first int, weights, gradients []float32, rate float32) {
	const smoothing, squareSmoothing, tiny = 0.1, 0.002, 1e-6
	momentum, square := a.momentum[first:][:len(weights)], a.square[first:][:len(weights)]
	for i, weight := range weights {
		// Adding tiny keeps an idle unit's averages out of the slow subnormal range.
		gradient := gradients[i] + tiny
		momentum[i] += smoothing * (gradient - momentum[i])
		square[i] += squareSmoothing * (gradient*gradient - square[i])
		weights[i] -= rate * (momentum[i]*InverseRoot(square[i]+tiny) + a.decay*weight)
	}
	clear(gradients)
}

// InverseRoot returns 1 over the square root of x.
func InverseRoot(x float32) float32 { return 1 / float32(math.Sqrt(float64(x))) }

// Sigmoid returns the probability that a logit stands for.
func Sigmoid(logit float32) float64 { return 1 / (1 + math.Exp(-float64(logit))) }

// Target returns the probability that a model should give to a label.
func Target(positive bool) float32 {
	if positive {
		return 1
	}
	return 0
}

// Loss returns the cross-entropy of a logit.
func Loss(logit float32, positive bool) float64 {
	against := float64(logit)
	if positive {
		against = -against
	}
	return max(against, 0) + math.Log1p(math.Exp(-math.Abs(against)))
}

// Slope returns the derivative of Loss.
func Slope(logit float32, positive bool) float32 { return float32(Sigmoid(logit)) - Target(positive) }
