package neural

import (
	"math"
	"math/rand/v2"
	"testing"

	"phishguard/classifier/standin"
	"phishguard/internal/lab/matrix"
)

func noise(rows, columns int, random *rand.Rand) matrix.Matrix {
	return newParameter(rows, columns, 1, random).Matrix
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	text := matrix.Matrix{Rows: 9, Columns: 1, Values: []float32{0, 3, 1, 4, 1, 5, 2, 6, 3}}
	for _, c := range []struct {
		name    string
		input   matrix.Matrix
		network Network
	}{
		{"linear", noise(1, 5, r), Network{Dense(5, 1, r)}},
		{"perceptron", noise(1, 5, r), Network{Dense(5, 7, r), ReLU(), Dense(7, 4, r), ReLU(), Dense(4, 1, r)}},
		{"cnn", text, Network{EmbedSymbols(7, 3, r), Convolution(3, 3, 5, r), MaxPool(99), Dense(5, 1, r)}},
		{"lstm", noise(6, 1, r), Network{EmbedValues(6, 3, r), LSTM(3, 4, r), MaxPool(99), Dense(4, 1, r)}},
		{"cnn-lstm", text, Network{EmbedSymbols(7, 3, r), Convolution(2, 3, 5, r), MaxPool(3), ReLU(), LSTM(5, 4, r), MaxPool(99), Dense(4, 1, r)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			parameters, _ := c.network.parameters()
			for _, p := range parameters {
				copy(p.Values, newParameter(p.Rows, p.Columns, 0.7, r).Values)
			}
			// The label that the network gets wrong gives the larger gradients.
			logit := c.network.Logit(c.input)
			label := logit < 0
			c.network.backward(matrix.Matrix{Rows: 1, Columns: 1, Values: []float32{Slope(logit, label)}})
			for which, p := range parameters {
				var largest float64
				for i, weight := range p.Values {
					const step = 0.002
					lossAt := func(weight float32) float64 { p.Values[i] = weight; return Loss(c.network.Logit(c.input), label) }
					want := (lossAt(weight+step) - lossAt(weight-step)) / (2 * step)
					p.Values[i], largest = weight, max(largest, math.Abs(want))
					if got := float64(p.gradient.Values[i]); math.Abs(got-want) > 0.0003+0.005*math.Abs(want) {
						t.Errorf("parameter %d, weight %d: gradient %g, and by differences %g", which, i, got, want)
					}
				}
				if largest < 0.003 {
					t.Errorf("parameter %d hardly moves the loss, so its check shows nothing", which)
				}
			}
		})
	}
}

func TestTanhIsClose(t *testing.T) {
	for x := -20.0; x < 20; x += 0.01 {
		if got := float64(tanh(float32(x))); math.Abs(got-math.Tanh(x)) > 0.0001 || math.Abs(got) > 1 {
			t.Fatalf("tanh(%g) = %g", x, got)
		}
	}
}

func TestExportScoresAsTheNetwork(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	network := Network{Dense(6, 9, r), ReLU(), Dense(9, 1, r)}
	exported := standin.Scorer{Layers: network.Export()}
	for range 50 {
		input := noise(1, 6, r)
		if got, want := exported.Logit(input.Values), network.Logit(input); math.Abs(float64(got-want)) > 1e-5 {
			t.Fatalf("exported %g, network %g", got, want)
		}
	}
}

func TestThinningKeepsTheMeanSlope(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	var sum float32
	for range 100_000 {
		sum += Thinned(-0.01, r)
	}
	if sum < -1030 || sum > -970 {
		t.Errorf("the slopes add up to %g, want about -1000", sum)
	}
}
