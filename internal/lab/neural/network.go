// Package neural owns the core of every network that phishlab trains: the
// optimiser and the loss, and layers with their gradients.
package neural

import (
	"math/rand/v2"
	"slices"

	"phishguard/internal/lab/matrix"
)

// Layer maps one example, a matrix with a row for each step of a sequence. What
// it returns is valid until its next call.
type Layer interface {
	forward(input matrix.Matrix) matrix.Matrix
	// backward takes the loss's slope at the last output, adds to the gradients
	// of the layer's parameters, and returns the slope at the input if wanted.
	backward(slope matrix.Matrix, wanted bool) matrix.Matrix
	parameters() []*parameter
}

// parameter is weights and the gradient that has gathered for them.
type parameter struct {
	matrix.Matrix
	gradient matrix.Matrix
}

func newParameter(rows, columns int, deviation float32, random *rand.Rand) *parameter {
	p := &parameter{matrix.New(rows, columns), matrix.New(rows, columns)}
	for i := range p.Values {
		p.Values[i] = float32(random.NormFloat64()) * deviation
	}
	return p
}

// buffers are what a layer keeps between its two passes.
type buffers struct{ input, output, slope matrix.Matrix }

// Network is layers that end in one logit. It serves one goroutine.
type Network []Layer

// Logit scores one example.
func (n Network) Logit(input matrix.Matrix) float32 {
	for _, layer := range n {
		input = layer.forward(input)
	}
	return input.Values[0]
}

func (n Network) backward(slope matrix.Matrix) {
	for i, layer := range slices.Backward(n) {
		slope = layer.backward(slope, i > 0)
	}
}

func (n Network) parameters() (all []*parameter, size int) {
	for _, layer := range n {
		for _, p := range layer.parameters() {
			all, size = append(all, p), size+len(p.Values)
		}
	}
	return all, size
}

// Schedule says how long and how fast a network learns.
type Schedule struct {
	// Examples is how many are shown, over all epochs.
	Examples int
	// Rate is the first learning rate. It falls evenly to 0.
	Rate, Decay float32
}

// Train fits the network to labelled inputs, in shuffled batches.
func (n Network) Train(input func(row int) matrix.Matrix, labels []bool, schedule Schedule, random *rand.Rand) {
	const batch, warmUp = 32, 1000
	parameters, size := n.parameters()
	optimizer, slope := NewAdam(size, schedule.Decay), matrix.New(1, 1)
	var order []int
	for shown := 1; shown <= schedule.Examples; shown++ {
		if len(order) == 0 {
			order = random.Perm(len(labels))
		}
		row := order[0]
		order = order[1:]
		if slope.Values[0] = Thinned(Slope(n.Logit(input(row)), labels[row]), random); slope.Values[0] != 0 {
			n.backward(slope)
		}
		if shown%batch == 0 {
			rate := schedule.Rate * min(float32(shown)/warmUp, 1-float32(shown)/float32(schedule.Examples))
			first := 0
			for _, p := range parameters {
				optimizer.Step(first, p.Values, p.gradient.Values, rate)
				first += len(p.Values)
			}
		}
	}
}

// Thinned returns 0 for most small slopes and enlarges the rest to match, which
// saves the backward pass for most of the examples that are already learned.
func Thinned(slope float32, random *rand.Rand) float32 {
	const small = 0.05
	size := max(slope, -slope)
	switch {
	case size >= small:
		return slope
	case random.Float32()*small >= size:
		return 0
	}
	return slope * (small / size)
}
