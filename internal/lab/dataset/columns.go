package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"phishguard/internal/lab/matrix"
	"phishguard/internal/lab/table"
)

// MaxCells bounds the rows times the features of a matrix, at 1 GiB.
const MaxCells = 1 << 28

// maxCategories is the most values that a column of text may have as a feature.
const maxCategories = 32

func (r *reader) readFeatures() error {
	var byColumn matrix.Matrix
	add := func(name string, value func(row int) float32) {
		r.Columns = append(r.Columns, name)
		for row := range r.Len() {
			byColumn.Values = append(byColumn.Values, value(row))
		}
	}
	for column, name := range r.table.Header {
		if r.taken[column] {
			continue
		}
		if int64(len(r.Columns)+1)*int64(r.Len()) > MaxCells {
			return fmt.Errorf("%s has over %d million values; leave out rows or columns", r.Path, MaxCells/1_000_000)
		}
		numbers, err := r.table.Numbers(column)
		switch {
		case errors.Is(err, table.ErrText):
			for _, category := range r.categories(column) {
				add(name+"="+category, func(row int) float32 { return indicator(strings.EqualFold(r.table.Rows[row].Cell(column), category)) })
			}
		case err != nil:
			return err
		case !slices.ContainsFunc(numbers, isNumber):
			if name != "" {
				r.Note("Column %q is empty, so it is left out.", name)
			}
		case isRowNumber(name, numbers):
			r.Note("Column %q is a row number, so it is left out.", name)
		default:
			if at := slices.IndexFunc(numbers, math.IsNaN); at >= 0 {
				r.Note("Column %q has missing values, the first on line %d. They count as its mean in the training rows.", name, r.table.Rows[at].Line)
			}
			add(name, func(row int) float32 { return float32(numbers[row]) })
		}
	}
	byColumn.Rows, byColumn.Columns = len(r.Columns), r.Len()
	r.Features = byColumn.Transposed()
	return nil
}

func isNumber(value float64) bool { return !math.IsNaN(value) }

func indicator(set bool) float32 {
	if set {
		return 1
	}
	return 0
}

// categories returns the values of a column of text, or none if it is no feature.
func (r *reader) categories(column int) (values []string) {
	name := r.table.Header[column]
	if r.URLs != nil {
		// Beside URLs, such a column is a source, a brand or a date, and gives the label away.
		r.Note("Column %q is text beside the URLs, so it is left out.", name)
		return nil
	}
	for _, row := range r.table.Rows {
		if cell := strings.ToLower(row.Cell(column)); !table.IsMissing(cell) && !slices.Contains(values, cell) {
			if values = append(values, cell); len(values) > maxCategories {
				r.Note("Column %q is text with over %d values, so it is left out.", name, maxCategories)
				return nil
			}
		}
	}
	slices.Sort(values)
	return values
}

var rowNumberNames = []string{"", "#", "id", "index", "idx", "row", "rowid", "rownumber", "recid", "no", "no.", "nr", "unnamed:0"}

// isRowNumber knows one by its name, or by whole numbers that rise with every
// row or that run without a gap in any order.
func isRowNumber(name string, numbers []float64) bool {
	const tooFewToTell = 20
	if slices.ContainsFunc(numbers, func(number float64) bool { return number != math.Trunc(number) }) {
		return false
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(numbers)))
	if slices.Contains(rowNumberNames, table.Key(name)) {
		return 3*len(sorted) > len(numbers) // each class may be numbered apart
	}
	return len(numbers) >= tooFewToTell && len(sorted) == len(numbers) &&
		(slices.IsSorted(numbers) || sorted[len(sorted)-1]-sorted[0] == float64(len(sorted)-1))
}

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04",
	"2006-1-2", "2006/1/2", "2006-01", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "Jan 2, 2006"}

func (r *reader) readTimes(name string) error {
	if name == "" {
		return nil
	}
	column, err := r.take(name)
	if err != nil {
		return err
	}
	if r.Times, err = r.table.Numbers(column); !errors.Is(err, table.ErrText) {
		return err
	}
	for _, row := range r.table.Rows {
		seconds, cell := math.NaN(), row.Cell(column)
		for _, layout := range timeLayouts {
			if when, err := time.Parse(layout, cell); err == nil {
				seconds = float64(when.Unix())
				break
			}
		}
		if math.IsNaN(seconds) && !table.IsMissing(cell) {
			return r.table.Errorf(row, "%.40q is no date whose day and month can be told apart; write it as 2026-01-31", cell)
		}
		r.Times = append(r.Times, seconds)
	}
	return nil
}

func (r *reader) dropUndated() {
	if !slices.ContainsFunc(r.Times, math.IsNaN) {
		return
	}
	dated := slices.DeleteFunc(matrix.Sequence(r.Len()), func(row int) bool { return math.IsNaN(r.Times[row]) })
	r.Note("%d rows have no time, so they are left out.", r.Len()-len(dated))
	r.Keep(dated)
}

// Align gives the set the columns of another, in that one's order.
func (s *Set) Align(columns []string) error {
	aligned := matrix.New(s.Len(), len(columns))
	for to, name := range columns {
		from := slices.IndexFunc(s.Columns, func(own string) bool { return table.Key(own) == table.Key(name) })
		if from < 0 {
			// A category that no row here has is all zeros.
			if column, _, isCategory := strings.Cut(name, "="); isCategory &&
				slices.ContainsFunc(s.Columns, func(own string) bool { return strings.HasPrefix(own, column+"=") }) {
				continue
			}
			return fmt.Errorf("%s lacks the column %q; to compare by URL alone, give --features rules,lexical", s.Path, name)
		}
		for row := range s.Len() {
			aligned.Row(row)[to] = s.Features.Row(row)[from]
		}
	}
	s.Features, s.Columns = aligned, columns
	return nil
}
