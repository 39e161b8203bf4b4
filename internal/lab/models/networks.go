package models

import (
	"math"
	"math/rand/v2"

	"phishguard/classifier/standin"
	"phishguard/classifier/urltraits"
	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/matrix"
	"phishguard/internal/lab/neural"
)

// Logistic is a Trainer of Portable models: a network with no hidden layer.
func Logistic(rows dataset.Rows, random *rand.Rand) Model {
	network := neural.Network{neural.Dense(rows.Features.Columns, 1, random)}
	model := trainDense(network, rows, neural.Schedule{Examples: examples(rows, 30), Rate: 0.02, Decay: 0.001}, random)
	for _, weight := range model.Layers[0].Weights {
		model.Importance = append(model.Importance, math.Abs(float64(weight)))
	}
	return model
}

func perceptron(rows dataset.Rows, random *rand.Rand) Model {
	const first, second = 96, 32
	network := neural.Network{neural.Dense(rows.Features.Columns, first, random), neural.ReLU(),
		neural.Dense(first, second, random), neural.ReLU(), neural.Dense(second, 1, random)}
	return trainDense(network, rows, neural.Schedule{Examples: examples(rows, 30), Rate: 0.003, Decay: 0.1}, random)
}

func trainDense(network neural.Network, rows dataset.Rows, schedule neural.Schedule, random *rand.Rand) *Portable {
	network.Train(func(row int) matrix.Matrix {
		return matrix.Matrix{Rows: 1, Columns: rows.Features.Columns, Values: rows.Features.Row(row)}
	}, rows.Phish, schedule, random)
	return &Portable{Scorer: standin.Scorer{Layers: network.Export()}}
}

// The shape of the sequence models.
const (
	maxCharacters = 100
	embedded      = 12 // numbers for each step
	window        = 4
	filters       = 32
	units         = 24
	epochs        = 10
)

// body returns layers that take embedded steps to steps of some width.
type body func(random *rand.Rand) (layers neural.Network, width int)

func convolutional(random *rand.Rand) (neural.Network, int) {
	return neural.Network{neural.Convolution(window, embedded, 2*filters, random)}, 2 * filters
}

func recurrent(random *rand.Rand) (neural.Network, int) {
	return neural.Network{neural.LSTM(embedded, units, random)}, units
}

func convolutionalRecurrent(random *rand.Rand) (neural.Network, int) {
	return neural.Network{neural.Convolution(window, embedded, filters, random), neural.MaxPool(4), neural.ReLU(),
		neural.LSTM(filters, units, random)}, units
}

// reader is a network over a URL's characters or, where there is no URL, over the feature row.
type reader struct {
	network neural.Network
	input   matrix.Matrix
}

func sequence(middle body) Trainer {
	return func(rows dataset.Rows, random *rand.Rand) Model {
		embedding := neural.EmbedSymbols(math.MaxUint8+1, embedded, random)
		if rows.URLs == nil {
			embedding = neural.EmbedValues(max(rows.Features.Columns, window), embedded, random)
		}
		layers, width := middle(random)
		model := &reader{network: append(append(neural.Network{embedding}, layers...), neural.MaxPool(math.MaxInt32),
			neural.Dense(width, filters, random), neural.ReLU(), neural.Dense(filters, 1, random))}
		model.network.Train(func(row int) matrix.Matrix { return model.steps(rows, row) }, rows.Phish,
			neural.Schedule{Examples: examples(rows, epochs), Rate: 0.005, Decay: 0.02}, random)
		return model
	}
}

// steps returns a row as a sequence, filled with zeros to at least one window.
func (r *reader) steps(rows dataset.Rows, row int) matrix.Matrix {
	if rows.URLs == nil {
		r.input.Reset(max(rows.Features.Columns, window), 1)
		copy(r.input.Values, rows.Features.Row(row))
		return r.input
	}
	text := urltraits.Characters(rows.URLs[row])
	text = text[:min(len(text), maxCharacters)]
	// A zero before and after the text lets a filter see where it starts and ends.
	r.input.Reset(max(len(text)+2, window), 1)
	for i := range len(text) {
		r.input.Values[i+1] = float32(text[i])
	}
	return r.input
}

func (r *reader) Score(rows dataset.Rows, row int) float32 {
	return r.network.Logit(r.steps(rows, row))
}
