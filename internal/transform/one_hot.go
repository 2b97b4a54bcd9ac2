package transform

import (
	"github.com/molf-nn/molf/internal/ir"
)

// OneHot is 1 at u = 0 and otherwise 0. A feature's shift selects the category.
type OneHot struct{}

func init() { RegisterValue(OneHot{}) }

// GetSpec implements Transform.
func (OneHot) GetSpec() Spec { return Spec{Name: "level"} }

// ComputeValue implements Input.
func (OneHot) ComputeValue(u float64) float64 {
	if u == 0 {
		return 1
	}
	return 0
}

// ComputeDerivative implements Input.
func (OneHot) ComputeDerivative(float64) float64 { return 0 }

// BuildExpression implements Input.
func (OneHot) BuildExpression(u *ir.Expression) *ir.Expression {
	return ir.ConvertCondition(u.Combine(ir.Equal, 0))
}
