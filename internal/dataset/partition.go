package dataset

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/molf-nn/molf/internal/split"
)

// partitionCache is a partitioning and, for a table in memory, the partitions of each batch that has been read.
type partitionCache struct {
	*split.Partitioning
	byBatch []atomic.Pointer[[]uint16]
}

// AssignPartitions returns a bound source whose rows are assigned to partitionCount partitions.
func (s Source) AssignPartitions(ctx context.Context, partitionCount int, seed uint64) (*Source, *split.Partitioning, error) {
	rule := split.Rule{PartitionCount: partitionCount, Grouped: s.Grouped || s.inferGroup != nil, Ordered: s.Ordered, Seed: seed}
	s.partitions = nil
	stats, err := s.ReduceLongRanges(ctx, func(batches Batches) *split.PartitionStats {
		stats := split.NewPartitionStats(rule)
		for b := range batches {
			s.visitSplitRows(b, func(_ int, row split.Row) { stats.AddRow(row) })
		}
		return stats
	}, (*split.PartitionStats).Merge)
	if err != nil {
		return nil, nil, err
	}
	s.partitions = &partitionCache{Partitioning: stats.BuildPartitioning()}
	if s.Table.Spilled() == 0 {
		s.partitions.byBatch = make([]atomic.Pointer[[]uint16], s.countBatches())
	}
	return &s, s.partitions.Partitioning, nil
}

// visitSplitRows calls visit for each row in use of a bound batch.
func (s *Source) visitSplitRows(b *Batch, visit func(i int, row split.Row)) {
	isClassification, keys := s.schema.GetClasses() != nil, b.ComputeKeys()
	for i, weight := range b.Weights {
		if weight == 0 {
			continue
		}
		row := split.Row{Index: b.FirstRow + i, Key: keys[i], Group: b.GetGroup(i), Weight: weight}
		if s.inferGroup != nil {
			row.Index = s.inferGroup(b, i)
			row.Group = uint64(row.Index)
		}
		if isClassification {
			row.Class = max(int(b.Targets[0][i]), 0)
		}
		visit(i, row)
	}
}

// assignBatchPartitions sets the partitions of batch i, which is bound.
func (s *Source) assignBatchPartitions(i int, b *Batch) {
	s.visitSplitRows(b, func(i int, row split.Row) { b.Partitions[i] = uint16(s.partitions.FindPartition(row)) })
	if s.partitions.byBatch != nil {
		s.partitions.byBatch[i].Store(new(slices.Clone(b.Partitions)))
	}
}

// loadCached sets the partitions of batch i, if they are cached.
func (d *partitionCache) loadCached(i int, b *Batch) (isCached bool) {
	if d.byBatch == nil || d.byBatch[i].Load() == nil {
		return false
	}
	copy(b.Partitions, *d.byBatch[i].Load())
	return true
}

// NoPartition marks a fold that MapFolds excludes.
const NoPartition = -1

// MapFolds treats as folds the partitions of a source that is not bound for training.
// It returns an unbound source in which the rows of fold f are in partition
// partitionByFold[f], or excluded if that is NoPartition.
func (s *Source) MapFolds(partitionByFold []int) *Source {
	fold := *s
	fold.schema, fold.partitions, fold.folds, fold.partitionByFold = nil, nil, s, partitionByFold
	if !s.Ordered { // clusters are found again among each fold's rows, whose keys may differ
		fold.inferGroup = nil
	}
	return &fold
}

// readFolds puts the rows of batch i, which stays unbound, in their folds' partitions.
func (s *Source) readFolds(i int, b *Batch) error {
	if !s.folds.partitions.loadCached(i, b) {
		inputs, targets := b.Inputs, b.Targets
		if err := s.folds.bindBatch(b); err != nil {
			return err
		}
		s.folds.assignBatchPartitions(i, b)
		b.Inputs, b.Targets = inputs, targets
	}
	for row, fold := range b.Partitions {
		partition := s.partitionByFold[fold]
		if b.Partitions[row] = uint16(max(partition, 0)); partition == NoPartition {
			b.excludeRow(row)
		}
	}
	return nil
}
