package train

import (
	"fmt"
	"math"
	"slices"

	"phishguard/classifier"
	"phishguard/classifier/modelfile"
	"phishguard/internal/lab/corpus"
)

// minCalibrationRows is enough honest rows to see a rate of 1 in 1,000 at all.
const minCalibrationRows = 1000

// calibrate measures the file's network on honest sites that it never saw.
func calibrate(file *modelfile.File, heldOut corpus.Set) (err error) {
	judge := classifier.New(classifier.FromFile(file), nil)
	if file.Names, err = calibration(heldOut.Hosts, func(row *corpus.Row) classifier.Evidence { return judge.NameEvidence(row.Name) }); err != nil {
		return err
	}
	// A URL's evidence includes its name's score, so names go first.
	file.URLs, err = calibration(heldOut.URLs, func(row *corpus.Row) classifier.Evidence { return judge.URLEvidence(&row.URL) })
	return err
}

func calibration(rows []corpus.Row, weigh func(*corpus.Row) classifier.Evidence) (modelfile.Calibration, error) {
	var honest []classifier.Evidence
	for i := range rows {
		if row := &rows[i]; !row.Phish && row.Calibrates() {
			// Well-known sites are not judged, and so are no part of the budget.
			if evidence := weigh(row); evidence.Logit != math.MinInt32 {
				honest = append(honest, evidence)
			}
		}
	}
	if len(honest) < minCalibrationRows {
		return modelfile.Calibration{}, fmt.Errorf("calibration needs %d held-out honest rows, and the corpus has %d", minCalibrationRows, len(honest))
	}
	return quantiles(honest), nil
}

// quantiles finds the logit at which each budget of false alarms is spent. Rows
// that their ceiling stops whatever their logit spend it first.
func quantiles(honest []classifier.Evidence) (levels modelfile.Calibration) {
	slices.SortFunc(honest, func(a, b classifier.Evidence) int { return int(b.Logit) - int(a.Logit) })
	for k := range levels {
		share := math.Ldexp(1, -k)
		// One standard error under the count, since other sites are as likely worse as better.
		expected := share * float64(len(honest))
		budget := int(expected - math.Sqrt(expected*(1-share)))
		left := budget
		for _, evidence := range honest {
			if evidence.Ceiling <= share {
				left--
			}
		}
		// The logit always keeps a part of the budget, or it could decide nothing.
		left = max(left, budget/4)
		for _, evidence := range honest {
			levels[k] = evidence.Logit + 1
			if evidence.Ceiling > share {
				if left--; left < 0 {
					break
				}
			}
		}
		if k > 0 {
			levels[k] = max(levels[k], levels[k-1]+1)
		}
	}
	return levels
}
