package linalg

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/parallel"
)

const panelSize = kernel.PanelSize

// panelFactor is a lower triangular matrix, partitioned into column panels.
type panelFactor struct {
	l         Dense
	triangles []kernel.Triangle // each panel's block on the diagonal

	// Used only by FactorCholesky:
	finalRowCount atomic.Int64 // leading rows that are final
	droppedCount  int
}

var factorPool = sync.Pool{New: func() any { return new(panelFactor) }}

func acquirePanelFactor(l Dense) *panelFactor {
	f := factorPool.Get().(*panelFactor)
	panelCount := CeilDiv(l.Rows, panelSize)
	if cap(f.triangles) < panelCount {
		f.triangles = make([]kernel.Triangle, panelCount)
	}
	*f = panelFactor{l: l, triangles: f.triangles[:panelCount]}
	return f
}

func (f *panelFactor) release() {
	f.l = Dense{}
	factorPool.Put(f)
}

// loadTriangle prepares the panel that starts at column j for solvePanel.
func (f *panelFactor) loadTriangle(j int) {
	l := &f.l
	f.triangles[j/panelSize].LoadFactor(l.Data[j*l.Stride+j:], l.Stride, min(panelSize, l.Rows-j))
}

// solvePanel solves L·r = x for the panel at column j in each row of x. Columns [from, j) must already be
// solved, and earlier columns must be zero.
func (f *panelFactor) solvePanel(x []float64, stride, rows, from, j int) {
	l := &f.l
	end := min(j+panelSize, l.Rows)
	kernel.AddDots(rows, end-j, j-from, x[j:], stride, x[from:], stride, l.Data[j*l.Stride+from:], l.Stride, -1)
	// A narrow last panel overlaps solved columns, for which its triangle is the identity.
	f.triangles[j/panelSize].SubstituteRows(x[end-panelSize:], stride, rows)
}

// FactorCholesky replaces the lower triangle of a by L, where L·Lᵀ = a, and returns
// the number of columns it dropped: those whose pivot is NaN or at most
// tolerance times their diagonal element. Their columns of L are zero. It
// neither reads nor writes above the diagonal.
func FactorCholesky(pool *parallel.Pool, a Dense, tolerance float64) (droppedCount int) {
	f, n := acquirePanelFactor(a), a.Rows
	defer f.release()
	if !shouldParallelize(pool, n*n*n/6) {
		pool = nil
	}
	// Each strip of rows depends only on earlier strips, and on the nearest one last, so the strips run as a pipeline.
	height := chooseStripHeight(pool, n, 8*n)
	if pool.CountThreads() == 1 {
		for top := 0; top < n; top += height {
			f.factorStrip(nil, top, min(top+height, n), tolerance)
		}
		return f.droppedCount
	}
	pool.RunTasks(CeilDiv(n, height), func(_, strip int) {
		f.factorStrip(pool, strip*height, min((strip+1)*height, n), tolerance)
	})
	return f.droppedCount
}

func (f *panelFactor) factorStrip(pool *parallel.Pool, top, bottom int, tolerance float64) {
	l, finalRowCount := &f.l, 0
	for j := 0; j < bottom; j += panelSize {
		end := min(j+panelSize, bottom)
		if j >= top {
			f.factorDiagonal(j, end, tolerance)
			f.loadTriangle(j)
			f.finalRowCount.Store(int64(end))
		} else if finalRowCount < end {
			pool.WaitUntil(func() bool {
				finalRowCount = int(f.finalRowCount.Load())
				return finalRowCount >= end
			})
		}
		if first := max(top, end); first < bottom {
			f.solvePanel(l.Data[first*l.Stride:], l.Stride, bottom-first, 0, j)
		}
	}
}

// factorDiagonal factors the block of rows and columns [j, end), whose rows are solved up to column j.
func (f *panelFactor) factorDiagonal(j, end int, tolerance float64) {
	n, stride := end-j, f.l.Stride
	rows := f.l.Data[j*stride:]
	var s [panelSize * panelSize]float64 // the Schur complement of the columns before j
	kernel.AddDots(n, n, j, s[:], panelSize, rows, stride, rows, stride, -1)
	for r := range n {
		for c, v := range rows[r*stride+j:][:r+1] {
			s[r*panelSize+c] += v
		}
	}
	for c := range n {
		column := rows[j+c:]
		if pivot := s[c*panelSize+c]; pivot > 0 && pivot > tolerance*column[c*stride] {
			root, inverse := math.Sqrt(pivot), 1/pivot
			column[c*stride] = root
			for r := c + 1; r < n; r++ {
				scaled := s[r*panelSize+c] * inverse
				column[r*stride] = scaled * root
				for k := c + 1; k <= r; k++ {
					s[r*panelSize+k] -= scaled * s[k*panelSize+c]
				}
			}
			continue
		}
		f.droppedCount++
		for r := c; r < n; r++ {
			column[r*stride] = 0
		}
	}
}
