package standin

import (
	"math"
	"reflect"
	"testing"

	"phishguard/classifier/urltraits"
	"phishguard/internal/weburl"
)

// stump calls a URL of over 19 characters phishing.
func stump() *Model {
	return &Model{
		Recipe:    urltraits.Recipe{Lexical: true},
		Transform: Transform{Inputs: []Input{{Column: 0, Mean: 3, Scale: 1}}, Projection: &Layer{Weights: []float32{2}, Bias: []float32{0}}},
		Scorer:    Scorer{Trees: []Tree{{{Left: 1}, {Value: -2}, {Value: 5}}}},
	}
}

func TestRoundTrip(t *testing.T) {
	decoded := Decode(stump().Encode())
	if !reflect.DeepEqual(decoded, stump()) {
		t.Fatalf("got %+v", decoded)
	}
	for text, want := range map[string]float32{"http://a.example/12": -2, "http://a.example/123": 5} {
		if u, _ := weburl.Parse(text); decoded.Logit(u) != want {
			t.Errorf("%s: got %g, want %g", text, decoded.Logit(u), want)
		}
	}
}

func TestModelsThatCouldPanicOrLoopAreRefused(t *testing.T) {
	for name, damage := range map[string]func(*Model){
		"no scorer":        func(m *Model) { m.Scorer.Trees = nil },
		"empty tree":       func(m *Model) { m.Scorer.Trees[0] = Tree{} },
		"loop":             func(m *Model) { m.Scorer.Trees[0][1].Left = 1 },
		"child beyond":     func(m *Model) { m.Scorer.Trees[0][0].Left = 2 },
		"feature beyond":   func(m *Model) { m.Scorer.Trees[0][0].Feature = 1 },
		"column beyond":    func(m *Model) { m.Transform.Inputs[0].Column = 9 },
		"short projection": func(m *Model) { m.Transform.Projection.Weights = nil },
		"no output":        func(m *Model) { m.Scorer.Layers = []Layer{{}} },
		"no rarity":        func(m *Model) { m.Recipe.Grams.Grams = []urltraits.Gram{'a'} },
		"not a number":     func(m *Model) { m.Transform.Inputs[0].Scale = float32(math.NaN()) },
	} {
		model := stump()
		if damage(model); Decode(model.Encode()) != nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
