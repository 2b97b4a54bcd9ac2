package evaluator

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/spool"
)

const (
	// windowBytes is the size of the window: the rows that are sorted together.
	windowBytes = 8 << 20
	// vectorLanes is the number of values in the widest SIMD vector. Block sizes are multiples of it where possible.
	vectorLanes = 16
)

// Batch is the input of Builder.AddBatch.
type Batch struct {
	Keys    []uint64 // well-mixed hashes, equal for identical rows and only for them
	Weights []float64
	// ReadColumn sets dst to the values of column, starting at firstRow. Input columns precede target columns,
	// in which a missing value is NaN. It is called concurrently.
	ReadColumn func(dst []float64, column, firstRow int)
	// IsPersistent is true if ReadColumn stays valid after AddBatch returns, which saves a copy.
	IsPersistent bool
}

// Builder collects rows. It sorts each window by key, and merges rows with equal keys by adding their
// weights. That shuffles a sorted table, and makes the result independent of row order if the table fits one
// window.
type Builder struct {
	rows           *Rows
	pool           *parallel.Pool
	columnCount    int // inputs plus targets
	windowRowCount int

	// The current window. stagedColumns holds its values, except for the ranges in deferredReads.
	keys          []uint64
	weights       []float64
	stagedColumns [][]float64
	deferredReads []deferredRead

	sortedIndices, bucketOffsets []int32
	scratchColumns               [][]float64 // one for each thread
	reusableRecords              [][]float64 // buffers of records that were spilled to disk
	err                          error
}

// deferredRead fills rows [from, to) of the window from a persistent batch, starting at its row batchOffset.
type deferredRead struct {
	readColumn            func(dst []float64, readColumn, firstRow int)
	batchOffset, from, to int
}

// NewBuilder returns a builder that keeps at most memoryLimit bytes of rows in memory and spills the rest to
// disk. estimatedRowCount sets the initial capacity.
func NewBuilder(inputs, outputs int, isClassification bool, memoryLimit int64, pool *parallel.Pool, estimatedRowCount int) *Builder {
	columnCount := inputs + outputs
	windowRowCount := max(windowBytes/(8*(2+columnCount))/BlockRows, 1) * BlockRows
	return &Builder{
		rows: &Rows{Inputs: inputs, Outputs: outputs, IsClassification: isClassification, store: spool.New(memoryLimit)},
		pool: pool, columnCount: columnCount, windowRowCount: windowRowCount,
		keys: make([]uint64, 0, min(estimatedRowCount, windowRowCount)), weights: make([]float64, 0, min(estimatedRowCount, windowRowCount)),
		stagedColumns: make([][]float64, columnCount), scratchColumns: make([][]float64, pool.CountThreads()),
	}
}

// AddBatch appends the rows of batch. It copies Keys and Weights.
func (b *Builder) AddBatch(batch Batch) {
	for first := 0; first < len(batch.Keys); {
		from := len(b.keys)
		n := min(len(batch.Keys)-first, b.windowRowCount-from)
		b.keys, b.weights = append(b.keys, batch.Keys[first:first+n]...), append(b.weights, batch.Weights[first:first+n]...)
		if batch.IsPersistent {
			b.deferredReads = append(b.deferredReads, deferredRead{batch.ReadColumn, first, from, from + n})
		} else {
			for c := range b.stagedColumns {
				batch.ReadColumn(b.resizeColumn(&b.stagedColumns[c])[from:], c, first)
			}
		}
		if first += n; len(b.keys) == b.windowRowCount {
			b.flushWindow()
		}
	}
}

// resizeColumn resizes column to the current row count of the window, preserving its values.
func (b *Builder) resizeColumn(column *[]float64) []float64 {
	if shortfall := cap(b.keys) - len(*column); shortfall > 0 {
		*column = append(*column, make([]float64, shortfall)...)
	}
	return (*column)[:len(b.keys)]
}

// BuildRows returns the rows, which the caller must close even after an error.
func (b *Builder) BuildRows() (*Rows, error) {
	b.flushWindow()
	// Any range of consecutive blocks must be an unbiased sample of all windows.
	blocks := slices.Clone(b.rows.blocks)
	b.rows.shuffledBlocks = blocks
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(blocks), func(i, j int) { blocks[i], blocks[j] = blocks[j], blocks[i] })
	return b.rows, b.err
}

// flushWindow stores the rows of the window and clears it.
func (b *Builder) flushWindow() {
	if len(b.keys) > 0 && b.err == nil {
		b.storeBlocks(b.partitionIntoBlocks(b.mergeDuplicateKeys(b.sortByKeyPrefix())))
	}
	clear(b.deferredReads)
	b.keys, b.weights, b.deferredReads = b.keys[:0], b.weights[:0], b.deferredReads[:0]
}

// sortByKeyPrefix returns the window's row indices, counting-sorted by the leading bits of their keys. Keys
// are uniformly distributed, so the result is almost fully sorted.
func (b *Builder) sortByKeyPrefix() []int32 {
	n := len(b.keys)
	shift := 64 - bits.Len(uint(n))
	starts := append(b.bucketOffsets[:0], make([]int32, 1<<(64-shift))...)
	for _, key := range b.keys {
		starts[key>>shift]++
	}
	var start int32
	for i, count := range starts {
		starts[i], start = start, start+count
	}
	order := slices.Grow(b.sortedIndices[:0], n)[:n]
	for i, key := range b.keys {
		order[starts[key>>shift]] = int32(i)
		starts[key>>shift]++
	}
	b.bucketOffsets, b.sortedIndices = starts, order
	return order
}

// mergeDuplicateKeys completes the sort by insertion, and keeps one row for each key with the sum of their weights.
func (b *Builder) mergeDuplicateKeys(order []int32) []int32 {
	keys, distinctCount := b.keys, 0
	for _, i := range order {
		insertIndex := distinctCount
		for insertIndex > 0 && keys[order[insertIndex-1]] > keys[i] {
			insertIndex--
		}
		if insertIndex > 0 && keys[order[insertIndex-1]] == keys[i] {
			b.weights[order[insertIndex-1]] += b.weights[i]
			continue
		}
		for k := distinctCount; k > insertIndex; k-- {
			order[k] = order[k-1]
		}
		order[insertIndex], distinctCount = i, distinctCount+1
	}
	return order[:distinctCount]
}

// partitionIntoBlocks splits order into blocks of nearly equal size. For a partial window it rounds the
// block count up to a multiple of chunkCountMultiple, which balances the chunks of a sweep.
func (b *Builder) partitionIntoBlocks(order []int32) [][]int32 {
	vectorCount := linalg.CeilDiv(len(order), vectorLanes)
	blockCount := linalg.CeilDiv(len(order), BlockRows)
	if blockCount > 2 && len(order) < b.windowRowCount {
		blockCount = linalg.CeilDiv(blockCount, chunkCountMultiple) * chunkCountMultiple
	}
	blocks := make([][]int32, blockCount)
	for i := range blocks {
		blocks[i] = order[i*vectorCount/blockCount*vectorLanes : min((i+1)*vectorCount/blockCount*vectorLanes, len(order))]
	}
	return blocks
}

// storeBlocks gathers the rows of each block into one spool record, column by column.
func (b *Builder) storeBlocks(blocks [][]int32) {
	rows, pool := b.rows, b.pool
	records, isWeighted := make([][]float64, len(blocks)), make([]bool, len(blocks))
	pool.RunTasks(len(blocks), func(_, k int) {
		size := len(blocks[k]) * (2 + b.columnCount)
		if k < len(b.reusableRecords) && cap(b.reusableRecords[k]) >= size {
			records[k] = b.reusableRecords[k][:size]
		} else {
			records[k] = make([]float64, size)
		}
		positions := records[k][size-len(blocks[k]):]
		for j, i := range blocks[k] {
			positions[j] = float64(b.keys[i]>>11) / (1 << 53)
			if records[k][j] = b.weights[i]; b.weights[i] != 1 {
				records[k][j], isWeighted[k] = math.Sqrt(b.weights[i]), true
			}
		}
	})
	// Adjacent columns share memory pages, so each thread takes a contiguous range.
	var hasMissingTargets atomic.Bool
	pool.RunTasks(pool.CountThreads(), func(thread, task int) {
		for c := task * b.columnCount / pool.CountThreads(); c < (task+1)*b.columnCount/pool.CountThreads(); c++ {
			values := b.readWindowColumn(c, thread)
			if c >= rows.Inputs && math.IsNaN(kernel.Dot(values, values)) {
				hasMissingTargets.Store(true)
			}
			for k, order := range blocks {
				dst := records[k][(1+c)*len(order):][:len(order)]
				for j, i := range order {
					dst[j] = values[i]
				}
			}
		}
	})
	rows.HasMissingTargets, b.reusableRecords = rows.HasMissingTargets || hasMissingTargets.Load(), nil
	for k, record := range records {
		if !rows.store.FitsInMemory(len(record)) {
			b.reusableRecords = append(b.reusableRecords, record)
		}
		n := len(blocks[k])
		rows.blocks = append(rows.blocks, block{
			recordIndex: int32(rows.store.Len()), rowCount: int32(n), isWeighted: isWeighted[k],
			minPosition: record[len(record)-n], maxPosition: record[len(record)-1],
		})
		rows.IsWeighted = rows.IsWeighted || isWeighted[k]
		rows.RowCount, rows.SegmentCount = rows.RowCount+n, rows.SegmentCount+linalg.CeilDiv(n, SegmentRows)
		if b.err = rows.store.AppendRecord(record); b.err != nil {
			return
		}
	}
}

// readWindowColumn returns the window's values of column c.
func (b *Builder) readWindowColumn(c, thread int) []float64 {
	buffer := &b.stagedColumns[c]
	if *buffer == nil {
		buffer = &b.scratchColumns[thread]
	}
	values := b.resizeColumn(buffer)
	for _, read := range b.deferredReads {
		read.readColumn(values[read.from:read.to], c, read.batchOffset)
	}
	return values
}
