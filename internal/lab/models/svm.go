package models

import (
	"math"
	"math/rand/v2"

	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/matrix"
	"phishguard/internal/lab/neural"
)

// MaxSVMRows is the most rows that an SVM trains on, as its cost grows with their square.
const MaxSVMRows = 12_000

// supportVectors chooses its cost and its kernel's width on part of the rows.
func supportVectors(rows dataset.Rows, random *rand.Rand) Model {
	const trialRows = 4000
	kept, held := rows.Pick(rows.Sample(trialRows, random)).HoldOut(0.4, random)
	// This suits features of any number and scale.
	usualGamma := float32(rows.Len()) / max(matrix.Dot(rows.Features.Values, rows.Features.Values), 1)
	var bestGamma, bestCost float32
	fewest := math.MaxInt
	for _, gamma := range []float32{usualGamma, 2 * usualGamma} {
		kernel := newKernel(kept.Features, gamma)
		for _, cost := range []float32{10, 3} {
			misses := 0
			for row, score := range Scores(solveSVM(kernel, kept.Phish, cost), held) {
				if score > 0 != held.Phish[row] {
					misses++
				}
			}
			if misses < fewest {
				bestGamma, bestCost, fewest = gamma, cost, misses
			}
		}
	}
	rows = rows.Pick(rows.Sample(MaxSVMRows, random))
	return solveSVM(newKernel(rows.Features, bestGamma), rows.Phish, bestCost)
}

// kernel is the Gaussian kernel over the rows of a matrix.
type kernel struct {
	features matrix.Matrix
	points   *matrix.Points
	gamma    float32
	// cache has the rows of the kernel matrix that were asked for. MaxSVMRows bounds it.
	cache [][]float32
}

func newKernel(features matrix.Matrix, gamma float32) *kernel {
	return &kernel{features, matrix.NewPoints(features), gamma, make([][]float32, features.Rows)}
}

func (k *kernel) fill(out, query []float32) {
	const negligible = 16 // and beyond it, products would be slow subnormals
	k.points.Distances(out, query)
	for i, distance := range out {
		out[i] = 0
		if exponent := k.gamma * distance; exponent < negligible {
			out[i] = float32(math.Exp(-float64(exponent)))
		}
	}
}

func (k *kernel) row(i int) []float32 {
	if k.cache[i] == nil {
		k.cache[i] = make([]float32, k.features.Rows)
		k.fill(k.cache[i], k.features.Row(i))
	}
	return k.cache[i]
}

// dual is an SVM's dual problem, solved two weights at a time (SMO), with the
// second-order choice of pairs of Fan, Chen and Lin.
type dual struct {
	kernel *kernel
	// Each weight has its label's sign, and lies from its floor to floor + cost.
	weights, floors []float32
	cost            float32
	// errors has each row's label less its output without the bias.
	errors []float32
}

func solveSVM(kernel *kernel, phish []bool, cost float32) Model {
	const tolerance, stepsPerRow = 0.01, 50
	size := len(phish)
	d := dual{kernel, make([]float32, size), make([]float32, size), cost, make([]float32, size)}
	for row := range phish {
		d.errors[row], d.floors[row] = 2*neural.Target(phish[row])-1, cost*(neural.Target(phish[row])-1)
	}
	var bias float32
	for range stepsPerRow * size {
		up := d.mostWanting()
		if up < 0 {
			break
		}
		down, lowest := d.partner(up)
		if bias = (d.errors[up] + lowest) / 2; d.errors[up]-lowest < tolerance {
			break
		}
		d.step(up, down)
	}
	var support []int
	for row, weight := range d.weights {
		if weight != 0 {
			support = append(support, row)
		}
	}
	return &machine{newKernel(kernel.features.PickRows(support), kernel.gamma), matrix.Pick(d.weights, support), make([]float32, len(support)), bias}
}

// mostWanting returns the row with the highest error whose weight can rise, or -1.
func (d *dual) mostWanting() int {
	up, highest := -1, float32(math.Inf(-1))
	for row, err := range d.errors {
		if err > highest && d.weights[row] < d.floors[row]+d.cost {
			up, highest = row, err
		}
	}
	return up
}

// curvature is that of the objective along a pair with this kernel value.
func curvature(similarity float32) float32 {
	if similarity > 0.9999 {
		similarity = 0.9999
	}
	return 2 - 2*similarity
}

// partner returns the row whose fall gains most, and the lowest error of any row that can fall.
func (d *dual) partner(up int) (down int, lowest float32) {
	similarity, highest := d.kernel.row(up), d.errors[up]
	lowest = highest
	var best float32
	for row, err := range d.errors {
		if err >= highest || d.weights[row] <= d.floors[row] {
			continue
		}
		if err < lowest {
			lowest = err
		}
		if gap, bend := highest-err, curvature(similarity[row]); gap*gap > best*bend {
			down, best = row, gap*gap/bend
		}
	}
	return down, lowest
}

func (d *dual) step(up, down int) {
	ceiling, floor := d.floors[up]+d.cost, d.floors[down]
	roomAbove, roomBelow := ceiling-d.weights[up], d.weights[down]-floor
	step := min((d.errors[up]-d.errors[down])/curvature(d.kernel.row(up)[down]), roomAbove, roomBelow)
	// Written so that a weight which reaches its bound lands on it exactly.
	d.weights[up], d.weights[down] = ceiling-(roomAbove-step), floor+(roomBelow-step)
	matrix.AddScaled(d.errors, -step, d.kernel.row(up))
	matrix.AddScaled(d.errors, step, d.kernel.row(down))
}

type machine struct {
	kernel                *kernel
	weights, similarities []float32
	bias                  float32
}

func (m *machine) Score(rows dataset.Rows, row int) float32 {
	if len(m.weights) == 0 {
		return m.bias
	}
	m.kernel.fill(m.similarities, rows.Features.Row(row))
	return m.bias + matrix.Dot(m.weights, m.similarities)
}
