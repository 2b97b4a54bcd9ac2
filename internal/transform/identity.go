package transform

import (
	"github.com/molf-nn/molf/internal/ir"
)

// Identity returns u.
type Identity struct{}

func init() { RegisterValue(Identity{}) }

// GetSpec implements Transform.
func (Identity) GetSpec() Spec { return Spec{Name: "identity"} }

// ComputeValue implements Input.
func (Identity) ComputeValue(u float64) float64 { return u }

// ComputeDerivative implements Input.
func (Identity) ComputeDerivative(float64) float64 { return 1 }

// BuildExpression implements Input.
func (Identity) BuildExpression(u *ir.Expression) *ir.Expression { return u }
