package linalg

import (
	"unsafe"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/parallel"
)

// Block sizes of the products, chosen so that reused data stays in the L2 cache.
const (
	gemmDepth  = 264       // rows of b in gemm: 256 units and a bias fit
	gemmHeight = 258       // rows of a in gemm
	dotsBytes  = 4096      // of each row in AddDots, so that a tile's rows of a fit the L1 cache
	blockBytes = 256 << 10 // of b in AddDots
)

// MultiplyMatrices sets c = a·b.
func MultiplyMatrices[T Float](c, a, b Matrix[T]) { gemm(c, a.Data, a.Stride, 1, a.Cols, b, 1, false) }

// AddMatrixProduct adds alpha·a·b to c.
func AddMatrixProduct[T Float](c Matrix[T], alpha T, a, b Matrix[T]) {
	gemm(c, a.Data, a.Stride, 1, a.Cols, b, alpha, true)
}

// MultiplyTransposed sets c = aᵀ·b.
func MultiplyTransposed[T Float](c, a, b Matrix[T]) {
	gemm(c, a.Data, 1, a.Stride, a.Rows, b, 1, false)
}

func gemm[T Float](c Matrix[T], a []T, aRow, aCol, depth int, b Matrix[T], alpha T, add bool) {
	if c.Cols == 0 {
		return
	}
	if depth == 0 {
		kernel.Gemm(c.Rows, c.Cols, 0, c.Data, c.Stride, nil, 0, 0, nil, 0, alpha, add)
	}
	for p := 0; p < depth; p += gemmDepth {
		for i := 0; i < c.Rows; i += gemmHeight {
			kernel.Gemm(min(gemmHeight, c.Rows-i), c.Cols, min(gemmDepth, depth-p), c.Data[i*c.Stride:], c.Stride,
				a[i*aRow+p*aCol:], aRow, aCol, b.Data[p*b.Stride:], b.Stride, alpha, add || p > 0)
		}
	}
}

// AddDots adds alpha·a·bᵀ to c.
func AddDots[T Float](c Dense, alpha float64, a, b Matrix[T]) {
	addDots(c, alpha, a, b, b.Rows)
}

// AddGram adds alpha·a·aᵀ to the lower triangle of c. It may change elements above the diagonal.
func AddGram[T Float](c Dense, alpha float64, a Matrix[T]) { addDots(c, alpha, a, a, 0) }

// AddGramRows is AddGram for the rows [top, bottom) of c.
func AddGramRows[T Float](c Dense, alpha float64, a Matrix[T], top, bottom int) {
	addDots(c.SliceRows(top, bottom), alpha, a.SliceRows(top, bottom), a, top)
}

// AddGramParallel is AddGram on the threads of pool. The result does not depend on the thread count.
func AddGramParallel[T Float](pool *parallel.Pool, c Dense, alpha float64, a Matrix[T]) {
	if !shouldParallelize(pool, a.Rows*a.Rows/2*a.Cols) {
		AddGram(c, alpha, a)
		return
	}
	height := chooseStripHeight(pool, a.Rows, dotsBytes/2)
	stripCount := CeilDiv(a.Rows, height)
	pool.RunTasks(stripCount, func(_, task int) {
		top := (stripCount - 1 - task) * height // the widest strip first
		AddGramRows(c, alpha, a, top, min(top+height, a.Rows))
	})
}

// addDots is AddDots for the elements (i, j) with j ≤ i + diagonal, rounded up to whole tiles.
func addDots[T Float](c Dense, alpha float64, a, b Matrix[T], diagonal int) {
	if a.Rows == 0 {
		return
	}
	size := int(unsafe.Sizeof(T(0)))
	for p := 0; p < a.Cols; p += dotsBytes / size {
		depth := min(dotsBytes/size, a.Cols-p)
		width := b.Rows
		if width*depth*size > blockBytes {
			width = RoundUp(blockBytes/(depth*size), tileRows)
		}
		for j := 0; j < b.Rows; j += width {
			right := min(j+width, b.Rows)
			for i := max(j-diagonal, 0); i < a.Rows; {
				rows, end := a.Rows-i, right
				if columnLimit := RoundUp(i+kernel.DotsHeight+diagonal, kernel.DotsWidth); columnLimit < right {
					rows, end = min(rows, kernel.DotsHeight), columnLimit
				}
				kernel.AddDots(rows, end-j, depth, c.Data[i*c.Stride+j:], c.Stride,
					a.Data[i*a.Stride+p:], a.Stride, b.Data[j*b.Stride+p:], b.Stride, alpha)
				i += rows
			}
		}
	}
}

// MultiplyRows sets row j of dst to a times row j of b, element by element.
func MultiplyRows[T Float](dst Matrix[T], a []T, b Matrix[T]) {
	kernel.MultiplyRows(dst.Data, dst.Stride, a[:b.Cols], b.Data, b.Stride, b.Rows, false)
}

// AddRowProducts adds a times row j of b to row j of dst, element by element.
func AddRowProducts[T Float](dst Matrix[T], a []T, b Matrix[T]) {
	kernel.MultiplyRows(dst.Data, dst.Stride, a[:b.Cols], b.Data, b.Stride, b.Rows, true)
}

// CombineRows sets dst to the sum over i of coef[i] times row rows[i] of src.
func CombineRows[T Float](dst, coef []T, rows []int32, src Matrix[T]) {
	kernel.CombineRows(dst, coef, rows, src.Data, src.Stride)
}
