// Package gp fits Gaussian processes to small designs, and distils them into networks that
// hold no training row. See docs/surrogates.md.
package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/transform"
)

// Space describes the inputs, which all targets share.
type Space struct {
	// InputTransforms are from NewInputTransform. Nil excludes an input from transformation.
	InputTransforms []*transform.BoxCox
	// Groups holds Continuous, or a label that the inputs share which encode one discrete column.
	Groups []int
	// IsRaw marks the continuous inputs that hold a column's own values, as those with a transform must. If it is nil, there is no trend.
	IsRaw []bool
}

// Continuous marks an input that can lie between its training values.
const Continuous = -1

// Design is the rows of one target. All values are finite.
type Design struct {
	Space
	Inputs          linalg.Dense // a column for each row
	Targets         []float64
	Weights         []float64 // a row's noise variance is inversely proportional to its weight
	Folds           []int     // the validation fold of each row
	TargetTransform *transform.BoxCox

	slopes [][]slope // of each row, or nil; see AddSlopes
}

// NewDesign returns the design of the rows whose target is not NaN. Weights must be positive.
func NewDesign(space Space, inputs linalg.Dense, targets, weights []float64, folds []int) *Design {
	all := &Design{Space: space, Inputs: inputs, Targets: targets, Weights: weights, Folds: folds}
	d := all.filterRows(func(i int) bool { return !math.IsNaN(targets[i]) })
	if d.CountRows() > 0 {
		kernel.ScaleVector(d.Weights, 1/stat.GeometricMean(d.Weights, nil), d.Weights)
		d.TargetTransform = newPowerTransform(d.Targets, 0, targetMargin)
	}
	return d
}

const (
	// A transform is exact up to these factors beyond the range of the training values.
	inputMargin  = 2
	targetMargin = 1e3
	// maxLogRatio bounds the logarithm of a value relative to the geometric mean, so that its powers are finite.
	maxLogRatio = 80
	// minSpacingsFromZero is the least distance of evenly spread inputs from the singularity, in mean spacings.
	minSpacingsFromZero = 5
)

// NewInputTransform returns the Box-Cox transform of power 1 for an input, or nil if it has negative values.
// Evenly spread values near zero suggest a domain that includes zero, so they get an offset.
func NewInputTransform(values []float64) *transform.BoxCox {
	sorted := listDistinctValues(values)
	low, high, offset := sorted[0], sorted[len(sorted)-1], 0.0
	if low < 0 || len(sorted) < 3 {
		return nil
	}
	// The levels of a grid include the ends of the domain.
	if hasFewLevels(len(sorted), len(values)) && low > (high-low)/100 {
		return newPowerTransform(values, 0, inputMargin)
	}
	if isSpreadEvenly := sorted[len(sorted)/2]-low > (high-low)/5; isSpreadEvenly || low == 0 {
		offset = max(minSpacingsFromZero*(high-low)/float64(len(sorted))-low, 0)
	}
	return newPowerTransform(values, offset, inputMargin)
}

// newPowerTransform returns the Box-Cox transform of power 1 whose unit is the geometric
// mean of values + offset, or nil unless those are nonzero, of one sign and not constant.
func newPowerTransform(values []float64, offset, margin float64) *transform.BoxCox {
	low, high := slices.Min(values)+offset, slices.Max(values)+offset
	if !(low > 0 || high < 0) || low == high {
		return nil
	}
	var sum float64
	for _, v := range values {
		sum += math.Log(math.Abs(v + offset))
	}
	unit := math.Copysign(math.Exp(sum/float64(len(values))), low)
	b := &transform.BoxCox{Power: 1, Offset: offset, Unit: unit, Low: min(low/unit, high/unit) / margin, High: max(low/unit, high/unit) * margin}
	if !(max(-math.Log(b.Low), math.Log(b.High)) < maxLogRatio && math.Abs(unit*b.High) < math.MaxFloat64) {
		return nil
	}
	return b
}

// spansManyDecades reports whether the target needs a transform for its small values to be accurate, whatever its noise.
func (d *Design) spansManyDecades() bool {
	const minRatio = 1e3
	return d.TargetTransform != nil && d.TargetTransform.High/d.TargetTransform.Low > minRatio*targetMargin*targetMargin
}

// CountRows returns the number of rows.
func (d *Design) CountRows() int { return len(d.Targets) }

// filterRows returns the design of the rows that satisfy keep.
func (d *Design) filterRows(keep func(row int) bool) *Design {
	var rows []int
	for i := range d.CountRows() {
		if keep(i) {
			rows = append(rows, i)
		}
	}
	return d.selectRows(rows)
}

func (d *Design) selectRows(rows []int) *Design {
	selected := *d
	selected.Inputs, selected.Targets, selected.Weights = selectColumns(d.Inputs, rows), selectValues(d.Targets, rows), selectValues(d.Weights, rows)
	selected.Folds = selectValues(d.Folds, rows)
	if d.slopes != nil {
		selected.slopes = selectValues(d.slopes, rows)
	}
	return &selected
}

// limitRows returns at most maxRowCount evenly spaced rows.
func (d *Design) limitRows(maxRowCount int) *Design {
	return d.selectSpacedRows(d.limitObservations(maxRowCount))
}

func (d *Design) selectSpacedRows(maxRowCount int) *Design {
	rows := make([]int, min(maxRowCount, d.CountRows()))
	for i := range rows {
		rows[i] = i * d.CountRows() / len(rows)
	}
	return d.selectRows(rows)
}

func selectValues[T any](values []T, indices []int) []T {
	selected := make([]T, len(indices))
	for i, index := range indices {
		selected[i] = values[index]
	}
	return selected
}

func selectColumns(m linalg.Dense, indices []int) linalg.Dense {
	selected := linalg.New[float64](m.Rows, len(indices))
	for k := range m.Rows {
		copy(selected.GetRow(k), selectValues(m.GetRow(k), indices))
	}
	return selected
}

func joinColumns(a, b linalg.Dense) linalg.Dense {
	joined := linalg.New[float64](a.Rows, a.Cols+b.Cols)
	for k := range a.Rows {
		copy(joined.GetRow(k), a.GetRow(k))
		copy(joined.GetRow(k)[a.Cols:], b.GetRow(k))
	}
	return joined
}
