package prepare

import (
	"errors"

	"gonum.org/v1/gonum/mat"

	"phishguard/classifier/standin"
	"phishguard/internal/lab/matrix"
)

// principalComponents returns the projection of centred rows onto the
// directions in which they vary most.
func principalComponents(centred matrix.Matrix, count int) (*standin.Layer, error) {
	size := centred.Columns
	scatter := matrix.New(size, size)
	for row := range centred.Rows {
		scatter.AddOuter(centred.Row(row), centred.Row(row))
	}
	precise := make([]float64, size*size)
	for i, value := range scatter.Values {
		precise[i] = float64(value)
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(size, precise), true) {
		return nil, errors.New("the principal components did not converge; leave out --pca")
	}
	var directions mat.Dense
	eigen.VectorsTo(&directions)
	projection := &standin.Layer{Bias: make([]float32, count)}
	for feature := range size {
		for component := range count {
			// The weakest direction comes first.
			projection.Weights = append(projection.Weights, float32(directions.At(feature, size-1-component)))
		}
	}
	return projection, nil
}
