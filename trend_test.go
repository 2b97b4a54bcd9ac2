package molf_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
)

// fitTrendTable fits computeTrend(x) + sin 6z for x from 0 to 10. A nonzero outlier replaces x in one row.
func fitTrendTable(t *testing.T, computeTrend func(x float64) float64, outlier float64) (*molf.Model, *molf.Summary) {
	t.Helper()
	return mustFit(t, generateFixture("x,z,y", 300, 1, func(i int, r *rand.Rand) []any {
		x, z := 10*r.Float64(), r.Float64()
		y := computeTrend(x) + math.Sin(6*z) + 0.05*r.NormFloat64()
		if i == 7 && outlier != 0 {
			x = outlier
		}
		return []any{x, z, y}
	}).readDataset(t), molf.Options{Hidden: []int{6}, Iterations: 30})
}

func TestLinearTrendIsExtrapolatedDespiteAnOutlier(t *testing.T) {
	for _, outlier := range []float64{0, 999999} {
		m, _ := fitTrendTable(t, func(x float64) float64 { return 3 * x }, outlier)
		for _, x := range []float64{-50, -10, 5, 20, 60} {
			assertClose(t, "the prediction", predictTarget(t, m, x, 0.5), 3*x+math.Sin(3), 0.03)
		}
		if actual := predictTarget(t, m, outlier, 0.5); math.Abs(actual) > 100 {
			t.Errorf("the prediction at x = %v is %v, expected a magnitude under 100", outlier, actual)
		}
	}
}

func TestSaturatingFunctionIsNotExtrapolated(t *testing.T) {
	m, _ := fitTrendTable(t, func(x float64) float64 { return 10 * math.Tanh((x-5)/2) }, 0)
	for _, x := range []float64{-50, 60} {
		if actual := predictTarget(t, m, x, 0.5); math.Abs(actual) > 20 {
			t.Errorf("the prediction at x = %v is %v, expected a magnitude near 10", x, actual)
		}
	}
}

func TestLinearTrendOfATransformedTargetIsExtrapolated(t *testing.T) {
	computeTarget := func(x, z float64) float64 { return (1 + x) * math.Exp(2*z) }
	m, _ := mustFit(t, generateFixture("x,z,y", 40, 1, func(_ int, r *rand.Rand) []any {
		x, z := 10*r.Float64(), r.Float64()
		return []any{x, z, computeTarget(x, z)}
	}).readDataset(t), molf.Options{})
	if !strings.Contains(serializeModel(t, m), `"origins"`) {
		t.Error("expected a trend of a target with a transform")
	}
	for _, z := range []float64{0.2, 0.8} {
		assertClose(t, "the prediction", predictTarget(t, m, 100, z), computeTarget(100, z), 0.03)
	}
}
