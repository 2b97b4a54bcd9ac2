// Package mpi connects the processes that mpirun or srun starts. It loads the
// system's Open MPI, MPICH or standard-ABI library at run time, so a program that
// runs without a launcher needs none.
//
//	world, err := mpi.Join()
//	...
//	defer world.Close()
//	data, err := table.Read(ctx, table.Options{Cluster: world}, "runs.csv")
//	model, summary, err := molf.Fit(ctx, dataset, molf.Options{Cluster: world})
//
// The environment variable MOLF_MPI names the library's file, overriding the
// search. MOLF_MPI=off makes each process independent.
//
// It works on Linux and macOS, where it links a program dynamically. The build
// tag nompi omits the loader.
package mpi

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/molf-nn/molf/internal/cluster"
)

// World is one rank's connection to the others, and a table.Cluster. All ranks
// must make the same calls in the same order; those that do not get an error.
type World struct {
	rank, size int
	hostInfo   hostInfo

	mutex        sync.Mutex
	communicator *communicator // nil if no library is loaded
	calls        chan func()   // run on the thread that started MPI
	err          error         // the error of all further operations
}

var errClosed = errors.New("this rank has left the MPI job")

// Join connects this process to the others of its job. A process that no
// launcher started gets a world of one rank. Call Join once, and then Close.
func Join() (*World, error) {
	job := detectLaunch()
	w := &World{size: 1}
	if !job.isJob() {
		return w, nil
	}
	w.calls = make(chan func())
	go func() {
		// MPI may be called only from the thread that started it.
		runtime.LockOSThread()
		for call := range w.calls {
			call()
		}
	}()
	var err error
	w.runOnMPIThread(func() { w.communicator, err = initCommunicator(job) })
	if err != nil {
		close(w.calls)
		return nil, err
	}
	hasJoined.Store(true)
	w.rank, w.size = w.communicator.rank, w.communicator.size
	if w.hostInfo, err = gatherHostInfo(w); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// hasJoined is set once an MPI library is initialized.
var hasJoined atomic.Bool

// Exit is os.Exit, except that after Join it runs the C library's atexit
// handlers, in which MPICH disconnects from the launcher. Leave does that too,
// unless the library cannot be unloaded, as under LD_PRELOAD.
func Exit(status int) {
	if hasJoined.Load() {
		exitThroughLibc(status)
	}
	os.Exit(status)
}

func (w *World) runOnMPIThread(call func()) {
	done := make(chan struct{})
	w.calls <- func() {
		call()
		close(done)
	}
	<-done
}

// Rank returns this process's rank, from 0.
func (w *World) Rank() int { return w.rank }

// Size returns the number of ranks.
func (w *World) Size() int { return w.size }

// runCollective waits for every rank to call the same kind of operation, and then
// calls transfer with each rank's data length.
func (w *World) runCollective(kind collectiveKind, length int, transfer func(lengths []int) error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.err == nil {
		w.runOnMPIThread(func() {
			var lengths []int
			if lengths, w.err = w.communicator.exchangeHeaders(kind, length); w.err == nil {
				w.err = transfer(lengths)
			}
		})
	}
	return w.err
}

// Broadcast returns rank 0's data on every rank. Other ranks pass nil.
func (w *World) Broadcast(data []byte) ([]byte, error) {
	if w.size == 1 {
		return data, nil
	}
	err := w.runCollective(kindBroadcast, len(data), func(lengths []int) error {
		if w.rank > 0 {
			data = make([]byte, lengths[0])
		}
		return w.communicator.broadcast(data)
	})
	return data, err
}

// AllGather returns every rank's data, by rank. Lengths may differ.
func (w *World) AllGather(data []byte) (all [][]byte, err error) {
	if w.size == 1 {
		return [][]byte{data}, nil
	}
	err = w.runCollective(kindGather, len(data), func(lengths []int) (err error) {
		all, err = w.communicator.gather(data, lengths)
		return err
	})
	return all, err
}

// Sum replaces values, which has the same length on all ranks, by its elementwise
// sum over the ranks. It adds in rank order, so results are bit-identical.
func (w *World) Sum(values []float64) error {
	if w.size == 1 {
		return nil
	}
	return w.runCollective(kindSum, len(values), func(lengths []int) error {
		for rank, length := range lengths {
			if length != lengths[0] {
				return fmt.Errorf("rank 0 has %d values to sum, but rank %d has %d", lengths[0], rank, length)
			}
		}
		return w.communicator.sum(values)
	})
}

// Close is Leave(nil).
func (w *World) Close() error { return w.Leave(nil) }

// Leave ends this rank's part in the job, for the given reason or none, and waits
// for the others to end theirs. A collective operation that they call meanwhile
// fails, so none can deadlock. Every rank gets the first non-nil reason.
// Leave also unloads an MPICH library, so that the launcher sees a normal exit.
func (w *World) Leave(reason error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.calls == nil || errors.Is(w.err, errClosed) {
		return reason
	}
	w.err = errClosed
	var reasons [][]byte
	var err error
	w.runOnMPIThread(func() { reasons, err = w.communicator.leave(cluster.EncodeError(reason)) })
	close(w.calls)
	if err != nil {
		return errors.Join(reason, err)
	}
	return cluster.SelectFirstError(reasons, reason)
}
