package method

import (
	"math"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/network"
)

const (
	// The work limit of a step is at least that of stepGradientCount gradients, and at least minStepWorkLimit.
	stepGradientCount = 60
	minStepWorkLimit  = 3e8
	// It is also at least this fraction of the cumulative work, so a long run ends with full Newton steps.
	stepWorkFraction = 0.1
	// Above this fan-in, L-BFGS reduces the objective more per unit of work than grouped steps do.
	maxGroupedFanIn = 12
)

// chooseGroupCount returns the largest group count per unit within the work and memory limits of the next
// step, or 0 for a first-order step.
func (m *Projected) chooseGroupCount(problem *Problem) int {
	info, shape := problem.Info, problem.Net.Shape
	workLimit := max(stepGradientCount*CountGradientWork(info, shape), minStepWorkLimit,
		problem.StepWorkLimit, stepWorkFraction*problem.Spent.Work)
	maxGroupCount := getMaxGroupCount(info, shape)
	for groupCount := maxGroupCount; groupCount == maxGroupCount || groupCount > 0 && maxGroupCount <= maxGroupedFanIn; groupCount /= 2 {
		sampleFraction := m.chooseSampleFraction(problem, countDirections(info, shape, groupCount))
		// The sample grows with each step, which must not reduce a group count that is already in use.
		isWithinWorkLimit := groupCount <= problem.Groups || countStepWork(info, shape, groupCount, sampleFraction) <= workLimit
		maxOrder := maxSystemOrder
		if groupCount == maxGroupCount {
			maxOrder = max(maxOrder, problem.Evaluator.GetMaxSolverOrder())
		}
		if isWithinWorkLimit && isSystemWithinLimits(problem, groupCount, maxOrder, true) {
			return groupCount
		}
	}
	return 0
}

// CountGradientWork is the counted work of one gradient.
func CountGradientWork(info evaluator.Info, shape network.Shape) float64 {
	return info.CountSweepCost(&evaluator.Request{Net: &network.Net{Shape: shape}, Gradient: true}).Work
}

// CountNewtonWork estimates the counted work of one of Projected's full steps.
func CountNewtonWork(info evaluator.Info, shape network.Shape) float64 {
	return countStepWork(info, shape, getMaxGroupCount(info, shape), 5*float64(info.CountUnknowns(shape))/float64(info.RowCount))
}

// countFullStepWork returns the counted work of a Newton step over every unknown and every row.
func countFullStepWork(info evaluator.Info, shape network.Shape) float64 {
	return countStepWork(info, shape, getMaxGroupCount(info, shape), 0)
}

// countStepWork returns the counted work of a projected step whose curvature is summed over sampleFraction
// of the rows.
func countStepWork(info evaluator.Info, shape network.Shape, groupCount int, sampleFraction float64) float64 {
	request := buildSizingRequest(info, shape, groupCount, true)
	request.Span.Fraction = sampleFraction
	order, basisSize := float64(countDirections(info, shape, groupCount)), float64(shape.GetBasisSize())
	solveMultiplies := order * order * order / 6
	if !info.IsClassification {
		solveMultiplies += float64(info.CountChannels(shape))*order*basisSize*(order+basisSize)/2 +
			float64(info.CountGrams())*basisSize*basisSize*basisSize
	}
	owo := info.CountSweepCost(&evaluator.Request{Net: request.Net, NormalEquations: !info.IsClassification})
	return CountGradientWork(info, shape) + info.CountSweepCost(request).Work + owo.Work + evaluator.CountSolveCost(solveMultiplies).Work
}

// maxSystemOrder bounds the order of a Newton system whose size the method chooses, if the host factorises it.
const maxSystemOrder = 4096

// EstimateMaxSystemBytes estimates the peak memory, on one thread, of a Newton system whose size the method chooses.
func EstimateMaxSystemBytes(info evaluator.Info, shape network.Shape) int64 {
	const matrixCount = 6 // the matrix, its copies and factor, and two sets of sums
	order := int64(min(info.CountUnknowns(shape), maxSystemOrder))
	return 8 * matrixCount * order * order
}

// isSystemWithinLimits reports whether a system with groupCount groups per unit is within maxOrder
// and MemoryLimit. MemoryLimit also applies on a device, so that the host can continue the run.
func isSystemWithinLimits(problem *Problem, groupCount, maxOrder int, includeOutputs bool) bool {
	// The estimate assumes a fixed thread count, so that the actual one cannot change the model.
	const threadCount = 4
	info, shape := problem.Info, problem.Net.Shape
	return countDirections(info, shape, groupCount) <= maxOrder &&
		estimateSystemBytes(info, shape, groupCount, includeOutputs, threadCount) <= problem.MemoryLimit
}

// limitGroupCount returns a group count per unit, at least 1, for which a two-stage system is within the limits.
func limitGroupCount(problem *Problem) int {
	groupCount := getMaxGroupCount(problem.Info, problem.Net.Shape)
	for groupCount > 1 && !isSystemWithinLimits(problem, groupCount, maxSystemOrder, false) {
		groupCount = int(math.Floor(0.8 * float64(groupCount)))
	}
	return groupCount
}
