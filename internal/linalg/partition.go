package linalg

import "github.com/molf-nn/molf/internal/parallel"

// tileRows is a multiple of kernel.DotsHeight, kernel.DotsWidth and kernel.PanelSize. Partitioning a matrix
// at its multiples preserves the tile boundaries, so results do not depend on the thread count.
const tileRows = 24

// shouldParallelize reports whether multiplyCount multiplications cost more than moving their data between cores.
func shouldParallelize(pool *parallel.Pool, multiplyCount int) bool {
	return pool.CountThreads() > 1 && multiplyCount > 1<<20
}

// chooseStripHeight returns the number of matrix rows per task: few enough to stay in cache, and to give
// each thread several tasks.
func chooseStripHeight(pool *parallel.Pool, rows, rowBytes int) int {
	height := blockBytes / max(rowBytes, 1)
	if pool.CountThreads() > 1 {
		height = min(height, rows/(6*pool.CountThreads()))
	}
	return max(height/tileRows, 1) * tileRows
}

// Part is one of Count nearly equal ranges of a matrix's rows.
type Part struct{ Index, Count int }

// GetRange returns the part's rows [from, to). The results of products do not depend on Count.
func (p Part) GetRange(rowCount int) (from, to int) {
	tileCount := CeilDiv(rowCount, tileRows)
	getBoundary := func(index int) int { return min(index*tileCount/p.Count*tileRows, rowCount) }
	return getBoundary(p.Index), getBoundary(p.Index + 1)
}

// VisitRanges calls visit for ranges that cover [0, count), in parallel if they hold many values in all.
func VisitRanges(pool *parallel.Pool, count, valueCount int, visit func(from, to int)) {
	const minParallelValues, rangesPerThread = 1 << 17, 4
	rangeCount := 1
	if valueCount >= minParallelValues && pool.CountThreads() > 1 {
		rangeCount = min(rangesPerThread*pool.CountThreads(), count)
	}
	pool.RunTasks(rangeCount, func(_, task int) {
		index := rangeCount - 1 - task // the longest rows of a triangle first
		visit(index*count/rangeCount, (index+1)*count/rangeCount)
	})
}
