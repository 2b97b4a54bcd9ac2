package sysid

import (
	"math"

	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// objective is Σ sampleSize·log(the mean squared error of a class of segments and a target) + Σ priorStrength·log(1 + (weight/scale)²):
// minus twice the log posterior, with unknown noise and Cauchy priors.
type objective struct {
	data        *Data
	classes     [][]segment
	part        part
	sampleSizes []float64    // by group
	priorScales []float64    // by weight; 0 for none
	jacobian    linalg.Dense // of the latest equations
}

// class is a set of segments with a share of the objective.
type class struct {
	sampling
	share float64
}

// frozen is the prior scale of a weight that is not trained.
const frozen = -1

// countIndependentErrors estimates the number from their autocorrelation, since the errors of a free run change slowly.
func countIndependentErrors(sums errorSums, rowCount float64) float64 {
	decorrelation := sums.squaredChanges / (2 * sums.squares) // 1 − the autocorrelation at lag 1
	if !(decorrelation < 1) {
		decorrelation = 1
	}
	return max(rowCount*decorrelation/(2-decorrelation), 4*math.Sqrt(rowCount))
}

// newObjective also returns the errors of s. The first class sets the sample size.
func newObjective(s *system, data *Data, classes []class, p part) (*objective, runErrors) {
	o := &objective{data: data, part: p}
	var totalShare float64
	for _, c := range classes {
		o.classes, totalShare = append(o.classes, data.listSegments(c.sampling)), totalShare+c.share
	}
	sums := s.computeErrors(data, o.classes, p, nil)
	rowCount, _ := data.countRows(classes[0].rows)
	for group := range sums.groups {
		count := countIndependentErrors(sums.groups[group%s.targetCount], float64(min(rowCount, sums.rowCount)))
		o.sampleSizes = append(o.sampleSizes, count*classes[group/s.targetCount].share/totalShare)
	}
	o.priorScales = s.selectPart(s.listPriorScales(), p)
	return o, sums
}

// listPriorScales returns the scale of each weight's prior. The linear part and the initial state have none.
func (s *system) listPriorScales() []float64 {
	const outputScale, biasScale, stateScale, gainScale = 0.3, 3, 1.0, 0.5
	// Most plants are linear in their controls, and one that is assumed to be extrapolates better. That matters most if it integrates its errors.
	controlScale := 0.05
	if s.levelCount > 0 {
		controlScale = 0.005
	}
	values := make([]float64, len(s.weights))
	scales := s.viewMatrices(values)
	for k := range scales.gain.Data {
		scales.gain.Data[k] = gainScale
	}
	for h := range s.kinds {
		for i := range scales.outputs.Rows {
			scale := outputScale
			if i < s.order {
				scale = outputScale * s.increments[i]
			}
			scales.outputs.SetElement(i, s.getFanIn()+h, scale)
		}
		for k := range scales.units.Cols {
			scale := stateScale
			if k == 0 {
				scale = biasScale
			} else if k <= s.controlCount {
				scale = controlScale
			}
			scales.units.SetElement(h, k, scale)
		}
	}
	for _, matrix := range []linalg.Dense{scales.outputs, scales.units} {
		for i := range matrix.Rows {
			for k := s.getFanIn() - s.levelCount; k < s.getFanIn(); k++ {
				matrix.SetElement(i, k, frozen)
			}
		}
	}
	return values
}

const priorStrength = 2

func (o *objective) computeValue(s *system, errors runErrors) float64 {
	var value float64
	for group, sums := range errors.groups {
		value += o.sampleSizes[group] * math.Log(sums.getMeanSquare())
	}
	if math.IsNaN(value) {
		return math.Inf(1)
	}
	for k, weight := range s.selectPart(s.weights, o.part) {
		if scale := o.priorScales[k]; scale > 0 {
			value += priorStrength * math.Log1p(weight*weight/(scale*scale))
		}
	}
	return value
}

// normalEquations are the Gauss-Newton equations of half the objective, with a quadratic upper bound for the prior.
type normalEquations struct {
	curvature  linalg.Dense // its lower triangle
	gradient   []float64    // downhill
	factors    []float64    // of each residual
	precisions []float64    // of the prior
}

// buildEquations also sets o.jacobian if keepsJacobian is set.
func (o *objective) buildEquations(s *system, errors runErrors, keepsJacobian bool) normalEquations {
	const blockRowCount = 96
	weights := s.selectPart(s.weights, o.part)
	e := normalEquations{curvature: linalg.New[float64](len(weights), len(weights)), gradient: make([]float64, len(weights)), precisions: make([]float64, len(weights))}
	var groupFactors []float64
	for group, sums := range errors.groups {
		groupFactors = append(groupFactors, math.Sqrt(o.sampleSizes[group]/(sums.getMeanSquare()*max(sums.weight, 1e-100))))
	}
	e.factors = make([]float64, len(errors.residuals))
	if o.jacobian.Data == nil && keepsJacobian {
		o.jacobian = linalg.New[float64](len(errors.residuals), len(weights))
	} else if o.jacobian.Data == nil {
		o.jacobian = linalg.New[float64](blockRowCount, len(weights))
	}
	index := 0
	s.computeErrors(o.data, o.classes, o.part, func(group int, factor float64, derivatives []float64) {
		e.factors[index] = groupFactors[group]
		row := index % o.jacobian.Rows
		kernel.ScaleVector(o.jacobian.GetRow(row), factor*e.factors[index], derivatives)
		kernel.Axpy(e.gradient, e.factors[index]*errors.residuals[index], o.jacobian.GetRow(row))
		if index++; index%blockRowCount == 0 || index == len(errors.residuals) {
			addGram(e.curvature, o.jacobian.SliceRows(row-row%blockRowCount, row+1))
		}
	})
	for k, scale := range o.priorScales {
		if scale > 0 {
			e.precisions[k] = priorStrength / (scale*scale + weights[k]*weights[k])
			e.curvature.GetRow(k)[k] += e.precisions[k]
			e.gradient[k] -= e.precisions[k] * weights[k]
		} else if scale == frozen { // the factorization drops it
			e.curvature.GetRow(k)[k] = 0
		}
	}
	return e
}

// factorDamped returns the Cholesky factor of curvature, with its diagonal multiplied by 1 + damping.
func factorDamped(curvature linalg.Dense, damping float64) linalg.Dense {
	factor := linalg.New[float64](curvature.Rows, curvature.Rows)
	for k := range curvature.Rows {
		copy(factor.GetRow(k)[:k+1], curvature.GetRow(k))
		factor.GetRow(k)[k] *= 1 + damping
	}
	linalg.FactorCholesky(nil, factor, pivotTolerance)
	return factor
}

// estimateWork returns the cost of an iteration, in multiplies at the speed of a matrix product.
func (s *system) estimateWork(p part, rowCount int) float64 {
	const rowOverhead = 16000
	weightCount := float64(len(s.selectPart(s.weights, p)))
	rowWork := rowOverhead + weightCount*((weightCount/2+100)*float64(s.targetCount)+float64(2*(s.order+s.targetCount)*(s.order+4)))
	return float64(rowCount)*rowWork + weightCount*weightCount*weightCount
}

// getTolerance returns the decrease of the objective that is negligible.
func (o *objective) getTolerance() float64 { return 1e-3 * floats.Sum(o.sampleSizes) }

// trial is a system with its errors and the objective's value.
type trial struct {
	*system
	errors runErrors
	value  float64
}

// takeStep returns the best of a damped Gauss-Newton step and its corrections. Each correction solves the same equations
// for the residuals that the step reached, so the step bends along a curved valley without a new Jacobian.
func (o *objective) takeStep(start trial, e normalEquations, damping float64) trial {
	const maxCorrectionCount = 3
	factor, step := factorDamped(e.curvature, damping), slices.Clone(e.gradient)
	initialWeights, best, latest := start.selectPart(start.weights, o.part), start, start
	for correction := 0; ; correction++ {
		linalg.SolveLower(factor, step)
		linalg.SolveUpper(factor, step)
		previousValue := latest.value
		latest.system = latest.clone()
		weights := latest.selectPart(latest.weights, o.part)
		kernel.Axpy(weights, 1, step)
		latest.errors = latest.computeErrors(o.data, o.classes, o.part, nil)
		if latest.value = o.computeValue(latest.system, latest.errors); latest.value < best.value {
			best = latest
		}
		if correction == maxCorrectionCount || math.IsInf(latest.value, 1) || correction > 0 && !(latest.value < previousValue-o.getTolerance()) {
			return best
		}
		for k, weight := range weights {
			step[k] = -e.precisions[k]*weight - damping*e.curvature.GetElement(k, k)*(weight-initialWeights[k])
		}
		for i, residual := range latest.errors.residuals {
			kernel.Axpy(step, e.factors[i]*residual, o.jacobian.GetRow(i))
		}
	}
}

// minimize runs Levenberg-Marquardt, and returns the result and its work.
func (o *objective) minimize(s *system, errors runErrors, maxIterations int, isStopped func() bool) (_ trial, work float64) {
	const initialDamping, minDamping, maxDamping, stallLimit = 1e-5, 1e-13, 1e4, 3
	current, damping, stallCount := trial{s, errors, o.computeValue(s, errors)}, initialDamping, 0
	for iteration := 0; iteration < maxIterations && stallCount < stallLimit && !math.IsInf(current.value, 1) && !isStopped(); iteration++ {
		equations := o.buildEquations(current.system, current.errors, true)
		work += s.estimateWork(o.part, errors.rowCount)
		next := o.takeStep(current, equations, damping)
		for !(next.value < current.value) {
			if damping *= 10; damping > maxDamping {
				return current, work
			}
			next = o.takeStep(current, equations, damping)
		}
		if stallCount++; current.value-next.value > o.getTolerance() {
			stallCount = 0
		}
		current, damping = next, max(damping/6, minDamping)
	}
	return current, work
}
