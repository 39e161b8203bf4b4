package neural

import (
	"math/rand/v2"
	"slices"

	"phishguard/classifier/standin"
	"phishguard/internal/lab/matrix"
)

// dense maps each window of consecutive steps to one step.
type dense struct {
	buffers
	window        int
	weights, bias *parameter
}

// Dense returns a fully connected layer.
func Dense(inputs, outputs int, random *rand.Rand) Layer {
	return Convolution(1, inputs, outputs, random)
}

// Convolution returns a layer that slides over the steps, of which there must
// be at least a window.
func Convolution(window, inputs, outputs int, random *rand.Rand) Layer {
	deviation := InverseRoot(float32(window * inputs))
	if outputs == 1 {
		deviation /= 10 // a first logit near 0
	}
	return &dense{window: window, weights: newParameter(window*inputs, outputs, deviation, random), bias: newParameter(1, outputs, 0, random)}
}

func (d *dense) windowAt(m matrix.Matrix, step int) []float32 {
	return m.Values[step*m.Columns:][:d.weights.Rows]
}

func (d *dense) forward(input matrix.Matrix) matrix.Matrix {
	d.input = input
	d.output.Reset(input.Rows-d.window+1, d.weights.Columns)
	for step := range d.output.Rows {
		copy(d.output.Row(step), d.bias.Values)
		d.weights.AddRows(d.output.Row(step), d.windowAt(input, step))
	}
	return d.output
}

func (d *dense) backward(slope matrix.Matrix, wanted bool) matrix.Matrix {
	d.slope.Reset(d.input.Rows, d.input.Columns)
	for step := range slope.Rows {
		row := slope.Row(step)
		if !slices.ContainsFunc(row, func(value float32) bool { return value != 0 }) {
			continue // as most are, after pooling
		}
		matrix.AddScaled(d.bias.gradient.Values, 1, row)
		d.weights.gradient.AddOuter(d.windowAt(d.input, step), row)
		if wanted {
			d.weights.AddDots(d.windowAt(d.slope, step), row)
		}
	}
	return d.slope
}

func (d *dense) parameters() []*parameter { return []*parameter{d.weights, d.bias} }

// Export returns the weights of a network of Dense layers with a ReLU between them.
func (n Network) Export() (layers []standin.Layer) {
	for _, layer := range n {
		if d, isDense := layer.(*dense); isDense {
			layers = append(layers, standin.Layer{Weights: d.weights.Values, Bias: d.bias.Values})
		}
	}
	return layers
}

type rectifier struct{ buffers }

// ReLU returns a layer that turns what is negative to 0.
func ReLU() Layer { return new(rectifier) }

func (r *rectifier) forward(input matrix.Matrix) matrix.Matrix {
	r.output.Reset(input.Rows, input.Columns)
	for i, value := range input.Values {
		r.output.Values[i] = max(value, 0)
	}
	return r.output
}

func (r *rectifier) backward(slope matrix.Matrix, _ bool) matrix.Matrix {
	r.slope.Reset(slope.Rows, slope.Columns)
	for i, value := range r.output.Values {
		if value > 0 {
			r.slope.Values[i] = slope.Values[i]
		}
	}
	return r.slope
}

func (*rectifier) parameters() []*parameter { return nil }

type pool struct {
	buffers
	size    int
	winners []int // where in the input each output came from
}

// MaxPool returns a layer that keeps each column's highest value in every so many steps.
func MaxPool(size int) Layer { return &pool{size: size} }

func (p *pool) forward(input matrix.Matrix) matrix.Matrix {
	p.input, p.winners = input, p.winners[:0]
	p.output.Reset((input.Rows-1)/p.size+1, input.Columns)
	for start := 0; start < input.Rows; start += p.size {
		end := min(start+p.size, input.Rows) * input.Columns
		for column := range input.Columns {
			winner := start*input.Columns + column
			for at := winner + input.Columns; at < end; at += input.Columns {
				if input.Values[at] > input.Values[winner] {
					winner = at
				}
			}
			p.output.Values[len(p.winners)] = input.Values[winner]
			p.winners = append(p.winners, winner)
		}
	}
	return p.output
}

func (p *pool) backward(slope matrix.Matrix, _ bool) matrix.Matrix {
	p.slope.Reset(p.input.Rows, p.input.Columns)
	for i, winner := range p.winners {
		p.slope.Values[winner] = slope.Values[i]
	}
	return p.slope
}

func (*pool) parameters() []*parameter { return nil }

type symbols struct {
	buffers
	table *parameter
}

// EmbedSymbols returns a first layer whose input has a symbol's number in each step.
func EmbedSymbols(count, width int, random *rand.Rand) Layer {
	return &symbols{table: newParameter(count, width, 0.5, random)}
}

func (s *symbols) forward(input matrix.Matrix) matrix.Matrix {
	s.input = input
	s.output.Reset(input.Rows, s.table.Columns)
	for step, symbol := range input.Values {
		copy(s.output.Row(step), s.table.Row(int(symbol)))
	}
	return s.output
}

func (s *symbols) backward(slope matrix.Matrix, _ bool) matrix.Matrix {
	for step, symbol := range s.input.Values {
		matrix.AddScaled(s.table.gradient.Row(int(symbol)), 1, slope.Row(step))
	}
	return matrix.Matrix{}
}

func (s *symbols) parameters() []*parameter { return []*parameter{s.table} }

type values struct {
	buffers
	direction, origin *parameter
}

// EmbedValues returns a first layer whose input has a feature's value in each
// step. Each step has weights of its own, so later layers can tell which it is.
func EmbedValues(steps, width int, random *rand.Rand) Layer {
	return &values{direction: newParameter(steps, width, 0.5, random), origin: newParameter(steps, width, 0.2, random)}
}

func (v *values) forward(input matrix.Matrix) matrix.Matrix {
	v.input = input
	v.output.Reset(input.Rows, v.origin.Columns)
	copy(v.output.Values, v.origin.Values)
	for step, value := range input.Values {
		matrix.AddScaled(v.output.Row(step), value, v.direction.Row(step))
	}
	return v.output
}

func (v *values) backward(slope matrix.Matrix, _ bool) matrix.Matrix {
	matrix.AddScaled(v.origin.gradient.Values, 1, slope.Values)
	for step, value := range v.input.Values {
		matrix.AddScaled(v.direction.gradient.Row(step), value, slope.Row(step))
	}
	return matrix.Matrix{}
}

func (v *values) parameters() []*parameter { return []*parameter{v.direction, v.origin} }
