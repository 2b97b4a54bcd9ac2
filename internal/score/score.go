// Package score measures models on the rows of a source, on all threads and ranks.
package score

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

// ScoredModel is a model and the partitions that it is scored on.
type ScoredModel struct {
	Model       *model.Model
	Partitions  split.PartitionMask
	KeepsSample bool // keep a sample of its predictions
	Thresholds  Thresholds
	// SkipsRankings omits the rankings of classes, which take memory.
	SkipsRankings bool
}

// SelectAllRows lists one model, to be scored on every row.
func SelectAllRows(m *model.Model, keepsSample bool) []ScoredModel {
	return []ScoredModel{{Model: m, Partitions: split.AllPartitions, KeepsSample: keepsSample}}
}

// ComputeErrors returns an accumulator for each list of models, from one pass over a bound source.
func ComputeErrors(ctx context.Context, source *dataset.Source, lists ...[]ScoredModel) ([]ErrorAccumulator, error) {
	_, total, _ := source.Table.Share()
	accumulators, err := source.ReduceBatches(ctx, func(batches dataset.Batches) *[]ErrorAccumulator {
		accumulators := make([]ErrorAccumulator, len(lists))
		var s scorer
		for b := range batches {
			for k, list := range lists {
				for _, c := range list {
					if s.sampleHashLimit, s.rowHashLimit = 0, 0; c.KeepsSample {
						rowCount := total * countPartitions(list) / split.PartitionCount
						s.sampleHashLimit, s.rowHashLimit = computeHashLimit(sampleSize, rowCount), computeHashLimit(getRowSampleSize(c.Model), rowCount)
					}
					for rows := range b.SelectRows(uint16(c.Partitions)) {
						s.addRows(&accumulators[k], &c, rows, b.FirstRow)
					}
				}
			}
		}
		return &accumulators
	}, func(accumulators, later *[]ErrorAccumulator) {
		for k := range *later {
			(*accumulators)[k].Merge(&(*later)[k])
		}
	})
	if err != nil {
		return nil, err
	}
	return *accumulators, nil
}

func countPartitions(list []ScoredModel) (n int) {
	for _, c := range list {
		n += bits.OnesCount16(uint16(c.Partitions))
	}
	return n
}

// computeHashLimit returns the bound that about sampleCount of total uniform hashes do not exceed.
func computeHashLimit(sampleCount, total int) uint64 {
	if sampleCount >= total {
		return math.MaxUint64
	}
	return math.MaxUint64 / uint64(total) * uint64(sampleCount)
}

// scorer is one thread's buffers for scoring.
type scorer struct {
	sampleHashLimit uint64 // rows whose index hash is at most this are sampled for plots
	rowHashLimit    uint64 // the same for whole rows
	buffer          []float64
	results         [][]float64
	sampledRows     []int
}

// predictColumns returns a column of results for each of a model's outputs, valid until the next call.
func (s *scorer) predictColumns(m *model.Model, inputs [][]float64) [][]float64 {
	n, outputs := len(inputs[0]), m.Schema.CountOutputs()
	s.buffer = slices.Grow(s.buffer[:0], n*outputs)[:n*outputs]
	s.results = slices.AppendSeq(s.results[:0], slices.Chunk(s.buffer, n))
	m.PredictColumns(s.results, inputs)
	return s.results
}

func (s *scorer) addRows(t *ErrorAccumulator, scored *ScoredModel, rows *dataset.RowSlice, firstRow int) {
	m := scored.Model
	results := s.predictColumns(m, rows.Inputs)
	t.RowCount += len(rows.Rows)
	s.sampledRows = s.sampledRows[:0]
	for i, row := range rows.Rows {
		t.Weight += rows.Weights[i]
		if s.sampleHashLimit == 0 {
			continue
		}
		if key := split.MixHash(0, uint64(firstRow+int(row))); key <= s.sampleHashLimit {
			if s.sampledRows = append(s.sampledRows, i); key <= s.rowHashLimit {
				t.Rows = append(t.Rows, newSampledRow(key, m, rows, results, i))
			}
		}
	}
	if m.IsClassifier() {
		addClasses(t, scored, results, rows)
		return
	}
	for j, target := range m.Schema.Targets {
		actual, predicted := rows.Targets[j], results[j]
		t.addTarget(j, computeTargetErrors(actual, predicted, rows.Weights, cmp.Or(target.ComputeRawScale(), 1)))
		sample := slices.Grow(t.Targets[j].Sample, len(s.sampledRows))
		for _, i := range s.sampledRows {
			if !math.IsNaN(actual[i]) {
				sample = append(sample, Point{actual[i], predicted[i]})
			}
		}
		t.Targets[j].Sample = sample
	}
}

// SampledRow is a row for the plots against each input.
type SampledRow struct {
	Key    uint64 // a hash of its index
	Inputs []float64
	// Residuals holds each target's actual minus predicted value. For classes it holds 1 minus the probability of the actual one.
	Residuals []float64
}

func getRowSampleSize(m *model.Model) int {
	const maxCellCount, minRowCount, maxRowCount = 1 << 17, 64, 1000
	return min(max(maxCellCount/(len(m.Schema.Inputs)+len(m.Schema.Targets)), minRowCount), maxRowCount)
}

func newSampledRow(key uint64, m *model.Model, rows *dataset.RowSlice, results [][]float64, i int) SampledRow {
	values := make([]float64, len(rows.Inputs)+len(rows.Targets))
	row := SampledRow{key, values[:len(rows.Inputs)], values[len(rows.Inputs):]}
	encode.GatherRow(row.Inputs, rows.Inputs, i)
	if !m.IsClassifier() {
		for j, actual := range rows.Targets {
			row.Residuals[j] = actual[i] - results[j][i]
		}
	} else if row.Residuals[0] = 1; rows.Targets[0][i] >= 0 {
		row.Residuals[0] -= results[int(rows.Targets[0][i])][i]
	}
	return row
}
