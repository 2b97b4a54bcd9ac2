package transform

import (
	"math"

	"github.com/molf-nn/molf/internal/ir"
)

// Sine is sin u, which encodes a cycle of a time column.
type Sine struct{}

func init() { RegisterValue(Sine{}) }

// GetSpec implements Transform.
func (Sine) GetSpec() Spec { return Spec{Name: "sine"} }

// ComputeValue implements Input.
func (Sine) ComputeValue(u float64) float64 { return math.Sin(u) }

// ComputeDerivative implements Input.
func (Sine) ComputeDerivative(u float64) float64 { return math.Cos(u) }

// BuildExpression implements Input.
func (Sine) BuildExpression(u *ir.Expression) *ir.Expression { return ir.Apply(ir.Sin, u) }
