package outlier

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
)

// isExplained reports whether the inputs identify a group of rows, singly or jointly.
func (d *detector) isExplained(group []Row) bool {
	return d.isExplainedByOneInput(group) || len(group) >= minJointGroupSize && (d.isExplainedByTwoInputs(group) || d.isPredictable(group))
}

// isExplainedByOneInput reports whether an input identifies a group of rows: they have a discrete value that no
// other row has, or at least half of them lie in a range of it that is too narrow for chance.
func (d *detector) isExplainedByOneInput(group []Row) bool {
	inputCount := len(group[0].Inputs)
	column := make([]float64, len(d.rows))
	for input := range inputCount {
		for i, row := range d.rows {
			column[i] = row.Inputs[input]
		}
		slices.Sort(column)
		// Each row of the group has the ranks [starts[i], ends[i]) in common with its ties.
		starts, ends := make([]int, len(group)), make([]int, len(group))
		for i, row := range group {
			starts[i], _ = slices.BinarySearch(column, row.Inputs[input])
			ends[i] = sort.Search(len(column), func(k int) bool { return cmp.Less(row.Inputs[input], column[k]) })
		}
		slices.Sort(starts)
		slices.Sort(ends)
		n := len(group)
		if n > 1 && starts[0] == starts[n-1] && ends[0]-starts[0] == n {
			return true
		}
		for _, m := range []int{n, (3*n + 3) / 4, (n + 1) / 2} {
			for first := 0; m > 1 && first+m <= n; first++ {
				// P(some m of n uniform points lie within a width w) ≤ C(n, m)·m·w^(m−1)
				width := float64(ends[first+m-1]-starts[first]) / float64(len(column))
				logProbability := combin.LogGeneralizedBinomial(float64(n), float64(m)) + math.Log(float64(m*inputCount)) + float64(m-1)*math.Log(width)
				if logProbability < math.Log(significance) {
					return true
				}
			}
		}
	}
	return false
}

// isInterior reports whether a row's value and inputs are like those of the others. Its residual is then
// neither a draw from the target's tail nor an error of extrapolation, and excluding it loses little.
func isInterior(row Row, others []Row) bool {
	const valueMargin, inputMargin = 0.5, 0.2 // in range widths
	column := make([]float64, len(others))
	isCovered := func(getValue func(Row) float64, margin float64) bool {
		for i, other := range others {
			column[i] = getValue(other)
		}
		v, low, high := getValue(row), floats.Min(column), floats.Max(column)
		if math.IsNaN(v) {
			return slices.ContainsFunc(column, math.IsNaN)
		}
		return v >= low-margin*(high-low) && v <= high+margin*(high-low)
	}
	for input, v := range row.Inputs {
		if !isCovered(func(row Row) float64 { return row.Inputs[input] }, inputMargin) {
			return false
		}
		// A category that no other row has may have any effect.
		if slices.Sort(column); !slices.Contains(column, v) && !math.IsNaN(v) && 2*len(slices.Compact(column)) <= len(column) && v == math.Floor(v) {
			return false
		}
	}
	return isCovered(func(row Row) float64 { return row.Value }, valueMargin)
}
