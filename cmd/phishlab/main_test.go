package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"phishguard/classifier"
	"phishguard/internal/domain"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/evaluate"
	"phishguard/internal/testkit"
)

func phishlab(arguments ...string) (string, error) {
	var out bytes.Buffer
	root := newRoot()
	root.SetArgs(arguments)
	root.SetOut(&out)
	root.SetErr(io.Discard)
	err := root.Execute()
	return out.String(), err
}

func mustRun(t *testing.T, arguments ...string) string {
	t.Helper()
	out, err := phishlab(arguments...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func write(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, path string) *classifier.Model {
	t.Helper()
	model, err := classifier.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// toyCorpus writes a corpus in which phishing names hold "zork". So do the honest
// names of a source that must not be trained on.
func toyCorpus(t *testing.T) string {
	folder, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	table := func(name string, count int, row func(i int) string) {
		var packed bytes.Buffer
		text := gzip.NewWriter(&packed)
		fmt.Fprintln(text, "header")
		for i := range count {
			fmt.Fprintln(text, row(i))
		}
		text.Close()
		write(t, filepath.Join(folder, name+".tsv.gz"), packed.Bytes())
	}
	rows := func(format string, sources int) func(int) string {
		return func(i int) string {
			kind := [][3]string{{"zork", "phish", "feed"}, {"", "benign", "list"}, {"", "benign", "list"}, {"zork", "benign", "radar"}}[i%sources]
			return fmt.Sprintf(format+"\t%s\tsites\t%s\t2025-06-01\t", kind[0], random.Uint32(), kind[1], kind[2])
		}
	}
	table("hosts-train", 4000, rows("%s%x.com", 4))
	table("urls-train", 4000, rows("http://%s%x.com/page", 4))
	table("hosts-dev", 3000, rows("%s%x.com", 3))
	table("urls-dev", 3000, rows("http://%s%x.com/page", 3))
	table("synthetic-dev", 0, nil)
	table("popular", 1, func(int) string { return "www.zork.com\tlist\t1" })
	return folder
}

func TestTrainFromScratch(t *testing.T) {
	folder := toyCorpus(t)
	train := func(seed string) *classifier.Model {
		path := filepath.Join(t.TempDir(), "toy.model")
		mustRun(t, "train", "--corpus", folder, "--out", path, "--seed", seed, "--examples", "30000")
		return load(t, path)
	}
	model, again, other := train("1"), train("1"), train("2")
	again.File().Trained, other.File().Trained = model.File().Trained, model.File().Trained // in case midnight passed
	if encoded := model.File().Encode(); !bytes.Equal(encoded, again.File().Encode()) || bytes.Equal(encoded, other.File().Encode()) {
		t.Error("the seed alone must decide the model")
	}
	dev, err := corpus.ReadDev(folder)
	if err != nil {
		t.Fatal(err)
	}
	if recall := evaluate.Score(classifier.New(model, nil), dev.Hosts).Recall(evaluate.WarnAt); recall.Share() < 0.95 || !model.WellKnown("zork.com") {
		t.Errorf("recall %v, well known %v", recall, model.WellKnown("zork.com"))
	}
	if set, err := corpus.ReadTrain(folder); err != nil || len(set.Hosts) != 3000 {
		t.Errorf("%d rows would be trained on: %v", len(set.Hosts), err)
	}
	report := mustRun(t, "eval", "--corpus", folder)
	for _, want := range []string{"Hosts: 1000 phishing, 2000 honest", "at 0.1% false alarms", "2025-06", "1 in 1000 unknown sites"} {
		if !strings.Contains(report, want) {
			t.Errorf("no %q in\n%s", want, report)
		}
	}
}

func TestTrainOnOwnLabels(t *testing.T) {
	const missed, wronged = "harbourview-notices.example", "restore-wallet-sync.pages.dev"
	labels := write(t, filepath.Join(t.TempDir(), "ours.csv"), []byte("url,label\n"+missed+",phish\nhttps://"+wronged+"/docs,benign\npaypa1-login.example,benign\n"))
	path := filepath.Join(t.TempDir(), "ours.model")
	out := mustRun(t, "train", "--out", path, "--examples", "50000", labels)
	if want := "add it to a policy's allow: paypa1-login.example"; !strings.Contains(out, want) {
		t.Errorf("no %q in\n%s", want, out)
	}
	shipped, taught := classifier.New(classifier.Embedded(), nil), classifier.New(load(t, path), nil)
	for name, want := range map[domain.Name][2]bool{missed: {false, true}, wronged: {true, false}, "harbourview.example": {false, false}} {
		if got := [2]bool{shipped.ScoreName(name) >= 1-evaluate.WarnAt, taught.ScoreName(name) >= 1-evaluate.WarnAt}; got != want {
			t.Errorf("%s is stopped before and after: %v, want %v", name, got, want)
		}
	}
	if out := mustRun(t, "eval", "--model", path, labels); !strings.Contains(out, "Hosts: 1 phishing, 1 honest") {
		t.Error(out)
	}
}

func TestAFeedAloneKeepsTheFalseAlarmBudget(t *testing.T) {
	dev, err := corpus.ReadDev(testkit.Data(t, "corpus"))
	if err != nil {
		t.Fatal(err)
	}
	var feed bytes.Buffer
	words, random := strings.Fields(string(classifier.Embedded().File().Vocabulary)), rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		fmt.Fprintf(&feed, "%s%s%x.%s,phish\n", words[random.IntN(len(words))], words[random.IntN(len(words))], random.IntN(256), []string{"com", "top", "github.io"}[i%3])
	}
	path := filepath.Join(t.TempDir(), "throwaway.model")
	mustRun(t, "train", "--out", path, write(t, path+".csv", feed.Bytes()))
	stopped := evaluate.Score(classifier.New(load(t, path), nil), dev.Hosts).Honest().Reaching(1 - evaluate.WarnAt)
	if stopped.Share() > 0.0015 {
		t.Errorf("%d of %d honest names are stopped", stopped.Count, stopped.Total)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	folder := t.TempDir()
	out, popular := filepath.Join(folder, "new.model"), write(t, filepath.Join(folder, "a.csv"), []byte("google.com,phish"))
	for want, arguments := range map[string][]string{
		"give either":            {"train", "--out", out},
		"give --out":             {"train", popular},
		"cannot write":           {"train", "--out", filepath.Join(folder, "absent", "x"), popular},
		"--corpus must name":     {"train", "--out", out, "--corpus", folder},
		"a month such as":        {"train", "--out", out, "--corpus", folder, "--hold-out-from", "May"},
		"well-known site":        {"train", "--out", out, popular},
		"not a phishguard model": {"eval", "--model", popular, popular},
	} {
		if _, err := phishlab(arguments...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", arguments, err, want)
		}
	}
	if left, _ := os.ReadDir(folder); len(left) != 1 {
		t.Errorf("failed runs left %v", left)
	}
}
