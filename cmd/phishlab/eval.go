package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"phishguard/classifier"
	"phishguard/internal/lab/corpus"
	"phishguard/internal/lab/evaluate"
)

func newEval() *cobra.Command {
	var modelPath, corpusFolder string
	command := &cobra.Command{
		Use:   "eval [--model FILE] (--corpus FOLDER | LABELS.csv...)",
		Short: "Measure a model on a corpus's dev files, or on your own url,label files",
		RunE: func(command *cobra.Command, labelFiles []string) error {
			if (corpusFolder == "") == (len(labelFiles) == 0) {
				return errors.New("give either --corpus FOLDER or files of url,label rows")
			}
			model, err := loadModel(modelPath)
			if err != nil {
				return err
			}
			dev, err := readEvaluationRows(corpusFolder, labelFiles)
			if err != nil {
				return err
			}
			return report(command.OutOrStdout(), model, dev)
		},
	}
	command.Flags().StringVar(&modelPath, "model", "", "the model `file` (default: the built-in model)")
	command.Flags().StringVar(&corpusFolder, "corpus", "", "the corpus's `folder`")
	return command
}

func readEvaluationRows(corpusFolder string, labelFiles []string) (dev corpus.Dev, err error) {
	if corpusFolder != "" {
		return corpus.ReadDev(corpusFolder)
	}
	rows, err := readLabelled(labelFiles)
	for _, row := range rows {
		if row.IsURL {
			dev.URLs = append(dev.URLs, row)
		} else {
			dev.Hosts = append(dev.Hosts, row)
		}
	}
	return dev, err
}

func report(out io.Writer, model *classifier.Model, dev corpus.Dev) error {
	fmt.Fprintf(out, "Model trained on %s\n\n", model.Trained().Format("2 January 2006"))
	judge := classifier.New(model, nil)
	for _, part := range []struct {
		title string
		rows  []corpus.Row
	}{{"Hosts", dev.Hosts}, {"URLs", dev.URLs}, {"Made-up honest names and URLs", dev.Synthetic}} {
		if len(part.rows) == 0 {
			continue
		}
		if err := evaluate.Report(out, part.title, judge, part.rows); err != nil {
			return err
		}
	}
	return nil
}
