//go:build unix

package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// TestKilledFitsResumeToTheSameModel kills a fit at random moments, and every
// other time in the middle of writing a file. By default the fit is too short to
// save before its end; MOLF_KILL_FIT gives the options of a longer one, to kill 50 times.
func TestKilledFitsResumeToTheSameModel(t *testing.T) {
	rows, options, kills := "300", "--plain --hidden 6 --iterations 20", 8
	if customOptions := os.Getenv("MOLF_KILL_FIT"); customOptions != "" {
		rows, options, kills = "2000", customOptions, 50
	}
	directory := t.TempDir()
	runMolf(t, directory, "generate matrix-inverse -o rows.csv --rows "+rows)
	fit := "fit rows.csv --target inv11,inv12,inv21,inv22 --threads 1 " + options
	start := time.Now()
	runMolf(t, directory, fit+" -o model.json")
	maxDelay := min(time.Since(start), 1500*time.Millisecond)
	path := filepath.Join(directory, "model.json")
	expected, err := os.ReadFile(path)
	requireNoError(t, err)

	fit += " -o model.json --checkpoint state --resume"
	check := func() {
		if got, _ := os.ReadFile(path); !bytes.Equal(got, expected) {
			t.Fatal("the model is damaged, or differs from that of a fit that was never stopped")
		}
	}
	random, finished := rand.New(rand.NewPCG(1, 2)), 0
	for killed := 0; killed < kills; check() {
		cmd, ended := buildCommand(directory, fit), make(chan error, 1)
		requireNoError(t, cmd.Start())
		go func() { ended <- cmd.Wait() }()
		time.Sleep(time.Duration(random.Float64() * float64(maxDelay)))
		for (killed+finished)%2 == 1 && len(ended) == 0 && !isWritingFile(directory) {
			time.Sleep(100 * time.Microsecond)
		}
		_ = cmd.Process.Kill() // it may have ended
		switch err := <-ended; {
		case err == nil:
			finished++
			requireNoError(t, os.Remove(filepath.Join(directory, "state")))
		case cmd.ProcessState.Exited():
			t.Fatalf("a resumed fit failed: %v", err)
		default:
			killed++
		}
		for _, name := range listTempFiles(directory) {
			requireNoError(t, os.Remove(name))
		}
	}
	runMolf(t, directory, fit)
	check()
	t.Logf("%d kills, and %d fits that reached their end", kills, finished+1)
}

func listTempFiles(directory string) []string {
	names, _ := filepath.Glob(filepath.Join(directory, ".molf-*.tmp"))
	return names
}

func isWritingFile(directory string) bool {
	for _, name := range listTempFiles(directory) {
		if info, err := os.Stat(name); err == nil && info.Size() > 0 {
			return true
		}
	}
	return false
}
