package method

import (
	"slices"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

const (
	// dependenceTolerance is the fraction of a column's squared norm, orthogonal to the earlier columns, below
	// which orthogonal least squares does not update its weight.
	dependenceTolerance = 1e-13
	// float64RoundingError and float32RoundingError are the relative errors of a sum over rows.
	float64RoundingError = 1e-15
	float32RoundingError = 1e-7
	// If the relative rounding error of the E that OWO derives exceeds this tolerance, another sweep evaluates E.
	float64ErrorTolerance = 1e-6
	float32ErrorTolerance = 1e-3
)

// SolveOutputWeights is output weight optimisation (OWO). It sets the output layer of net to the minimum of
// the objective, by orthogonal least squares, and returns that point. Classification has no closed-form
// solution, so its output layer is trained with the other weights.
//
// It solves (R + decay)·δ = G for the change δ, where R = A·Aᵀ, and one sweep
// then also gives the new error: E − 2·Gᵀδ + δᵀRδ.
func (problem *Problem) SolveOutputWeights(net *network.Net) Point {
	if problem.Info.IsClassification {
		return problem.EvaluatePoint(net)
	}
	point := problem.factorNormalEquations(net)
	point.Gradient = problem.sums.Gradient
	rightHandSides := network.ViewLayer(net.Shape, net.GetDepth(), problem.Prior.regularizeGradient(point))
	point.Gradient = nil
	outputGradient := network.ViewLayer(net.Shape, net.GetDepth(), problem.sums.Gradient)
	termMagnitude := point.Error // scales the rounding error of the derived E
	for i := range net.Outputs {
		basisIndex := i % len(point.Factors)
		delta, gram := rightHandSides.GetRow(i), problem.sums.Grams[basisIndex]
		linalg.SolveLower(point.Factors[basisIndex], delta)
		linalg.SolveUpper(point.Factors[basisIndex], delta)
		point.Error += computeQuadraticForm(gram, delta) - 2*kernel.Dot(delta, outputGradient.GetRow(i))
		for j, c := range delta {
			termMagnitude += c * c * gram.GetElement(j, j)
		}
		kernel.Axpy(net.GetOutputLayer().GetRow(i), 1, delta)
	}
	problem.addSolveCost(1.5 * float64(net.Outputs*net.GetBasisSize()*net.GetBasisSize()))
	if float64RoundingError*termMagnitude > float64ErrorTolerance*point.Error ||
		problem.Float32 && float32RoundingError*termMagnitude > float32ErrorTolerance*point.Error {
		point.Error = problem.EvaluatePoint(net).Error
	}
	return point
}

// factorNormalEquations returns the point at net, with its error and Factors. The normal equations remain in
// problem.sums.
func (problem *Problem) factorNormalEquations(net *network.Net) Point {
	problem.computeSums(&problem.sums, &evaluator.Request{Net: net, NormalEquations: true, Float32: problem.Float32, CacheBytes: problem.getCacheBytes()})
	point, ridge := Point{Net: net, Error: problem.sums.Error}, computeRidge(net.Shape)
	tolerance := max(dependenceTolerance, 4*ridge)
	if problem.Float32 {
		ridge = 10 * float32RoundingError
	}
	for _, gram := range problem.sums.Grams {
		factor := linalg.NewView(gram.Rows, gram.Cols, slices.Clone(gram.Data))
		for j := range factor.Rows {
			factor.GetRow(j)[j] += ridge*factor.GetElement(j, j) + problem.Prior.getDecay(net.CountHiddenWeights()+j)
		}
		problem.factorCholesky(factor, tolerance)
		point.Factors = append(point.Factors, factor)
	}
	return point
}

// computeRidge returns the relative diagonal shift that exceeds the rounding error in a Gram matrix of the
// basis. Without it, rounding dominates the pivots of a nearly singular matrix. It damps only the weight
// update, so it does not move the optimum.
func computeRidge(shape network.Shape) float64 {
	return 2 * float64RoundingError * float64(shape.GetBasisSize())
}

// RefitOutputLayer runs OWO on a copy of net in float64 and without AnnealedDecay. It leaves State unchanged.
func (problem *Problem) RefitOutputLayer(net *network.Net) Point {
	defer func(saved State) { problem.State = saved }(problem.State)
	problem.Float32, problem.Prior.AnnealedDecay = false, 0
	return problem.SolveOutputWeights(net.Clone())
}

// optimizeOutputLayer runs OWO at the current point, unless that already has Factors.
func (problem *Problem) optimizeOutputLayer() {
	if problem.Factors == nil && !problem.Info.IsClassification {
		problem.Point = problem.SolveOutputWeights(problem.Net.Clone())
	}
}

// addFactorizationCost counts one Cholesky factorisation, or the inversion of its factor.
func (problem *Problem) addFactorizationCost(order int) {
	n := float64(order)
	problem.addSolveCost(n * n * n / 6)
}

func (problem *Problem) factorCholesky(a linalg.Dense, tolerance float64) {
	problem.addFactorizationCost(a.Rows)
	linalg.FactorCholesky(problem.Pool, a, tolerance)
}

// invertFactor sets dst to the inverse of a Cholesky factor, reusing dst if it has the same order.
func (problem *Problem) invertFactor(dst *linalg.Dense, factor linalg.Dense) {
	if dst.Rows != factor.Rows {
		*dst = linalg.New[float64](factor.Rows, factor.Rows)
	}
	problem.addFactorizationCost(factor.Rows)
	linalg.InvertLower(problem.Pool, *dst, factor)
}

// computeQuadraticForm returns xᵀ·a·x from the lower triangle of a.
func computeQuadraticForm(a linalg.Dense, x []float64) (sum float64) {
	for i, v := range x {
		sum += v * (2*kernel.Dot(x[:i], a.GetRow(i)) + v*a.GetElement(i, i))
	}
	return sum
}

// estimateOWOBytes returns the memory that OWO needs.
func estimateOWOBytes(info evaluator.Info, shape network.Shape, threadCount int) int64 {
	if info.IsClassification {
		return estimateVectorBytes(8, info, shape, threadCount)
	}
	request := &evaluator.Request{Net: &network.Net{Shape: shape}, NormalEquations: true}
	return estimateVectorBytes(8, info, shape, threadCount) + int64(threadCount+3)*info.CountSumsBytes(request)
}
