package method

import (
	"slices"

	"github.com/molf-nn/molf/internal/network"
)

// Prior is the penalty Σ decayᵢ·(wᵢ − Centreᵢ)². Decay and Centre are laid out
// like the weights, and nil means zero. Every output has the same Decay.
type Prior struct {
	Decay, Centre []float64
	// AnnealedDecay is an L2 coefficient added to each weight at index AnnealedStartIndex or above.
	AnnealedDecay      float64
	AnnealedStartIndex int
	// FrozenWeightCount is the number of leading weights that a first-order method does not update.
	FrozenWeightCount int
	// SlopeWeight multiplies the squared residuals of slopes in ConstrainedLM. Like Decay, a continued run inherits it.
	SlopeWeight float64
}

// NewUniformPrior returns a prior with the same decay on every weight except the output biases.
func NewUniformPrior(shape network.Shape, decay float64) Prior {
	prior, hiddenWeightCount := Prior{Decay: slices.Repeat([]float64{decay}, shape.CountWeights())}, shape.CountHiddenWeights()
	for i := range shape.Outputs {
		prior.Decay[hiddenWeightCount+i*shape.GetBasisSize()] = 0
	}
	return prior
}

// IsZero reports whether there is no penalty.
func (p *Prior) IsZero() bool { return p.Decay == nil && p.AnnealedDecay == 0 }

func (p *Prior) getDecay(i int) (getDecay float64) {
	if i >= p.AnnealedStartIndex {
		getDecay = p.AnnealedDecay
	}
	if p.Decay != nil {
		getDecay += p.Decay[i]
	}
	return getDecay
}

// getOffset returns wᵢ − Centreᵢ.
func (p *Prior) getOffset(w []float64, i int) float64 {
	if p.Centre == nil {
		return w[i]
	}
	return w[i] - p.Centre[i]
}

func (p *Prior) computePenalty(w []float64) (sum float64) {
	for i := 0; i < len(w) && !p.IsZero(); i++ {
		offset := p.getOffset(w, i)
		sum += p.getDecay(i) * offset * offset
	}
	return sum
}

// computeCurvature returns the penalty's term of dᵀHd.
func (p *Prior) computeCurvature(direction []float64) float64 {
	uncentred := *p
	uncentred.Centre = nil
	return uncentred.computePenalty(direction)
}

// regularizeGradient returns the objective's G at point, Gᵢ − decayᵢ·(wᵢ − Centreᵢ), with zeros for frozen weights.
func (p *Prior) regularizeGradient(point Point) []float64 {
	g := slices.Clone(point.Gradient)
	for i := 0; i < len(g) && !p.IsZero(); i++ {
		g[i] -= p.getDecay(i) * p.getOffset(point.Net.Weights, i)
	}
	clear(g[:p.FrozenWeightCount])
	return g
}
