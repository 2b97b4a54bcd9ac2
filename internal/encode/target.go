package encode

import (
	"cmp"
	"math"

	"github.com/molf-nn/molf/internal/ir"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/transform"
)

// Target is a column to predict. A numeric target is Transform⁻¹(Centre + Scale·output),
// where output is the ensemble mean, so a constant target (Scale 0) is exact. A target
// with Classes has one output for each class, and is the schema's only target.
type Target struct {
	Name string
	Kind Kind
	// Transform is nil for the identity. Centre and Scale are in transformed units.
	Transform     transform.Target
	Centre        float64
	Scale         float64
	TrainingRange Range
	Classes       []string
	// Values holds the numeric value of each class, unless the labels are text.
	Values []float64
	// InlierRange, if not nil, excludes outliers: training treats them as missing.
	InlierRange *Range
	// Bounds, if not nil, clips the predictions.
	Bounds *transform.Bounds
}

// ApplyTransform converts a value from the target's units to transformed units.
func (t *Target) ApplyTransform(value float64) float64 {
	if t.Transform == nil {
		return value
	}
	return t.Transform.ComputeValue(value)
}

// EncodeValues sets dst to the expected network output for each raw value; dst may be raw.
// A missing number stays NaN. For a target with Classes, class selects the output.
func (t *Target) EncodeValues(dst, raw []float64, class int) {
	dst = dst[:len(raw)]
	centre, scale := t.Centre, cmp.Or(t.Scale, math.Inf(1))
	for i, v := range raw {
		if t.Classes != nil {
			dst[i] = transform.OneHot{}.ComputeValue(v - float64(class))
		} else {
			dst[i] = (t.ApplyTransform(v) - centre) / scale
		}
	}
}

// DecodeOutput returns the target's value for a network output.
func (t *Target) DecodeOutput(output float64) float64 {
	return t.InvertTransform(t.UnscaleOutput(output))
}

// UnscaleOutput converts a network output to transformed units.
func (t *Target) UnscaleOutput(output float64) float64 { return t.Centre + t.Scale*output }

// InvertTransform converts z from transformed units to the target's units, within Bounds.
func (t *Target) InvertTransform(z float64) float64 {
	if t.Transform == nil && t.Bounds == nil {
		return z
	}
	return t.invertAndClip(z)
}

// invertAndClip is separate so that InvertTransform can be inlined.
func (t *Target) invertAndClip(z float64) float64 { return t.Bounds.ClipValue(t.invertUnclipped(z)) }

func (t *Target) invertUnclipped(z float64) float64 {
	if t.Transform == nil {
		return z
	}
	return t.Transform.ComputeInverse(z)
}

// DecodeOutputs replaces each network output with the target's value.
func (t *Target) DecodeOutputs(outputs []float64) {
	kernel.ApplyQuadratic(outputs, outputs, t.Centre, t.Scale, 0)
	if t.Transform != nil || t.Bounds != nil {
		for i, z := range outputs {
			outputs[i] = t.invertAndClip(z)
		}
	}
}

// BuildExpression returns DecodeOutput for exporters.
func (t *Target) BuildExpression(output *ir.Expression) *ir.Expression {
	z := output.Combine(ir.Multiply, t.Scale).Combine(ir.Add, t.Centre)
	if t.Transform != nil {
		z = t.Transform.BuildInverseExpression(z)
	}
	return t.Bounds.BuildExpression(z)
}

// ComputeDerivative returns the derivative of DecodeOutput.
func (t *Target) ComputeDerivative(output float64) float64 {
	if t.IsClipped(output) {
		return 0
	}
	return t.computeUnclippedDerivative(output)
}

// IsClipped reports whether Bounds changes the target's value for a network output.
func (t *Target) IsClipped(output float64) bool {
	if t.Bounds == nil {
		return false
	}
	value := t.invertUnclipped(t.UnscaleOutput(output))
	return value < t.Bounds.Low || value > t.Bounds.High
}

func (t *Target) computeUnclippedDerivative(output float64) float64 {
	if t.Transform == nil {
		return t.Scale
	}
	return t.Scale * t.Transform.ComputeInverseDerivative(t.Centre+t.Scale*output)
}

// ComputeRawScale returns Scale in the target's own units, linearized at Centre.
func (t *Target) ComputeRawScale() float64 { return t.computeUnclippedDerivative(0) }

// ComputeBounds returns the interval around a prediction whose halfWidth is in transformed units.
func (t *Target) ComputeBounds(prediction, halfWidth float64) (low, high float64) {
	z := t.ApplyTransform(prediction)
	// Rounding in the round trip must not exclude the prediction.
	return min(t.InvertTransform(z-halfWidth), prediction), max(t.InvertTransform(z+halfWidth), prediction)
}
