package compare

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"phishguard/internal/lab/evaluate"
)

// Outcome is everything that a comparison found.
type Outcome struct {
	Data     string   `json:"data"`
	Rows     int      `json:"rows"`
	Phishing int      `json:"phishing"`
	Protocol string   `json:"protocol"`
	Seed     uint64   `json:"seed"`
	Notes    []string `json:"notes"`
	Results  []Result `json:"results"`
	// Gains has the bits that each feature tells of the label in the training
	// rows, and Selected the share of folds that kept it. In an ablation they
	// are those of all the groups together.
	Gains    []Weight `json:"information_gain"`
	Selected []Weight `json:"selected,omitempty"`
	Saved    *Saved   `json:"saved,omitempty"`
}

// Saved is the model that was trained for the daemon.
type Saved struct {
	Model string `json:"model"`
	// Warned is the share of its own training phishing that the default policy stops.
	Warned float64 `json:"training_recall"`
}

// Result is one model's measures, as means over the folds.
type Result struct {
	Model    string `json:"model"`
	Features string `json:"features"`
	// Test is the file that was tested on, if it was not the data's own folds.
	Test string `json:"test,omitempty"`
	Metrics
	// Spread has each measure's standard deviation over the folds.
	Spread Metrics   `json:"spread"`
	Folds  []Metrics `json:"folds"`
	// Confusion and Curve are of all the folds together.
	Confusion Confusion `json:"confusion"`
	Curve     []Point   `json:"-"`
	// TrainSeconds is for one fold, and ScoreMicroseconds for one prepared row.
	TrainSeconds      float64  `json:"train_seconds"`
	ScoreMicroseconds float64  `json:"score_microseconds"`
	Importance        []Weight `json:"importance,omitempty"`
}

// Weight is a figure for one feature.
type Weight struct {
	Feature string  `json:"feature"`
	Weight  float64 `json:"weight"`
}

func (c *Comparison) addResults(outcome *Outcome, v variant, trials [][]trial) {
	for test := range max(len(c.tests), 1) {
		for model, kind := range c.kinds {
			result := newResult(trials[model], test)
			result.Model, result.Features = kind.Name, v.name
			if len(c.tests) > 0 {
				result.Test = c.tests[test].Path
			}
			outcome.Results = append(outcome.Results, result)
		}
	}
	outcome.Gains = meanWeights(trials[0], func(t trial) map[string]float64 { return t.gains })
	if v.plan.Select != "" {
		outcome.Selected = meanWeights(trials[0], func(t trial) map[string]float64 {
			kept := map[string]float64{}
			for _, name := range t.kept {
				kept[name] = 1
			}
			return kept
		})
	}
}

func newResult(folds []trial, test int) (result Result) {
	var pooled evaluate.Scores
	var training, scoring time.Duration
	for _, fold := range folds {
		result.Folds = append(result.Folds, measure(fold.scores[test]))
		pooled = append(pooled, fold.scores[test]...)
		training, scoring = training+fold.training, scoring+fold.scoring[test]
	}
	result.Metrics, result.Spread = summarise(result.Folds)
	result.Confusion, result.Curve = confusion(highestFirst(pooled)), curve(pooled)
	result.TrainSeconds = training.Seconds() / float64(len(folds))
	result.ScoreMicroseconds = scoring.Seconds() * 1e6 / float64(len(pooled))
	result.Importance = meanWeights(folds, func(t trial) map[string]float64 { return t.importance })
	return result
}

// meanWeights averages over folds, and puts the heaviest first.
func meanWeights(folds []trial, weightsOf func(trial) map[string]float64) (weights []Weight) {
	sums := map[string]float64{}
	for _, fold := range folds {
		for feature, weight := range weightsOf(fold) {
			sums[feature] += weight
		}
	}
	for feature, sum := range sums {
		weights = append(weights, Weight{feature, sum / float64(len(folds))})
	}
	slices.SortFunc(weights, func(a, b Weight) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), strings.Compare(a.Feature, b.Feature))
	})
	return weights
}
