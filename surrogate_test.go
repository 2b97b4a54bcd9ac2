package molf_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
)

func computeDeflection(load, length float64) float64 {
	return load * length * length * length * (1 + 0.1*math.Sin(load))
}

func TestSurrogateIsAccurateWithIntervalsNarrowAtRuns(t *testing.T) {
	t.Parallel()
	var runs [][]float64
	fixture := generateFixture("load,length,y", 30, 1, func(_ int, r *rand.Rand) []any {
		runs = append(runs, []float64{5 + 4*sampleUniform(r), math.Exp(2 * sampleUniform(r))})
		run := runs[len(runs)-1]
		return []any{run[0], run[1], computeDeflection(run[0], run[1])}
	})
	fitted, _ := mustFit(t, fixture.readDataset(t), molf.Options{Threads: 1})
	text := serializeModel(t, fitted)
	if shuffled, _ := mustFit(t, fixture.shuffleRows().readDataset(t), molf.Options{Threads: 3}); serializeModel(t, shuffled) != text {
		t.Error("the model depends on the row order or the thread count")
	}
	if sharded, _, errs := fitSharded(t, fixture, buildDatasetWithTargetY, molf.Options{}); errors.Join(errs...) != nil || serializeModel(t, sharded[rankCount-1]) != text {
		t.Errorf("a fit on %d ranks gives another model, or the errors %v", rankCount, errs)
	}
	m, err := molf.ReadModel(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	// measurePoint returns the relative error, and the relative width of the 90% interval.
	measurePoint := func(point []float64) (relativeError, width float64) {
		out, low, high := make([]float64, 1), make([]float64, 1), make([]float64, 1)
		if err := errors.Join(m.Predict(out, point), m.Interval(low, high, point, 0.9)); err != nil {
			t.Fatal(err)
		}
		return math.Abs(out[0]/computeDeflection(point[0], point[1]) - 1), (high[0] - low[0]) / out[0]
	}
	var widthAtRuns, widthBetween, widthBeyond float64
	for i, run := range runs {
		other := runs[(i+1)%len(runs)]
		_, atRun := measurePoint(run)
		relativeError, between := measurePoint([]float64{(run[0] + other[0]) / 2, other[1]})
		_, beyond := measurePoint([]float64{12, run[1]})
		if widthAtRuns, widthBetween, widthBeyond = widthAtRuns+atRun, widthBetween+between, widthBeyond+beyond; !(relativeError < 0.002) {
			t.Errorf("after run %d the relative error is %g, expected under 0.002", i, relativeError)
		}
	}
	if !(widthAtRuns < widthBetween && 5*widthBetween < widthBeyond) {
		t.Errorf("the total widths at, between and beyond the runs are %g, %g and %g, expected to increase", widthAtRuns, widthBetween, widthBeyond)
	}
}
