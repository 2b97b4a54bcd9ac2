package dataset

import (
	"errors"
	"math"
	"slices"

	"github.com/molf-nn/molf/table"
)

// TargetCell identifies one target of a row of the whole table.
type TargetCell struct{ Row, Target int }

// Outlier is a target value that a batch holds as missing. Its Row is an index into the batch.
type Outlier struct {
	TargetCell
	Value, Weight float64
}

// ExcludeOutliers returns a source in which the given cells, and no others, are replaced by missing values. They must be sorted by row.
func (s Source) ExcludeOutliers(cells []TargetCell) *Source {
	s.outliers = cells
	return &s
}

// maskOutliers moves the excluded values of an unbound batch to its Outliers.
func (s *Source) maskOutliers(b *Batch) {
	b.Outliers = b.Outliers[:0]
	first, _ := slices.BinarySearchFunc(s.outliers, b.FirstRow, func(c TargetCell, row int) int { return c.Row - row })
	for _, cell := range s.outliers[first:] {
		if cell.Row -= b.FirstRow; cell.Row >= len(b.Weights) {
			break
		}
		if len(b.Outliers) == 0 { // the columns belong to the table
			for j := range b.Targets {
				b.Targets[j] = slices.Clone(b.Targets[j])
			}
		}
		b.Outliers = append(b.Outliers, Outlier{cell, b.Targets[cell.Target][cell.Row], b.Weights[cell.Row]})
		if b.Targets[cell.Target][cell.Row] = math.NaN(); !b.HasTarget(cell.Row) {
			b.excludeRow(cell.Row)
		}
	}
}

// LocateRow returns the file and the line of row i. A table in memory has no file, and counts its rows from 1.
func (s *Source) LocateRow(b *Batch, i int) (file string, line int) {
	location, _ := errors.AsType[*table.Error](s.newCellError(b, i, -1, ""))
	return location.File, location.Line
}
