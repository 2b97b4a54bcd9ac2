package gp

import (
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

const (
	// polishWork bounds the multiplications of the Gram matrices in polishUnits.
	polishWork          = 4e9
	maxPolishIterations = 300
)

// refitUnits returns the basis of the same functions with other units.
func refitUnits(x, functions linalg.Dense, rootWeights []float64, rootRidge float64, units [][]float64) *basis {
	b := newBasis(x, functions, rootWeights, rootRidge, len(units), nil)
	b.addBestUnits(units, len(units))
	return b
}

// polishUnits optimises the units for one function, by Levenberg-Marquardt with variable projection
// (Kaufman, 1975). It serves a student that is too small for selection among random units to suffice.
func polishUnits(x, function linalg.Dense, rootWeights []float64, rootRidge float64, units [][]float64, shouldStop func() bool) [][]float64 {
	b, fanIn, damping := refitUnits(x, function, rootWeights, rootRidge, units), 1+x.Rows, 1e-2
	iterationCount := min(int(polishWork/float64(x.Cols)/float64(len(units)*fanIn)/float64(len(units)*fanIn)), maxPolishIterations)
	for iteration := 0; iteration < iterationCount && damping < 1e6 && len(b.units) > 0 && !shouldStop(); iteration++ {
		step, moved := b.computeUnitStep(damping), slices.Concat(b.units...)
		kernel.Axpy(moved, 1, step)
		next := refitUnits(x, function, rootWeights, rootRidge, slices.Collect(slices.Chunk(moved, fanIn)))
		if len(next.units) == len(b.units) && next.computeSquaredResidual(0) < b.computeSquaredResidual(0) {
			b, damping = next, damping/4
		} else {
			damping *= 5
		}
	}
	return b.units
}

// computeUnitStep returns the damped Gauss-Newton step of the units' weights for the first function.
func (b *basis) computeUnitStep(damping float64) []float64 {
	fanIn, pointCount, length := b.x.Rows, b.x.Cols, b.x.Cols+b.size
	coefficients, derivatives := b.getCoefficients(0)[fanIn:], linalg.New[float64](1, pointCount)
	jacobian, row := linalg.New[float64](len(b.units)*fanIn, length), derivatives.GetRow(0)
	for u, unit := range b.units {
		linalg.MultiplyMatrices(derivatives, linalg.NewView(1, fanIn, unit), b.x)
		kernel.ApplyTanh(row, row)
		kernel.ApplyQuadratic(row, row, coefficients[u], 0, -coefficients[u])
		kernel.MultiplyElements(row, row, b.rootWeights)
		linalg.MultiplyRows(jacobian.SliceBlock(u*fanIn, (u+1)*fanIn, 0, pointCount), row, b.x)
	}
	b.subtractProjections(jacobian, b.orthonormal.SliceBlock(0, b.size, 0, length))
	gram, step, trace := linalg.New[float64](jacobian.Rows, jacobian.Rows), make([]float64, jacobian.Rows), 0.0
	linalg.AddGram(gram, 1, jacobian)
	for i := range step {
		step[i], trace = kernel.Dot(jacobian.GetRow(i), b.residuals.GetRow(0)), trace+gram.GetElement(i, i)
	}
	for i := range step {
		gram.GetRow(i)[i] += damping * trace / float64(len(step))
	}
	linalg.FactorCholesky(nil, gram, 0)
	linalg.SolveLower(gram, step)
	linalg.SolveUpper(gram, step)
	return step
}
