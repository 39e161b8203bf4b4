package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"phishguard/classifier"
	"phishguard/classifier/page"
	"phishguard/internal/lab/pagelab"
)

// pageFlags are those that both page commands take.
type pageFlags struct{ model, pageModel, half string }

func newPage() *cobra.Command {
	var flags pageFlags
	command := &cobra.Command{
		Use:   "page",
		Short: "Train and measure the page stage on url,label,html rows",
		Long:  "Files of pages are CSV or TSV with a header, or JSON lines, and may be gzipped.",
	}
	shared := command.PersistentFlags()
	shared.StringVar(&flags.model, "model", "", "the name model's `file` (default: the built-in one)")
	shared.StringVar(&flags.pageModel, "page-model", "", "the page model's `file` (default: the built-in one)")
	shared.StringVar(&flags.half, "half", string(pagelab.All), "which sites' honest pages to use: all, tuning or reporting")
	command.AddCommand(newPageTrain(&flags), newPageEval(&flags))
	return command
}

func (f *pageFlags) load(paths []string) (*classifier.Model, *page.Model, []pagelab.Sample, error) {
	names, err := loadModel(f.model)
	if err != nil {
		return nil, nil, nil, err
	}
	pages, err := page.Load(f.pageModel)
	if err != nil {
		return nil, nil, nil, err
	}
	samples, err := pagelab.Read(paths, pagelab.Half(f.half))
	return names, pages, samples, err
}

func newPageTrain(flags *pageFlags) *cobra.Command {
	var out, papers string
	command := &cobra.Command{
		Use:   "train --out FILE PAGES...",
		Short: "Continue training the page model on labelled pages",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			names, base, samples, err := flags.load(paths)
			if err != nil {
				return err
			}
			model, unseen, err := pagelab.Train(pagelab.Training{Names: names, Base: base, Papers: papers}, samples)
			if err != nil {
				return err
			}
			data, err := model.Encode()
			if err != nil {
				return err
			}
			if err := os.WriteFile(out, data, 0o644); err != nil {
				return fmt.Errorf("cannot save the page model: %w", err)
			}
			fmt.Fprintf(command.OutOrStdout(), "Saved %s; name it in evidence.page_model. Cross-validated by site:\n\n", out)
			return unseen.Report(command.OutOrStdout())
		},
	}
	command.Flags().StringVar(&out, "out", "", "the `file` to write")
	command.Flags().StringVar(&papers, "papers", "", "start anew, from the published data sets in this `folder`")
	_ = command.MarkFlagRequired("out") // it fails only for a flag that does not exist
	return command
}

func newPageEval(flags *pageFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "eval PAGES...",
		Short: "Measure the page model on labelled pages, and on synthetic copies of the honest ones",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			names, model, samples, err := flags.load(paths)
			if err != nil {
				return err
			}
			return pagelab.Evaluate(model, names, samples).Report(command.OutOrStdout())
		},
	}
}
