// Phishlab is the workstation tool that trains and measures phishguard's models.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"phishguard/classifier"
	"phishguard/internal/lab/corpus"
)

func main() {
	if err := newRoot().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "phishlab:", err)
		os.Exit(2)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "phishlab",
		Short:         "Train and measure phishguard's models",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newTrain(), newEval(), newCompare(), newPage())
	return root
}

// loadModel reads a model file, or returns the built-in model for no path.
func loadModel(path string) (*classifier.Model, error) {
	if path == "" {
		return classifier.Embedded(), nil
	}
	return classifier.Load(path)
}

func readLabelled(paths []string) ([]corpus.Row, error) {
	var all []corpus.Row
	for _, path := range paths {
		rows, err := corpus.ReadLabelled(path)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}
