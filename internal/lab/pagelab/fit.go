package pagelab

import (
	"math"

	"phishguard/classifier/page"
)

// sweeps is enough for the weights to settle to three decimals.
const sweeps = 150

// example is one row of a regression.
type example struct {
	signals page.Signals
	phish   bool
	weight  float64
}

// problem is a logistic regression in which each weight is drawn towards a
// prior and keeps that prior's sign. With so few real kits, the sign is what
// stops an accident of the data from becoming a way through.
type problem struct {
	examples []example
	free     []page.Signal
	// stiffness is how many examples' worth of pull the priors have.
	stiffness float64
	// ownBias adds a bias that is fitted and then dropped.
	ownBias bool
}

type entry struct {
	row      int
	strength float64
}

// fit moves the free weights, one at a time, by Newton's method.
func (p problem) fit(weights page.Signals) page.Signals {
	odds := make([]float64, len(p.examples))
	columns := make([][]entry, len(p.free))
	var everyRow []entry
	for row := range p.examples {
		signals := &p.examples[row].signals
		odds[row], everyRow = signals.Dot(&weights), append(everyRow, entry{row, 1})
		for i, signal := range p.free {
			if signals[signal] != 0 {
				columns[i] = append(columns[i], entry{row, signals[signal]})
			}
		}
	}
	start := weights
	for range sweeps {
		if p.ownBias {
			shift(odds, everyRow, p.step(odds, everyRow, 0))
		}
		for i, signal := range p.free {
			next := weights[signal] + p.step(odds, columns[i], weights[signal]-start[signal])
			if next*priors[signal] < 0 {
				next = 0
			}
			shift(odds, columns[i], next-weights[signal])
			weights[signal] = next
		}
	}
	return weights
}

// step returns the change to one weight, which has moved from its prior by drift.
func (p problem) step(odds []float64, column []entry, drift float64) float64 {
	slope, curvature := p.stiffness*drift, p.stiffness
	for _, cell := range column {
		row := &p.examples[cell.row]
		chance := 1 / (1 + math.Exp(-odds[cell.row]))
		miss := chance
		if row.phish {
			miss--
		}
		slope += row.weight * miss * cell.strength
		curvature += row.weight * chance * (1 - chance) * cell.strength * cell.strength
	}
	return max(-1, min(1, -slope/curvature))
}

func shift(odds []float64, column []entry, change float64) {
	for _, cell := range column {
		odds[cell.row] += change * cell.strength
	}
}

func signalsBetween(first, end page.Signal) (signals []page.Signal) {
	for signal := first; signal < end; signal++ {
		signals = append(signals, signal)
	}
	return signals
}
