package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/cluster/clustertest"
)

func buildTwoRankJob(t *testing.T, l clustertest.Launcher, directory string, args ...string) *exec.Cmd {
	job := l.BuildCommand(t, 2, args...)
	job.Dir, job.Stdout, job.Stderr = directory, new(bytes.Buffer), new(bytes.Buffer)
	return job
}

// runOnOneAndTwoRanks runs a command both ways. Two results on standard output would not decode.
func runOnOneAndTwoRanks[T any](t *testing.T, l clustertest.Launcher, directory, line string) (oneRank, twoRank T) {
	t.Helper()
	requireNoError(t, json.Unmarshal(runMolf(t, directory, line), &oneRank))
	job := buildTwoRankJob(t, l, directory, strings.Fields("molf "+line)...)
	if err := job.Run(); err != nil {
		t.Fatalf("molf %s: %v\n%s", line, err, job.Stderr)
	}
	requireNoError(t, json.Unmarshal(job.Stdout.(*bytes.Buffer).Bytes(), &twoRank))
	return oneRank, twoRank
}

// writeInverseTable writes a table of 3,000 rows followed by extraLines.
func writeInverseTable(t *testing.T, extraLines string) (directory string) {
	directory = t.TempDir()
	rows := runMolf(t, directory, "generate matrix-inverse --rows 3000")
	requireNoError(t, os.WriteFile(filepath.Join(directory, "rows.csv"), append(rows, extraLines...), 0o600))
	return directory
}

const smallFit = " rows.csv -t inv11,inv12,inv21,inv22 --plain --hidden 4 --iterations 3 --method adapt-molf --json"

func TestTwoRanksMatchOneRank(t *testing.T) {
	clustertest.RunEachLauncher(t, func(t *testing.T, l clustertest.Launcher) {
		directory := writeInverseTable(t, "")
		one, two := runOnOneAndTwoRanks[molf.Summary](t, l, directory, "fit"+smallFit+" -o m.json")
		var saved molf.Evaluation
		requireNoError(t, json.Unmarshal(runMolf(t, directory, "eval m.json rows.csv --json"), &saved))
		// Curvature is summed in float32, so its rounding shows in the steps.
		if two.Rows != 3000 || !(math.Abs(two.TrainMSE/one.TrainMSE-1) < 1e-3) || !(math.Abs(saved.MSE/two.TrainMSE-1) < 1e-9) {
			t.Errorf("E is %g alone, and %g on two ranks and %d rows, whose saved model has %g", one.TrainMSE, two.TrainMSE, two.Rows, saved.MSE)
		}
		if one, two := runOnOneAndTwoRanks[molf.CrossValidation](t, l, directory, "cv"+smallFit+" --folds 3"); one.TestMSE != two.TestMSE {
			t.Errorf("the test E is %g alone and %g on two ranks", one.TestMSE, two.TestMSE)
		}
		if one, two := runOnOneAndTwoRanks[molf.Comparison](t, l, directory, "compare"+smallFit+" --runs 3"); one.Methods[0].TrainMSE != two.Methods[0].TrainMSE {
			t.Errorf("the mean E is %g alone and %g on two ranks", one.Methods[0].TrainMSE, two.Methods[0].TrainMSE)
		}
	})
}

func TestErrorOnOneRankEndsJobWithItsMessage(t *testing.T) {
	const ifRankOne = `if [ "$PMI_RANK$OMPI_COMM_WORLD_RANK" = 1 ]; then `
	clustertest.RunEachLauncher(t, func(t *testing.T, l clustertest.Launcher) {
		for _, test := range []struct{ extraLines, script, expected string }{
			{"1,2,3,4,1.2.3,6,7,8\n", "molf fit" + smallFit, `rows.csv, line 3002, column "inv11": "1.2.3" is not a number`},
			{"1,2,3\n", "molf fit" + smallFit, "rows.csv, line 3002: the row has 3 cells"},
			{"", ifRankOne + "cd ..; fi; molf cv" + smallFit, "ranks 0 and 1 do not see the same rows.csv"},
			{"", ifRankOne + "set -- --seed 1; fi; molf fit" + smallFit + ` "$@"`, "but rank 1 runs"},
			{"", ifRankOne + "TMPDIR=/no/such; export TMPDIR; fi; molf fit --memory 10MB" + smallFit, "temporary directory /no/such"},
		} {
			directory := writeInverseTable(t, test.extraLines)
			job := buildTwoRankJob(t, l, directory, "sh", "-c", test.script)
			status := getExitStatus(job.Run())
			if status != exitFailure || strings.Count(job.Stderr.(*bytes.Buffer).String(), test.expected) != 1 {
				t.Errorf("%s: status %d, expected %q once in:\n%s", test.script, status, test.expected, job.Stderr)
			}
			if statPath(filepath.Join(directory, "model.json"), nil) != nil {
				t.Errorf("%s wrote a model", test.script)
			}
		}
	})
}
