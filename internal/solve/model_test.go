package solve

import (
	"math"
	"slices"
	"testing"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/internal/network"
)

func TestModelDerivativesMatchFiniteDifferences(t *testing.T) {
	shape := modeltest.Layers{Activation: network.Tanh, Hidden: []int{6}}
	saturated := modeltest.NewMixedTable(true).BuildModel(encode.Linear, shape).Parts
	saturated.Temperature = 0.01
	for name, m := range map[string]*model.Model{
		"numbers":              modeltest.NewNumericTable(3, 2).BuildModel(encode.Linear, shape),
		"bounded targets":      modeltest.NewBoundedTable().BuildModel(encode.Linear, shape),
		"classes":              modeltest.NewMixedTable(true).BuildModel(encode.Linear, shape),
		"saturated classifier": model.New(saturated),
	} {
		quantities := []Quantity{{Index: 0, IsInput: true, Sign: -1}}
		for index := range m.Schema.CountOutputs() {
			quantities = append(quantities, Quantity{Index: index, Sign: float64(2*(index%2) - 1)})
		}
		function := NewModelFunction(m, quantities)
		for _, x := range m.Schema.Probes {
			values, above, below := make([]float64, len(quantities)), make([]float64, len(quantities)), make([]float64, len(quantities))
			jacobian := make([]float64, len(quantities)*len(x))
			function(values, jacobian, x)
			for k, in := range m.Schema.Inputs {
				if in.Kind != encode.Number || in.Unused {
					continue
				}
				shifted, step := slices.Clone(x), 1e-5*in.StdDev
				shifted[k] = x[k] + step
				function(above, nil, shifted)
				shifted[k] = x[k] - step
				function(below, nil, shifted)
				for q := range quantities {
					got, expected := jacobian[q*len(x)+k]*in.StdDev, (above[q]-below[q])/2e-5
					if !(math.Abs(got-expected) <= 1e-4*(1+math.Abs(expected))) {
						t.Fatalf("%s: quantity %d, which is %g, has the derivative %g by input %d; expected %g", name, q, values[q], got, k, expected)
					}
				}
			}
		}
	}
}
