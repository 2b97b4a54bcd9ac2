package transform

import (
	"errors"
	"math"
	"reflect"
	"testing"

	"github.com/molf-nn/molf/internal/ir"
)

func TestInputTransformsMatchExpressionsAndFiniteDifferences(t *testing.T) {
	for _, input := range []Input{Identity{}, Asinh{}, Sine{}, Square{}, OneHot{}, MissingIndicator{}} {
		if built, err := Build[Input](input.GetSpec()); err != nil || !reflect.DeepEqual(built, input) {
			t.Errorf("Build(%v) = %v, %v, expected %T", input.GetSpec(), built, err, input)
		}
		for _, u := range []float64{-30, -1, 0, 0.25, 7} {
			if actual, expected := input.BuildExpression(ir.NewArgument()).Evaluate(u, nil), input.ComputeValue(u); actual != expected {
				t.Errorf("%T: the expression at %v is %v, expected %v", input, u, actual, expected)
			}
			const step = 1e-6
			expected := (input.ComputeValue(u+step) - input.ComputeValue(u-step)) / (2 * step)
			if actual := input.ComputeDerivative(u); !(math.Abs(actual-expected) < 1e-7) {
				t.Errorf("%T: the derivative at %v is %v, expected %v", input, u, actual, expected)
			}
		}
	}
}

func TestBuildRejectsInvalidSpecs(t *testing.T) {
	if _, err := Build[Input](Spec{Name: "unregistered"}); !errors.Is(err, ErrUnknown) {
		t.Errorf("error is %v, expected ErrUnknown", err)
	}
	if _, err := Build[Input](Spec{Name: "sine", Parameters: []float64{1}}); err == nil {
		t.Error("expected an error for an extra parameter")
	}
	if _, err := Build[Target](Spec{Name: "sine"}); err == nil {
		t.Error("expected an error for a target transform without an inverse")
	}
}
