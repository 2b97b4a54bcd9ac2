package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/table"
)

const (
	// MaxDistinctRows is the maximum number of rows in a DistinctRows.
	MaxDistinctRows = 2000
	// maxFactorLevels is the maximum number of values of a numeric input that is a discrete
	// factor. One with more is continuous, so a model must interpolate between its values.
	maxFactorLevels = 5
	// minMeanRepeats is the mean number of repeats that shows rows to be noise-free.
	minMeanRepeats = 3
	// maxLookupRows bounds a lookup table, unless it has a parity target. A table without
	// repeats, and with an input of more than two categories, has at most maxCategoryTableRows.
	maxLookupRows, maxParityRows, maxCategoryTableRows = 64, 1024, 16
	// maxObservations approximately bounds the rows of ExpandObservations.
	maxObservations = 20000
)

// DistinctRows is all the distinct rows of a table that has few. Keeping identical rows in
// one partition fails on some such tables: the validation set is then exactly
// what the training set lacks, and no model outperforms a constant.
type DistinctRows struct {
	// UsedRowCount counts the table's rows in use.
	UsedRowCount int

	source      *Source
	rows        []encode.SampledRow // raw inputs and then targets, in the order of their keys
	totalWeight float64
}

// ListDistinctRows returns the distinct rows of a bound source, or nil if there are more than MaxDistinctRows.
func (s *Source) ListDistinctRows(ctx context.Context) (*DistinctRows, error) {
	return s.listDistinctRows(ctx, MaxDistinctRows)
}

func (s *Source) listDistinctRows(ctx context.Context, maxRowCount int) (*DistinctRows, error) {
	type rowSample struct {
		UsedRowCount int
		Sample       *encode.Sample
	}
	result, err := s.ReduceBatches(ctx, func(batches Batches) *rowSample {
		c := &rowSample{Sample: encode.NewSample(maxRowCount + 1)}
		for b := range batches {
			for i, key := range b.ComputeKeys() {
				if b.Weights[i] != 0 && key <= c.Sample.Limit {
					c.UsedRowCount++
					c.Sample.Add(encode.SampledRow{Key: key, Weight: b.Weights[i], Values: slices.Concat(b.CopyRow(i))})
				}
			}
		}
		c.Sample.Compact()
		return c
	}, func(c, later *rowSample) {
		c.UsedRowCount += later.UsedRowCount
		c.Sample.Merge(later.Sample)
	})
	if err != nil || len(result.Sample.Rows) > maxRowCount {
		return nil, err
	}
	d := &DistinctRows{UsedRowCount: result.UsedRowCount, source: s, rows: result.Sample.Rows}
	for _, row := range d.rows {
		d.totalWeight += row.Weight
	}
	return d, nil
}

// IsExhaustive reports whether the rows are an exact lookup table: one for each combination
// of the inputs' values, with evidence that the targets are not noisy measurements.
func (d *DistinctRows) IsExhaustive() bool {
	n := len(d.rows)
	if n > maxParityRows || d.countCombinations() != float64(n) || d.sumConflictingWeight() > 0 {
		return false
	}
	isRepeated := d.computeWeightGCD() > 0 && d.totalWeight >= minMeanRepeats*float64(n) && d.hasOnlyFactors()
	hasBinaryInputs := true
	for j, input := range d.source.schema.Inputs {
		hasBinaryInputs = hasBinaryInputs && (input.Unused || d.countValues(j) <= 2)
	}
	isTruthTable := d.countMaxInputValues() <= 2 && d.countMaxTargetValues() <= 2 && (hasBinaryInputs || n <= maxCategoryTableRows)
	return n <= maxLookupRows && (isRepeated || isTruthTable) || d.hasParityTarget()
}

// hasParityTarget reports whether a target takes each of its k values once along every line of the grid in some
// input of k values, as a parity or a sum modulo k does. Noise would break that in one of so many lines.
func (d *DistinctRows) hasParityTarget() bool {
	const minRowCount = 16
	schema := d.source.schema
	var columns [][]float64
	for j, input := range schema.Inputs {
		if !input.Unused {
			columns = append(columns, d.getColumn(j))
		}
	}
	if len(d.rows) < minRowCount || len(columns) < 2 || d.countMaxTargetValues() > len(d.rows)/2 {
		return false
	}
	keys := make([]uint64, len(d.rows))
	for j := len(schema.Inputs); j < len(schema.Inputs)+len(schema.Targets); j++ {
		for input, column := range columns {
			if countDistinct(column) != d.countValues(j) {
				continue
			}
			// The target can replace the input only if that keeps the rows distinct.
			encode.ComputeRowKeys(keys, slices.Replace(slices.Clone(columns), input, input+1, d.getColumn(j)))
			if countDistinct(keys) == len(keys) {
				return true
			}
		}
	}
	return false
}

// HasChanceDuplicates reports whether identical rows are separate observations rather than
// copies: either equal inputs often have different targets, which take few values, or the
// rows far outnumber the input combinations. A common divisor of all counts is attributed
// to copying. It is false for grouped or ordered rows.
func (d *DistinctRows) HasChanceDuplicates() bool {
	gcd := d.computeWeightGCD()
	switch {
	case d.source.Grouped || d.source.Ordered || gcd == 0 || d.totalWeight < 2*gcd*float64(len(d.rows)):
		return false
	case 4*d.sumConflictingWeight() >= d.totalWeight:
		return 2*d.countMaxTargetValues() <= len(d.rows)
	}
	return d.hasOnlyFactors() && d.totalWeight >= minMeanRepeats*gcd*d.countCombinations()
}

// computeWeightGCD returns the greatest common divisor of the rows' weights, or 0 if one is not an integer.
func (d *DistinctRows) computeWeightGCD() (gcd float64) {
	for _, row := range d.rows {
		if row.Weight != math.Floor(row.Weight) {
			return 0
		}
		for remainder := row.Weight; remainder != 0; {
			gcd, remainder = remainder, math.Mod(gcd, remainder)
		}
	}
	return gcd
}

// hasOnlyFactors reports whether every numeric input has few values, and the rows are not just points on one curve.
func (d *DistinctRows) hasOnlyFactors() bool {
	maxCount := d.countMaxInputValues()
	return maxCount <= 2 || maxCount <= maxFactorLevels && maxCount < len(d.rows)
}

// sumConflictingWeight sums the weights of the rows whose inputs also occur with other targets.
func (d *DistinctRows) sumConflictingWeight() (weight float64) {
	var columns [][]float64
	for j, input := range d.source.schema.Inputs {
		if !input.Unused {
			columns = append(columns, d.getColumn(j))
		}
	}
	keys, counts := make([]uint64, len(d.rows)), map[uint64]int{}
	encode.ComputeRowKeys(keys, columns)
	for _, key := range keys {
		counts[key]++
	}
	for i, key := range keys {
		if counts[key] > 1 {
			weight += d.rows[i].Weight
		}
	}
	return weight
}

// countCombinations returns the product of the numbers of the inputs' values.
func (d *DistinctRows) countCombinations() float64 {
	product := 1.0
	for j, input := range d.source.schema.Inputs {
		if !input.Unused {
			product *= float64(d.countValues(j))
		}
	}
	return product
}

// countMaxInputValues returns the maximum number of distinct values of any input that is not text.
func (d *DistinctRows) countMaxInputValues() (maxCount int) {
	for j, input := range d.source.schema.Inputs {
		if !input.Unused && input.Kind != encode.Category {
			maxCount = max(maxCount, d.countValues(j))
		}
	}
	return maxCount
}

// countMaxTargetValues returns the maximum number of distinct values of any target that is not a class.
func (d *DistinctRows) countMaxTargetValues() (maxCount int) {
	for j, target := range d.source.schema.Targets {
		if target.Classes == nil {
			maxCount = max(maxCount, d.countValues(len(d.source.schema.Inputs)+j))
		}
	}
	return maxCount
}

func (d *DistinctRows) getColumn(j int) []float64 {
	column := make([]float64, len(d.rows))
	for i, row := range d.rows {
		column[i] = row.Values[j]
	}
	return column
}

// countValues counts a column's distinct values. All missing values count as one.
func (d *DistinctRows) countValues(j int) int { return countDistinct(d.getColumn(j)) }

func countDistinct[T cmp.Ordered](values []T) int {
	return len(slices.CompactFunc(slices.Sorted(slices.Values(values)), func(a, b T) bool { return cmp.Compare(a, b) == 0 }))
}

// ExpandObservations returns a bound source with one row for each observation, or one weighted
// row for several beyond maxObservations. No two of its rows count as identical. It is
// independent of the table's row order and sharding, and every rank has all of it.
func (d *DistinctRows) ExpandObservations() (*Source, error) {
	schema := d.source.schema
	var columns []Column
	var names []string
	addColumn := func(c encode.Column) {
		columns, names = append(columns, Column{c, len(columns)}), append(names, strconv.Itoa(len(names)))
	}
	for _, input := range schema.Inputs {
		// The extra last level represents the categories that the initial model does not have.
		addColumn(encode.Column{Name: input.Name, Kind: input.Kind, Levels: append(slices.Clip(input.Levels), "")})
	}
	for _, target := range schema.Targets {
		addColumn(encode.Column{Name: target.Name, Kind: target.Kind, Levels: target.Classes})
	}
	var observations [][]float64
	inputs, samplingRate := len(schema.Inputs), min(maxObservations/d.totalWeight, 1)
	for _, row := range d.rows {
		copyCount := math.Ceil(samplingRate * row.Weight)
		cells := append(slices.Clone(row.Values), row.Weight/copyCount)
		for j, input := range schema.Inputs {
			if input.Kind == encode.Category && cells[j] == encode.UnknownLevel {
				cells[j] = float64(len(input.Levels))
			}
		}
		if labels := schema.Targets[0].Values; labels != nil {
			cells[inputs] = labels[int(cells[inputs])]
		}
		observations = append(observations, slices.Repeat([][]float64{cells}, int(copyCount))...)
	}
	t, err := table.FromRows(append(names, "weight"), observations)
	if err != nil {
		return nil, err
	}
	layout := Layout{Table: t, Inputs: columns[:inputs], Targets: columns[inputs:], Weight: len(columns), KeepDuplicates: true, UsesTableOrder: d.source.UsesTableOrder}
	return New(layout, nil, d.source.Pool).BindSchema(schema, false)
}
