package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/mpi"
)

// workDistribution is what a job divides among its ranks.
type workDistribution int

const (
	distributeRows workDistribution = iota // each rank holds part of the table
	distributeFits                         // each rank holds the whole table, and runs some folds or runs
)

// errWorkerDone ends a command early on the ranks that neither write nor print.
var errWorkerDone = errors.New("this rank has no output to write")

type commandFunc = func(cmd *cobra.Command, paths []string) error

// wrapForMPI runs a training command as one job if an MPI launcher started it.
// Rank 0 prints any rank's error, and its exit status is the job's. The others
// exit with 0, or the launcher might kill rank 0 before it has printed.
func (a *app) wrapForMPI(t *trainFlags, distribution workDistribution, run commandFunc) commandFunc {
	return func(cmd *cobra.Command, paths []string) error {
		world, err := mpi.Join()
		if err != nil {
			return err
		}
		if world.Size() == 1 {
			return world.Leave(run(cmd, paths))
		}
		if world.Rank() > 0 {
			a.out, a.log = io.Discard, io.Discard
		}
		t.options.Cluster = world
		if distribution == distributeRows {
			t.table.Cluster = world
		}
		t.table.Threads = cmp.Or(t.table.Threads, world.Threads())
		t.memory = cmp.Or(t.memory, molf.DefaultMemory()/int64(world.LocalSize()))
		if idle := world.IdleCores(); idle > 0 && !cmd.Flags().Changed("threads") {
			a.printNotes("the launcher has bound no rank to " + present.FormatCount(idle, "core") + " of this machine; mpirun --bind-to none would use them all")
		}
		_, err = recoverPanic(func() (any, error) {
			if err := checkSameJob(world, paths); err != nil {
				return nil, err
			}
			return nil, run(cmd, paths)
		})
		if errors.Is(err, errWorkerDone) {
			err = nil
		}
		if err = world.Leave(err); world.Rank() > 0 {
			return nil
		}
		return err
	}
}

// checkWorkerDone returns errWorkerDone on every rank but 0.
func (t *trainFlags) checkWorkerDone() error {
	if cluster.GetRank(t.options.Cluster) > 0 {
		return errWorkerDone
	}
	return nil
}

// checkSameJob returns an error unless all ranks have the same arguments and table sizes.
func checkSameJob(world *mpi.World, paths []string) error {
	type jobSpec struct {
		Command string
		Sizes   []int64 // of the tables; -1 for one that is absent
	}
	local := jobSpec{Command: strings.Join(append([]string{"molf", formatVersion()}, os.Args[1:]...), " ")}
	for _, path := range paths {
		if isPipe(path) {
			return usage.Errorf("%s cannot be shared among the ranks of a job; save the table to a file that all can read", getDisplayName(path))
		}
		size := int64(-1)
		if info, err := os.Stat(path); err == nil {
			size = info.Size()
		}
		local.Sizes = append(local.Sizes, size)
	}
	jobs, err := cluster.AllGather(world, local)
	for rank, j := range jobs {
		if j.Command != jobs[0].Command {
			return fmt.Errorf("rank 0 runs %q, but rank %d runs %q; set MOLF_MPI=off to run independent processes", jobs[0].Command, rank, j.Command)
		}
		for i, size := range j.Sizes {
			if size != jobs[0].Sizes[i] {
				return fmt.Errorf("ranks 0 and %d do not see the same %s; put it on a shared file system", rank, paths[i])
			}
		}
	}
	return err
}
