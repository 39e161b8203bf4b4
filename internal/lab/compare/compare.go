// Package compare owns the protocol under which models are compared: which rows
// train and which test, and what is measured.
package compare

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/matrix"
	"phishguard/internal/lab/models"
	"phishguard/internal/lab/prepare"
)

// Comparison is data that has been read and split, ready to run.
type Comparison struct {
	options  Options
	kinds    []models.Kind
	set      *dataset.Set
	tests    []*dataset.Set
	plan     prepare.Plan
	variants []variant
	folds    []dataset.Fold
	protocol string
}

// New reads the data and checks the options against it.
func New(options Options) (c *Comparison, err error) {
	c = &Comparison{options: options}
	if c.kinds, err = options.kinds(); err != nil {
		return nil, err
	}
	for _, step := range []func() error{options.check, c.load, c.choosePlan, c.loadTests, c.split} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	c.variants = []variant{{name: strings.Join(c.options.Features, "+"), plan: c.plan}}
	if options.Ablation {
		if c.variants, err = c.ablation(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Notes say what was left out or assumed.
func (c *Comparison) Notes() []string { return c.set.Notes }

// random returns the stream of one purpose, so that no result depends on what
// else runs, or in which order.
func (c *Comparison) random(purpose ...any) *rand.Rand {
	return rand.New(rand.NewPCG(c.options.Seed, xxh3.HashString(fmt.Sprintln(purpose...))))
}

func (c *Comparison) load() (err error) {
	source := c.options.Data
	source.OnlyURLs = len(c.options.Features) > 0 && !slices.Contains(c.options.Features, "columns")
	if c.set, err = dataset.Load(source); err != nil {
		return err
	}
	if all := c.set.Len(); c.options.Sample > 0 && c.options.Sample < all {
		c.set.Keep(c.set.Sample(c.options.Sample, c.random("sample")))
		c.set.Note("A sample of %d of the %d rows is used.", c.set.Len(), all)
	}
	if c.set.Len() > models.MaxSVMRows && c.runs("svm") {
		c.set.Note("The svm trains on at most %d rows.", models.MaxSVMRows)
	}
	if !c.set.HasBothClasses() {
		return fmt.Errorf("the rows that are left of %s are not of both classes", c.set.Path)
	}
	return nil
}

func (c *Comparison) runs(model string) bool {
	return slices.ContainsFunc(c.kinds, func(kind models.Kind) bool { return kind.Name == model })
}

func (c *Comparison) choosePlan() error {
	o := &c.options
	if len(o.Features) == 0 {
		if o.Features = []string{"columns"}; len(c.set.Columns) == 0 && c.set.URLs != nil {
			o.Features = []string{"rules", "lexical"}
		}
	}
	c.plan = prepare.Plan{Rules: slices.Contains(o.Features, "rules"), Lexical: slices.Contains(o.Features, "lexical"),
		Select: o.Select, Keep: o.Keep, Components: o.Components}
	if slices.Contains(o.Features, "tfidf") {
		c.plan.Grams = o.Grams
	}
	if slices.Contains(o.Features, "columns") {
		if c.plan.Columns = matrix.Sequence(len(c.set.Columns)); len(c.plan.Columns) == 0 {
			return fmt.Errorf("%s has no feature columns; it needs numbers, categories or a column of URLs", c.set.Path)
		}
	}
	switch {
	case c.set.URLs == nil && (c.derivesFeatures() || c.runs(models.Shipped)):
		return fmt.Errorf("those features or models need URLs, and %s has no column of them; if it has, name it with --url", c.set.Path)
	case o.Ablation && c.runs(models.Shipped):
		return errors.New("the shipped model reads only URLs, so it has no place in an ablation")
	}
	return nil
}

func (c *Comparison) derivesFeatures() bool {
	return c.plan.Rules || c.plan.Lexical || c.plan.Grams > 0
}

func (c *Comparison) loadTests() error {
	for _, source := range c.options.Tests {
		source.OnlyURLs, source.Ignore, source.IsTest = c.plan.Columns == nil, c.options.Data.Ignore, true
		test, err := dataset.Load(source)
		if err != nil {
			return err
		}
		if c.set.URLs != nil && test.URLs == nil {
			return fmt.Errorf("%s has no column of URLs, as %s has", test.Path, c.set.Path)
		}
		if err := test.Align(c.set.Columns); err != nil {
			return err
		}
		if c.set.URLs == nil {
			test.URLs = nil
		} else {
			c.dropSeen(test)
		}
		if !test.HasBothClasses() {
			return fmt.Errorf("%s needs rows of both classes that are not in %s", test.Path, c.set.Path)
		}
		for _, note := range test.Notes {
			c.set.Note("%s: %s", filepath.Base(test.Path), note)
		}
		c.tests = append(c.tests, test)
	}
	return nil
}

// dropSeen leaves out the URLs that two sets share, as public sets often do.
func (c *Comparison) dropSeen(test *dataset.Set) {
	seen := map[string]bool{}
	for _, u := range c.set.URLs {
		seen[u.String()] = true
	}
	fresh := slices.DeleteFunc(matrix.Sequence(test.Len()), func(row int) bool { return seen[test.URLs[row].String()] })
	if len(fresh) < test.Len() {
		test.Note("%d URLs are also in the training data, so they are left out.", test.Len()-len(fresh))
		test.Keep(fresh)
	}
}

var splitPhrases = map[string]string{
	"random":    "stratified folds",
	"site":      "stratified folds that keep each site together",
	"identical": "stratified folds that keep identical rows together",
	"time":      "periods, each tested after training on all before it",
}

func (c *Comparison) split() error {
	if len(c.tests) > 0 {
		c.folds, c.protocol = []dataset.Fold{{Train: matrix.Sequence(c.set.Len())}}, "trained on all of them and tested on other data"
		return nil
	}
	folds, err := c.set.Split(c.options.Split, c.options.Folds, c.random("split"))
	if err != nil {
		return err
	}
	mixed := func(rows []int) bool { return dataset.Rows{Phish: matrix.Pick(c.set.Phish, rows)}.HasBothClasses() }
	c.folds = slices.DeleteFunc(folds, func(fold dataset.Fold) bool { return !mixed(fold.Train) || !mixed(fold.Test) })
	switch lost := c.options.Folds - len(c.folds); {
	case len(c.folds) == 0 || lost > 0 && c.options.Split != "time":
		return fmt.Errorf("%s has too few rows or sites of one class for %d folds of both classes; use fewer --folds or more data", c.set.Path, c.options.Folds)
	case lost > 0:
		c.set.Note("%d periods lack a class, in themselves or before them, so they are not tested.", lost)
	}
	c.protocol = fmt.Sprint(len(c.folds), " ", splitPhrases[c.options.Split])
	if c.options.Split == "random" {
		c.noteLeaks()
	}
	return nil
}

// noteLeaks says how much of a random split's test rows a model has as good as seen.
func (c *Comparison) noteLeaks() {
	note := func(key func(row int) string, text string) {
		seen := map[string]bool{}
		for row := range c.set.Len() {
			seen[key(row)] = true
		}
		if repeats := c.set.Len() - len(seen); repeats > c.set.Len()/20 {
			c.set.Note(text, repeats)
		}
	}
	note(c.set.Identity, "%d rows repeat another, which flatters a random split. Try --split identical.")
	if c.set.URLs != nil {
		note(func(row int) string { return dataset.Site(c.set.URLs[row]) }, "%d rows are on the site of another, which flatters a random split. Try --split site.")
	}
}
