//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const spillingFit = "fit -t inv11,inv12,inv21,inv22 --plain --hidden 3 --iterations 3 -o m.json "

// buildSpillCommand returns a shell command with a temporary directory of its own, and checks that it leaves that empty.
func buildSpillCommand(t *testing.T, directory, script string) *exec.Cmd {
	cmd, temporary := exec.Command("sh", "-c", script), t.TempDir()
	cmd.Dir, cmd.Env = directory, append(os.Environ(), "TMPDIR="+temporary)
	t.Cleanup(func() {
		if leftovers, _ := os.ReadDir(temporary); len(leftovers) > 0 {
			t.Errorf("%s left %v", script, leftovers)
		}
	})
	return cmd
}

func TestRowsExceedingBudgetStreamFromDisk(t *testing.T) {
	directory := t.TempDir()
	lines := bytes.SplitAfter(runMolf(t, directory, "generate matrix-inverse --rows 40000"), []byte("\n"))
	write := func(name string, from, to int) {
		requireNoError(t, os.WriteFile(filepath.Join(directory, name), append(bytes.Clone(lines[0]), bytes.Join(lines[from:to], nil)...), 0o600))
	}
	write("all.csv", 1, len(lines))
	write("a.csv", 1, 12345)
	write("b.csv", 12345, len(lines))
	model := func() []byte {
		data, err := os.ReadFile(filepath.Join(directory, "m.json"))
		requireNoError(t, err)
		return data
	}
	runMolf(t, directory, spillingFit+"all.csv")
	expected := model()

	// The limit on a file's size simulates a full disk, and shows that this budget does spill.
	output, err := buildSpillCommand(t, directory, "ulimit -f 512; molf "+spillingFit+"all.csv --memory 12MB").CombinedOutput()
	if getExitStatus(err) != exitFailure || !strings.Contains(string(output), "free some space there") || !bytes.Equal(model(), expected) {
		t.Errorf("with a full disk: %v: %s", err, output)
	}
	for _, tables := range []string{"all.csv", "a.csv b.csv", "- <all.csv"} {
		if output, err := buildSpillCommand(t, directory, "rm m.json; molf "+spillingFit+"--memory 12MB "+tables).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", tables, err, output)
		}
		if !bytes.Equal(model(), expected) {
			t.Errorf("%s gives another model from disk than from memory", tables)
		}
	}
}
