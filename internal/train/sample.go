package train

import (
	"cmp"
	"slices"

	"github.com/molf-nn/molf/internal/embedding"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// Sample is a bounded set of distinct encoded rows from all ranks. Its matrices have a column for
// each row. The rows are sorted by key, so they are in the same order under every encoding.
type Sample struct {
	Inputs, Targets linalg.Dense // a missing target is NaN
	Weights         []float64

	Layout *embedding.Layout // if not nil, it computes the ramp features that follow Inputs
}

// PredictOutputs returns the outputs of net, which reads unwhitened inputs, with a column for each row.
func (s *Sample) PredictOutputs(net *network.Net) linalg.Dense {
	rowCount := s.Inputs.Cols
	outputs := linalg.New[float64](net.Outputs, rowCount)
	block := network.NewBlock[float64](net.Shape, min(rowCount, evaluator.BlockRows))
	for start := 0; start < rowCount; start += evaluator.BlockRows {
		block.SetRowCount(min(evaluator.BlockRows, rowCount-start))
		for i := range s.Inputs.Rows {
			copy(block.X.GetRow(i), s.Inputs.GetRow(i)[start:])
		}
		if s.Layout != nil {
			s.Layout.FillRamps(block.X)
		}
		block.RunForward(net.Weights)
		for i := range net.Outputs {
			copy(outputs.GetRow(i)[start:], block.Y.GetRow(i))
		}
	}
	return outputs
}

// sampleBuilder collects the rows of a Sample. Its fields are exported for gob.
type sampleBuilder struct {
	Keys    []uint64
	Weights []float64
	Columns [][]float64 // the inputs, then the targets
}

// addBatch keeps the rows whose key is a multiple of factor, and none if that is 0.
func (b *sampleBuilder) addBatch(batch evaluator.Batch, factor uint64) {
	if factor == 0 {
		return
	}
	var kept []int
	for i, key := range batch.Keys {
		if key%factor == 0 {
			kept, b.Keys, b.Weights = append(kept, i), append(b.Keys, key), append(b.Weights, batch.Weights[i])
		}
	}
	values := make([]float64, len(batch.Keys))
	for c := range b.Columns {
		batch.ReadColumn(values, c, 0)
		for _, i := range kept {
			b.Columns[c] = append(b.Columns[c], values[i])
		}
	}
}

func (b *sampleBuilder) appendRows(other sampleBuilder) {
	b.Keys, b.Weights = append(b.Keys, other.Keys...), append(b.Weights, other.Weights...)
	for c, column := range other.Columns {
		b.Columns[c] = append(b.Columns[c], column...)
	}
}

// buildSample sorts the rows by key, and merges equal keys into one row of their total weight.
func (b *sampleBuilder) buildSample(inputCount int) *Sample {
	order := make([]int, len(b.Keys))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(b.Keys[i], b.Keys[j]), cmp.Compare(b.Weights[i], b.Weights[j]))
	})
	sample, distinct := new(Sample), order[:0]
	for _, i := range order {
		if last := len(distinct) - 1; last >= 0 && b.Keys[distinct[last]] == b.Keys[i] {
			sample.Weights[last] += b.Weights[i]
		} else {
			distinct, sample.Weights = append(distinct, i), append(sample.Weights, b.Weights[i])
		}
	}
	gatherColumns := func(columns [][]float64) linalg.Dense {
		matrix := linalg.New[float64](len(columns), len(distinct))
		for c, column := range columns {
			for k, i := range distinct {
				matrix.SetElement(c, k, column[i])
			}
		}
		return matrix
	}
	sample.Inputs, sample.Targets = gatherColumns(b.Columns[:inputCount]), gatherColumns(b.Columns[inputCount:])
	return sample
}
