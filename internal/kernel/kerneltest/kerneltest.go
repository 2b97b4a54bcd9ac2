// Package kerneltest runs tests and benchmarks on every instruction set.
package kerneltest

import "github.com/molf-nn/molf/internal/kernel"

// RunEachInstructionSet runs f as a subtest or sub-benchmark of t on each instruction set that
// the CPU has. Neither t nor f may be parallel.
func RunEachInstructionSet[T interface{ Run(string, func(T)) bool }](t T, f func(T)) {
	for _, set := range kernel.ListInstructionSets() {
		t.Run(set.String(), func(t T) {
			defer kernel.UseInstructionSet(set)()
			f(t)
		})
	}
}
