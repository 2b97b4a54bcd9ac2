package model

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

const (
	maxTerms     = 20
	rowsPerTerm  = 50
	maxQuantiles = 399
	// noiseRidge is the variance of a log error over the prior variance of a term's coefficient.
	noiseRidge   = 8
	scoringSteps = 3
	// maxRelativeError caps the influence of one error, as a multiple of its expected magnitude.
	maxRelativeError = 5
	// ensembleErrorShare is the mean absolute error that one standard deviation of the ensemble is taken to explain.
	ensembleErrorShare = 0.5
	// minContrastGain is the least gain in log likelihood for which chooseNoiseContrast moves further from its default.
	minContrastGain = 0.1
	// halfNormalMedian is the median absolute value of a standard normal value.
	halfNormalMedian = 0.6745
)

// fitNoise fits the Noise of target j by split conformal prediction with a learned
// scale (Lei and others, 2018). Each row is scored by a scale fitted without
// it, so that the same rows can serve for both steps.
func (data *calibrationData) fitNoise(j int, t *encode.Target) Noise {
	n := len(data.weights)
	absErrors, weights, rowCount := data.listAbsErrors(j, t)
	if rowCount == 0 {
		return Noise{Quantiles: []float64{0}}
	}

	// The floor keeps the errors near zero from dominating the regression on log magnitudes.
	floor := max(0.2*computeQuantiles(absErrors, weights, 1)[0], 0x1p-60)
	logs := make([]float64, n)
	for i, absError := range absErrors {
		logs[i] = math.Log(absError + floor)
	}
	getFeature := func(k int) []float64 {
		if k == data.x.Rows {
			return data.outputs.GetRow(j)
		}
		return data.x.GetRow(k)
	}
	r := newRegression(getFeature, chooseTerms(getFeature, data.x.Rows+1, logs, weights, rowCount), weights)
	// The error scale adds the ensemble's variance to the noise, so the noise is fitted to its own share of each error.
	computeNoiseShare := func(i int, logScale float64) float64 {
		ensembleScale := ensembleErrorShare * math.Sqrt(data.variance.GetElement(j, i))
		return absErrors[i] / math.Hypot(1, ensembleScale*math.Exp(-logScale))
	}
	// The floor also flattens the scale where errors are small. Fisher scoring for
	// the mean magnitude, under a log link, undoes that.
	for range scoringSteps {
		for i, v := range r.fitCoefficients(logs) {
			logs[i] = v + min(computeNoiseShare(i, v)*math.Exp(-v), maxRelativeError) - 1
		}
	}
	fitted := r.fitLeaveOneOut(logs)
	noise := Noise{Bias: r.bias, Terms: r.terms}

	scores := make([]float64, n)
	for i, v := range fitted {
		scores[i] = computeNoiseShare(i, v) + floor/100
	}
	noise.StepTerms = fitStepTerms(append(data.binFeatures(), binFeature(data.outputs.GetRow(j))), getFeature, scores, weights, fitted)
	for i := range scores {
		scores[i] /= math.Exp(fitted[i])
	}
	shift := math.Log(computeQuantiles(scores, weights, 1)[0] / halfNormalMedian) // makes noise a standard deviation, like ensembleStdDev
	gain, offset := data.chooseNoiseContrast(j, absErrors, weights, fitted, shift)
	noise.transformLogs(gain, offset)
	kernel.ApplyQuadratic(fitted, fitted, offset, gain, 0)
	noise.Low, noise.High = slices.Min(fitted), slices.Max(fitted)
	for i, absError := range absErrors {
		scores[i] = absError / computeErrorScale(math.Exp(fitted[i]), math.Sqrt(data.variance.GetElement(j, i)), data.extrapolationDistances[i])
	}
	noise.Quantiles = computeQuantiles(scores, weights, min(int(rowCount), maxQuantiles))
	return noise
}

// chooseNoiseContrast returns the map gain·v + offset of the leave-one-out log noises v under which the errors are most likely. The
// default is v + shift. A higher gain undoes the shrinkage of the terms. A higher offset gives the ensemble's variance less weight,
// since it may exceed the errors where the noise is low. Either would otherwise leave the noisiest rows too narrow an interval.
func (data *calibrationData) chooseNoiseContrast(j int, absErrors, weights, logNoises []float64, shift float64) (bestGain, bestOffset float64) {
	mean, totalWeight, bestLoss := stat.Mean(logNoises, weights), floats.Sum(weights), math.Inf(1)
	bestGain, bestOffset = 1, shift
	variances := make([]float64, len(logNoises))
	for _, gain := range []float64{1, 1.08, 1.16, 1.25} {
		kernel.ApplyQuadratic(variances, logNoises, 2*(shift+(1-gain)*mean), 2*gain, 0)
		kernel.ApplyExp(variances, variances)
		for _, factor := range []float64{1, 1.5, 2.25} {
			// The loss is the negative log likelihood of the density exp(−|z|^1.5), between Laplace's and the normal, at its best scale.
			var logSum, powerSum float64
			for i, weight := range weights {
				scale := math.Sqrt(factor*factor*variances[i] + data.variance.GetElement(j, i))
				z := absErrors[i] / scale
				logSum, powerSum = logSum+weight*math.Log(scale), powerSum+weight*z*math.Sqrt(z)
			}
			if loss := logSum + totalWeight*math.Log(powerSum)/1.5; loss < bestLoss-minContrastGain {
				bestLoss, bestGain, bestOffset = loss, gain, shift+(1-gain)*mean+math.Log(factor)
			}
		}
	}
	return bestGain, bestOffset
}

// transformLogs replaces log noise by gain·log noise + offset, apart from Low and High.
func (n *Noise) transformLogs(gain, offset float64) {
	n.Bias = gain*n.Bias + offset
	for k := range n.Terms {
		n.Terms[k].Linear, n.Terms[k].Square = gain*n.Terms[k].Linear, gain*n.Terms[k].Square
	}
	for _, term := range n.StepTerms {
		floats.Scale(gain, term.Values)
	}
}

// binFeatures returns the binned rows of x, which all targets share.
func (data *calibrationData) binFeatures() []binnedFeature {
	for k := len(data.binnedFeatures); k < data.x.Rows; k++ {
		data.binnedFeatures = append(data.binnedFeatures, binFeature(data.x.GetRow(k)))
	}
	return slices.Clip(data.binnedFeatures)
}

// listAbsErrors returns each row's absolute encoded error in target j, and its weight. The
// weights are 0 where the error is unknown, and have mean 1 over the other rowCount rows.
func (data *calibrationData) listAbsErrors(j int, t *encode.Target) (absErrors, weights []float64, rowCount float64) {
	absErrors, weights = make([]float64, len(data.weights)), make([]float64, len(data.weights))
	var totalWeight float64
	for i := range absErrors {
		if absError, isKnown := data.computeAbsError(j, i, t); isKnown {
			absErrors[i], weights[i] = absError, data.weights[i]
			totalWeight, rowCount = totalWeight+weights[i], rowCount+1
		}
	}
	kernel.ScaleVector(weights, rowCount/totalWeight, weights)
	return absErrors, weights, rowCount
}

// computeAbsError returns the absolute encoded error of row i in target j, unless the target is missing or constant.
func (data *calibrationData) computeAbsError(j, i int, t *encode.Target) (absError float64, isKnown bool) {
	output := data.outputs.GetElement(j, i)
	if t.IsClipped(output) {
		output = (t.ApplyTransform(t.DecodeOutput(output)) - t.Centre) / t.Scale
	}
	absError = math.Abs((t.ApplyTransform(data.targets[j][i])-t.Centre)/t.Scale - output)
	return absError, absError <= math.MaxFloat64
}

// computeTermValues sets t to the compressed values of z, and square to their squares.
func computeTermValues(t, square, z []float64) {
	for i, v := range z {
		t[i] = compressFeature(v)
	}
	kernel.MultiplyElements(square, t, t)
}

// chooseTerms returns the features whose correlation with y exceeds the expected maximum for featureCount independent ones.
func chooseTerms(getFeature func(k int) []float64, featureCount int, y, weights []float64, rowCount float64) []Term {
	n := len(y)
	t, square, weighted, residual := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	kernel.ApplyQuadratic(residual, y, -kernel.Dot(y, weights)/rowCount, 1, 0)
	kernel.MultiplyElements(weighted, residual, weights)
	yy := kernel.Dot(weighted, residual)
	computeSquaredCorrelation := func(v []float64) float64 {
		kernel.ApplyQuadratic(v, v, -kernel.Dot(v, weights)/rowCount, 1, 0)
		kernel.MultiplyElements(weighted, v, weights)
		vy := kernel.Dot(weighted, residual)
		return vy * vy / (yy*kernel.Dot(weighted, v) + 1e-20)
	}
	statistics := make([]float64, featureCount)
	var terms []Term
	for k := range featureCount {
		computeTermValues(t, square, getFeature(k))
		if statistics[k] = rowCount * max(computeSquaredCorrelation(t), computeSquaredCorrelation(square)); statistics[k] > 2+2*math.Log(float64(2*featureCount)) {
			terms = append(terms, Term{Feature: k})
		}
	}
	slices.SortStableFunc(terms, func(a, b Term) int { return cmp.Compare(statistics[b.Feature], statistics[a.Feature]) })
	return terms[:min(len(terms), maxTerms, int(rowCount)/rowsPerTerm)]
}

// regression fits a bias and terms to weighted rows, by ridge regression.
type regression struct {
	bias    float64
	terms   []Term
	weights []float64
	basis   linalg.Dense // a column for each row
	factor  linalg.Dense // of the basis's Gram matrix
}

func newRegression(getFeature func(k int) []float64, terms []Term, weights []float64) *regression {
	p := 1 + 2*len(terms)
	r := &regression{terms: terms, weights: weights, basis: linalg.New[float64](p, len(weights)), factor: linalg.New[float64](p, p)}
	kernel.ApplyQuadratic(r.basis.GetRow(0), weights, 1, 0, 0)
	for k, term := range terms {
		computeTermValues(r.basis.GetRow(1+2*k), r.basis.GetRow(2+2*k), getFeature(term.Feature))
	}
	weighted := linalg.New[float64](p, len(weights))
	linalg.MultiplyRows(weighted, weights, r.basis)
	linalg.AddDots(r.factor, 1, weighted, r.basis)
	for k := 1; k < p; k++ {
		r.factor.GetRow(k)[k] += noiseRidge
	}
	linalg.FactorCholesky(nil, r.factor, 0)
	return r
}

// fitCoefficients sets the coefficients, and returns each row's fitted value.
func (r *regression) fitCoefficients(y []float64) []float64 {
	row, coefficients := linalg.New[float64](1, len(y)), linalg.New[float64](1, r.basis.Rows)
	kernel.MultiplyElements(row.GetRow(0), y, r.weights)
	linalg.AddDots(coefficients, 1, row, r.basis)
	linalg.SolveLower(r.factor, coefficients.GetRow(0))
	linalg.SolveUpper(r.factor, coefficients.GetRow(0))
	r.bias = coefficients.GetElement(0, 0)
	for k := range r.terms {
		r.terms[k].Linear, r.terms[k].Square = coefficients.GetElement(0, 1+2*k), coefficients.GetElement(0, 2+2*k)
	}
	linalg.MultiplyMatrices(row, coefficients, r.basis)
	return row.GetRow(0)
}

// fitLeaveOneOut is fitCoefficients, but returns the leave-one-out
// predictions y − (y − ŷ)/(1 − leverage).
func (r *regression) fitLeaveOneOut(y []float64) []float64 {
	fitted, p := r.fitCoefficients(y), r.basis.Rows
	if len(r.terms) == 0 {
		return fitted
	}
	inverse, whitened := linalg.New[float64](p, p), linalg.New[float64](p, len(y))
	linalg.InvertLower(nil, inverse, r.factor)
	linalg.MultiplyMatrices(whitened, inverse, r.basis)
	for i, v := range fitted {
		var leverage float64
		for k := range p {
			leverage += r.weights[i] * whitened.GetElement(k, i) * whitened.GetElement(k, i)
		}
		fitted[i] = y[i] - (y[i]-v)/max(1-leverage, 0.5)
	}
	return fitted
}

// computeQuantiles returns the weighted quantiles at 1/(n+1) … n/(n+1). The nonzero weights must have mean 1.
// The test row counts as one more unit of weight, so n rows of equal weight give their sorted values.
func computeQuantiles(values, weights []float64, n int) []float64 {
	type cell struct{ value, weight float64 }
	cells := make([]cell, 0, len(values))
	for i, w := range weights {
		if w > 0 {
			cells = append(cells, cell{values[i], w})
		}
	}
	slices.SortFunc(cells, func(a, b cell) int { return cmp.Compare(a.value, b.value) })
	quantiles := make([]float64, n)
	i, cumulativeWeight := 0, cells[0].weight
	for k := range quantiles {
		for rank := float64((k+1)*(len(cells)+1)) / float64(n+1); cumulativeWeight < rank-1e-6 && i < len(cells)-1; {
			i++
			cumulativeWeight += cells[i].weight
		}
		quantiles[k] = cells[i].value
	}
	return quantiles
}
