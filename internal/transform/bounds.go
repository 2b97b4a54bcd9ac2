package transform

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/ir"
)

// Bounds clips the predictions of a target, after the inverse of any other transform.
// High is math.MaxFloat64 if there is no upper bound. A nil *Bounds is the identity.
type Bounds struct{ Low, High float64 }

// FitBounds returns [0, 1] for a target that is always 0 or 1, [0, ∞) for one with zeros and no
// negative value, and otherwise nil. minimum and maximum are over all rows, of which sample may be a part.
func FitBounds(sample Sample, minimum, maximum float64, isSampleComplete bool) *Bounds {
	switch {
	case minimum != 0 || maximum == 0 || len(sample.Values) < 2:
		return nil
	case maximum == 1 && !slices.ContainsFunc(sample.Values, func(v float64) bool { return v != 0 && v != 1 }):
		return &Bounds{0, 1}
	case isSampleComplete && sample.Values[1] != 0: // a single zero is only where the rows start
		return nil
	}
	return &Bounds{0, math.MaxFloat64}
}

// ClipValue returns the value within the bounds that is nearest to v.
func (b *Bounds) ClipValue(v float64) float64 {
	if b == nil {
		return v
	}
	return min(max(v, b.Low), b.High)
}

// BuildExpression returns ClipValue for exporters.
func (b *Bounds) BuildExpression(v *ir.Expression) *ir.Expression {
	if b == nil {
		return v
	}
	if v = v.Combine(ir.Maximum, b.Low); b.High == math.MaxFloat64 { // which overflows float32
		return v
	}
	return v.Combine(ir.Minimum, b.High)
}
