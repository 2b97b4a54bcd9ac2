package transform

import (
	"math"

	"github.com/molf-nn/molf/internal/ir"
)

// MissingIndicator is 1 for NaN and otherwise 0. It is the only transform that is applied to missing values.
type MissingIndicator struct{}

func init() { RegisterValue(MissingIndicator{}) }

// GetSpec implements Transform.
func (MissingIndicator) GetSpec() Spec { return Spec{Name: "gap"} }

// ComputeValue implements Input.
func (MissingIndicator) ComputeValue(u float64) float64 {
	if math.IsNaN(u) {
		return 1
	}
	return 0
}

// ComputeDerivative implements Input.
func (MissingIndicator) ComputeDerivative(float64) float64 { return 0 }

// BuildExpression implements Input.
func (MissingIndicator) BuildExpression(u *ir.Expression) *ir.Expression {
	return ir.ConvertCondition(ir.Apply(ir.IsNaN, u))
}
