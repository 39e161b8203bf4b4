package learn

import (
	"iter"
	"math"
	"math/rand/v2"

	"phishguard/classifier/network"
	"phishguard/internal/lab/neural"
)

// head is network.Head in floating point.
type head struct {
	weights      [network.Slots][network.Hidden]vector
	bias, output layer
	offset       [1]float32
}

const headSize = (network.Slots*network.Width+2)*network.Hidden + 1

// parameters yields every number of the head, always in the same order.
func (h *head) parameters() iter.Seq[[]float32] {
	return func(yield func([]float32) bool) {
		for slot := range h.weights {
			for unit := range h.weights[slot] {
				if !yield(h.weights[slot][unit][:]) {
					return
				}
			}
		}
		_ = yield(h.bias[:]) && yield(h.output[:]) && yield(h.offset[:])
	}
}

func (h *head) randomize(random *rand.Rand) {
	for numbers := range h.parameters() {
		for i := range numbers {
			numbers[i] = float32(random.NormFloat64() * 0.2)
		}
	}
}

// feed adds a slot's pooled sum to the hidden layer, and returns what it fed.
func (h *head) feed(hidden *layer, slot int, sum *vector, count int) (input vector) {
	if count == 0 {
		return input
	}
	input.addScaled(neural.InverseRoot(float32(count)), sum)
	for unit := range hidden {
		hidden[unit] += h.weights[slot][unit].dot(&input)
	}
	return input
}

func (h *head) logit(hidden *layer) float32 {
	logit := h.offset[0]
	for unit, value := range hidden {
		logit += max(value, 0) * h.output[unit]
	}
	return logit
}

// backward adds the head's gradient to total, and returns that of each input.
func (h *head) backward(total *head, p *pass, gradient float32) (slopes [network.Slots]vector) {
	total.offset[0] += gradient
	for unit, value := range p.hidden {
		if value <= 0 {
			continue
		}
		slope := gradient * h.output[unit]
		total.output[unit] += gradient * value
		total.bias[unit] += slope
		for slot := range slopes {
			if len(p.rows[slot]) > 0 {
				slopes[slot].addScaled(slope, &h.weights[slot][unit])
				total.weights[slot][unit].addScaled(slope, &p.inputs[slot])
			}
		}
	}
	return slopes
}

// optimizer gathers the head's gradient over a batch of examples.
type optimizer struct {
	adam     *neural.Adam
	gradient head
	examples int
	flat     []float32
}

const headRate, weightDecay = 0.001, 0.02

// step counts an example, and moves the head once there is a batch of them.
func (o *optimizer) step(h *head, pace float32) {
	const batch = 64
	if o.examples++; o.examples%batch != 0 {
		return
	}
	o.flat = o.flat[:0]
	for numbers := range o.gradient.parameters() {
		o.flat = append(o.flat, numbers...)
	}
	o.gradient = head{}
	at := 0
	for numbers := range h.parameters() {
		o.adam.Step(at, numbers, o.flat[at:][:len(numbers)], headRate*pace)
		at += len(numbers)
	}
}

func fixed(value, one, limit float32) int32 {
	return int32(math.Round(float64(min(max(value*one, -limit), limit))))
}

// Quantize returns the network in integers.
func (l *Learner) Quantize() network.Network {
	const weightLimit = network.MaxWeight * network.WeightOne
	n := network.Network{Embeddings: make([]byte, 0, len(l.embeddings)*network.Width)}
	for _, row := range l.embeddings {
		for _, value := range row {
			n.Embeddings = append(n.Embeddings, byte(fixed(value, network.EmbeddingOne, math.MaxInt8)+network.EmbeddingZero))
		}
	}
	for unit := range network.Hidden {
		for slot := range network.Slots {
			for i, value := range l.head.weights[slot][unit] {
				n.Head.Weights[slot][unit][i] = int16(fixed(value, network.WeightOne, weightLimit))
			}
		}
		n.Head.Bias[unit] = fixed(l.head.bias[unit], network.HiddenOne, 1<<29)
		n.Head.Output[unit] = int16(fixed(l.head.output[unit], network.WeightOne, math.MaxInt16))
	}
	n.Head.Offset = fixed(l.head.offset[0], network.LogitOne, 1<<29)
	return n
}

// Resume returns a learner that starts from a trained network.
func Resume(n *network.Network, random *rand.Rand) *Learner {
	l := New(len(n.Embeddings)/network.Width, random)
	for row := range l.embeddings {
		for i := range network.Width {
			l.embeddings[row][i] = (float32(n.Embeddings[row*network.Width+i]) - network.EmbeddingZero) / network.EmbeddingOne
		}
	}
	for unit := range network.Hidden {
		for slot := range network.Slots {
			for i, value := range n.Head.Weights[slot][unit] {
				l.head.weights[slot][unit][i] = float32(value) / network.WeightOne
			}
		}
		l.head.bias[unit] = float32(n.Head.Bias[unit]) / network.HiddenOne
		l.head.output[unit] = float32(n.Head.Output[unit]) / network.WeightOne
	}
	l.head.offset[0] = float32(n.Head.Offset) / network.LogitOne
	return l
}
