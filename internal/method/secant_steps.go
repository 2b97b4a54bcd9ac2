package method

import (
	"math"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/network"
)

const (
	// secantStepCount is the number of secant steps that replace one Newton step, and reduce the objective about as much.
	secantStepCount = 8
	// secantHistorySize is the number of pairs that the steps keep.
	secantHistorySize = 20
	// unitCurvatureFloor is added to each unit's ‖v‖², relative to their mean.
	unitCurvatureFloor = 0.2
	// firstSecantStepLength is the root mean square change of a unit's weight vector without a history.
	firstSecantStepLength = 0.15
	// maxUnitStep bounds the change of a unit's weight vector, relative to its length. Longer steps reach
	// more poor local minima.
	maxUnitStep = 0.15

	// Secant steps end when a Newton step costs this fraction of the cumulative work. Gauss-Newton converges
	// quickly only where the residuals are small, which is below smallResidualError for each output.
	largeResidualWorkFraction = 0.03
	smallResidualWorkFraction = 0.25
	smallResidualError        = 0.003
)

// usesSecantSteps reports whether the run starts with takeSecantSteps. With n unknowns and over n²/6 rows, the
// sampled Hessian costs only a few gradients, and Newton steps from the start reach better local minima.
func (m *Projected) usesSecantSteps(problem *Problem) bool {
	info, shape := problem.Info, problem.Net.Shape
	unknownCount := info.CountUnknowns(shape)
	return m.isPlain && shape.GetDepth() == 1 && !info.IsClassification && !isOverparameterized(problem, shape) &&
		6*info.RowCount < unknownCount*unknownCount
}

// prefersNewtonStep reports whether the secant steps have done enough work to change to Newton steps.
func (m *Projected) prefersNewtonStep(problem *Problem) bool {
	info, shape, fraction := problem.Info, problem.Net.Shape, largeResidualWorkFraction
	if problem.Error < smallResidualError*float64(shape.Outputs) {
		fraction = smallResidualWorkFraction
	}
	sampleFraction := m.chooseSampleFraction(problem, info.CountUnknowns(shape))
	return countStepWork(info, shape, getMaxGroupCount(info, shape), sampleFraction) <= fraction*problem.Spent.Work
}

// takeSecantSteps runs L-BFGS on the projected objective of one hidden layer,
//
//	f(W) = min over V of E(W, V) + penalty
//
// whose gradient is that of the objective at the minimising V. A step costs an OWO and a gradient, so its
// work is linear in the inputs. With whitened inputs, H's block of unit k is roughly ‖vₖ‖²·I, where vₖ are the
// unit's output weights. That is the preconditioner.
func takeSecantSteps(problem *Problem, history *secantHistory, stepCount int) Outcome {
	if len(history.steps) > 0 && len(history.steps[0]) != problem.Net.CountHiddenWeights() {
		*history = secantHistory{} // it comes from LBFGS, through a checkpoint
	}
	problem.optimizeOutputLayer()
	outcome := Converged
	for range stepCount {
		for !takeSecantStep(problem, history) {
			if history.steps == nil {
				return outcome
			}
			*history = secantHistory{}
		}
		if outcome = Moved; problem.Error <= problem.Goal {
			break
		}
	}
	return outcome
}

// takeSecantStep backtracks along the quasi-Newton direction, and reports whether the objective decreased.
func takeSecantStep(problem *Problem, history *secantHistory) bool {
	const maxTrialCount = 8
	g := problem.computeNegativeGradient()[:problem.Net.CountHiddenWeights()]
	step := history.computeDirection(problem, g, func(v []float64) []float64 {
		scales := computeUnitScales(problem.Net)
		kernel.MultiplyElements(v, v, scales)
		factor := firstSecantStepLength * math.Sqrt(float64(problem.Net.Hidden[0])/kernel.Dot(v, v))
		if last := len(history.steps) - 1; last >= 0 {
			difference := history.gradientDifferences[last]
			kernel.MultiplyElements(scales, scales, difference)
			factor = kernel.Dot(history.steps[last], difference) / kernel.Dot(difference, scales)
		}
		kernel.ScaleVector(v, factor, v)
		return v
	})
	limitUnitSteps(step, problem.Net)
	slope, length := kernel.Dot(g, step), 1.0
	for trial := 0; trial < maxTrialCount && slope > 0; trial++ {
		point := problem.SolveOutputWeights(problem.buildTrialNet(length, step))
		reduction := problem.computeReduction(point)
		if reduction > 0 {
			problem.Point = point
			kernel.ScaleVector(step, length, step)
			history.addPair(step, subtractVectors(g, problem.computeNegativeGradient()[:len(g)]), secantHistorySize)
			return true
		}
		length *= interpolateStepRatio(length*slope, reduction, 0.1)
	}
	return false
}

// limitUnitSteps shortens each hidden unit's part of step to maxUnitStep.
func limitUnitSteps(step []float64, net *network.Net) {
	const minSquaredLength = 0.01 // lets a unit leave zero
	layer, steps := net.GetLayer(0), network.ViewLayer(net.Shape, 0, step)
	for k := range layer.Rows {
		w, d := layer.GetRow(k), steps.GetRow(k)
		kernel.ScaleVector(d, min(1, maxUnitStep*math.Sqrt(max(kernel.Dot(w, w), minSquaredLength)/kernel.Dot(d, d))), d)
	}
}

// computeUnitScales returns 1/(‖vₖ‖² + floor) for each weight of each hidden unit k.
func computeUnitScales(net *network.Net) []float64 {
	outputs, fanIn := net.GetOutputLayer(), net.GetFanIn(0)
	squares, mean := make([]float64, net.Hidden[0]), 0.0
	for i := range outputs.Rows {
		for k, v := range outputs.GetRow(i)[fanIn:] {
			squares[k] += v * v
			mean += v * v / float64(len(squares))
		}
	}
	scales := make([]float64, 0, net.CountHiddenWeights())
	for _, square := range squares {
		scale := 1 / (square + unitCurvatureFloor*mean)
		for range fanIn {
			scales = append(scales, scale)
		}
	}
	return scales
}
