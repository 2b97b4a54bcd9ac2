package outlier

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

const (
	minJointGroupSize = 3
	// Past maxPredictingInputs, distances are dominated by irrelevant inputs.
	maxPredictingInputs = 200
	// maxPairedInputs bounds the inputs whose pairs are tested, and maxPredictedRows the rows of a group that isPredictable scores.
	maxPairedInputs, maxPredictedRows = 32, 24
)

// isExplainedByTwoInputs reports whether the group is confined to a box in two inputs, or to a
// narrow range of their difference, sum, ratio or product, as a resonance or an overload is.
func (d *detector) isExplainedByTwoInputs(group []Row) bool {
	combinations := []func(a, b float64) float64{
		func(a, b float64) float64 { return math.Abs(a - b) }, func(a, b float64) float64 { return a + b },
		func(a, b float64) float64 { return a / b }, func(a, b float64) float64 { return a * b },
	}
	inputCount, n := len(group[0].Inputs), float64(len(group))
	if inputCount > maxPairedInputs {
		return false
	}
	// newRangeTest returns a test for the group's range of a function of the inputs. A missing value in the group accepts every row.
	newRangeTest := func(getValue func(x []float64) float64) func(Row) bool {
		low, high := math.Inf(1), math.Inf(-1)
		for _, row := range group {
			low, high = min(low, getValue(row.Inputs)), max(high, getValue(row.Inputs))
		}
		return func(row Row) bool { v := getValue(row.Inputs); return !(v < low || v > high) }
	}
	computeFraction := func(isInside func(Row) bool) (fraction float64) {
		for _, row := range d.rows {
			if isInside(row) {
				fraction += 1 / float64(len(d.rows))
			}
		}
		return fraction
	}
	limit := significance / float64((len(combinations)+1)*inputCount*(inputCount-1)/2)
	for i := range inputCount {
		for j := range i {
			for _, combine := range combinations {
				// P(n uniform points lie within a width w) ≤ n·w^(n−1)
				if width := computeFraction(newRangeTest(func(x []float64) float64 { return combine(x[i], x[j]) })); n*math.Pow(width, n-1) < limit {
					return true
				}
			}
			isInFirst, isInSecond := newRangeTest(func(x []float64) float64 { return x[i] }), newRangeTest(func(x []float64) float64 { return x[j] })
			area := min(computeFraction(func(row Row) bool { return isInFirst(row) && isInSecond(row) }), 1)
			if n*n*math.Pow(area, n-1)*(1-(n-1)*math.Log(area)) < limit { // the same bound for a product of two widths
				return true
			}
		}
	}
	return false
}

// isPredictable reports whether each row of the group is predicted by those before it: by lying far along their mean
// direction, or near one of them. By chance its ranks among all rows would be independent and uniform, so Fisher's method combines them.
func (d *detector) isPredictable(group []Row) bool {
	if len(group[0].Inputs) > maxPredictingInputs {
		return false
	}
	group = slices.SortedFunc(slices.Values(group), func(a, b Row) int { return cmp.Compare(a.Key, b.Key) })
	group = group[:min(len(group), maxPredictedRows)]
	points := d.standardizeInputs()
	projections, distances := make([]float64, len(points)), slices.Repeat([]float64{math.Inf(1)}, len(points))
	var directionStatistic, distanceStatistic float64
	for k, row := range group {
		index := slices.IndexFunc(d.rows, func(other Row) bool { return other.Key == row.Key })
		if k > 0 {
			directionStatistic -= math.Log(computeRank(projections, index))
			distanceStatistic -= math.Log(computeRank(distances, index))
		}
		for i, point := range points {
			projections[i] -= floats.Dot(point, points[index])
			distances[i] = min(distances[i], floats.Distance(point, points[index], 2))
		}
		projections[index], distances[index] = math.NaN(), math.NaN() // the later rows are drawn from the others
	}
	return mathext.GammaIncRegComp(float64(len(group)-1), max(directionStatistic, distanceStatistic)) < significance/2
}

// computeRank returns the fraction of the values that are at most values[index].
func computeRank(values []float64, index int) float64 {
	return float64(floats.Count(func(v float64) bool { return v <= values[index] }, values)) / float64(len(values))
}

// standardizeInputs returns each row's inputs as bounded standard scores. A missing value gets 0.
func (d *detector) standardizeInputs() [][]float64 {
	const maxScore = 4
	points := make([][]float64, len(d.rows))
	for input := range d.rows[0].Inputs {
		var known []float64
		for _, row := range d.rows {
			if v := row.Inputs[input]; !math.IsNaN(v) {
				known = append(known, v)
			}
		}
		mean, stdDev := stat.PopMeanStdDev(known, nil)
		for i, row := range d.rows {
			score := min(max((row.Inputs[input]-mean)/stdDev, -maxScore), maxScore)
			if math.IsNaN(score) {
				score = 0
			}
			points[i] = append(points[i], score)
		}
	}
	return points
}
