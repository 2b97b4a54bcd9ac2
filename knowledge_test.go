package molf_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// generateSlopeFixture has y = computeWave(a, b, c) and its slopes, of which a tenth are missing.
func generateSlopeFixture(rowCount int) csvFixture {
	return generateFixture("a,b,c,y,y_slope_a,y_slope_b,y_slope_c", rowCount, 1, func(i int, r *rand.Rand) []any {
		a, b, c := sampleUniform(r), sampleUniform(r), sampleUniform(r)
		row := []any{a, b, c, computeWave(a, b, c), 2 * math.Cos(2*a), c + 0.7, b}
		if i%10 < 3 {
			row[4+i%10] = ""
		}
		return row
	})
}

func predictRow(t *testing.T, m *molf.Model, inputs ...float64) []float64 {
	t.Helper()
	results := make([]float64, len(m.Outputs()))
	if err := m.Predict(results, inputs); err != nil {
		t.Fatal(err)
	}
	return results
}

func computeWaveRMSE(t *testing.T, m *molf.Model) float64 {
	const pointCount = 200
	random, sum := rand.New(rand.NewPCG(5, 6)), 0.0
	for range pointCount {
		a, b, c := sampleUniform(random), sampleUniform(random), sampleUniform(random)
		sum += math.Pow(predictRow(t, m, a, b, c)[0]-computeWave(a, b, c), 2)
	}
	return math.Sqrt(sum / pointCount)
}

func TestSlopesLowerTheNetworksError(t *testing.T) {
	fixture, options := generateSlopeFixture(30), molf.Options{Hidden: []int{8}, Threads: 2}
	without, _ := mustFit(t, molf.Dataset{Table: fixture.readTable(t), Targets: []string{"y"}, Ignore: []string{"y_*"}}, options)
	with, _ := mustFit(t, molf.Dataset{Table: fixture.readTable(t), Targets: []string{"y*"}, Slopes: true}, options)
	if got, baseline := computeWaveRMSE(t, with), computeWaveRMSE(t, without); !(4*got < baseline) {
		t.Errorf("the RMSE is %g, expected under a quarter of %g", got, baseline)
	}
	options.Threads, options.Checkpoint, options.Resume = 1, filepath.Join(t.TempDir(), "state"), true
	shuffled := molf.Dataset{Table: fixture.shuffleRows().readTable(t), Targets: []string{"y"}, Slopes: true}
	for _, stage := range []string{"a new", "a resumed"} {
		if m, _ := mustFit(t, shuffled, options); serializeModel(t, m) != serializeModel(t, with) {
			t.Errorf("%s fit of shuffled rows on one thread gives another model", stage)
		}
	}
	shuffled.Ignore = []string{"y_slope_c"}
	_, _, err := molf.Fit(t.Context(), shuffled, options)
	assertErrorContains(t, err, "the slopes")
}

func TestSlopesLowerTheDefaultFitsError(t *testing.T) {
	// The offset makes the inputs positive, so that their transforms are fitted too.
	const offset = 3
	// No trend is exact for this function.
	computeTarget := func(a, b float64) float64 { return 50 * math.Log(3+a+b*math.Sin(2*a)) }
	fixture := generateFixture("a,b,y,y_slope_a,y_slope_b", 30, 1, func(_ int, r *rand.Rand) []any {
		a, b := sampleUniform(r), sampleUniform(r)
		y := computeTarget(a, b)
		derivative := 50 * math.Exp(-y/50)
		return []any{10 * (a + offset), b, y, derivative * (1 + 2*b*math.Cos(2*a)) / 10, derivative * math.Sin(2*a)}
	})
	computeRMSE := func(dataset molf.Dataset) (rmse float64) {
		dataset.Table, dataset.Targets = fixture.readTable(t), []string{"y"}
		m, _ := mustFit(t, dataset, molf.Options{})
		random := rand.New(rand.NewPCG(5, 6))
		for range 100 {
			a, b := sampleUniform(random), sampleUniform(random)
			prediction := predictRow(t, m, 10*(a+offset), b)
			rmse = math.Hypot(rmse, (prediction[0]-computeTarget(a, b))/10)
		}
		return rmse
	}
	if got, baseline := computeRMSE(molf.Dataset{Slopes: true}), computeRMSE(molf.Dataset{Ignore: []string{"y_*"}}); !(4*got < baseline) {
		t.Errorf("the RMSE is %g, expected under a quarter of %g", got, baseline)
	}
}

func TestWrongSlopesAreReported(t *testing.T) {
	fixture := generateFixture("a,y,y_slope_a", 20, 1, func(_ int, r *rand.Rand) []any {
		a := sampleUniform(r)
		return []any{a, math.Sin(3 * a), -9 * math.Cos(3*a)}
	})
	dataset := molf.Dataset{Table: fixture.readTable(t), Targets: []string{"y"}, Slopes: true}
	if _, summary := mustFit(t, dataset, molf.Options{Hidden: []int{4}}); !strings.Contains(strings.Join(summary.Notes, ""), "the slopes raise the RMSE") {
		t.Errorf("the notes are %q, expected one on the slopes", summary.Notes)
	}
}

func TestFinalNetworksKeepTheWeightOfNoisySlopes(t *testing.T) {
	// Ordered rows have one fold, so the networks continue on all rows.
	fixture := generateFixture("a,y,y_slope_a", 300, 1, func(_ int, r *rand.Rand) []any {
		a := sampleUniform(r)
		return []any{a, math.Sin(3*a) + 0.01*r.NormFloat64(), 3*math.Cos(3*a) + 10*r.NormFloat64()}
	})
	dataset := molf.Dataset{Table: fixture.readTable(t), Targets: []string{"y"}, Slopes: true, Ordered: true}
	if _, summary := mustFit(t, dataset, molf.Options{Hidden: []int{6}, Iterations: 60}); summary.Targets[0].Train.RMSE > 0.012 {
		t.Errorf("the RMSE is %g, expected about 0.01", summary.Targets[0].Train.RMSE)
	}
}

func TestMonotoneInputsHoldEverywhere(t *testing.T) {
	// The wave increases in a only in part of its range, and decreases in b in almost none.
	dataset := generateWaveFixture(80, 0.02).readDataset(t)
	inputs := dataset.Table.Names()
	dataset.Increasing, dataset.Decreasing = inputs[:1], inputs[1:2]
	for _, hidden := range [][]int{nil, {}, {5, 4, 3}} {
		m, summary := mustFit(t, dataset, molf.Options{Hidden: hidden, Iterations: 30})
		if !slices.ContainsFunc(summary.Notes, func(note string) bool { return strings.Contains(note, `is decreasing in "`+inputs[1]) }) {
			t.Errorf("hidden %v: the notes are %q, expected one on the conflict", hidden, summary.Notes)
		}
		random := rand.New(rand.NewPCG(3, 4))
		for i := range 4000 {
			scale := math.Pow(10, float64(i%5))
			row := []float64{scale * sampleUniform(random), scale * sampleUniform(random), scale * sampleUniform(random)}
			before := predictRow(t, m, row...)
			row[i%2] += float64(1-i%2*2) * scale * random.Float64()
			if after := predictRow(t, m, row...); after[0] < before[0]-1e-12 {
				t.Fatalf("hidden %v: the prediction falls from %g to %g at %v", hidden, before[0], after[0], row)
			}
		}
		stored, err := molf.ReadModel(strings.NewReader(serializeModel(t, m)))
		if err != nil {
			t.Fatal(err)
		}
		_, _, err = molf.Fit(t.Context(), molf.Dataset{Table: dataset.Table}, molf.Options{Init: stored})
		assertErrorContains(t, err, "Init is monotone in")
	}
}

func TestConsistentMonotoneDataIsFittedWithoutConflict(t *testing.T) {
	dataset := generateFixture("a,b,y", 100, 1, func(_ int, r *rand.Rand) []any {
		a, b := sampleUniform(r), sampleUniform(r)
		return []any{a, b, math.Exp(a) + math.Cos(3*b) + 0.05*r.NormFloat64()}
	}).readDataset(t)
	dataset.Increasing = []string{"a"}
	if _, summary := mustFit(t, dataset, molf.Options{Hidden: []int{8}}); len(summary.Notes) > 0 || summary.Targets[0].HeldOut.RMSE > 0.065 {
		t.Errorf("the notes are %q and the RMSE is %g, expected none and about 0.05", summary.Notes, summary.Targets[0].HeldOut.RMSE)
	}
}

func TestShardedKnowledgeFitMatchesSingleProcessFit(t *testing.T) {
	fixture, options := generateSlopeFixture(60), molf.Options{Hidden: []int{4}, Iterations: 5}
	buildDataset := func(rows *table.Table) molf.Dataset {
		return molf.Dataset{Table: rows, Targets: []string{"y"}, Slopes: true, Increasing: []string{"a"}}
	}
	_, expected := mustFit(t, buildDataset(fixture.readTable(t)), options)
	_, got, errs := fitSharded(t, fixture, buildDataset, options)
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	assertClose(t, "E", got.TrainMSE, expected.TrainMSE, 1e-6)
}

func TestInvalidKnowledgeIsRejected(t *testing.T) {
	rows := generateFixture("a,kind,y,y_slope_a,y_slope_z,y_slope_kind,w_slope_a", 20, 1, func(i int, r *rand.Rand) []any {
		return []any{r.Float64(), []string{"p", "q"}[i%2], r.Float64(), 1, 1, 1, 1}
	}).readTable(t)
	for expected, c := range map[string]struct {
		molf.Dataset
		molf.Options
	}{
		`names "z", which is not an input`:  {Slopes: true},
		`names "w", which is not a target`:  {Slopes: true, Ignore: []string{"y_*"}},
		`input "kind" of a slope`:           {Slopes: true, Ignore: []string{"*_z"}},
		"but there is none":                 {Slopes: true, Ignore: []string{"*slope*"}},
		`monotone column "kind" must hold`:  {Increasing: []string{"kind"}},
		"must be an input, but it is a tar": {Decreasing: []string{"y"}},
		"both increasing and decreasing":    {Increasing: []string{"a"}, Decreasing: []string{"a"}},
		"combined with Plain":               {Increasing: []string{"a"}, Plain: true},
		`combined with Method "lm"`:         {Increasing: []string{"a"}, Method: "lm"},
		"combined with classes":             {Increasing: []string{"a"}, Task: molf.TaskClassify},
	} {
		c.Table, c.Targets = rows, []string{"y"}
		_, _, err := molf.Fit(t.Context(), c.Dataset, c.Options)
		assertErrorContains(t, err, expected)
	}
}

// Every other row has another function, and a negligible weight.
func TestWeightsApplyWithSlopesMonotoneInputsAndFields(t *testing.T) {
	t.Parallel()
	const fieldSize = 50
	computeOutput := func(a, b float64, j int) float64 { return math.Exp(a/2) + b*b*math.Cos(float64(j)/20) }
	header := "a,b,w,y0_slope_a,y0_slope_b"
	for j := range fieldSize {
		header += fmt.Sprint(",y", j)
	}
	rows := generateFixture(header, 80, 1, func(i int, r *rand.Rand) []any {
		a, b, gain := sampleUniform(r), sampleUniform(r), float64(1+i%2)
		row := []any{a, b, []float64{1, 1e-9}[i%2], gain * math.Exp(a/2) / 2, gain * 2 * b}
		for j := range fieldSize {
			row = append(row, gain*computeOutput(a, b, j))
		}
		return row
	}).readTable(t)
	single, network := []string{"y0"}, molf.Options{Hidden: []int{6}, Threads: 1}
	for _, c := range []struct {
		name    string
		dataset molf.Dataset
		options molf.Options
	}{
		{"slopes of a network", molf.Dataset{Targets: single, Slopes: true}, network},
		{"slopes of a process", molf.Dataset{Targets: single, Slopes: true}, molf.Options{Threads: 1}},
		{"monotone input", molf.Dataset{Targets: single, Increasing: []string{"a"}}, network},
		{"field", molf.Dataset{Targets: []string{"y?", "y??"}}, network},
	} {
		if c.dataset.Table, c.dataset.Weight = rows, "w"; !c.dataset.Slopes {
			c.dataset.Ignore = []string{"y0_*"}
		}
		if len(c.dataset.Targets) == 1 {
			c.dataset.Ignore = append(c.dataset.Ignore, "y?", "y??")
		}
		m, _ := mustFit(t, c.dataset, c.options)
		for j, got := range predictRow(t, m, 0.3, -0.4) {
			if expected := computeOutput(0.3, -0.4, j); !(math.Abs(got-expected) < 0.01) {
				t.Fatalf("%s: y%d is %g, expected %g", c.name, j, got, expected)
			}
		}
	}
}
