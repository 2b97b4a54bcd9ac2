package modeltest

import (
	"math"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/ir"
	"github.com/molf-nn/molf/internal/transform"
)

// The transforms in this file are unknown to the product. They test that a transform needs
// no code outside its own file, and together use the operators that the product's do not.

// ExtendedEncoding applies Ripple to every numeric input, and BoundedLog to every positive target.
var ExtendedEncoding = encode.EncodingSpec{
	Name: "extended", SoftClip: true,
	InputFitters:  []transform.InputFitter{fitRipple},
	TargetFitters: []transform.TargetFitter{fitBoundedLog},
}

func init() {
	transform.Register("test-ripple", func(parameters []float64) (transform.Transform, error) {
		if err := transform.CheckParameterCount(parameters, 1); err != nil {
			return nil, err
		}
		return Ripple{parameters[0]}, nil
	})
	transform.Register("test-bounded-log", func(parameters []float64) (transform.Transform, error) {
		if err := transform.CheckParameterCount(parameters, 1); err != nil {
			return nil, err
		}
		return BoundedLog{parameters[0]}, nil
	})
}

// Ripple is the non-monotonic input transform log √(1 + u²) + cos(Frequency·u).
type Ripple struct{ Frequency float64 }

func fitRipple(inliers transform.Sample) transform.InputFit {
	low, high := inliers.Values[0], inliers.Values[len(inliers.Values)-1]
	fit := transform.InputFit{ReplacesIdentity: low > 0, Note: "rippled"}
	for _, frequency := range []float64{2, 5} {
		fit.Features = append(fit.Features, transform.Scaled{Transform: Ripple{frequency}, Shift: low, Rate: 1 / (high - low)})
	}
	return fit
}

// GetSpec implements transform.Transform.
func (r Ripple) GetSpec() transform.Spec {
	return transform.Spec{Name: "test-ripple", Parameters: []float64{r.Frequency}}
}

// ComputeValue implements transform.Input.
func (r Ripple) ComputeValue(u float64) float64 {
	return math.Log(math.Hypot(1, u)) + math.Cos(r.Frequency*u)
}

// ComputeDerivative implements transform.Input.
func (r Ripple) ComputeDerivative(u float64) float64 {
	return u/(1+u*u) - r.Frequency*math.Sin(r.Frequency*u)
}

// BuildExpression implements transform.Input.
func (r Ripple) BuildExpression(u *ir.Expression) *ir.Expression {
	root := ir.Apply(ir.Sqrt, ir.Apply(ir.Multiply, u, u).Combine(ir.Add, 1))
	return ir.Apply(ir.Add, ir.Apply(ir.Log, root), ir.Apply(ir.Cos, u.Combine(ir.Multiply, r.Frequency)))
}

// BoundedLog is the target transform log v, with predictions clipped at Maximum.
type BoundedLog struct{ Maximum float64 }

func fitBoundedLog(_ transform.Sample, minimum, maximum float64) (transform.Target, string) {
	if minimum <= 0 {
		return nil, ""
	}
	return BoundedLog{maximum}, "on a log scale"
}

// GetSpec implements transform.Transform.
func (b BoundedLog) GetSpec() transform.Spec {
	return transform.Spec{Name: "test-bounded-log", Parameters: []float64{b.Maximum}}
}

// ComputeValue implements transform.Target.
func (BoundedLog) ComputeValue(target float64) float64 { return math.Log(target) }

// ComputeInverse implements transform.Target.
func (b BoundedLog) ComputeInverse(z float64) float64 { return min(math.Exp(z), b.Maximum) }

// ComputeInverseDerivative implements transform.Target.
func (b BoundedLog) ComputeInverseDerivative(z float64) float64 {
	if value := math.Exp(z); value < b.Maximum {
		return value
	}
	return 0
}

// BuildInverseExpression implements transform.Target.
func (b BoundedLog) BuildInverseExpression(z *ir.Expression) *ir.Expression {
	return ir.Apply(ir.Exp, z).Combine(ir.Minimum, b.Maximum)
}
