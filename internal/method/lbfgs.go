package method

import (
	"slices"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/network"
)

const (
	lbfgsHistorySize = 30
	// sufficientDecrease and curvatureTolerance are c₁ and c₂ of the Wolfe conditions.
	sufficientDecrease = 1e-4
	curvatureTolerance = 0.9
)

// secantHistory holds the most recent steps and, for each, G before it minus G after it.
type secantHistory struct {
	steps, gradientDifferences [][]float64
}

func (s *secantHistory) buildRecord() checkpoint.SecantsRecord {
	return checkpoint.SecantsRecord{Steps: s.steps, Falls: s.gradientDifferences}
}

func (s *secantHistory) loadRecord(record checkpoint.SecantsRecord) {
	s.steps, s.gradientDifferences = record.Steps, record.Falls
}

// addPair appends a pair if its curvature is positive, and keeps the last maxPairCount pairs.
func (s *secantHistory) addPair(step, gradientDifference []float64, maxPairCount int) {
	if kernel.Dot(step, gradientDifference) > 0 {
		from := max(len(s.steps)+1-maxPairCount, 0)
		s.steps, s.gradientDifferences = append(s.steps[from:], step), append(s.gradientDifferences[from:], gradientDifference)
	}
}

// computeDirection returns H⁻¹·g by the two-loop recursion. applyInitialInverse multiplies by the initial
// approximation of H⁻¹.
func (s *secantHistory) computeDirection(problem *Problem, g []float64, applyInitialInverse func([]float64) []float64) []float64 {
	v := slices.Clone(g)
	alphas, products := make([]float64, len(s.steps)), make([]float64, len(s.steps))
	for i, step := range slices.Backward(s.steps) {
		products[i] = kernel.Dot(step, s.gradientDifferences[i])
		alphas[i] = kernel.Dot(step, v) / products[i]
		kernel.Axpy(v, -alphas[i], s.gradientDifferences[i])
	}
	v = applyInitialInverse(v)
	for i, step := range s.steps {
		kernel.Axpy(v, alphas[i]-kernel.Dot(s.gradientDifferences[i], v)/products[i], step)
	}
	problem.addSolveCost(float64(5 * len(g) * len(s.steps)))
	return v
}

// LBFGS is the limited-memory quasi-Newton method on all the weights, with a
// line search for the Wolfe conditions.
type LBFGS struct {
	defaultHooks
	history secantHistory
}

// TakeStep implements Method.
func (m *LBFGS) TakeStep(problem *Problem) Outcome {
	problem.updateNoiseDecay()
	g, previousWeights := problem.computeNegativeGradient(), problem.Net.Weights
	applyInitialInverse := func(v []float64) []float64 { return m.applyInitialInverse(problem, v) }
	for !searchLine(problem, g, m.history.computeDirection(problem, g, applyInitialInverse)) {
		if m.history.steps == nil {
			return Converged
		}
		m.history = secantHistory{}
	}
	step := subtractVectors(problem.Net.Weights, previousWeights)
	m.history.addPair(step, subtractVectors(g, problem.computeNegativeGradient()), lbfgsHistorySize)
	return Moved
}

// applyInitialInverse divides v by the curvature of the last step or, with no history, by the curvature along v.
func (m *LBFGS) applyInitialInverse(problem *Problem, v []float64) []float64 {
	if last := len(m.history.steps) - 1; last >= 0 {
		step, gradientDifference := m.history.steps[last], m.history.gradientDifferences[last]
		kernel.ScaleVector(v, kernel.Dot(step, gradientDifference)/kernel.Dot(gradientDifference, gradientDifference), v)
	} else {
		kernel.ScaleVector(v, problem.computeOptimalStepLength(v, v), v)
	}
	return v
}

// searchLine searches along direction and accepts the best point. It reports whether the objective decreased.
func searchLine(problem *Problem, g, direction []float64) bool {
	slope, best := kernel.Dot(g, direction), problem.Point
	length, hasBacktracked := 1.0, false
	for trial := 0; trial < maxTrialCount && slope > 0; trial++ {
		point := problem.evaluateGradient(problem.buildTrialNet(length, direction))
		actualReduction := problem.computeReduction(point)
		if actualReduction > 2*sufficientDecrease*length*slope && actualReduction > problem.computeReduction(best) {
			best = point
			if hasBacktracked || kernel.Dot(problem.Prior.regularizeGradient(point), direction) < curvatureTolerance*slope {
				break
			}
			length *= 3
			continue
		}
		if best.Net != problem.Net {
			break
		}
		length *= interpolateStepRatio(length*slope, actualReduction, 0.1)
		hasBacktracked = true
	}
	found := best.Net != problem.Net
	problem.Point = best
	return found
}

// interpolateStepRatio returns the fraction of a rejected step, from minRatio to ½, that minimises the quadratic
// through the two objective values and the slope Gᵀstep.
func interpolateStepRatio(slope, reduction, minRatio float64) float64 {
	if ratio := slope / (2*slope - reduction); ratio > minRatio {
		return min(ratio, 0.5)
	}
	return minRatio
}

// EstimateMemory implements Method.
func (*LBFGS) EstimateMemory(info evaluator.Info, shape network.Shape, threadCount int) int64 {
	return estimateVectorBytes(10+2*lbfgsHistorySize, info, shape, threadCount)
}

// SaveState implements Method.
func (m *LBFGS) SaveState() any {
	return checkpoint.LBFGSRecord{Secants: m.history.buildRecord()}
}

// LoadState implements Method.
func (m *LBFGS) LoadState(decode func(record any) error) error {
	var record checkpoint.LBFGSRecord
	err := decode(&record)
	m.history.loadRecord(record.Secants)
	return err
}
