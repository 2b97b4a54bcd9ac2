package model

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// Noise models the errors of one target, in encoded units. A row's expected
// error is proportional to
//
//	errorScale = √(noise² + ensembleStdDev²)·(1 + d),   log noise = Bias + Σ Terms + Σ StepTerms
//
// where d is the extrapolation distance in standard deviations.
type Noise struct {
	Bias      float64
	Terms     []Term
	StepTerms []StepTerm
	// Low and High bound log noise to its range on the validation rows.
	Low  float64
	High float64
	// Quantiles are those of |error|/errorScale on the validation rows, at 1/(n+1) … n/(n+1).
	Quantiles []float64
	// Draws, if not nil, are those of a network.Posterior. Their mean square replaces ensembleStdDev².
	Draws [][]float64
}

// Term adds Linear·t + Square·t² to log noise, where t = compressFeature(feature).
// The index Schema.CountFeaturesBeforeRamps denotes the target's own output.
type Term struct {
	Feature int
	Linear  float64
	Square  float64
}

// compressFeature is approximately z near 0, and bounded by ±3.
func compressFeature(z float64) float64 { return 3 * z / (3 + math.Abs(z)) }

// computeStdDev returns the noise of row i, given the rows' features and the target's output for it.
func (n *Noise) computeStdDev(x linalg.Dense, i int, output float64) float64 {
	getFeature := func(k int) float64 {
		if k == x.Rows {
			return output
		}
		return x.GetElement(k, i)
	}
	sum := n.Bias
	for _, term := range n.Terms {
		t := compressFeature(getFeature(term.Feature))
		sum += t * (term.Linear + t*term.Square)
	}
	for _, term := range n.StepTerms {
		sum += term.Values[term.findSegment(getFeature(term.Feature))]
	}
	return math.Exp(min(max(sum, n.Low), n.High))
}

// computeQuantile interpolates Quantiles at level. Beyond the last one it assumes an exponential tail.
func (n *Noise) computeQuantile(level float64) float64 {
	q := n.Quantiles
	position := level * float64(len(q)+1)
	switch i := int(position); {
	case i == 0:
		return position * q[0]
	case i < len(q):
		return q[i-1] + (position-float64(i))*(q[i]-q[i-1])
	}
	return q[len(q)-1] * math.Log1p(-level) / -math.Log(float64(len(q)+1))
}

func computeErrorScale(noiseStdDev, ensembleStdDev, extrapolationDistance float64) float64 {
	return math.Hypot(noiseStdDev, ensembleStdDev) * (1 + extrapolationDistance)
}

// computeExtrapolationDistance returns the Euclidean distance from a raw row to the inlier ranges, in standard deviations.
func (m *Model) computeExtrapolationDistance(raw []float64) (d float64) {
	for i := range m.Schema.Inputs {
		if distance := m.Schema.Inputs[i].ComputeExtrapolationDistance(raw[i]); distance > 0 {
			d = math.Hypot(d, distance)
		}
	}
	return d
}

// computeEnsembleVariance sets b.y to the weighted mean ȳ of the outputs of m's networks, and variance to
//
//	Σ wₖ·(yₖ − ȳ)² / (1 − Σ wₖ²)
//
// by West's incremental algorithm. With equal weights that is the sample variance.
func (b *block) computeEnsembleVariance(variance linalg.Dense, m *Model) {
	if m.Basis != nil {
		b.computeBasisVariance(variance, m)
		return
	}
	mean, totalWeights, divisors := linalg.New[float64](b.y.Rows, b.y.Cols), make([]float64, b.y.Rows), slices.Repeat([]float64{1}, b.y.Rows)
	for o := range variance.Rows {
		clear(variance.GetRow(o))
		for k := range m.Nets {
			divisors[o] -= m.GetWeight(k, o) * m.GetWeight(k, o)
		}
	}
	for k, p := range m.getMemberPrograms() {
		b.computeOutputs(p)
		for o := range b.y.Rows {
			delta, weight, previous := b.y.GetRow(o), m.GetWeight(k, o), totalWeights[o]
			if totalWeights[o] += weight; weight == 0 {
				continue
			}
			kernel.Axpy(delta, -1, mean.GetRow(o))
			kernel.Axpy(mean.GetRow(o), weight/totalWeights[o], delta)
			if previous > 0 && divisors[o] > 0 {
				kernel.MultiplyElements(delta, delta, delta)
				kernel.Axpy(variance.GetRow(o), weight*previous/totalWeights[o]/divisors[o], delta)
			}
		}
	}
	for o := range b.y.Rows {
		copy(b.y.GetRow(o), mean.GetRow(o))
	}
}

// extrapolationError is the assumed error of a nonlinear model at an extrapolation
// distance of 1, in the target's standard deviations, independent of its validation error.
const extrapolationError = 0.1

// ComputeHalfWidths sets a column of dst for each target to the half-widths of the prediction intervals
// with coverage level, in transformed units (see encode.Target.ComputeBounds). The model must have Noise.
func (m *Model) ComputeHalfWidths(dst, raw [][]float64, level float64) {
	normalQuantile := math.Sqrt2 * math.Erfinv(level)
	quantiles := make([]float64, len(m.Noise))
	for j := range quantiles {
		quantiles[j] = m.Noise[j].computeQuantile(level)
	}
	row, estimator := make([]float64, len(raw)), m.newImputationErrorEstimator()
	variances := linalg.New[float64](len(dst), min(blockRowCount, len(raw[0])))
	m.forEachBlock(raw, func(b *block, start int) {
		variances.Cols = b.x.Cols
		b.computeEnsembleVariance(variances, m)
		b.addPosteriorVariance(variances, m)
		x := b.x.SliceRows(1, 1+m.Schema.CountFeaturesBeforeRamps())
		for i := range x.Cols {
			encode.GatherRow(row, raw, start+i)
			d, extrapolationStdDev := m.computeExtrapolationDistance(row), 0.0
			if len(m.program.Branches) > 0 {
				extrapolationStdDev = extrapolationError * d * d * 2 / (1 + d)
			}
			for j, imputationStdDev := range estimator.estimateStdDevs(row) {
				calibrated := quantiles[j] * computeErrorScale(m.Noise[j].computeStdDev(x, i, b.y.GetElement(j, i)), math.Sqrt(variances.GetElement(j, i)), d)
				scale := m.Schema.Targets[j].Scale
				dst[j][start+i] = math.Hypot(scale*calibrated, normalQuantile*math.Hypot(scale*extrapolationStdDev, imputationStdDev))
			}
		}
	})
}

// imputationErrorEstimator estimates the error from an unknown category, or from a missing value in
// a column that had few in training. Validation rows cannot measure it, so it substitutes the probes' values.
type imputationErrorEstimator struct {
	model                                   *Model
	isCalibrated                            []bool // by input: Noise accounts for its missing values
	substituted, baseline, results, stdDevs []float64
}

// minCalibratedMissingCount is the number of validation rows with a missing value from which Noise accounts for it.
const minCalibratedMissingCount = 30

func (m *Model) newImputationErrorEstimator() *imputationErrorEstimator {
	inputCount, targetCount := len(m.Schema.Inputs), len(m.Schema.Targets)
	e := &imputationErrorEstimator{m, make([]bool, inputCount), make([]float64, inputCount), make([]float64, targetCount), make([]float64, targetCount), make([]float64, targetCount)}
	for k, f := range m.Schema.Features {
		if f.IsMissingIndicator() { // its Centre is the fraction of missing values
			e.isCalibrated[f.Input] = slices.ContainsFunc(m.Noise, func(n Noise) bool {
				return f.Centre*float64(len(n.Quantiles)) >= minCalibratedMissingCount || slices.ContainsFunc(n.Terms, func(t Term) bool { return t.Feature == k })
			})
		}
	}
	return e
}

// estimateStdDevs returns, for each target, the RMS change in transformed units when probe values replace imputed ones.
func (e *imputationErrorEstimator) estimateStdDevs(raw []float64) []float64 {
	clear(e.stdDevs)
	schema := e.model.Schema
	if schema.ComputeStatus(raw)&(encode.Imputed|encode.UnknownCategory) == 0 {
		return e.stdDevs
	}
	for p, probe := range schema.Probes {
		copy(e.substituted, raw)
		isSubstituted := false
		for i, v := range raw {
			if status := schema.Inputs[i].ComputeStatus(v); status == encode.UnknownCategory || (status == encode.Imputed && !e.isCalibrated[i]) {
				e.substituted[i], isSubstituted = probe[i], true
			}
		}
		if !isSubstituted {
			return e.stdDevs
		}
		if p == 0 {
			e.model.PredictRow(e.baseline, raw)
		}
		e.model.PredictRow(e.results, e.substituted)
		for j, v := range e.results {
			t := &schema.Targets[j]
			e.stdDevs[j] = math.Hypot(e.stdDevs[j], t.ApplyTransform(v)-t.ApplyTransform(e.baseline[j]))
		}
	}
	kernel.ScaleVector(e.stdDevs, 1/(encode.ProbeStdDevRatio*math.Sqrt(float64(len(schema.Probes)))), e.stdDevs)
	return e.stdDevs
}
