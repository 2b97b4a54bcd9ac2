// Package pca reduces many correlated outputs to their principal components. See docs/engineering.md.
package pca

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

const (
	// MinOutputs is the fewest outputs that are worth reducing.
	MinOutputs = 50
	// maxComponents bounds the size of a basis.
	maxComponents = 64
	// negligibleVariance is the fraction of the variance that may be discarded even if it is signal.
	negligibleVariance = 1e-8
	// minExplainedVariance is the fraction of the variance that the components must explain.
	minExplainedVariance = 0.75
)

// Reduction maps standardised outputs y to coefficients c, such that y ≈ Basis·c.
type Reduction struct {
	// Basis has a row for each output.
	Basis linalg.Dense
	// ExplainedVariance is the fraction of the sample's weighted variance that the components retain.
	ExplainedVariance float64
	// ErrorScale converts a squared error of the coefficients to one of the outputs.
	ErrorScale float64

	projection linalg.Dense // c = projection·y
}

// FitReduction finds the principal components of outputs, which has a row for each standardised output and a column for each
// data row. scales are the outputs' standard deviations in their own units. It returns nil if a few components do not suffice.
func FitReduction(outputs linalg.Dense, rowWeights, scales []float64) *Reduction {
	outputWeights := computeOutputWeights(outputs, scales)
	rootWeights, totalWeight := make([]float64, len(rowWeights)), 0.0
	for _, weight := range rowWeights {
		totalWeight += weight
	}
	for i, weight := range rowWeights {
		rootWeights[i] = math.Sqrt(weight / totalWeight)
	}
	weighted := linalg.New[float64](outputs.Rows, outputs.Cols)
	linalg.MultiplyRows(weighted, rootWeights, outputs)
	for j, weight := range outputWeights {
		kernel.ScaleVector(weighted.GetRow(j), weight, weighted.GetRow(j))
	}
	// The eigenvectors of the rows' Gram matrix are the normalised scores.
	gram := linalg.New[float64](outputs.Cols, outputs.Cols)
	linalg.MultiplyTransposed(gram, weighted, weighted)
	symmetric := mat.NewSymDense(gram.Rows, nil)
	for i := range gram.Rows {
		copy(symmetric.RawSymmetric().Data[i*gram.Rows:], gram.GetRow(i))
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(symmetric, true) {
		return nil
	}
	variances := eigen.Values(nil)
	slices.Reverse(variances)
	count, explained := chooseComponentCount(variances[:min(outputs.Rows, outputs.Cols)], outputs.Rows, outputs.Cols)
	if count == 0 {
		return nil
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)

	// One scale for all coefficients keeps the least-squares problem equivalent. It gives them a mean variance of 1.
	r := &Reduction{Basis: linalg.NewView(outputs.Rows, count, make([]float64, outputs.Rows*count)), ExplainedVariance: explained, projection: linalg.New[float64](count, outputs.Rows)}
	for _, variance := range variances[:count] {
		r.ErrorScale += variance / float64(count)
	}
	for c, variance := range variances[:count] {
		score := mat.Col(nil, gram.Rows-1-c, &vectors)
		for j, weight := range outputWeights {
			loading := kernel.Dot(weighted.GetRow(j), score) / math.Sqrt(variance)
			r.projection.SetElement(c, j, loading*weight/math.Sqrt(r.ErrorScale))
			r.Basis.SetElement(j, c, loading/weight*math.Sqrt(r.ErrorScale))
		}
	}
	return r
}

// computeOutputWeights returns 1 for most outputs. It returns less for one that both varies little in its own units and is
// near zero in most rows, like the tail of a moving peak: standardised, it would take many components of its own.
func computeOutputWeights(outputs linalg.Dense, scales []float64) []float64 {
	const (
		minWeight = 1e-3
		// The weight falls below this fraction of the largest scale, and this interquartile range. A normal output's is 1.35.
		smallScale, smallRange = 0.3, 1
	)
	weights, maxScale := make([]float64, outputs.Rows), slices.Max(scales)
	for j := range weights {
		sorted := slices.Sorted(slices.Values(outputs.GetRow(j)))
		spread := (sorted[len(sorted)*3/4] - sorted[len(sorted)/4]) / smallRange
		weights[j] = min(max(scales[j]/(smallScale*maxScale), spread*spread, minWeight), 1)
	}
	return weights
}

// chooseComponentCount returns the number of components to keep, or 0, and the fraction of the variance that they explain.
// It discards those that are negligible, and those under Gavish and Donoho's (2014) threshold for noise of unknown variance.
func chooseComponentCount(variances []float64, outputCount, rowCount int) (count int, explained float64) {
	aspect := float64(min(outputCount, rowCount)) / float64(max(outputCount, rowCount))
	factor := 1.43 + aspect*(1.82+aspect*(-0.95+aspect*0.56))
	threshold, total := factor*factor*variances[len(variances)/2], 0.0
	for _, variance := range variances {
		total += variance
	}
	// With few rows the median is signal too, and every component is affordable.
	if len(variances) <= maxComponents/2 {
		threshold = 0
	}
	for ; count < len(variances) && variances[count] > threshold && explained < 1-negligibleVariance; count++ {
		if count == maxComponents {
			// What is left may be signal, so it must be small.
			if explained < 0.999 {
				return 0, 0
			}
			break
		}
		explained += variances[count] / total
	}
	if !(explained >= minExplainedVariance) {
		return 0, 0
	}
	return count, explained
}

// ProjectOutputs returns the coefficients of outputs, with a column for each data row. It overwrites missing values.
func (r *Reduction) ProjectOutputs(outputs linalg.Dense) linalg.Dense {
	missingByRow := make([][]int, outputs.Cols)
	for j := range outputs.Rows {
		for i, v := range outputs.GetRow(j) {
			if math.IsNaN(v) {
				outputs.SetElement(j, i, 0)
				missingByRow[i] = append(missingByRow[i], j)
			}
		}
	}
	coefficients := linalg.New[float64](r.projection.Rows, outputs.Cols)
	linalg.MultiplyMatrices(coefficients, r.projection, outputs)
	for i, missing := range missingByRow {
		if missing != nil {
			r.correctForMissing(coefficients, i, missing)
		}
	}
	return coefficients
}

// correctForMissing replaces the coefficients of row i, whose missing outputs were taken as 0, by the least-squares fit to
// the other outputs (Everson and Sirovich, 1995): (I − Σ projectionⱼ·Basisⱼᵀ)·c′ = c, summed over the missing j.
func (r *Reduction) correctForMissing(coefficients linalg.Dense, i int, missing []int) {
	const ridge = 1e-6 // for components that the other outputs do not determine
	system, solution := linalg.New[float64](coefficients.Rows, coefficients.Rows), make([]float64, coefficients.Rows)
	for c := range solution {
		solution[c] = coefficients.GetElement(c, i)
		system.SetElement(c, c, 1+ridge)
		for _, j := range missing {
			kernel.Axpy(system.GetRow(c), -r.projection.GetElement(c, j), r.Basis.GetRow(j))
		}
	}
	linalg.FactorCholesky(nil, system, 0)
	linalg.SolveLower(system, solution)
	linalg.SolveUpper(system, solution)
	for c, v := range solution {
		coefficients.SetElement(c, i, v)
	}
}
