package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// Table gathers results. Rows and columns appear in the order of their first use.
type Table struct {
	Title string

	rows, columns []string
	cells         map[[2]string]string
}

// Set fills one cell.
func (t *Table) Set(row, column, format string, arguments ...any) {
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	if t.cells == nil {
		t.cells = map[[2]string]string{}
	}
	t.cells[[2]string{row, column}] = fmt.Sprintf(format, arguments...)
}

// String returns the table in Markdown, or nothing if it is empty.
func (t *Table) String() string {
	if len(t.rows) == 0 {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s\n\n", t.Title)
	aligned := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(first string, cell func(column string) string) {
		fmt.Fprintf(aligned, "| %s\t", first)
		for _, column := range t.columns {
			fmt.Fprintf(aligned, "| %s\t", cell(column))
		}
		fmt.Fprintln(aligned, "|")
	}
	line("", func(column string) string { return column })
	line("---", func(string) string { return "---" })
	for _, row := range t.rows {
		line(row, func(column string) string { return t.cells[[2]string{row, column}] })
	}
	_ = aligned.Flush() // a Builder does not fail
	return text.String()
}

// Quantile returns the value below which a share of values lies, and sorts
// them. It is zero if there are none.
func Quantile[T cmp.Ordered](values []T, share float64) (quantile T) {
	if slices.Sort(values); len(values) == 0 {
		return quantile
	}
	return values[min(int(share*float64(len(values))), len(values)-1)]
}

// Median is the Quantile of one half.
func Median[T cmp.Ordered](values []T) T { return Quantile(values, 0.5) }
