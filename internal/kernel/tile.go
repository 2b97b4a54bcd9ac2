package kernel

import "unsafe"

// The tile kernels do no blocking for the cache; package linalg does.

// AddDots is fastest when m and n are multiples of DotsHeight and DotsWidth.
const (
	DotsHeight = 6
	DotsWidth  = 4
)

// Gemm sets the m×n matrix c to a·b, or adds alpha·a·b to it if add is set.
// Element (i, p) of the m×k matrix a is a[i*aRow+p*aCol].
func Gemm[T Float](m, n, k int, c []T, cStride int, a []T, aRow, aCol int, b []T, bStride int, alpha T, add bool) {
	switch {
	case m <= 0 || n <= 0:
	case activeSet.isSIMD && k > 0 && aCol >= 0:
		gemmAsm(getVariant[T](), getMatrixPointer(c, m, n, cStride), getMatrixPointer(a, m, (k-1)*aCol+1, aRow), getMatrixPointer(b, k, n, bStride),
			unsafe.Pointer(&alpha), m, n, k, cStride, aRow, aCol, bStride, convertBoolToInt(add))
	default:
		gemmGo(m, n, k, c, cStride, a, aRow, aCol, b, bStride, alpha, add)
	}
}

// AddDots adds alpha·a·bᵀ to the m×n matrix c, where the rows of a and b have k
// values. An element's value does not depend on its position in c.
func AddDots[T Float](m, n, k int, c []float64, cStride int, a []T, aStride int, b []T, bStride int, alpha float64) {
	switch {
	case m <= 0 || n <= 0 || k <= 0:
	case activeSet.isSIMD:
		dotsAsm(getVariant[T](), getMatrixPointer(c, m, n, cStride), getMatrixPointer(a, m, k, aStride), getMatrixPointer(b, n, k, bStride),
			unsafe.Pointer(&alpha), m, n, k, cStride, aStride, bStride)
	default:
		dotsGo(m, n, k, c, cStride, a, aStride, b, bStride, alpha)
	}
}

// PanelSize is the size of a Triangle.
const PanelSize = 8

// Triangle is a PanelSize×PanelSize lower triangular matrix L, laid out for SubstituteRows.
// The assembly depends on the order of its fields.
type Triangle struct {
	subdiagonal     [PanelSize][PanelSize]float64 // below[j][i] = −L(i,j)/L(j,j) for i > j
	inverseDiagonal [PanelSize]float64            // 1/L(j,j)
	columnMask      [PanelSize]uint64             // all ones, or zero for a dropped column
}

// LoadFactor sets the last n rows and columns of t from the lower triangle of l, and
// the rest to the identity. A zero on l's diagonal marks a dropped column.
func (t *Triangle) LoadFactor(l []float64, stride, n int) {
	*t = Triangle{}
	offset := PanelSize - n
	for j := range offset {
		t.inverseDiagonal[j], t.columnMask[j] = 1, ^uint64(0)
	}
	for i := range n {
		row := l[i*stride:][:i+1]
		if row[i] == 0 {
			continue
		}
		t.inverseDiagonal[offset+i], t.columnMask[offset+i] = 1/row[i], ^uint64(0)
		for j, v := range row[:i] {
			t.subdiagonal[offset+j][offset+i] = -v * t.inverseDiagonal[offset+j]
		}
	}
}

// SubstituteRows replaces the first PanelSize values r of each row of x by L⁻¹·r.
// Dropped columns get zero.
func (t *Triangle) SubstituteRows(x []float64, stride, rows int) {
	switch {
	case rows <= 0:
	case activeSet.isSIMD:
		substituteAsm(activeSet.variant, getMatrixPointer(x, rows, PanelSize, stride), unsafe.Pointer(t), rows, stride)
	default:
		substituteGo(t, x, stride, rows)
	}
}
