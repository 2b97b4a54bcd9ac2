package molf_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
)

// generateCorruptedWave returns 150 rows of 20 + wave, in which corrupt may replace each target.
func generateCorruptedWave(seed uint64, corrupt func(i int, y float64) float64) csvFixture {
	return generateFixture("a,b,c,y", 150, seed, func(i int, r *rand.Rand) []any {
		a, b, c := sampleUniform(r), sampleUniform(r), sampleUniform(r)
		return []any{a, b, c, corrupt(i, 20+computeWave(a, b, c)+0.02*r.NormFloat64())}
	})
}

func corruptRows(change func(y float64) float64, rows ...int) func(int, float64) float64 {
	return func(i int, y float64) float64 {
		if slices.Contains(rows, i) {
			return change(y)
		}
		return y
	}
}

// mirrorTarget moves a target by 3, to a value that only its residual shows to be wrong.
func mirrorTarget(y float64) float64 { return y + math.Copysign(3, 20-y) }

func findOutlierNote(summary *molf.Summary) string {
	if i := slices.IndexFunc(summary.Notes, func(note string) bool { return strings.Contains(note, "outliers") }); i >= 0 {
		return summary.Notes[i]
	}
	return ""
}

func TestOutliersAreExcludedAndListedByLine(t *testing.T) {
	options := molf.Options{Hidden: []int{6}, Iterations: 30}
	test := generateCorruptedWave(2, corruptRows(nil)).readDataset(t)
	for name, change := range map[string]func(float64) float64{
		"code": func(float64) float64 { return -9999 }, "zero": func(float64) float64 { return 0 },
		"decimal point": func(y float64) float64 { return 10 * y }, "within the range": mirrorTarget,
	} {
		m, summary := mustFit(t, generateCorruptedWave(1, corruptRows(change, 5, 40, 99)).readDataset(t), options)
		note := findOutlierNote(summary)
		if strings.Count(note, "line ") != 3 || !strings.Contains(note, "line 7 ") || !strings.Contains(note, "line 42 ") || !strings.Contains(note, "line 101 ") {
			t.Errorf("%s: the note is %q, expected lines 7, 42 and 101", name, note)
		}
		if e, err := molf.Evaluate(t.Context(), m, test, molf.Options{}); err != nil || e.Targets[0].RMSE > 0.05 {
			t.Errorf("%s: error %v and RMSE %.3g, expected at most 0.05", name, err, e.Targets[0].RMSE)
		}
	}
	if _, summary := mustFit(t, test, options); findOutlierNote(summary) != "" {
		t.Errorf("a clean table has the note %q", findOutlierNote(summary))
	}
}

func TestTypoWithinTheRangeOfASmallTableIsExcluded(t *testing.T) {
	_, summary := mustFit(t, generateFixture("a,b,y", 50, 1, func(i int, r *rand.Rand) []any {
		a, b := r.Float64(), r.Float64()
		if i == 7 {
			return []any{0.5, 0.5, 53} // for 60.3
		}
		return []any{a, b, 50 + 10*math.Sin(4*a) + 5*b*b}
	}).readDataset(t), molf.Options{Effort: 0.3})
	if note := findOutlierNote(summary); strings.Count(note, "line ") != 1 || !strings.Contains(note, "line 9 ") {
		t.Errorf("the note is %q, expected line 9", note)
	}
}

func TestRefitIsIndependentOfThreadsRowOrderAndResuming(t *testing.T) {
	rows, options := generateCorruptedWave(1, corruptRows(mirrorTarget, 5, 40)), molf.Options{Hidden: []int{6}, Iterations: 30, Threads: 1}
	m, summary := mustFit(t, rows.readDataset(t), options)
	if findOutlierNote(summary) == "" {
		t.Fatal("expected a note on outliers")
	}
	options.Threads = 3
	shuffled, _ := mustFit(t, rows.shuffleRows().readDataset(t), options)
	assertClose(t, "the prediction after shuffling", predictValues(t, shuffled, rows.readTable(t))[0][0], predictValues(t, m, rows.readTable(t))[0][0], 1e-6)

	options.Checkpoint, options.Resume = filepath.Join(t.TempDir(), "state"), true
	for run := range 2 {
		iterationCount := 0
		options.Progress = func(molf.Progress) { iterationCount++ }
		if resumed, _ := mustFit(t, rows.readDataset(t), options); serializeModel(t, resumed) != serializeModel(t, m) || run == 1 && iterationCount > 0 {
			t.Errorf("run %d with a checkpoint gave another model, or repeated %d iterations", run, iterationCount)
		}
	}
}

// The rows outnumber the sample that the rule is derived from.
func TestOutliersInLargeTableWithTwoTargets(t *testing.T) {
	rows := generateFixture("a,y,z", 30000, 1, func(i int, r *rand.Rand) []any {
		a := sampleUniform(r)
		y, z := a+0.01*r.NormFloat64(), -a+0.01*r.NormFloat64()
		if i%25 == 0 {
			y = -9999
		}
		if i == 12345 {
			z = 1e6
		}
		return []any{a, y, z}
	})
	m, summary := mustFit(t, molf.Dataset{Table: rows.readTable(t), Targets: []string{"y", "z"}}, molf.Options{Hidden: []int{}})
	actual := make([]float64, 2)
	if err := m.Predict(actual, []float64{0.5}); err != nil || math.Abs(actual[0]-0.5) > 1e-3 || math.Abs(actual[1]+0.5) > 1e-3 {
		t.Errorf("predicted %v (%v), expected [0.5 -0.5]", actual, err)
	}
	if notes := strings.Join(summary.Notes, "\n"); !strings.Contains(notes, "and 1150 more") || !strings.Contains(notes, "line 12347 (1000000)") {
		t.Errorf("the notes are %q, expected 1200 outliers in y and one in z", notes)
	}
}

func TestShardedFitListsOutliersOfEveryRank(t *testing.T) {
	rows := generateCorruptedWave(1, corruptRows(mirrorTarget, 5, 70, 140))
	models, summary, errs := fitSharded(t, rows, buildDatasetWithTargetY, molf.Options{Hidden: []int{6}, Iterations: 30})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	note := findOutlierNote(summary)
	if !strings.Contains(note, "line 7 ") || !strings.Contains(note, "line 72 ") || !strings.Contains(note, "line 142 ") {
		t.Errorf("the note is %q, expected lines 7, 72 and 142", note)
	}
	if _, _, errs = fitSharded(t, rows, buildDatasetWithTargetY, molf.Options{Init: models[0], Effort: 0.02}); errors.Join(errs...) != nil {
		t.Errorf("the warm start failed: %v", errs)
	}
}
