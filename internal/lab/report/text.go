// Package report owns how the outcome of a comparison is shown: as a table in
// a terminal, and as one self-contained web page.
package report

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"phishguard/internal/lab/compare"
)

// section is the results that share their features and their test set.
type section struct {
	Title   string
	Results []compare.Result
}

func sections(outcome *compare.Outcome) (all []section) {
	for i, result := range outcome.Results {
		if i == 0 || result.Features != outcome.Results[i-1].Features || result.Test != outcome.Results[i-1].Test {
			title := "Features: " + result.Features
			if result.Test != "" {
				title += ", tested on " + filepath.Base(result.Test)
			}
			all = append(all, section{Title: title})
		}
		all[len(all)-1].Results = append(all[len(all)-1].Results, result)
	}
	return all
}

func summary(outcome *compare.Outcome) string {
	return fmt.Sprintf("%s: %d rows, %d of them phishing; %s; seed %d.", filepath.Base(outcome.Data), outcome.Rows, outcome.Phishing, outcome.Protocol, outcome.Seed)
}

const legend = "Figures are in %, but for MCC, as mean ± standard deviation over the folds. " +
	"\"At 1%\" is the recall when 1% of honest rows raise a false alarm;\nwhere a fold has too few honest rows for a rate, none may."

func measureHeadings() []string {
	headings := []string{"Accuracy", "Precision", "Recall", "False alarms", "F1", "MCC", "ROC-AUC"}
	for _, rate := range compare.FalseAlarmRates {
		headings = append(headings, fmt.Sprintf("At %g%%", 100*rate))
	}
	return headings
}

// figure is a mean and, if there were several folds, its spread.
type figure struct{ Mean, Spread string }

func measures(r compare.Result) []figure {
	show := func(format string, mean, spread float64) figure {
		if len(r.Folds) == 1 {
			return figure{Mean: fmt.Sprintf(format, mean)}
		}
		return figure{fmt.Sprintf(format, mean), fmt.Sprintf(" ±"+format, spread)}
	}
	percent := func(mean, spread float64) figure { return show("%.2f", 100*mean, 100*spread) }
	figures := []figure{percent(r.Accuracy, r.Spread.Accuracy), percent(r.Precision, r.Spread.Precision), percent(r.Recall, r.Spread.Recall),
		percent(r.FalseAlarms, r.Spread.FalseAlarms), percent(r.F1, r.Spread.F1), show("%.3f", r.MCC, r.Spread.MCC), percent(r.ROCAUC, r.Spread.ROCAUC)}
	for _, rate := range compare.FalseAlarmRates {
		key := compare.RateKey(rate)
		figures = append(figures, show("%.1f", 100*r.RecallAt[key], 100*r.Spread.RecallAt[key]))
	}
	return figures
}

// Text writes the outcome as tables.
func Text(out io.Writer, outcome *compare.Outcome) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, summary(outcome))
	for _, part := range sections(outcome) {
		fmt.Fprintf(w, "\n%s\nModel\t%s\n", part.Title, strings.Join(measureHeadings(), "\t"))
		for _, result := range part.Results {
			fmt.Fprint(w, result.Model)
			for _, cell := range measures(result) {
				fmt.Fprint(w, "\t", cell.Mean, cell.Spread)
			}
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, "\nModel\tCaught\tMissed\tFalse alarms\tPassed\tTrain a fold\tScore a row")
		for _, r := range part.Results {
			fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%.2f s\t%.1f µs\n", r.Model, r.Confusion.Caught, r.Confusion.Missed,
				r.Confusion.FalseAlarms, r.Confusion.Passed, r.TrainSeconds, r.ScoreMicroseconds)
		}
	}
	if len(outcome.Selected) > 0 {
		var kept []string
		for _, feature := range outcome.Selected {
			kept = append(kept, fmt.Sprintf("%q %.0f%%", feature.Feature, 100*feature.Weight))
		}
		fmt.Fprintf(w, "\nSelected, by share of folds: %s\n", strings.Join(kept, ", "))
	}
	fmt.Fprintf(w, "\n%s\n", legend)
	return w.Flush()
}
