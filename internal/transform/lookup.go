package transform

import "github.com/molf-nn/molf/internal/ir"

// Lookup gives each category a number. u is the category's index, and one past Values gives 0.
type Lookup struct{ Values []float64 }

func init() {
	Register("lookup", func(parameters []float64) (Transform, error) { return Lookup{parameters}, nil })
}

// GetSpec implements Transform.
func (l Lookup) GetSpec() Spec { return Spec{Name: "lookup", Parameters: l.Values} }

// ComputeValue implements Input.
func (l Lookup) ComputeValue(u float64) float64 {
	if u >= 0 && u < float64(len(l.Values)) {
		return l.Values[int(u)]
	}
	return 0
}

// ComputeDerivative implements Input.
func (Lookup) ComputeDerivative(float64) float64 { return 0 }

// BuildExpression returns u, which an ir.Lookup step must then replace by its value.
func (Lookup) BuildExpression(u *ir.Expression) *ir.Expression { return u }
