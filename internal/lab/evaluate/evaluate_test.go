package evaluate

import (
	"fmt"
	"testing"

	"phishguard/internal/lab/corpus"
)

func TestRecallCountsTiesAgainstTheModel(t *testing.T) {
	phish, honest := &corpus.Row{Phish: true}, &corpus.Row{}
	scores := Scores{{phish, 0.9}, {honest, 0.8}, {phish, 0.7}, {phish, 0.6}, {honest, 0.6}, {honest, 0.1}, {honest, 0}}
	for falseAlarms, want := range map[float64]int{0: 1, 0.24: 1, 0.25: 2, 0.5: 3} {
		if got := scores.Recall(falseAlarms); got != (Rate{want, 3}) {
			t.Errorf("at %v: got %v, want %d of 3", falseAlarms, got, want)
		}
	}
}

func TestStatistics(t *testing.T) {
	low, high := Rate{10, 100}.Interval()
	precision := Precision(Rate{1, 2}, Rate{1, 1000}, 0.001)
	if got := fmt.Sprintf("%.4f %.4f %.4f", low, high, precision); got != "0.0552 0.1744 0.3336" {
		t.Error(got)
	}
}
