package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/transform"
)

// newScaling returns the scaling that standardises values after base, which may be nil, with another power.
func newScaling(values []float64, base *transform.BoxCox, power float64) transform.Scaling {
	s := transform.Scaling{Scale: 1}
	if base != nil && power != 1 {
		s.Transform = new(*base)
		s.Transform.Power = power
	}
	transformed := s.EncodeValues(values)
	// Dividing by the largest magnitude keeps the squares finite.
	magnitude := max(slices.Max(transformed), -slices.Min(transformed), math.SmallestNonzeroFloat64)
	for i := range transformed {
		transformed[i] /= magnitude
	}
	mean, stdDev := stat.PopMeanStdDev(transformed, nil)
	if s.Centre = mean * magnitude; stdDev > 0 {
		s.Scale = stdDev * magnitude
	}
	return s
}

// computeLogJacobian returns Σ log dz/dv over values.
func computeLogJacobian(s transform.Scaling, values []float64) float64 {
	sum := -float64(len(values)) * math.Log(s.Scale)
	for i := 0; s.Transform != nil && i < len(values); i++ {
		sum += (s.Transform.Power-1)*math.Log(s.Transform.NormalizeValue(values[i])) - math.Log(math.Abs(s.Transform.Unit))
	}
	return sum
}

// differentiateScaling returns the derivatives of the scaled values with respect
// to the power, by central differences, and the two scalings that it compared.
func differentiateScaling(values []float64, base *transform.BoxCox, power float64) (tangent []float64, above, below transform.Scaling) {
	above, below = newScaling(values, base, power+powerStep), newScaling(values, base, power-powerStep)
	tangent = above.EncodeValues(values)
	kernel.Axpy(tangent, -1, below.EncodeValues(values))
	kernel.ScaleVector(tangent, 0.5/powerStep, tangent)
	return tangent, above, below
}

const powerStep = 1e-4

// encodePoints applies a scaling to each row of points.
func encodePoints(scalings []transform.Scaling, points linalg.Dense) linalg.Dense {
	encoded := linalg.New[float64](points.Rows, points.Cols)
	for k, s := range scalings {
		copy(encoded.GetRow(k), s.EncodeValues(points.GetRow(k)))
	}
	return encoded
}

// encodePoints returns the scaled inputs at points, and then the features of the trend.
func (p *process) encodePoints(points linalg.Dense) linalg.Dense {
	encoded := encodePoints(p.inputScalings, points)
	if p.trend == nil {
		return encoded
	}
	features := p.trend.computeFeatures(points)
	joined := linalg.New[float64](encoded.Rows+features.Rows, points.Cols)
	for k := range encoded.Rows {
		copy(joined.GetRow(k), encoded.GetRow(k))
	}
	for k := range features.Rows {
		copy(joined.GetRow(encoded.Rows+k), features.GetRow(k))
	}
	return joined
}

// encodeVariables returns a row for each variable.
func encodeVariables(variables []transform.Variable, points linalg.Dense) linalg.Dense {
	encoded := linalg.New[float64](len(variables), points.Cols)
	for k, v := range variables {
		row := encoded.GetRow(k)
		if copy(row, v.EncodeValues(points.GetRow(v.Input))); v.IsSquared {
			kernel.MultiplyElements(row, row, row)
		}
	}
	return encoded
}

// computeSlopeRatio returns the derivative of one scaling with respect to another at v, or 1 where either is flat.
func computeSlopeRatio(s, other transform.Scaling, v float64) float64 {
	if ratio := computeSlope(s, v) / computeSlope(other, v); ratio > 0 && ratio <= math.MaxFloat64 {
		return ratio
	}
	return 1
}

// computeSlope returns dz/dv.
func computeSlope(s transform.Scaling, v float64) float64 {
	if s.Transform == nil {
		return 1 / s.Scale
	}
	return s.Transform.ComputeDerivative(v) / s.Scale
}
