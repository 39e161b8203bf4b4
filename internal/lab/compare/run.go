package compare

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/evaluate"
	"phishguard/internal/lab/models"
	"phishguard/internal/lab/prepare"
)

// stage is one fold of one variant, prepared for every model.
type stage struct {
	pipeline *prepare.Pipeline
	train    dataset.Rows
	tests    []dataset.Rows
	gains    map[string]float64
}

// trial is what one model did on one stage.
type trial struct {
	// scores and scoring have an entry for each test set.
	scores     []evaluate.Scores
	scoring    []time.Duration
	training   time.Duration
	importance map[string]float64
	gains      map[string]float64
	kept       []string
}

// Fits returns how many models Run trains.
func (c *Comparison) Fits() int { return len(c.variants) * len(c.folds) * len(c.kinds) }

// Run trains and measures every model on every fold, on all cores. It calls
// progress, from any goroutine, after each fit.
func (c *Comparison) Run(progress func()) (*Outcome, error) {
	outcome := &Outcome{Data: c.set.Path, Rows: c.set.Len(), Phishing: c.set.Positives(), Protocol: c.protocol,
		Seed: c.options.Seed, Notes: append([]string{}, c.set.Notes...)}
	for _, v := range c.variants {
		trials, err := c.runVariant(v, progress)
		if err != nil {
			return nil, err
		}
		c.addResults(outcome, v, trials)
	}
	return outcome, nil
}

// runVariant returns the trials by model and then by fold.
func (c *Comparison) runVariant(v variant, progress func()) ([][]trial, error) {
	trials := make([][]trial, len(c.kinds))
	for model := range trials {
		trials[model] = make([]trial, len(c.folds))
	}
	workers, failed := errgroup.WithContext(context.Background())
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for fold := range c.folds {
		// Only the fold's jobs hold this, so its memory goes when they end.
		staged := sync.OnceValues(func() (*stage, error) { return c.newStage(v, fold) })
		for model, kind := range c.kinds {
			workers.Go(func() error {
				if err := failed.Err(); err != nil {
					return err
				}
				s, err := staged()
				if err != nil {
					return err
				}
				trials[model][fold] = c.try(kind, s, fold)
				progress()
				return nil
			})
		}
	}
	return trials, workers.Wait()
}

func (c *Comparison) newStage(v variant, fold int) (*stage, error) {
	train := c.set.Pick(c.folds[fold].Train)
	pipeline, err := prepare.Fit(v.plan, train, c.set.Columns, c.random("prepare", fold))
	if err != nil {
		return nil, err
	}
	apply := func(rows dataset.Rows) dataset.Rows {
		if v.blind {
			rows.URLs = nil
		}
		return pipeline.Apply(rows)
	}
	s := &stage{pipeline: pipeline, train: apply(train), gains: map[string]float64{}}
	if len(c.tests) == 0 {
		s.tests = append(s.tests, apply(c.set.Pick(c.folds[fold].Test)))
	}
	for _, test := range c.tests {
		s.tests = append(s.tests, apply(test.Rows))
	}
	for column, gain := range prepare.InformationGains(s.train) {
		s.gains[pipeline.Names[column]] = gain
	}
	return s, nil
}

func (c *Comparison) try(kind models.Kind, s *stage, fold int) trial {
	start := time.Now()
	model := kind.Train(s.train, c.random(kind.Name, fold))
	t := trial{training: time.Since(start), gains: s.gains, kept: s.pipeline.Kept}
	for _, test := range s.tests {
		start = time.Now()
		scores := models.Scores(model, test)
		t.scoring = append(t.scoring, time.Since(start))
		t.scores = append(t.scores, labelled(scores, test.Phish))
	}
	if portable, isPortable := model.(*models.Portable); isPortable {
		var total float64
		for _, weight := range portable.Importance {
			total += weight
		}
		t.importance = map[string]float64{}
		for column, weight := range portable.Importance {
			t.importance[s.pipeline.Names[column]] = ratio(weight, total)
		}
	}
	return t
}
