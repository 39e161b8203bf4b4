package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"phishguard/internal/lab/compare"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/models"
	"phishguard/internal/lab/prepare"
	reports "phishguard/internal/lab/report"
)

// comparer is the compare command's flags and outputs.
type comparer struct {
	compare.Options
	tests                   []string
	testLabel, testPositive string
	json                    bool
	report, save, calibrate string
	results, progress       io.Writer
}

func newCompare() *cobra.Command {
	var c comparer
	command := &cobra.Command{
		Use:   "compare --data FILE --label COLUMN --positive VALUE",
		Short: "Compare the literature's detectors on a data set, under one protocol",
		Long: "Compare the literature's detectors on a CSV or ARFF file of feature columns or raw URLs.\n\nModels: " +
			strings.Join(models.Names(), ", ") + ",\nand " + models.Shipped + " for the built-in model as it is.",
		Example: `  phishlab compare --data uci.arff --label Result --positive -1 --report uci.html
  phishlab compare --data urls.csv --label label --positive phish --models random-forest,cnn --split site`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			c.results, c.progress = command.OutOrStdout(), command.ErrOrStderr()
			if err := c.check(command.Flags().Changed); err != nil {
				return err
			}
			return c.run()
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&c.Data.Path, "data", "", "the CSV or ARFF `file`, gzipped or not")
	flags.StringVar(&c.Data.Label, "label", "", "the `column` of classes")
	flags.StringVar(&c.Data.Positive, "positive", "", "the `value` in that column that means phishing")
	flags.StringVar(&c.Data.URL, "url", "", "the `column` of URLs (default: found by its content)")
	flags.StringSliceVar(&c.Data.Ignore, "ignore", nil, "`columns` to leave out")
	flags.IntVar(&c.Sample, "sample", 0, "use only so many `rows`, drawn at random")
	flags.StringSliceVar(&c.Models, "models", nil, "the `models` to compare (default: all)")
	flags.StringSliceVar(&c.Features, "features", nil, "`sets` from "+strings.Join(compare.FeatureSets, ", ")+" (default: columns if there are any, else rules,lexical)")
	flags.IntVar(&c.Grams, "ngrams", 500, "how many character n-grams tfidf uses")
	flags.StringVar(&c.Select, "select", "", "select features by this `method`: "+strings.Join(prepare.Selections(), ", "))
	flags.IntVar(&c.Keep, "keep", 10, "how many features --select keeps")
	flags.IntVar(&c.Components, "pca", 0, "replace the features by so many principal `components`")
	flags.BoolVar(&c.Ablation, "ablation", false, "try the url, page and host groups of features, alone and added up")
	flags.StringToStringVar(&c.Groups, "group", nil, "for --ablation, place a `column=group` yourself")
	flags.IntVar(&c.Folds, "folds", 10, "how many folds")
	flags.StringVar(&c.Split, "split", "", "the `kind` of folds: random, site, identical or time (default: random, or time with --time)")
	flags.StringVar(&c.Data.Time, "time", "", "the `column` of dates")
	flags.StringArrayVar(&c.tests, "test", nil, "train on all the data and test on this `file`; may be repeated")
	flags.StringVar(&c.testLabel, "test-label", "", "the test files' `column` of classes (default: as --label)")
	flags.StringVar(&c.testPositive, "test-positive", "", "the test files' `value` for phishing (default: as --positive)")
	flags.Uint64Var(&c.Seed, "seed", 1, "the same seed and data give the same measures")
	flags.BoolVar(&c.json, "json", false, "print JSON")
	flags.StringVar(&c.report, "report", "", "also write an HTML report to this `file`")
	flags.StringVar(&c.save, "save", "", "train the winner on the data and write it to this model `file`, for the daemon")
	flags.StringVar(&c.calibrate, "calibrate", "", "set the saved model's thresholds on this corpus folder or url,label `file` (default: held-out sites)")
	command.MarkFlagsMutuallyExclusive("save", "ablation")
	command.MarkFlagsMutuallyExclusive("test", "split")
	command.MarkFlagsMutuallyExclusive("test", "folds")
	return command
}

func (c *comparer) options() compare.Options {
	options := c.Options
	if options.Split == "" {
		if options.Split = "random"; c.Data.Time != "" {
			options.Split = "time"
		}
	}
	for _, path := range c.tests {
		options.Tests = append(options.Tests, dataset.Source{Path: path, Label: cmp.Or(c.testLabel, c.Data.Label), Positive: cmp.Or(c.testPositive, c.Data.Positive)})
	}
	return options
}

func (c *comparer) check(given func(flag string) bool) error {
	if c.Data.Path == "" || c.Data.Label == "" || c.Data.Positive == "" {
		return errors.New("give --data FILE, --label COLUMN and --positive VALUE, the label that means phishing")
	}
	for _, pair := range [][2]string{{"keep", "select"}, {"group", "ablation"}, {"calibrate", "save"}, {"test-label", "test"}, {"test-positive", "test"}} {
		if given(pair[0]) && !given(pair[1]) {
			return fmt.Errorf("--%s does nothing without --%s", pair[0], pair[1])
		}
	}
	for _, path := range []string{c.report, c.save} {
		if path == "" {
			continue
		}
		if err := checkOutput(path, append([]string{c.Data.Path, c.calibrate}, c.tests...)...); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparer) run() error {
	comparison, err := compare.New(c.options())
	if err != nil {
		return err
	}
	var deployment *compare.Deployment
	if c.save != "" {
		if deployment, err = c.deployment(comparison); err != nil {
			return err
		}
	}
	for _, note := range comparison.Notes() {
		fmt.Fprintln(c.progress, note)
	}
	advance := newProgress(c.progress, "Comparing", comparison.Fits())
	outcome, err := comparison.Run(func() { advance(1) })
	if err != nil {
		return err
	}
	// The measures are shown even if a file cannot be written.
	return errors.Join(c.saveWinner(deployment, outcome), c.writeReport(outcome), c.print(outcome))
}

func (c *comparer) deployment(comparison *compare.Comparison) (*compare.Deployment, error) {
	if c.calibrate == "" {
		return comparison.Deployment(nil)
	}
	if info, err := os.Stat(c.calibrate); err == nil && info.IsDir() {
		dev, err := corpus.ReadDev(c.calibrate)
		if err != nil {
			return nil, err
		}
		return comparison.Deployment(&dev.Set)
	}
	rows, err := corpus.ReadLabelled(c.calibrate)
	if err != nil {
		return nil, err
	}
	return comparison.Deployment(&corpus.Set{Hosts: rows, URLs: rows})
}

func (c *comparer) saveWinner(deployment *compare.Deployment, outcome *compare.Outcome) error {
	if deployment == nil {
		return nil
	}
	data, err := deployment.Train(outcome, time.Now())
	if err == nil {
		err = writeOutput(c.save, data)
	}
	if err != nil {
		outcome.Saved = nil
		return err
	}
	fmt.Fprintf(c.progress, "Wrote %s to %s (%.1f MB). The default policy warns on %.0f%% of the phishing that it was trained on;\n"+
		"measure it on newer rows with phishlab eval.\n", outcome.Saved.Model, c.save, float64(len(data))/1e6, 100*outcome.Saved.Warned)
	return nil
}

func (c *comparer) writeReport(outcome *compare.Outcome) error {
	if c.report == "" {
		return nil
	}
	var page bytes.Buffer
	if err := reports.HTML(&page, outcome); err != nil {
		return err
	}
	return writeOutput(c.report, page.Bytes())
}

func (c *comparer) print(outcome *compare.Outcome) error {
	if c.json {
		return json.NewEncoder(c.results).Encode(outcome)
	}
	return reports.Text(c.results, outcome)
}
