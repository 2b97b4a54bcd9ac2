package molf_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

func mustCrossValidate(t *testing.T, d molf.Dataset, folds int, o molf.Options) *molf.CrossValidation {
	t.Helper()
	v, err := molf.CrossValidate(t.Context(), d, folds, o)
	if err != nil {
		t.Fatal(err)
	}
	v.Seconds = 0
	for i := range v.Folds {
		v.Folds[i].Seconds = 0
	}
	return v
}

func listFoldSizes(v *molf.CrossValidation) (sizes [][2]int) {
	for _, f := range v.Folds {
		sizes = append(sizes, [2]int{f.TrainRows, f.TestRows})
	}
	return sizes
}

func TestFoldsFollowTheProtocol(t *testing.T) {
	d := generateWaveFixture(120, 0.05).readDataset(t)
	for _, c := range []struct {
		o        molf.Options
		ordered  bool
		expected [][2]int
	}{
		{smallOptions, false, slices.Repeat([][2]int{{90, 30}}, 4)},
		{plainOptions, false, slices.Repeat([][2]int{{60, 30}}, 4)},
		{smallOptions, true, [][2]int{{24, 24}, {48, 24}, {72, 24}, {96, 24}}},
		{plainOptions, true, [][2]int{{20, 20}, {40, 20}, {60, 20}, {80, 20}}},
	} {
		d.Ordered = c.ordered
		v := mustCrossValidate(t, d, 4, c.o)
		if got := listFoldSizes(v); !slices.Equal(got, c.expected) {
			t.Errorf("plain %v, ordered %v: the folds train on and test %v rows, expected %v", c.o.Plain, c.ordered, got, c.expected)
		}
		assertClose(t, "the pooled E", v.Targets[0].HeldOut.RMSE, math.Sqrt(v.TestMSE), 1e-9)
	}
	_, err := molf.CrossValidate(t.Context(), generateWaveFixture(5, 0).readDataset(t), 0, plainOptions)
	assertErrorContains(t, err, "10 folds", "there are 5")
}

// Leaving one row out of a straight line has a closed form: each residual over 1 − its leverage.
func TestLeaveOneOutLinearErrorEqualsPRESS(t *testing.T) {
	xs, ys := []float64{0, 1, 2, 3, 4, 5, 6, 8}, []float64{1, 0, 3, 2, 6, 4, 5, 9}
	rows := generateFixture("x,y", len(xs), 0, func(i int, _ *rand.Rand) []any { return []any{xs[i], ys[i]} })
	intercept, slope := stat.LinearRegression(xs, ys, nil, false)
	n, mean, variance := float64(len(xs)), stat.Mean(xs, nil), stat.PopVariance(xs, nil)
	var press float64
	for i, x := range xs {
		residual := (ys[i] - intercept - slope*x) / (1 - (1+(x-mean)*(x-mean)/variance)/n)
		press += residual * residual / n
	}
	v := mustCrossValidate(t, rows.readDataset(t), len(xs), smallOptions)
	assertClose(t, "the linear fit's RMSE", v.Targets[0].Linear.RMSE, math.Sqrt(press), 1e-6)
}

// The target is noise, so only a leak from a copy or from the same group could predict it.
func TestDuplicatesAndGroupsDoNotLeakBetweenFolds(t *testing.T) {
	noise := func(jitter float64) csvFixture {
		return generateFixture("id,g,a,b,c,y", 240, 4, func(i int, own *rand.Rand) []any {
			r := rand.New(rand.NewPCG(uint64(i%30), 5))
			return []any{fmt.Sprint("row-", i), i % 30, sampleUniform(r) + jitter*sampleUniform(own), sampleUniform(r), sampleUniform(r), r.NormFloat64()}
		})
	}
	o := molf.Options{Plain: true, Hidden: []int{12}, Iterations: 30}
	copies, groups, ungrouped := noise(0).readDataset(t), noise(1e-3).readDataset(t), noise(1e-3).readDataset(t)
	copies.Ignore, groups.Group, ungrouped.Ignore = []string{"g"}, "g", []string{"g"}
	for name, d := range map[string]molf.Dataset{"copies": copies, "groups": groups} {
		if r2 := mustCrossValidate(t, d, 5, o).Targets[0].HeldOut.R2; r2 > 0.2 {
			t.Errorf("%s leak between folds: R² is %v", name, r2)
		}
		if _, summary := mustFit(t, d, molf.Options{Hidden: []int{12}}); summary.Targets[0].HeldOut.R2 > 0.4 {
			t.Errorf("%s leak into the held-out rows: R² is %v", name, summary.Targets[0].HeldOut.R2)
		}
	}
	if r2 := mustCrossValidate(t, ungrouped, 5, o).Targets[0].HeldOut.R2; r2 < 0.8 {
		t.Errorf("the test could not see a leak: R² is %v without groups", r2)
	}
}

// The last block is only ever tested, so nothing in it may reach a model: not even through the scaling.
func TestTestRowsDoNotAffectTheirFoldModel(t *testing.T) {
	rows := generateWaveFixture(120, 0.05)
	for _, o := range []molf.Options{smallOptions, plainOptions} {
		d := rows.readDataset(t)
		d.Ordered = true
		expected := mustCrossValidate(t, d, 3, o)
		d.Table = slices.Concat(rows[:119], csvFixture{"500,-70,9,4000", "800,-90,7,3000"}).readTable(t)
		got := mustCrossValidate(t, d, 3, o)
		for k, fold := range got.Folds {
			if fold.TrainMSE != expected.Folds[k].TrainMSE || (fold.TestMSE == expected.Folds[k].TestMSE) != (k < 2) {
				t.Errorf("plain %v: fold %d went from %+v to %+v", o.Plain, k+1, expected.Folds[k], fold)
			}
		}
	}
}

func TestFoldsIgnoreSortingAndThreads(t *testing.T) {
	rows, o := generateClassFixture(250, 3), smallOptions
	slices.SortFunc(rows[1:], func(a, b string) int { return int(a[len(a)-2]) - int(b[len(b)-2]) })
	o.Threads = 1
	expected := mustCrossValidate(t, rows.readDataset(t), 5, o)
	o.Threads = 4
	if got := mustCrossValidate(t, rows.readDataset(t), 5, o); !reflect.DeepEqual(got, expected) {
		t.Errorf("4 threads give %+v, and one %+v", got, expected)
	}
	spilled, err := table.Read(t.Context(), table.Options{Memory: 1}, rows.writeFile(t))
	if err != nil {
		t.Fatal(err)
	}
	defer spilled.Close()
	if got := mustCrossValidate(t, buildDatasetWithTargetY(spilled), 5, o); !reflect.DeepEqual(got, expected) {
		t.Errorf("rows on disk give %+v, and in memory %+v", got, expected)
	}
	assertClose(t, "the test E of shuffled rows", mustCrossValidate(t, rows.shuffleRows().readDataset(t), 5, o).TestMSE, expected.TestMSE, 1e-9)
	if classes := expected.Targets[0].HeldOut.Classes; len(classes.Labels) != 3 || classes.Confusion[1][1] != 5 {
		t.Errorf("the rare class is lost: %+v", classes)
	}
}

func TestInterruptedValidationKeepsFinishedFolds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := plainOptions
	o.Threads, o.Progress = 1, func(p molf.Progress) {
		if p.Job == 3 && p.Jobs == 5 {
			cancel()
		}
	}
	v, err := molf.CrossValidate(ctx, generateWaveFixture(100, 0.05).readDataset(t), 5, o)
	if err != nil || !v.Interrupted || len(v.Folds) != 2 {
		t.Errorf("%v, %+v", err, v)
	}
}

func TestCompareMatchesIndividualFits(t *testing.T) {
	d, o := generateWaveFixture(200, 0.05).readDataset(t), plainOptions
	o.Seed, o.Activation = 3, "tanh"
	methods := []string{"lm", "adapt-molf", "cg"}
	c, err := molf.Compare(t.Context(), d, methods, 4, o)
	if err != nil {
		t.Fatal(err)
	}
	for m, result := range c.Methods {
		var mean, second float64
		for run, got := range result.Runs {
			single := o
			single.Method, single.Seed = methods[m], o.Seed+uint64(run)
			_, expected := mustFit(t, d, single)
			assertClose(t, result.Method, got.TrainMSE, expected.TrainMSE, 0)
			mean, second = mean+expected.TrainMSE/4, second+expected.History[1].TrainMSE/4
		}
		assertClose(t, "the mean E", result.TrainMSE, mean, 1e-12)
		assertClose(t, "the mean curve", result.History[1].TrainMSE, second, 1e-12)
	}
	c, err = molf.Compare(t.Context(), d, methods[:2], 2, molf.Options{Iterations: 5})
	if err != nil || len(c.Hidden) != 1 || c.Methods[1].HeldOutMSE == nil {
		t.Errorf("with no size given: %v, %+v", err, c)
	}
	o.Activation = "relu"
	if _, err := molf.Compare(t.Context(), d, []string{"lm", "oll"}, 1, o); !errors.Is(err, molf.ErrUsage) {
		t.Errorf("an option that suits only the first method gave %v", err)
	}
}
