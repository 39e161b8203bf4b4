package compare

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/evaluate"
)

// FalseAlarmRates are the shares of honest rows at which recall is reported.
var FalseAlarmRates = []float64{0.01, evaluate.WarnAt, evaluate.BlockAt}

// RateKey returns a rate's key in Metrics.RecallAt.
func RateKey(rate float64) string { return strconv.FormatFloat(rate, 'f', -1, 64) }

// Metrics are the measures of a model, with phishing as the positive class.
type Metrics struct {
	Accuracy    float64            `json:"accuracy"`
	Precision   float64            `json:"precision"`
	Recall      float64            `json:"recall"`
	FalseAlarms float64            `json:"false_alarm_rate"`
	F1          float64            `json:"f1"`
	MCC         float64            `json:"mcc"`
	ROCAUC      float64            `json:"roc_auc"`
	RecallAt    map[string]float64 `json:"recall_at_false_alarm_rate"`
}

// Confusion counts rows by their label and the model's call.
type Confusion struct {
	Caught      int `json:"true_positives"`
	Missed      int `json:"false_negatives"`
	FalseAlarms int `json:"false_positives"`
	Passed      int `json:"true_negatives"`
}

var phishRow, honestRow = &corpus.Row{Phish: true}, &corpus.Row{}

func labelled(scores []float32, phish []bool) evaluate.Scores {
	all := make(evaluate.Scores, len(scores))
	for row, score := range scores {
		if all[row] = (evaluate.Scored{Row: honestRow, Score: float64(score)}); phish[row] {
			all[row].Row = phishRow
		}
	}
	return highestFirst(all)
}

func highestFirst(scores evaluate.Scores) evaluate.Scores {
	slices.SortFunc(scores, func(a, b evaluate.Scored) int { return cmp.Compare(b.Score, a.Score) })
	return scores
}

func confusion(scores evaluate.Scores) Confusion {
	caught, alarms := scores.Phish().Reaching(math.SmallestNonzeroFloat64), scores.Honest().Reaching(math.SmallestNonzeroFloat64)
	return Confusion{caught.Count, caught.Total - caught.Count, alarms.Count, alarms.Total - alarms.Count}
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

func measure(scores evaluate.Scores) Metrics {
	counts := confusion(scores)
	caught, missed, alarms, passed := float64(counts.Caught), float64(counts.Missed), float64(counts.FalseAlarms), float64(counts.Passed)
	metrics := Metrics{
		Accuracy:    ratio(caught+passed, float64(len(scores))),
		Precision:   ratio(caught, caught+alarms),
		Recall:      ratio(caught, caught+missed),
		FalseAlarms: ratio(alarms, alarms+passed),
		F1:          ratio(2*caught, 2*caught+alarms+missed),
		MCC:         ratio(caught*passed-alarms*missed, math.Sqrt((caught+alarms)*(caught+missed)*(passed+alarms)*(passed+missed))),
		RecallAt:    map[string]float64{},
	}
	var before Point
	for _, point := range curve(scores) {
		metrics.ROCAUC += (point.FalseAlarms - before.FalseAlarms) * (point.Recall + before.Recall) / 2
		before = point
	}
	for _, rate := range FalseAlarmRates {
		metrics.RecallAt[RateKey(rate)] = scores.Recall(rate).Share()
	}
	return metrics
}

// Point is what one threshold gives.
type Point struct{ FalseAlarms, Recall, Precision float64 }

// curve returns a point for each distinct score, highest first.
func curve(scores evaluate.Scores) (points []Point) {
	phish := float64(len(scores.Phish()))
	var caught, alarms float64
	for i, scored := range scores {
		if scored.Phish {
			caught++
		} else {
			alarms++
		}
		if i+1 == len(scores) || scores[i+1].Score != scored.Score {
			points = append(points, Point{ratio(alarms, float64(len(scores))-phish), ratio(caught, phish), caught / (caught + alarms)})
		}
	}
	return points
}

// summarise returns the mean of each measure over folds, and its standard deviation.
func summarise(folds []Metrics) (mean, spread Metrics) {
	over := func(value func(*Metrics) float64) (mean, deviation float64) {
		var values []float64
		for i := range folds {
			values = append(values, value(&folds[i]))
		}
		if len(values) == 1 {
			return values[0], 0
		}
		return stat.MeanStdDev(values, nil)
	}
	for i := range mean.numbers() {
		*mean.numbers()[i], *spread.numbers()[i] = over(func(m *Metrics) float64 { return *m.numbers()[i] })
	}
	mean.RecallAt, spread.RecallAt = map[string]float64{}, map[string]float64{}
	for key := range folds[0].RecallAt {
		mean.RecallAt[key], spread.RecallAt[key] = over(func(m *Metrics) float64 { return m.RecallAt[key] })
	}
	return mean, spread
}

func (m *Metrics) numbers() []*float64 {
	return []*float64{&m.Accuracy, &m.Precision, &m.Recall, &m.FalseAlarms, &m.F1, &m.MCC, &m.ROCAUC}
}
