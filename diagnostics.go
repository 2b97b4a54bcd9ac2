package molf

import (
	"cmp"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/explain"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/score"
)

// Diagnostics holds a sample of about 1,000 scored rows at most, for plots against the inputs.
type Diagnostics struct {
	// Inputs lists at most 24 inputs, by decreasing importance.
	Inputs []InputDiagnostics
	// Residuals holds each target's actual minus predicted values, which are NaN where it is missing.
	// For classes it holds 1 minus the probability of the actual class.
	Residuals [][]float64
}

// InputDiagnostics holds the sampled values of one input, and the responses to it.
type InputDiagnostics struct {
	Name string
	// Values holds each row's number or time, or else the index of its level in the curves. It is NaN for any other row.
	Values []float64
	Curves []*Curve // for each of [Model.Outputs]
}

// buildDiagnostics returns nil if there are no importances or too few rows.
func buildDiagnostics(m *model.Model, importance []float64, rows []score.SampledRow) *Diagnostics {
	const maxInputCount = 24
	if importance == nil || len(rows) < 2 {
		return nil
	}
	slices.SortFunc(rows, func(a, b score.SampledRow) int { return cmp.Compare(a.Key, b.Key) })
	inputs := m.Schema.Inputs
	d := &Diagnostics{Residuals: transposeRows(rows, func(row score.SampledRow) []float64 { return row.Residuals })}
	columns := explain.MaskSentinels(inputs, transposeRows(rows, func(row score.SampledRow) []float64 { return row.Inputs }))
	var ranked []int
	for i := range inputs {
		if !inputs[i].Unused {
			ranked = append(ranked, i)
		}
	}
	slices.SortStableFunc(ranked, func(i, j int) int { return cmp.Compare(importance[j], importance[i]) })
	ranked = ranked[:min(len(ranked), maxInputCount)]
	for rank, curve := range explain.ComputeCurves(m, columns, ranked) {
		if curve == nil {
			continue
		}
		in := &inputs[ranked[rank]]
		input := InputDiagnostics{Name: in.Name, Values: slices.Clone(columns[ranked[rank]])}
		for k := range curve.Responses {
			input.Curves = append(input.Curves, convertCurve(in, curve, k))
		}
		if input.Curves[0].Levels != nil {
			for row, v := range input.Values {
				input.Values[row] = math.NaN()
				if index := slices.IndexFunc(curve.Values, func(level float64) bool { return cmp.Compare(level, v) == 0 }); index >= 0 {
					input.Values[row] = float64(index)
				}
			}
		}
		d.Inputs = append(d.Inputs, input)
	}
	return d
}

// transposeRows returns the columns of at least one row.
func transposeRows[T any](rows []T, getValues func(T) []float64) [][]float64 {
	columns := model.NewColumns(len(getValues(rows[0])), len(rows))
	for r, row := range rows {
		for j, v := range getValues(row) {
			columns[j][r] = v
		}
	}
	return columns
}
