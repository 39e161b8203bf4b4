package train

import (
	"errors"
	"math"
	"slices"

	"phishguard/classifier"
	"phishguard/classifier/features"
	"phishguard/classifier/modelfile"
	"phishguard/classifier/network"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/learn"
	"phishguard/internal/weburl"
)

const (
	// ownShare is the most of the lessons that are the admin's rows. The rest
	// hold the model to what it knew.
	ownShare = 0.25
	// How often each row is shown, if there are many and if there are few.
	leastShowings, mostShowings = 10, 400
	learnedByHeart              = 100
	// driftProbes is how many made-up inputs measure the drift of the thresholds.
	driftProbes = 200_000
)

// ResumeExamples returns how many examples further training on so many rows needs.
func ResumeExamples(rows int) int {
	return min(max(int(float64(rows)*leastShowings/ownShare), 400_000), 8_000_000)
}

// Resume trains a model further on an admin's own rows. It needs no corpus: it
// rehearses made-up honest inputs at the scores that the old model gave them,
// and then raises the thresholds by as much as such inputs rose.
func Resume(base *modelfile.File, rows []corpus.Row, options Options) (*modelfile.File, error) {
	if base.StandIn != nil {
		return nil, errors.New("that model came from phishlab compare and cannot be taught further; add the rows to its data and save it again")
	}
	old := classifier.New(classifier.FromFile(base), nil)
	sampleRandom, learnerRandom := options.streams()
	own := ownLessons(old, base, rows)
	if own.empty() {
		return nil, errors.New("every row is on a well-known site, which the model never judges; use a list or a rule for those")
	}
	rehearsal := rehearsal{newWriter(base, sampleRandom), rows}
	share := min(ownShare, float64(len(own.items))*mostShowings/float64(options.Examples))

	file := *base
	file.Trained = options.day()
	learner := learn.Resume(&base.Network, learnerRandom)
	learner.Pace, learner.Dropout, learner.FreezeHead = 0.25, 0.03, true
	fit(learner, &file, func() sample {
		if rehearsal.chance(share) {
			return own.deal(sampleRandom)
		}
		u := rehearsal.next(rehearsal.chance(0.5))
		return sample{URL: u, goal: learn.Goal{Kind: learn.Match, Logit: toLogit(logitOf(old, &u))}, weight: 1}
	}, options)

	judge := classifier.New(classifier.FromFile(&file), nil)
	names, urls := rehearsal.drift(old, judge, false), rehearsal.drift(old, judge, true)
	for k := range file.Names {
		file.Names[k] += names
		file.URLs[k] += urls
	}
	return &file, nil
}

func toLogit(fixed int32) float32 { return float32(fixed) / network.LogitOne }

func logitOf(judge *classifier.Classifier, u *weburl.URL) int32 {
	if u.Path == "" {
		return judge.NameEvidence(u.Name).Logit
	}
	return judge.URLEvidence(u).Logit
}

// ownLessons asks that phishing clear the default warning level, and that honest
// rows stay well under it. Where rows disagree, the last stands.
func ownLessons(old *classifier.Classifier, base *modelfile.File, rows []corpus.Row) (lessons deck[sample]) {
	const clearlyHonest, clearlyPhish = 7, 11 // halvings: 1 honest site in 128, and in 2,048, looks worse
	// A few reports are learned by heart. Of a whole feed, only what its rows have
	// in common is learned: forcing each one in would raise honest names too.
	phishRows := 0
	for i := range rows {
		if rows[i].Phish {
			phishRows++
		}
	}
	phishWeight := min(1, learnedByHeart/float32(max(phishRows, 1)))
	seen := map[weburl.URL]bool{}
	add := func(u weburl.URL, phish bool) {
		if seen[u] || logitOf(old, &u) == math.MinInt32 {
			return
		}
		seen[u] = true
		levels := &base.URLs
		if u.Path == "" {
			levels = &base.Names
		}
		goal := learn.Goal{Kind: learn.AtMost, Logit: toLogit(levels[clearlyHonest])}
		if phish {
			goal = learn.Goal{Kind: learn.AtLeast, Logit: toLogit(levels[clearlyPhish])}
		}
		lesson := sample{URL: u, goal: goal, weight: 1}
		if phish {
			lesson.weight = phishWeight
		}
		lessons.add(lesson, 1)
	}
	for _, row := range slices.Backward(rows) {
		add(row.URL, row.Phish)
		// An honest page clears its host, but a phishing page may be on a hacked one.
		if row.Name != "" && (!row.Phish || !row.HasPath()) {
			add(weburl.URL{Host: row.Host}, row.Phish)
		}
	}
	return lessons
}

// rehearsal makes up honest inputs, often in the surroundings of the admin's rows.
type rehearsal struct {
	writer
	rows []corpus.Row
}

func (r *rehearsal) next(asURL bool) weburl.URL {
	near := features.Split(r.rows[r.random.IntN(len(r.rows))].Name)
	name := r.fill(r.pick(plainNames))
	if r.chance(0.2) {
		name += r.fragment(near.Label)
	}
	if near.Suffix != "" && r.chance(0.3) {
		name += "." + string(near.Suffix)
	} else {
		name += "." + r.fill(r.pick(commonSuffixes))
	}
	switch draw := r.random.Float64(); {
	case draw < 0.03:
		name = r.fill(r.pick(cloudNames))
	case draw < 0.13:
		name = r.fill(r.pick(serviceLabels)) + "." + name
	case draw < 0.22:
		name = r.fill(r.pick(plainNames)) + "." + name
	}
	u := named(name)
	switch draw := r.random.Float64(); {
	case !asURL:
	case draw < 0.3:
		u.Path = "/"
	case draw < 0.5:
		u.Path, u.Query = weburl.CanonicalTarget(r.signInTarget())
	default:
		u.Path, u.Query = weburl.CanonicalTarget(r.fill(r.pick(everydayPaths)))
	}
	return u
}

// drift returns how far the worst-looking hundredth of fresh made-up inputs rose.
func (r *rehearsal) drift(old, judge *classifier.Classifier, asURL bool) int32 {
	before, after := make([]int32, driftProbes), make([]int32, driftProbes)
	for i := range before {
		u := r.next(asURL)
		before[i], after[i] = logitOf(old, &u), logitOf(judge, &u)
	}
	slices.Sort(before)
	slices.Sort(after)
	const at = driftProbes * 99 / 100
	// Real names are less like the rehearsed ones than these are, and rise further.
	return max(after[at]-before[at], 0) * 3 / 2
}
