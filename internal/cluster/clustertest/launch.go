package clustertest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// Launcher is one implementation's mpirun, by the name that Debian gives it.
type Launcher struct {
	Program, Library string
	flags            []string
}

// The launchers.
var (
	OpenMPI = Launcher{"mpirun.openmpi", "libmpi.so.40", []string{"--oversubscribe"}}
	MPICH   = Launcher{"mpirun.mpich", "libmpich.so.12", []string{"-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"}}

	// MPICHWithPMIPort gives its ranks PMI_PORT, and no variable with the job's size.
	MPICHWithPMIPort = Launcher{MPICH.Program, MPICH.Library, append([]string{"-pmi-port", "-iface", "lo"}, MPICH.flags...)}
)

// loopbackEnvironment configures both libraries, since a test may pair one with the other's launcher.
var loopbackEnvironment = []string{
	"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
	"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_btl_vader_single_copy_mechanism=none",
	"OMPI_MCA_oob_tcp_if_include=lo", "PMIX_MCA_ptl_tcp_if_include=lo", "OMPI_MCA_ess_singleton_isolated=1",
	"OMPI_MCA_odls_base_sigkill_timeout=0", "UCX_TLS=self,sm",
}

// RunEachLauncher runs a parallel subtest for each launcher, or skips it if that is not installed.
func RunEachLauncher(t *testing.T, test func(*testing.T, Launcher)) {
	for _, l := range []Launcher{OpenMPI, MPICH} {
		t.Run(l.Program, func(t *testing.T) {
			l.SkipIfMissing(t)
			t.Parallel()
			test(t, l)
		})
	}
}

// SkipIfMissing skips the test if the launcher is not installed.
func (l Launcher) SkipIfMissing(t testing.TB) {
	if _, err := exec.LookPath(l.Program); err != nil {
		t.Skip(err)
	}
}

// BuildCommand returns the command for a job of rankCount ranks, with a timeout.
func (l Launcher) BuildCommand(t testing.TB, rankCount int, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, l.Program, slices.Concat(l.flags, []string{"-n", strconv.Itoa(rankCount)}, args)...)
	// Concurrent jobs race to create a shared session directory.
	cmd.Env = slices.Concat(os.Environ(), loopbackEnvironment, []string{"OMPI_MCA_orte_tmpdir_base=" + t.TempDir()})
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}
