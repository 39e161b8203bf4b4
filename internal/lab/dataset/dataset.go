// Package dataset owns a labelled data set for comparing models: what each
// column of a table means, and how its rows are split into folds.
package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"phishguard/internal/lab/matrix"
	"phishguard/internal/lab/table"
	"phishguard/internal/weburl"
)

// Rows are labelled examples.
type Rows struct {
	// Features has a row for each example. Until it is prepared, NaN is a missing value.
	Features matrix.Matrix
	// URLs is nil if the data has none.
	URLs  []weburl.URL
	Phish []bool
}

// Len returns the number of examples.
func (r Rows) Len() int { return len(r.Phish) }

// Pick returns a copy of some examples.
func (r Rows) Pick(rows []int) Rows {
	return Rows{r.Features.PickRows(rows), matrix.Pick(r.URLs, rows), matrix.Pick(r.Phish, rows)}
}

// Positives counts the phishing examples.
func (r Rows) Positives() (count int) {
	for _, phish := range r.Phish {
		if phish {
			count++
		}
	}
	return count
}

// HasBothClasses reports whether some examples are phishing and some are not.
func (r Rows) HasBothClasses() bool {
	return slices.Contains(r.Phish, true) && slices.Contains(r.Phish, false)
}

// Set is the examples of one file.
type Set struct {
	Rows
	Path string
	// Columns names the columns of Features.
	Columns []string
	// Times is nil unless a column of them was asked for.
	Times []float64
	// Notes say what was left out or assumed.
	Notes []string
}

// Keep drops all but some examples.
func (s *Set) Keep(rows []int) { s.Rows, s.Times = s.Pick(rows), matrix.Pick(s.Times, rows) }

// Note adds to the set's notes.
func (s *Set) Note(format string, arguments ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, arguments...))
}

// Source says how to read a file.
type Source struct {
	Path, Label, Positive string
	// URL and Time name columns. Without URL, the column is found by its content.
	URL, Time string
	Ignore    []string
	// OnlyURLs leaves every other column unread.
	OnlyURLs bool
	// IsTest lets the file lack the columns of Ignore, which are the training file's.
	IsTest bool
}

// reader takes a table's columns one by one.
type reader struct {
	*Set
	table *table.Table
	taken map[int]bool
}

// Load reads a data set.
func Load(source Source) (*Set, error) {
	cells, err := table.Read(source.Path, source.Label)
	if err != nil {
		return nil, err
	}
	r := reader{&Set{Path: source.Path}, cells, map[int]bool{}}
	if err := r.readLabels(source); err != nil {
		return nil, err
	}
	for _, name := range source.Ignore {
		if _, err := r.take(name); err != nil && !source.IsTest {
			return nil, err
		}
	}
	if err := cmp.Or(r.readTimes(source.Time), r.readURLs(source.URL)); err != nil {
		return nil, err
	}
	r.Features = matrix.New(r.Len(), 0)
	if !source.OnlyURLs {
		if err := r.readFeatures(); err != nil {
			return nil, err
		}
	}
	r.dropUndated()
	return r.Set, nil
}

func (r *reader) take(name string) (int, error) {
	column, err := r.table.Find(name)
	if err == nil {
		r.taken[column] = true
	}
	return column, err
}

// maxClasses is how many values a label may have. All but one count as honest.
const maxClasses = 10

func (r *reader) readLabels(source Source) error {
	column, err := r.take(source.Label)
	if err != nil {
		return err
	}
	counts := map[string]int{}
	var classes []string
	for _, row := range r.table.Rows {
		cell := row.Cell(column)
		if table.IsMissing(cell) {
			return r.table.Errorf(row, "the row has no %q; label it, or delete it if it is a total or a remark", source.Label)
		}
		at := slices.Index(classes, cell)
		if at < 0 {
			at = slices.IndexFunc(classes, func(class string) bool { return table.SameValue(class, cell) })
		}
		if at < 0 {
			if at, classes = len(classes), append(classes, cell); at == maxClasses {
				return r.table.Errorf(row, "%q has over %d values, such as %.40q; --label must name the column of classes", source.Label, maxClasses, cell)
			}
		}
		counts[classes[at]]++
		if counts[classes[at]] == 1 && len(classes) > 2 && isLastOf(row, r.table) {
			return r.table.Errorf(row, "the last row has a %q that no other has, %.40q; delete it if it is a total", source.Label, cell)
		}
		r.Phish = append(r.Phish, table.SameValue(classes[at], strings.TrimSpace(source.Positive)))
	}
	var tally []string
	for _, class := range slices.Sorted(maps.Keys(counts)) {
		tally = append(tally, fmt.Sprintf("%.40q in %d rows", class, counts[class]))
	}
	if !r.HasBothClasses() {
		return fmt.Errorf("%s: %q is %s; it needs two classes, and --positive must be the one that means phishing", r.Path, source.Label, strings.Join(tally, ", "))
	}
	if len(classes) > 2 {
		r.Note("%q is %s. All but %q count as honest.", source.Label, strings.Join(tally, ", "), source.Positive)
	}
	return nil
}

func isLastOf(row table.Record, t *table.Table) bool { return row.Line == t.Rows[len(t.Rows)-1].Line }

func (r *reader) readURLs(name string) error {
	column := r.findURLs()
	if name != "" {
		var err error
		if column, err = r.take(name); err != nil {
			return err
		}
	}
	if column < 0 {
		return nil
	}
	r.taken[column] = true
	var broken []table.Record
	for _, row := range r.table.Rows {
		if strings.Contains(row.Cell(column), "\n") {
			return r.table.Errorf(row, "the URL runs over several lines, which may be other rows; close its quotes")
		}
		u, err := weburl.Parse(row.Cell(column))
		if err != nil {
			u, broken = weburl.URL{Path: "/" + row.Cell(column), Port: 80}, append(broken, row)
		}
		r.URLs = append(r.URLs, u)
	}
	if len(broken) > 0 {
		r.Note("%d of %d URLs are not valid, the first on line %d. They are read as text with no host.", len(broken), r.Len(), broken[0].Line)
	}
	return nil
}

// findURLs returns the column in which most cells are names or URLs, or -1.
// Of several, it takes the one with the most paths.
func (r *reader) findURLs() int {
	const probes = 200
	best, bestPaths := -1, -1
	for column := range r.table.Header {
		tried, valid, paths := 0, 0, 0
		for at := 0; at < r.Len() && !r.taken[column]; at += r.Len()/probes + 1 {
			cell := r.table.Rows[at].Cell(column)
			tried++
			if looksLikeURL(cell) {
				valid++
				paths += min(strings.Count(cell, "/"), 1)
			}
		}
		if 2*valid > tried && paths > bestPaths {
			best, bestPaths = column, paths
		}
	}
	return best
}

// looksLikeURL wants a scheme, or an ending that starts with a letter: 1.5 would
// pass for an address, and 2.5E-1 for a name.
func looksLikeURL(cell string) bool {
	u, err := weburl.Parse(cell)
	if err != nil || strings.Contains(cell, "://") {
		return err == nil
	}
	dot := strings.LastIndexByte(string(u.Name), '.')
	return dot > 0 && u.Name[dot+1] >= 'a' && !u.HasUser
}
