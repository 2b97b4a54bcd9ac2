// Package metric implements Laplace kernel ridge regression whose metric is learned as the average outer product
// of its own gradients (Radhakrishnan and others, 2024). A Machine holds its training rows, so it only teaches networks.
package metric

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/parallel"
)

const (
	// maxTuningRows bounds the rows from which the metric and the ridge are chosen.
	maxTuningRows = 700
	// metricUpdateCount is the most times that the metric is estimated.
	metricUpdateCount = 2
	// isotropicFraction of the metric is Euclidean, so that no direction is lost.
	isotropicFraction = 0.15
	// bandwidth is the kernel's length, relative to the root mean square distance between rows.
	bandwidth = 2
	// blockRows is the number of rows that are predicted together.
	blockRows = 48
)

// ridges are tried in order, relative to the kernel's variance. The first is used to learn the metric.
var ridges = []float64{0.03, 0.003, 0.15}

// Machine predicts means + Σᵢ αᵢ·exp(−‖A·x − A·xᵢ‖). Matrices have a column for each row.
type Machine struct {
	projection   linalg.Dense // A
	centres      linalg.Dense // A·xᵢ
	squaredNorms []float64    // of the centres
	coefficients linalg.Dense // α, with a row for each output
	means        []float64
}

// EstimateMemory returns the bytes that FitMachine needs.
func EstimateMemory(rowCount int) int64 { return 8 * int64(rowCount) * int64(rowCount) }

// EstimateWork returns the counted work of FitMachine's factorisation.
func EstimateWork(rowCount int) float64 { return math.Pow(float64(rowCount), 3) / 2 }

// FitMachine fits rows in random order. It chooses the metric and the ridge by leave-one-out error on the first rows.
func FitMachine(pool *parallel.Pool, inputs, targets linalg.Dense, weights []float64) *Machine {
	n := min(len(weights), maxTuningRows)
	x, y := inputs.SliceBlock(0, inputs.Rows, 0, n), targets.SliceBlock(0, targets.Rows, 0, n)
	var best *Machine
	bestError, bestRidge := math.Inf(1), ridges[0]
	tryMachine := func(projection linalg.Dense, ridge float64) bool {
		m := newMachine(projection, x)
		meanError := m.computeLeaveOneOutError(pool, m.fitCoefficients(pool, y, weights[:n], ridge), weights[:n])
		if best != nil && !(meanError < bestError) {
			return false
		}
		best, bestError, bestRidge = m, meanError, ridge
		return true
	}
	projection := buildProjection(linalg.New[float64](x.Rows, x.Rows), x)
	for count := 0; tryMachine(projection, ridges[0]) && count < metricUpdateCount; count++ {
		projection = buildProjection(best.sumGradientProducts(), x)
	}
	for _, ridge := range ridges[1:] {
		if tryMachine(best.projection, ridge) {
			break
		}
	}
	m := newMachine(best.projection, inputs)
	m.fitCoefficients(pool, targets, weights, bestRidge)
	return m
}

// buildProjection returns A such that AᵀA is the lower triangle of products plus an isotropic part, scaled to the bandwidth on x.
func buildProjection(products, x linalg.Dense) linalg.Dense {
	size, trace := x.Rows, 1e-300
	for i := range size {
		trace += products.GetElement(i, i)
	}
	for i := range size {
		kernel.ScaleVector(products.GetRow(i), (1-isotropicFraction)/trace, products.GetRow(i))
		products.GetRow(i)[i] += isotropicFraction / float64(size)
	}
	linalg.FactorCholesky(nil, products, 0)
	projection := linalg.New[float64](size, size)
	for i := range size {
		for j, v := range products.GetRow(i)[:i+1] {
			projection.SetElement(j, i, v)
		}
	}
	var sum float64 // the inputs are centred, so the mean squared distance is twice the mean squared norm
	for _, squaredNorm := range newMachine(projection, x).squaredNorms {
		sum += squaredNorm
	}
	kernel.ScaleVector(projection.Data, 1/(bandwidth*math.Sqrt(2*sum/float64(x.Cols)+1e-12)), projection.Data)
	return projection
}

// newMachine returns a machine with no coefficients.
func newMachine(projection, inputs linalg.Dense) *Machine {
	m := &Machine{projection: projection, centres: linalg.New[float64](projection.Rows, inputs.Cols), squaredNorms: make([]float64, inputs.Cols)}
	linalg.MultiplyMatrices(m.centres, projection, inputs)
	for j := range m.centres.Rows {
		kernel.MultiplyRows(m.squaredNorms, 0, m.centres.GetRow(j), m.centres.GetRow(j), 0, 1, true)
	}
	return m
}

// computeKernel sets element (i, j) of dst to the kernel of centre first+i of points and centre j of m.
func (m *Machine) computeKernel(dst linalg.Dense, points *Machine, first int) {
	linalg.MultiplyTransposed(dst, points.centres.SliceBlock(0, points.centres.Rows, first, first+dst.Rows), m.centres)
	for i := range dst.Rows {
		row, squaredNorm := dst.GetRow(i), points.squaredNorms[first+i]
		for j, other := range m.squaredNorms[:len(row)] {
			row[j] = -math.Sqrt(math.Abs(squaredNorm + other - 2*row[j])) // rounding can make the square negative
		}
		kernel.ApplyExp(row, row)
	}
}

// fitCoefficients solves (K + ridge/weights)·α = targets − means, and returns the Cholesky factor.
func (m *Machine) fitCoefficients(pool *parallel.Pool, targets linalg.Dense, weights []float64, ridge float64) linalg.Dense {
	n := len(weights)
	factor, totalWeight := linalg.New[float64](n, n), 0.0
	pool.RunTasks(linalg.CeilDiv(n, blockRows), func(_, block int) {
		end := min((block+1)*blockRows, n)
		m.computeKernel(factor.SliceBlock(block*blockRows, end, 0, end), m, block*blockRows)
	})
	for _, weight := range weights {
		totalWeight += weight
	}
	for i, weight := range weights {
		factor.SetElement(i, i, 1+ridge*totalWeight/float64(n)/weight)
	}
	linalg.FactorCholesky(pool, factor, 0)
	m.coefficients, m.means = linalg.New[float64](targets.Rows, n), make([]float64, targets.Rows)
	for o := range targets.Rows {
		row := m.coefficients.GetRow(o)
		m.means[o] = kernel.Dot(weights, targets.GetRow(o)) / totalWeight
		kernel.ApplyQuadratic(row, targets.GetRow(o), -m.means[o], 1, 0)
		linalg.SolveLower(factor, row)
		linalg.SolveUpper(factor, row)
	}
	return factor
}

// computeLeaveOneOutError returns the weighted sum of the squared residuals αᵢ/(K⁻¹)ᵢᵢ.
func (m *Machine) computeLeaveOneOutError(pool *parallel.Pool, factor linalg.Dense, weights []float64) (sum float64) {
	inverse := linalg.New[float64](factor.Rows, factor.Rows)
	linalg.InvertLower(pool, inverse, factor)
	for i, diagonal := range linalg.SumLowerColumnSquares(inverse) {
		for o := range m.coefficients.Rows {
			residual := m.coefficients.GetElement(o, i) / diagonal
			sum += weights[i] * residual * residual
		}
	}
	return sum
}

// sumGradientProducts returns the lower triangle of Σ ∇f·∇fᵀ over the centres and the outputs.
func (m *Machine) sumGradientProducts() linalg.Dense {
	size, n := m.centres.Rows, m.centres.Cols
	// With z = A·x and r = ‖z − zⱼ‖, the gradient in z is Σⱼ αⱼ·(e⁻ʳ/r)·(zⱼ − z). The cusp at a centre is left out.
	slopes, weighted := linalg.New[float64](n, n), linalg.New[float64](n, n)
	m.computeKernel(slopes, m, 0)
	for i := range n {
		for j, k := range slopes.GetRow(i) {
			if slopes.SetElement(i, j, 0); k > 0 && k < 1-1e-6 {
				slopes.SetElement(i, j, -k/math.Log(k))
			}
		}
	}
	products, inputGradients := linalg.New[float64](size, size), linalg.New[float64](size, n)
	ones, sums := slices.Repeat([]float64{-1}, n), make([]float64, n)
	for o := range m.coefficients.Rows {
		gradients := linalg.New[float64](size, n)
		linalg.MultiplyRows(weighted, m.coefficients.GetRow(o), slopes)
		linalg.AddDots(gradients, 1, m.centres, weighted)
		for i := range sums {
			sums[i] = kernel.Dot(weighted.GetRow(i), ones)
		}
		linalg.AddRowProducts(gradients, sums, m.centres)
		linalg.MultiplyTransposed(inputGradients, m.projection, gradients)
		linalg.AddGram(products, 1, inputGradients)
	}
	return products
}

// PredictOutputs returns the outputs for each column of inputs.
func (m *Machine) PredictOutputs(pool *parallel.Pool, inputs linalg.Dense) linalg.Dense {
	points, outputs := newMachine(m.projection, inputs), linalg.New[float64](len(m.means), inputs.Cols)
	for o, mean := range m.means {
		kernel.ApplyQuadratic(outputs.GetRow(o), outputs.GetRow(o), mean, 0, 0)
	}
	buffers := make([]linalg.Dense, pool.CountThreads())
	pool.RunTasks(linalg.CeilDiv(inputs.Cols, blockRows), func(worker, block int) {
		if buffers[worker].Data == nil {
			buffers[worker] = linalg.New[float64](blockRows, m.centres.Cols)
		}
		first, end := block*blockRows, min((block+1)*blockRows, inputs.Cols)
		values := buffers[worker].SliceRows(0, end-first)
		m.computeKernel(values, points, first)
		linalg.AddDots(outputs.SliceBlock(0, outputs.Rows, first, end), 1, m.coefficients, values)
	})
	return outputs
}
