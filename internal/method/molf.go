package method

import (
	"slices"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// groupSearchPeriod is the number of iterations between Adapt-MOLF's searches over all group counts.
const groupSearchPeriod = 50

// Grouping is how a TwoStage method groups the weights.
type Grouping int

// The groupings, and the methods that they give.
const (
	Adaptive   Grouping = iota // Adapt-MOLF
	AllWeights                 // OWO-BP: a single learning factor
	EachUnit                   // OWO-MOLF
	EachWeight                 // OWO-Newton
)

// TwoStage splits each hidden unit's input weights into groups of similar
// curvature, finds a learning factor for every group by one Newton step,
//
//	H·z = g,  w(k,n) += z(k,c)·G(k,n)  for n in group c
//
// and then runs OWO. A step that would raise the error is damped until it does not.
//
// Adapt-MOLF increments the group count when the objective reduction per multiplication rises, and
// decrements it otherwise. Every groupSearchPeriod iterations it searches over all counts.
type TwoStage struct {
	defaultHooks
	iteration            int
	groupCount           int     // for the next step
	reductionPerMultiply float64 // in the last step
	trustRegion          trustRegion
	meanDiagonal         float64 // of H in the last step

	grouping Grouping
	system   newtonSystem
}

// NewTwoStage returns the method with the given grouping.
func NewTwoStage(grouping Grouping) *TwoStage { return &TwoStage{grouping: grouping} }

// TakeStep implements Method.
func (m *TwoStage) TakeStep(problem *Problem) Outcome {
	problem.updateNoiseDecay()
	problem.optimizeOutputLayer()
	switch m.grouping {
	case AllWeights:
		g := problem.computeNegativeGradient()
		clear(g[problem.Info.CountUnknowns(problem.Net.Shape):])
		if !problem.backtrackStep(problem.computeOptimalStepLength(g, g), g, problem.SolveOutputWeights) {
			return Converged
		}
		return Moved
	case EachUnit:
		return m.takeGroupedStep(problem, 1)
	case EachWeight:
		return m.takeGroupedStep(problem, getMaxGroupCount(problem.Info, problem.Net.Shape))
	}
	return m.takeAdaptiveStep(problem)
}

// takeGroupedStep takes a step with groupCount groups per unit.
func (m *TwoStage) takeGroupedStep(problem *Problem, groupCount int) Outcome {
	space := problem.buildSubspace(groupCount)
	m.assembleSystem(problem, space, true)
	return m.trustRegion.takeDampedStep(problem, &m.system, false, problem.SolveOutputWeights)
}

func (m *TwoStage) assembleSystem(problem *Problem, space subspace, acceptsSolver bool) {
	request := problem.buildHessianRequest(space, m.trustRegion.allowsFloat32(problem, m.meanDiagonal), false)
	request.AcceptsSolver = acceptsSolver
	m.system.assemble(problem, space, request)
	if m.meanDiagonal = m.system.computeMeanDiagonal(); m.trustRegion.damping == 0 {
		m.trustRegion.damping = initialRelativeDamping * m.meanDiagonal
	}
}

// buildSubspace returns the directions for groupCount groups per unit, at the current point.
func (problem *Problem) buildSubspace(groupCount int) subspace {
	info, shape := problem.Info, problem.Net.Shape
	if groupCount >= getMaxGroupCount(info, shape) {
		return newFullSubspace(info, shape)
	}
	if groupCount > 1 {
		problem.computeSums(&problem.sums, &evaluator.Request{Net: problem.Net, Gradient: true, Diagonal: true, Float32Curvature: true})
		problem.Gradient = slices.Clone(problem.sums.Gradient)
	}
	return newGroupedSubspace(info, shape, groupCount, problem.computeNegativeGradient(), problem.sums.Diagonal)
}

func (m *TwoStage) takeAdaptiveStep(problem *Problem) (outcome Outcome) {
	maxGroupCount := limitGroupCount(problem)
	initialObjective, initialMultiplies := problem.computeObjective(problem.Point), problem.Spent.Multiplies
	isSearchIteration := m.iteration%groupSearchPeriod == 0 && maxGroupCount == getMaxGroupCount(problem.Info, problem.Net.Shape)
	m.iteration++
	if !isSearchIteration || !m.searchGroupCounts(problem, maxGroupCount) {
		m.groupCount = min(max(m.groupCount, 1), maxGroupCount)
		outcome = m.takeGroupedStep(problem, m.groupCount)
	}
	problem.Groups = m.groupCount
	// Eq. 4 of the Adapt-MOLF paper. The cost of a search is not representative of the count that it selects.
	reductionPerMultiply := (initialObjective - problem.computeObjective(problem.Point)) / (problem.Spent.Multiplies - initialMultiplies)
	switch {
	case isSearchIteration:
	case reductionPerMultiply > m.reductionPerMultiply:
		m.groupCount++
	default:
		m.groupCount--
	}
	m.reductionPerMultiply = reductionPerMultiply
	return outcome
}

// searchGroupCounts computes the step for each group count from the full Hessian, and takes the best. It
// reports whether any step reduced the objective.
func (m *TwoStage) searchGroupCounts(problem *Problem, maxGroupCount int) bool {
	info, shape := problem.Info, problem.Net.Shape
	fullSpace := newFullSubspace(info, shape)
	m.assembleSystem(problem, fullSpace, false)
	fullHessian, g, best := m.system.hostSolver.Hessian, problem.computeNegativeGradient(), problem.Point
	linalg.MirrorLower(fullHessian)
	curvature := m.system.solver.GetDiagonal()
	// Every count up to 32 is evaluated. Above that, adjacent counts differ little, so the increment grows.
	for groupCount := 1; ; groupCount = min(groupCount+1+groupCount/32*groupCount/2, maxGroupCount) {
		m.system.space, m.system.hostSolver.Hessian = fullSpace, fullHessian
		if groupCount < maxGroupCount {
			m.system.space = newGroupedSubspace(info, shape, groupCount, g, curvature)
			m.system.hostSolver.Hessian = m.system.space.projectHessian(fullHessian)
			problem.addSolveCost(float64(fullHessian.Rows) * (float64(fullHessian.Rows) + float64(m.system.space.dimension)/2))
		}
		if m.system.factorize(problem, m.trustRegion.damping, 0, nil) {
			point := problem.SolveOutputWeights(problem.buildTrialNet(1, m.system.solveStep(problem, g)))
			if problem.computeObjective(point) < problem.computeObjective(best) {
				best, m.groupCount = point, groupCount
			}
		}
		if groupCount == maxGroupCount {
			break
		}
	}
	found := best.Net != problem.Net
	problem.Point = best
	return found
}

// EstimateStepWork implements Method.
func (m *TwoStage) EstimateStepWork(info evaluator.Info, shape network.Shape) float64 {
	if m.grouping == EachWeight {
		return countFullStepWork(info, shape)
	}
	return countStepWork(info, shape, 1, 0)
}

// EstimateMemory implements Method.
func (m *TwoStage) EstimateMemory(info evaluator.Info, shape network.Shape, threadCount int) int64 {
	switch m.grouping {
	case AllWeights:
		return estimateOWOBytes(info, shape, threadCount)
	case EachWeight:
		return estimateSystemBytes(info, shape, getMaxGroupCount(info, shape), false, threadCount)
	}
	return estimateSystemBytes(info, shape, 1, false, threadCount)
}

// SaveState implements Method.
func (m *TwoStage) SaveState() any {
	return checkpoint.TwoStageRecord{
		Iteration: m.iteration, Groups: m.groupCount, GainPerMultiply: m.reductionPerMultiply,
		Trust: checkpoint.TrustRecord{Damping: m.trustRegion.damping}, Scale: m.meanDiagonal,
	}
}

// LoadState implements Method.
func (m *TwoStage) LoadState(decode func(record any) error) error {
	var record checkpoint.TwoStageRecord
	err := decode(&record)
	m.iteration, m.groupCount, m.reductionPerMultiply = record.Iteration, record.Groups, record.GainPerMultiply
	m.trustRegion.damping, m.meanDiagonal = record.Trust.Damping, record.Scale
	return err
}
