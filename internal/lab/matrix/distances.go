package matrix

// Points measures squared Euclidean distances to the rows of a matrix.
type Points struct {
	// byColumn makes a query a few long vector operations, not many short ones.
	byColumn Matrix
	norms    []float32
	weights  []float32
}

// NewPoints prepares a matrix's rows. The result serves one goroutine.
func NewPoints(m Matrix) *Points {
	points := &Points{m.Transposed(), make([]float32, m.Rows), make([]float32, m.Columns)}
	for row := range m.Rows {
		points.norms[row] = Dot(m.Row(row), m.Row(row))
	}
	return points
}

// Distances fills out with the squared distance from a query to every point.
// Rounding may leave that of an equal point slightly off zero, on either side.
func (p *Points) Distances(out, query []float32) {
	own := Dot(query, query)
	for i, norm := range p.norms {
		out[i] = norm + own
	}
	for i, value := range query {
		p.weights[i] = -2 * value
	}
	p.byColumn.AddRows(out, p.weights)
}
