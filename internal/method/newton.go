package method

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

const (
	// float32DiagonalShift and float64DiagonalShift are the minimum damping, relative to each diagonal element,
	// that exceeds the rounding error of H in that precision.
	float32DiagonalShift = 1e-7
	float64DiagonalShift = 1e-15
)

// newtonSystem is a damped Newton system in a subspace of the unknowns:
//
//	(H + decay + λ)·z = g
//
// If the sums include Cross, it also solves for the output layer; see schurComplement.
type newtonSystem struct {
	sums      evaluator.Sums
	space     subspace
	isFloat32 bool

	solver     evaluator.HessianSolver // the evaluator's, or else hostSolver
	hostSolver evaluator.HostSolver
	schur      *schurComplement
	damping    float64
}

// buildHessianRequest returns the request for H over space at the current point. includeOutputs adds the
// sums that eliminate the output layer.
func (problem *Problem) buildHessianRequest(space subspace, useFloat32, includeOutputs bool) *evaluator.Request {
	request := &evaluator.Request{Net: problem.Net, Hessian: true, AcceptsSolver: true, Directions: space.directions, Float32Curvature: useFloat32}
	if includeOutputs {
		for i, factor := range problem.Factors {
			if i == len(problem.inverseFactors) {
				problem.inverseFactors = append(problem.inverseFactors, linalg.Dense{})
			}
			problem.invertFactor(&problem.inverseFactors[i], factor)
		}
		request.Bases = problem.inverseFactors
	}
	return request
}

// assemble computes the system from request. It also computes the gradient, if that is unknown and request
// covers every row.
func (s *newtonSystem) assemble(problem *Problem, space subspace, request *evaluator.Request) {
	request.Gradient = problem.Gradient == nil && request.Span.Fraction == 0
	// Residuals and an ill-conditioned basis need more precision than activation derivatives do.
	request.Float32 = request.Float32Curvature && (problem.Float32 || !request.Gradient && request.Bases == nil)
	problem.computeSums(&s.sums, request)
	if request.Gradient {
		problem.Gradient = slices.Clone(s.sums.Gradient)
	}
	s.space, s.solver, s.isFloat32 = space, s.sums.Solver, request.Float32Curvature
	if s.solver == nil {
		s.hostSolver.Hessian, s.solver = s.sums.Hessian, &s.hostSolver
	}
	if request.Bases == nil {
		s.schur = nil
	} else if s.schur == nil {
		s.schur = &schurComplement{sums: &s.sums}
	}
	if s.schur != nil {
		s.schur.bases = request.Bases
	}
}

// computeMeanDiagonal returns the mean of H's diagonal.
func (s *newtonSystem) computeMeanDiagonal() (mean float64) {
	for _, element := range s.solver.GetDiagonal() {
		mean += element
	}
	return mean / float64(s.space.dimension)
}

// factorize factorises the system with damping λ, and outputDamping on the output layer. amendTerms, if not
// nil, may add to the terms. It reports whether the matrix was positive definite.
func (s *newtonSystem) factorize(problem *Problem, damping, outputDamping float64, amendTerms func(*evaluator.HessianTerms)) bool {
	terms := &evaluator.HessianTerms{Coupling: s.sums.Coupling, Diagonal: s.space.projectDecays(&problem.Prior)}
	if s.schur != nil {
		terms.Reductions = s.schur.computeWhitenedCross(problem, outputDamping)
	}
	shift := float64DiagonalShift
	if s.isFloat32 {
		shift = float32DiagonalShift
	}
	s.damping = damping
	for i, element := range s.solver.GetDiagonal() {
		terms.Diagonal[i] = shift*element + terms.Diagonal[i] + damping
	}
	if amendTerms != nil {
		amendTerms(terms)
	}
	problem.addFactorizationCost(s.space.dimension)
	return s.solver.Factorize(problem.Pool, terms)
}

// solveStep returns the step for the gradient g. Both are laid out like the weights.
func (s *newtonSystem) solveStep(problem *Problem, g []float64) []float64 {
	z := s.space.projectVector(g)
	var whitenedGradient linalg.Dense
	if s.schur != nil {
		whitenedGradient = s.schur.reduceRightHandSide(z, network.ViewLayer(problem.Net.Shape, problem.Net.GetDepth(), g))
	}
	s.solver.Solve(z)
	problem.addSolveCost(float64(len(z) * len(z)))
	step := s.space.expandVector(z)
	if s.schur != nil {
		s.schur.backSubstitute(network.ViewLayer(problem.Net.Shape, problem.Net.GetDepth(), step), z, whitenedGradient)
	}
	return step
}

// trustRegion holds Marquardt's damping λ under Nielsen's rule: λ falls smoothly as the actual reduction
// approaches the predicted one, and rises by a doubling factor after each rejected step.
type trustRegion struct {
	damping float64
}

// takeDampedStep raises λ until a Newton step reduces the objective. evaluate returns the point at a trial
// network. dampOutputs applies λ to the output layer too.
func (t *trustRegion) takeDampedStep(problem *Problem, system *newtonSystem, dampOutputs bool, evaluate func(*network.Net) Point) Outcome {
	g := problem.computeNegativeGradient()
	for growth := 2.0; growth < 1<<12; growth *= 2 {
		outputDamping, dampedCount := 0.0, problem.Info.CountUnknowns(problem.Net.Shape)
		if dampOutputs {
			outputDamping, dampedCount = t.damping, len(g)
		}
		if system.factorize(problem, t.damping, outputDamping, nil) {
			step := system.solveStep(problem, g)
			predictedReduction := kernel.Dot(step, g) + t.damping*kernel.Dot(step[:dampedCount], step)
			point := evaluate(problem.buildTrialNet(1, step))
			if actualReduction := problem.computeReduction(point); actualReduction > 0 {
				problem.Point = point
				t.damping *= max(1.0/3, 1-math.Pow(2*min(actualReduction/predictedReduction, 1)-1, 3))
				return Moved
			}
		}
		t.damping = max(growth*t.damping, float64DiagonalShift*system.computeMeanDiagonal())
	}
	return Converged
}

// allowsFloat32 reports whether damping plus decay exceeds the float32 rounding error of a Hessian with the
// given meanDiagonal.
func (t *trustRegion) allowsFloat32(problem *Problem, meanDiagonal float64) bool {
	return t.damping+problem.Prior.getDecay(1) >= float32DiagonalShift*meanDiagonal
}

// estimateSystemBytes returns the memory for a system with groupCount groups per unit.
func estimateSystemBytes(info evaluator.Info, shape network.Shape, groupCount int, includeOutputs bool, threadCount int) int64 {
	request, order := buildSizingRequest(info, shape, groupCount, includeOutputs), int64(countDirections(info, shape, groupCount))
	const matrixCount = 3 // H, its factor, and the inverse that the evidence needs
	return estimateOWOBytes(info, shape, threadCount) + int64(threadCount+1)*info.CountSumsBytes(request) + 8*matrixCount*order*order
}

// buildSizingRequest returns a curvature request without data, for estimating memory and cost.
func buildSizingRequest(info evaluator.Info, shape network.Shape, groupCount int, includeOutputs bool) *evaluator.Request {
	request := &evaluator.Request{Net: &network.Net{Shape: shape}, Hessian: true, Float32Curvature: true}
	if groupCount < getMaxGroupCount(info, shape) {
		request.Directions = make([]evaluator.Direction, countDirections(info, shape, groupCount))
	}
	if includeOutputs && !info.IsClassification {
		request.Bases = make([]linalg.Dense, info.CountGrams())
	}
	return request
}
