package transform

import (
	"math"
	"testing"

	"github.com/molf-nn/molf/internal/ir"
)

func TestBoxCox(t *testing.T) {
	checkClose := func(b BoxCox, name string, v, actual, expected, tolerance float64) {
		t.Helper()
		if !(math.Abs(actual-expected) <= tolerance*(1+math.Abs(expected))) {
			t.Errorf("%+v at %g: %s is %g, expected %g", b, v, name, actual, expected)
		}
	}
	for _, power := range []float64{-1.5, -1e-9, 0, 1e-4, 0.5, 2} {
		for _, unit := range []float64{3, -3} {
			b := BoxCox{Power: power, Offset: 0.5, Unit: unit, Low: 0.1, High: 20}
			for _, u := range []float64{-1e300, -2, 0.05, 0.2, 1, 7, 50, 1e300} {
				v := u*unit - b.Offset
				z := b.ComputeValue(v)
				checkClose(b, "the expression", v, b.BuildExpression(ir.NewArgument()).Evaluate(v, nil), z, 1e-13)
				checkClose(b, "the derivative", v, b.ComputeDerivative(v), (b.ComputeValue(v+1e-6)-b.ComputeValue(v-1e-6))/2e-6, 1e-6)
				checkClose(b, "the inverse", v, b.ComputeInverse(z), b.clipToRange(u)*unit-b.Offset, 1e-12)
				checkClose(b, "the inverse expression", v, b.BuildInverseExpression(ir.NewArgument()).Evaluate(z, nil), b.ComputeInverse(z), 1e-12)
				checkClose(b, "the inverse derivative", v, b.ComputeInverseDerivative(z), (b.ComputeInverse(z+1e-7)-b.ComputeInverse(z-1e-7))/2e-7, 1e-5)
				if u == b.clipToRange(u) && math.Abs(power) > 0.1 {
					checkClose(b, "the value", v, z, math.Copysign(1, unit)*(math.Pow(u, power)-1)/power, 1e-13)
				}
			}
		}
	}
}

func TestBoxCoxRejectsInvalidParameters(t *testing.T) {
	for _, parameters := range [][]float64{{1, 0, 1, 1}, {9, 0, 1, 1, 2}, {1, 0, 0, 1, 2}, {1, 0, 1, 0, 2}, {1, 0, 1, 2, 1}, {8, 0, 1, 1, 1e100}} {
		if _, err := Build[Target](Spec{"box-cox", parameters}); err == nil {
			t.Errorf("parameters %v: expected an error", parameters)
		}
	}
}
