// Package learn owns the training of a network.Network: the same network in
// floating point, its gradients, and the rounding to integers.
package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"phishguard/classifier/network"
	"phishguard/internal/lab/neural"
)

type (
	vector [network.Width]float32
	layer  [network.Hidden]float32
)

// lastSlot is fed step by step, and the highest logit stands.
const lastSlot = network.Slots - 1

// Example is one input and its label.
type Example struct {
	// Hashes has the features of every slot, in order.
	Hashes []uint32
	// Ends has where each slot before the last ends in Hashes, and then where
	// each step of the last slot ends.
	Ends   []int
	Goal   Goal
	Weight float32
}

// Learner is a network in training.
type Learner struct {
	// Pace scales every learning rate. It starts at 1.
	Pace float32
	// Dropout is the share of features that each example hides, so that the
	// network cannot learn a name by heart from its rarest n-grams.
	Dropout float32
	// FreezeHead leaves all but the embeddings as they are.
	FreezeHead bool

	embeddings []vector
	squares    []float32 // each row's sum of squared gradients (Adagrad)
	head       head
	optimizer  optimizer
	random     *rand.Rand
	rows       []int32 // scratch: the current example's rows
	ends       []int
}

const (
	embeddingRate = 0.06
	// firstSquares keeps a row's first small gradient from moving it a full step.
	firstSquares = 1e-4
	// A positive's first step often wins and would leave the later ones untaught,
	// so it is passed over this often.
	skipFirstStepShare = 0.7
)

// New returns an untrained network with so many rows of embeddings.
func New(rows int, random *rand.Rand) *Learner {
	l := &Learner{Pace: 1, embeddings: make([]vector, rows), squares: make([]float32, rows), random: random}
	l.optimizer.adam = neural.NewAdam(headSize, weightDecay)
	l.head.randomize(random)
	return l
}

// pass is what a forward pass leaves for the backward one.
type pass struct {
	inputs [network.Slots]vector
	rows   [network.Slots][]int32
	hidden layer
	logit  float32
}

// Learn takes one step of gradient descent.
func (l *Learner) Learn(example *Example) {
	l.chooseRows(example)
	var p pass
	l.forward(&p, example.Goal.Kind == Positive && l.random.Float32() < skipFirstStepShare)
	if gradient := neural.Thinned(example.Goal.gradient(p.logit)*example.Weight, l.random); gradient != 0 {
		l.backward(&p, gradient)
	}
}

// Logit scores an example as Learn sees it, so Dropout should be 0.
func (l *Learner) Logit(example *Example) float32 {
	l.chooseRows(example)
	var p pass
	l.forward(&p, false)
	return p.logit
}

func (l *Learner) chooseRows(example *Example) {
	l.ends = l.ends[:0]
	// Some examples hide little, so that the network also knows whole inputs.
	hide := uint32(2 * l.Dropout * l.random.Float32() * math.MaxUint32)
	noise, start := l.random.Uint32(), 0
	rows, kept := slices.Grow(l.rows[:0], len(example.Hashes))[:len(example.Hashes)], 0
	for _, end := range example.Ends {
		for _, hash := range example.Hashes[start:end] {
			rows[kept] = int32(network.Row(hash, len(l.embeddings)))
			noise = noise*1664525 + 1013904223
			kept += int((uint64(hide) - uint64(noise) - 1) >> 63) // a branch here would be unpredictable
		}
		l.ends, start = append(l.ends, kept), end
	}
	l.rows = rows
}

func (l *Learner) forward(p *pass, skipFirstStep bool) {
	shared, start := l.head.bias, 0
	for slot, end := range l.ends[:lastSlot] {
		p.rows[slot], start = l.rows[start:end], end
		var sum vector
		l.gather(&sum, p.rows[slot])
		p.inputs[slot] = l.head.feed(&shared, slot, &sum, len(p.rows[slot]))
	}
	p.hidden, p.logit = shared, l.head.logit(&shared)

	var sum vector
	first := start
	for step, end := range l.ends[lastSlot:] {
		l.gather(&sum, l.rows[start:end])
		start = end
		hidden := shared
		input := l.head.feed(&hidden, lastSlot, &sum, end-first)
		if logit := l.head.logit(&hidden); step == 0 || step == 1 && skipFirstStep || logit > p.logit {
			p.hidden, p.logit, p.inputs[lastSlot], p.rows[lastSlot] = hidden, logit, input, l.rows[first:end]
		}
	}
}

// gather sums half a row at a time, which fits in registers and lets the cache misses overlap.
func (l *Learner) gather(sum *vector, rows []int32) {
	for half := 0; half < network.Width; half += 8 {
		var a, b, c, d, e, f, g, h float32
		for _, row := range rows {
			v := (*[8]float32)(l.embeddings[row][half:])
			a, b, c, d, e, f, g, h = a+v[0], b+v[1], c+v[2], d+v[3], e+v[4], f+v[5], g+v[6], h+v[7]
		}
		for i, value := range [...]float32{a, b, c, d, e, f, g, h} {
			sum[half+i] += value
		}
	}
}

func (l *Learner) backward(p *pass, gradient float32) {
	slopes := l.head.backward(&l.optimizer.gradient, p, gradient)
	for slot, rows := range p.rows {
		if len(rows) == 0 {
			continue
		}
		slope := &slopes[slot]
		scale := neural.InverseRoot(float32(len(rows)))
		square := slope.dot(slope) * scale * scale / network.Width
		step := -embeddingRate * l.Pace * scale
		for _, row := range rows {
			l.squares[row] += square
			l.embeddings[row].addScaled(step*neural.InverseRoot(l.squares[row]+firstSquares), slope)
		}
	}
	if !l.FreezeHead {
		l.optimizer.step(&l.head, l.Pace)
	}
}

// addScaled and dot are written out because the compiler does not unroll loops.
func (v *vector) addScaled(scale float32, w *vector) {
	v[0], v[1], v[2], v[3] = v[0]+scale*w[0], v[1]+scale*w[1], v[2]+scale*w[2], v[3]+scale*w[3]
	v[4], v[5], v[6], v[7] = v[4]+scale*w[4], v[5]+scale*w[5], v[6]+scale*w[6], v[7]+scale*w[7]
	v[8], v[9], v[10], v[11] = v[8]+scale*w[8], v[9]+scale*w[9], v[10]+scale*w[10], v[11]+scale*w[11]
	v[12], v[13], v[14], v[15] = v[12]+scale*w[12], v[13]+scale*w[13], v[14]+scale*w[14], v[15]+scale*w[15]
}

func (v *vector) dot(w *vector) float32 {
	return (v[0]*w[0] + v[1]*w[1] + v[2]*w[2] + v[3]*w[3]) + (v[4]*w[4] + v[5]*w[5] + v[6]*w[6] + v[7]*w[7]) +
		(v[8]*w[8] + v[9]*w[9] + v[10]*w[10] + v[11]*w[11]) + (v[12]*w[12] + v[13]*w[13] + v[14]*w[14] + v[15]*w[15])
}
