package method

import (
	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/network"
)

// conjugateDirection holds a search direction that is conjugate to the previous ones.
type conjugateDirection struct {
	direction        []float64
	previousGradient []float64 // the G from which direction was computed
}

// updateDirection computes the next direction by the Polak-Ribière rule, or restarts from g if the result is
// not a descent direction:
//
//	d = g + β·d,  β = gᵀ(g − gₚ) / gₚᵀgₚ,  gₚ = previousGradient
func (c *conjugateDirection) updateDirection(g []float64) {
	direction := append([]float64(nil), g...)
	if c.direction != nil {
		beta := (kernel.Dot(g, g) - kernel.Dot(g, c.previousGradient)) / kernel.Dot(c.previousGradient, c.previousGradient)
		if beta > 0 && kernel.Dot(g, g)+beta*kernel.Dot(g, c.direction) > 0 {
			kernel.Axpy(direction, beta, c.direction)
		}
	}
	c.direction, c.previousGradient = direction, g
}

func (c *conjugateDirection) buildRecord() checkpoint.DirectionRecord {
	return checkpoint.DirectionRecord{Direction: c.direction, Last: c.previousGradient}
}

func (c *conjugateDirection) loadRecord(record checkpoint.DirectionRecord) {
	c.direction, c.previousGradient = record.Direction, record.Last
}

// CG is conjugate gradient on all the weights, with the optimal learning factor
// z = Gᵀd / dᵀHd in place of a line search.
type CG struct {
	defaultHooks
	conjugate conjugateDirection
}

// TakeStep implements Method.
func (m *CG) TakeStep(problem *Problem) Outcome {
	problem.updateNoiseDecay()
	g := problem.computeNegativeGradient()
	for range 2 {
		m.conjugate.updateDirection(g)
		direction := m.conjugate.direction
		if problem.backtrackStep(problem.computeOptimalStepLength(g, direction), direction, problem.evaluateGradient) {
			return Moved
		}
		m.conjugate = conjugateDirection{}
	}
	return Converged
}

// EstimateMemory implements Method.
func (*CG) EstimateMemory(info evaluator.Info, shape network.Shape, threadCount int) int64 {
	return estimateVectorBytes(10, info, shape, threadCount)
}

// SaveState implements Method.
func (m *CG) SaveState() any {
	return checkpoint.ConjugateGradientRecord{Conjugate: m.conjugate.buildRecord()}
}

// LoadState implements Method.
func (m *CG) LoadState(decode func(record any) error) error {
	var record checkpoint.ConjugateGradientRecord
	err := decode(&record)
	m.conjugate.loadRecord(record.Conjugate)
	return err
}
