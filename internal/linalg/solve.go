package linalg

import (
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/parallel"
)

// SolveLower replaces x by L⁻¹·x. Dropped columns get zero.
func SolveLower(l Dense, x []float64) {
	x = x[:l.Rows]
	for j := 0; j < l.Rows; j += panelSize {
		end := min(j+panelSize, l.Rows)
		kernel.AddDots(1, end-j, j, x[j:], 0, x, 0, l.Data[j*l.Stride:], l.Stride, -1)
		for i := j; i < end; i++ {
			row, residual := l.Data[i*l.Stride:][:i+1], x[i]
			for k := j; k < i; k++ {
				residual -= row[k] * x[k]
			}
			x[i] = divideByPivot(residual, row[i])
		}
	}
}

// SolveUpper replaces x by L⁻ᵀ·x. Dropped columns get zero.
func SolveUpper(l Dense, x []float64) {
	for end := l.Rows; end > 0; end -= panelSize {
		j, isFullRank := max(end-panelSize, 0), true
		for i := end - 1; i >= j; i-- {
			row := l.Data[i*l.Stride:][:i+1]
			if x[i] = divideByPivot(x[i], row[i]); row[i] == 0 {
				isFullRank = false
				continue
			}
			for k := j; k < i; k++ {
				x[k] -= x[i] * row[k]
			}
		}
		if isFullRank {
			kernel.Gemm(1, j, end-j, x, 0, x[j:], 0, 1, l.Data[j*l.Stride:], l.Stride, -1, true)
			continue
		}
		for i := j; i < end; i++ { // a dropped row may hold NaN
			if x[i] != 0 {
				kernel.Axpy(x[:j], -x[i], l.GetRow(i))
			}
		}
	}
}

func divideByPivot(x, pivot float64) float64 {
	if pivot == 0 {
		return 0
	}
	return x / pivot
}

// SolveLowerRows replaces each row r of b by L⁻¹·r.
func SolveLowerRows(pool *parallel.Pool, l, b Dense) { solveRows(pool, l, b, false) }

// solveRows is SolveLowerRows. It skips the zeros of a b that is upper triangular.
func solveRows(pool *parallel.Pool, l, b Dense, isTriangular bool) {
	n := l.Rows
	if n < panelSize {
		for i := range b.Rows {
			SolveLower(l, b.GetRow(i))
		}
		return
	}
	f := acquirePanelFactor(l)
	defer f.release()
	for j := 0; j < n; j += panelSize {
		f.loadTriangle(j)
	}
	if !shouldParallelize(pool, n*n/2*b.Rows) {
		pool = nil
	}
	height := chooseStripHeight(pool, b.Rows, 8*n)
	if isTriangular {
		height = tileRows
	}
	pool.RunTasks(CeilDiv(b.Rows, height), func(_, strip int) {
		top, from := strip*height, 0
		if isTriangular {
			from = top
		}
		for j := from; j < n; j += panelSize {
			f.solvePanel(b.Data[top*b.Stride:], b.Stride, min(height, b.Rows-top), from, j)
		}
	})
}

// InvertLower sets dst = L⁻¹, with zeros above the diagonal and for dropped columns.
func InvertLower(pool *parallel.Pool, dst, l Dense) {
	n := l.Rows
	dst = dst.SliceBlock(0, n, 0, n)
	for i := range n {
		clear(dst.GetRow(i))
		dst.SetElement(i, i, 1)
	}
	solveRows(pool, l, dst, true) // row i becomes column i of the inverse
	for top := 0; top < n; top += panelSize {
		for j := top; j < n; j++ {
			row := dst.GetRow(j)
			for i := top; i < min(top+panelSize, j); i++ {
				above := &dst.Data[i*dst.Stride+j]
				row[i], *above = *above, 0
			}
		}
	}
}

// SumLowerColumnSquares returns the squared norm of each column of a lower triangular matrix. For L⁻¹ that is
// the diagonal of (L·Lᵀ)⁻¹.
func SumLowerColumnSquares(l Dense) []float64 {
	sums, squares := make([]float64, l.Rows), make([]float64, l.Rows)
	for i := range l.Rows {
		kernel.MultiplyElements(squares[:i+1], l.GetRow(i), l.GetRow(i))
		kernel.Axpy(sums[:i+1], 1, squares)
	}
	return sums
}
