package molf_test

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
)

func TestResumedFitEqualsUninterruptedFit(t *testing.T) {
	d := generateWaveFixture(200, 0.02).readDataset(t)
	for _, method := range molf.Methods() {
		o := molf.Options{Plain: true, Method: method, Hidden: []int{6}, Iterations: 100, Threads: 1}
		expected, expectedSummary := mustFit(t, d, o)
		o.Checkpoint, o.Resume, o.Iterations = filepath.Join(t.TempDir(), "state"), true, 50
		_, half := mustFit(t, d, o)
		steps := 0
		o.Iterations, o.Threads, o.Memory, o.Progress = 100, 3, 1<<28, func(molf.Progress) { steps++ }
		got, summary := mustFit(t, d, o)
		if serializeModel(t, got) != serializeModel(t, expected) || summary.Iterations != expectedSummary.Iterations || steps != summary.Iterations-half.Iterations {
			t.Errorf("%s: %d and %d more iterations give E = %v, and %d at once %v",
				method, half.Iterations, steps, summary.TrainMSE, expectedSummary.Iterations, expectedSummary.TrainMSE)
		}
	}
}

func TestRegularizedFitResumesWithHigherIterationLimit(t *testing.T) {
	d := generateWaveFixture(100, 0.02).readDataset(t)
	d.Ordered = true // one fold
	for _, method := range molf.Methods() {
		o := molf.Options{Method: method, Iterations: 12}
		expected, _ := mustFit(t, d, o)
		o.Checkpoint, o.Resume, o.Iterations = filepath.Join(t.TempDir(), "state"), true, 6
		mustFit(t, d, o)
		o.Iterations = 12
		if got, _ := mustFit(t, d, o); serializeModel(t, got) != serializeModel(t, expected) {
			t.Errorf("%s: 6 and 6 more iterations differ from 12", method)
		}
	}
}

func TestInterruptedAutomaticFitResumes(t *testing.T) {
	t.Parallel()
	series, _, _ := generateOvenFixture(1, 150, 0.1)
	for name, d := range map[string]molf.Dataset{
		"numbers": generateWaveFixture(150, 0.02).readDataset(t), "classes": generateClassFixture(100, 1).readDataset(t), "lags": buildOvenDataset(series.readTable(t)),
	} {
		totalSteps := 0
		expected, _ := mustFit(t, d, molf.Options{Progress: func(molf.Progress) { totalSteps++ }})
		o, steps := molf.Options{Checkpoint: filepath.Join(t.TempDir(), "state"), Resume: true}, 0
		for stop := range 7 {
			ctx, cancel := context.WithCancel(t.Context())
			o.Threads, o.Progress = 1+stop%2, func(molf.Progress) {
				if steps++; steps > totalSteps*(stop+1)/8 {
					cancel()
				}
			}
			_, _, err := molf.Fit(ctx, d, o)
			if cancel(); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := mustFit(t, d, o); serializeModel(t, got) != serializeModel(t, expected) || steps > totalSteps {
			t.Errorf("%s: interruptions changed the model, or made %d iterations of %d", name, steps, totalSteps)
		}
	}
}

func TestMismatchedCheckpointIsRejected(t *testing.T) {
	rows, o := append(generateWaveFixture(50, 0), "1,2,3,4"), plainOptions
	o.Checkpoint, o.Resume = filepath.Join(t.TempDir(), "state"), true
	mustFit(t, rows.readDataset(t), o)
	saved, _ := os.ReadFile(o.Checkpoint)
	getFitError := func(d molf.Dataset, o molf.Options) error {
		_, _, err := molf.Fit(t.Context(), d, o)
		return err
	}

	other := o
	other.Hidden, other.Seed = []int{6}, 9
	assertErrorContains(t, getFitError(rows.readDataset(t), other), "hidden was [5] and is now [6]", "seed was 0 and is now 9")
	assertErrorContains(t, getFitError(rows[:40].readDataset(t), o), "number of rows was 51 and is now 39")
	assertErrorContains(t, getFitError(slices.Concat(rows[:51], csvFixture{"1,2.5,3,4"}).readDataset(t), o), `column "b" have changed`)
	fewer := rows.readDataset(t)
	fewer.Ignore = []string{"c"}
	assertErrorContains(t, getFitError(fewer, o), `inputs was ["a" "b" "c"] and is now ["a" "b"]`)
	if after, _ := os.ReadFile(o.Checkpoint); string(after) != string(saved) {
		t.Error("a rejected fit changed the checkpoint")
	}

	flipped := slices.Clone(saved)
	flipped[len(flipped)-100] ^= 1
	for substring, contents := range map[string]string{
		"damaged":          string(saved[:len(saved)/2]),
		"is damaged":       string(flipped),
		"newer":            strings.Replace(string(saved), " 1\n", " 2\n", 1),
		"not a checkpoint": "a,b\n1,2\n",
	} {
		if err := os.WriteFile(o.Checkpoint, []byte(contents), 0o600); err != nil {
			t.Fatal(err)
		}
		assertErrorContains(t, getFitError(rows.readDataset(t), o), substring, o.Checkpoint)
	}
	o.Checkpoint, o.Resume = rows.writeFile(t), false
	assertErrorContains(t, getFitError(rows.readDataset(t), o), "not a checkpoint")
}

// The fixture holds the first 10 iterations of this fit. It must never be rewritten.
func TestVersion1CheckpointResumes(t *testing.T) {
	d := generateFixture("a,b,y", 60, 0, func(i int, _ *rand.Rand) []any { return []any{i % 10, i / 10, (i % 10) * (i / 10) % 13} }).readDataset(t)
	o := molf.Options{Plain: true, Method: "adapt-molf", Hidden: []int{3}, Activation: "tanh", Iterations: 12}
	saved, err := os.ReadFile("testdata/v1/grid.checkpoint")
	if err != nil {
		t.Fatal(err)
	}
	steps := 0
	o.Checkpoint, o.Resume, o.Progress = filepath.Join(t.TempDir(), "state"), true, func(molf.Progress) { steps++ }
	if err := os.WriteFile(o.Checkpoint, saved, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, s := mustFit(t, d, o); steps != 2 || len(s.History) != 12 || s.TrainMSE > s.History[9].TrainMSE {
		t.Errorf("%d more iterations made the history %v", steps, s.History)
	}
}
