package encode

import (
	"math"
	"math/bits"
)

// ComputeRowKeys sets keys[i] to a uniformly distributed hash of row i of columns.
func ComputeRowKeys(keys []uint64, columns [][]float64) {
	clear(keys)
	for j, column := range columns {
		seed := computeColumnSeed(j)
		for i, v := range column[:len(keys)] {
			keys[i] += hashCell(v, seed)
		}
	}
}

func computeColumnSeed(j int) uint64 { return uint64(j+1) * 0x9e3779b97f4a7c15 }

// hashCell gives all NaNs one hash, and +0 and −0 another. A row's hash is the
// sum of its cells' hashes, so that they have no data dependency on each other.
func hashCell(v float64, seed uint64) uint64 {
	if math.IsNaN(v) {
		return mixBits(seed - 1)
	}
	return mixBits(seed + math.Float64bits(v+0))
}

// mixBits returns the XOR of the halves of the 128-bit product of x and a rotated, masked x.
func mixBits(x uint64) uint64 {
	high, low := bits.Mul64(x, bits.RotateLeft64(x, 32)^0xbf58476d1ce4e5b9)
	return high ^ low
}
