// Package standin owns inference for a model from phishlab compare, which a
// model file may carry to be scored in place of phishguard's own network. The
// lab measures such models through this same code.
package standin

import (
	"encoding/json"
	"math"
	"slices"

	"phishguard/classifier/urltraits"
	"phishguard/internal/weburl"
)

// Model takes a URL to a logit. It is immutable and safe for concurrent use.
type Model struct {
	// Name is the model's name in phishlab compare.
	Name      string
	Recipe    urltraits.Recipe
	Transform Transform
	Scorer    Scorer
}

// Logit returns the log-odds that a URL is phishing.
func (m *Model) Logit(u weburl.URL) float32 {
	var traits, prepared [32]float32 // enough for all but TF-IDF
	return m.Scorer.Logit(m.Transform.Append(prepared[:0], m.Recipe.Append(traits[:0], u)))
}

// Encode returns the model as JSON. One that holds a NaN gives what Decode refuses.
func (m *Model) Encode() []byte {
	data, err := json.Marshal(m)
	if err != nil {
		return []byte("{}")
	}
	return data
}

// Decode returns nil unless data is a model whose parts fit together, so that
// scoring with it can neither panic nor loop.
func Decode(data []byte) *Model {
	m := new(Model)
	if json.Unmarshal(data, m) != nil || len(m.Recipe.Grams.Grams) != len(m.Recipe.Grams.Rarity) {
		return nil
	}
	if width, fits := m.Transform.outputs(len(m.Recipe.Names())); !fits || !m.Scorer.accepts(width) {
		return nil
	}
	return m
}

// Input is one feature that is kept, and how it is scaled.
type Input struct {
	Column      int
	Mean, Scale float32
}

// Transform selects, scales and perhaps projects a row of features.
type Transform struct {
	Inputs []Input
	// Projection, if there is one, gives principal components.
	Projection *Layer
}

// Compress pulls in the long tails of counts, and keeps their order.
func Compress(value float32) float32 {
	return float32(math.Copysign(math.Log1p(math.Abs(float64(value))), float64(value)))
}

// Append appends the transformed row to out. A missing value, NaN, becomes the mean.
func (t *Transform) Append(out, row []float32) []float32 {
	start := len(out)
	for _, input := range t.Inputs {
		var scaled float32
		if value := row[input.Column]; !math.IsNaN(float64(value)) {
			scaled = (Compress(value) - input.Mean) * input.Scale
		}
		out = append(out, scaled)
	}
	if t.Projection == nil {
		return out
	}
	return append(out[:start], t.Projection.apply(out[start:])...)
}

func (t *Transform) outputs(columns int) (width int, fits bool) {
	if slices.ContainsFunc(t.Inputs, func(input Input) bool { return input.Column < 0 || input.Column >= columns }) {
		return 0, false
	}
	if t.Projection == nil {
		return len(t.Inputs), true
	}
	return len(t.Projection.Bias), t.Projection.accepts(len(t.Inputs))
}
