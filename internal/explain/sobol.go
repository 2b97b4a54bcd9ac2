package explain

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/encode"
)

// divideRows spends evaluationCount evaluations on the first rows of the sample, with several draws if it is small.
func (a *Analysis) divideRows(evaluationCount int) (rowCount, drawCount int) {
	const maxDrawCount = 64
	if a.second != nil {
		return min(evaluationCount, a.RowCount), 1
	}
	return min(evaluationCount, a.RowCount), min(max(evaluationCount/a.RowCount, 1), maxDrawCount)
}

// drawValues returns, for each row, a value of an input from its distribution given the row's other inputs.
func (a *Analysis) drawValues(input, seed int) []float64 {
	if a.second != nil {
		return a.second[input]
	}
	return a.conditionals[input].drawValues(seed)
}

// computeIndices estimates the Sobol indices of input i. With x′ the row x whose input i is drawn again
// given the others, and b the row that supplied the value,
//
//	total = E[(f(x′) − f(x))²] / 2V       (Jansen; Kucherenko for dependent inputs)
//	first = E[f(b)·(f(x′) − f(x))] / V    (Saltelli)
//
// The second holds only for an independent input. For any other, first comes from a regression.
func (a *Analysis) computeIndices(i, evaluationCount int) Input {
	result := Input{First: make([]float64, len(a.outputs)), Total: make([]float64, len(a.outputs)), IsDependent: !a.conditionals[i].isIndependent()}
	rowCount, drawCount := a.divideRows(evaluationCount)
	for draw := range drawCount {
		donorPredictions, offset := a.secondPredictions, 0
		if a.second == nil {
			donorPredictions, offset = a.predictions, getDonorOffset(a.RowCount, draw)
		}
		for k, changed := range a.predictColumns(sliceRows(replaceColumn(a.columns, i, a.drawValues(i, draw)), 0, rowCount)) {
			mean, donor := a.Means[k]/a.scales[k], offset%a.RowCount
			for row, v := range changed {
				change := v - a.predictions[k][row]
				result.Total[k] += change * change / 2
				result.First[k] += change * (donorPredictions[k][donor] - mean)
				if donor++; donor == a.RowCount {
					donor = 0
				}
			}
		}
	}
	for k := range a.outputs {
		result.Total[k] = a.normalizeSum(k, result.Total[k], rowCount*drawCount)
		result.First[k] = min(a.normalizeSum(k, result.First[k], rowCount*drawCount), result.Total[k])
	}
	if result.IsDependent {
		result.First = a.regressOnInput(i)
	}
	return result
}

// normalizeSum converts a sum of count terms to a fraction of the variance of output k.
func (a *Analysis) normalizeSum(k int, sum float64, count int) float64 {
	if a.Weights[k] == 0 {
		return 0
	}
	return min(max(sum/float64(count)/a.Weights[k], 0), 1)
}

// regressOnInput estimates Var(E[f|xᵢ])/V as the adjusted R² of a piecewise linear regression
// of the predictions on input i. That of a time also has its periodic features.
func (a *Analysis) regressOnInput(i int) []float64 {
	schema, values := a.model.Schema, a.columns[i]
	in, rows := &schema.Inputs[i], listSortedRows(values)
	sorted, pieceSize := gatherValues(values, rows), int(math.Pow(float64(len(rows)), 2.0/3))
	if isDiscrete(in) || hasFewValues(values) {
		pieceSize = 1
	}
	type regressor struct {
		start  int
		values []float64 // of the sorted rows from start, with a norm of 1
	}
	var regressors []regressor
	addRegressor := func(start int, values []float64) {
		if standardize(values, values) > 0 {
			regressors = append(regressors, regressor{start, values})
		}
	}
	for start, end := 0, 0; start < len(rows); start = end {
		// A piece never divides equal values, and the missing ones are a piece of their own.
		for end++; end < len(rows) && (cmp.Compare(sorted[end], sorted[end-1]) == 0 || end-start < pieceSize && !math.IsNaN(sorted[start])); {
			end++
		}
		regressors = append(regressors, regressor{start, slices.Repeat([]float64{1 / math.Sqrt(float64(end-start))}, end-start)})
		addRegressor(start, slices.Clone(sorted[start:end]))
	}
	for _, feature := range schema.Features {
		if feature.Input == i && in.Kind == encode.Time {
			featureValues := make([]float64, len(rows))
			feature.ComputeValues(featureValues, sorted)
			addRegressor(0, featureValues)
		}
	}
	indices := make([]float64, len(a.outputs))
	for k, predictions := range a.predictions {
		residuals := gatherValues(predictions, rows)
		floats.AddConst(-stat.Mean(residuals, nil), residuals)
		for _, r := range regressors {
			piece := residuals[r.start:][:len(r.values)]
			floats.AddScaled(piece, -floats.Dot(piece, r.values), r.values)
		}
		if degrees := len(rows) - len(regressors); degrees > 0 && a.Weights[k] > 0 {
			indices[k] = 1 - a.normalizeSum(k, floats.Dot(residuals, residuals), degrees)
		}
	}
	return indices
}

// Interaction holds the total interaction index of two inputs, for each output: the fraction of
// the variance in all the terms that contain both. It is 0 if the model is additive in them.
type Interaction struct {
	Inputs  [2]int
	Indices []float64
}

// computeInteractions measures each pair of inputs by the estimator of Liu and Owen,
//
//	E[(f(x) − f(xᵢ′) − f(xⱼ′) + f(xᵢ′, xⱼ′))²] / 4V
func (a *Analysis) computeInteractions(inputs []int, runTasks func(indices []int, run func(index int))) {
	var pairs [][2]int // indices into inputs
	for second := range inputs {
		for first := range second {
			pairs = append(pairs, [2]int{first, second})
			a.Interactions = append(a.Interactions, Interaction{[2]int{min(inputs[first], inputs[second]), max(inputs[first], inputs[second])}, make([]float64, len(a.outputs))})
		}
	}
	const maxCellCount, minRowCount = 1 << 19, 256
	maxRowCount := min(max(maxCellCount/a.model.Schema.CountOutputs(), minRowCount), GetSampleSize(a.model))
	rowCount, drawCount := a.divideRows(a.countAffordableRows(stageBudget/2, len(pairs)+len(inputs), 1024, maxRowCount))
	columns := sliceRows(a.columns, 0, rowCount)
	drawn, singles := make([][]float64, len(inputs)), make([][][]float64, len(inputs))
	for draw := 0; draw < drawCount && pairs != nil; draw++ {
		runTasks(listIndices(len(inputs)), func(rank int) {
			drawn[rank] = a.drawValues(inputs[rank], draw*len(inputs)+rank)[:rowCount]
			singles[rank] = a.predictColumns(replaceColumn(columns, inputs[rank], drawn[rank]))
		})
		runTasks(listIndices(len(pairs)), func(pair int) {
			first, second := pairs[pair][0], pairs[pair][1]
			for k, both := range a.predictColumns(replaceColumn(replaceColumn(columns, inputs[first], drawn[first]), inputs[second], drawn[second])) {
				floats.Sub(both, singles[first][k])
				floats.Sub(both, singles[second][k])
				floats.Add(both, a.predictions[k][:rowCount])
				a.Interactions[pair].Indices[k] += floats.Dot(both, both) / 4
			}
		})
	}
	for _, interaction := range a.Interactions {
		for k, sum := range interaction.Indices {
			interaction.Indices[k] = a.normalizeSum(k, sum, rowCount*drawCount)
		}
	}
}
