package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/models"
	"phishguard/internal/lab/prepare"
)

// Options are the settings of a comparison. The same options and data give the
// same measures, however many cores run it.
type Options struct {
	Data dataset.Source
	// Tests are other sets to test on, in place of folds.
	Tests []dataset.Source
	// Models is empty for all of them.
	Models []string
	// Features has any of FeatureSets. Empty means the file's columns if it
	// has some, and otherwise the rules and the lexical features.
	Features []string
	Grams    int
	// Select, Keep and Components are as in prepare.Plan.
	Select           string
	Keep, Components int
	Split            string
	Folds            int
	// Sample, if not 0, is how many rows of the data are used.
	Sample   int
	Ablation bool
	// Groups places columns in the groups of an ablation.
	Groups map[string]string
	Seed   uint64
}

// FeatureSets names the sources of features.
var FeatureSets = []string{"columns", "rules", "lexical", "tfidf"}

const (
	maxFolds = 100
	maxGrams = 10_000
)

func (o *Options) check() error {
	unknown := slices.IndexFunc(o.Features, func(name string) bool { return !slices.Contains(FeatureSets, name) })
	switch {
	case unknown >= 0:
		return fmt.Errorf("there are no features %q; choose from %s", o.Features[unknown], strings.Join(FeatureSets, ", "))
	case o.Select != "" && !slices.Contains(prepare.Selections(), o.Select):
		return fmt.Errorf("there is no selection %q; choose from %s", o.Select, strings.Join(prepare.Selections(), ", "))
	case o.Folds < 2 || o.Folds > maxFolds:
		return fmt.Errorf("--folds must be from 2 to %d", maxFolds)
	case o.Grams < 1 || o.Grams > maxGrams:
		return fmt.Errorf("--ngrams must be from 1 to %d", maxGrams)
	case o.Keep < 1 || o.Components < 0 || o.Sample < 0:
		return errors.New("--keep, --pca and --sample must be positive")
	}
	return nil
}

func (o *Options) kinds() (kinds []models.Kind, err error) {
	if len(o.Models) == 0 {
		return models.Kinds, nil
	}
	for _, name := range o.Models {
		kind, err := models.Find(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(kinds, func(other models.Kind) bool { return other.Name == kind.Name }) {
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}
