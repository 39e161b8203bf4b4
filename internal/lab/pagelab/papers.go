package pagelab

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"phishguard/classifier/page"
	"phishguard/internal/lab/corpus"
)

// paper is a published data set, and those of its columns that a scan can compute.
type paper struct {
	file, label, phish string
	columns            map[page.Signal]string
}

// Of hannousse2020's other page columns, some never vary, some need every link
// fetched, and the rest go by the dots in a link or by one exact string.
// tan2018's other columns are about any form, mailto link or frame, where the
// signals are about the form with the secrets and about hidden frames.
var papers = []paper{
	{"tan2018.csv.gz", "CLASS_LABEL", "1", map[page.Signal]string{
		page.ForeignLinks: "PctExtHyperlinks", page.ForeignResources: "PctExtResourceUrls", page.ForeignIcon: "ExtFavicon",
		page.EmptyLinks:   "PctNullSelfRedirectHyperlinks",
		page.NoRightClick: "RightClickDisabled", page.NoTitle: "MissingTitle",
	}},
	{"hannousse2020.csv.gz", "status", "phishing", map[page.Signal]string{page.NoTitle: "empty_title"}},
}

// fitPapers fits the weights that the papers have columns for. Where two have
// the same column, the weight is the mean of theirs.
func fitPapers(folder string, weights page.Signals) (page.Signals, error) {
	var sums, counts page.Signals
	for _, source := range papers {
		task := problem{stiffness: 1, ownBias: true}
		err := corpus.OpenText(filepath.Join(folder, source.file), func(text *bufio.Reader) (err error) {
			task.examples, err = source.read(text)
			return err
		})
		if err != nil {
			return weights, err
		}
		for signal := range page.AnyClaim {
			if source.columns[signal] != "" {
				task.free = append(task.free, signal)
			}
		}
		fitted := task.fit(page.Signals{})
		for _, signal := range task.free {
			sums[signal] += fitted[signal]
			counts[signal]++
			weights[signal] = sums[signal] / counts[signal]
		}
	}
	return weights, nil
}

func (p paper) read(text *bufio.Reader) ([]example, error) {
	rows, err := csv.NewReader(text).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !slices.Contains(rows[0], p.label) {
		return nil, errors.New("it has no column " + p.label)
	}
	header, examples := rows[0], make([]example, len(rows)-1)
	for i, row := range rows[1:] {
		examples[i] = example{phish: row[slices.Index(header, p.label)] == p.phish, weight: 1}
	}
	for signal, name := range p.columns {
		at := slices.Index(header, name)
		if at < 0 {
			return nil, errors.New("it has no column " + name)
		}
		for i, row := range rows[1:] {
			if examples[i].signals[signal], err = strconv.ParseFloat(row[at], 64); err != nil {
				return nil, fmt.Errorf("line %d: %w", i+2, err)
			}
		}
	}
	return examples, nil
}
