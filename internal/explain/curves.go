package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/molf-nn/molf/internal/model"
)

// Curve is the response of each output to one input: its accumulated local effect, plus the mean prediction.
// For a class it is the effect alone, since the sum could leave [0, 1].
type Curve struct {
	Values    []float64   // raw values of the input; NaN, the missing value, may be one of a discrete input
	Responses [][]float64 // for each output and value
}

// ComputeCurves returns the curves of all of m's outputs for some inputs, on a table's sample.
func ComputeCurves(m *model.Model, columns [][]float64, inputs []int) []*Curve {
	const budget, minRowCount, maxRowCount = 5e8, 128, 1024
	a := &Analysis{predictor: newPredictor(m, listIndices(m.Schema.CountOutputs())), conditionals: make([]*conditional, len(columns))}
	a.columns = sliceRows(columns, 0, min(len(columns[0]), a.countAffordableRows(budget, 2*len(inputs), minRowCount, maxRowCount)))
	a.computeMoments()
	getDependence := sync.OnceValue(func() *dependence { return newDependence(m.Schema.Inputs, a.columns) })
	curves := make([]*Curve, len(inputs))
	for k, i := range inputs {
		if isDiscrete(&m.Schema.Inputs[i]) {
			a.conditionals[i] = getDependence().fitConditional(i)
		}
		curves[k] = a.computeCurve(i, a.RowCount)
	}
	return curves
}

// computeCurve evaluates the model on at most rowCount rows. It returns nil if the input is constant on them.
func (a *Analysis) computeCurve(i, rowCount int) *Curve {
	computeEffects := a.accumulateLocalEffects
	if isDiscrete(&a.model.Schema.Inputs[i]) {
		computeEffects = a.computeLevelEffects
	}
	curve := computeEffects(i, min(rowCount, a.RowCount))
	if curve == nil {
		return nil
	}
	for k, responses := range curve.Responses {
		for point, effect := range responses {
			if !a.model.IsClassifier() {
				effect += a.Means[k] / a.scales[k]
			}
			responses[point] = a.unscaleValue(k, effect)
		}
	}
	return curve
}

// accumulateLocalEffects implements Apley and Zhu's ALE. It moves each row only to the two edges of
// its own bin, and sums the bins' mean differences. The effects have a mean of 0 over the rows.
func (a *Analysis) accumulateLocalEffects(i, rowCount int) *Curve {
	values := a.columns[i][:rowCount]
	edges := selectEdges(values, a.second == nil)
	if len(edges) < 2 {
		return nil
	}
	if bounds := a.model.Schema.Inputs[i].TrainingRange; a.second != nil {
		edges[0], edges[len(edges)-1] = min(edges[0], bounds.Low), max(edges[len(edges)-1], bounds.High)
	}
	// upperEdges is 0 for a row that is missing or outside the edges.
	upperEdges, counts := make([]int, rowCount), make([]float64, len(edges))
	lowValues, highValues := slices.Clone(values), slices.Clone(values)
	var usedCount float64
	for row, v := range values {
		if v >= edges[0] && v <= edges[len(edges)-1] {
			edge, _ := slices.BinarySearch(edges, v)
			edge = max(edge, 1)
			upperEdges[row], lowValues[row], highValues[row] = edge, edges[edge-1], edges[edge]
			counts[edge]++
			usedCount++
		}
	}
	columns := sliceRows(a.columns, 0, rowCount)
	low, high := a.predictColumns(replaceColumn(columns, i, lowValues)), a.predictColumns(replaceColumn(columns, i, highValues))
	curve := &Curve{edges, model.NewColumns(len(a.outputs), len(edges))}
	for k, effects := range curve.Responses {
		var mean float64 // of the rows' effects, each measured from the lower edge of its bin
		for row, edge := range upperEdges {
			if edge > 0 {
				effects[edge] += (high[k][row] - low[k][row]) / counts[edge]
				mean += (a.predictions[k][row] - low[k][row]) / usedCount
			}
		}
		for edge := 1; edge < len(edges); edge++ {
			effects[edge] += effects[edge-1]
			mean += effects[edge-1] * counts[edge] / usedCount
		}
		for edge := range effects {
			effects[edge] -= mean
		}
	}
	return curve
}

// selectEdges returns increasing members of values: quantiles, and those next to an even grid, which divide sparse regions.
func selectEdges(values []float64, trimsTails bool) (edges []float64) {
	const intervalCount, tailFraction = 20, 0.005
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if slices.Sort(sorted); len(sorted) == 0 {
		return nil
	}
	if tail := int(tailFraction * float64(len(sorted))); trimsTails && sorted[tail] < sorted[len(sorted)-1-tail] {
		sorted = sorted[tail : len(sorted)-tail]
	}
	last := len(sorted) - 1
	for k := range intervalCount + 1 {
		nearest, _ := slices.BinarySearch(sorted, interpolate(sorted[0], sorted[last], max(float64(k)-0.5, 0)/intervalCount))
		edges = append(edges, sorted[k*last/intervalCount], sorted[min(nearest, last)])
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// computeLevelEffects exchanges the most frequent levels of a discrete input between the rows of each leaf of its
// conditional, and fits an effect for each level to the changes in the predictions, by least squares.
func (a *Analysis) computeLevelEffects(i, rowCount int) *Curve {
	const maxLevelCount, missingLevel = 16, math.MaxInt32
	getLevel := func(row int) int {
		if math.IsNaN(a.columns[i][row]) {
			return missingLevel
		}
		return int(a.columns[i][row])
	}
	counts := map[int]int{}
	for row := range rowCount {
		counts[getLevel(row)]++
	}
	levels := slices.SortedFunc(maps.Keys(counts), func(x, y int) int { return cmp.Or(counts[y]-counts[x], x-y) })
	if levels = levels[:min(len(levels), maxLevelCount)]; len(levels) < 2 {
		return nil
	}
	slices.Sort(levels)

	exchanged := &conditional{values: a.columns[i][:rowCount]}
	var rows []int
	for _, leaf := range a.conditionals[i].leaves {
		leaf = slices.DeleteFunc(slices.Clone(leaf), func(row int) bool { return row >= rowCount || !slices.Contains(levels, getLevel(row)) })
		exchanged.leaves, rows = append(exchanged.leaves, leaf), append(rows, leaf...)
	}
	// The normal equations are a graph Laplacian. A small multiple of the counts on its diagonal centres the effects.
	laplacian, sums := mat.NewDense(len(levels), len(levels), nil), mat.NewDense(len(levels), len(a.outputs), nil)
	for k, level := range levels {
		laplacian.Set(k, k, 1e-9*float64(counts[level]))
	}
	const drawCount = 4
	for draw := range drawCount {
		drawn := exchanged.drawValues(draw)
		changed := a.predictColumns(replaceColumn(sliceRows(a.columns, 0, rowCount), i, drawn))
		for _, row := range rows {
			from, to := slices.Index(levels, getLevel(row)), len(levels)-1
			if !math.IsNaN(drawn[row]) {
				to = slices.Index(levels, int(drawn[row]))
			}
			for _, end := range [...]struct {
				level, other int
				sign         float64
			}{{to, from, 1}, {from, to, -1}} {
				if from == to {
					break
				}
				laplacian.RawRowView(end.level)[end.level]++
				laplacian.RawRowView(end.level)[end.other]--
				for k, column := range changed {
					sums.RawRowView(end.level)[k] += end.sign * (column[row] - a.predictions[k][row])
				}
			}
		}
	}
	var effects mat.Dense
	if effects.Solve(laplacian, sums) != nil {
		return nil
	}
	curve := &Curve{}
	for _, level := range levels {
		if curve.Values = append(curve.Values, float64(level)); level == missingLevel {
			curve.Values[len(curve.Values)-1] = math.NaN()
		}
	}
	for k := range a.outputs {
		curve.Responses = append(curve.Responses, mat.Col(nil, k, &effects))
	}
	return curve
}
