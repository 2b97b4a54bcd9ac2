package model_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/internal/network"
)

func TestWeightedEnsembleIsTheWeightedMeanOfItsNetworks(t *testing.T) {
	unweighted := modeltest.NewNumericTable(3, 2).BuildModel(encode.Clipped, modeltest.Ensemble...)
	weights := [][]float64{{0.5, 0}, {0.1, 0.2}, {0.1, 0}, {0, 0.3}, {0.25, 0.4}, {0.05, 0.1}}
	var file bytes.Buffer
	if err := unweighted.BuildFoldModel(unweighted.Schema, network.Ensemble{Nets: unweighted.Nets, Weights: weights}).Write(&file); err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(file.Bytes(), []byte(`"version":2`)) {
		t.Error("the file of a weighted ensemble is not format version 2")
	}
	weighted, err := model.ReadModel(&file)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range modeltest.GenerateRows(weighted.Schema, 5, false) {
		actual, expected, single := make([]float64, 2), make([]float64, 2), make([]float64, 2)
		for k := range weights {
			unweighted.BuildFoldModel(unweighted.Schema, network.Ensemble{Nets: unweighted.Nets[k : k+1]}).PredictRow(single, row)
			expected[0], expected[1] = expected[0]+weights[k][0]*single[0], expected[1]+weights[k][1]*single[1]
		}
		if weighted.PredictRow(actual, row); math.Hypot(actual[0]-expected[0], actual[1]-expected[1]) > 1e-10*math.Hypot(expected[0], expected[1]) {
			t.Errorf("got %v, expected %v", actual, expected)
		}
	}
}
