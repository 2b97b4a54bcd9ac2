package pca

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/molf-nn/molf/internal/linalg"
)

// generateOutputs returns 80 outputs of 100 rows: rank latent factors, plus noise.
func generateOutputs(rank int, noise float64) linalg.Dense {
	random, outputs := rand.New(rand.NewPCG(1, 2)), linalg.New[float64](80, 100)
	for i := range outputs.Cols {
		for c := range rank {
			coefficient := random.NormFloat64()
			for j := range outputs.Rows {
				outputs.GetRow(j)[i] += coefficient * math.Cos(float64(c*j)/10)
			}
		}
		for j := range outputs.Rows {
			outputs.GetRow(j)[i] += noise * random.NormFloat64()
		}
	}
	return outputs
}

func fitUnweighted(outputs linalg.Dense) *Reduction {
	return FitReduction(outputs, slices.Repeat([]float64{1}, outputs.Cols), slices.Repeat([]float64{1}, outputs.Rows))
}

func TestComponentCountIsTheRank(t *testing.T) {
	for _, noise := range []float64{0, 0.1} {
		if r := fitUnweighted(generateOutputs(4, noise)); r == nil || r.Basis.Cols != 4 {
			t.Errorf("noise %g: expected 4 components", noise)
		}
	}
	if r := fitUnweighted(generateOutputs(0, 1)); r != nil {
		t.Errorf("independent outputs have %d components, expected no reduction", r.Basis.Cols)
	}
}

func TestProjectionReconstructsMissingOutputs(t *testing.T) {
	expected, incomplete := generateOutputs(4, 0), generateOutputs(4, 0)
	for j := range 30 {
		incomplete.SetElement(2*j, j%3, math.NaN())
	}
	r, got := fitUnweighted(expected), linalg.New[float64](expected.Rows, expected.Cols)
	linalg.MultiplyMatrices(got, r.Basis, r.ProjectOutputs(incomplete))
	for i, v := range got.Data {
		if !(math.Abs(v-expected.Data[i]) < 1e-4) {
			t.Fatalf("element %d is %g, expected %g", i, v, expected.Data[i])
		}
	}
}
