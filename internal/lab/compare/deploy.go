package compare

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"phishguard/classifier"
	"phishguard/classifier/modelfile"
	"phishguard/classifier/standin"
	"phishguard/internal/domain"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/evaluate"
	"phishguard/internal/lab/models"
	"phishguard/internal/lab/prepare"
	"phishguard/internal/lab/train"
)

// Deployment is the rows that train a model for the daemon, and the honest
// rows, all on other sites, that set its thresholds.
type Deployment struct {
	comparison *Comparison
	rows       dataset.Rows
	honest     corpus.Set
}

// Deployment checks, before anything is trained, that the winner can be saved.
// If no rows are given to calibrate on, a third of the honest sites is held out.
func (c *Comparison) Deployment(calibration *corpus.Set) (*Deployment, error) {
	switch {
	case c.set.URLs == nil:
		return nil, fmt.Errorf("the daemon sees only names and URLs, so --save needs a column of them, and %s has none", c.set.Path)
	case c.plan.Columns != nil:
		return nil, errors.New("the daemon cannot know the file's own columns, so --save needs --features rules,lexical,tfidf or some of those")
	case !slices.ContainsFunc(c.kinds, func(kind models.Kind) bool { return kind.Saves }):
		return nil, errors.New("--save needs logistic-regression, mlp or a model made of trees among --models; phishlab train saves phishguard's own")
	}
	d := &Deployment{comparison: c, rows: c.set.Rows}
	if calibration == nil {
		d.holdOutSites()
	} else {
		d.honest = unseen(*calibration, d.rows)
	}
	if err := train.CheckCalibration(classifier.Embedded().File(), d.honest); err != nil {
		return nil, fmt.Errorf("too few honest sites are neither well known nor trained on, so give --calibrate with more: %w", err)
	}
	return d, nil
}

// holdOutSites takes one row of each site, since a budget counts sites.
func (d *Deployment) holdOutSites() {
	random := d.comparison.random("calibration")
	held := map[string]bool{}
	for row, u := range d.rows.URLs {
		site := dataset.Site(u)
		if _, decided := held[site]; decided || d.rows.Phish[row] {
			continue
		}
		// Calibration reads only two sites in three, so the others stay in training.
		honest := corpus.Row{URL: u, IsURL: true, Site: domain.Name(site)}
		if held[site] = u.Name != "" && honest.Calibrates() && random.IntN(2) == 0; held[site] {
			d.honest.URLs = append(d.honest.URLs, honest)
		}
	}
	d.honest.Hosts = d.honest.URLs
	var kept []int
	for row, u := range d.rows.URLs {
		if !held[dataset.Site(u)] {
			kept = append(kept, row)
		}
	}
	d.rows = d.rows.Pick(kept)
}

// unseen returns the honest rows on sites that training does not have.
func unseen(set corpus.Set, trained dataset.Rows) corpus.Set {
	seen := map[string]bool{}
	for _, u := range trained.URLs {
		seen[dataset.Site(u)] = true
	}
	unfit := func(row corpus.Row) bool { return row.Phish || seen[string(row.Site)] }
	return corpus.Set{Hosts: slices.DeleteFunc(slices.Clone(set.Hosts), unfit), URLs: slices.DeleteFunc(slices.Clone(set.URLs), unfit)}
}

// winner returns the model that can be saved and catches most at the default
// warning budget. With several test sets, the first decides.
func winner(outcome *Outcome) models.Kind {
	var rivals []Result
	for _, result := range outcome.Results {
		if kind, _ := models.Find(result.Model); kind.Saves && result.Test == outcome.Results[0].Test {
			rivals = append(rivals, result)
		}
	}
	key := RateKey(evaluate.WarnAt)
	kind, _ := models.Find(slices.MaxFunc(rivals, func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.RecallAt[key], b.RecallAt[key]), cmp.Compare(a.ROCAUC, b.ROCAUC))
	}).Model)
	return kind
}

// Train trains the outcome's winner, notes it there, and returns its model file.
func (d *Deployment) Train(outcome *Outcome, now time.Time) ([]byte, error) {
	c, kind := d.comparison, winner(outcome)
	pipeline, err := prepare.Fit(c.plan, d.rows, nil, c.random("prepare"))
	if err != nil {
		return nil, err
	}
	trained := kind.Train(pipeline.Apply(d.rows), c.random(kind.Name)).(*models.Portable)
	model := &standin.Model{Name: kind.Name, Recipe: pipeline.Recipe, Transform: pipeline.Transform, Scorer: trained.Scorer}
	file, err := train.Adopt(classifier.Embedded().File(), model, d.honest, train.Options{Seed: c.options.Seed, Now: now})
	if err != nil {
		return nil, err
	}
	data := file.Encode()
	if len(data) > modelfile.MaxSize {
		return nil, fmt.Errorf("%s takes %d MiB and the daemon loads at most %d; use --sample, or gradient-boosting", kind.Name, len(data)>>20, modelfile.MaxSize>>20)
	}
	if _, err := modelfile.Decode(data); err != nil {
		return nil, fmt.Errorf("training %s did not converge; try another model: %w", kind.Name, err)
	}
	outcome.Saved = &Saved{kind.Name, d.warnedShare(classifier.New(classifier.FromFile(file), nil))}
	return data, nil
}

// warnedShare shows up a model that calibration has left unable to warn, as it
// does one whose highest score also goes to honest sites.
func (d *Deployment) warnedShare(judge *classifier.Classifier) float64 {
	const probes = 5000
	var warned evaluate.Rate
	for _, row := range d.rows.Sample(probes, d.comparison.random("probes")) {
		if d.rows.Phish[row] {
			if warned.Total++; judge.ScoreURL(&d.rows.URLs[row]) >= 1-evaluate.WarnAt {
				warned.Count++
			}
		}
	}
	return warned.Share()
}
