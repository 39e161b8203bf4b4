package table

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrText is the error of Numbers for a column that is mostly not numbers.
var ErrText = errors.New("the column holds text")

var (
	missingCells = []string{"", "?", "-", "na", "n/a", "#n/a", "nan", "null"}
	numberNoise  = strings.NewReplacer("\u2212", "-", " ", "", "\u00a0", "", "\u202f", "", "'", "", "’", "")
	// Digits in groups of three, and then perhaps decimals.
	commaGroups = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`)
	dotGroups   = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$`)
)

// IsMissing reports whether a cell stands for no value.
func IsMissing(cell string) bool {
	return len(cell) <= len("null") && slices.Contains(missingCells, strings.ToLower(cell))
}

// readings returns a cell's value if the decimal mark is a point, and if it is a
// comma. Each is NaN if the cell cannot be read so.
func readings(cell string) (withPoint, withComma float64) {
	if whole, err := strconv.Atoi(cell); err == nil {
		return float64(whole), float64(whole)
	}
	cell, scale := strings.ToLower(numberNoise.Replace(cell)), 1.0
	switch cell {
	case "true", "yes":
		return 1, 1
	case "false", "no":
		return 0, 0
	}
	if digits, isPercent := strings.CutSuffix(cell, "%"); isPercent {
		cell, scale = digits, 100
	}
	if strings.HasPrefix(cell, "(") && strings.HasSuffix(cell, ")") { // an accountant's minus
		cell = "-" + cell[1:len(cell)-1]
	}
	read := func(group, mark string, grouped *regexp.Regexp) float64 {
		if strings.Contains(cell, group) && !grouped.MatchString(cell) {
			return math.NaN()
		}
		value, err := strconv.ParseFloat(strings.Replace(strings.ReplaceAll(cell, group, ""), mark, ".", 1), 64)
		if err != nil || math.Abs(value) > math.MaxFloat32 {
			return math.NaN()
		}
		return value / scale
	}
	return read(",", ".", commaGroups), read(".", ",", dotGroups)
}

// SameValue reports whether two cells are the same word or the same number.
func SameValue(a, b string) bool {
	if strings.EqualFold(a, b) {
		return true
	}
	aWithPoint, aWithComma := readings(a)
	bWithPoint, bWithComma := readings(b)
	return aWithPoint == bWithPoint || aWithComma == bWithComma
}

// Numbers returns a column's values, with NaN for those that are missing.
func (t *Table) Numbers(column int) ([]float64, error) {
	withPoint, withComma := make([]float64, len(t.Rows)), make([]float64, len(t.Rows))
	// The rows that cannot be read at all, in one way only, and in two ways that differ.
	var text, pointOnly, commaOnly, ambiguous []int
	present := 0
	for i, row := range t.Rows {
		if IsMissing(row.Cell(column)) {
			withPoint[i], withComma[i] = math.NaN(), math.NaN()
			continue
		}
		present++
		withPoint[i], withComma[i] = readings(row.Cell(column))
		switch noPoint, noComma := math.IsNaN(withPoint[i]), math.IsNaN(withComma[i]); {
		case noPoint && noComma:
			text = append(text, i)
		case noComma:
			pointOnly = append(pointOnly, i)
		case noPoint:
			commaOnly = append(commaOnly, i)
		case withPoint[i] != withComma[i]:
			ambiguous = append(ambiguous, i)
		}
	}
	refuse := func(row int, why string) ([]float64, error) {
		return nil, t.Errorf(t.Rows[row], "%.40q in column %q %s", t.Rows[row].Cell(column), t.Header[column], why)
	}
	switch {
	case 2*len(text) > present:
		return nil, ErrText
	case len(text) > 0:
		return refuse(text[0], "is no number, as the others there are; correct it, or leave the column out with --ignore")
	case len(pointOnly) > 0 && len(commaOnly) > 0:
		return refuse(commaOnly[0], "has a decimal comma, and others there have a point; use one mark")
	case len(commaOnly) > 0:
		return withComma, nil
	case len(pointOnly) == 0 && len(ambiguous) > 0 && (t.separator == ';' || strings.Contains(t.Rows[ambiguous[0]].Cell(column), ",")):
		return refuse(ambiguous[0], "may have decimals or thousands; save it with commas between cells, a decimal point and no thousands separator")
	}
	return withPoint, nil
}
