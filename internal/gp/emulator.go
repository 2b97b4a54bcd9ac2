package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/transform"
)

// Emulator is one Gaussian process of a mixture that guides a sequential design. Its priors are tighter than a
// teacher's, since it must know its uncertainty from a few runs. It predicts in its own scaling of the target.
type Emulator struct {
	Weight  float64
	process *process // its rows are the runs, and then the points of AddPoint
}

const (
	// maxEmulatorTuningRows bounds the rows on which parameters are optimised. With more, the mixture has one process.
	maxEmulatorTuningRows = 200
	maxEmulatorCount      = 4
	emulatorIterations    = 30
	emulatorTemperature   = 2
	// addedPointNoise is the noise variance of an added point, relative to the prior variance.
	addedPointNoise = 1e-13
	// The prior median of a length scale is lengthScale times the root of the term's input count, in the unit cube.
	lengthScale   = 0.25
	logRateStdDev = 0.8
)

var (
	emulatorNoisePrior    = prior{-16, 8, -28, 2}
	emulatorPowerPrior    = prior{0.4, 0.5, -0.5, 1.5}
	emulatorVariancePrior = prior{0, 3, -15, 15}
)

// FitEmulators returns a mixture for targets that are not constant, or nil if no covariance can be factored. inputs has a column
// for each run, in the unit cube. sign is 1 if the low targets matter most, −1 if the high ones do, and otherwise 0.
func FitEmulators(inputs linalg.Dense, targets []float64, sign float64, options Options) (mixture []*Emulator) {
	d := &Design{
		InputTransforms: make([]*transform.BoxCox, inputs.Rows), Inputs: inputs, Targets: targets,
		Weights: slices.Repeat([]float64{1}, len(targets)), Folds: make([]int, len(targets)),
	}
	t, maxCount := &tuner{Options: options}, maxEmulatorCount
	if len(targets) > maxEmulatorTuningRows {
		maxCount = 1
	}
	for _, d.TargetTransform = range listTargetTransforms(targets, sign) {
		tuning := d.limitRows(maxEmulatorTuningRows)
		t.addProcesses(tuning, emulatorIterations, listEmulatorHypotheses(tuning)...)
	}
	var totalWeight float64
	for _, p := range t.processes {
		weight := math.Exp((t.processes[0].computeScore() - p.computeScore()) / emulatorTemperature)
		if len(mixture) == maxCount || len(mixture) > 0 && weight < minWeight {
			break
		}
		all := *d
		all.TargetTransform = p.design.TargetTransform
		if p = optimizeProcess(p.hypothesis, &all, 0, nil); !math.IsInf(p.loss, 1) {
			mixture, totalWeight = append(mixture, &Emulator{weight, p}), totalWeight+weight
		}
	}
	for _, e := range mixture {
		e.Weight /= totalWeight
	}
	return mixture
}

// listTargetTransforms returns the identity, a power of the target if it has one sign, and a power of its
// distance from an origin beyond the best value, which keeps a few very poor results from flattening the rest.
func listTargetTransforms(targets []float64, sign float64) []*transform.BoxCox {
	sorted := slices.Sorted(slices.Values(targets))
	if sign < 0 {
		slices.Reverse(sorted)
	}
	best, median, worst := sorted[0], sorted[len(sorted)/2], sorted[len(sorted)-1]
	offsets := []float64{0}
	if sign != 0 {
		offsets = append(offsets, (median-best)/2+(worst-best)/100-best)
	}
	transforms := []*transform.BoxCox{nil}
	for _, offset := range offsets {
		if b := newPowerTransform(targets, offset, targetMargin); b != nil {
			transforms = append(transforms, b)
		}
	}
	return transforms
}

// listEmulatorHypotheses returns a Matérn covariance, and a squared-exponential one alone, with a quadratic, and with a term for each input.
func listEmulatorHypotheses(d *Design) []*hypothesis {
	inputs := make([]int, d.Inputs.Rows)
	for k := range inputs {
		inputs[k] = k
	}
	newJoint := func(p profile) *hypothesis {
		h := newConstantHypothesis(d)
		h.addUnitCubeTerm(d, term{profile: p, inputs: inputs, varianceIndex: h.addParameter(prior{}, 0)}, logRateStdDev)
		return h
	}
	quadratic, additive := newJoint(squaredExponential), newJoint(squaredExponential)
	quadratic.addUnitCubeTerm(d, term{profile: polynomial, degree: 2, inputs: inputs, varianceIndex: quadratic.addParameter(emulatorVariancePrior, 0)}, 0)
	varianceIndex := additive.addParameter(emulatorVariancePrior, 0)
	for k := range inputs {
		additive.addUnitCubeTerm(d, term{inputs: inputs[k : k+1], varianceIndex: varianceIndex}, logRateStdDev)
	}
	return []*hypothesis{newJoint(matern), newJoint(squaredExponential), quadratic, additive}
}

// newConstantHypothesis returns a hypothesis with noise, a constant term, and no transform of the inputs.
func newConstantHypothesis(d *Design) *hypothesis {
	const initialLogNoise = -8
	h := new(hypothesis)
	h.addParameter(emulatorNoisePrior, initialLogNoise)
	if d.TargetTransform == nil {
		h.addParameter(prior{}, 1)
	} else {
		h.addParameter(emulatorPowerPrior, emulatorPowerPrior.mean)
	}
	for range d.Inputs.Rows {
		h.addParameter(prior{}, 1)
	}
	h.terms = []term{{profile: polynomial, degree: 1, varianceIndex: h.addParameter(prior{}, 0)}}
	return h
}

// addUnitCubeTerm adds a term with a rate for each of its inputs. Their priors refer to the unit
// cube, and so do not shrink as the runs gather at an optimum. A stdDev of 0 fixes them.
func (h *hypothesis) addUnitCubeTerm(d *Design, t term, stdDev float64) {
	for _, k := range t.inputs {
		mean := math.Log(newScaling(d.Inputs.GetRow(k), nil, 1).Scale / lengthScale / math.Sqrt(float64(len(t.inputs))))
		t.rateIndices = append(t.rateIndices, h.addParameter(prior{mean, stdDev, mean - 7, mean + 5}, mean))
	}
	h.terms = append(h.terms, t)
}

// PredictPoints returns the posterior means of the scaled target, and the variances without the noise. points has a column for each.
func (e *Emulator) PredictPoints(points linalg.Dense) (means, variances []float64) {
	return e.process.predictScaled(points)
}

// GetTargetScaling returns the scaling in which the emulator predicts.
func (e *Emulator) GetTargetScaling() transform.Scaling { return e.process.targetScaling }

// ComputeSlope returns the derivative of the scaled target at a raw value.
func (e *Emulator) ComputeSlope(target float64) float64 {
	return computeSlope(e.process.targetScaling, target)
}

// AddPoint conditions on a run whose result equals the posterior mean. That lowers the variances, and leaves the means.
func (e *Emulator) AddPoint(point linalg.Dense) {
	p, n := e.process, e.process.factor.Rows
	factor := linalg.New[float64](n+1, n+1)
	for i := range n {
		copy(factor.GetRow(i), p.factor.GetRow(i)[:i+1])
	}
	p.x = joinColumns(p.x, encodePoints(p.inputScalings, point))
	row := factor.GetRow(n)
	newCovariance(p.terms, p.parameters, n+1).computeRow(row, p.x, n, p.x)
	linalg.SolveLower(p.factor, row[:n])
	row[n] = math.Sqrt(max(row[n]-kernel.Dot(row[:n], row[:n]), 0) + addedPointNoise*row[n])
	p.factor, p.coefficients = factor, append(p.coefficients, 0)
}

// NewVarianceReduction returns a function that gives, for each candidate x, the mean reduction of the posterior variance
// at the references r by a run at x: the mean of cov(x, r)²/(var(x) + noise). It is valid until AddPoint.
func (e *Emulator) NewVarianceReduction(references linalg.Dense) func(candidates linalg.Dense) []float64 {
	p, n := e.process, e.process.factor.Rows
	// whitenPoints returns the scaled points, and a row L⁻¹·k(x, rows) for each.
	whitenPoints := func(points linalg.Dense) (x, rows linalg.Dense) {
		x, rows = encodePoints(p.inputScalings, points), linalg.New[float64](points.Cols, n)
		c := newCovariance(p.terms, p.parameters, n)
		for i := range rows.Rows {
			c.computeRow(rows.GetRow(i), x, i, p.x)
		}
		linalg.SolveLowerRows(nil, p.factor, rows)
		return x, rows
	}
	scaledReferences, referenceRows := whitenPoints(references)
	return func(candidates linalg.Dense) []float64 {
		x, rows := whitenPoints(candidates)
		c, covariances := newCovariance(p.terms, p.parameters, references.Cols), linalg.New[float64](x.Cols, references.Cols)
		for i := range x.Cols {
			c.computeRow(covariances.GetRow(i), x, i, scaledReferences)
		}
		linalg.AddDots(covariances, -1, rows, referenceRows)
		reductions := make([]float64, x.Cols)
		for i := range reductions {
			var prior [1]float64
			c.computeRow(prior[:], x, i, x.SliceBlock(0, x.Rows, i, i+1))
			variance := max(prior[0]-kernel.Dot(rows.GetRow(i), rows.GetRow(i)), 0) + c.values[noiseIndex] + addedPointNoise*prior[0]
			reductions[i] = kernel.Dot(covariances.GetRow(i), covariances.GetRow(i)) / variance
		}
		floats.Scale(p.variance/float64(references.Cols), reductions)
		return reductions
	}
}
