package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"os"
	"os/exec"
	ossignal "os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/molf-nn/molf"
)

func buildCommand(directory, line string) *exec.Cmd {
	cmd := exec.Command("molf", strings.Fields(line)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = directory, new(bytes.Buffer), new(bytes.Buffer)
	return cmd
}

func runMolf(t *testing.T, directory, line string) []byte {
	t.Helper()
	cmd := buildCommand(directory, line)
	if err := cmd.Run(); err != nil {
		t.Fatalf("molf %s: %v\n%s", line, err, cmd.Stderr)
	}
	return cmd.Stdout.(*bytes.Buffer).Bytes()
}

func readFile(t *testing.T, directory, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(directory, name))
	requireNoError(t, err)
	return string(data)
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A table of many batches, so that their order and the lags between them count.
func TestPredictReproducesTheTrainingError(t *testing.T) {
	directory := t.TempDir()
	runMolf(t, directory, "generate lorenz --rows 30000 -o rows.csv")
	for _, test := range []struct {
		options string
		skip    int // rows without lag history
	}{{"", 0}, {"--lags next=1:2 --ignore x4,x5", 2}} {
		var summary molf.Summary
		requireNoError(t, json.Unmarshal(runMolf(t, directory, "fit rows.csv -t next --plain --hidden 2 --iterations 2 --json -o m.json "+test.options), &summary))
		rows, err := csv.NewReader(bytes.NewReader(runMolf(t, directory, "predict m.json rows.csv --keep next --threads 3"))).ReadAll()
		requireNoError(t, err)
		mse := 0.0
		for _, row := range rows[1+test.skip:] {
			predicted, _ := strconv.ParseFloat(row[0], 64)
			actual, _ := strconv.ParseFloat(row[1], 64)
			mse += (predicted - actual) * (predicted - actual) / float64(summary.Rows)
		}
		if len(rows) != 30001 || !(math.Abs(mse/summary.TrainMSE-1) < 1e-6) {
			t.Errorf("%q: %d lines with E = %g, expected 30001 with %g", test.options, len(rows), mse, summary.TrainMSE)
		}
	}
}

// interruptCommand signals new runs of a command, doubling the delay until hasProgressed holds.
func interruptCommand(t *testing.T, signal os.Signal, start func() *exec.Cmd, hasProgressed func(*exec.Cmd) bool) *exec.Cmd {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send signals")
	}
	// If the tests run under nohup, a handler here stops the child inheriting SIG_IGN.
	received := make(chan os.Signal, 1)
	ossignal.Notify(received, syscall.SIGHUP)
	defer ossignal.Stop(received)
	for delay := 100 * time.Millisecond; delay < time.Minute; delay *= 2 {
		cmd := start()
		requireNoError(t, cmd.Start())
		time.Sleep(delay)
		requireNoError(t, cmd.Process.Signal(signal))
		if status := getExitStatus(cmd.Wait()); status != exitInterrupted && status != -1 { // -1: before the handler was installed
			t.Fatalf("the exit status is %d\n%s", status, cmd.Stderr)
		} else if status == exitInterrupted && hasProgressed(cmd) {
			return cmd
		}
	}
	t.Fatal("no run satisfied hasProgressed")
	return nil
}

func TestSignalSavesTheBestModelSoFar(t *testing.T) {
	directory := t.TempDir()
	runMolf(t, directory, "generate flux -o rows.csv")
	runMolf(t, directory, "fit rows.csv -t flux --hidden 0 -o m.json")
	finished := readFile(t, directory, "m.json")
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		cmd := interruptCommand(t, signal, func() *exec.Cmd {
			return buildCommand(directory, "fit rows.csv -t flux --plain --method cg --hidden 60 --iterations 1e8 --json -o m.json")
		}, func(cmd *exec.Cmd) bool { return cmd.Stdout.(*bytes.Buffer).Len() > 0 })
		var summary molf.Summary
		var score molf.Evaluation
		requireNoError(t, json.Unmarshal(cmd.Stdout.(*bytes.Buffer).Bytes(), &summary))
		requireNoError(t, json.Unmarshal(runMolf(t, directory, "eval m.json rows.csv --json"), &score))
		if summary.Stop != molf.StopInterrupted || !(math.Abs(score.MSE/summary.TrainMSE-1) < 1e-9) {
			t.Errorf("%v: stopped by %q at E = %g, and the saved model has %g", signal, summary.Stop, summary.TrainMSE, score.MSE)
		}
	}
	if readFile(t, directory, "m.previous.json") != finished {
		t.Error("the finished model was not kept")
	}
}

func TestSignalDuringBlockedReadOrStreamLeavesNoFile(t *testing.T) {
	idlePipe, writer, err := os.Pipe()
	requireNoError(t, err)
	defer idlePipe.Close()
	defer writer.Close()
	for _, line := range []string{"fit - -t y -o m.json", "generate flux --rows 1e12 -o rows.csv"} {
		var directory string
		interruptCommand(t, os.Interrupt, func() *exec.Cmd {
			directory = t.TempDir()
			cmd := buildCommand(directory, line)
			cmd.Stdin = idlePipe
			return cmd
		}, func(*exec.Cmd) bool { return true })
		if leftovers, _ := filepath.Glob(filepath.Join(directory, "*")); len(leftovers) > 0 {
			t.Errorf("molf %s left %v", line, leftovers)
		}
	}
}

func TestPredictWritesBeforeEndOfInput(t *testing.T) {
	directory := t.TempDir()
	runMolf(t, directory, "generate flux --rows 100 -o rows.csv")
	runMolf(t, directory, "fit rows.csv -t flux --plain --hidden 1 --iterations 1 -o m.json")
	generator, predict := buildCommand(directory, "generate flux --rows 1e12"), buildCommand(directory, "predict m.json -")
	generator.Stdout, predict.Stdout = nil, nil
	var err error
	predict.Stdin, err = generator.StdoutPipe()
	requireNoError(t, err)
	output, err := predict.StdoutPipe()
	requireNoError(t, err)
	for _, cmd := range []*exec.Cmd{generator, predict} {
		requireNoError(t, cmd.Start())
		stop := func() { _ = cmd.Process.Kill() }
		timeout := time.AfterFunc(time.Minute, stop)
		t.Cleanup(func() { timeout.Stop(); stop(); _ = cmd.Wait() })
	}
	if _, err := io.CopyN(io.Discard, output, 1<<20); err != nil {
		t.Errorf("predict's output ended early: %v", err)
	}
}
