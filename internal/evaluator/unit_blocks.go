package evaluator

import (
	"math"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// UnitBlocks is a block-diagonal matrix over the hidden weights, with a block
// for each unit k:
//
//	B[(k,n),(k,m)] = Σ_rows cₖ·xₙ·xₘ / N
//
// It holds a matrix for each layer, with each unit's lower triangle as a row.
type UnitBlocks []linalg.Dense

// visitRows calls visit with each row of the lower triangles and the index of its unit's first weight.
func (b UnitBlocks) visitRows(visit func(first int, row []float64)) {
	first := 0
	for _, layer := range b {
		for k := range layer.Rows {
			n := 0
			for rest := layer.GetRow(k); len(rest) > 0; rest = rest[n:] {
				n++
				visit(first, rest[:n])
			}
			first += n
		}
	}
}

// AddTo adds factor·B to the lower triangle of h.
func (b UnitBlocks) AddTo(h linalg.Dense, factor float64) {
	b.visitRows(func(first int, row []float64) {
		kernel.Axpy(h.GetRow(first + len(row) - 1)[first:][:len(row)], factor, row)
	})
}

// ComputeTrace returns the sum of B's diagonal.
func (b UnitBlocks) ComputeTrace() (sum float64) {
	b.visitRows(func(_ int, row []float64) { sum += row[len(row)-1] })
	return sum
}

// ComputeQuadraticForm returns dᵀBd.
func (b UnitBlocks) ComputeQuadraticForm(d []float64) (sum float64) {
	b.visitRows(func(first int, row []float64) {
		v := d[first+len(row)-1]
		sum += v * (2*kernel.Dot(row, d[first:]) - v*row[len(row)-1])
	})
	return sum
}

// addLinearizationPenalty accumulates Sums.LinearizationPenalty.
func (c *curvatureWorker[T, W]) addLinearizationPenalty(sums *Sums) {
	a, b := c.shape.Activation.GetSecondDerivativeCoefficients()
	for l, penalty := range sums.LinearizationPenalty {
		c.left = resizeMatrix(c.left, penalty.Rows, c.Y.Cols)
		clear(c.left.Data)
		for channel, delta := range c.deltas[l] {
			sqrtWeights := c.sqrtWeights.GetRow(channel % c.sqrtWeights.Rows)
			for k := range delta.Rows {
				sum, out := c.left.GetRow(k), c.Out[l].GetRow(k)
				for j, d := range delta.GetRow(k) {
					sum[j] += T(math.Abs(float64(d) * (a + b*float64(out[j])) * float64(sqrtWeights[j])))
				}
			}
		}
		c.visitInputStrips(l, l, func(strip linalg.Matrix[T], first int) {
			linalg.AddDots(sliceColumns(penalty, first, strip.Rows), 1/float64(penalty.Rows), c.left, strip)
		})
	}
}

// addResidualHessians accumulates Sums.ResidualHessian and Sums.AbsResidualHessian. Delta must still hold
// the backpropagated residuals.
func (c *curvatureWorker[T, W]) addResidualHessians(sums *Sums) {
	a, b := c.shape.Activation.GetSecondDerivativeCoefficients()
	for l, delta := range c.Delta {
		from, to := c.part.GetRange(delta.Rows)
		if from == to {
			continue
		}
		delta = delta.SliceRows(from, to)
		c.left = resizeMatrix(c.left, 2*delta.Rows, delta.Cols)
		signed, absolute := c.left.SliceRows(0, delta.Rows), c.left.SliceRows(delta.Rows, c.left.Rows)
		for k := range delta.Rows {
			coefficients := c.scratch.GetRow(0)
			kernel.ApplyQuadratic(coefficients, c.Out[l].GetRow(from+k), W(-a), W(-b), 0)
			kernel.MultiplyElements(coefficients, coefficients, delta.GetRow(k))
			kernel.ConvertPrecision(signed.GetRow(k), coefficients)
			absoluteRow := absolute.GetRow(k) // |c| = c + max(−2c, 0)
			kernel.ScaleVector(absoluteRow, -2, signed.GetRow(k))
			kernel.ApplyReLU(absoluteRow, absoluteRow)
			kernel.Axpy(absoluteRow, 1, signed.GetRow(k))
		}
		c.visitInputStrips(l, l, func(strip linalg.Matrix[T], first int) {
			linalg.AddDots(sums.ResidualHessian[l].SliceBlock(from, to, first, first+strip.Rows), 1, signed, strip)
			linalg.AddDots(sums.AbsResidualHessian[l].SliceBlock(from, to, first, first+strip.Rows), 1, absolute, strip)
		})
	}
}
