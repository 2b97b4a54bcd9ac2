package transform

import (
	"math"

	"github.com/molf-nn/molf/internal/ir"
)

// Square is u², up to maxSquaredMagnitude².
type Square struct{}

// maxSquaredMagnitude keeps the square finite, in single precision too.
const maxSquaredMagnitude = 1e6

func init() { RegisterValue(Square{}) }

// GetSpec implements Transform.
func (Square) GetSpec() Spec { return Spec{Name: "square"} }

// ComputeValue implements Input.
func (Square) ComputeValue(u float64) float64 {
	return min(u*u, maxSquaredMagnitude*maxSquaredMagnitude)
}

// ComputeDerivative implements Input.
func (Square) ComputeDerivative(u float64) float64 {
	if math.Abs(u) > maxSquaredMagnitude {
		return 0
	}
	return 2 * u
}

// BuildExpression implements Input.
func (Square) BuildExpression(u *ir.Expression) *ir.Expression {
	return ir.Apply(ir.Multiply, u, u).Combine(ir.Minimum, maxSquaredMagnitude*maxSquaredMagnitude)
}
