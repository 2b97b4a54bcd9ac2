//go:build !linux

package mpi

import "math/big"

// getAffinityMask returns the same mask for every process, since none is bound.
func getAffinityMask(int) *big.Int { return big.NewInt(1) }
