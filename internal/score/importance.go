package score

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/split"
)

// ComputeImportance returns each input's share of the squared change in a model's predictions when
// it is taken from another row. It samples the usedRowCount rows in use.
func ComputeImportance(ctx context.Context, source *dataset.Source, m *model.Model, usedRowCount int) ([]float64, error) {
	// The sample is as large as maxMultiplies allows.
	const maxMultiplies, minRowCount, maxRowCount = 5e8, 32, 2000
	const multipliesPerFeature = 10 // the cost of encoding one
	weights := float64(multipliesPerFeature * len(m.Schema.Features))
	for _, net := range m.Nets {
		weights += float64(len(net.Weights))
	}
	if m.Basis != nil {
		weights += float64(len(m.Basis.Data))
	}
	size := min(max(maxMultiplies/weights/float64(len(m.Schema.Inputs)), minRowCount), maxRowCount)
	columns, err := sampleInputs(ctx, source, len(m.Schema.Inputs), computeHashLimit(int(size), usedRowCount))
	if err != nil {
		return nil, err
	}
	inputs, rowWeights := columns[:len(columns)-1], columns[len(columns)-1]
	if len(rowWeights) == 0 {
		return nil, nil
	}
	var before, after scorer
	baseline := before.predictColumns(m, inputs)
	permutation := rand.New(rand.NewPCG(1, 2)).Perm(len(rowWeights))
	swapped := make([]float64, len(permutation))
	shares := make([]float64, len(inputs))
	var total float64
	// Predicting again for each of very many inputs would cost the square of their number.
	isLinearised := minRowCount*weights*float64(len(inputs)) > 4*maxMultiplies
	if isLinearised {
		shares = estimateSquaredChanges(m, inputs, rowWeights, permutation)
	}
	for j, in := range m.Schema.Inputs {
		if in.Unused || isLinearised && in.Kind != encode.Category {
			total += shares[j]
			continue
		}
		original := inputs[j]
		for k, i := range permutation { // one cycle, so that no row keeps its own value
			swapped[i] = original[permutation[(k+1)%len(permutation)]]
		}
		inputs[j] = swapped
		var change float64
		for output, column := range after.predictColumns(m, inputs) {
			if scale := m.Schema.Targets[min(output, len(m.Schema.Targets)-1)].ComputeRawScale(); scale != 0 {
				change += math.Pow(computeTargetErrors(baseline[output], column, rowWeights, scale).RMSE/scale, 2)
			}
		}
		inputs[j], shares[j] = original, min(ClampToFinite(change), 1e300)
		total += shares[j]
	}
	for j := range shares {
		shares[j] /= cmp.Or(total, 1)
	}
	return shares, nil
}

// estimateSquaredChanges returns the first-order estimate of each numeric input's mean squared effect, from the Jacobian.
func estimateSquaredChanges(m *model.Model, inputs [][]float64, rowWeights []float64, permutation []int) []float64 {
	changes, row := make([]float64, len(inputs)), make([]float64, len(inputs))
	jacobian, totalWeight := make([]float64, m.Schema.CountOutputs()*len(inputs)), floats.Sum(rowWeights)
	for k, i := range permutation {
		encode.GatherRow(row, inputs, i)
		m.ComputeJacobian(jacobian, row)
		for index, derivative := range jacobian {
			j, target := index%len(row), &m.Schema.Targets[min(index/len(row), len(m.Schema.Targets)-1)]
			// A missing value or a constant target gives NaN, and no change.
			if change := derivative * (inputs[j][permutation[(k+1)%len(permutation)]] - row[j]) / target.ComputeRawScale(); math.Abs(change) < 1e150 {
				changes[j] += change * change * rowWeights[i] / totalWeight
			}
		}
	}
	return changes
}

// sampleInputs returns the inputs and then the weights of the rows in use whose index hash is at most limit.
func sampleInputs(ctx context.Context, source *dataset.Source, inputs int, limit uint64) ([][]float64, error) {
	columns, err := source.ReduceBatches(ctx, func(batches dataset.Batches) *[][]float64 {
		columns := make([][]float64, inputs+1)
		for b := range batches {
			batchColumns := append(slices.Clip(b.Inputs), b.Weights)
			for i, weight := range b.Weights {
				if weight != 0 && split.MixHash(0, uint64(b.FirstRow+i)) <= limit {
					for j, column := range batchColumns {
						columns[j] = append(columns[j], column[i])
					}
				}
			}
		}
		return &columns
	}, func(columns, later *[][]float64) {
		for j := range *later {
			(*columns)[j] = append((*columns)[j], (*later)[j]...)
		}
	})
	if err != nil {
		return nil, err
	}
	return *columns, nil
}
