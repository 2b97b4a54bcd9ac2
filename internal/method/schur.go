package method

import (
	"math"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// schurComplement eliminates the output layer from a Newton system, so that the cost of the solve does not
// grow with the number of outputs. With C = Jᵀ·Qᵀ, and K = Q·Qᵀ plus the outputs' decay and damping,
//
//	[H   C] [z]   [g]
//	[Cᵀ  K] [u] = [h]   becomes   (H − Y·Yᵀ)·z = g − Y·L⁻¹h,  K = L·Lᵀ,  Y = C·L⁻ᵀ
//
// summed over the outputs. Without output damping this is variable projection.
type schurComplement struct {
	sums  *evaluator.Sums
	bases []linalg.Dense

	factors       []linalg.Dense // L, by basis
	whitenedCross []linalg.Dense // Y, by channel
	scaledBasis   linalg.Dense
}

// computeWhitenedCross computes factors, and returns whitenedCross.
func (s *schurComplement) computeWhitenedCross(problem *Problem, damping float64) []linalg.Dense {
	order, basisSize := s.sums.Cross[0].Rows, s.sums.Cross[0].Cols
	if s.whitenedCross == nil || s.whitenedCross[0].Rows != order {
		s.scaledBasis, s.factors, s.whitenedCross = linalg.New[float64](basisSize, basisSize), nil, nil
		for range s.bases {
			s.factors = append(s.factors, linalg.New[float64](basisSize, basisSize))
		}
		for range s.sums.Cross {
			s.whitenedCross = append(s.whitenedCross, linalg.New[float64](order, basisSize))
		}
	}
	sqrtDecays := make([]float64, basisSize)
	for j := range sqrtDecays {
		sqrtDecays[j] = math.Sqrt(computeRidge(problem.Net.Shape) + damping + problem.Prior.getDecay(problem.Net.CountHiddenWeights()+j))
	}
	for i, k := range s.factors {
		copyMatrix(k, s.sums.BasisGrams[i])
		linalg.MultiplyRows(s.scaledBasis, sqrtDecays, s.bases[i])
		linalg.AddGram(k, 1, s.scaledBasis)
		problem.factorCholesky(k, 10*float32DiagonalShift)
	}
	for c, y := range s.whitenedCross {
		copyMatrix(y, s.sums.Cross[c])
		linalg.SolveLowerRows(problem.Pool, s.factors[c%len(s.factors)], y)
		problem.addSolveCost(float64(order*basisSize) * float64(order+basisSize) / 2) // includes Y·Yᵀ
	}
	return s.whitenedCross
}

// reduceRightHandSide replaces g by the right-hand side of the reduced system, and returns L⁻¹h for each output.
func (s *schurComplement) reduceRightHandSide(g []float64, outputGradient linalg.Dense) linalg.Dense {
	whitenedGradient, term := linalg.New[float64](outputGradient.Rows, outputGradient.Cols), make([]float64, len(g))
	for i := range outputGradient.Rows {
		h, basisIndex := whitenedGradient.GetRow(i), i%len(s.bases)
		multiplyMatrixVector(h, s.bases[basisIndex], outputGradient.GetRow(i))
		linalg.SolveLower(s.factors[basisIndex], h)
		multiplyMatrixVector(term, s.whitenedCross[i%len(s.whitenedCross)], h)
		s.applyCoupling(term, i)
		kernel.Axpy(g, -1, term)
	}
	return whitenedGradient
}

// backSubstitute sets outputStep from the solution z of the reduced system and the result of reduceRightHandSide.
func (s *schurComplement) backSubstitute(outputStep linalg.Dense, z []float64, whitenedGradient linalg.Dense) {
	coupledStep := make([]float64, len(z))
	for i := range outputStep.Rows {
		u, basisIndex := whitenedGradient.GetRow(i), i%len(s.bases)
		copy(coupledStep, z)
		s.applyCoupling(coupledStep, i)
		row := linalg.NewView(1, len(u), u)
		linalg.AddMatrixProduct(row, -1, linalg.NewView(1, len(coupledStep), coupledStep), s.whitenedCross[i%len(s.whitenedCross)])
		linalg.SolveUpper(s.factors[basisIndex], u)
		linalg.MultiplyMatrices(outputStep.SliceRows(i, i+1), row, s.bases[basisIndex])
	}
}

// applyCoupling converts a vector over the shared channel's unknowns into that of one output.
func (s *schurComplement) applyCoupling(v []float64, output int) {
	if s.sums.Coupling != nil {
		factors := make([]float64, len(v))
		s.sums.Coupling.FillFactors(factors, output)
		kernel.MultiplyElements(v, v, factors)
	}
}

// multiplyMatrixVector sets dst = a·x.
func multiplyMatrixVector(dst []float64, a linalg.Dense, x []float64) {
	for i := range dst {
		dst[i] = kernel.Dot(a.GetRow(i), x)
	}
}

func copyMatrix(dst, src linalg.Dense) {
	for i := range src.Rows {
		copy(dst.GetRow(i), src.GetRow(i))
	}
}
