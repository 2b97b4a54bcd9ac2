// Package kernel holds the inner loops of training and prediction: activations,
// elementwise arithmetic and the tiles of matrix products. Each has a portable
// Go version and generated assembly, chosen once from the CPU's features.
//
// No function allocates. A result depends on the instruction set, but never on
// the alignment of the data. Elementwise functions work on len(dst) values, and
// dst may be the same slice as an input.
package kernel

//go:generate go run -C gen .

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Float is a precision that the kernels support.
type Float interface{ float32 | float64 }

// InstructionSet names one implementation of the kernels.
type InstructionSet struct {
	name    string
	isSIMD  bool
	variant int
}

// Bits of the variant argument, which selects a body within each assembly function.
const (
	float32Bit = 1
	avx512Bit  = 2
)

func (s InstructionSet) String() string { return s.name }

// ListInstructionSets lists the instruction sets that this CPU can run, fastest first.
// GODEBUG=cpu.avx512f=off and GODEBUG=cpu.avx2=off remove entries.
func ListInstructionSets() (sets []InstructionSet) {
	x86 := &cpu.X86
	if runtime.GOARCH == "amd64" && x86.HasAVX2 && x86.HasFMA {
		if x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512VL && x86.HasBMI2 {
			sets = append(sets, InstructionSet{"AVX-512", true, avx512Bit})
		}
		sets = append(sets, InstructionSet{"AVX2", true, 0})
	}
	if runtime.GOARCH == "arm64" {
		sets = append(sets, InstructionSet{"NEON", true, 0})
	}
	return append(sets, InstructionSet{name: "portable"})
}

var activeSet = ListInstructionSets()[0]

// UseInstructionSet activates one of the sets from ListInstructionSets, and returns a function that restores
// the previous one. It is for tests and benchmarks: no kernel may be running.
func UseInstructionSet(set InstructionSet) (restore func()) {
	previous := activeSet
	activeSet = set
	return func() { activeSet = previous }
}

// isFloat32 reports whether T is float32. The compiler folds it to a constant.
func isFloat32[T Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

func getVariant[T Float]() int {
	if isFloat32[T]() {
		return activeSet.variant | float32Bit
	}
	return activeSet.variant
}

func getDataPointer[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// getMatrixPointer returns the address of a matrix of at least one row. It panics unless s holds the whole
// matrix, because assembly has no bounds checks.
func getMatrixPointer[T any](s []T, rows, cols, stride int) unsafe.Pointer {
	if stride < 0 || (rows-1)*stride+cols > len(s) {
		panic("kernel: negative stride, or (rows-1)*stride+cols exceeds the slice length")
	}
	return getDataPointer(s)
}

func convertBoolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
