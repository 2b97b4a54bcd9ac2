package mpi

import (
	"math/big"

	"golang.org/x/sys/unix"
)

// getAffinityMask returns a bit for each core that a process may run on.
func getAffinityMask(pid int) *big.Int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(pid, &set) != nil {
		return big.NewInt(1)
	}
	cores := new(big.Int)
	for core, remaining := 0, set.Count(); remaining > 0; core++ {
		if set.IsSet(core) {
			cores.SetBit(cores, core, 1)
			remaining--
		}
	}
	return cores
}
