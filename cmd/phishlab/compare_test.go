package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"phishguard/classifier"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/lab/evaluate"
	"phishguard/internal/weburl"
)

func runCompare(data string, flags ...string) (results, progress string, err error) {
	var out, side bytes.Buffer
	root := newRoot()
	root.SetOut(&out)
	root.SetErr(&side)
	root.SetArgs(append([]string{"compare", "--data", data, "--label", "label", "--positive", "phish", "--folds", "2"}, flags...))
	err = root.Execute()
	return out.String(), side.String(), err
}

// comparedRows writes a file in which every fifth row is phishing.
func comparedRows(t *testing.T, count int, header string, cells func(row int, phish bool) string) string {
	t.Helper()
	var text strings.Builder
	fmt.Fprintln(&text, header+",label")
	for row := range count {
		label := "benign"
		if row%5 == 0 {
			label = "phish"
		}
		fmt.Fprintf(&text, "%s,%s\n", cells(row, label == "phish"), label)
	}
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func comparedColumns(t *testing.T) string {
	return comparedRows(t, 100, "id,<script>,noise", func(row int, phish bool) string { return fmt.Sprint(row, ",", phish, ",", row%7) })
}

func TestCompareJSONAndReport(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	results, progress, err := runCompare(comparedColumns(t), "--models", "random-forest,knn", "--json", "--report", page)
	var outcome struct {
		Results []struct {
			Model    string
			Accuracy float64
		}
	}
	if err != nil || json.Unmarshal([]byte(results), &outcome) != nil || fmt.Sprint(outcome.Results) != "[{random-forest 1} {knn 1}]" {
		t.Fatalf("got %s, %v", results, err)
	}
	if !strings.Contains(progress, `"id" is a row number`) || !strings.Contains(progress, "100%") {
		t.Errorf("the progress is %q", progress)
	}
	html, _ := os.ReadFile(page)
	for text, want := range map[string]int{"<polyline": 4, "&lt;script&gt;": 2, "<script": 0, "src=": 0, "href=": 0, "ZgotmplZ": 0, "NaN": 0} {
		if got := strings.Count(string(html), text); got != want {
			t.Errorf("the report has %q %d times, want %d", text, got, want)
		}
	}
	if results, _, _ = runCompare(comparedColumns(t), "--models", "knn"); !strings.Contains(results, "knn    100.00 ±0.00") {
		t.Errorf("the table is %s", results)
	}
}

func TestCompareRefusals(t *testing.T) {
	columns, out := comparedColumns(t), filepath.Join(t.TempDir(), "out")
	urls := comparedRows(t, 100, "url", func(row int, _ bool) string { return fmt.Sprintf("http://site%d.example/", row) })
	for _, c := range []struct{ data, flags, want string }{
		{columns, "--models forest", "choose from logistic-regression"},
		{columns, "--positive Phishing", `"benign" in 80 rows, "phish" in 20 rows`},
		{columns, "--label id", "must name the column of classes"},
		{columns, "--folds 21", "use fewer --folds"},
		{columns, "--split site", "needs URLs"},
		{columns, "--split time", "needs --time"},
		{columns, "--features tfidf", "need URLs"},
		{columns, "--keep 3", "without --select"},
		{columns, "--ablation", "two groups"},
		{columns, "--report " + columns, "will not write over"},
		{columns, "--report " + filepath.Join(out, "page"), "cannot write"},
		{columns, "--save " + out, "only names and URLs"},
		{urls, "--models svm --save " + out, "among --models"},
		{urls, "--save " + out, "give --calibrate"},
	} {
		if _, _, err := runCompare(c.data, strings.Fields(c.flags)...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.flags, err, c.want)
		}
	}
}

func TestSavedModelsServeTheDaemon(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	name := func(phish bool) domain.Name {
		if phish {
			return domain.Name(fmt.Sprintf("a-b-c-d-e-f.g-h-i-j.k-l-m-n.o-p-%x.com", random.Uint64()))
		}
		return domain.Name(fmt.Sprintf("%sshop%x.com", []string{"", "www.", "my-"}[random.IntN(3)], random.Uint64()>>random.IntN(40)))
	}
	data := comparedRows(t, 4500, "url", func(_ int, phish bool) string { return "https://" + string(name(phish)) + "/" })
	for _, family := range []string{"logistic-regression", "extra-trees", "mlp"} {
		path := filepath.Join(t.TempDir(), "saved.model")
		if _, _, err := runCompare(data, "--models", "naive-bayes,"+family, "--save", path); err != nil {
			t.Fatal(err)
		}
		model, err := classifier.Load(path)
		if err != nil || model.File().StandIn.Name != family {
			t.Fatalf("%s: %v", family, err)
		}
		judge := classifier.New(model, []config.Protected{{Name: "ourcreditunion.example"}})
		alarms := 0
		for range 2000 {
			if judge.ScoreName(name(false)) >= 1-evaluate.WarnAt {
				alarms++
			}
		}
		bad := name(true)
		page, _ := weburl.Parse("https://" + string(bad) + "/")
		if alarms > 8 || judge.ScoreName(bad) < 1-evaluate.WarnAt || judge.ScoreURL(&page) < judge.ScoreName(bad) || len(judge.ExplainURL(&page)) == 0 {
			t.Errorf("%s: %d false alarms in 2000, and %s scores %g", family, alarms, bad, judge.ScoreName(bad))
		}
		if got := judge.NewURLScorer().Score(&page); got != judge.ScoreURL(&page) {
			t.Errorf("%s: the proxy scores %g, and check %g", family, got, judge.ScoreURL(&page))
		}
		if judge.ScoreName("a-b-c-d.e-f-g-h.google.com") != 0 || judge.ScoreName("ourcreditunlon.example") < 1-evaluate.WarnAt {
			t.Errorf("%s: well-known sites or lookalikes no longer work", family)
		}
	}
}
