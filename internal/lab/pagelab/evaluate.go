package pagelab

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"phishguard/classifier"
	"phishguard/classifier/page"
	"phishguard/internal/domain"
	"phishguard/internal/lab/evaluate"
)

// warnAt is the default policy's warning budget.
const warnAt = 0.001

// Result is what became of one sample.
type Result struct {
	*Sample
	// Stopped is whether its score reaches a warning, and ByAddress whether that
	// of its address alone does.
	Stopped, ByAddress bool
	Claim              domain.Name
}

// Results are the results for samples that ask for a password, and for all real phishing.
type Results []Result

// Evaluate scores samples as the daemon would if no site were well known.
func Evaluate(model *page.Model, names *classifier.Model, samples []Sample) (results Results) {
	unknowing := *names.File()
	unknowing.Known = nil
	addresses := classifier.New(classifier.FromFile(&unknowing), nil)
	judge := page.NewJudge(model, classifier.New(names, nil))
	for i := range samples {
		s := &samples[i]
		if s.Kind != RealPhishing && !s.Facts.AsksForPassword() {
			continue
		}
		score, finding := addresses.ScoreURL(s.URL), judge.Weigh(s.Facts, s.URL.Name)
		result := Result{Sample: s, Stopped: finding.Raise(score) >= 1-warnAt, ByAddress: score >= 1-warnAt}
		if finding != nil {
			result.Claim = finding.Reasons[0].Imitates
		}
		results = append(results, result)
	}
	return results
}

// counts is whether a result goes into its kind's rate. A copy has to be
// stopped with a reason that names the site it was copied from.
func (r *Result) counts() bool { return r.Stopped && (r.Kind < Copy || r.isOriginal(r.Claim)) }

// Rate returns how many samples of a kind were stopped, or for copies, caught.
// The empty source stands for all.
func (r Results) Rate(kind Kind, source string) evaluate.Rate {
	return r.rate(kind, source, (*Result).counts)
}

func (r Results) rate(kind Kind, source string, counts func(*Result) bool) (rate evaluate.Rate) {
	for i := range r {
		if r[i].Kind == kind && (source == "" || r[i].Source == source) {
			if rate.Total++; counts(&r[i]) {
				rate.Count++
			}
		}
	}
	return rate
}

// Report prints the rates, and the honest pages that were stopped.
func (r Results) Report(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "Pages with a password field, at warn_at 0.001, with no site taken as well known.\n",
		"Copies are synthetic, and count only if the reason names the site that was copied.\n\n",
		"Pages\tSource\tCounted\tShare [95%]\tStopped for any reason\tBy the address alone\n")
	for kind := range kindCount {
		for _, source := range r.sources(kind) {
			rate := r.Rate(kind, source)
			low, high := rate.Interval()
			fmt.Fprintf(table, "%s\t%s\t%d of %d\t%.1f%% [%.1f-%.1f]\t%d\t%d\n", kind, source, rate.Count, rate.Total,
				100*rate.Share(), 100*low, 100*high,
				r.rate(kind, source, func(r *Result) bool { return r.Stopped }).Count,
				r.rate(kind, source, func(r *Result) bool { return r.ByAddress }).Count)
		}
	}
	fmt.Fprint(table, "\nHonest pages that were stopped\tTaken for\n")
	for _, result := range r {
		if result.Kind == Honest && result.Stopped {
			fmt.Fprintf(table, "%.80s\t%s\n", result.URL.WithoutQuery(), result.Claim)
		}
	}
	return table.Flush()
}

// sources returns the rows that a kind is shown in.
func (r Results) sources(kind Kind) []string {
	sources := map[string]bool{}
	for _, result := range r {
		if result.Kind == kind && kind >= Copy {
			sources[result.Source] = true
		} else if result.Kind == kind {
			sources[""] = true
		}
	}
	return slices.Sorted(maps.Keys(sources))
}
