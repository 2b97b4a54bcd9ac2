//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const linearFit = "fit -t flux --hidden 0 "

// newFitDirectory returns a directory with rows.csv, and the model of linearFit on it.
func newFitDirectory(t *testing.T) (directory, model string) {
	directory = t.TempDir()
	runMolf(t, directory, "generate flux --rows 100 -o rows.csv")
	return directory, string(runMolf(t, directory, linearFit+"rows.csv -o -"))
}

// runFitAround runs linearFit, and calls disturb after the fit has checked its
// outputs and before it has any rows: opening a FIFO blocks until its reader does.
func runFitAround(t *testing.T, directory, options string, disturb func()) (status int, log string) {
	path := filepath.Join(directory, "fifo")
	requireNoError(t, syscall.Mkfifo(path, 0o600))
	cmd := buildCommand(directory, linearFit+"fifo "+options)
	requireNoError(t, cmd.Start())
	fifo, err := os.OpenFile(path, os.O_WRONLY, 0)
	requireNoError(t, err)
	disturb()
	fmt.Fprint(fifo, readFile(t, directory, "rows.csv"))
	fifo.Close()
	return getExitStatus(cmd.Wait()), fmt.Sprint(cmd.Stderr)
}

func TestModelAndReportSurviveRemovedDirectory(t *testing.T) {
	directory, expected := newFitDirectory(t)
	output := filepath.Join(directory, "output")
	requireNoError(t, os.Mkdir(output, 0o700))
	status, log := runFitAround(t, directory, "-o output/m.json --report output/r.html", func() { requireNoError(t, os.Remove(output)) })
	if status != exitFailure || !strings.Contains(log, "as m.recovered.json") || !strings.Contains(log, "as r.recovered.html") {
		t.Errorf("status %d: %s", status, log)
	}
	if readFile(t, directory, "m.recovered.json") != expected || !strings.HasSuffix(strings.TrimSpace(readFile(t, directory, "r.recovered.html")), "</html>") {
		t.Error("a recovered file is incomplete")
	}
}

func TestConcurrentFitsKeepBothModels(t *testing.T) {
	for _, test := range []struct {
		options, secondPath string
		expectedStatus      int
	}{{"", "model-2.json", 0}, {"-o model.json", "model.recovered.json", exitFailure}} {
		directory, expected := newFitDirectory(t)
		var first string
		status, log := runFitAround(t, directory, test.options, func() {
			runMolf(t, directory, "fit rows.csv -t z --hidden 0 "+test.options)
			first = readFile(t, directory, "model.json")
		})
		if status != test.expectedStatus || readFile(t, directory, "model.json") != first || readFile(t, directory, test.secondPath) != expected {
			t.Errorf("%q: status %d, or a model was lost: %s", test.options, status, log)
		}
	}
}

func runShell(directory, script string, prefix ...string) (status int, stdout, stderr string) {
	args := append(prefix, "sh", "-c", script)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = directory, new(bytes.Buffer), new(bytes.Buffer)
	return getExitStatus(cmd.Run()), fmt.Sprint(cmd.Stdout), fmt.Sprint(cmd.Stderr)
}

// The file size limit simulates a full disk in every directory.
func TestModelGoesToStandardOutputIfNoFileIsWritable(t *testing.T) {
	directory, expected := newFitDirectory(t)
	status, stdout, log := runShell(directory, "ulimit -f 0; molf "+linearFit+"rows.csv -o m.json --checkpoint state")
	if status != exitFailure || stdout != expected || !strings.Contains(log, "without saving its checkpoint") || !strings.Contains(log, "on standard output") {
		t.Errorf("status %d and %d bytes of %d: %s", status, len(stdout), len(expected), log)
	}
}

func TestBindMountedOutputIsOverwritten(t *testing.T) {
	directory, expected := newFitDirectory(t)
	privateMounts := []string{"unshare", "--map-root-user", "--mount"}
	const mountFile = "mkdir -p output && echo old > host.json && touch output/m.json && mount --bind host.json output/m.json"
	if status, _, log := runShell(directory, mountFile, privateMounts...); status != 0 {
		t.Skip("mount namespaces are unavailable: ", log)
	}
	const mountReadOnlyDirectory = "mount --bind output output && mount -o remount,bind,ro output"
	for _, setup := range []string{mountFile, mountReadOnlyDirectory + " && echo old > host.json && mount --bind host.json output/m.json"} {
		status, _, log := runShell(directory, setup+" && molf "+linearFit+"rows.csv -o output/m.json", privateMounts...)
		if status != 0 || readFile(t, directory, "host.json") != expected {
			t.Errorf("%s: status %d: %s", setup, status, log)
		}
	}
}
