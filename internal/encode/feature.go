package encode

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/ir"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/transform"
)

// Feature is one input of the networks, computed from one raw value v:
//
//	u = (v − Shift)·Rate      z = softClip((Transform(u) − Centre)·Gain)
//
// Features are centred, so z = 0 is mean imputation. A missing value or an unknown
// category gives z = 0, except in a missing-value indicator.
type Feature struct {
	Input     int
	Transform transform.Input
	Shift     float64
	Rate      float64
	Centre    float64
	Gain      float64
	// LevelCount is the number of known categories of a one-hot feature, and otherwise 0.
	LevelCount int
	// LinearRange is the range of z that soft clipping leaves unchanged. Nil disables clipping.
	LinearRange *Range
	// Sentinels is a copy of Input.Sentinels.
	Sentinels []float64
}

// IsMissingIndicator reports whether the feature indicates missing values.
func (f *Feature) IsMissingIndicator() bool {
	_, isIndicator := f.Transform.(transform.MissingIndicator)
	return isIndicator
}

// isStandardization reports whether z = u for every number within LinearRange.
func (f *Feature) isStandardization() bool {
	_, isIdentity := f.Transform.(transform.Identity)
	return isIdentity && f.Centre == 0 && f.Gain == 1 && f.Sentinels == nil && f.LevelCount == 0
}

func isMissing(v float64, sentinels []float64) bool {
	return math.IsNaN(v) || slices.Contains(sentinels, v)
}

// buildMissingTest returns isMissing for exporters.
func buildMissingTest(v *ir.Expression, sentinels []float64) *ir.Expression {
	condition := ir.Apply(ir.IsNaN, v)
	for _, sentinel := range sentinels {
		condition = ir.Apply(ir.Or, condition, v.Combine(ir.Equal, sentinel))
	}
	return condition
}

// isUndefined reports whether v is a missing value or an unknown category.
func (f *Feature) isUndefined(v float64) bool {
	return isMissing(v, f.Sentinels) || f.LevelCount > 0 && (v < 0 || v >= float64(f.LevelCount))
}

// ComputeValue returns the feature of the raw value v.
func (f *Feature) ComputeValue(v float64) float64 {
	u := (v - f.Shift) * f.Rate
	if f.isUndefined(v) {
		if !f.IsMissingIndicator() {
			return 0
		}
		u = math.NaN()
	}
	return f.LinearRange.applySoftClip((f.Transform.ComputeValue(u) - f.Centre) * f.Gain)
}

// BuildExpression returns ComputeValue for exporters.
func (f *Feature) BuildExpression(v *ir.Expression) *ir.Expression {
	isUndefined := buildMissingTest(v, f.Sentinels)
	if f.LevelCount > 0 {
		isUnknown := ir.Apply(ir.Or, v.Combine(ir.Less, 0), ir.Apply(ir.Less, ir.NewConstant(float64(f.LevelCount-1)), v))
		isUndefined = ir.Apply(ir.Or, isUndefined, isUnknown)
	}
	buildFeature := func(u *ir.Expression) *ir.Expression {
		return f.LinearRange.buildSoftClip(f.Transform.BuildExpression(u).Combine(ir.Subtract, f.Centre).Combine(ir.Multiply, f.Gain))
	}
	u := v.Combine(ir.Subtract, f.Shift).Combine(ir.Multiply, f.Rate)
	if f.IsMissingIndicator() {
		return buildFeature(ir.Apply(ir.Select, isUndefined, ir.NewConstant(math.NaN()), u))
	}
	return ir.Apply(ir.Select, isUndefined, ir.NewConstant(0), buildFeature(u))
}

// ComputeValues sets dst[i] to the feature of raw[i]. dst may be raw.
func (f *Feature) ComputeValues(dst, raw []float64) {
	dst = dst[:len(raw)]
	if !f.isStandardization() {
		for i, v := range raw {
			dst[i] = f.ComputeValue(v)
		}
		return
	}
	if len(dst) > 0 && &dst[0] == &raw[0] { // the fallback below reads raw after dst is written
		var buffer [256]float64
		for chunk := range slices.Chunk(dst, len(buffer)) {
			f.ComputeValues(chunk, buffer[:copy(buffer[:], chunk)])
		}
		return
	}
	low, high := f.LinearRange.getBounds()
	if kernel.StandardiseValues(dst, raw, f.Shift, f.Rate, low, high) {
		return
	}
	for i, z := range dst {
		if !(z >= low && z <= high) {
			dst[i] = f.ComputeValue(raw[i])
		}
	}
}

// ComputeDerivative returns the derivative of ComputeValue at v, or 0 for a missing value.
func (f *Feature) ComputeDerivative(v float64) float64 {
	if f.isUndefined(v) {
		return 0
	}
	u, derivative := (v-f.Shift)*f.Rate, f.Rate*f.Gain
	if _, isIdentity := f.Transform.(transform.Identity); !isIdentity { // avoids two dynamic calls in the common case
		u, derivative = f.Transform.ComputeValue(u), derivative*f.Transform.ComputeDerivative(u)
	}
	factor := softClipLimit / (softClipLimit + f.LinearRange.ComputeDistance((u-f.Centre)*f.Gain))
	return derivative * factor * factor
}
