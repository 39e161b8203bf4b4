package prepare

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/matrix"
	"phishguard/internal/weburl"
)

var names = []string{"a", "useful", "b", "constant", "also useful", "c"}

func makeRows(random *rand.Rand) dataset.Rows {
	rows := dataset.Rows{Features: matrix.New(400, len(names))}
	for row := range 400 {
		values := rows.Features.Row(row)
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
		values[3] = 7
		rows.Phish = append(rows.Phish, values[1]+values[4] > 0)
	}
	return rows
}

func TestEverySelectionFindsTheUsefulFeatures(t *testing.T) {
	for _, method := range Selections() {
		random := rand.New(rand.NewPCG(1, 1))
		p, err := Fit(Plan{Columns: matrix.Sequence(len(names)), Select: method, Keep: 2}, makeRows(random), names, random)
		if err != nil || !slices.Equal(p.Names, []string{"useful", "also useful"}) {
			t.Errorf("%s: kept %q, %v", method, p.Names, err)
		}
	}
}

func TestGainAndGainRatio(t *testing.T) {
	// Both features tell the label, but the second spends two bits on it. The third tells nothing.
	rows := dataset.Rows{Features: matrix.Matrix{Rows: 4, Columns: 3, Values: []float32{0, 0, 0, 0, 1, 1, 1, 2, 0, 1, 3, 1}}, Phish: []bool{false, false, true, true}}
	if gains, ratios := InformationGains(rows), gainRatios(rows, nil); !slices.Equal(gains, []float64{1, 1, 0}) || !slices.Equal(ratios, []float64{1, 0.5, 0}) {
		t.Errorf("gains %v, ratios %v", gains, ratios)
	}
}

func TestScalingComesFromTheTrainingRows(t *testing.T) {
	column := func(values ...float32) dataset.Rows {
		return dataset.Rows{Features: matrix.Matrix{Rows: len(values), Columns: 1, Values: values}, Phish: make([]bool, len(values))}
	}
	missing := float32(math.NaN())
	p, err := Fit(Plan{Columns: []int{0}}, column(0, 3, missing), names, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []float64{1, 3, 0} {
		if got := p.Apply(column(3, 15, missing)).Features.Values[i]; math.Abs(float64(got)-want) > 1e-5 {
			t.Errorf("row %d is %g, want %g", i, got, want)
		}
	}
}

func TestFirstComponentHoldsTheSharedDirection(t *testing.T) {
	rows := makeRows(rand.New(rand.NewPCG(2, 2)))
	for row := range rows.Len() {
		rows.Features.Row(row)[2] = -rows.Features.Row(row)[0]
	}
	p, err := Fit(Plan{Columns: []int{0, 1, 2}, Components: 2}, rows, names, nil)
	if err != nil {
		t.Fatal(err)
	}
	projected := p.Apply(rows).Features
	first, second := projected.Column(0), projected.Column(1)
	for i, got := range []float32{matrix.Dot(first, first), matrix.Dot(second, second), matrix.Dot(first, second)} {
		if want := float64(2 - i); math.Abs(float64(got)/400-want) > 0.03 {
			t.Errorf("moment %d is %g, want %g", i, got/400, want)
		}
	}
}

func TestVocabularyCountsURLsAndNotRepeats(t *testing.T) {
	urls := []weburl.URL{{Path: "/zzzzzzq", Port: 80}, {Path: "/Q", Port: 80}}
	if got := commonGrams(urls, 2); got.Grams[0].String()+got.Grams[1].String() != "/q" || got.Rarity[0] != 1 {
		t.Errorf("got %v", got)
	}
}
