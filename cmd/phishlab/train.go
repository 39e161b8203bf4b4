package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"phishguard/classifier"
	"phishguard/classifier/modelfile"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/evaluate"
	"phishguard/internal/lab/train"
)

// trainer is the train command's flags and outputs.
type trainer struct {
	corpusFolder, from, out, holdOutFrom string
	seed                                 uint64
	examples                             int
	results, progress                    io.Writer
}

func newTrain() *cobra.Command {
	var t trainer
	command := &cobra.Command{
		Use:   "train --out FILE (--corpus FOLDER | [--from FILE] LABELS.csv...)",
		Short: "Train a new model on a corpus, or teach a model your own url,label files",
		Example: `  phishlab train --out office.model reported.csv corrections.csv
  phishlab train --out new.model --corpus ../shared/data/corpus`,
		RunE: func(command *cobra.Command, labelFiles []string) error {
			t.results, t.progress = command.OutOrStdout(), command.ErrOrStderr()
			return t.run(labelFiles)
		},
	}
	flags := command.Flags()
	flags.StringVar(&t.out, "out", "", "the model `file` to write")
	flags.StringVar(&t.corpusFolder, "corpus", "", "train from scratch on the corpus in this `folder`")
	flags.StringVar(&t.from, "from", "", "the model `file` to go on from (default: the built-in model)")
	flags.StringVar(&t.holdOutFrom, "hold-out-from", "", "with --corpus: train on what came before this `month` (2025-09) and measure on the rest, not on the dev files")
	flags.Uint64Var(&t.seed, "seed", 1, "the same seed and data give the same model")
	flags.IntVar(&t.examples, "examples", 0, "how many examples to show the network (default: suited to the data)")
	command.MarkFlagsMutuallyExclusive("corpus", "from")
	return command
}

func (t *trainer) check(labelFiles []string) error {
	_, monthErr := time.Parse("2006-01", t.holdOutFrom)
	switch {
	case (t.corpusFolder == "") == (len(labelFiles) == 0):
		return errors.New("give either --corpus FOLDER or files of url,label rows")
	case t.out == "":
		return errors.New("give --out FILE, the model file to write")
	case t.examples < 0:
		return errors.New("--examples must be positive")
	case t.holdOutFrom != "" && (monthErr != nil || t.corpusFolder == ""):
		return errors.New("--hold-out-from needs --corpus and a month such as 2025-09")
	}
	return nil
}

func (t *trainer) run(labelFiles []string) error {
	if err := t.check(labelFiles); err != nil {
		return err
	}
	if err := checkOutput(t.out, labelFiles...); err != nil {
		return err
	}
	var err error
	var file *modelfile.File
	if t.corpusFolder != "" {
		file, err = t.fromScratch()
	} else {
		file, err = t.resume(labelFiles)
	}
	if err != nil {
		return err
	}
	data := file.Encode()
	if err := writeOutput(t.out, data); err != nil {
		return err
	}
	fmt.Fprintf(t.results, "Wrote %s (%.1f MB)\n", t.out, float64(len(data))/1e6)
	return nil
}

func (t *trainer) options(suitedExamples int) train.Options {
	examples := cmp.Or(t.examples, suitedExamples)
	return train.Options{Seed: t.seed, Examples: examples, Now: time.Now(), Progress: newProgress(t.progress, "Training", examples)}
}

func (t *trainer) fromScratch() (*modelfile.File, error) {
	fmt.Fprintln(t.progress, "Reading", t.corpusFolder)
	popular, err := corpus.ReadPopular(t.corpusFolder)
	if err != nil {
		return nil, err
	}
	set, err := corpus.ReadTrain(t.corpusFolder)
	if err != nil {
		return nil, err
	}
	var dev corpus.Dev
	if t.holdOutFrom != "" {
		set, dev.Set = set.SplitByTime(t.holdOutFrom, popular)
	} else if dev, err = corpus.ReadDev(t.corpusFolder); err != nil {
		return nil, err
	}
	file, err := train.FromScratch(set, dev.Set, popular, t.options(train.ScratchExamples(set)))
	if err != nil {
		return nil, err
	}
	return file, report(t.results, classifier.FromFile(file), dev)
}

func (t *trainer) resume(labelFiles []string) (*modelfile.File, error) {
	base, err := loadModel(t.from)
	if err != nil {
		return nil, err
	}
	rows, err := readLabelled(labelFiles)
	if err != nil {
		return nil, err
	}
	file, err := train.Resume(base.File(), rows, t.options(train.ResumeExamples(len(rows))))
	if err != nil {
		return nil, err
	}
	evaluate.ReportChange(t.results, classifier.New(base, nil), classifier.New(classifier.FromFile(file), nil), rows)
	return file, nil
}
