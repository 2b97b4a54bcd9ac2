package molf

import (
	"bytes"
	"encoding/csv"
	"math"
	"testing"

	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/internal/spelling/spellingtest"
	"github.com/molf-nn/molf/table"
)

// predictCells returns the predictions for a CSV file with one cell of each row in column, or its error.
func predictCells(t *testing.T, m *Model, column string, cells ...string) ([]float64, error) {
	t.Helper()
	other := map[string]string{"material": "flag", "flag": "material"}[column]
	records := [][]string{{other, column}}
	for _, cell := range cells {
		records = append(records, []string{"1", cell})
	}
	var file bytes.Buffer
	if err := csv.NewWriter(&file).WriteAll(records); err != nil {
		t.Fatal(err)
	}
	rows, err := table.Read(t.Context(), table.Options{Stdin: &file, Known: m.Readings()}, "-")
	if err != nil {
		return nil, err
	}
	predictions, err := m.PredictTable(rows, PredictOptions{})
	if err != nil {
		return nil, err
	}
	return predictions.Values[0], nil
}

func TestCategoryAgreesWithTablesOnGeneratedSpellings(t *testing.T) {
	m := newModel(modeltest.BuildModelWithLevels(spellingtest.Levels))
	for input, bases := range [][]string{spellingtest.ListTextBases(), spellingtest.ListBooleanBases()} {
		name := m.Inputs()[input]
		var accepted []string
		var expected []float64
		rejectedCount := 0
		for _, text := range spellingtest.GenerateSpellings(bases, 3000, 2) {
			value, err := m.Category(name, text)
			if err != nil {
				if rejectedCount++; rejectedCount < 100 {
					if _, err := predictCells(t, m, name, "yes", text); err == nil {
						t.Errorf("Category rejects %+q, but a table accepts it", text)
					}
				}
				continue
			}
			row, result := []float64{1, 1}, []float64{0}
			row[input] = value
			if err := m.Predict(result, row); err != nil {
				t.Fatal(err)
			}
			accepted, expected = append(accepted, text), append(expected, result[0])
		}
		actual, err := predictCells(t, m, name, accepted...)
		if err != nil || len(actual) != len(expected) {
			t.Fatalf("%s: %d predictions, expected %d; error %v", name, len(actual), len(expected), err)
		}
		for i, text := range accepted {
			if math.Abs(actual[i]-expected[i]) > 1e-9 {
				t.Errorf("%+q gives %v in a table, and %v through Category", text, actual[i], expected[i])
			}
		}
	}
}
