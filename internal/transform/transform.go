// Package transform holds the scalar functions that are applied to inputs and targets,
// one in each file, and the fitters that choose them for a column.
package transform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/molf-nn/molf/internal/ir"
)

// Spec identifies a transform in a model file.
type Spec struct {
	Name       string
	Parameters []float64 // finite
}

// Transform is an immutable value that implements Input, Target or both.
type Transform interface {
	// GetSpec returns the Spec from which Build reconstructs the transform.
	GetSpec() Spec
}

// Input is a function of a shifted and scaled input value. It must be finite for
// every finite u, also outside the training range.
type Input interface {
	Transform
	ComputeValue(u float64) float64
	ComputeDerivative(u float64) float64
	// BuildExpression returns ComputeValue for exporters.
	BuildExpression(u *ir.Expression) *ir.Expression
}

// Target maps a target to the scale on which networks are trained and averaged.
// Both directions must be non-decreasing, and the inverse defined for every finite z.
// It may be a projection: a bound is an identity whose inverse clips.
type Target interface {
	Transform
	ComputeValue(target float64) float64
	ComputeInverse(z float64) float64
	ComputeInverseDerivative(z float64) float64
	// BuildInverseExpression returns ComputeInverse for exporters.
	BuildInverseExpression(z *ir.Expression) *ir.Expression
}

// Constructor builds a transform from the parameters in a model file, which it must validate.
type Constructor func(parameters []float64) (Transform, error)

var constructors = map[string]Constructor{}

// Register makes a transform readable from model files. It must be called from an init function.
func Register(name string, constructor Constructor) {
	if constructors[name] != nil {
		panic("transform " + name + " is registered twice")
	}
	constructors[name] = constructor
}

// RegisterValue registers a transform that has no parameters.
func RegisterValue(t Transform) {
	Register(t.GetSpec().Name, func(parameters []float64) (Transform, error) { return t, CheckParameterCount(parameters, 0) })
}

// CheckParameterCount returns an error unless parameters has the expected length.
func CheckParameterCount(parameters []float64, expectedCount int) error {
	if len(parameters) != expectedCount {
		return fmt.Errorf("parameters has length %d, expected %d", len(parameters), expectedCount)
	}
	return nil
}

// ErrUnknown is the error for a Spec whose name is not registered.
var ErrUnknown = errors.New("unknown transform")

// Build returns the transform that spec identifies. T is Input or Target.
func Build[T Transform](spec Spec) (result T, err error) {
	constructor := constructors[spec.Name]
	if constructor == nil {
		return result, fmt.Errorf("%w %.40q", ErrUnknown, spec.Name)
	}
	built, err := constructor(slices.Clone(spec.Parameters))
	if err != nil {
		return result, fmt.Errorf("transform %q: %w", spec.Name, err)
	}
	result, isSupported := built.(T)
	if !isSupported {
		return result, fmt.Errorf("transform %q does not apply to this column role", spec.Name)
	}
	return result, nil
}
