// Package linalg implements the dense linear algebra of training on top of package kernel: products, Gram
// matrices and Cholesky factorisation.
package linalg

import "unsafe"

// Float is a precision that the kernels support.
type Float interface{ float32 | float64 }

// Matrix is a row-major view: element (i, j) is Data[i*Stride+j].
type Matrix[T Float] struct {
	Rows, Cols, Stride int
	Data               []T
}

// Dense is a matrix in double precision.
type Dense = Matrix[float64]

// NewView wraps data as a rows×cols matrix with no padding between rows.
func NewView[T Float](rows, cols int, data []T) Matrix[T] {
	return Matrix[T]{Rows: rows, Cols: cols, Stride: cols, Data: data[:rows*cols]}
}

// cacheLineBytes is the size in bytes of a cache line, and of the widest vector.
const cacheLineBytes = 64

// New returns a zero matrix. Each row starts on a cache line, because a vector
// that straddles two costs twice as much to load, and long rows take an odd
// number of lines, so that a column spreads over all the cache's sets.
func New[T Float](rows, cols int) Matrix[T] {
	size := int(unsafe.Sizeof(T(0)))
	perLine := cacheLineBytes / size
	if cols < perLine {
		return NewView(rows, cols, AllocateZeros[T](rows*cols))
	}
	lineCount := CeilDiv(cols, perLine)
	if lineCount%4 == 0 {
		lineCount++
	}
	stride := lineCount * perLine
	data := AllocateZeros[T](rows*stride + perLine)
	alignmentOffset := int(-uintptr(unsafe.Pointer(&data[0]))%cacheLineBytes) / size
	return Matrix[T]{Rows: rows, Cols: cols, Stride: stride, Data: data[alignmentOffset:][:rows*stride]}
}

// pageBytes is the size of the smallest memory page.
const pageBytes = 4096

// AllocateZeros allocates an accumulator of n zeros, and writes to each page. A new page that is read first
// faults twice, and the second fault sends a TLB shootdown to every other busy core, at ten times the cost
// of one fault.
func AllocateZeros[T Float](n int) []T {
	data := make([]T, n)
	for i := 0; i < n; i += pageBytes / int(unsafe.Sizeof(T(0))) {
		data[i] = 0
	}
	if n > 0 {
		data[n-1] = 0
	}
	return data
}

// GetElement returns element (i, j).
func (m Matrix[T]) GetElement(i, j int) T { return m.Data[i*m.Stride+j] }

// SetElement sets element (i, j).
func (m Matrix[T]) SetElement(i, j int, v T) { m.Data[i*m.Stride+j] = v }

// GetRow returns row i, which shares storage with m.
func (m Matrix[T]) GetRow(i int) []T { return m.Data[i*m.Stride:][:m.Cols] }

// SliceBlock returns the view of rows [r0, r1) and columns [c0, c1).
func (m Matrix[T]) SliceBlock(r0, r1, c0, c1 int) Matrix[T] {
	s := Matrix[T]{Rows: r1 - r0, Cols: c1 - c0, Stride: m.Stride}
	if s.Rows > 0 {
		s.Data = m.Data[r0*m.Stride+c0:]
	}
	return s
}

// SliceRows returns the view of rows [r0, r1).
func (m Matrix[T]) SliceRows(r0, r1 int) Matrix[T] { return m.SliceBlock(r0, r1, 0, m.Cols) }
