package dataset

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// load reads a file of 200 rows, of which every fourth is phishing.
func load(t *testing.T, source Source, header string, cells func(row int) string) (*Set, error) {
	t.Helper()
	text := []byte("label," + header + "\n")
	for row := range 200 {
		text = fmt.Appendf(text, "%d,%s\n", min(row%4, 1), cells(row))
	}
	source.Path, source.Label, source.Positive = filepath.Join(t.TempDir(), "data.csv"), "label", "0"
	if err := os.WriteFile(source.Path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(source)
}

func TestColumns(t *testing.T) {
	set, err := load(t, Source{Ignore: []string{"Leak"}}, "id,serial,shuffled,index,colour,remark,blank,leak,length", func(row int) string {
		return fmt.Sprintf("%d,%d,%d,%d,%s,r%d,,%d,%d", row%150, 3*row, row*7%200, row%2, []string{"Red", "red", "blue"}[row%3], row, row%4, row*row%97)
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(set.Columns, set.Features.Row(1), set.Positives()); got != "[index colour=blue colour=red length] [1 0 1 1] 50" {
		t.Errorf("got %s", got)
	}
	for _, want := range []string{`"id" is a row number`, `"serial" is a row number`, `"shuffled" is a row number`, `"remark" is text`, `"blank" is empty`} {
		if !strings.Contains(strings.Join(set.Notes, " "), want) {
			t.Errorf("no note says %s: %q", want, set.Notes)
		}
	}
}

func TestURLsAreFoundAndTheTextBesideThemIsNoFeature(t *testing.T) {
	set, err := load(t, Source{}, "ratio,host,address,source", func(row int) string {
		if row == 5 {
			return "1.5,a.example,http://[broken,feed"
		}
		return fmt.Sprintf("1.5,a.example,s%d.example/page,feed%d", row, row%4)
	})
	if err != nil {
		t.Fatal(err)
	}
	if set.URLs[3].String() != "http://s3.example/page" || !slices.Equal(set.Columns, []string{"ratio"}) || !strings.Contains(set.Notes[0], "line 7") {
		t.Errorf("got %v, %q, %q", set.URLs[3], set.Columns, set.Notes)
	}
}

func TestNumbersAreNeverTakenForURLs(t *testing.T) {
	for _, cell := range []string{"2.5E-1", "1.0e5", "1.5", "12.5%", "3232235777"} {
		if set, err := load(t, Source{}, "size", func(int) string { return cell }); err != nil || set.URLs != nil || len(set.Columns) != 1 {
			t.Errorf("%s is no feature: %v", cell, err)
		}
	}
}

func TestAnOpenQuoteDoesNotSwallowRows(t *testing.T) {
	_, err := load(t, Source{}, "url", func(row int) string { return map[int]string{3: `"`}[row] + "http://a.example/" })
	if err == nil || !strings.Contains(err.Error(), ":5: the URL runs over several lines") {
		t.Errorf("got %v", err)
	}
}

func TestAmbiguousDatesAreRefused(t *testing.T) {
	if _, err := load(t, Source{Time: "seen"}, "seen", func(int) string { return "01/02/2026" }); err == nil || !strings.Contains(err.Error(), `:2: "01/02/2026"`) {
		t.Errorf("got %v", err)
	}
}

func TestSplits(t *testing.T) {
	set, err := load(t, Source{Time: "seen"}, "url,size,seen", func(row int) string {
		return fmt.Sprintf("http://h%d.site%d.example/,%d,2026-01-%02d", row, row%40, row%60, 1+row%27)
	})
	if err != nil {
		t.Fatal(err)
	}
	for kind, key := range map[string]func(int) int{
		"random": func(row int) int { return row }, "site": func(row int) int { return row % 40 }, "identical": func(row int) int { return row % 60 },
	} {
		folds, _ := set.Split(kind, 5, rand.New(rand.NewPCG(1, 1)))
		var tested []int
		for _, fold := range folds {
			tested = append(tested, fold.Test...)
			if len(fold.Train)+len(fold.Test) != 200 || set.Pick(fold.Test).Positives() != 10 {
				t.Errorf("%s: %d of %d test rows are phishing", kind, set.Pick(fold.Test).Positives(), len(fold.Test))
			}
			for _, row := range fold.Test {
				if slices.ContainsFunc(fold.Train, func(other int) bool { return key(other) == key(row) }) {
					t.Fatalf("%s: the group of row %d is on both sides", kind, row)
				}
			}
		}
		if slices.Sort(tested); len(tested) != 200 || len(slices.Compact(tested)) != 200 {
			t.Errorf("%s: not every row is tested once", kind)
		}
	}
	folds, _ := set.Split("time", 5, nil)
	if len(folds) != 5 {
		t.Fatalf("%d periods", len(folds))
	}
	for _, fold := range folds {
		day := func(a, b int) int { return a%27 - b%27 }
		if day(slices.MaxFunc(fold.Train, day), slices.MinFunc(fold.Test, day)) >= 0 {
			t.Error("a training row is not earlier than every test row")
		}
	}
}

func TestAlign(t *testing.T) {
	set, _ := load(t, Source{}, "b,kind,A", func(int) string { return "2,x,1" })
	if err := set.Align([]string{"a", "kind=x", "kind=y", "b"}); err != nil || fmt.Sprint(set.Features.Row(0)) != "[1 1 0 2]" {
		t.Errorf("got %v, %v", set.Features.Row(0), err)
	}
	if err := set.Align([]string{"c"}); err == nil {
		t.Error("a missing column is accepted")
	}
}
