package method

import (
	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/network"
)

const (
	initialMu        = 1e-4
	muDecreaseFactor = 0.9
	muIncreaseFactor = 1.2
	maxMuGrowth      = 1e6 // the factor by which μ may rise in one step before the outcome is Saturated
)

// OLL is Optimization Layer by Layer, as reconstructed from the letter. After
// OWO it solves for the hidden weights, with a penalty B on the error of
// linearising the activation (see evaluator.Sums.LinearizationPenalty):
//
//	(H + μ·B)·ΔW = G
//
// μ falls after a step that lowers E. Otherwise it rises, and the step is solved again.
type OLL struct {
	defaultHooks
	mu float64

	system newtonSystem
}

// TakeStep implements Method.
func (m *OLL) TakeStep(problem *Problem) Outcome {
	problem.updateNoiseDecay()
	problem.optimizeOutputLayer()
	if m.mu == 0 {
		m.mu = initialMu
	}
	shape := problem.Net.Shape
	space := newFullSubspace(problem.Info, shape)
	request := problem.buildHessianRequest(space, false, false)
	request.LinearizationPenalty = true
	m.system.assemble(problem, space, request)
	g := problem.computeNegativeGradient()
	addPenalty := func(terms *evaluator.HessianTerms) {
		terms.Blocks = []evaluator.ScaledBlocks{{Blocks: m.system.sums.LinearizationPenalty, Factor: m.mu}}
		for i := shape.CountHiddenWeights(); i < space.dimension; i++ { // B does not cover a classifier's output weights
			terms.Diagonal[i] += m.mu
		}
	}
	for limit := maxMuGrowth * max(m.mu, initialMu); m.mu < limit; m.mu *= muIncreaseFactor {
		m.system.factorize(problem, 0, 0, addPenalty) // a linearly dependent weight gets a zero step
		point := problem.SolveOutputWeights(problem.buildTrialNet(1, m.system.solveStep(problem, g)))
		if problem.computeReduction(point) > 0 {
			problem.Point = point
			m.mu *= muDecreaseFactor
			return Moved
		}
	}
	return Saturated
}

// EstimateStepWork implements Method.
func (*OLL) EstimateStepWork(info evaluator.Info, shape network.Shape) float64 {
	return countFullStepWork(info, shape)
}

// EstimateMemory implements Method.
func (*OLL) EstimateMemory(info evaluator.Info, shape network.Shape, threadCount int) int64 {
	return estimateSystemBytes(info, shape, getMaxGroupCount(info, shape), false, threadCount)
}

// SaveState implements Method.
func (m *OLL) SaveState() any {
	return checkpoint.OLLRecord{Mu: m.mu}
}

// LoadState implements Method.
func (m *OLL) LoadState(decode func(record any) error) error {
	var record checkpoint.OLLRecord
	err := decode(&record)
	m.mu = record.Mu
	return err
}
