// Package evaluate owns the measurement of a classifier on labelled rows. It
// scores them through the calls that the daemon makes.
package evaluate

import (
	"cmp"
	"math"
	"slices"

	"phishguard/classifier"
	"phishguard/internal/lab/corpus"
)

// The default policy's false-alarm budgets.
const (
	WarnAt  = 0.001
	BlockAt = 0.0001
)

// Scored is a row and its score.
type Scored struct {
	*corpus.Row
	Score float64
}

// Scores are scored rows, highest first.
type Scores []Scored

// Score judges each row as a name or a URL.
func Score(judge *classifier.Classifier, rows []corpus.Row) Scores {
	scores := make(Scores, len(rows))
	for i := range rows {
		if row := &rows[i]; row.IsURL {
			scores[i] = Scored{row, judge.ScoreURL(&row.URL)}
		} else {
			scores[i] = Scored{row, judge.ScoreName(row.Name)}
		}
	}
	slices.SortStableFunc(scores, func(a, b Scored) int { return cmp.Compare(b.Score, a.Score) })
	return scores
}

// Where returns the rows that pass a test.
func (s Scores) Where(keep func(*corpus.Row) bool) (kept Scores) {
	for _, scored := range s {
		if keep(scored.Row) {
			kept = append(kept, scored)
		}
	}
	return kept
}

// Phish returns the phishing rows.
func (s Scores) Phish() Scores { return s.Where(func(row *corpus.Row) bool { return row.Phish }) }

// Honest returns the benign rows.
func (s Scores) Honest() Scores { return s.Where(func(row *corpus.Row) bool { return !row.Phish }) }

// BySlice groups the rows by their slice.
func (s Scores) BySlice() map[string]Scores {
	return s.group(func(row *corpus.Row) string { return row.Slice })
}

func (s Scores) group(key func(*corpus.Row) string) map[string]Scores {
	groups := map[string]Scores{}
	for _, scored := range s {
		groups[key(scored.Row)] = append(groups[key(scored.Row)], scored)
	}
	return groups
}

// Threshold returns the lowest score that at most a given share of the honest rows reach.
func (s Scores) Threshold(falseAlarms float64) float64 {
	honest := s.Honest()
	if len(honest) == 0 {
		return 1 - falseAlarms
	}
	return math.Nextafter(honest[int(falseAlarms*float64(len(honest)))].Score, math.Inf(1))
}

// Reaching returns the share of rows that score at least the threshold.
func (s Scores) Reaching(threshold float64) Rate {
	count := slices.IndexFunc(s, func(scored Scored) bool { return scored.Score < threshold })
	if count < 0 {
		count = len(s)
	}
	return Rate{count, len(s)}
}

// Recall returns the share of phishing caught at a rate of false alarms.
func (s Scores) Recall(falseAlarms float64) Rate { return s.Phish().Reaching(s.Threshold(falseAlarms)) }

// Rate is a count out of a total.
type Rate struct{ Count, Total int }

// Share returns the rate as a fraction, which is 0 for no rows.
func (r Rate) Share() float64 { return float64(r.Count) / float64(max(r.Total, 1)) }

// Interval returns the 95% Wilson interval.
func (r Rate) Interval() (low, high float64) {
	const z = 1.96
	count, total := float64(r.Count), float64(r.Total)
	centre := (count + z*z/2) / (total + z*z)
	spread := z * math.Sqrt(count*(1-r.Share())+z*z/4) / (total + z*z)
	return max(centre-spread, 0), min(centre+spread, 1)
}

// Precision returns the share of stopped sites that are phishing, where a given
// share of all never-seen sites is.
func Precision(recall, falseAlarms Rate, baseRate float64) float64 {
	caught := recall.Share() * baseRate
	if caught == 0 {
		return 0
	}
	return caught / (caught + falseAlarms.Share()*(1-baseRate))
}
