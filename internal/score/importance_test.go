package score

import (
	"math"
	"testing"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
)

// For a linear model the first-order estimate equals the change from swapping an input between two rows.
func TestLinearisedImportanceIsExactForALinearModel(t *testing.T) {
	m := modeltest.NewNumericTable(4, 1).BuildModel(encode.Linear, modeltest.Layers{})
	rows, columns := modeltest.GenerateRows(m.Schema, 2, false), model.NewColumns(4, 2)
	for j := range columns {
		columns[j][0], columns[j][1] = rows[0][j], rows[1][j]
	}
	for j, actual := range estimateSquaredChanges(m, columns, []float64{1, 3}, []int{0, 1}) {
		swapped, before, after := append([]float64{}, rows[0]...), []float64{0}, []float64{0}
		swapped[j] = rows[1][j]
		m.PredictRow(before, rows[0])
		m.PredictRow(after, swapped)
		change := (after[0] - before[0]) / m.Schema.Targets[0].Scale
		if expected := change * change; math.Abs(actual-expected) > 1e-9*expected {
			t.Errorf("input %d: got %g, expected %g", j, actual, expected)
		}
	}
}
