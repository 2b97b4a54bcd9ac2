// Package explain measures how a model's results depend on its inputs: Sobol indices,
// interactions, response curves and the attribution of single predictions.
//
// It evaluates the model on a sample of raw rows, held by column. The rows are in random
// order, so that the first ones are a sample too. Work is limited by counting multiplications.
package explain

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/parallel"
)

// predictor evaluates some outputs of a model, each in units of its scale so that squares do not overflow.
type predictor struct {
	model   *model.Model
	outputs []int
	scales  []float64
	rowCost float64 // about the multiplications for one row
}

func newPredictor(m *model.Model, outputs []int) predictor {
	const featureCost, outputCost = 10, 10
	p := predictor{model: m, outputs: outputs}
	p.rowCost = float64(m.GetProgram().CountWeights() + featureCost*len(m.Schema.Features) + outputCost*m.Schema.CountOutputs())
	for _, o := range outputs {
		scale := 1.0
		if !m.IsClassifier() {
			scale = cmp.Or(math.Abs(m.Schema.Targets[o].ComputeRawScale()), 1)
		}
		p.scales = append(p.scales, scale)
	}
	return p
}

// predictColumns returns a column for each of p.outputs.
func (p *predictor) predictColumns(raw [][]float64) [][]float64 {
	const maxMagnitude = 1e100
	all, selected := model.NewColumns(p.model.Schema.CountOutputs(), len(raw[0])), make([][]float64, len(p.outputs))
	p.model.PredictColumns(all, raw)
	for k, o := range p.outputs {
		selected[k] = all[o]
		for row, v := range all[o] {
			if all[o][row] = v / p.scales[k]; !(math.Abs(all[o][row]) <= maxMagnitude) {
				all[o][row] = math.Copysign(maxMagnitude, v)
			}
		}
	}
	return selected
}

// countAffordableRows returns the number of rows that evaluationCount evaluations of each can have within budget.
func (p *predictor) countAffordableRows(budget float64, evaluationCount, minRowCount, maxRowCount int) int {
	return min(max(int(budget/p.rowCost/float64(max(evaluationCount, 1))), minRowCount), maxRowCount)
}

// Analysis holds the results for the selected outputs of a model.
type Analysis struct {
	RowCount       int
	Means, StdDevs []float64 // of each output
	// Weights are the outputs' variances, each relative to its target's scale. They pool indices over outputs.
	Weights      []float64
	Inputs       []Input // for each of the schema's inputs
	Interactions []Interaction

	predictor
	columns      [][]float64
	predictions  [][]float64
	conditionals []*conditional
	// second is a sample that is independent of columns, with its predictions. It is nil for a table.
	second, secondPredictions [][]float64
}

// Input holds the results for one input. An Unused input has none.
type Input struct {
	First, Total []float64 // the Sobol indices of each output
	IsDependent  bool      // the sample shows that it depends on other inputs
	Curve        *Curve    // nil if there are too many, or the input is constant in the sample
}

// The limits on work and memory.
const (
	stageBudget        = 1e10 // multiplications
	detailedInputCount = 24   // the inputs that are analysed with the most rows
	pairedInputCount   = 8    // the inputs whose interactions are measured
	maxCurveCount      = 1 << 14
)

// Analyze explains some outputs of m on a table's sample of at least two rows or, if columns is nil,
// for inputs that are independent and uniform over their training ranges.
func Analyze(ctx context.Context, pool *parallel.Pool, m *model.Model, outputs []int, columns [][]float64) (*Analysis, error) {
	inputs := m.Schema.Inputs
	a := &Analysis{predictor: newPredictor(m, outputs), Inputs: make([]Input, len(inputs)), conditionals: make([]*conditional, len(inputs))}
	used := slices.DeleteFunc(listIndices(len(inputs)), func(i int) bool { return inputs[i].Unused })
	// An input takes one evaluation of a row for its indices, and two for its curve.
	detailedRowCount := a.countAffordableRows(stageBudget, 3*min(len(used), detailedInputCount), 2048, GetSampleSize(m))
	fitConditional := func(i int) *conditional { return newIndependentConditional(a.columns[i]) }
	if columns == nil {
		a.columns, a.second = sampleUniform(inputs, detailedRowCount)
		a.secondPredictions = a.predictColumns(a.second)
	} else {
		a.columns = MaskSentinels(inputs, columns)
		fitConditional = newDependence(inputs, a.columns).fitConditional
	}
	a.computeMoments()
	runTasks := func(indices []int, run func(index int)) {
		pool.RunTasks(len(indices), func(_, task int) {
			if ctx.Err() == nil {
				run(indices[task])
			}
		})
	}

	// Screening ranks all inputs, and the strongest are then measured again with more rows.
	screeningRowCount := a.countAffordableRows(stageBudget, 3*len(used), 32, min(1024, detailedRowCount))
	if len(used) <= detailedInputCount {
		screeningRowCount = detailedRowCount
	}
	runTasks(used, func(i int) {
		a.conditionals[i] = fitConditional(i)
		a.Inputs[i] = a.computeIndices(i, screeningRowCount)
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if screeningRowCount < detailedRowCount {
		runTasks(a.listStrongestInputs(detailedInputCount), func(i int) { a.Inputs[i] = a.computeIndices(i, detailedRowCount) })
	}
	const maxCurvedInputCount = 1000
	ranked := a.listStrongestInputs(min(max(maxCurveCount/len(outputs), pairedInputCount), maxCurvedInputCount))
	runTasks(listIndices(len(ranked)), func(rank int) {
		i, rowCount := ranked[rank], detailedRowCount
		if rank >= detailedInputCount {
			rowCount = screeningRowCount
		}
		a.Inputs[i].Curve = a.computeCurve(i, rowCount)
	})
	a.computeInteractions(ranked[:min(len(ranked), pairedInputCount)], runTasks)
	return a, ctx.Err()
}

func (a *Analysis) computeMoments() {
	a.RowCount, a.predictions = len(a.columns[0]), a.predictColumns(a.columns)
	for k, column := range a.predictions {
		mean, variance := stat.MeanVariance(column, nil)
		if !(math.Sqrt(variance) > 1e-13*math.Abs(mean)) { // only rounding errors
			variance = 0
		}
		a.Means, a.StdDevs = append(a.Means, a.unscaleValue(k, mean)), append(a.StdDevs, a.unscaleValue(k, math.Sqrt(variance)))
		a.Weights = append(a.Weights, variance)
	}
}

// unscaleValue converts a value of output k to its own units. The result is finite.
func (p *predictor) unscaleValue(k int, v float64) float64 {
	return min(max(v*p.scales[k], -math.MaxFloat64), math.MaxFloat64)
}

// listStrongestInputs returns at most count inputs, by their largest total index.
func (a *Analysis) listStrongestInputs(count int) []int {
	largest := make([]float64, len(a.Inputs))
	for i, in := range a.Inputs {
		if largest[i] = -1; in.Total != nil {
			largest[i] = slices.Max(in.Total)
		}
	}
	return slices.DeleteFunc(listLargest(largest, count), func(i int) bool { return largest[i] < 0 })
}
