package transform

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/ir"
)

// Asinh is asinh u, which reduces skewness.
type Asinh struct{}

func init() { RegisterValue(Asinh{}) }

// GetSpec implements Transform.
func (Asinh) GetSpec() Spec { return Spec{Name: "asinh"} }

// ComputeValue implements Input.
func (Asinh) ComputeValue(u float64) float64 { return math.Asinh(u) }

// ComputeDerivative implements Input.
func (Asinh) ComputeDerivative(u float64) float64 { return 1 / math.Hypot(1, u) }

// BuildExpression implements Input.
func (Asinh) BuildExpression(u *ir.Expression) *ir.Expression { return ir.Apply(ir.Asinh, u) }

// Normality is the squared correlation of quantileCount quantiles with those of the normal
// distribution: 0.96 for uniform values, 0.83 for exponential ones. FitAsinh applies
// if it is at most maxSkewedNormality, and the transform adds more than minNormalityGain.
const (
	quantileCount      = 128
	maxSkewedNormality = 0.92
	minNormalityGain   = 0.04
)

// FitAsinh is the InputFitter that adds the feature asinh((v − shift)·rate) of greatest
// normality. A shift at zero or at either end approximates a logarithm; a shift at the
// median compresses both tails.
func FitAsinh(sample Sample) InputFit {
	if len(sample.Values) < 20 {
		return InputFit{}
	}
	quantiles, scores := computeNormalScores(sample)
	if len(slices.Compact(slices.Clone(quantiles))) < 5 {
		return InputFit{}
	}
	low, high := sample.Values[0], sample.Values[len(sample.Values)-1]
	transformed := make([]float64, quantileCount)
	computeNormality := func(shift, rate float64) float64 {
		for i, v := range quantiles {
			transformed[i] = math.Asinh((v - shift) * rate)
		}
		correlation := stat.Correlation(transformed, scores, nil)
		return correlation * correlation
	}
	linearNormality := computeNormality(low, 1e-3/(high-low))
	if linearNormality > maxSkewedNormality {
		return InputFit{}
	}
	best, bestNormality := Scaled{Transform: Asinh{}}, linearNormality
	for relativeRate := 2.0; relativeRate < 1e12; relativeRate *= max(2, math.Sqrt(relativeRate)/4) {
		for _, shift := range []float64{0, low, quantiles[quantileCount/2], high} {
			if rate := relativeRate / (high - low); rate < math.MaxFloat64 {
				// The margin prefers the smaller rate among near ties.
				if normality := computeNormality(shift, rate); normality > bestNormality+0.002 {
					bestNormality, best.Shift, best.Rate = normality, shift, rate
				}
			}
		}
	}
	if bestNormality > linearNormality+minNormalityGain {
		return InputFit{Features: []Scaled{best}, Note: "skewed, so an asinh-transformed copy is added"}
	}
	return InputFit{}
}

// computeNormalScores returns evenly spaced quantiles, and values proportional to the same
// quantiles of the normal distribution. Tied quantiles get the mean of their scores.
func computeNormalScores(sample Sample) (quantiles, scores []float64) {
	quantiles, scores = make([]float64, quantileCount), make([]float64, quantileCount)
	for k := range scores {
		scores[k] = (float64(k) + 0.5) / quantileCount
	}
	for k, i := range sample.FindQuantileIndices(scores...) {
		quantiles[k], scores[k] = sample.Values[i], math.Erfinv(2*scores[k]-1)
	}
	for start, end := 0, 0; start < quantileCount; start = end {
		var sum float64
		for ; end < quantileCount && quantiles[end] == quantiles[start]; end++ {
			sum += scores[end]
		}
		for k := start; k < end; k++ {
			scores[k] = sum / float64(end-start)
		}
	}
	return quantiles, scores
}
