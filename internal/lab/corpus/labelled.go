package corpus

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLabelledSize is the largest file of labels that is read: millions of rows.
const maxLabelledSize = 512 << 20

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
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the labels: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxLabelledSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the labels: %w", err)
	}
	if len(data) > maxLabelledSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; split it", path, maxLabelledSize>>20)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	var best table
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

// table is one attempt to read a file of labels.
type table struct {
	rows []Row
	err  error
	line int
	// The columns, once a header or the first row has shown them.
	value, label int
	started      bool
}

// progress is highest for the right separator, which reads the most rows.
func (t *table) progress() int {
	if !t.started {
		return 0
	}
	return 1 + len(t.rows)
}

func readLabels(text string, separator rune) (t table) {
	records := csv.NewReader(strings.NewReader(text))
	records.Comma, records.Comment, records.FieldsPerRecord, records.LazyQuotes = separator, '#', -1, true
	records.TrimLeadingSpace = separator != '\t'
	for preamble := 0; t.err == nil && preamble <= maxPreamble; {
		fields, err := records.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				t.err = err
			}
			break
		}
		t.line, _ = records.FieldPos(0)
		for i, field := range fields {
			fields[i] = strings.TrimSpace(field)
		}
		for len(fields) > 0 && fields[len(fields)-1] == "" {
			fields = fields[:len(fields)-1]
		}
		switch {
		case len(fields) == 0 || t.readHeader(fields):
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

func (t *table) readHeader(fields []string) bool {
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
func (t *table) guessColumns(fields []string) bool {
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

func (t *table) readRow(fields []string, separator rune) error {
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
