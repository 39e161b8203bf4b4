package neural

import (
	"math/rand/v2"

	"phishguard/internal/lab/matrix"
)

// lstm is a long short-term memory that puts out its state at every step.
type lstm struct {
	units     int
	fromInput *dense
	fromState *parameter
	// states and cells have a first row of zeros, for before the first step.
	states, cells, squashedCells, gates matrix.Matrix
	gateSlopes, carried                 matrix.Matrix
}

// LSTM returns a recurrent layer of so many units.
func LSTM(inputs, units int, random *rand.Rand) Layer {
	l := &lstm{units: units, fromInput: Dense(inputs, 4*units, random).(*dense),
		fromState: newParameter(units, 4*units, InverseRoot(float32(units))/2, random)}
	// It starts out remembering, or no gradient would reach the early steps.
	_, keep, _, _ := l.split(l.fromInput.bias.Values)
	for i := range keep {
		keep[i] = 2
	}
	return l
}

func (l *lstm) split(gates []float32) (admit, keep, show, news []float32) {
	n := l.units
	return gates[:n], gates[n : 2*n], gates[2*n : 3*n], gates[3*n:]
}

func (l *lstm) forward(input matrix.Matrix) matrix.Matrix {
	l.gates = l.fromInput.forward(input)
	l.states.Reset(input.Rows+1, l.units)
	l.cells.Reset(input.Rows+1, l.units)
	l.squashedCells.Reset(input.Rows, l.units)
	for step := range input.Rows {
		gates := l.gates.Row(step)
		l.fromState.AddRows(gates, l.states.Row(step))
		for i, sum := range gates[:3*l.units] {
			gates[i] = 0.5 + 0.5*tanh(0.5*sum)
		}
		admit, keep, show, news := l.split(gates)
		before, cell, squashed, state := l.cells.Row(step), l.cells.Row(step+1), l.squashedCells.Row(step), l.states.Row(step+1)
		for i := range news {
			news[i] = tanh(news[i])
			cell[i] = keep[i]*before[i] + admit[i]*news[i]
		}
		for i := range cell {
			squashed[i] = tanh(cell[i])
			state[i] = show[i] * squashed[i]
		}
	}
	return matrix.Matrix{Rows: input.Rows, Columns: l.units, Values: l.states.Values[l.units:]}
}

func (l *lstm) backward(slope matrix.Matrix, wanted bool) matrix.Matrix {
	l.gateSlopes.Reset(slope.Rows, 4*l.units)
	l.carried.Reset(2, l.units)
	atState, atCell := l.carried.Row(0), l.carried.Row(1)
	for step := slope.Rows - 1; step >= 0; step-- {
		admit, keep, show, news := l.split(l.gates.Row(step))
		atAdmit, atKeep, atShow, atNews := l.split(l.gateSlopes.Row(step))
		before, squashed := l.cells.Row(step), l.squashedCells.Row(step)
		for i, direct := range slope.Row(step) {
			state := direct + atState[i]
			cell := atCell[i] + state*show[i]*(1-squashed[i]*squashed[i])
			atShow[i] = state * squashed[i] * show[i] * (1 - show[i])
			atAdmit[i] = cell * news[i] * admit[i] * (1 - admit[i])
			atKeep[i] = cell * before[i] * keep[i] * (1 - keep[i])
			atNews[i] = cell * admit[i] * (1 - news[i]*news[i])
			atState[i], atCell[i] = 0, cell*keep[i]
		}
		l.fromState.gradient.AddOuter(l.states.Row(step), l.gateSlopes.Row(step))
		l.fromState.AddDots(atState, l.gateSlopes.Row(step))
	}
	return l.fromInput.backward(l.gateSlopes, wanted)
}

func (l *lstm) parameters() []*parameter { return append(l.fromInput.parameters(), l.fromState) }

// tanh is Lambert's continued fraction, cut where it is within 0.0001. math.Tanh
// would take most of the training time.
func tanh(x float32) float32 {
	const saturated = 4.97
	if x > saturated {
		x = saturated
	} else if x < -saturated {
		x = -saturated
	}
	square := x * x
	return x * (135135 + square*(17325+square*(378+square))) / (135135 + square*(62370+square*(3150+square*28)))
}
