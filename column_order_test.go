package molf_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
)

// reverseColumns returns the fixture with its columns in reverse order.
func (s csvFixture) reverseColumns() (reversed csvFixture) {
	for _, line := range s {
		cells := strings.Split(line, ",")
		slices.Reverse(cells)
		reversed = append(reversed, strings.Join(cells, ","))
	}
	return reversed
}

func TestModelIgnoresColumnOrder(t *testing.T) {
	rows := generateFixture("speed,name,kind,y,constant,b,day,a", 200, 1, func(i int, r *rand.Rand) []any {
		a, b, speed, kind := sampleUniform(r), sampleUniform(r), r.ExpFloat64(), r.IntN(3)
		cells := []any{speed, fmt.Sprint("row-", i), []string{"oak", "ash", "elm"}[kind], computeWave(a, b, speed) + float64(kind), 7, b, formatDay(i), a}
		if i%9 == 0 {
			cells[5] = ""
		}
		return cells
	})
	for name, test := range map[string]struct {
		options molf.Options
		lags    []molf.Lag
	}{
		"automatic": {options: molf.Options{Iterations: 5}},
		"plain":     {options: plainOptions},
		"lags":      {smallOptions, []molf.Lag{{Column: "y", From: 1, To: 2}, {Column: "a", To: 1}}},
	} {
		original, reversed := rows.readDataset(t), rows.reverseColumns().readDataset(t)
		original.Lags, reversed.Lags = test.lags, test.lags
		expected, _ := mustFit(t, original, test.options)
		model, _ := mustFit(t, reversed, test.options)
		if !slices.Equal(predictValues(t, model, original.Table)[0], predictValues(t, expected, original.Table)[0]) {
			t.Errorf("%s: reversing the columns changes the predictions", name)
		}
		if a, b := mustCrossValidate(t, original, 3, test.options), mustCrossValidate(t, reversed, 3, test.options); a.TestMSE != b.TestMSE {
			t.Errorf("%s: reversing the columns changes the test error from %v to %v", name, a.TestMSE, b.TestMSE)
		}
		if names := []string{"a", "day", "b", "constant", "kind", "speed"}; test.lags == nil && !slices.Equal(model.Inputs(), names) {
			t.Errorf("%s: the inputs are %q, expected the table's order %q", name, model.Inputs(), names)
		}
	}
}

func TestCheckpointResumesOnReorderedColumns(t *testing.T) {
	rows, options := generateWaveFixture(100, 0.05), plainOptions
	_, expected := mustFit(t, rows.readDataset(t), options)
	options.Checkpoint, options.Resume, options.Iterations = filepath.Join(t.TempDir(), "state"), true, 6
	mustFit(t, rows.readDataset(t), options)
	stepCount := 0
	options.Iterations, options.Progress = 10, func(molf.Progress) { stepCount++ }
	if _, resumed := mustFit(t, rows.reverseColumns().readDataset(t), options); stepCount != 4 || resumed.TrainMSE != expected.TrainMSE {
		t.Errorf("%d more iterations give E = %v, expected 4 and %v", stepCount, resumed.TrainMSE, expected.TrainMSE)
	}
}
