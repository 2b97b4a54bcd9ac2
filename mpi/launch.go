package mpi

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

const (
	libraryVariable = "MOLF_MPI"
	libraryAdvice   = "set " + libraryVariable + " to the path of the launcher's MPI library, or to off to run independent processes"
)

// launchInfo describes the job, from the environment.
type launchInfo struct {
	launcher     string   // empty if no launcher started this process
	minSize      int      // a lower bound on the number of ranks
	isSizeExact  bool     // false if only the library can ask the launcher for the size
	libraryNames []string // of the libraries to try, in order
}

// isJob reports whether the process may have peers.
func (l launchInfo) isJob() bool { return l.minSize > 1 || l.launcher != "" && !l.isSizeExact }

// String describes the job for an error message.
func (l launchInfo) String() string {
	switch {
	case l.isSizeExact:
		return fmt.Sprintf("%s started %d processes", l.launcher, l.minSize)
	case l.minSize > 1:
		return fmt.Sprintf("%s started at least %d processes", l.launcher, l.minSize)
	default:
		return l.launcher + " started this process"
	}
}

// acceptsSize reports whether a library's world size agrees with the environment.
func (l launchInfo) acceptsSize(size int) bool {
	return size == l.minSize || size > l.minSize && !l.isSizeExact
}

func detectLaunch() launchInfo {
	if os.Getenv(libraryVariable) == "off" {
		return launchInfo{}
	}
	openMPIFirst, mpichFirst := slices.Concat(openMPINames, mpichNames, abiNames), slices.Concat(mpichNames, openMPINames, abiNames)
	hasVariable := func(name string) bool { return os.Getenv(name) != "" }
	// srun's own PMIx server is covered by SLURM_STEP_NUM_TASKS, which is exact.
	isSlurmPMIx := strings.HasPrefix(os.Getenv("PMIX_NAMESPACE"), "slurm.") && hasVariable("SLURM_STEP_NUM_TASKS")
	// Slurm comes last, since mpirun inside a Slurm job starts its daemons as a
	// step. A batch script itself is no step, and has only SLURM_NTASKS.
	switch {
	case getIntVariable("OMPI_COMM_WORLD_SIZE") > 0:
		return launchInfo{"Open MPI's mpirun", getIntVariable("OMPI_COMM_WORLD_SIZE"), true, slices.Concat(openMPINames, abiNames)}
	case getIntVariable("PMI_SIZE") > 0:
		return launchInfo{"the launcher", getIntVariable("PMI_SIZE"), true, mpichFirst}
	case hasVariable("PMI_PORT"):
		return launchInfo{"a PMI launcher", max(getIntVariable("PMI_ID")+1, getIntVariable("MPI_LOCALNRANKS")), false, mpichFirst}
	case hasVariable("PMIX_RANK") && !isSlurmPMIx:
		return launchInfo{"a PMIx launcher", getIntVariable("PMIX_RANK") + 1, false, openMPIFirst}
	case getIntVariable("SLURM_STEP_NUM_TASKS") > 0:
		return launchInfo{"srun (which may need --mpi=pmix or --mpi=pmi2)", getIntVariable("SLURM_STEP_NUM_TASKS"), true, openMPIFirst}
	}
	return launchInfo{}
}

// getIntVariable returns 0 for an environment variable that is not an integer.
func getIntVariable(name string) int {
	value, _ := strconv.Atoi(os.Getenv(name))
	return value
}
