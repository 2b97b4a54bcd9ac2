package molf_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
)

func generateWideNoise(t *testing.T, rowCount, inputCount int) molf.Dataset {
	random, x, y := rand.New(rand.NewPCG(1, 2)), make([][]float64, rowCount), make([][]float64, rowCount)
	for i := range x {
		for range inputCount {
			x[i] = append(x[i], random.NormFloat64())
		}
		y[i] = []float64{random.NormFloat64()}
	}
	dataset, err := molf.FromRows(x, y)
	if err != nil {
		t.Fatal(err)
	}
	return dataset
}

func TestColumnsThatExceedMemoryAreRefused(t *testing.T) {
	_, _, err := molf.Fit(t.Context(), generateWideNoise(t, 20, 15000), molf.Options{Memory: 64 << 20})
	if err == nil || !strings.Contains(err.Error(), "15001 inputs and targets") || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("the error is %v, expected one that names the column count and the limit", err)
	}
}

// Centring on all rows makes a validation row the negative sum of the others, which an interpolating model could exploit.
func TestWideNoiseTableHasNoValidationSkill(t *testing.T) {
	_, summary := mustFit(t, generateWideNoise(t, 20, 2000), molf.Options{Memory: 128 << 20})
	if target := summary.Targets[0]; target.HeldOut.R2 > 0.05 || target.Linear.R2 > 0.05 {
		t.Errorf("the validation R² is %.2f, and the linear baseline's %.2f, expected about 0", target.HeldOut.R2, target.Linear.R2)
	}
}
