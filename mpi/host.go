package mpi

import (
	"math/big"
	"os"
	"runtime"

	"github.com/molf-nn/molf/internal/cluster"
)

// hostInfo describes the ranks on this machine.
type hostInfo struct {
	otherRankCount       int // ranks on the machine
	overlappingRankCount int // those of them that may run on one of this rank's cores
	idleCoreCount        int
}

// rankBinding is a rank's host name and CPU affinity mask.
type rankBinding struct {
	Host  string
	Cores *big.Int
}

func gatherHostInfo(w *World) (h hostInfo, err error) {
	name, _ := os.Hostname()
	local := rankBinding{name, getAffinityMask(os.Getpid())}
	bindings, err := cluster.AllGather(w, local)
	idle := getAffinityMask(os.Getppid())
	for rank, p := range bindings {
		if p.Host != local.Host {
			continue
		}
		idle.AndNot(idle, p.Cores)
		if rank != w.rank {
			h.otherRankCount++
			if new(big.Int).And(p.Cores, local.Cores).Sign() != 0 {
				h.overlappingRankCount++
			}
		}
	}
	for core := range idle.BitLen() {
		h.idleCoreCount += int(idle.Bit(core))
	}
	return h, err
}

// Threads returns this rank's portion of the cores in its affinity mask.
func (w *World) Threads() int {
	return max(runtime.GOMAXPROCS(0)/(1+w.hostInfo.overlappingRankCount), 1)
}

// LocalSize returns the number of ranks on this machine, which share its memory.
func (w *World) LocalSize() int { return 1 + w.hostInfo.otherRankCount }

// IdleCores returns how many of this machine's cores the launcher could use, but
// bound no rank to. Open MPI binds each rank to one core unless told not to.
func (w *World) IdleCores() int { return w.hostInfo.idleCoreCount }
