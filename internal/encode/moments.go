package encode

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
)

// moments summarizes weighted numbers. It stores no square, and the mean relative
// to Min, so it stays accurate at magnitudes of 1e±200 and at offsets of 1e9.
type moments struct {
	Weight        float64
	MissingWeight float64 // not included in Weight
	Min, Max      float64
	MeanOffset    float64 // mean − Min
	StdDev        float64
}

// computeMoments summarizes values. Nil weights are all 1; others must be positive.
func computeMoments(values, weights []float64) moments {
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if v < low {
			low = v
		}
		if v > high {
			high = v
		}
	}
	span := max(high-low, 0x1p-1020)
	var totalWeight, missingWeight, sum, sumOfSquares float64
	rate, w := 1/span, 1.0
	if weights == nil {
		// Vectorized path. A missing value makes the sums NaN.
		if s, q := computeScaledSums(values, low, rate); !math.IsNaN(q) {
			totalWeight, sum, sumOfSquares, values = float64(len(values)), s, q, nil
		}
	}
	for i, v := range values {
		if weights != nil {
			w = weights[i]
		}
		if math.IsNaN(v) {
			missingWeight += w
			continue
		}
		u := (v - low) * rate
		totalWeight += w
		sum += w * u
		sumOfSquares += w * u * u
	}
	if totalWeight == 0 {
		return moments{MissingWeight: missingWeight}
	}
	mean := sum / totalWeight
	return moments{
		Weight: totalWeight, MissingWeight: missingWeight, Min: low, Max: high,
		MeanOffset: mean * span, StdDev: math.Sqrt(max(0, sumOfSquares/totalWeight-mean*mean)) * span,
	}
}

// computeScaledSums returns the sums of u and of u², where u = (v − low)·rate.
func computeScaledSums(values []float64, low, rate float64) (sum, sumOfSquares float64) {
	var buffer [len(ones)]float64
	for chunk := range slices.Chunk(values, len(buffer)) {
		u := buffer[:len(chunk)]
		kernel.ApplyQuadratic(u, chunk, -low, 1, 0)
		kernel.ScaleVector(u, rate, u)
		sum, sumOfSquares = sum+kernel.Dot(u, ones[:]), sumOfSquares+kernel.Dot(u, u)
	}
	return sum, sumOfSquares
}

var ones = [256]float64(slices.Repeat([]float64{1}, 256))

// merge adds the values that other summarizes, by Chan's formula.
func (m *moments) merge(other moments) {
	other.MissingWeight += m.MissingWeight
	m.MissingWeight = other.MissingWeight
	switch {
	case other.Weight == 0:
		return
	case m.Weight == 0:
		*m = other
		return
	}
	low, totalWeight := min(m.Min, other.Min), m.Weight+other.Weight
	a, b := m.MeanOffset+(m.Min-low), other.MeanOffset+(other.Min-low)
	p, q := m.Weight/totalWeight, other.Weight/totalWeight
	withinStdDev := math.Hypot(math.Sqrt(p)*m.StdDev, math.Sqrt(q)*other.StdDev)
	m.StdDev = math.Hypot(withinStdDev, math.Sqrt(p*q)*(a-b))
	m.Weight, m.Min, m.Max, m.MeanOffset = totalWeight, low, max(m.Max, other.Max), p*a+q*b
}

func (m *moments) getRange() Range { return Range{m.Min, m.Max} }

func (m *moments) computeMissingFraction() float64 {
	return roundTo20Bits(m.MissingWeight / (m.MissingWeight + m.Weight))
}

// isConstant reports whether the values differ only by rounding error: in the
// fifteenth digit, or as cancellation residues such as 0.1 + 0.2 − 0.3.
func (m *moments) isConstant() bool {
	magnitude := max(math.Abs(m.Min), math.Abs(m.Max))
	return m.Max-m.Min <= max(magnitude*0x1p-46, 0x1p-1000) || (isCancellationResidue(m.Min) && isCancellationResidue(m.Max))
}

// isCancellationResidue reports whether v is a small multiple of the ULP of a number
// near 1. A measurement of that magnitude would use its whole significand.
func isCancellationResidue(v float64) bool {
	fraction, _ := math.Frexp(v)
	bits := math.Ldexp(fraction, 6)
	magnitude := math.Abs(v)
	return v == 0 || (magnitude > 0x1p-64 && magnitude < 0x1p-40 && math.Abs(bits-math.Round(bits)) < 1e-11)
}

// computeStandardization returns the mean and standard deviation of non-constant values. Both are
// rounded to 20 bits of the standard deviation, to make them independent of the summation order.
func (m *moments) computeStandardization() (centre, scale float64) {
	scale = roundTo20Bits(max(m.StdDev, (m.Max-m.Min)*0x1p-24))
	return m.Min + roundToScale(m.MeanOffset, scale), scale
}

// getConstantValue returns the value of a constant column: Min or Max, whichever has fewer digits.
func (m *moments) getConstantValue() float64 {
	switch {
	case m.Min != m.Max && isCancellationResidue(m.Min) && isCancellationResidue(m.Max):
		return 0
	case len(formatShortest(m.Max)) < len(formatShortest(m.Min)):
		return m.Max
	}
	return m.Min
}

// roundTo20Bits rounds v to 20 significant bits.
func roundTo20Bits(v float64) float64 { return roundToScale(v, v) }

// roundToScale rounds v to the 20th bit of scale. The threshold is not 0.5, because
// a sum's last bit would then decide the direction for exact ties such as 2⁻²¹.
func roundToScale(v, scale float64) float64 {
	_, exponent := math.Frexp(scale)
	return math.Ldexp(math.Floor(math.Ldexp(v, 20-exponent)+0.4871234), exponent-20)
}
