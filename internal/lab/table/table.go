// Package table owns the reading of CSV and ARFF files, as programs, editors and
// spreadsheets save them, into cells of text and columns of numbers.
package table

import (
	"fmt"
	"slices"
	"strings"
)

// maxPreamble is how many rows of title may come before the header.
const maxPreamble = 30

// Table is a header and the rows under it.
type Table struct {
	Path   string
	Header []string
	Rows   []Record
	// separator is what stood between the cells.
	separator rune
}

// Read reads a file whose header has a given column. That column tells the
// header from any title above it, and the separator from the others.
func Read(path, column string) (*Table, error) {
	text, err := Text(path)
	if err != nil {
		return nil, err
	}
	t := &Table{Path: path, separator: ','}
	if isARFF(text) {
		t.readARFF(text)
	} else {
		t.readSeparated(text, column)
	}
	if len(t.Header) == 0 {
		return nil, fmt.Errorf("%s is empty; it needs a header and then a row for each site", path)
	}
	if _, err := t.Find(column); err != nil {
		return nil, err
	}
	if len(t.Rows) == 0 {
		return nil, fmt.Errorf("%s has a header but no rows", path)
	}
	for _, row := range t.Rows {
		if len(row.Cells) > len(t.Header) {
			return nil, t.Errorf(row, "the row has %d cells and the header %d; put quotes round a cell that holds %q", len(row.Cells), len(t.Header), t.separator)
		}
	}
	return t, nil
}

// readSeparated leaves the widest row as the header if none has the column.
func (t *Table) readSeparated(text, column string) {
	var header Record
	found := false
	for _, separator := range ",;\t|" {
		tried := 0
		for record := range Records(text, separator, 0) {
			has := len(record.Cells) > 1 && slices.ContainsFunc(record.Cells, sameName(column))
			if has && !found || has == found && len(record.Cells) > len(header.Cells) {
				header, found, t.separator = record, has, separator
			}
			if tried++; tried > maxPreamble {
				break
			}
		}
	}
	t.Header = header.Cells
	if !found {
		return
	}
	for record := range Records(text, t.separator, 0) {
		// Files that were joined repeat their header.
		if record.Line > header.Line && !slices.Equal(record.Cells, t.Header) && !isComment(record) {
			t.Rows = append(t.Rows, record)
		}
	}
}

// isComment wants a space, since a cell such as #N/A may start a row.
func isComment(record Record) bool { return strings.HasPrefix(record.Cells[0], "# ") }

var nameNoise = strings.NewReplacer(" ", "", "_", "", "-", "", "\n", "", "\u00a0", "")

// Key returns a column's name without what people vary: case, spaces and dashes.
func Key(name string) string { return strings.ToLower(nameNoise.Replace(name)) }

func sameName(name string) func(string) bool {
	return func(other string) bool { return Key(other) == Key(name) }
}

// Find returns the place of a column.
func (t *Table) Find(name string) (int, error) {
	at := slices.IndexFunc(t.Header, sameName(name))
	if at < 0 {
		return 0, fmt.Errorf("%s has no column %q; its header seems to be: %.2000q", t.Path, name, strings.Join(t.Header, ", "))
	}
	if slices.ContainsFunc(t.Header[at+1:], sameName(name)) {
		return 0, fmt.Errorf("%s has two columns called %q; rename one", t.Path, name)
	}
	return at, nil
}

// Cell returns a row's text in a column.
func (r Record) Cell(column int) string {
	if column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Errorf returns an error that names the file and a row's line.
func (t *Table) Errorf(row Record, format string, arguments ...any) error {
	return fmt.Errorf("%s:%d: %w", t.Path, row.Line, fmt.Errorf(format, arguments...))
}
