package molf_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// The files in testdata/v1 were written by the first release from generated tables. They are never rewritten.

func readFixtureTable(t *testing.T, name string) *table.Table {
	t.Helper()
	rows, err := table.ReadFile(filepath.Join("testdata/v1", name))
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func readFixtureFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata/v1", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// copyFixtureCheckpoint returns the path of a writable copy.
func copyFixtureCheckpoint(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, readFixtureFile(t, name), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFixtureColumn(t *testing.T, rows *table.Table, name string) []float64 {
	t.Helper()
	index, err := rows.Index(name)
	if err != nil {
		t.Fatal(err)
	}
	values, err := rows.Values(index)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestVersion1ModelsPredictTheSame(t *testing.T) {
	for _, test := range []struct {
		name, inputFile, prefix string
		level                   float64
	}{
		{"regress", "plant.csv", "", 0.9}, {"relu", "plant.csv", "", 0.9}, {"linear", "plant.csv", "", 0},
		{"logistic", "plant.csv", "", 0}, {"classes", "plant.csv", "prob_", 0}, {"lags", "oven.csv", "", 0},
	} {
		model, err := molf.Load(filepath.Join("testdata/v1", test.name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		if serializeModel(t, model) != string(readFixtureFile(t, test.name+".json")) {
			t.Errorf("%s: writing the loaded model changes its file", test.name)
		}
		predictions, err := model.PredictTable(readFixtureTable(t, test.inputFile), molf.PredictOptions{Interval: test.level})
		if err != nil {
			t.Fatal(err)
		}
		actual := map[string][]float64{}
		for j, output := range model.Outputs() {
			if actual[test.prefix+output] = predictions.Values[j]; test.level > 0 {
				actual[output+"_low"], actual[output+"_high"] = predictions.Low[j], predictions.High[j]
			}
		}
		expected := readFixtureTable(t, test.name+".expected.csv")
		for name, values := range actual {
			isClose := func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(math.Abs(b), 1) }
			if !slices.EqualFunc(values, readFixtureColumn(t, expected, name), isClose) {
				t.Errorf("%s: column %q differs from the stored predictions", test.name, name)
			}
		}
	}
}

func readOvenFixture(t *testing.T) molf.Dataset {
	t.Helper()
	lags := []molf.Lag{{Column: "temp", From: 1, To: 2}, {Column: "heater", From: 1, To: 2}}
	return molf.Dataset{Table: readFixtureTable(t, "oven.csv"), Targets: []string{"temp"}, Lags: lags}
}

// readRenamedOvenFixture renames the columns so that the canonical order of the inputs is the
// table's order, in which the first release trained.
func readRenamedOvenFixture(t *testing.T) molf.Dataset {
	t.Helper()
	oven := readFixtureTable(t, "oven.csv")
	renamed, err := table.FromColumns(table.Numbers("u", readFixtureColumn(t, oven, "heater")), table.Numbers("y", readFixtureColumn(t, oven, "temp")))
	if err != nil {
		t.Fatal(err)
	}
	return molf.Dataset{Table: renamed, Targets: []string{"y"}, Lags: []molf.Lag{{Column: "y", From: 1, To: 2}, {Column: "u", From: 1, To: 2}}}
}

// Each fixture holds 6 iterations. The tolerance covers a CPU with other vector instructions.
func TestVersion1CheckpointsResumeLikeUninterruptedFits(t *testing.T) {
	const storedIterations, totalIterations = 6, 10
	dataset := readOvenFixture(t)
	for _, method := range molf.Methods() {
		options := molf.Options{Plain: true, Method: method, Hidden: []int{3}, Iterations: totalIterations}
		_, expected := mustFit(t, readRenamedOvenFixture(t), options)
		stepCount := 0
		options.Checkpoint, options.Resume = copyFixtureCheckpoint(t, "plain-"+method+".checkpoint"), true
		options.Progress = func(molf.Progress) { stepCount++ }
		_, resumed := mustFit(t, dataset, options)
		if stepCount != totalIterations-storedIterations || len(resumed.History) != totalIterations {
			t.Fatalf("%s: resuming ran %d iterations and has a history of %d", method, stepCount, len(resumed.History))
		}
		for i, iteration := range resumed.History {
			assertClose(t, method+": the training error", iteration.TrainMSE, expected.History[i].TrainMSE, 5e-3)
		}
	}
}

// The fixture holds the linear models of an interrupted automatic fit, and 260 iterations of its first networks.
func TestVersion1AutomaticCheckpointResumesWithoutRetraining(t *testing.T) {
	const storedIterations, firstRoundIterations = 260, 2000 // 100 on each of 10 folds, under 2 encodings
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	iterationCount := 0
	options := molf.Options{Checkpoint: copyFixtureCheckpoint(t, "auto.checkpoint"), Resume: true, Progress: func(p molf.Progress) {
		if p.Stage != "6 tanh units" {
			cancel()
		} else if ctx.Err() == nil {
			iterationCount++
		}
	}}
	dataset := molf.Dataset{Table: readFixtureTable(t, "plant.csv"), Targets: []string{"power", "wear"}, Ignore: []string{"grade"}}
	if _, _, err := molf.Fit(ctx, dataset, options); err != nil || iterationCount > firstRoundIterations-storedIterations {
		t.Errorf("the first round took %d more iterations, expected at most %d: %v", iterationCount, firstRoundIterations-storedIterations, err)
	}
}
