package corpus

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"phishguard/internal/lab/table"
)

// maxPreamble is how many lines of title and header may come before the first row.
const maxPreamble = 10

var (
	phishLabels  = []string{"phish", "phishing", "malicious", "bad", "block", "1", "true", "yes"}
	benignLabels = []string{"benign", "legitimate", "legit", "safe", "good", "allow", "0", "false", "no"}
	labelHeaders = []string{"label", "status", "class", "verdict"}
	valueHeaders = []string{"url", "value", "name", "host", "hostname", "domain"}
)

// ReadLabelled reads an admin's file of url,label rows, as a spreadsheet or an
// editor saves it. A row that cannot be read is an error, since a correction
// that is silently lost is worse than none.
func ReadLabelled(path string) ([]Row, error) {
	text, err := table.Text(path)
	if err != nil {
		return nil, err
	}
	var best attempt
	for _, separator := range ",;\t| " {
		if tried := readLabels(text, separator); tried.progress() > best.progress() {
			best = tried
		}
	}
	switch {
	case best.err != nil:
		return nil, fmt.Errorf("%s:%d: %w", path, best.line, best.err)
	case len(best.rows) == 0:
		return nil, fmt.Errorf("%s has no rows such as https://example.com/page,phish or example.com,benign", path)
	}
	return best.rows, nil
}

// attempt is one way of reading a file of labels.
type attempt struct {
	rows []Row
	err  error
	line int
	// The columns, once a header or the first row has shown them.
	value, label int
	started      bool
}

// progress is highest for the right separator, which reads the most rows.
func (t *attempt) progress() int {
	if !t.started {
		return 0
	}
	return 1 + len(t.rows)
}

func readLabels(text string, separator rune) (t attempt) {
	preamble := 0
	for record := range table.Records(text, separator, '#') {
		if t.err != nil || preamble > maxPreamble {
			break
		}
		t.line = record.Line
		switch fields := record.Cells; {
		case t.readHeader(fields):
		case t.started || t.guessColumns(fields):
			t.err = t.readRow(fields, separator)
		default:
			preamble++
		}
	}
	return t
}

func among(words []string) func(string) bool {
	return func(field string) bool { return slices.Contains(words, strings.ToLower(field)) }
}

func isLabel(field string) bool { return among(phishLabels)(field) || among(benignLabels)(field) }

func looksLikeAddress(field string) bool {
	_, err := ParseRow(field)
	return err == nil && strings.Contains(field, ".")
}

func (t *attempt) readHeader(fields []string) bool {
	// Earlier headings win, so "url" is chosen over a "name" column beside it.
	column := func(headings []string) int {
		for _, heading := range headings {
			if at := slices.IndexFunc(fields, among([]string{heading})); at >= 0 {
				return at
			}
		}
		return -1
	}
	value, label := column(valueHeaders), column(labelHeaders)
	if value < 0 || label < 0 {
		return false
	}
	t.value, t.label, t.started = value, label, true
	return true
}

// guessColumns starts at the first line with an address, so that a bad label
// there is reported and not taken for a title.
func (t *attempt) guessColumns(fields []string) bool {
	value := slices.IndexFunc(fields, looksLikeAddress)
	switch {
	case value < 0:
		return false
	case slices.ContainsFunc(fields[value+1:], isLabel):
		t.value, t.label = value, value+1
	case slices.ContainsFunc(fields[:value], isLabel):
		t.value, t.label = value, slices.IndexFunc(fields, isLabel)
	case value == 0:
		t.label = 1
	default:
		return false
	}
	t.started = true
	return true
}

func (t *attempt) readRow(fields []string, separator rune) error {
	if len(fields) <= max(t.value, t.label) {
		return errors.New("a row needs a name or URL and then its label, phish or benign")
	}
	value, label := fields[t.value], fields[t.label]
	// A URL that was typed without quotes may hold the separator.
	if extra := slices.IndexFunc(fields[t.label:], isLabel); extra > 0 && t.label == t.value+1 && strings.Contains(value, "/") {
		value, label = strings.Join(fields[t.value:t.label+extra], string(separator)), fields[t.label+extra]
	}
	if !isLabel(label) {
		return fmt.Errorf("the label %.40q is not understood; write phish or benign", label)
	}
	row, err := ParseRow(value)
	if err != nil {
		return fmt.Errorf("%.80q: %w", value, err)
	}
	row.Phish = among(phishLabels)(label)
	t.rows = append(t.rows, row)
	return nil
}
