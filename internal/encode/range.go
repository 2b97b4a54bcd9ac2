package encode

import (
	"math"

	"github.com/molf-nn/molf/internal/ir"
)

// Range is a closed interval. A nil *Range is unbounded.
type Range struct {
	Low  float64
	High float64
}

// ComputeDistance returns the distance from v to r, or 0 for NaN.
func (r *Range) ComputeDistance(v float64) float64 {
	switch low, high := r.getBounds(); {
	case v > high:
		return v - high
	case v < low:
		return low - v
	}
	return 0
}

func (r *Range) getBounds() (low, high float64) {
	if r == nil {
		return -math.MaxFloat64, math.MaxFloat64
	}
	return r.Low, r.High
}

// findFarthestBound returns the bound of outer that is farthest from r.
func (r *Range) findFarthestBound(outer Range) float64 {
	if r.ComputeDistance(outer.Low) > r.ComputeDistance(outer.High) {
		return outer.Low
	}
	return outer.High
}

// softClipLimit is the supremum of the distance from a soft-clipped value to its linear range.
const softClipLimit = 2

// applySoftClip returns z if it is within r. It maps a distance d from r to L·d/(L + d)
// with L = softClipLimit, which is differentiable, increasing and bounded.
func (r *Range) applySoftClip(z float64) float64 {
	switch {
	case r == nil:
	case z > r.High:
		return r.High + (softClipLimit - softClipLimit*softClipLimit/(softClipLimit+(z-r.High)))
	case z < r.Low:
		return r.Low - (softClipLimit - softClipLimit*softClipLimit/(softClipLimit+(r.Low-z)))
	}
	return z
}

// buildSoftClip returns applySoftClip for exporters.
func (r *Range) buildSoftClip(z *ir.Expression) *ir.Expression {
	if r == nil {
		return z
	}
	nearest := z.Combine(ir.Maximum, r.Low).Combine(ir.Minimum, r.High)
	denominator := ir.Apply(ir.Abs, ir.Apply(ir.Subtract, z, nearest)).Combine(ir.Add, softClipLimit)
	excess := ir.Apply(ir.Subtract, ir.NewConstant(softClipLimit), ir.Apply(ir.Divide, ir.NewConstant(softClipLimit*softClipLimit), denominator))
	return ir.Apply(ir.Select, ir.Apply(ir.Less, z, nearest), ir.Apply(ir.Subtract, nearest, excess), ir.Apply(ir.Add, nearest, excess))
}
