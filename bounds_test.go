package molf_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/molf-nn/molf"
)

func predictTarget(t *testing.T, m *molf.Model, inputs ...float64) float64 {
	t.Helper()
	results := []float64{0}
	if err := m.Predict(results, inputs); err != nil {
		t.Fatal(err)
	}
	return results[0]
}

// fitUnitInterval fits a function of 100 values of x from 0 to 0.99.
func fitUnitInterval(t *testing.T, computeTarget func(x float64) float64, options molf.Options) *molf.Model {
	t.Helper()
	m, _ := mustFit(t, generateFixture("x,y", 100, 1, func(i int, _ *rand.Rand) []any {
		x := float64(i*37%100) / 100
		return []any{x, computeTarget(x)}
	}).readDataset(t), options)
	return m
}

func TestTargetBoundsApplyOnlyToBinaryAndZeroInflatedTargets(t *testing.T) {
	linear := molf.Options{Hidden: []int{}}
	computeCount := func(x float64) float64 { return math.Floor(5 * x) }
	computeSignedCount := func(x float64) float64 { return computeCount(x) - 1 }
	for _, test := range []struct {
		description                  string
		computeTarget                func(x float64) float64
		options                      molf.Options
		hasLowerBound, hasUpperBound bool
	}{
		{"binary", math.Round, linear, true, true},
		{"counts", computeCount, linear, true, false},
		{"fractions", func(x float64) float64 { return computeCount(x) / 4 }, linear, true, false},
		{"one zero", func(x float64) float64 { return x }, linear, false, false},
		{"negative values", computeSignedCount, linear, false, false},
		{"plain", math.Round, molf.Options{Plain: true, Hidden: []int{}}, false, false},
		{"new rows within the bounds", math.Round, molf.Options{Init: fitUnitInterval(t, math.Round, linear)}, true, true},
		{"new rows outside the bounds", computeSignedCount, molf.Options{Init: fitUnitInterval(t, computeCount, linear)}, false, false},
	} {
		m := fitUnitInterval(t, test.computeTarget, test.options)
		below, above := predictTarget(t, m, -0.5), predictTarget(t, m, 1.5)
		if below > 0 || above < 1 || (below == 0) != test.hasLowerBound || (above == 1) != test.hasUpperBound {
			t.Errorf("%s: predictions outside the range are %v and %v, expected clipping at 0: %v, at 1: %v",
				test.description, below, above, test.hasLowerBound, test.hasUpperBound)
		}
	}
}

func TestIntervalsRespectTargetBounds(t *testing.T) {
	m := fitUnitInterval(t, math.Round, smallOptions)
	low, high := []float64{0}, []float64{0}
	for x := -3.0; x < 4; x += 0.1 {
		if err := m.Interval(low, high, []float64{x}, 0.99); err != nil || !(0 <= low[0] && low[0] <= high[0] && high[0] <= 1) {
			t.Errorf("the interval at %v is %v to %v with error %v, expected it within [0, 1]", x, low, high, err)
		}
	}
}
