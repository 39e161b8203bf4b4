// Package matrix owns the dense single-precision matrix that the lab's models
// compute with. The arithmetic is gonum's.
package matrix

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

var kernels gonum.Implementation

// Matrix holds its values row by row.
type Matrix struct {
	Rows, Columns int
	Values        []float32
}

// New returns a matrix of zeros.
func New(rows, columns int) Matrix { return Matrix{rows, columns, make([]float32, rows*columns)} }

// Reset makes m a matrix of zeros, in its old memory if that is large enough.
func (m *Matrix) Reset(rows, columns int) {
	*m = Matrix{rows, columns, slices.Grow(m.Values[:0], rows*columns)[:rows*columns]}
	clear(m.Values)
}

// Row returns a row, not a copy of it.
func (m Matrix) Row(row int) []float32 { return m.Values[row*m.Columns : (row+1)*m.Columns] }

// Column returns a copy of a column.
func (m Matrix) Column(column int) []float32 {
	values := make([]float32, m.Rows)
	for row := range values {
		values[row] = m.Values[row*m.Columns+column]
	}
	return values
}

// PickRows returns a copy of some rows.
func (m Matrix) PickRows(rows []int) Matrix {
	picked := New(len(rows), m.Columns)
	for to, from := range rows {
		copy(picked.Row(to), m.Row(from))
	}
	return picked
}

// PickColumns returns a copy of some columns.
func (m Matrix) PickColumns(columns []int) Matrix {
	picked := New(m.Rows, len(columns))
	for row := range m.Rows {
		from, to := m.Row(row), picked.Row(row)
		for i, column := range columns {
			to[i] = from[column]
		}
	}
	return picked
}

// Transposed returns a copy whose rows are m's columns.
func (m Matrix) Transposed() Matrix {
	turned := Matrix{m.Columns, m.Rows, make([]float32, 0, len(m.Values))}
	for column := range m.Columns {
		turned.Values = append(turned.Values, m.Column(column)...)
	}
	return turned
}

// AddRows adds to sum each row times its weight.
func (m Matrix) AddRows(sum, weights []float32) {
	if m.Columns == 1 {
		sum[0] += Dot(m.Values, weights)
		return
	}
	kernels.Sgemv(blas.Trans, m.Rows, m.Columns, 1, m.Values, m.Columns, weights, 1, 1, sum, 1)
}

// AddDots adds to each sum the dot product of its row and a vector.
func (m Matrix) AddDots(sums, vector []float32) {
	if m.Columns == 1 {
		AddScaled(sums, vector[0], m.Values)
		return
	}
	kernels.Sgemv(blas.NoTrans, m.Rows, m.Columns, 1, m.Values, m.Columns, vector, 1, 1, sums, 1)
}

// AddOuter adds to each row a vector times that row's weight.
func (m Matrix) AddOuter(weights, vector []float32) {
	if m.Columns == 1 {
		AddScaled(m.Values, vector[0], weights)
		return
	}
	kernels.Sger(m.Rows, m.Columns, 1, weights, 1, vector, 1, m.Values, m.Columns)
}

// Dot returns the dot product of two vectors.
func Dot(a, b []float32) float32 { return kernels.Sdot(len(a), a, 1, b, 1) }

// AddScaled adds a vector times a scale to sum.
func AddScaled(sum []float32, scale float32, vector []float32) {
	kernels.Saxpy(len(vector), scale, vector, 1, sum, 1)
}

// Pick returns the items at some places. It returns nil for no items at all.
func Pick[T any](items []T, places []int) []T {
	if items == nil {
		return nil
	}
	picked := make([]T, len(places))
	for to, from := range places {
		picked[to] = items[from]
	}
	return picked
}

// Sequence returns 0, 1 and so on, count numbers in all.
func Sequence(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
