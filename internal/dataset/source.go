// Package dataset presents a table for training and scoring: with column roles, lags and
// weights, in a schema's raw values, and partitioned. It reads chunk by chunk, so a table
// may be in memory, on disk or sharded between ranks.
package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/spool"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// The indices of columns that the table does not have.
const (
	NoColumn   = -1 // all missing values
	ZeroColumn = -2
)

// Column is an input or a target, and its index in the table.
type Column struct {
	encode.Column
	Index int
}

// Layout holds the roles of a table's columns.
type Layout struct {
	Table           *table.Table
	Inputs, Targets []Column
	Weight          int // a column's index, or NoColumn
	Group           *Column
	Time            *TimeIndex // nil if each row is one step of the lags
	// Grouped keeps each group in one partition. Ordered makes the partitions consecutive.
	Grouped, Ordered bool
	// KeepDuplicates says that no two rows count as identical, whatever their values.
	KeepDuplicates bool
	// UsesTableOrder makes the table's order of the inputs their canonical order. It marks a
	// fit that the first release began, which also excludes outlier targets by their range and merges rare categories.
	UsesTableOrder bool
}

// Source reads a table through a layout. It is immutable: its methods return
// derived sources, which share its storage.
type Source struct {
	Layout
	// Comm connects the ranks that each hold a shard of the table. It is nil if the table is not sharded.
	Comm cluster.Comm
	// Pool runs the reductions, so only one may run at a time. It may be nil.
	Pool *parallel.Pool

	lagValues          *spool.Spool // the lagged inputs: see AddLagColumns
	excludesFilledRows bool         // see AddLagColumns
	lagBytes           int64        // the memory that lagValues uses

	schema          *encode.Schema // nil leaves values as the table has them
	inputs, targets *encode.Binding
	isTraining      bool
	inputOrder      []int // the canonical order of the schema's inputs
	partitions      *partitionCache
	outliers        []TargetCell
	timeLimit       *timeLimit // see WithDeadline
	// inferGroup, if set, returns the group of a row for partitioning. Ordered partitions follow the group numbers.
	inferGroup func(b *Batch, row int) int

	folds           *Source // if set, its partitions are folds,
	partitionByFold []int   // and this gives each fold's partition here, or NoPartition
}

// New returns a source that does not apply lags: see [Source.AddLagColumns].
func New(layout Layout, comm cluster.Comm, pool *parallel.Pool) *Source {
	return &Source{Layout: layout, Comm: comm, Pool: pool}
}

// GetTableCommunicator returns comm if t is sharded between its ranks, and otherwise nil.
func GetTableCommunicator(t *table.Table, comm cluster.Comm) (cluster.Comm, error) {
	switch _, _, isSharded := t.Share(); {
	case !isSharded:
		return nil, nil
	case comm == nil:
		return nil, usage.Errorf("Cluster must be set for a table that is sharded between ranks, got nil")
	}
	return comm, nil
}

// DescribeExcludedRows returns a note on the rows that are not in use, or nil if there are none.
func (l *Layout) DescribeExcludedRows(usedRowCount int) []string {
	_, totalRowCount, _ := l.Table.Share()
	if usedRowCount == totalRowCount {
		return nil
	}
	reasons := "no usable target"
	if l.Weight != NoColumn {
		reasons = "a weight of 0 or " + reasons
	}
	if l.GetMaxLag() > 0 {
		reasons = "too few preceding rows for the lags, or " + reasons
	}
	return []string{fmt.Sprintf("excluded %d of %d rows, which have %s", totalRowCount-usedRowCount, totalRowCount, reasons)}
}

// WithPool returns the source with another pool, for concurrent use.
func (s Source) WithPool(pool *parallel.Pool) *Source {
	s.Pool = pool
	return &s
}

// GetMemoryBytes returns the bytes that the table and its lags use.
func (s *Source) GetMemoryBytes() int64 { return s.Table.Memory() + s.lagBytes }

// Close frees what the source and all those made from it hold, but not the table.
func (s *Source) Close() error {
	if s.lagValues == nil {
		return nil
	}
	return s.lagValues.Close()
}

// CollectStats returns the statistics of the rows in use, with the inputs in canonical order.
func (s *Source) CollectStats(ctx context.Context, isClassification, isPlain bool) (*encode.Stats, error) {
	order := s.getLayoutOrder()
	spec := encode.Spec{Inputs: listEncodeColumns(permute(s.Inputs, order)), Targets: listEncodeColumns(s.Targets), Classify: isClassification, Plain: isPlain}
	spec.SetsTargetInlierRanges, spec.MergesRareLevels = s.UsesTableOrder, s.UsesTableOrder
	rangeCells := samplingRangeCells
	if !spec.NeedsSample() {
		rangeCells = summingRangeCells
	}
	return reduceRanges(ctx, s, s.countRanges(rangeCells), func(batches Batches) *encode.Stats {
		collector := encode.NewCollector(spec)
		for b := range batches {
			weights := b.Weights
			if !b.isWeighted {
				weights = nil
			}
			collector.AddChunk(append(permute(b.Inputs, order), b.Targets...), weights)
		}
		return collector.BuildStats()
	}, (*encode.Stats).Merge)
}

// BuildSchemas decides how to encode the columns, from the rows in use.
func (s *Source) BuildSchemas(ctx context.Context, isClassification, isPlain bool) (encode.Schemas, error) {
	stats, err := s.CollectStats(ctx, isClassification, isPlain)
	if err != nil {
		return encode.Schemas{}, err
	}
	schemas, err := stats.BuildSchemas()
	if err != nil {
		return nil, s.Table.Errorf(-1, -1, "%v", err)
	}
	s.restoreTableOrder(schemas)
	return schemas, nil
}

func listEncodeColumns(columns []Column) []encode.Column {
	list := make([]encode.Column, len(columns))
	for i, c := range columns {
		list[i] = c.Column
	}
	return list
}

// BindSchema returns a source whose batches hold a schema's raw inputs and targets.
// For training, outlier targets and unknown classes become missing values.
func (s Source) BindSchema(schema *encode.Schema, isTraining bool) (*Source, error) {
	// Here each lagged input is a column of its own.
	flat := *schema
	flat.Inputs = slices.Clone(schema.Inputs)
	for i := range flat.Inputs {
		flat.Inputs[i].Source, flat.Inputs[i].Lag = "", 0
	}
	var err error
	if s.inputs, err = flat.BindInputs(listEncodeColumns(s.Inputs)); err != nil {
		return nil, err
	}
	s.targets, err = flat.BindTargets(listEncodeColumns(s.Targets))
	s.schema, s.isTraining, s.partitions = schema, isTraining, nil
	s.inputOrder = s.computeCanonicalOrder(len(schema.Inputs), func(i int) string { return schema.Inputs[i].Name })
	return &s, err
}
