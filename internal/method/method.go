// Package method implements the optimizers. Each computes one step at a time: package train runs the loop,
// and package evaluator computes the sums over rows.
package method

import (
	"slices"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
)

// Method minimises the objective: E plus the prior's penalty.
type Method interface {
	// InitRun sets the first iterate from start. solveOutputs is true if its output layer is not fitted yet.
	InitRun(problem *Problem, start *network.Net, solveOutputs bool)
	// GetStepsPerNewtonStep scales early stopping: the number of current steps that reduce the objective as much
	// as one of the method's full steps.
	GetStepsPerNewtonStep(problem *Problem) int
	// TakeStep runs one iteration.
	TakeStep(problem *Problem) Outcome
	// EstimateStepWork returns the approximate counted work of one step's large sweeps and factorisations.
	EstimateStepWork(info evaluator.Info, shape network.Shape) float64
	// EstimateMemory returns the minimum number of bytes that the method needs, excluding the rows.
	EstimateMemory(info evaluator.Info, shape network.Shape, threadCount int) int64
	// SaveState returns the whole state between steps, as a record of package checkpoint.
	SaveState() any
	// LoadState restores the state. decode fills a pointer to the type that SaveState returns.
	LoadState(decode func(record any) error) error
}

// initialDecay regularises the first output weights, since random units are nearly dependent.
const initialDecay = 1e-4

// defaultHooks implements the parts of Method that most methods share.
type defaultHooks struct{}

// InitRun implements Method.
func (defaultHooks) InitRun(problem *Problem, start *network.Net, solveOutputs bool) {
	switch prior := problem.Prior; {
	case !solveOutputs:
		problem.Point = problem.EvaluatePoint(start)
	case prior.IsZero():
		problem.Prior = NewUniformPrior(start.Shape, initialDecay)
		problem.Point = problem.SolveOutputWeights(start.Clone())
		problem.Prior, problem.Factors = prior, nil
	default:
		problem.Point = problem.SolveOutputWeights(start.Clone())
	}
}

// GetStepsPerNewtonStep implements Method.
func (defaultHooks) GetStepsPerNewtonStep(*Problem) int { return 1 }

// EstimateStepWork implements Method.
func (defaultHooks) EstimateStepWork(info evaluator.Info, shape network.Shape) float64 {
	return CountGradientWork(info, shape)
}

// Outcome is the termination status of a step.
type Outcome int

// The outcomes.
const (
	Moved     Outcome = iota
	Converged         // no step lowers the objective
	Saturated         // OLL's μ reached its limit without reducing the objective
)

// Point is a network and the quantities that have been evaluated at its weights.
type Point struct {
	Net   *network.Net
	Error float64 // E, without the penalty
	// Factors are the Cholesky factors of the output layer's normal equations, if they were summed.
	Factors []linalg.Dense
	// Gradient is G, without the penalty, if it was summed.
	Gradient []float64
}

// State is the mutable part of a Problem.
type State struct {
	Point
	Prior Prior
	// Groups is the number of learning factors per unit in the last step, if the method adapts it.
	Groups int
	// Float32 is true if errors, gradients and OWO are computed in float32.
	Float32 bool
}

// Problem holds the current weights, the prior and the evaluator of one optimization run.
type Problem struct {
	State
	Evaluator evaluator.Evaluator
	Info      evaluator.Info
	Pool      *parallel.Pool // for factorisations
	// Spent is the counted cost of the sweeps and solves so far.
	Spent evaluator.Cost
	// MemoryLimit bounds the bytes of a Newton system whose size the method chooses.
	MemoryLimit int64
	// StepWorkLimit raises the work that a step may cost, if it exceeds the method's own limit.
	StepWorkLimit float64
	// Goal is the E at which the run stops, so that an iteration of several steps can end early.
	Goal float64
	// UsesEvidence sets the prior's decay by evidence maximisation.
	UsesEvidence bool

	cachesBasis    bool
	sums           evaluator.Sums
	inverseFactors []linalg.Dense // the inverses of Factors
}

// NewProblem returns a problem over the rows of source, with no iterate yet.
func NewProblem(source evaluator.Evaluator, pool *parallel.Pool, memoryLimit int64) *Problem {
	return &Problem{Evaluator: source, Info: source.GetInfo(), Pool: pool, MemoryLimit: memoryLimit}
}

func (problem *Problem) computeSums(sums *evaluator.Sums, request *evaluator.Request) {
	problem.Evaluator.ComputeSums(sums, request)
	problem.Spent.Add(problem.Info.CountSweepCost(request))
}

// getCacheBytes returns Request.CacheBytes for OWO and the gradient.
func (problem *Problem) getCacheBytes() int64 {
	const memoryShare, maxCacheBytes = 8, 256 << 20
	if !problem.cachesBasis || !problem.Float32 {
		return 0
	}
	return min(max(problem.MemoryLimit/memoryShare, 1), maxCacheBytes)
}

// computeObjective returns E plus the prior's penalty at point.
func (problem *Problem) computeObjective(point Point) float64 {
	return point.Error + problem.Prior.computePenalty(point.Net.Weights)
}

// computeReduction returns the current objective minus the objective at point. NaN propagates.
func (problem *Problem) computeReduction(point Point) float64 {
	return problem.computeObjective(problem.Point) - problem.computeObjective(point)
}

// EvaluatePoint returns the point at net, with its error.
func (problem *Problem) EvaluatePoint(net *network.Net) Point {
	problem.computeSums(&problem.sums, &evaluator.Request{Net: net, Float32: problem.Float32})
	return Point{Net: net, Error: problem.sums.Error}
}

// evaluateGradient returns the point at net, with its error and gradient.
func (problem *Problem) evaluateGradient(net *network.Net) Point {
	problem.computeSums(&problem.sums, &evaluator.Request{Net: net, Gradient: true, Float32: problem.Float32, CacheBytes: problem.getCacheBytes()})
	return Point{Net: net, Error: problem.sums.Error, Gradient: slices.Clone(problem.sums.Gradient)}
}

// computeNegativeGradient returns the objective's G, half its negative gradient, at the current point.
func (problem *Problem) computeNegativeGradient() []float64 {
	if problem.Gradient == nil {
		problem.Gradient = problem.evaluateGradient(problem.Net).Gradient
	}
	return problem.Prior.regularizeGradient(problem.Point)
}

// buildTrialNet returns a copy of the current network with length·step added to its weights.
func (problem *Problem) buildTrialNet(length float64, step []float64) *network.Net {
	net := problem.Net.Clone()
	kernel.Axpy(net.Weights[:len(step)], length, step)
	return net
}

// computeOptimalStepLength returns the z that minimises the Gauss-Newton model along direction d: z = Gᵀd / dᵀHd.
func (problem *Problem) computeOptimalStepLength(g, direction []float64) float64 {
	problem.computeSums(&problem.sums, &evaluator.Request{Net: problem.Net, CurvatureDirection: direction})
	return kernel.Dot(g, direction) / (problem.sums.DirectionalCurvature + problem.Prior.computeCurvature(direction))
}

// backtrackStep halves length until evaluate returns a lower objective, and accepts that point. It reports
// whether it found one.
func (problem *Problem) backtrackStep(length float64, step []float64, evaluate func(*network.Net) Point) bool {
	for range maxTrialCount {
		if point := evaluate(problem.buildTrialNet(length, step)); problem.computeReduction(point) > 0 {
			problem.Point = point
			return true
		}
		length /= 2
	}
	return false
}

// maxTrialCount is the maximum number of trial points in one line search or damping loop.
const maxTrialCount = 24

func (problem *Problem) addSolveCost(multiplies float64) {
	problem.Spent.Add(evaluator.CountSolveCost(multiplies))
}

// subtractVectors returns a − b.
func subtractVectors(a, b []float64) []float64 {
	result := slices.Clone(a)
	kernel.Axpy(result, -1, b)
	return result
}

// estimateVectorBytes returns the memory for vectorCount weight vectors, plus each thread's gradient and
// block of rows.
func estimateVectorBytes(vectorCount int, info evaluator.Info, shape network.Shape, threadCount int) int64 {
	valuesPerRow := 2*shape.Inputs + 4*shape.Outputs
	for _, units := range shape.Hidden {
		valuesPerRow += 4 * units
	}
	return 8 * (int64(vectorCount+threadCount)*int64(shape.CountWeights()) + int64(threadCount)*int64(valuesPerRow*info.GetMaxBlockRows()))
}
