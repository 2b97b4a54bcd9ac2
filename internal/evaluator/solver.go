package evaluator

import (
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/parallel"
)

// HessianSolver solves Newton systems in the memory that holds H, since copying a large H from a device
// takes longer than factorising it there.
type HessianSolver interface {
	// GetDiagonal returns H's diagonal.
	GetDiagonal() []float64
	// Factorize factorises H plus terms, and reports whether that matrix is positive definite. If it is not, the
	// other methods treat its dependent columns as zero. terms must not change until the next call.
	Factorize(pool *parallel.Pool, terms *HessianTerms) bool
	// Solve multiplies z by the inverse of the factorised matrix.
	Solve(z []float64)
	// ComputeInverseDiagonal returns the diagonal of that inverse. Factorize must precede any further call.
	ComputeInverseDiagonal(pool *parallel.Pool) []float64
}

// HessianTerms are added to H.
type HessianTerms struct {
	// Reductions holds matrices Y with a row for each unknown. −Σ Y·Yᵀ is added, under Coupling if that is not nil.
	Reductions []linalg.Dense
	Coupling   *Coupling
	Diagonal   []float64
	Blocks     []ScaledBlocks
}

// ScaledBlocks is Factor times Blocks.
type ScaledBlocks struct {
	Blocks UnitBlocks
	Factor float64
}

// pivotTolerance is the fraction of its diagonal element below which a pivot is only rounding error.
const pivotTolerance = 1e-15

// HostSolver is the HessianSolver of a matrix in host memory. It reuses its buffers when Hessian changes.
type HostSolver struct {
	Hessian         linalg.Dense
	factor, inverse linalg.Dense
}

// GetDiagonal implements HessianSolver.
func (s *HostSolver) GetDiagonal() []float64 {
	diagonal := make([]float64, s.Hessian.Rows)
	for i := range diagonal {
		diagonal[i] = s.Hessian.GetElement(i, i)
	}
	return diagonal
}

// Factorize implements HessianSolver.
func (s *HostSolver) Factorize(pool *parallel.Pool, terms *HessianTerms) bool {
	n, isReduced := s.Hessian.Rows, len(terms.Reductions) > 0
	if s.factor.Rows != n {
		s.factor = linalg.New[float64](n, n)
	}
	if isReduced {
		linalg.VisitRanges(pool, len(s.factor.Data), n*n, func(from, to int) { clear(s.factor.Data[from:to]) })
		for _, y := range terms.Reductions {
			linalg.AddGramParallel(pool, s.factor, -1, y)
		}
		if terms.Coupling != nil {
			terms.Coupling.ApplyTo(s.factor)
		}
	}
	linalg.VisitRanges(pool, n, n*n/2, func(from, to int) {
		for i := from; i < to; i++ {
			row := s.factor.GetRow(i)[:i+1]
			if isReduced {
				kernel.Axpy(row, 1, s.Hessian.GetRow(i))
			} else {
				copy(row, s.Hessian.GetRow(i))
			}
			row[i] += terms.Diagonal[i]
		}
	})
	for _, term := range terms.Blocks {
		term.Blocks.AddTo(s.factor, term.Factor)
	}
	return linalg.FactorCholesky(pool, s.factor, pivotTolerance) == 0
}

// Solve implements HessianSolver.
func (s *HostSolver) Solve(z []float64) {
	linalg.SolveLower(s.factor, z)
	linalg.SolveUpper(s.factor, z)
}

// ComputeInverseDiagonal implements HessianSolver.
func (s *HostSolver) ComputeInverseDiagonal(pool *parallel.Pool) []float64 {
	if n := s.factor.Rows; s.inverse.Rows != n {
		s.inverse = linalg.New[float64](n, n)
	}
	linalg.InvertLower(pool, s.inverse, s.factor)
	return linalg.SumLowerColumnSquares(s.inverse)
}
