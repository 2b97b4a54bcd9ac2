// Package dynamics fits and selects models with lagged targets by their free-run error.
package dynamics

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/split"
)

// maxCellCount bounds the values that are read into memory. A larger table is sampled.
const maxCellCount = 1 << 22

// Row is a raw row of a series. Fields are exported for gob.
type Row struct {
	Inputs, Targets []float64
	Weight          float64
	Group           uint64
	Partition       uint16
	StartsSegment   bool // the previous row of the series is absent

	remainingCount int     // the consecutive rows from this one on
	position       float64 // in its series, from 0 to 1
	series         int
}

// Rows holds series one after another.
type Rows struct {
	All    []Row
	starts []int // of each series, and then len(All)
}

// ReadRows reads the rows in use of a source that has about rowCount of them.
func ReadRows(ctx context.Context, source *dataset.Source, rowCount int) (*Rows, error) {
	const blockRowCount = 2048
	sampleFactor := uint64(1 + rowCount*(len(source.Inputs)+len(source.Targets))/maxCellCount)
	rows, err := source.ReduceSequentially(ctx, func(batches dataset.Batches) *Rows {
		rows, isInterrupted := new(Rows), map[uint64]bool{}
		for b := range batches {
			for i, weight := range b.Weights {
				group := b.GetGroup(i)
				isUsed := weight > 0 && split.MixHash(group, uint64((b.FirstRow+i)/blockRowCount))%sampleFactor == 0
				if isUsed {
					inputs, targets := b.CopyRow(i)
					rows.All = append(rows.All, Row{
						Inputs: slices.Clone(inputs), Targets: slices.Clone(targets), Weight: weight,
						Group: group, Partition: b.Partitions[i], StartsSegment: isInterrupted[group],
					})
				}
				isInterrupted[group] = !isUsed
			}
		}
		return rows
	}, func(rows, later *Rows) { rows.All = append(rows.All, later.All...) })
	if err != nil {
		return nil, err
	}
	rows.indexSeries()
	return rows, nil
}

func (r *Rows) indexSeries() {
	seriesByGroup := map[uint64]int{}
	for i := range r.All {
		row := &r.All[i]
		if _, isKnown := seriesByGroup[row.Group]; !isKnown {
			seriesByGroup[row.Group], row.StartsSegment = len(seriesByGroup), true
		}
		row.series = seriesByGroup[row.Group]
	}
	slices.SortStableFunc(r.All, func(a, b Row) int { return cmp.Compare(a.series, b.series) })
	for i, row := range r.All {
		if row.series == len(r.starts) {
			r.starts = append(r.starts, i)
		}
	}
	r.starts = append(r.starts, len(r.All))
	for i := len(r.All) - 1; i >= 0; i-- {
		row := &r.All[i]
		if row.remainingCount = 1; i+1 < len(r.All) && !r.All[i+1].StartsSegment {
			row.remainingCount += r.All[i+1].remainingCount
		}
		row.position = float64(i-r.starts[row.series]) / float64(len(r.getSeries(row.series)))
	}
}

func (r *Rows) countSeries() int { return len(r.starts) - 1 }

func (r *Rows) getSeries(index int) []Row { return r.All[r.starts[index]:r.starts[index+1]] }

// getTypicalLength returns the length of the series that holds the median row.
func (r *Rows) getTypicalLength() int {
	lengths := make([]int, len(r.All))
	for i, row := range r.All {
		lengths[i] = len(r.getSeries(row.series))
	}
	slices.Sort(lengths)
	return lengths[len(lengths)/2]
}

// computeSeriesScales returns the mean absolute change of a transformed target in each series. A series
// that never changes gets the mean of the others.
func (r *Rows) computeSeriesScales(target int, transform func(float64) float64) []float64 {
	scales := make([]float64, r.countSeries())
	var meanScale float64
	for s := range scales {
		rows, count := r.getSeries(s), 0.0
		for i, row := range rows[1:] {
			if change := math.Abs(transform(row.Targets[target]) - transform(rows[i].Targets[target])); !math.IsNaN(change) {
				count++
				scales[s] += (change - scales[s]) / count
			}
		}
		meanScale += scales[s] / float64(len(scales))
	}
	for s, scale := range scales {
		scales[s] = cmp.Or(scale, meanScale, 1)
	}
	return scales
}

// listOrigins returns at most maxCount evenly spaced indices of the rows that isOrigin accepts.
func (r *Rows) listOrigins(maxCount int, isOrigin func(index int) bool) (origins []int) {
	for i := range r.All {
		if isOrigin(i) {
			origins = append(origins, i)
		}
	}
	if count := len(origins); count > maxCount {
		for k := range maxCount {
			origins[k] = origins[k*count/maxCount]
		}
		origins = origins[:maxCount]
	}
	return origins
}

// backtest accumulates the squared errors of free runs, relative to the scale of each series, in
// bins of the horizons 1, 2 to 3, 4 to 7 and so on.
type backtest struct {
	rows       *Rows
	horizon    int
	poolsSteps bool        // the score is that of all steps together
	scales     [][]float64 // by target and series
	bins       []errorBin  // by bin and target
}

// roundingError keeps the logarithm of an exact fit's relative squared error finite.
const roundingError = 1e-20

type errorBin struct{ squareSum, unscaledSquareSum, weight float64 }

func newBacktest(rows *Rows, schema *encode.Schema, horizon int) backtest {
	b := backtest{rows: rows, horizon: horizon}
	for j := range schema.Targets {
		b.scales = append(b.scales, rows.computeSeriesScales(j, func(v float64) float64 { return v }))
	}
	return b
}

// getRunLength returns the number of steps of the run from origin.
func (b *backtest) getRunLength(origin int) int {
	return min(b.horizon, b.rows.All[origin].remainingCount)
}

// addRun adds the errors of a run, which has a value for each step and target.
func (b *backtest) addRun(origin int, predictions []float64) {
	targetCount := len(b.scales)
	for step := range len(predictions) / targetCount {
		row, bin := &b.rows.All[origin+step], (bits.Len(uint(step+1))-1)*targetCount
		if bin == len(b.bins) {
			b.bins = append(b.bins, make([]errorBin, targetCount)...)
		}
		for j, actual := range row.Targets {
			if !math.IsNaN(actual) {
				e := predictions[step*targetCount+j] - actual
				b.bins[bin+j].unscaledSquareSum += row.Weight * e * e
				e /= b.scales[j][row.series]
				b.bins[bin+j].squareSum += row.Weight * e * e
				b.bins[bin+j].weight += row.Weight
			}
		}
	}
}

// computeScore returns the mean logarithm of the bins' mean squared errors. It weighs all time scales alike,
// so a chaotic series is judged by the steps at which it is predictable.
func (b backtest) computeScore() float64 {
	bins := b.bins
	if b.poolsSteps {
		bins = make([]errorBin, len(b.scales))
		for i, bin := range b.bins {
			bins[i%len(bins)].squareSum += bin.squareSum
			bins[i%len(bins)].weight += bin.weight
		}
	}
	var sum, count float64
	for _, bin := range bins {
		if bin.weight > 0 {
			sum, count = sum+math.Log(bin.squareSum/bin.weight+roundingError), count+1
		}
	}
	if math.IsNaN(sum / count) {
		return math.Inf(1)
	}
	return sum / count
}

// addModelRuns returns a copy of b with the errors of a model's runs from origins.
func (b backtest) addModelRuns(m *model.Model, origins []int) backtest {
	const warmupCount = 50 // the preceding rows that a state follows
	simulator := model.NewSimulator(m)
	var inputs, run []float64
	b.bins = slices.Clone(b.bins)
	for _, origin := range origins {
		state, start := simulator.NewState(), origin
		for len(state) > 0 && start > origin-warmupCount && !b.rows.All[start].StartsSegment {
			start--
		}
		run = run[:0]
		for i := start; i < origin+b.getRunLength(origin); i++ {
			inputs = append(inputs[:0], b.rows.All[i].Inputs...)
			if run = simulator.AppendStep(run, state, inputs); i < origin {
				model.ApplyMeasurements(run, b.rows.All[i].Targets)
			}
		}
		b.addRun(origin, run[(origin-start)*len(b.scales):])
	}
	return b
}
