package transform

import (
	"fmt"
	"math"

	"github.com/molf-nn/molf/internal/ir"
)

// BoxCox is (uᵖ − 1)/p for u = (v + Offset)/Unit, and log u for p = 0 (Box and Cox, 1964). A negative Unit serves
// negative values, and negates the result so that it increases with v. Outside [Low, High], a range
// of u, the function continues along its tangent. The inverse clips to that range, so u stays positive.
type BoxCox struct{ Power, Offset, Unit, Low, High float64 }

const (
	// maxBoxCoxPower and maxBoxCoxExponent keep uᵖ finite.
	maxBoxCoxPower    = 8
	maxBoxCoxExponent = 700
	// minBoxCoxBase bounds uᵖ in the inverse, where rounding could make it negative.
	minBoxCoxBase = 1e-30
)

func init() {
	Register("box-cox", func(parameters []float64) (Transform, error) {
		if err := CheckParameterCount(parameters, 5); err != nil {
			return nil, err
		}
		b := BoxCox{parameters[0], parameters[1], parameters[2], parameters[3], parameters[4]}
		exponent := max(math.Abs(b.Power), 1) * max(-math.Log(b.Low), math.Log(b.High))
		if !(math.Abs(b.Power) <= maxBoxCoxPower && b.Unit != 0 && b.Low > 0 && b.Low < b.High && exponent <= maxBoxCoxExponent) {
			return nil, fmt.Errorf("parameters must be a power of magnitude at most %d, an offset, a nonzero unit and a positive range whose powers are finite, got %v", maxBoxCoxPower, parameters)
		}
		return b, nil
	})
}

// GetSpec implements Transform.
func (b BoxCox) GetSpec() Spec {
	return Spec{"box-cox", []float64{b.Power, b.Offset, b.Unit, b.Low, b.High}}
}

// NormalizeValue returns u for v.
func (b BoxCox) NormalizeValue(v float64) float64 { return (v + b.Offset) / b.Unit }

func (b BoxCox) getSign() float64 { return math.Copysign(1, b.Unit) }

func (b BoxCox) clipToRange(u float64) float64 { return min(max(u, b.Low), b.High) }

func (b BoxCox) computePower(u float64) float64 {
	if b.Power == 0 {
		return math.Log(u)
	}
	return math.Expm1(b.Power*math.Log(u)) / b.Power
}

// maxTangentLength keeps the tangent finite, in single precision too.
const maxTangentLength = 1e6

// ComputeValue implements Input and Target.
func (b BoxCox) ComputeValue(v float64) float64 {
	u := b.NormalizeValue(v)
	nearest := b.clipToRange(u)
	z := b.computePower(nearest)
	if u != nearest {
		z += min(max(u/nearest-1, -maxTangentLength), maxTangentLength) * math.Pow(nearest, b.Power)
	}
	return b.getSign() * z
}

// ComputeDerivative implements Input.
func (b BoxCox) ComputeDerivative(v float64) float64 {
	u := b.NormalizeValue(v)
	nearest := b.clipToRange(u)
	if math.Abs(u/nearest-1) > maxTangentLength {
		return 0
	}
	return math.Pow(nearest, b.Power-1) / math.Abs(b.Unit)
}

// BuildExpression implements Input. It uses expm1 t = tanh(t/2)·(exp t + 1), which does not cancel near 0.
func (b BoxCox) BuildExpression(v *ir.Expression) *ir.Expression {
	u := v.Combine(ir.Add, b.Offset).Combine(ir.Divide, b.Unit)
	nearest := u.Combine(ir.Maximum, b.Low).Combine(ir.Minimum, b.High)
	z := ir.Apply(ir.Log, nearest)
	tangent := ir.Apply(ir.Divide, u, nearest).Combine(ir.Subtract, 1).Combine(ir.Maximum, -maxTangentLength).Combine(ir.Minimum, maxTangentLength)
	if b.Power != 0 {
		power := ir.Apply(ir.Exp, z.Combine(ir.Multiply, b.Power))
		z = ir.Apply(ir.Multiply, ir.Apply(ir.Tanh, z.Combine(ir.Multiply, b.Power/2)), power.Combine(ir.Add, 1)).Combine(ir.Divide, b.Power)
		tangent = ir.Apply(ir.Multiply, tangent, power)
	}
	return ir.Apply(ir.Add, z, tangent).Combine(ir.Multiply, b.getSign())
}

// computeUnclippedInverse returns u for z.
func (b BoxCox) computeUnclippedInverse(z float64) float64 {
	if z *= b.getSign(); b.Power == 0 {
		return math.Exp(z)
	}
	return math.Exp(max(math.Log1p(max(b.Power*z, -1)), math.Log(minBoxCoxBase)) / b.Power)
}

// ComputeInverse implements Target.
func (b BoxCox) ComputeInverse(z float64) float64 {
	return b.Unit*b.clipToRange(b.computeUnclippedInverse(z)) - b.Offset
}

// ComputeInverseDerivative implements Target.
func (b BoxCox) ComputeInverseDerivative(z float64) float64 {
	u := b.computeUnclippedInverse(z)
	if u != b.clipToRange(u) || b.Power*z*b.getSign() <= -1 {
		return 0
	}
	return math.Abs(b.Unit) * math.Pow(u, 1-b.Power)
}

// BuildInverseExpression implements Target. It uses log1p t = asinh((t + t/(1 + t))/2), which does not cancel near 0.
func (b BoxCox) BuildInverseExpression(z *ir.Expression) *ir.Expression {
	logarithm := z.Combine(ir.Multiply, b.getSign())
	if b.Power != 0 {
		t := logarithm.Combine(ir.Multiply, b.Power).Combine(ir.Maximum, -1)
		ratio := ir.Apply(ir.Divide, t, t.Combine(ir.Add, 1).Combine(ir.Maximum, minBoxCoxBase))
		logarithm = ir.Apply(ir.Asinh, ir.Apply(ir.Add, t, ratio).Combine(ir.Multiply, 0.5)).Combine(ir.Divide, b.Power)
	}
	return ir.Apply(ir.Exp, logarithm).Combine(ir.Maximum, b.Low).Combine(ir.Minimum, b.High).Combine(ir.Multiply, b.Unit).Combine(ir.Subtract, b.Offset)
}
