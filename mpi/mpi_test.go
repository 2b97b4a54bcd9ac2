package mpi

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/cluster/clustertest"
)

// TestMain makes the test binary a rank of a job, when a launcher starts it so.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || !strings.HasPrefix(os.Args[1], "rank") {
		os.Exit(m.Run())
	}
	w, err := Join()
	if err == nil {
		err = w.Leave(checkCollectives(w))
	}
	fmt.Println("ended:", err)
	switch {
	case os.Args[1] == "rank-with-exit":
		Exit(failureStatus)
	case w != nil && w.Size() == 1:
		os.Exit(failureStatus)
	}
}

const failureStatus = 3

// The first is empty, and the last is longer than bufferBytes.
var lengths = []int{0, 1, 1000, bufferBytes/8 + 5}

func generateValues(rank, length int) []float64 {
	random := rand.New(rand.NewPCG(uint64(rank), 0))
	values := make([]float64, length)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

func generateBytes(rank, length int) []byte {
	data := make([]byte, 8*length/(1+rank))
	_, _ = rand.NewChaCha8([32]byte{byte(rank)}).Read(data)
	return data
}

var errLastRank = errors.New("the last rank failed")

// checkCollectives checks every collective operation, and then has one rank leave while the others wait for it.
func checkCollectives(w *World) error {
	if !recoversFromSIGSEGV() || w.LocalSize() != w.Size() {
		return errors.New("SIGSEGV is not recoverable, or LocalSize differs from Size")
	}
	for _, length := range lengths {
		sums, expected := generateValues(w.Rank(), length), generateValues(0, length)
		sumErr := w.Sum(sums)
		first, broadcastErr := w.Broadcast(generateBytes(w.Rank(), length))
		all, gatherErr := w.AllGather(generateBytes(w.Rank(), length))
		if err := errors.Join(sumErr, broadcastErr, gatherErr); err != nil {
			return err
		}
		isCorrect := bytes.Equal(first, generateBytes(0, length)) && bytes.Equal(all[0], first)
		for rank := 1; rank < w.Size(); rank++ {
			isCorrect = isCorrect && bytes.Equal(all[rank], generateBytes(rank, length))
			for i, value := range generateValues(rank, length) {
				expected[i] += value
			}
		}
		if !isCorrect || !slices.Equal(sums, expected) {
			return fmt.Errorf("wrong results at length %d", length)
		}
	}
	if w.Rank() == w.Size()-1 {
		return errLastRank
	}
	if err := w.Sum(nil); !errors.Is(err, cluster.ErrAbandoned) {
		return fmt.Errorf("an unmatched Sum returned: %w", err)
	}
	return cluster.ErrAbandoned
}

var nilPointer *bool

// recoversFromSIGSEGV crashes if the library has replaced the SIGSEGV handler.
func recoversFromSIGSEGV() (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return *nilPointer
}

func runRanks(t *testing.T, l clustertest.Launcher, ranks int, library, expected string) {
	t.Helper()
	job := l.BuildCommand(t, ranks, os.Args[0], "rank")
	job.Env = append(job.Env, libraryVariable+"="+library)
	output, err := job.CombinedOutput()
	if strings.Count(string(output), expected) != ranks {
		t.Errorf("expected %q from each of %d ranks; got %v:\n%s", expected, ranks, err, output)
	}
}

func TestCollectivesAndEarlyLeave(t *testing.T) {
	clustertest.RunEachLauncher(t, func(t *testing.T, l clustertest.Launcher) {
		// Three ranks show the order of a sum, and slices of unequal length.
		runRanks(t, l, 3, "", "ended: "+errLastRank.Error())
	})
}

func TestLauncherWithoutSizeVariable(t *testing.T) {
	clustertest.MPICHWithPMIPort.SkipIfMissing(t)
	runRanks(t, clustertest.MPICHWithPMIPort, 2, "", "ended: "+errLastRank.Error())
}

func TestMismatchedLibraryIsRejected(t *testing.T) {
	clustertest.RunEachLauncher(t, func(t *testing.T, l clustertest.Launcher) {
		other := clustertest.MPICH
		if l.Program == other.Program {
			other = clustertest.OpenMPI
		}
		other.SkipIfMissing(t)
		runRanks(t, l, 2, other.Library, "started 2 processes, but the library "+other.Library+" sees 1")
	})
}

func TestMissingLibraryIsAnError(t *testing.T) {
	t.Setenv("OMPI_COMM_WORLD_SIZE", "4")
	t.Setenv(libraryVariable, "/no/such/libmpi.so")
	if _, err := Join(); err == nil || !strings.Contains(err.Error(), "started 4 processes, but") {
		t.Errorf("got %v", err)
	}
}

func TestDetectLaunch(t *testing.T) {
	for settings, expected := range map[string]int{
		"PMIX_RANK=2 PMIX_NAMESPACE=prterun@1 SLURM_STEP_NUM_TASKS=2":            3, // a lower bound
		"PMIX_RANK=2 PMIX_NAMESPACE=slurm.pmix.7.0 SLURM_STEP_NUM_TASKS=8":       8,
		"PMIX_RANK=0 OMPI_COMM_WORLD_SIZE=8":                                     8,
		"PMI_PORT=localhost:1 PMI_ID=0 MPI_LOCALNRANKS=4 SLURM_STEP_NUM_TASKS=2": 4,
		"SLURM_NTASKS=8":                                0, // a batch script
		"SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=8":         8,
		"SLURM_STEP_NUM_TASKS=2 OMPI_COMM_WORLD_SIZE=8": 8,
		"SLURM_STEP_NUM_TASKS=2 PMI_SIZE=8":             8,
		"PMI_SIZE=8 MOLF_MPI=off":                       0,
	} {
		t.Run(settings, func(t *testing.T) {
			for setting := range strings.FieldsSeq(settings) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			if got := detectLaunch().minSize; got != expected {
				t.Errorf("got %d ranks, expected %d", got, expected)
			}
		})
	}
}

func TestSingleProcessWorld(t *testing.T) {
	t.Setenv(libraryVariable, "off")
	w, err := Join()
	if err != nil {
		t.Fatal(err)
	}
	if err := w.Leave(checkCollectives(w)); !errors.Is(err, errLastRank) || w.Threads() < 1 {
		t.Errorf("got %v and %d threads", err, w.Threads())
	}
}
