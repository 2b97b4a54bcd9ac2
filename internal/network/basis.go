package network

import (
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// ExpandBasis returns an equivalent ensemble with no basis, whose networks each have every output.
func (e Ensemble) ExpandBasis() Ensemble {
	if e.Basis == nil {
		return e
	}
	var expanded Ensemble
	for k, net := range e.Nets {
		weighted, shape := net.Clone().GetOutputLayer(), net.Shape
		for c := range weighted.Rows {
			kernel.ScaleVector(weighted.GetRow(c), e.GetWeight(k, c)*float64(len(e.Nets)), weighted.GetRow(c))
		}
		shape.Outputs = e.Basis.Rows
		wide := New(shape)
		copy(wide.Weights, net.Weights[:net.CountHiddenWeights()])
		linalg.MultiplyMatrices(wide.GetOutputLayer(), *e.Basis, weighted)
		expanded.Nets = append(expanded.Nets, wide)
	}
	return expanded
}
