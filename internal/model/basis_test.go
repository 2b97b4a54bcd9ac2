package model_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
)

func TestStoredBasisModelEqualsItsExpansion(t *testing.T) {
	var file bytes.Buffer
	if err := modeltest.NewBasisModel().Write(&file); err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(file.Bytes(), []byte(`"version":2`)) {
		t.Error("expected format version 2")
	}
	stored, err := model.ReadModel(&file)
	if err != nil {
		t.Fatal(err)
	}
	rows, targetCount := modeltest.GenerateRows(stored.Schema, 100, false), len(stored.Schema.Targets)
	listResults := func(m *model.Model) []float64 {
		results := model.NewColumns(len(rows), targetCount)
		m.PredictRows(results, rows)
		for _, row := range rows {
			values, jacobian := make([]float64, targetCount), make([]float64, targetCount*len(row))
			m.PredictRow(values, row)
			m.ComputeJacobian(jacobian, row)
			results = append(results, values, jacobian)
		}
		return slices.Concat(results...)
	}
	expected := listResults(stored.BuildFoldModel(stored.Schema, stored.ExpandBasis()))
	for i, got := range listResults(stored) {
		if !(math.Abs(got-expected[i]) < 1e-11) {
			t.Fatalf("result %d is %g, expected %g", i, got, expected[i])
		}
	}
}
