package evaluate

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"phishguard/classifier"
	"phishguard/internal/lab/corpus"
)

const worstShown = 12

// Report writes the figures for one set of rows, such as "Hosts".
func Report(out io.Writer, title string, judge *classifier.Classifier, rows []corpus.Row) error {
	scores := Score(judge, rows)
	r := report{tabwriter.NewWriter(out, 0, 0, 3, ' ', 0), scores, scores.Phish(), scores.Honest()}
	r.line("== %s: %d phishing, %d honest. Brackets hold 95%% intervals.", title, len(r.phish), len(r.honest))
	if len(r.phish) > 0 {
		r.recall()
	}
	if len(r.honest) > 0 {
		r.falseAlarms()
	}
	if len(r.phish) > 0 && len(r.honest) > 0 {
		r.precision()
	}
	r.worst(judge)
	r.line("")
	return r.table.Flush()
}

type report struct {
	table              *tabwriter.Writer
	all, phish, honest Scores
}

func (r report) line(format string, values ...any) { fmt.Fprintf(r.table, format+"\n", values...) }

func percent(rate Rate, decimals int) string {
	low, high := rate.Interval()
	return fmt.Sprintf("%.*f%% [%.*f-%.*f]", decimals, 100*rate.Share(), decimals, 100*low, decimals, 100*high)
}

// each calls show for every named group, in order.
func each(groups map[string]Scores, show func(name string, rows Scores)) {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if name != "" {
			show(name, groups[name])
		}
	}
}

func (r report) recall() {
	// A rate of false alarms cannot be fixed with fewer rows than it takes to see one.
	atRate := func(falseAlarms float64) func(Scores) string {
		threshold := r.all.Threshold(falseAlarms)
		return func(rows Scores) string {
			if float64(len(r.honest))*falseAlarms < 1 {
				return "too few honest rows"
			}
			return percent(rows.Reaching(threshold), 1)
		}
	}
	loose, strict := atRate(WarnAt), atRate(BlockAt)
	show := func(name string, rows Scores) {
		r.line("%s\t%d\t%s\t%s\t%s\t%s", name, len(rows), loose(rows), strict(rows),
			percent(rows.Reaching(1-WarnAt), 1), percent(rows.Reaching(1-BlockAt), 1))
	}
	r.line("\nRecall\trows\tat 0.1%% false alarms\tat 0.01%%\tstopped by default\tblocked by default")
	show("all", r.phish)
	each(r.phish.BySlice(), show)
	each(r.phish.group(func(row *corpus.Row) string { return row.Month }), show)
}

func (r report) falseAlarms() {
	show := func(name string, rows Scores) {
		r.line("%s\t%d\t%s\t%s", name, len(rows), percent(rows.Reaching(1-WarnAt), 3), percent(rows.Reaching(1-BlockAt), 3))
	}
	r.line("\nFalse alarms\trows\tstopped by default\tblocked by default")
	show("all", r.honest)
	if len(r.phish) > 0 && r.honest[0].Source != "" {
		show("sites that set no threshold", r.honest.Where(func(row *corpus.Row) bool { return !row.Calibrates() }))
	}
	each(r.honest.BySlice(), show)
}

func (r report) precision() {
	r.line("\nPrecision, if phishing is\tof those stopped\tof those blocked")
	for _, oneIn := range []float64{100, 1000, 10_000} {
		at := func(budget float64) float64 {
			return 100 * Precision(r.phish.Reaching(1-budget), r.honest.Reaching(1-budget), 1/oneIn)
		}
		r.line("1 in %.0f unknown sites\t%.0f%%\t%.0f%%", oneIn, at(WarnAt), at(BlockAt))
	}
}

func (r report) worst(judge *classifier.Classifier) {
	stopped := r.honest.Reaching(1 - WarnAt).Count
	if stopped == 0 {
		return
	}
	r.line("\nWorst false alarms\tscore\treason")
	for _, row := range r.honest[:min(stopped, worstShown)] {
		reasons := judge.ExplainName(row.Name)
		if row.IsURL {
			reasons = judge.ExplainURL(&row.URL)
		}
		r.line("%.60s\t%.6f\t%s", row.Text(), row.Score, reasons[0].Text)
	}
}

// ReportChange writes what further training did to the rows that it was given.
func ReportChange(out io.Writer, old, taught *classifier.Classifier, rows []corpus.Row) {
	before, after := Score(old, rows), Score(taught, rows)
	show := func(sort string, before, after Scores) {
		fmt.Fprintf(out, "Of your %d %s rows, the old model stops %d and the new one %d.\n",
			len(after), sort, before.Reaching(1-WarnAt).Count, after.Reaching(1-WarnAt).Count)
	}
	show("phishing", before.Phish(), after.Phish())
	show("honest", before.Honest(), after.Honest())
	unlearned := slices.DeleteFunc(after, func(row Scored) bool { return row.Phish == (row.Score >= 1-WarnAt) })
	for _, row := range unlearned[:min(len(unlearned), worstShown)] {
		remedy := "allow"
		if row.Phish {
			remedy = "block"
		}
		fmt.Fprintf(out, "Not learned, so add it to a policy's %s: %.100s\n", remedy, row.Text())
	}
}
