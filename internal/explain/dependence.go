package explain

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/split"
)

// conditional models the distribution of one input given all the others, as
//
//	x = linear function of the others + residual
//
// where the residual may be exchanged between the rows of one leaf of a tree on the others.
type conditional struct {
	values    []float64
	residuals []float64 // nil if there is no linear function
	leaves    [][]int   // a partition of the rows
}

func newIndependentConditional(values []float64) *conditional {
	return &conditional{values: values, leaves: [][]int{listIndices(len(values))}}
}

func (c *conditional) isIndependent() bool { return c.residuals == nil && len(c.leaves) == 1 }

// getDonorOffset returns the distance, from 1 to leafSize − 1, between the rows that exchange residuals.
func getDonorOffset(leafSize, seed int) int {
	return 1 + int(split.MixHash(0, uint64(seed))%uint64(max(leafSize-1, 1)))
}

// drawValues returns another value for each row, within the range of the sample.
func (c *conditional) drawValues(seed int) []float64 {
	low, high := computeRange(c.values)
	drawn := make([]float64, len(c.values))
	for _, leaf := range c.leaves {
		offset := getDonorOffset(len(leaf), seed)
		for k, row := range leaf {
			donor := leaf[(k+offset)%len(leaf)]
			if drawn[row] = c.values[donor]; c.residuals != nil && !math.IsNaN(c.values[row]) {
				drawn[row] = min(max(c.values[row]-c.residuals[row]+c.residuals[donor], low), high)
			}
		}
	}
	return drawn
}

// computeRange returns the bounds of the values that are not NaN.
func computeRange(values []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if !math.IsNaN(v) {
			low, high = min(low, v), max(high, v)
		}
	}
	return low, high
}

// standardize sets dst to values with a mean of 0 and a Euclidean norm of 1, and returns the divisor. NaN becomes 0.
func standardize(dst, values []float64) (norm float64) {
	var mean, count float64
	for _, v := range values {
		if !math.IsNaN(v) {
			count++
			mean += (v - mean) / count
		}
	}
	for row, v := range values {
		if dst[row] = v - mean; math.IsNaN(v) {
			dst[row] = 0
		}
	}
	if norm = floats.Norm(dst, 2); norm < 1e-300 || !(norm <= math.MaxFloat64) {
		clear(dst)
		return 0
	}
	floats.Scale(1/norm, dst)
	return norm
}

// dependence fits conditionals to a sample. It is safe for concurrent use.
type dependence struct {
	inputs       []encode.Input
	columns      [][]float64
	standardized linalg.Dense // a row for each input
	norms        []float64
	getRanks     []func() []float64
}

func newDependence(inputs []encode.Input, columns [][]float64) *dependence {
	d := &dependence{inputs: inputs, columns: columns, standardized: linalg.New[float64](len(columns), len(columns[0]))}
	for i, column := range columns {
		d.norms = append(d.norms, standardize(d.standardized.GetRow(i), column))
		d.getRanks = append(d.getRanks, sync.OnceValue(func() []float64 { return computeRanks(column) }))
	}
	return d
}

// maxPredictorCount is the number of most correlated inputs that a conditional may depend on.
const maxPredictorCount = 32

func (d *dependence) fitConditional(input int) *conditional {
	c := &conditional{values: d.columns[input]}
	correlations := make([]float64, len(d.inputs))
	linalg.AddDots(linalg.NewView(1, len(correlations), correlations), 1, d.standardized.SliceRows(input, input+1), d.standardized)
	strengths := make([]float64, len(correlations))
	for i, correlation := range correlations {
		if strengths[i] = math.Abs(correlation); i == input || d.inputs[i].Unused {
			strengths[i] = -1
		}
	}
	predictors := slices.DeleteFunc(listLargest(strengths, maxPredictorCount), func(i int) bool { return strengths[i] < 0 })
	response := c.values
	if !isDiscrete(&d.inputs[input]) && !hasFewValues(c.values) {
		coefficientCount := min(len(predictors), (len(response)+4)/8) // about 8 rows for each
		if c.residuals = d.fitResiduals(input, predictors[:coefficientCount], correlations); c.residuals != nil {
			response = c.residuals
		}
	}
	c.leaves = d.splitRows(&d.inputs[input], response, predictors, listIndices(len(response)), 0)
	return c
}

// hasFewValues reports whether a numeric input takes only a few settings, between which the data says nothing.
func hasFewValues(values []float64) bool {
	const maxSettingCount = 8
	var settings []float64
	for _, v := range values {
		if !math.IsNaN(v) && !slices.Contains(settings, v) {
			if settings = append(settings, v); len(settings) > maxSettingCount {
				return false
			}
		}
	}
	return true
}

// fitResiduals returns the residuals of a least-squares fit of an input, or nil if the fit is not significant.
func (d *dependence) fitResiduals(input int, predictors []int, correlations []float64) []float64 {
	if len(predictors) == 0 || d.norms[input] == 0 {
		return nil
	}
	design, gram := linalg.New[float64](len(predictors), d.standardized.Cols), mat.NewSymDense(len(predictors), nil)
	for k, i := range predictors {
		copy(design.GetRow(k), d.standardized.GetRow(i))
		gram.SetSym(k, k, 1e-10) // for predictors that are collinear
	}
	linalg.AddDots(linalg.NewView(design.Rows, design.Rows, gram.RawSymmetric().Data), 1, design, design)
	var coefficients mat.VecDense
	if coefficients.SolveVec(gram, mat.NewVecDense(len(predictors), gatherValues(correlations, predictors))) != nil {
		return nil
	}
	residuals := slices.Clone(d.standardized.GetRow(input))
	for k := range predictors {
		floats.AddScaled(residuals, -coefficients.AtVec(k), design.GetRow(k))
	}
	// Under independence −n·ln(1 − R²) is χ² with k degrees of freedom, plus about 2k·ln(candidates/k) for selecting the predictors.
	n, k := float64(len(residuals)), float64(len(predictors))
	if -(n-k/2-2)*math.Log(floats.Dot(residuals, residuals)) < k*(1+2*math.Log(float64(len(d.inputs)-1)/k))+4*math.Sqrt(2*k)+4 {
		return nil
	}
	for row, v := range d.columns[input] {
		residuals[row] = residuals[row]*d.norms[input]*math.Sqrt((n-1)/(n-1-k)) + 0*v // NaN stays NaN
	}
	return residuals
}

// The bins of a test of independence. The last one holds missing values.
const quantileBinCount, binCount = 4, 16

// splitRows grows a conditional inference tree and returns its leaves: it divides the rows by the predictor
// that a χ² test finds the response most dependent on, until no test is significant.
func (d *dependence) splitRows(in *encode.Input, response []float64, predictors, rows []int, depth int) (leaves [][]int) {
	const minRowCount, maxDepth, minZScore = 16, 12, 4.0
	if len(rows) < minRowCount || depth == maxDepth {
		return [][]int{rows}
	}
	nodeResponse := gatherValues(response, rows)
	if !isDiscrete(in) {
		nodeResponse = computeRanks(nodeResponse)
	}
	responseBins := assignBins(in, nodeResponse, depth)
	var bestBins []uint8
	bestZScore := minZScore
	for _, i := range predictors {
		values := d.columns[i]
		if !isDiscrete(&d.inputs[i]) {
			values = d.getRanks[i]()
		}
		bins := assignBins(&d.inputs[i], gatherValues(values, rows), depth)
		if z := testIndependence(responseBins, bins); z > bestZScore {
			bestBins, bestZScore = bins, z
		}
	}
	if bestBins == nil {
		return [][]int{rows}
	}
	var children [binCount][]int
	for k, bin := range bestBins {
		children[bin] = append(children[bin], rows[k])
	}
	for _, child := range children {
		if child != nil {
			leaves = append(leaves, d.splitRows(in, response, predictors, child, depth+1)...)
		}
	}
	return leaves
}

// assignBins bins ranks into equal intervals, and categories by their index or, if they are many, a hash of it.
func assignBins(in *encode.Input, values []float64, seed int) []uint8 {
	low, high := computeRange(values)
	bins, scale, isDiscrete := make([]uint8, len(values)), quantileBinCount/(high-low+1e-9), isDiscrete(in)
	for k, v := range values {
		switch {
		case !(v >= 0):
			bins[k] = binCount - 1
		case !isDiscrete:
			bins[k] = uint8((v - low) * scale)
		case high < binCount-1:
			bins[k] = uint8(v)
		default:
			bins[k] = uint8(split.MixHash(uint64(seed)<<32, uint64(v)) % (binCount - 1))
		}
	}
	return bins
}

// testIndependence returns Pearson's χ² of two binned variables as a z-score, by the Wilson–Hilferty transform.
func testIndependence(a, b []uint8) float64 {
	var counts [binCount][binCount]int32
	var aTotals, bTotals [binCount]float64
	for k := range a {
		counts[a[k]][b[k]]++
	}
	for i := range counts {
		for j, count := range counts[i] {
			aTotals[i], bTotals[j] = aTotals[i]+float64(count), bTotals[j]+float64(count)
		}
	}
	var sum float64
	for i := range counts {
		for j, count := range counts[i] {
			if count > 0 {
				sum += float64(count) * float64(count) / (aTotals[i] * bTotals[j])
			}
		}
	}
	isPositive := func(total float64) bool { return total > 0 }
	degrees := float64((floats.Count(isPositive, aTotals[:]) - 1) * (floats.Count(isPositive, bTotals[:]) - 1))
	if degrees == 0 {
		return 0
	}
	variance := 2 / (9 * degrees)
	return (math.Cbrt(float64(len(a))*(sum-1)/degrees) - 1 + variance) / math.Sqrt(variance)
}
