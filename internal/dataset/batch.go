package dataset

import (
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/table"
)

// Batch is a range of consecutive rows, by column. It must not be modified,
// and is valid until the next one is read.
type Batch struct {
	FirstRow        int // the index of the first row in the whole table
	Inputs, Targets [][]float64
	// Weights is 0 for an excluded row: one with weight 0, no target or too few
	// preceding rows for the lags, or in an excluded fold.
	Weights    []float64
	Groups     []uint64  // a hash of each row's group; nil if there are none
	Partitions []uint16  // all 0 before AssignPartitions
	Outliers   []Outlier // see Source.ExcludeOutliers

	isWeighted       bool // some weight may differ from 1
	keepsDuplicates  bool // see Layout.KeepDuplicates
	chunk            table.Chunk
	startRow, endRow int   // the batch's rows in the chunk
	inputOrder       []int // see Source
	keys             []uint64
	lagBuffer        []float64
	row              []float64
	selectedRows     []int32
	gatherBuffer     []float64
}

// getCanonicalColumns returns the inputs of a bound batch in canonical order, and then the targets.
func (b *Batch) getCanonicalColumns() [][]float64 {
	return append(permute(b.Inputs, b.inputOrder), b.Targets...)
}

// ComputeKeys returns a well-mixed hash of each row of a bound batch, which is equal for identical rows.
func (b *Batch) ComputeKeys() []uint64 {
	if len(b.keys) == 0 {
		b.keys = resizeSlice(b.keys, len(b.Weights))
		encode.ComputeRowKeys(b.keys, b.getCanonicalColumns())
		for i := 0; b.keepsDuplicates && i < len(b.keys); i++ {
			b.keys[i] = split.MixHash(b.keys[i], uint64(b.FirstRow+i))
		}
	}
	return b.keys
}

// CopyRow returns a copy of row i, which is valid until the next call.
func (b *Batch) CopyRow(i int) (inputs, targets []float64) {
	b.row = resizeSlice(b.row, len(b.Inputs)+len(b.Targets))
	inputs, targets = b.row[:len(b.Inputs)], b.row[len(b.Inputs):]
	encode.GatherRow(inputs, b.Inputs, i)
	encode.GatherRow(targets, b.Targets, i)
	return inputs, targets
}

// GetGroup returns the hash of row i's group.
func (b *Batch) GetGroup(i int) uint64 {
	if b.Groups == nil {
		return 0
	}
	return b.Groups[i]
}

// GetCell returns the table's own value in row i of a column.
func (b *Batch) GetCell(i, column int) float64 { return b.getCells(column)[i] }

func (b *Batch) getCells(column int) []float64 {
	return b.chunk.Columns[column][b.startRow:b.endRow:b.endRow]
}

// newCellError names the file, the line and the column of a cell in row i.
func (s *Source) newCellError(b *Batch, i, column int, format string, args ...any) error {
	return s.Table.Errorf(b.chunk.First+b.startRow+i, column, format, args...)
}

// HasTarget reports whether row i has any target.
func (b *Batch) HasTarget(i int) bool {
	for _, column := range b.Targets {
		if !math.IsNaN(column[i]) {
			return true
		}
	}
	return false
}

func resizeSlice[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// readBatch loads batch i into b.
func (s *Source) readBatch(i int, b *Batch) error {
	if err := s.readColumns(i, b); err != nil {
		return err
	}
	if err := s.readWeights(b); err != nil {
		return err
	}
	if err := s.readLags(i, b); err != nil {
		return err
	}
	if s.folds != nil {
		if err := s.readFolds(i, b); err != nil {
			return err
		}
	}
	s.maskOutliers(b)
	if err := s.bindBatch(b); err != nil {
		return err
	}
	if s.partitions != nil && !s.partitions.loadCached(i, b) {
		s.assignBatchPartitions(i, b)
	}
	return nil
}

func (b *Batch) excludeRow(row int) { b.Weights[row], b.isWeighted = 0, true }

func (s *Source) readColumns(i int, b *Batch) error {
	batchesPerChunk, rows := s.getBatchSize()
	if b.chunk.Columns == nil || b.chunk.First != i/batchesPerChunk*s.Table.ChunkRows() {
		if err := s.Table.ReadChunk(i/batchesPerChunk, &b.chunk); err != nil {
			return err
		}
	}
	b.startRow = i % batchesPerChunk * rows
	b.endRow = min(b.startRow+rows, b.chunk.Rows)
	selectColumns := func(columns []Column) [][]float64 {
		values := make([][]float64, len(columns))
		for j, c := range columns {
			switch c.Index {
			case NoColumn:
				values[j] = slices.Repeat([]float64{math.NaN()}, b.endRow-b.startRow)
			case ZeroColumn:
				values[j] = make([]float64, b.endRow-b.startRow)
			default:
				values[j] = b.getCells(c.Index)
			}
		}
		return values
	}
	first, _, _ := s.Table.Share()
	b.FirstRow, b.Inputs, b.Targets = first+b.chunk.First+b.startRow, selectColumns(s.Inputs), selectColumns(s.Targets)
	if b.keepsDuplicates = s.KeepDuplicates; s.Group != nil {
		b.Groups = s.Group.HashValues(b.getCells(s.Group.Index))
	}
	b.Partitions = resizeSlice(b.Partitions, b.endRow-b.startRow)
	clear(b.Partitions)
	return nil
}

func (s *Source) readWeights(b *Batch) error {
	b.Weights, b.isWeighted = resizeSlice(b.Weights, b.endRow-b.startRow), s.Weight != NoColumn
	for row, first := range b.Targets[0] {
		if b.Weights[row] = 1; math.IsNaN(first) && !b.HasTarget(row) {
			b.excludeRow(row)
		}
	}
	if s.Weight == NoColumn {
		return nil
	}
	for row, weight := range b.getCells(s.Weight) {
		switch {
		case b.Weights[row] == 0:
		case math.IsNaN(weight):
			return s.newCellError(b, row, s.Weight, "the weight is missing; use 0 to exclude the row")
		case weight < 0:
			return s.newCellError(b, row, s.Weight, "the weight must not be negative, got %v", weight)
		case weight > maxWeight || weight != 0 && weight < 1/maxWeight:
			return s.newCellError(b, row, s.Weight, "the weight must be 0 or from %g to %g, got %v", 1/maxWeight, maxWeight, weight)
		default:
			b.Weights[row] = weight
		}
	}
	return nil
}

// maxWeight keeps sums and products of weights far from overflow.
const maxWeight = 1e100

func (s *Source) bindBatch(b *Batch) (err error) {
	if b.keys, b.inputOrder = b.keys[:0], s.inputOrder; s.schema == nil {
		return nil
	}
	if b.Inputs, err = s.inputs.ConvertChunk(b.Inputs, len(b.Weights)); err != nil {
		return s.locateCellError(err, b, s.Inputs)
	}
	if b.Targets, err = s.targets.ConvertChunk(b.Targets, len(b.Weights)); err != nil {
		return s.locateCellError(err, b, s.Targets)
	}
	if s.isTraining {
		s.excludeInvalidTargets(b)
	}
	return nil
}

// locateCellError adds to a binding's error its file, line and column.
func (s *Source) locateCellError(err error, b *Batch, columns []Column) error {
	if cell, ok := errors.AsType[*encode.CellError](err); ok {
		return s.newCellError(b, cell.Row, columns[cell.Column].Index, "%s", cell.Reason)
	}
	return err
}

// excludeInvalidTargets replaces outlier targets by NaN, and excludes the rows that have no target left or an unknown class.
func (s *Source) excludeInvalidTargets(b *Batch) {
	if s.schema.GetClasses() != nil {
		for row, class := range b.Targets[0] {
			if class == encode.UnknownLevel {
				b.excludeRow(row)
			}
		}
	}
	for j, target := range s.schema.Targets {
		if target.InlierRange == nil {
			continue
		}
		b.Targets[j] = slices.Clone(b.Targets[j])
		for row, v := range b.Targets[j] {
			if target.InlierRange.ComputeDistance(v) > 0 {
				if b.Targets[j][row] = math.NaN(); !b.HasTarget(row) {
					b.excludeRow(row)
				}
			}
		}
	}
}

// MaxSliceRows is the maximum length of a RowSlice.
const MaxSliceRows = 512

// RowSlice is a subset of a batch that has no excluded row.
type RowSlice struct {
	Rows            []int32 // their indices in the batch
	Inputs, Targets [][]float64
	Weights         []float64
}

// listUsedRows lists the rows in use whose partition is in partitionMask.
// The list is valid until the next call.
func (b *Batch) listUsedRows(partitionMask uint16) []int32 {
	b.selectedRows = resizeSlice(b.selectedRows, len(b.Weights))
	selectedRows, n := b.selectedRows, 0
	for row, weight := range b.Weights {
		if selectedRows[n] = int32(row); weight != 0 {
			n += int(partitionMask >> b.Partitions[row] & 1)
		}
	}
	return selectedRows[:n]
}

// SelectRows yields the rows in use whose partition is in partitionMask.
func (b *Batch) SelectRows(partitionMask uint16) iter.Seq[*RowSlice] {
	return func(yield func(*RowSlice) bool) {
		sourceColumns := slices.Concat(b.Inputs, b.Targets, [][]float64{b.Weights})
		columns := make([][]float64, len(sourceColumns))
		rowSlice := &RowSlice{Inputs: columns[:len(b.Inputs)], Targets: columns[len(b.Inputs) : len(sourceColumns)-1]}
		for rows := range slices.Chunk(b.listUsedRows(partitionMask), MaxSliceRows) {
			b.gatherColumns(columns, sourceColumns, rows)
			rowSlice.Rows, rowSlice.Weights = rows, columns[len(sourceColumns)-1]
			if !yield(rowSlice) {
				return
			}
		}
	}
}

// gatherColumns points dst at the given rows of src, copying them only if they are not consecutive.
func (b *Batch) gatherColumns(dst, src [][]float64, rows []int32) {
	n := len(rows)
	if first := int(rows[0]); int(rows[n-1]) == first+n-1 {
		for j := range src {
			dst[j] = src[j][first : first+n]
		}
		return
	}
	b.gatherBuffer = resizeSlice(b.gatherBuffer, n*len(src))
	for j, column := range src {
		dst[j] = gatherRows(b.gatherBuffer[j*n:][:n], column, rows)
	}
}

// gatherRows sets dst to the given rows of a column, and returns it.
func gatherRows[T any](dst, column []T, rows []int32) []T {
	for i, row := range rows {
		dst[i] = column[row]
	}
	return dst
}
