package tree

import (
	"slices"

	"phishguard/internal/lab/matrix"
)

// MaxBins is the most bins that a feature can have.
const MaxBins = 256

// Edges cut a feature into bins. Bin i holds the values up to edge i.
type Edges []float32

// NewEdges gives each value a bin of its own or, if there are too many, cuts
// them into at most so many bins of about equal size.
func NewEdges(values []float32, bins int) (edges Edges) {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	few := len(slices.Compact(slices.Clone(sorted))) <= bins
	start := 0
	for i := 1; i < len(sorted) && len(edges) < bins-1; i++ {
		if low, high := sorted[i-1], sorted[i]; low != high && (few || i-start >= (len(sorted)-start)/(bins-len(edges))) {
			edge := low + (high-low)/2
			if edge == high { // they are neighbours in floating point
				edge = low
			}
			edges, start = append(edges, edge), i
		}
	}
	return edges
}

// Bin returns a value's bin.
func (e Edges) Bin(value float32) uint8 {
	bin, _ := slices.BinarySearch(e, value)
	return uint8(bin)
}

// Binned is a matrix as bin numbers, column by column.
type Binned struct {
	Edges   []Edges
	Columns [][]uint8
}

// NewBinned cuts each column into at most so many bins.
func NewBinned(m matrix.Matrix, bins int) Binned {
	binned := Binned{make([]Edges, m.Columns), make([][]uint8, m.Columns)}
	for column := range m.Columns {
		values := m.Column(column)
		binned.Edges[column], binned.Columns[column] = NewEdges(values, bins), make([]uint8, m.Rows)
		for row, value := range values {
			binned.Columns[column][row] = binned.Edges[column].Bin(value)
		}
	}
	return binned
}
