// Package traintest provides in-memory training data for tests.
package traintest

import (
	"math"
	"math/rand/v2"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
)

// Data implements train.Data. Row i is in partition i mod split.PartitionCount, and all encodings are equal.
type Data struct{ *evaluatortest.Problem }

// NewData returns rows of random inputs and one target, a function of the inputs and of standard normal noise.
func NewData(inputCount, rowCount int, seed uint64, computeTarget func(x []float64, noise float64) float64) Data {
	p := evaluatortest.New(evaluatortest.Kind{Inputs: inputCount, Outputs: 1, RowCount: rowCount}, seed)
	random := rand.New(rand.NewPCG(seed, 2))
	for row, x := range p.X {
		p.T[row][0] = computeTarget(x, random.NormFloat64())
	}
	return Data{p}
}

// ComputeSaddle is a smooth target with no linear trend.
func ComputeSaddle(x []float64, _ float64) float64 { return math.Tanh(2*x[0]) * math.Tanh(x[1]) }

// GetDimensions implements train.Data.
func (d Data) GetDimensions(encode.Encoding) (int, int) { return d.Net.Inputs, d.Net.Outputs }

// CountRows implements train.Data.
func (d Data) CountRows() int { return len(d.X) }

// DecodeOutputs implements train.Data.
func (Data) DecodeOutputs(encode.Encoding, int, []float64) {}

// VisitBatches implements train.Data.
func (d Data) VisitBatches(_ encode.Encoding, subset split.Subset, add func(evaluator.Batch)) error {
	for row := range d.X {
		if subset.Partitions>>(row%split.PartitionCount)&1 != 0 {
			add(d.BuildBatch(row, row+1))
		}
	}
	return nil
}

// CountPartitionRows returns train.Problem.PartitionRowCounts.
func (d Data) CountPartitionRows() (counts [split.PartitionCount]int) {
	for row := range d.X {
		counts[row%split.PartitionCount]++
	}
	return counts
}

// ComputeRMSE returns the error of an ensemble on the first target.
func (d Data) ComputeRMSE(ensemble network.Ensemble) float64 {
	var sum float64
	for row, x := range d.X {
		residual := d.T[row][0]
		for k, net := range ensemble.Nets {
			residual -= ensemble.GetWeight(k, 0) * evaluatortest.PredictRow(net, x)[0]
		}
		sum += residual * residual
	}
	return math.Sqrt(sum / float64(len(d.X)))
}
