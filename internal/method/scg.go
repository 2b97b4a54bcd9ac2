package method

import (
	"math"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/network"
)

const (
	scgDifferenceStep = 1e-5 // Møller's σ
	scgInitialDamping = 1e-6 // his λ₁
)

// SCG is Møller's scaled conjugate gradient (1993). It takes the curvature along
// each direction d from a difference of gradients, and damps it by a scale λ:
//
//	δ = dᵀ(G(w) − G(w + σ·d))/σ + λ·dᵀd,  w += d·Gᵀd/δ
//
// A step here repeats until it succeeds.
type SCG struct {
	defaultHooks
	conjugate conjugateDirection
	damping   float64
}

// TakeStep implements Method.
func (m *SCG) TakeStep(problem *Problem) Outcome {
	problem.updateNoiseDecay()
	if m.damping == 0 {
		m.damping = scgInitialDamping
	}
	g := problem.computeNegativeGradient()
	m.conjugate.updateDirection(g)
	direction := m.conjugate.direction
	squaredNorm, slope := kernel.Dot(direction, direction), kernel.Dot(g, direction)
	sigma := scgDifferenceStep / math.Sqrt(squaredNorm)
	shiftedGradient := problem.Prior.regularizeGradient(problem.evaluateGradient(problem.buildTrialNet(sigma, direction)))
	curvature := (slope - kernel.Dot(shiftedGradient, direction)) / sigma
	if curvature+m.damping*squaredNorm <= 0 {
		m.damping = -2 * curvature / squaredNorm
	}
	for range maxTrialCount {
		delta := curvature + m.damping*squaredNorm
		point := problem.evaluateGradient(problem.buildTrialNet(slope/delta, direction))
		actualReduction := problem.computeReduction(point)
		switch reductionRatio := actualReduction * delta / (slope * slope); {
		case reductionRatio >= 0.75:
			m.damping = max(m.damping/4, float64DiagonalShift)
		case reductionRatio < 0.25:
			m.damping += delta * (1 - max(reductionRatio, -10)) / squaredNorm
		}
		if actualReduction > 0 {
			problem.Point = point
			return Moved
		}
	}
	return Converged
}

// EstimateMemory implements Method.
func (*SCG) EstimateMemory(info evaluator.Info, shape network.Shape, threadCount int) int64 {
	return estimateVectorBytes(10, info, shape, threadCount)
}

// SaveState implements Method.
func (m *SCG) SaveState() any {
	return checkpoint.ConjugateGradientRecord{Conjugate: m.conjugate.buildRecord(), Scale: m.damping}
}

// LoadState implements Method.
func (m *SCG) LoadState(decode func(record any) error) error {
	var record checkpoint.ConjugateGradientRecord
	err := decode(&record)
	m.conjugate.loadRecord(record.Conjugate)
	m.damping = record.Scale
	return err
}
