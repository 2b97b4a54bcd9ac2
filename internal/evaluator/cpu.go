package evaluator

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/parallel"
)

const (
	// chunkCountMultiple is the granularity of the chunk count of a large sweep.
	chunkCountMultiple = 4
	// maxChunkCount bounds the cost of reducing the chunks' sums, and the number of threads that a sweep can use.
	maxChunkCount = 128
	// Sums of at least minSplitSumsLength values are divided among the threads, unless the rows repay minLargeChunkCount copies.
	minSplitSumsLength, minLargeChunkCount = 1 << 17, 32
)

// Peers are the other ranks of a cluster, which hold the remaining rows.
type Peers interface {
	// BroadcastRequest makes every peer call CPU.ServeRequest with request.
	BroadcastRequest(request *Request) error
	// SumValues replaces values by their elementwise sum over all ranks.
	SumValues(values []float64) error
}

// CPU is the Evaluator that runs on the threads of Pool.
//
// Blocks are assigned to chunks independently of the thread count, and the chunks are reduced in index
// order, so no sum depends on the number of threads.
type CPU struct {
	*Rows
	Pool  *parallel.Pool
	Peers Peers // nil outside a cluster

	selection                        RowSelection
	cache                            basisCache
	workspaces                       []workspace
	float32Weights, float32Direction []float32
	errOnce                          sync.Once
	err                              error
}

// Err returns the first failure to read or to exchange rows. Every sum is NaN after it.
func (c *CPU) Err() error { return c.err }

// GetMaxSolverOrder implements Evaluator.
func (*CPU) GetMaxSolverOrder() int { return 0 }

// Close implements Evaluator.
func (*CPU) Close() {}

func (c *CPU) recordError(err error) {
	if err != nil {
		c.errOnce.Do(func() { c.err = err })
	}
}

// ComputeSums implements Evaluator.
func (c *CPU) ComputeSums(sums *Sums, request *Request) {
	if c.Peers != nil && c.err == nil {
		c.recordError(c.Peers.BroadcastRequest(request))
	}
	c.ServeRequest(sums, request)
	if math.IsNaN(sums.buffer[TotalWeightIndex]) {
		c.recordError(errPeerRead)
	}
	sums.Finalize(c.Pool, request, c.Info)
}

// ServeRequest sums the local rows and reduces the result over all ranks. Peers call it for each broadcast request.
func (c *CPU) ServeRequest(sums *Sums, request *Request) {
	sums.Reset(request, c.Info, nil)
	if c.err == nil && len(c.blocks) > 0 {
		c.sumChunks(sums, request)
		if request.CacheBytes > 0 && request.NormalEquations {
			c.copyInputGrams(sums)
		}
	}
	if c.err != nil {
		sums.buffer[TotalWeightIndex] = math.NaN()
	}
	if c.Peers != nil {
		c.recordError(c.Peers.SumValues(sums.buffer))
	}
}

func (c *CPU) sumChunks(total *Sums, request *Request) {
	if c.workspaces == nil {
		c.workspaces = make([]workspace, c.Pool.CountThreads())
	}
	if request.Float32 {
		c.float32Weights = convertToFloat32(c.float32Weights, request.Net.Weights)
		c.float32Direction = convertToFloat32(c.float32Direction, request.CurvatureDirection)
	}
	c.recordError(c.selection.SelectRows(c.Rows, request))
	blockCount := c.selection.countBlocks()
	if request.CacheBytes > 0 {
		c.cache.prepareSweep(request, c.GetMaxBlockRows(), blockCount)
	}
	chunkCount := c.chooseChunkCount(request, blockCount, len(total.buffer))
	if len(total.Tiles) > 0 && len(total.buffer) >= minSplitSumsLength && chunkCount < minLargeChunkCount {
		c.sumParts(total, request)
		return
	}
	var reducedCount atomic.Int32
	c.Pool.RunTasks(chunkCount, func(worker, chunk int) {
		buffers, sums := &c.workspaces[worker], total
		if chunk > 0 {
			sums = &buffers.sums
			sums.Reset(request, c.Info, nil)
		}
		// Longer chunks come first, so that concurrent chunks finish at about the same time.
		chunkSize, remainder := blockCount/chunkCount, blockCount%chunkCount
		for i := chunk*chunkSize + min(chunk, remainder); i < (chunk+1)*chunkSize+min(chunk+1, remainder); i++ {
			c.recordError(buffers.addBlock(sums, c, request, i, linalg.Part{Count: 1}))
		}
		if chunk > 0 {
			c.Pool.WaitUntil(func() bool { return int(reducedCount.Load()) == chunk })
			kernel.Axpy(total.buffer, 1, sums.buffer)
		}
		reducedCount.Add(1)
	})
}

// sumParts gives each thread part of H and every block of rows, so there is nothing to reduce.
func (c *CPU) sumParts(total *Sums, request *Request) {
	partCount := c.Pool.CountThreads()
	c.Pool.RunTasks(partCount, func(worker, index int) {
		for i := range c.selection.countBlocks() {
			c.recordError(c.workspaces[worker].addBlock(total, c, request, i, linalg.Part{Index: index, Count: partCount}))
		}
	})
}

// chooseChunkCount limits the number of chunks so that the work of each exceeds the cost of transferring its
// sumsLength values between cores.
func (info Info) chooseChunkCount(request *Request, blockCount, sumsLength int) int {
	const transferWork, chunkOverheadWork = 1000, 1e6
	pairCount := int(info.CountSweepCost(request).Work / (transferWork*float64(sumsLength) + chunkOverheadWork) / 2)
	return min(blockCount, 2*max(pairCount, 1), chunkCountMultiple*max(blockCount/(3*chunkCountMultiple), 1), maxChunkCount)
}

// convertToFloat32 returns values in float32, reusing dst if it has the same length. It returns nil for nil.
func convertToFloat32(dst []float32, values []float64) []float32 {
	if values == nil {
		return nil
	}
	if len(dst) != len(values) {
		dst = make([]float32, len(values))
	}
	kernel.ConvertPrecision(dst, values)
	return dst
}
