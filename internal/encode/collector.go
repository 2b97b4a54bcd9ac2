package encode

import (
	"math"
	"slices"
)

// MaxLevels is the maximum number of categories of an input. A column with more is treated as an identifier.
const MaxLevels = 10000

// Spec describes the columns and the task of a Collector.
type Spec struct {
	Inputs, Targets []Column
	// Classify treats the values of the only target as class labels.
	Classify bool
	// Plain selects only the Linear encoding, with no outlier handling and one scale for all targets.
	Plain bool
	// SetsTargetInlierRanges sets Target.InlierRange, as the fit of a version 1 checkpoint did.
	SetsTargetInlierRanges bool
	// MergesRareLevels merges the categories past maxLevelFeatures, as that fit did, and as Plain does.
	MergesRareLevels bool
}

// NeedsSample reports whether a Collector must keep a large sample to estimate the columns' distributions.
func (s Spec) NeedsSample() bool {
	needsDistribution := func(c Column) bool { return c.Kind == Category || c.Kind == Time }
	return !s.Plain || slices.ContainsFunc(s.Inputs, needsDistribution) || slices.ContainsFunc(s.Targets, needsDistribution)
}

// Collector accumulates the statistics that schemas are built from, in one pass and bounded memory.
type Collector struct {
	stats  Stats
	levels []levelCounter // for each column
	keys   []uint64
}

// levelCounter sums the weights of a column's categories, indexed as in the table.
type levelCounter struct {
	names   []string
	weights []float64
	hashes  []float64 // see hashLevel
}

// NewCollector returns an empty collector.
func NewCollector(spec Spec) *Collector {
	columns := slices.Concat(spec.Inputs, spec.Targets)
	c := &Collector{
		stats:  Stats{InputCount: len(spec.Inputs), Classify: spec.Classify, Plain: spec.Plain, Columns: make([]columnStats, len(columns))},
		levels: make([]levelCounter, len(columns)),
	}
	c.stats.SetsTargetInlierRanges = spec.SetsTargetInlierRanges && !spec.Plain
	c.stats.MergesRareLevels = spec.MergesRareLevels || spec.Plain
	for j, column := range columns {
		c.stats.Columns[j] = columnStats{
			Name: column.Name, Kind: column.Kind, Source: column.Source, Lag: column.Lag,
			Sentinels: column.parseSentinels(), HasOverflowed: column.Hashed,
		}
		if column.Kind == Boolean {
			c.stats.Columns[j].BooleanSpellings = column.Levels
		}
		if n := len(column.Levels); column.Kind == Category {
			c.levels[j] = levelCounter{column.Levels, make([]float64, n), make([]float64, n)}
		}
	}
	c.stats.Sample = NewSample(computeSampleSize(len(columns), spec.NeedsSample()))
	return c
}

// AddChunk adds a chunk of rows: a slice for each input and then for each target.
// Nil weights are all 1. Rows of weight 0, or with every target missing, are skipped.
func (c *Collector) AddChunk(columns [][]float64, weights []float64) {
	columns = slices.Clone(columns)
	if rows := c.listUsableRows(columns, weights); rows != nil {
		for j := range columns {
			columns[j] = gatherValues(columns[j], rows)
		}
		weights = gatherValues(weights, rows)
	}
	n := len(columns[0])
	c.stats.RowCount += n
	c.keys = slices.Grow(c.keys[:0], n)[:n]
	for j, values := range columns {
		stats := &c.stats.Columns[j]
		stats.Moments.merge(computeMoments(values, weights))
		if len(c.levels[j].names) > 0 {
			columns[j] = c.levels[j].addValues(values, weights)
		} else if c.stats.Classify && j >= c.stats.InputCount {
			stats.addClassValues(values)
		}
	}
	ComputeRowKeys(c.keys, columns)
	// Adding the smallest keys first lowers the sample's limit before many rows are copied.
	firstPassLimit := math.MaxUint64 / uint64(max(2*n/(3*c.stats.Sample.Size), 1))
	if c.sampleRows(columns, weights, 0, firstPassLimit); firstPassLimit < c.stats.Sample.Limit {
		c.stats.Sample.Compact()
		c.sampleRows(columns, weights, firstPassLimit+1, math.MaxUint64)
	}
}

// sampleRows adds the rows with keys from low to high to the sample.
func (c *Collector) sampleRows(columns [][]float64, weights []float64, low, high uint64) {
	for i, key := range c.keys {
		if key <= min(high, c.stats.Sample.Limit) && key >= low {
			row := make([]float64, len(columns))
			GatherRow(row, columns, i)
			c.stats.Sample.Add(SampledRow{Key: key, Weight: getWeight(weights, i), Values: row})
		}
	}
}

// listUsableRows returns the indices of the rows with a weight and a target, or nil if all rows have them.
func (c *Collector) listUsableRows(columns [][]float64, weights []float64) []int {
	targets := columns[c.stats.InputCount:]
	if !slices.Contains(weights, 0) && !slices.ContainsFunc(targets[0], math.IsNaN) {
		return nil
	}
	rows := make([]int, 0, len(targets[0]))
	for i := range targets[0] {
		if (weights == nil || weights[i] != 0) && slices.ContainsFunc(targets, func(t []float64) bool { return !math.IsNaN(t[i]) }) {
			rows = append(rows, i)
		}
	}
	return rows
}

func gatherValues(values []float64, rows []int) []float64 {
	if values == nil {
		return nil
	}
	gathered := make([]float64, len(rows))
	for k, i := range rows {
		gathered[k] = values[i]
	}
	return gathered
}

// addValues counts a chunk of categories and returns their hashes.
func (t *levelCounter) addValues(values, weights []float64) []float64 {
	hashes := slices.Clone(values)
	for i, v := range values {
		if math.IsNaN(v) {
			continue
		}
		level := int(v)
		if t.weights[level] == 0 {
			t.hashes[level] = hashLevel(t.names[level])
		}
		t.weights[level] += getWeight(weights, i)
		hashes[i] = t.hashes[level]
	}
	return hashes
}

func getWeight(weights []float64, i int) float64 {
	if weights == nil {
		return 1
	}
	return weights[i]
}

// BuildStats returns the statistics. The collector must not be used afterwards.
func (c *Collector) BuildStats() *Stats {
	for j, counter := range c.levels {
		column := &c.stats.Columns[j]
		for level, weight := range counter.weights {
			if weight > 0 {
				column.addLevel(counter.names[level], weight)
			}
		}
	}
	c.levels = nil
	c.stats.Sample.Compact()
	return &c.stats
}
