package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"phishguard/internal/lab/dataset"
	"phishguard/internal/testkit"
)

func TestMeasures(t *testing.T) {
	got := measure(labelled([]float32{9, 7, 7, 3, 0, -1, -2, -3}, []bool{true, true, false, true, true, false, false, false}))
	for i, want := range []float64{0.75, 0.75, 0.75, 0.25, 0.75, 0.5, 13.5 / 16} {
		if math.Abs(*got.numbers()[i]-want) > 1e-12 {
			t.Errorf("measure %d is %g, want %g", i, *got.numbers()[i], want)
		}
	}
	// The row that ties with an honest one is not caught without a false alarm.
	if got.RecallAt["0.01"] != 0.25 {
		t.Errorf("recall %v", got.RecallAt)
	}
	mean, spread := summarise([]Metrics{{F1: 1}, {F1: 2}, {F1: 3}})
	if mean.F1 != 2 || spread.F1 != 1 {
		t.Errorf("F1 is %g ± %g", mean.F1, spread.F1)
	}
}

// file has so many rows, of which every other one is phishing.
func file(t *testing.T, rows int, header string, cells func(row int) string) dataset.Source {
	t.Helper()
	var text strings.Builder
	fmt.Fprintf(&text, "label,%s\n", header)
	for row := range rows {
		fmt.Fprintf(&text, "%d,%s\n", row%2, cells(row))
	}
	path := filepath.Join(t.TempDir(), "data.csv")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return dataset.Source{Path: path, Label: "label", Positive: "1"}
}

func defaults(data dataset.Source, models ...string) Options {
	return Options{Data: data, Models: models, Grams: 50, Keep: 5, Split: "random", Folds: 4, Seed: 1}
}

func run(t testing.TB, options Options) *Outcome {
	t.Helper()
	comparison, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := comparison.Run(func() {})
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func noise(t *testing.T, rows, columns int) dataset.Source {
	random := rand.New(rand.NewPCG(1, 1))
	cells := func(cell func(int) int) string {
		var all []string
		for column := range columns {
			all = append(all, fmt.Sprint(cell(column)))
		}
		return strings.Join(all, ",")
	}
	return file(t, rows, cells(func(column int) int { return column }), func(int) string { return cells(func(int) int { return random.IntN(2) }) })
}

// Chosen on all the rows, the best 20 of so many random columns would seem to tell 4 labels in 5.
func TestSelectionCannotSeeTheTestRows(t *testing.T) {
	options := defaults(noise(t, 100, 2000), "naive-bayes")
	options.Select, options.Keep = "information-gain", 20
	if got := run(t, options).Results[0].Accuracy; got > 0.63 {
		t.Errorf("accuracy %.2f on noise", got)
	}
}

func TestSiteSplitTakesAwayWhatWasLearnedByHeart(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var sites []string
	for range 80 {
		sites = append(sites, fmt.Sprintf("http://s%x.example/", random.Uint64()))
	}
	options := defaults(file(t, 640, "url", func(row int) string { return sites[row%80] }), "extra-trees")
	options.Features = []string{"tfidf"}
	leaky := run(t, options)
	options.Split = "site"
	if honest := run(t, options).Results[0].Accuracy; leaky.Results[0].Accuracy < 0.98 || honest > 0.7 || !strings.Contains(fmt.Sprint(leaky.Notes), "--split site") {
		t.Errorf("accuracy %.2f at random and %.2f by site; notes %q", leaky.Results[0].Accuracy, honest, leaky.Notes)
	}
}

func TestOnlyTheSeedChangesAResult(t *testing.T) {
	data := noise(t, 80, 6)
	folds := func(cores int, seed uint64, models ...string) []Metrics {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		options := defaults(data, models...)
		options.Seed = seed
		return run(t, options).Results[len(models)-1].Folds
	}
	first := folds(1, 1, "random-forest")
	if !reflect.DeepEqual(first, folds(4, 1, "svm", "bagging", "random-forest")) || reflect.DeepEqual(first, folds(1, 2, "random-forest")) {
		t.Error("the measures do not depend on the seed alone")
	}
}

func TestAblation(t *testing.T) {
	options := defaults(file(t, 120, "length_url,nb_hyperlinks,mystery", func(row int) string {
		return fmt.Sprint(row/2%3, ",", row/2%5, ",", row%2)
	}), "decision-tree")
	options.Ablation, options.Groups = true, map[string]string{"mystery": "host"}
	var got []string
	for _, result := range run(t, options).Results {
		got = append(got, fmt.Sprint(result.Features, " ", result.Accuracy == 1))
	}
	if want := "[url false page false host true url+page false url+page+host true]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}

func TestOtherSetIsTestedWithoutTheURLsItShares(t *testing.T) {
	urls := func(first, flip int) dataset.Source {
		return file(t, 60, "url", func(row int) string {
			if row += first; row < 60 {
				return fmt.Sprintf("s%d.example/%s", row, strings.Repeat("x", 40*(row%2)))
			}
			return fmt.Sprintf("s%d.example/%s", row, strings.Repeat("x", 40*(row%2^flip)))
		})
	}
	options := defaults(urls(0, 0), "decision-tree")
	options.Tests = []dataset.Source{urls(40, 0), urls(40, 1)}
	results := run(t, options).Results
	if results[0].Confusion != (Confusion{Caught: 20, Passed: 20}) || results[1].Confusion != (Confusion{Missed: 20, FalseAlarms: 20}) {
		t.Errorf("got %+v and %+v", results[0].Confusion, results[1].Confusion)
	}
}

func TestIgnoredColumnsAreIgnoredInTestFilesThatHaveThem(t *testing.T) {
	messy := file(t, 40, "size,messy", func(row int) string { return fmt.Sprint(row%2, ",", []string{"1", "2", "x"}[row%3]) })
	options := defaults(messy, "decision-tree")
	options.Data.Ignore, options.Tests = []string{"messy"}, []dataset.Source{messy, file(t, 40, "size", func(row int) string { return fmt.Sprint(row % 2) })}
	if results := run(t, options).Results; results[0].Accuracy != 1 || results[1].Accuracy != 1 {
		t.Errorf("got %+v", results)
	}
}

func TestForestOnUCI(t *testing.T) {
	options := defaults(uci(t), "random-forest")
	options.Folds = 3
	if outcome := run(t, options); outcome.Rows != 11055 || outcome.Phishing != 4898 || outcome.Results[0].Accuracy < 0.965 {
		t.Errorf("%d rows, %d phishing, accuracy %.3f", outcome.Rows, outcome.Phishing, outcome.Results[0].Accuracy)
	}
}

func BenchmarkTenFoldForestOnUCI(b *testing.B) {
	options := defaults(uci(b), "random-forest")
	options.Folds = 10
	for b.Loop() {
		run(b, options)
	}
}

func uci(t testing.TB) dataset.Source {
	return dataset.Source{Path: testkit.Data(t, "papers/uci-phishing-websites.arff.gz"), Label: "Result", Positive: "-1"}
}
