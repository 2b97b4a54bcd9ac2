package method

import (
	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/network"
)

// initialRelativeDamping is the initial λ divided by the mean of H's diagonal.
const initialRelativeDamping = 1e-2

// LM is Levenberg-Marquardt on all the weights:
//
//	(H + λ·I)·d = G
//
// The output layer is eliminated from the system exactly, so with one hidden
// layer the cost does not grow with the number of outputs.
type LM struct {
	defaultHooks
	trustRegion  trustRegion
	meanDiagonal float64 // of H in the last step

	system newtonSystem
}

// TakeStep implements Method.
func (m *LM) TakeStep(problem *Problem) Outcome {
	problem.updateNoiseDecay()
	evaluate := problem.factorNormalEquations
	if problem.Info.IsClassification {
		evaluate = problem.EvaluatePoint
	} else if problem.Factors == nil {
		problem.Point = evaluate(problem.Net)
	}
	space := newFullSubspace(problem.Info, problem.Net.Shape)
	m.system.assemble(problem, space, problem.buildHessianRequest(space, m.trustRegion.allowsFloat32(problem, m.meanDiagonal), true))
	if m.meanDiagonal = m.system.computeMeanDiagonal(); m.trustRegion.damping == 0 {
		m.trustRegion.damping = initialRelativeDamping * m.meanDiagonal
	}
	return m.trustRegion.takeDampedStep(problem, &m.system, true, evaluate)
}

// EstimateStepWork implements Method.
func (*LM) EstimateStepWork(info evaluator.Info, shape network.Shape) float64 {
	return countFullStepWork(info, shape)
}

// EstimateMemory implements Method.
func (*LM) EstimateMemory(info evaluator.Info, shape network.Shape, threadCount int) int64 {
	return estimateSystemBytes(info, shape, getMaxGroupCount(info, shape), true, threadCount)
}

// SaveState implements Method.
func (m *LM) SaveState() any {
	return checkpoint.LMRecord{Trust: checkpoint.TrustRecord{Damping: m.trustRegion.damping}, Scale: m.meanDiagonal}
}

// LoadState implements Method.
func (m *LM) LoadState(decode func(record any) error) error {
	var record checkpoint.LMRecord
	err := decode(&record)
	m.trustRegion.damping, m.meanDiagonal = record.Trust.Damping, record.Scale
	return err
}
