package molf_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/molf-nn/molf"
)

func TestInitRecalibrates(t *testing.T) {
	drifted := generateFixture("y,c,b,a", 60, 9, func(_ int, r *rand.Rand) []any {
		a, b, c := sampleUniform(r), sampleUniform(r), sampleUniform(r)
		return []any{40 + 1.5*computeWave(a, b, c), c, b, a}
	})
	first, _ := mustFit(t, generateWaveFixture(400, 0.01).readDataset(t), molf.Options{Hidden: []int{8}})
	before := serializeModel(t, first)
	for _, o := range []molf.Options{{Init: first, OutputOnly: true}, {Init: first}, {Init: first, Plain: true, Iterations: 10}} {
		m, summary := mustFit(t, molf.Dataset{Table: drifted.readTable(t)}, o)
		got := []float64{0}
		if err := m.Predict(got, []float64{0.3, -0.5, 0.2}); err != nil || math.Abs(got[0]-40-1.5*computeWave(0.3, -0.5, 0.2)) > 0.1 {
			t.Errorf("output only %v, plain %v: predicted %v (%v) with E = %v", o.OutputOnly, o.Plain, got, err, summary.TrainMSE)
		}
	}
	if serializeModel(t, first) != before {
		t.Error("the first model changed")
	}
}

func TestOutputOnlyPreservesHiddenWeights(t *testing.T) {
	getHiddenWeights := func(m *molf.Model) []float64 {
		var file struct{ Networks []struct{ Weights []float64 } }
		if err := json.Unmarshal([]byte(serializeModel(t, m)), &file); err != nil {
			t.Fatal(err)
		}
		return file.Networks[0].Weights[:5*(1+3)]
	}
	first, before := mustFit(t, generateWaveFixture(100, 0.01).readDataset(t), plainOptions)
	for _, plain := range []bool{false, true} {
		m, after := mustFit(t, generateWaveFixture(200, 0.01).readDataset(t), molf.Options{Init: first, OutputOnly: true, Plain: plain})
		if !slices.Equal(getHiddenWeights(m), getHiddenWeights(first)) || after.TrainMSE > 3*before.TrainMSE {
			t.Errorf("plain %v: the hidden units moved, or E went from %v to %v", plain, before.TrainMSE, after.TrainMSE)
		}
	}
}

// Fewer rows than output weights must correct an offset, and preserve the fitted function.
func TestWarmStartCorrectsOffsetFromFewRows(t *testing.T) {
	generateShifted := func(rows int, seed uint64) molf.Dataset {
		return generateFixture("a,b,c,y", rows, seed, func(_ int, r *rand.Rand) []any {
			a, b, c := sampleUniform(r), sampleUniform(r), sampleUniform(r)
			return []any{a, b, c, 2 + computeWave(a, b, c) + 0.01*r.NormFloat64()}
		}).readDataset(t)
	}
	first, _ := mustFit(t, generateWaveFixture(400, 0.01).readDataset(t), molf.Options{Hidden: []int{8}})
	for _, rows := range []int{1, 3, 8} {
		for _, outputOnly := range []bool{true, false} {
			m, _ := mustFit(t, generateShifted(rows, 3), molf.Options{Init: first, OutputOnly: outputOnly})
			if e, err := molf.Evaluate(t.Context(), m, generateShifted(200, 4), molf.Options{}); err != nil || e.Targets[0].RMSE > 0.1 {
				t.Errorf("%d rows, output only %v: %v, an RMSE of %.3g", rows, outputOnly, err, e.Targets[0].RMSE)
			}
		}
	}
}

func TestEveryFunctionSupportsWarmStart(t *testing.T) {
	series, _, _ := generateOvenFixture(6, 40, 0.1)
	for name, d := range map[string]molf.Dataset{
		"numbers": generateWaveFixture(200, 0.05).readDataset(t), "classes": generateClassFixture(200, 1).readDataset(t), "lags": buildOvenDataset(series.readTable(t)),
	} {
		first, before := mustFit(t, d, smallOptions)
		for _, o := range []molf.Options{{Iterations: 5}, {OutputOnly: true}, {Plain: true, Iterations: 5}, {Method: "lbfgs", Iterations: 5}} {
			o.Init = first
			_, after := mustFit(t, molf.Dataset{Table: d.Table}, o)
			if folds := mustCrossValidate(t, d, 3, o); after.TrainMSE > 2*before.TrainMSE || folds.TrainMSE > 2*before.TrainMSE {
				t.Errorf("%s, %+v: E went from %v to %v, and %v in folds", name, o, before.TrainMSE, after.TrainMSE, folds.TrainMSE)
			}
		}
		if _, err := molf.Compare(t.Context(), d, []string{"lm", "adam"}, 1, molf.Options{Init: first, Iterations: 2}); err != nil {
			t.Error(name, err)
		}
	}
}

func assertRMSEAtMost(t *testing.T, description string, m *molf.Model, rows csvFixture, limit float64) {
	t.Helper()
	e, err := molf.Evaluate(t.Context(), m, rows.readDataset(t), molf.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if !(e.Targets[0].RMSE <= limit) {
		t.Errorf("%s: the RMSE is %.3g, expected at most %g", description, e.Targets[0].RMSE, limit)
	}
}

func TestWarmStartLearnsNewCategoryAndKeepsKnownOnes(t *testing.T) {
	generateRows := func(levels string, seed uint64) csvFixture {
		return generateFixture("k,a,y", 90, seed, func(i int, r *rand.Rand) []any {
			level, a := levels[i%len(levels):][:1], sampleUniform(r)
			return []any{level, a, a + map[string]float64{"B": 0, "C": 10, "D": 1}[level] + 0.01*r.NormFloat64()}
		})
	}
	first, _ := mustFit(t, generateRows("BD", 1).readDataset(t), smallOptions)
	for _, levels := range []string{"BCD", "C"} {
		for _, o := range []molf.Options{{Effort: 0.05}, {Iterations: 15}, {OutputOnly: true}} {
			o.Init = first
			m, _ := mustFit(t, generateRows(levels, 2).readDataset(t), o)
			assertRMSEAtMost(t, fmt.Sprintf("categories %s, %+v", levels, o), m, generateRows("BCD", 3), 0.05)
		}
	}
}

func TestWarmStartLearnsNewClass(t *testing.T) {
	for _, labels := range [][]string{{"b", "c", "a"}, {"10", "30", "20"}} {
		generateRows := func(classCount int, seed uint64) molf.Dataset {
			return generateFixture("x,y", 90, seed, func(i int, r *rand.Rand) []any {
				return []any{float64(i%classCount) + 0.1*r.NormFloat64(), labels[i%classCount]}
			}).readDataset(t)
		}
		first, _ := mustFit(t, generateRows(2, 1), molf.Options{Hidden: []int{3}, Iterations: 15, Task: molf.TaskClassify})
		m, _ := mustFit(t, generateRows(3, 2), molf.Options{Init: first, Iterations: 30})
		if e, err := molf.Evaluate(t.Context(), m, generateRows(3, 3), molf.Options{}); err != nil || e.Targets[0].Classes.ErrorRate > 0.03 {
			t.Errorf("classes %v: error %v and scores %+v, expected an error rate of at most 0.03", labels, err, e)
		}
	}
}

func TestWarmStartLearnsInputsFarOutsideOriginalRange(t *testing.T) {
	generateRows := func(low, high float64, seed uint64) csvFixture {
		return generateFixture("x,y", 100, seed, func(_ int, r *rand.Rand) []any {
			x := low + (high-low)*r.Float64()
			return []any{x, math.Sin(x/10) + 0.01*r.NormFloat64()}
		})
	}
	first, _ := mustFit(t, generateRows(0, 2, 1).readDataset(t), smallOptions)
	for _, low := range []float64{0, 50} {
		m, _ := mustFit(t, generateRows(low, 100, 2).readDataset(t), molf.Options{Init: first, Effort: 0.05})
		assertRMSEAtMost(t, fmt.Sprintf("x from %g", low), m, generateRows(low+2, 98, 3), 0.03)
	}
}

// The new rows lie on one line through the inputs, so they cannot determine the output layer.
func TestOutputOnlyShrinksTowardsGainAndOffset(t *testing.T) {
	first, _ := mustFit(t, generateWaveFixture(400, 0.01).readDataset(t), molf.Options{Hidden: []int{8}})
	for _, gain := range []float64{1, 1.3} {
		test := generateFixture("a,b,c,y", 200, 4, func(_ int, r *rand.Rand) []any {
			a, b, c := sampleUniform(r), sampleUniform(r), sampleUniform(r)
			return []any{a, b, c, 2 + gain*computeWave(a, b, c)}
		})
		for _, rowCount := range []int{2, 5, 60} {
			line := generateFixture("a,b,c,y", rowCount, 5, func(i int, r *rand.Rand) []any {
				a := 1.6*float64(i)/float64(rowCount-1) - 0.8
				return []any{a, 0.1, 0.1, 2 + gain*computeWave(a, 0.1, 0.1) + 0.01*r.NormFloat64()}
			})
			m, _ := mustFit(t, line.readDataset(t), molf.Options{Init: first, OutputOnly: true})
			assertRMSEAtMost(t, fmt.Sprintf("gain %g, %d rows", gain, rowCount), m, test, 0.03)
		}
	}
}
