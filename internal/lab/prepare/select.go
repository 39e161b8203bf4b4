package prepare

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/matrix"
	"phishguard/internal/lab/models"
	"phishguard/internal/lab/tree"
)

// selection returns the places of the features to keep, in rising order.
type selection func(rows dataset.Rows, keep int, random *rand.Rand) []int

// merits rates each feature. Higher is better.
type merits func(rows dataset.Rows, random *rand.Rand) []float64

var selections = map[string]selection{
	"information-gain":      best(func(rows dataset.Rows, _ *rand.Rand) []float64 { return InformationGains(rows) }),
	"gain-ratio":            best(gainRatios),
	"recursive-elimination": eliminate,
	"leave-one-out":         best(lossesWithout),
	"relief-f":              best(relief),
}

// Selections names the ways to select features.
func Selections() []string { return slices.Sorted(maps.Keys(selections)) }

// trialRows is the most rows used by the methods that train or search many times.
const trialRows = 4000

func best(rate merits) selection {
	return func(rows dataset.Rows, keep int, random *rand.Rand) []int { return highest(rate(rows, random), keep) }
}

func highest(ratings []float64, keep int) []int {
	places := matrix.Sequence(len(ratings))
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(ratings[b], ratings[a]) })
	slices.Sort(places[:keep])
	return places[:keep]
}

// InformationGains returns how many bits each feature tells of the label.
func InformationGains(rows dataset.Rows) []float64 {
	gains, _ := information(rows)
	return gains
}

func gainRatios(rows dataset.Rows, _ *rand.Rand) []float64 {
	gains, ownBits := information(rows)
	for column, bits := range ownBits {
		if bits > 0 {
			gains[column] /= bits
		}
	}
	return gains
}

// information returns each binned feature's gain, and its own entropy.
func information(rows dataset.Rows) (gains, ownBits []float64) {
	labelBits := func(tally models.Tally) float64 {
		share := tally.Phish / (tally.Phish + tally.Honest)
		return stat.Entropy([]float64{share, 1 - share}) / math.Ln2
	}
	before := labelBits(models.Tally{Phish: float64(rows.Positives()), Honest: float64(rows.Len() - rows.Positives())})
	binned := tree.NewBinned(rows.Features, models.CoarseBins)
	for column := range rows.Features.Columns {
		gain, shares := before, []float64(nil)
		for _, tally := range models.Tallies(binned, column, rows.Phish) {
			share := (tally.Phish + tally.Honest) / float64(rows.Len())
			gain, shares = gain-share*labelBits(tally), append(shares, share)
		}
		gains, ownBits = append(gains, gain), append(ownBits, stat.Entropy(shares)/math.Ln2)
	}
	return gains, ownBits
}

func withColumns(rows dataset.Rows, columns []int) dataset.Rows {
	return dataset.Rows{Features: rows.Features.PickColumns(columns), Phish: rows.Phish}
}

// eliminate drops the fifth of the features that a small forest uses least, again and again.
func eliminate(rows dataset.Rows, keep int, random *rand.Rand) []int {
	rows = rows.Pick(rows.Sample(trialRows, random))
	left := matrix.Sequence(rows.Features.Columns)
	for len(left) > keep {
		forest := models.Forest{Trees: 20, Bootstrap: true}.Train(withColumns(rows, left), random).(*models.Portable)
		left = matrix.Pick(left, highest(forest.Importance, max(keep, len(left)*4/5)))
	}
	return left
}

// lossesWithout returns, for each feature, the held-out loss of a logistic
// regression that is trained on all the others.
func lossesWithout(rows dataset.Rows, random *rand.Rand) (losses []float64) {
	kept, held := rows.Pick(rows.Sample(trialRows, random)).HoldOut(0.4, random)
	seed := random.Uint64()
	for column := range rows.Features.Columns {
		others := slices.Delete(matrix.Sequence(rows.Features.Columns), column, column+1)
		// One seed for all, so that less of a difference is luck.
		model := models.Logistic(withColumns(kept, others), rand.New(rand.NewPCG(seed, 0)))
		losses = append(losses, models.Loss(models.Scores(model, withColumns(held, others)), held.Phish))
	}
	return losses
}

// relief is Relief-F: a good feature differs in a row's nearest neighbours of
// the other class, and agrees in those of its own.
func relief(rows dataset.Rows, random *rand.Rand) []float64 {
	const probes, neighbours = 500, 10
	rows = rows.Pick(rows.Sample(trialRows, random))
	for column := range rows.Features.Columns {
		values := rows.Features.Column(column)
		if span := slices.Max(values) - slices.Min(values); span > 0 {
			for row := range rows.Len() {
				rows.Features.Row(row)[column] /= span
			}
		}
	}
	search, weights := models.NewNeighbours(rows.Features), make([]float64, rows.Features.Columns)
	addDifferences := func(probe int, phish bool, sign float64) {
		own := rows.Features.Row(probe)
		nearest := search.Nearest(own, neighbours, func(row int) bool { return row != probe && rows.Phish[row] == phish })
		for _, row := range nearest {
			for column, value := range rows.Features.Row(row) {
				weights[column] += sign * math.Abs(float64(value-own[column])) / float64(len(nearest))
			}
		}
	}
	for _, probe := range rows.Sample(probes, random) {
		addDifferences(probe, rows.Phish[probe], -1)
		addDifferences(probe, !rows.Phish[probe], 1)
	}
	return weights
}
