package gp

import (
	"math"
	"math/rand/v2"

	"github.com/molf-nn/molf/internal/kernel"
)

// unitSampler proposes hidden units.
type unitSampler struct {
	random *rand.Rand
	// rates lists vectors of inverse length scales, with an element for each input.
	rates    [][]float64
	patterns []unitPattern
}

// proposeUnits returns random units, and mutations of those that b has selected. Each passes near one of b's first anchorCount points.
func (s *unitSampler) proposeUnits(b *basis, anchorCount, count int) [][]float64 {
	candidates := make([][]float64, count)
	for c := range candidates {
		unit := make([]float64, b.x.Rows)
		offset := 0.3 * s.random.NormFloat64()
		if len(s.patterns) > 0 && c%4 < 2 {
			offset = s.patterns[s.random.IntN(len(s.patterns))].drawWeights(unit[1:], s.random)
		} else if c%2 == 1 && len(b.units) > 0 {
			s.mutateWeights(unit[1:], b.units[max(s.random.IntN(len(b.units)), s.random.IntN(len(b.units)))][1:])
		} else {
			s.drawWeights(unit[1:])
		}
		// The unit's steepest part passes near a point with a large residual.
		residuals, point := b.residuals.GetRow(0), s.random.IntN(anchorCount)
		if other := s.random.IntN(anchorCount); math.Abs(residuals[other]) > math.Abs(residuals[point]) {
			point = other
		}
		unit[0] = offset
		for k := 1; k < len(unit); k++ {
			unit[0] -= unit[k] * b.x.GetElement(k, point)
		}
		for k, weight := range unit {
			unit[k] = float64(float32(weight)) // exact in a single-precision export
		}
		candidates[c] = unit
	}
	return candidates
}

// drawWeights draws a direction from one of the rates, often on few inputs, and a log-uniform norm.
func (s *unitSampler) drawWeights(weights []float64) {
	const minNorm = 0.15
	rates := s.rates[s.random.IntN(len(s.rates))]
	exponent, keptFraction := 0.5+0.5*s.random.Float64(), min(0.2+1.5*s.random.Float64(), 1)
	for count := 0; count == 0; {
		for k, rate := range rates {
			if rate > 0 && s.random.Float64() < keptFraction {
				weights[k], count = math.Pow(rate, exponent)*s.random.NormFloat64(), count+1
			}
		}
	}
	maxNorm := 1.5 * max(math.Sqrt(kernel.Dot(rates, rates)), 1)
	norm := minNorm * math.Pow(maxNorm/minNorm, math.Sqrt(s.random.Float64()))
	kernel.ScaleVector(weights, norm/math.Sqrt(kernel.Dot(weights, weights)), weights)
}

func (s *unitSampler) mutateWeights(weights, parent []float64) {
	gain, spread := math.Exp(0.3*s.random.NormFloat64()), 0.6*s.random.Float64()
	for k, weight := range parent {
		weights[k] = weight * gain * (1 + spread*s.random.NormFloat64())
	}
}
