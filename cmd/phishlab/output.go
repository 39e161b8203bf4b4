package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/schollz/progressbar/v3"
)

// newProgress draws a bar, and returns the function that adds to it.
func newProgress(out io.Writer, title string, total int) (add func(done int)) {
	bar := progressbar.NewOptions(total, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(title),
		progressbar.OptionThrottle(time.Second), progressbar.OptionOnCompletion(func() { fmt.Fprintln(out) }))
	return func(done int) { _ = bar.Add(done) }
}

// checkOutput finds a bad output path before a long run, and not after it.
func checkOutput(path string, inputs ...string) error {
	if existing, err := os.Stat(path); err == nil {
		if !existing.Mode().IsRegular() {
			return fmt.Errorf("cannot write %s: it is not a plain file", path)
		}
		for _, input := range inputs {
			if source, err := os.Stat(input); err == nil && os.SameFile(existing, source) {
				return fmt.Errorf("will not write over %s, which is also read; choose another name", path)
			}
		}
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".phishlab-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// writeOutput renames a file into place, so that a daemon never reloads half a model.
func writeOutput(path string, data []byte) error {
	if err := maybe.WriteFile(path, data, 0o644); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
