package explain

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/samplemv"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
)

// GetSampleSize returns the maximum number of rows that an analysis of m uses.
func GetSampleSize(m *model.Model) int {
	const maxCellCount, minRowCount, maxRowCount = 1 << 21, 64, 1 << 14
	return min(max(maxCellCount/(len(m.Schema.Inputs)+m.Schema.CountOutputs()), minRowCount), maxRowCount)
}

// sampleUniform returns two independent samples, by column, that are uniform over the training ranges.
// The first inputs follow a scrambled Halton sequence, which gains nothing in higher dimensions.
func sampleUniform(inputs []encode.Input, rowCount int) (first, second [][]float64) {
	const maxHaltonInputCount = 32
	source, haltonCount := rand.NewPCG(1, 2), min(len(inputs), maxHaltonInputCount)
	halton := mat.NewDense(rowCount, 2*haltonCount, nil)
	samplemv.Halton{Kind: samplemv.Owen, Q: distmv.NewUnitUniform(2*haltonCount, nil), Src: source}.Sample(halton)
	random, columns := rand.New(source), model.NewColumns(2*len(inputs), rowCount)
	for k, column := range columns {
		half, i := k/len(inputs), k%len(inputs)
		for row := range column {
			if i < haltonCount {
				column[row] = computeUniformQuantile(&inputs[i], halton.At(row, half*haltonCount+i))
			} else {
				column[row] = computeUniformQuantile(&inputs[i], random.Float64())
			}
		}
	}
	return columns[:len(inputs)], columns[len(inputs):]
}

func computeUniformQuantile(in *encode.Input, u float64) float64 {
	low, high := in.TrainingRange.Low, in.TrainingRange.High
	switch in.Kind {
	case encode.Category:
		return math.Floor(u * float64(len(in.Levels)))
	case encode.Boolean:
		u = math.Round(u)
	}
	return interpolate(low, high, u)
}

// interpolate returns (1 − t)·a + t·b, which is exact at both ends and does not overflow.
func interpolate(a, b, t float64) float64 { return (1-t)*a + t*b }

func isDiscrete(in *encode.Input) bool {
	return in.Kind == encode.Category || in.Kind == encode.Boolean
}

// MaskSentinels returns raw columns in which NaN is the only missing value.
func MaskSentinels(inputs []encode.Input, raw [][]float64) [][]float64 {
	raw = slices.Clone(raw)
	for i, in := range inputs {
		if in.Sentinels == nil {
			continue
		}
		raw[i] = slices.Clone(raw[i])
		for row, v := range raw[i] {
			if slices.Contains(in.Sentinels, v) {
				raw[i][row] = math.NaN()
			}
		}
	}
	return raw
}

func sliceRows(columns [][]float64, start, end int) [][]float64 {
	sliced := make([][]float64, len(columns))
	for j, column := range columns {
		sliced[j] = column[start:end]
	}
	return sliced
}

func replaceColumn(columns [][]float64, index int, column []float64) [][]float64 {
	columns = slices.Clone(columns)
	columns[index] = column
	return columns
}

// listSortedRows returns the indices of values in ascending order, with NaN first.
func listSortedRows(values []float64) []int {
	rows := listIndices(len(values))
	slices.SortFunc(rows, func(a, b int) int { return cmp.Or(cmp.Compare(values[a], values[b]), a-b) })
	return rows
}

// computeRanks returns each value's rank in (0, 1). Equal values share their mean rank, and NaN stays NaN.
func computeRanks(values []float64) []float64 {
	ranks, rows := make([]float64, len(values)), listSortedRows(values)
	for start, end := 0, 0; start < len(rows); start = end {
		for end++; end < len(rows) && values[rows[end]] == values[rows[start]]; {
			end++
		}
		for _, row := range rows[start:end] {
			ranks[row] = float64(start+end)/float64(2*len(rows)) + 0*values[row]
		}
	}
	return ranks
}

func listIndices(count int) []int {
	indices := make([]int, count)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// listLargest returns the indices of at most count scores, the largest first.
func listLargest(scores []float64, count int) []int {
	indices := listIndices(len(scores))
	slices.SortFunc(indices, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	return indices[:min(count, len(indices))]
}

func gatherValues(values []float64, rows []int) []float64 {
	gathered := make([]float64, len(rows))
	for k, row := range rows {
		gathered[k] = values[row]
	}
	return gathered
}
