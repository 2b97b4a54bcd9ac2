package dataset

import (
	"cmp"
	"context"
	"iter"
	"sync/atomic"
	"time"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/linalg"
)

// Batches is a range of a source's rows, in order.
type Batches = iter.Seq[*Batch]

// The minimum numbers of cells in a range.
const (
	defaultRangeCells = 1 << 12
	// summingRangeCells is for a task that sums each column.
	summingRangeCells = 1 << 13
	// samplingRangeCells is for a task that keeps a sample, which is slow to fill and then costs little.
	samplingRangeCells = 1 << 21
)

// ReduceBatches calls task on ranges of the rows, on all threads and ranks, and
// merges the results in the table's order. The ranges do not depend on the
// number of threads. Every rank gets the whole result, which gob must be able to encode.
func (s *Source) ReduceBatches[T any](ctx context.Context, task func(Batches) *T, merge func(into, later *T)) (*T, error) {
	return reduceRanges(ctx, s, s.countRanges(defaultRangeCells), task, merge)
}

// ReduceLongRanges is ReduceBatches with longer ranges, for results that are slow to start and to merge.
func (s *Source) ReduceLongRanges[T any](ctx context.Context, task func(Batches) *T, merge func(into, later *T)) (*T, error) {
	return reduceRanges(ctx, s, s.countRanges(samplingRangeCells), task, merge)
}

// ReduceSequentially is ReduceBatches with one range for each rank.
func (s *Source) ReduceSequentially[T any](ctx context.Context, task func(Batches) *T, merge func(into, later *T)) (*T, error) {
	return reduceRanges(ctx, s, 1, task, merge)
}

// countRanges returns the number of row ranges, each of at least minCells cells.
func (s *Source) countRanges(minCells int) int {
	const minRangeLimit, longRangeRows, maxRangeCount = 4, 1 << 14, 256
	rows := s.Table.Rows()
	return max(min(rows*(len(s.Inputs)+len(s.Targets))/minCells, max(rows/longRangeRows, minRangeLimit), maxRangeCount, s.countBatches()), 1)
}

func reduceRanges[T any](ctx context.Context, s *Source, rangeCount int, task func(Batches) *T, merge func(into, later *T)) (*T, error) {
	var (
		total       *T
		firstError  error
		failed      atomic.Bool
		mergedCount atomic.Int64 // also the index of the task that may access total and firstError
		batches     = make([]Batch, s.Pool.CountThreads())
		count       = s.countBatches()
		start       = time.Now()
	)
	s.Pool.RunTasks(rangeCount, func(thread, i int) {
		var result *T
		var err error
		if !failed.Load() {
			result = task(s.limitRange(s.iterateBatches(ctx, &batches[thread], i*count/rangeCount, (i+1)*count/rangeCount, &err), start, i, rangeCount))
		}
		s.Pool.WaitUntil(func() bool { return mergedCount.Load() == int64(i) })
		switch {
		case firstError != nil:
		case err != nil:
			firstError = err
			failed.Store(true)
		case i == 0:
			total = result
		default:
			merge(total, result)
		}
		mergedCount.Add(1)
	})

	if err := cluster.SynchronizeError(s.Comm, firstError); err != nil {
		return nil, err
	}
	resultsByRank, err := cluster.AllGather(s.Comm, total)
	if err != nil {
		return nil, err
	}
	for _, later := range resultsByRank[1:] {
		merge(resultsByRank[0], later)
	}
	return resultsByRank[0], nil
}

// getBatchSize returns the number of batches in each chunk, and the rows in each batch.
// A small table has enough batches to divide between threads.
func (s *Source) getBatchSize() (batchesPerChunk, rows int) {
	chunk := max(s.Table.ChunkRows(), 1)
	batchesPerChunk = linalg.CeilDiv(chunk, min(max(s.Table.Rows()/8, 256), 2048))
	return batchesPerChunk, linalg.CeilDiv(chunk, batchesPerChunk)
}

func (s *Source) countBatches() int {
	batchesPerChunk, rows := s.getBatchSize()
	chunk := max(s.Table.ChunkRows(), 1)
	return s.Table.Rows()/chunk*batchesPerChunk + linalg.CeilDiv(s.Table.Rows()%chunk, rows)
}

// iterateBatches yields batches [start, end) through b, and sets *err on failure.
func (s *Source) iterateBatches(ctx context.Context, b *Batch, start, end int, err *error) Batches {
	return func(yield func(*Batch) bool) {
		for i := start; i < end; i++ {
			if *err = ctx.Err(); *err != nil {
				return
			}
			if *err = s.readBatch(i, b); *err != nil || !yield(b) {
				return
			}
		}
	}
}

// VisitBatches calls visit on this rank's batches in order, until it fails.
func (s *Source) VisitBatches(ctx context.Context, visit func(*Batch) error) (err error) {
	for b := range s.iterateBatches(ctx, new(Batch), 0, s.countBatches(), &err) {
		if err := visit(b); err != nil {
			return err
		}
	}
	return err
}

// visitKeyedBatches calls visit on this rank's batches in order, after reading them and computing their keys
// on all threads. visit may use the pool. Training checks for cancellation itself, between iterations.
func (s *Source) visitKeyedBatches(visit func(*Batch)) error {
	batches := make([]Batch, min(s.Pool.CountThreads(), s.countBatches()))
	errs := make([]error, len(batches))
	for first := 0; first < s.countBatches(); first += len(batches) {
		count := min(len(batches), s.countBatches()-first)
		s.Pool.RunTasks(count, func(_, i int) {
			if errs[i] = s.readBatch(first+i, &batches[i]); errs[i] == nil {
				batches[i].ComputeKeys()
			}
		})
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		for i := range count {
			visit(&batches[i])
		}
	}
	return nil
}
