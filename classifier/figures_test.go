package classifier_test

import (
	"math/rand/v2"
	"testing"

	"phishguard/classifier"
	"phishguard/internal/config"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/evaluate"
	"phishguard/internal/testkit"
)

func readDev(t testing.TB) corpus.Dev {
	t.Helper()
	dev, err := corpus.ReadDev(testkit.Data(t, "corpus"))
	if err != nil {
		t.Fatal(err)
	}
	return dev
}

func atMost(t *testing.T, what string, rate evaluate.Rate, limit float64) {
	t.Helper()
	if rate.Total == 0 || rate.Share() > limit {
		t.Errorf("%s: %d of %d, over the limit of %g%%", what, rate.Count, rate.Total, 100*limit)
	}
}

// The floors for recall are the figures in docs/model.md, rounded down.
func TestShippedModelKeepsItsFigures(t *testing.T) {
	dev, judge := readDev(t), classifier.New(classifier.Embedded(), nil)
	for _, set := range []struct {
		name   string
		rows   []corpus.Row
		recall map[float64]float64
	}{
		{"hosts", dev.Hosts, map[float64]float64{evaluate.WarnAt: 0.54, evaluate.BlockAt: 0.34}},
		{"URLs", dev.URLs, map[float64]float64{evaluate.WarnAt: 0.69, evaluate.BlockAt: 0.48}},
	} {
		scores := evaluate.Score(judge, set.rows)
		for falseAlarms, floor := range set.recall {
			if recall := scores.Recall(falseAlarms).Share(); recall < floor {
				t.Errorf("%s: recall at %g false alarms is %.4f, under %g", set.name, falseAlarms, recall, floor)
			}
		}
		honest := scores.Honest()
		atMost(t, set.name+" stopped", honest.Reaching(1-evaluate.WarnAt), 0.0012)
		atMost(t, set.name+" blocked", honest.Reaching(1-evaluate.BlockAt), 0.0002)
		for slice, rows := range honest.BySlice() {
			atMost(t, set.name+" stopped in "+slice, rows.Reaching(1-evaluate.WarnAt), 0.01)
		}
	}
	for slice, rows := range evaluate.Score(judge, dev.Synthetic).BySlice() {
		atMost(t, "stopped in "+slice, rows.Reaching(1-evaluate.WarnAt), 0.003)
	}
	for i := range dev.Synthetic {
		dev.Synthetic[i].IsURL = true
	}
	for slice, rows := range evaluate.Score(judge, dev.Synthetic).BySlice() {
		atMost(t, "stopped as URLs in "+slice, rows.Reaching(1-evaluate.WarnAt), 0.01)
	}
}

func TestMachineMadeNamesAndCodesPass(t *testing.T) {
	const hex, plain, mixed = "0123456789abcdef", "0123456789abcdefghijklmnopqrstuvwxyz", "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	judge, random := classifier.New(classifier.Embedded(), nil), rand.New(rand.NewPCG(1, 2))
	for _, form := range []struct {
		before, alphabet string
		length           int
		after            string
	}{
		{"d", plain, 13, ".cloudfront.net"},
		{"https://d", plain, 13, ".cloudfront.net/assets/logo.png"},
		{"pub-", hex, 32, ".r2.dev"},
		{"https://pub-", hex, 32, ".r2.dev/photos/garden.jpg"},
		{"", plain, 10, ".execute-api.us-east-1.amazonaws.com"},
		{"assets-", plain, 16, ".z01.azurefd.net"},
		{"orders-", plain, 10, "-uc.a.run.app"},
		{"https://bit.ly/", mixed, 7, ""},
		{"https://t.co/", mixed, 10, ""},
		{"https://tinyurl.com/", plain, 8, ""},
		{"https://cutt.ly/", mixed, 8, ""},
		{"https://forms.gle/", mixed, 17, ""},
	} {
		rows := make([]corpus.Row, 1000)
		for i := range rows {
			code := make([]byte, form.length)
			for j := range code {
				code[j] = form.alphabet[random.IntN(len(form.alphabet))]
			}
			var err error
			if rows[i], err = corpus.ParseRow(form.before + string(code) + form.after); err != nil {
				t.Fatal(err)
			}
		}
		atMost(t, form.before+"..."+form.after, evaluate.Score(judge, rows).Reaching(1-evaluate.WarnAt), 0.003)
	}
}

// The benchmarks go through every dev row, so the model does not sit in the nearest cache.
func BenchmarkScoreName(b *testing.B) {
	rows, judge := shuffled(readDev(b).Hosts), benchmarkJudge()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		judge.ScoreName(rows[i%len(rows)].Name)
	}
}

func BenchmarkScoreURL(b *testing.B) {
	rows, judge := shuffled(readDev(b).URLs), benchmarkJudge()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		judge.ScoreURL(&rows[i%len(rows)].URL)
	}
}

func benchmarkJudge() *classifier.Classifier {
	return classifier.New(classifier.Embedded(), []config.Protected{{Name: "ourbank.example"}})
}

func shuffled(rows []corpus.Row) []corpus.Row {
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}
