package molf_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// TestMain makes the property tests repeatable, unless -rapid.seed is given.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// generateMissingTargetFixture has weights and two targets of very different scales, one with missing values.
func generateMissingTargetFixture() csvFixture {
	return generateFixture("a,b,w,y,z", 300, 2, func(i int, r *rand.Rand) []any {
		a, b := sampleUniform(r), sampleUniform(r)
		var z any = 5000 + 100*a*b
		if i%7 == 0 {
			z = ""
		}
		return []any{a, b, 0.5 + r.Float64(), computeWave(a, b, a) + 0.1*r.NormFloat64(), z}
	})
}

func TestSummaryAgreesWithPredictions(t *testing.T) {
	d := molf.Dataset{Table: generateMissingTargetFixture().readTable(t), Targets: []string{"y", "z"}, Weight: "w"}
	m, summary := mustFit(t, d, plainOptions)
	weights, _ := d.Table.Values(2)
	var e, total float64
	for j, predicted := range predictValues(t, m, d.Table) {
		all, _ := d.Table.Values(3 + j)
		var actual, residuals, squares, w []float64
		for i, v := range all {
			if j == 0 {
				total += weights[i]
			}
			if residual := math.Abs(predicted[i] - v); !math.IsNaN(v) {
				actual, residuals, squares, w = append(actual, v), append(residuals, residual), append(squares, residual*residual), append(w, weights[i])
				e += weights[i] * residual * residual
			}
		}
		got := summary.Targets[j].Train
		assertClose(t, "the RMSE", got.RMSE, math.Sqrt(stat.Mean(squares, w)), 1e-9)
		assertClose(t, "the MAE", got.MAE, stat.Mean(residuals, w), 1e-9)
		assertClose(t, "the largest error", got.MaxError, slices.Max(residuals), 1e-9)
		assertClose(t, "the deviation", got.StdDev, stat.PopStdDev(actual, w), 1e-9)
		assertClose(t, "R²", got.R2, 1-stat.Mean(squares, w)/stat.PopVariance(actual, w), 1e-9)
		if got.Rows != len(actual) {
			t.Errorf("%d rows are scored, expected %d", got.Rows, len(actual))
		}
	}
	assertClose(t, "E", summary.TrainMSE, e/total, 1e-9)
	assertClose(t, "the last E of the history", summary.History[len(summary.History)-1].TrainMSE, e/total, 1e-5)
	evaluation, err := molf.Evaluate(t.Context(), m, d, molf.Options{})
	if err != nil {
		t.Fatal(err)
	}
	assertClose(t, "the evaluated E", evaluation.MSE, e/total, 1e-9)
}

func TestGoalIsInTheTargetsUnits(t *testing.T) {
	d := molf.Dataset{Table: generateMissingTargetFixture().readTable(t), Targets: []string{"y", "z"}, Ignore: []string{"w"}}
	_, summary := mustFit(t, d, molf.Options{Plain: true, Hidden: []int{8}, Method: "lbfgs", Goal: 2})
	if n := len(summary.History); summary.Stop != molf.StopGoal || summary.TrainMSE > 2 || n > 1 && summary.History[n-2].TrainMSE <= 2 {
		t.Errorf("stopped for %q at E = %v after %d iterations", summary.Stop, summary.TrainMSE, n)
	}
}

func TestWeightsEqualRepeatedAndDeletedRows(t *testing.T) {
	base := generateWaveFixture(150, 0.05)
	weighted, repeated := csvFixture{base[0] + ",w"}, csvFixture{base[0]}
	for i, line := range base[1:] {
		weighted, repeated = append(weighted, formatCSVLine(line, i%3)), append(repeated, slices.Repeat([]string{line}, i%3)...)
	}
	weighted = append(weighted, "1e9,1e9,1e9,1e9,0")
	for _, o := range []molf.Options{{Iterations: 8}, plainOptions} {
		d := weighted.readDataset(t)
		d.Weight = "w"
		got, gotSummary := mustFit(t, d, o)
		expected, expectedSummary := mustFit(t, repeated.shuffleRows().readDataset(t), o)
		if rows := base.readTable(t); !slices.Equal(predictValues(t, got, rows)[0], predictValues(t, expected, rows)[0]) {
			t.Errorf("plain %v: the models differ", o.Plain)
		}
		assertClose(t, "E", gotSummary.TrainMSE, expectedSummary.TrainMSE, 1e-9)
		if len(gotSummary.Notes) != 1 || !strings.Contains(gotSummary.Notes[0], "51 of 151") {
			t.Errorf("the notes are %q", gotSummary.Notes)
		}
	}
}

func TestModelIgnoresThreadsMemoryAndRowOrder(t *testing.T) {
	rows := generateWaveFixture(9000, 0.05)
	for _, o := range []molf.Options{smallOptions, plainOptions} {
		o.Threads, o.Iterations = 1, 4
		m, _ := mustFit(t, rows.readDataset(t), o)
		expected := serializeModel(t, m)

		o.Threads = 2
		if m, _ = mustFit(t, rows.readDataset(t), o); serializeModel(t, m) != expected {
			t.Errorf("plain %v: 2 threads give another model", o.Plain)
		}
		o.Threads = 8
		if m, _ = mustFit(t, rows.shuffleRows().readDataset(t), o); serializeModel(t, m) != expected {
			t.Errorf("plain %v: shuffled rows on 8 threads give another model", o.Plain)
		}
		spilled, err := table.Read(t.Context(), table.Options{Memory: 1}, rows.writeFile(t))
		if err != nil || spilled.Spilled() == 0 {
			t.Fatalf("the table is not on disk: %v", err)
		}
		o.Threads, o.Memory = 2, 12<<20
		if m, _ = mustFit(t, molf.Dataset{Table: spilled, Targets: []string{"y"}}, o); serializeModel(t, m) != expected {
			t.Errorf("plain %v: rows on disk give another model", o.Plain)
		}
		spilled.Close()
	}
}

// With rows of 120 values, training sorts 8,448 of them at a time.
func TestLargeTablesOnDiskGiveTheSameModel(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	rows := csvFixture{"kind,y"}
	for range 12000 {
		kind := r.IntN(120)
		rows = append(rows, formatCSVLine(fmt.Sprint("k", kind), float64(kind%7)+r.NormFloat64()))
	}
	o := molf.Options{Plain: true, Hidden: []int{}, Threads: 1}
	expected, summary := mustFit(t, rows.readDataset(t), o)
	assertClose(t, "E", summary.TrainMSE, 1, 0.05)
	spilled, err := table.Read(t.Context(), table.Options{Memory: 1}, rows.writeFile(t))
	if err != nil {
		t.Fatal(err)
	}
	defer spilled.Close()
	o.Threads, o.Memory = 3, 24<<20
	if got, _ := mustFit(t, buildDatasetWithTargetY(spilled), o); serializeModel(t, got) != serializeModel(t, expected) {
		t.Error("the models differ")
	}
}

// Each target's linear model must be the least-squares fit of the rows that have it.
func TestRowsWithSomeMissingTargetsAreUsed(t *testing.T) {
	var xs, ys [2][]float64
	rows := generateFixture("x,y,z", 60, 5, func(i int, r *rand.Rand) []any {
		x := sampleUniform(r)
		cells := []any{x, "", ""}
		for j := range 2 {
			if y := float64(j+1)*x + r.NormFloat64(); i%3 != j {
				cells[1+j], xs[j], ys[j] = y, append(xs[j], x), append(ys[j], y)
			}
		}
		return cells
	})
	m, summary := mustFit(t, molf.Dataset{Table: append(rows, "0.5,,").readTable(t), Targets: []string{"y", "z"}}, linearOptions)
	got := predictValues(t, m, csvFixture{"x", "1"}.readTable(t))
	for j := range 2 {
		intercept, slope := stat.LinearRegression(xs[j], ys[j], nil, false)
		assertClose(t, "a prediction", got[j][0], intercept+slope, 1e-6)
	}
	if summary.Rows != 60 {
		t.Errorf("%d rows were used", summary.Rows)
	}
}

func TestCallersSlicesAreNeitherChangedNorKept(t *testing.T) {
	type callArguments struct {
		x, y                     [][]float64
		targets, ignore, methods []string
		lags                     []molf.Lag
		hidden                   []int
	}
	buildArguments := func() callArguments {
		g := callArguments{
			targets: []string{"y2", "Y1"}, ignore: []string{"x3"}, methods: []string{"lm", "cg"}, hidden: []int{3},
			lags: []molf.Lag{{Column: "y2", From: 2, To: 3}, {Column: "y1", From: 1, To: 1}},
		}
		r := rand.New(rand.NewPCG(1, 1))
		for range 80 {
			g.x, g.y = append(g.x, []float64{sampleUniform(r), 9 + sampleUniform(r), 0}), append(g.y, []float64{sampleUniform(r), sampleUniform(r)})
		}
		return g
	}
	g := buildArguments()
	d, err := molf.FromRows(g.x, g.y)
	d.Targets, d.Ignore, d.Lags = g.targets, g.ignore, g.lags
	o := molf.Options{Hidden: g.hidden, Iterations: 3}
	m, summary := mustFit(t, d, o)
	_, foldsErr := molf.CrossValidate(t.Context(), d, 2, o)
	_, runsErr := molf.Compare(t.Context(), d, g.methods, 1, o)
	_, scoreErr := molf.Evaluate(t.Context(), m, d, o)
	if err := errors.Join(err, foldsErr, runsErr, scoreErr); err != nil || !reflect.DeepEqual(g, buildArguments()) {
		t.Fatalf("%v, or the arguments changed", err)
	}
	expected := serializeModel(t, m)
	g.hidden[0], g.x[5][0] = 99, 99
	clear(summary.Hidden)
	again, _ := mustFit(t, d, molf.Options{Hidden: []int{3}, Iterations: 3})
	if serializeModel(t, m) != expected || serializeModel(t, again) != expected {
		t.Error("the model or the table changed afterwards")
	}
}

func TestInspectNeedsNoTarget(t *testing.T) {
	rows := csvFixture{"a,same,kind", "1,2,p", "2,2,q", "4,2,p", "8,2,q"}.readTable(t)
	for target, expected := range map[string][]string{"": {"input", "unused", "input"}, "kind": {"input", "unused", "target"}} {
		columns, err := molf.Inspect(t.Context(), molf.Dataset{Table: rows, Targets: strings.Fields(target)}, molf.Options{})
		var roles []string
		for _, c := range columns {
			roles = append(roles, c.Role)
		}
		if err != nil || !slices.Equal(roles, expected) {
			t.Errorf("with the target %q the roles are %q (%v)", target, roles, err)
		}
	}
}

func TestHeldOutAndLinearErrorsMatchTheory(t *testing.T) {
	_, summary := mustFit(t, generateWaveFixture(1000, 0.1).readDataset(t), molf.Options{Hidden: []int{8}})
	y := summary.Targets[0]
	assertClose(t, "the held-out RMSE", y.HeldOut.RMSE, 0.1, 0.2)
	// A linear model omits b·c, of variance 1/9, and 0.026 of the sine.
	assertClose(t, "the linear RMSE", y.Linear.RMSE, math.Sqrt(1.0/9+0.026+0.01), 0.2)
	if y.HeldOut.Rows != y.Linear.Rows || len(y.Sample) != y.HeldOut.Rows {
		t.Errorf("%d rows held out, %d scored for the linear baseline and %d plotted", y.HeldOut.Rows, y.Linear.Rows, len(y.Sample))
	}
}

func TestImportanceEqualsVarianceFraction(t *testing.T) {
	rows := generateFixture("irrelevant,minor,major,y", 1500, 3, func(_ int, r *rand.Rand) []any {
		irrelevant, minor, major := sampleUniform(r), sampleUniform(r), sampleUniform(r)
		return []any{irrelevant, 1000 * minor, major, minor + 3*major}
	})
	_, summary := mustFit(t, rows.readDataset(t), smallOptions)
	for i, expected := range []molf.Importance{{Name: "major", Share: 0.9}, {Name: "minor", Share: 0.1}, {Name: "irrelevant"}} {
		if got := summary.Importance[i]; got.Name != expected.Name || math.Abs(got.Share-expected.Share) > 0.02 {
			t.Errorf("rank %d has %v, expected %v", i+1, got, expected)
		}
	}
}

func generateClassFixture(rows int, seed uint64) csvFixture {
	return generateFixture("a,b,y", rows, seed, func(i int, r *rand.Rand) []any {
		a, b := sampleUniform(r), sampleUniform(r)
		switch {
		case i%50 == 0:
			return []any{3 + a/10, b / 10, "rare"}
		case a*b+0.05*r.NormFloat64() > 0:
			return []any{a, b, "same"}
		}
		return []any{a, b, "other"}
	})
}

func TestClassScores(t *testing.T) {
	m, summary := mustFit(t, generateClassFixture(400, 1).readDataset(t), molf.Options{Hidden: []int{6}})
	if y := summary.Targets[0]; summary.Task != molf.TaskClassify || y.HeldOut.Classes.ErrorRate > 0.2 || y.Linear.Classes.ErrorRate < 0.25 {
		t.Errorf("task %q: %v held out, and %v for a linear model", summary.Task, y.HeldOut.Classes, y.Linear.Classes)
	}
	rows := append(generateClassFixture(500, 2), "0.5,0.5,novel")
	d := rows.readDataset(t)
	e, err := molf.Evaluate(t.Context(), m, d, molf.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p, _ := m.PredictTable(d.Table, molf.PredictOptions{})
	var misclassifiedCount, loss float64
	for i, line := range rows[1:] {
		actual, truth := line[strings.LastIndex(line, ",")+1:], 0.0
		if c := slices.Index(m.Classes(), actual); c >= 0 {
			truth = p.Values[c][i]
		}
		if loss -= math.Log(max(truth, 1e-15)); p.Labels[i] != actual {
			misclassifiedCount++
		}
	}
	got := e.Targets[0].Classes
	assertClose(t, "the error rate", got.ErrorRate, misclassifiedCount/501, 1e-12)
	assertClose(t, "the log loss", got.LogLoss, loss/501, 1e-9)
	if len(got.Labels) != 4 || got.Labels[1] != "rare" || got.Confusion[1][1] != 10 || got.Confusion[3][2] != 1 {
		t.Errorf("the confusion of %q is %v", got.Labels, got.Confusion)
	}
}

func TestCancellationKeepsTheBestModel(t *testing.T) {
	d := generateWaveFixture(300, 0.01).readDataset(t)
	for _, plain := range []bool{true, false} {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		o := molf.Options{Plain: plain, Hidden: []int{8}, Progress: func(molf.Progress) {
			if calls++; calls == 5 {
				cancel()
			}
		}}
		m, summary, err := molf.Fit(ctx, d, o)
		if err != nil || m == nil || summary.Stop != molf.StopInterrupted || summary.Targets[0].Train.R2 < 0.7 {
			t.Fatalf("plain %v: %v, %+v", plain, err, summary)
		}
		if _, _, err := molf.Fit(ctx, d, o); !errors.Is(err, context.Canceled) {
			t.Errorf("a fit that was cancelled beforehand gave %v", err)
		}
		cancel()
	}
}

func TestInvalidCallsAreRejected(t *testing.T) {
	rows := csvFixture{"a,w,text,y", "1,1,p,2", "2,-1,q,3", "3,1,p,5", "4,1,q,4"}.readTable(t)
	y, closed := []string{"y"}, generateWaveFixture(9, 0).readTable(t)
	closed.Close()
	for _, c := range []struct {
		d         molf.Dataset
		o         molf.Options
		usage     bool
		substring string
	}{
		{molf.Dataset{}, molf.Options{}, true, "no table"},
		{molf.Dataset{Table: rows}, molf.Options{}, true, "no target"},
		{molf.Dataset{Table: rows, Targets: []string{"y", "Y"}}, molf.Options{}, true, "twice"},
		{molf.Dataset{Table: rows, Targets: y, Ignore: y}, molf.Options{}, true, "both"},
		{molf.Dataset{Table: rows, Targets: y, Lags: []molf.Lag{{Column: "y", To: 1}}}, molf.Options{}, true, "start at 1"},
		{molf.Dataset{Table: rows, Targets: y, Lags: []molf.Lag{{Column: "a", From: 2, To: 1}}}, molf.Options{}, true, "From <= To"},
		{molf.Dataset{Table: rows, Targets: y, Lags: []molf.Lag{{Column: "a", To: math.MaxInt}}}, molf.Options{}, true, "more than"},
		{molf.Dataset{Table: closed, Targets: y}, molf.Options{}, true, "closed"},
		{molf.Dataset{Table: new(table.Table), Targets: y}, molf.Options{}, false, "no column"},
		{molf.Dataset{Table: rows, Targets: y}, molf.Options{Threads: 1 << 30}, true, "Threads must be from 0 to 4096, got 1073741824"},
		{molf.Dataset{Table: rows, Targets: y}, molf.Options{Method: "magic"}, true, "adapt-molf"},
		{molf.Dataset{Table: rows, Targets: y}, molf.Options{Task: "guess"}, true, "guess"},
		{molf.Dataset{Table: rows, Targets: y}, molf.Options{Resume: true}, true, "checkpoint"},
		{molf.Dataset{Table: rows, Targets: y}, molf.Options{Init: new(molf.Model)}, true, "neither"},
		{molf.Dataset{Table: rows, Targets: y}, molf.Options{Horizon: 5}, true, "lags"},
		{molf.Dataset{Table: rows, Targets: y}, molf.Options{Threads: -1}, true, "got -1"},
		{molf.Dataset{Table: rows, Targets: []string{"rain"}}, molf.Options{}, false, `"text"`},
		{molf.Dataset{Table: rows, Targets: y, Weight: "w"}, molf.Options{}, false, `line 3, column "w"`},
		{molf.Dataset{Table: rows, Targets: y, Weight: "text"}, molf.Options{}, false, "numbers"},
		{molf.Dataset{Table: rows, Targets: y, Ignore: []string{"a", "w", "text"}}, molf.Options{}, false, "no input"},
		{molf.Dataset{Table: rows, Targets: []string{"text"}}, molf.Options{Task: molf.TaskRegress}, false, "classified"},
		{molf.Dataset{Table: rows, Targets: y, Lags: []molf.Lag{{Column: "y", From: 1, To: 9}}}, molf.Options{}, false, "more rows"},
	} {
		_, _, err := molf.Fit(t.Context(), c.d, c.o)
		if assertErrorContains(t, err, c.substring); errors.Is(err, molf.ErrUsage) != c.usage {
			t.Errorf("%v: expected errors.Is(err, ErrUsage) to be %v", err, c.usage)
		}
	}
	_, err := molf.FromRows([][]float64{{1, 2}, {3}}, [][]float64{{1}, {2, 3}})
	assertErrorContains(t, err, "row 2")
}

func TestEdgeCaseTablesFitOrReturnAnError(t *testing.T) {
	cell := rapid.OneOf(
		rapid.SampledFrom([]float64{0, 1, 2, 2, math.NaN(), 1e-300, 1e150, -1e300}),
		rapid.Float64Range(-3, 3), rapid.Float64Range(0, 1),
	)
	rapid.Check(t, func(t *rapid.T) {
		cells := rapid.SliceOfN(rapid.SliceOfN(cell, 4, 4), 0, 25).Draw(t, "rows")
		rows, err := table.FromRows([]string{"a", "b", "c", "y"}, cells)
		if err != nil {
			t.Fatal(err)
		}
		d := rapid.SampledFrom([]molf.Dataset{
			{}, {}, {Targets: []string{"c"}}, {Group: "c"}, {Ordered: true}, {Weight: "c"}, {Ordered: true, Group: "c"},
			{Lags: []molf.Lag{{Column: "y", From: 1, To: 2}}},
		}).Draw(t, "dataset")
		d.Table, d.Targets = rows, slices.Concat(d.Targets, []string{"y"})
		o := rapid.SampledFrom([]molf.Options{{Iterations: 3}, plainOptions, {Plain: true, Iterations: 3}, {Task: molf.TaskClassify, Iterations: 3}}).Draw(t, "options")
		var results []any
		if m, summary, err := molf.Fit(t.Context(), d, o); err == nil {
			var file strings.Builder
			if err := m.Write(&file); err != nil {
				t.Fatal(err)
			}
			if _, err := molf.ReadModel(strings.NewReader(file.String())); err != nil {
				t.Fatal(err)
			}
			results = append(results, summary)
		}
		if validation, err := molf.CrossValidate(t.Context(), d, 3, o); err == nil {
			results = append(results, validation)
		}
		if _, err := json.Marshal(results); err != nil {
			t.Fatalf("%v in %+v", err, results)
		}
	})
}
