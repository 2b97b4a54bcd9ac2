//go:build linux && (amd64 || arm64) && !nompi

package mpi

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// installMockMPI builds the mock library under a new prefix, and returns an
// environment whose PATH holds only a symbolic link to that prefix's launcher.
func installMockMPI(t *testing.T, compilerFlags ...string) []string {
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip(err)
	}
	prefix, linkDirectory := t.TempDir(), t.TempDir()
	launcher := filepath.Join(prefix, "bin", "mpiexec")
	for _, err := range []error{
		os.Mkdir(filepath.Join(prefix, "bin"), 0o700), os.Mkdir(filepath.Join(prefix, "lib"), 0o700),
		os.WriteFile(launcher, nil, 0o700), os.Symlink(launcher, filepath.Join(linkDirectory, "mpiexec")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	args := append(compilerFlags, "-shared", "-fPIC", "-o", filepath.Join(prefix, "lib", abiNames[0]), "testdata/mock_abi.c")
	if output, err := exec.Command("cc", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return []string{"PATH=" + linkDirectory}
}

func runMockRank(environment []string, mode string, variables ...string) (output string, status int) {
	cmd := exec.Command(os.Args[0], mode)
	cmd.Env = append(variables, environment...)
	data, _ := cmd.CombinedOutput()
	return string(data), cmd.ProcessState.ExitCode()
}

func TestLeaveRunsAtexitHandlersOfStandardABILibrary(t *testing.T) {
	environment := installMockMPI(t)
	output, status := runMockRank(environment, "rank", "PMIX_RANK=0")
	if expected := "disconnected\nended: " + errLastRank.Error() + "\n"; output != expected || status != failureStatus {
		t.Errorf("got %q and status %d, expected %q and %d", output, status, expected, failureStatus)
	}
	output, _ = runMockRank(environment, "rank", "PMIX_RANK=2")
	if !strings.Contains(output, "started at least 3 processes, but the library") {
		t.Errorf("rank 2 of a world of size 1 printed %q", output)
	}
}

func TestExitRunsAtexitHandlersOfResidentLibrary(t *testing.T) {
	output, status := runMockRank(installMockMPI(t, "-Wl,-z,nodelete"), "rank-with-exit", "PMIX_RANK=0")
	if expected := "ended: " + errLastRank.Error() + "\ndisconnected\n"; output != expected || status != failureStatus {
		t.Errorf("got %q and status %d, expected %q and %d", output, status, expected, failureStatus)
	}
}
