package transform

import "github.com/molf-nn/molf/internal/ir"

// Ramp is u clipped to [0, 1]. Sums of adjacent ramps are the piecewise-linear functions of an input.
type Ramp struct{}

func init() { RegisterValue(Ramp{}) }

// GetSpec implements Transform.
func (Ramp) GetSpec() Spec { return Spec{Name: "ramp"} }

// ComputeValue implements Input.
func (Ramp) ComputeValue(u float64) float64 { return min(max(u, 0), 1) }

// ComputeDerivative implements Input. At a knot it is the mean of the one-sided derivatives.
func (Ramp) ComputeDerivative(u float64) float64 {
	const knotTolerance = 1e-9 // u is rounded at the upper knot
	switch {
	case u < -knotTolerance || u > 1+knotTolerance:
		return 0
	case u < knotTolerance || u > 1-knotTolerance:
		return 0.5
	}
	return 1
}

// BuildExpression implements Input.
func (Ramp) BuildExpression(u *ir.Expression) *ir.Expression {
	return u.Combine(ir.Maximum, 0).Combine(ir.Minimum, 1)
}
