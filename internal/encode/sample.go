package encode

import (
	"cmp"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/transform"
)

// A sample holds at most maxSampleRows rows and, for wide tables, about maxSampleCells cells.
const (
	maxSampleRows  = 8192
	minSampleRows  = 256
	maxSampleCells = 1 << 19
)

// RowValues holds the cells of a sampled row.
type RowValues []float64

// Merge returns v, since rows with equal keys are identical.
func (v RowValues) Merge(RowValues) RowValues { return v }

type (
	// Sample is a bottom-k sample of table rows.
	Sample = split.Sample[RowValues]
	// SampledRow is a row of a Sample.
	SampledRow = split.SampledRow[RowValues]
)

// NewSample returns an empty sample of at most size rows.
func NewSample(size int) *Sample { return split.NewSample[RowValues](size) }

// computeSampleSize returns enough rows to estimate distributions, or else only to build the probes.
func computeSampleSize(columnCount int, needsDistributions bool) int {
	if !needsDistributions {
		return maxProbeCount * len(probeWeights)
	}
	return min(max(maxSampleCells/columnCount, minSampleRows), maxSampleRows)
}

// sortColumn returns the sorted non-missing values of one column of a compacted sample.
func sortColumn(s *Sample, c int) transform.Sample {
	type cell struct{ value, weight float64 }
	cells := make([]cell, 0, len(s.Rows))
	for _, row := range s.Rows {
		if v := row.Values[c]; !math.IsNaN(v) {
			cells = append(cells, cell{v, row.Weight})
		}
	}
	slices.SortFunc(cells, func(a, b cell) int { return cmp.Compare(a.value, b.value) })
	sorted := transform.Sample{Values: make([]float64, len(cells)), Weights: make([]float64, len(cells))}
	for i, c := range cells {
		sorted.Values[i], sorted.Weights[i] = c.value, c.weight
	}
	return sorted
}
