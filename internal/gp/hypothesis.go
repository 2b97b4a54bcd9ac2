package gp

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/transform"
)

// The parameter vector begins with the log noise variance, the target's power, and each input's power.
const (
	noiseIndex = iota
	targetPowerIndex
	inputPowerIndex
)

// prior is a normal distribution within bounds. The zero value fixes the parameter.
type prior struct{ mean, stdDev, low, high float64 }

func (p prior) isFree() bool { return p.stdDev > 0 }

var (
	noisePrior       = prior{-16, 10, -45, 8}
	targetPowerPrior = prior{0.5, 0.7, -1.5, 2.5}
	inputPowerPrior  = prior{0.5, 0.5, -3, 4}
	variancePrior    = prior{0, 5, -35, 20}
	ratePrior        = prior{-1.5, 2, -12, 7}
)

// hypothesis is a covariance function and transforms, with values for their parameters. It is immutable once built.
type hypothesis struct {
	terms []term
	trend *trend // if not nil, the last term is linear in its features
	// maxRates bounds the rate of each input, while terms are added.
	maxRates   []float64
	priors     []prior
	parameters []float64
	// inverseHessian is the estimate with which the last optimisation ended, or nil.
	inverseHessian []float64
}

func (h *hypothesis) replaceParameters(parameters []float64) *hypothesis {
	return &hypothesis{terms: h.terms, trend: h.trend, priors: h.priors, parameters: parameters}
}

func (h *hypothesis) addParameter(p prior, value float64) (index int) {
	h.priors, h.parameters = append(h.priors, p), append(h.parameters, value)
	return len(h.parameters) - 1
}

func (h *hypothesis) addRate(input int, logRate float64) (index int) {
	p := ratePrior
	p.high = min(p.high, math.Log(h.maxRates[input]))
	return h.addParameter(p, min(logRate, p.high))
}

func (h *hypothesis) computePriorLoss() (loss float64) {
	for i, p := range h.priors {
		if p.isFree() {
			z := (h.parameters[i] - p.mean) / p.stdDev
			loss += z * z / 2
		}
	}
	return loss
}

// addPriorGradient also zeroes the gradient of a parameter that is fixed, or that a bound stops.
func (h *hypothesis) addPriorGradient(gradient []float64) {
	for i, p := range h.priors {
		value := h.parameters[i]
		if gradient[i] += (value - p.mean) / (p.stdDev * p.stdDev); !p.isFree() || value == p.low && gradient[i] > 0 || value == p.high && gradient[i] < 0 {
			gradient[i] = 0
		}
	}
}

// buildInitialInverseHessian returns a diagonal matrix, proportional to the prior's standard deviations.
func (h *hypothesis) buildInitialInverseHessian(rowCount int) []float64 {
	matrix := make([]float64, len(h.priors)*len(h.priors))
	for i, p := range h.priors {
		matrix[i*len(h.priors)+i] = p.stdDev * p.stdDev / float64(rowCount)
	}
	return matrix
}

func (h *hypothesis) countFreeParameters() int {
	return len(slices.DeleteFunc(slices.Clone(h.priors), func(p prior) bool { return !p.isFree() }))
}

// powers holds the initial power of the target and then of each input. Nil fixes them all at 1, the identity.
type powers []float64

func repeatPower(d *Design, power float64) powers {
	return slices.Repeat(powers{power}, 1+d.Inputs.Rows)
}

func (h *hypothesis) getPowers() powers {
	return h.parameters[targetPowerIndex : inputPowerIndex+h.countInputs()]
}

// newHypothesis returns a hypothesis with a linear covariance term.
func newHypothesis(d *Design, p powers) *hypothesis {
	h := &hypothesis{maxRates: d.computeMaxRates()}
	h.addParameter(noisePrior, math.Log(1e-3))
	for k, base := range slices.Concat([]*transform.BoxCox{d.TargetTransform}, d.InputTransforms) {
		switch {
		case base == nil || p == nil:
			h.addParameter(prior{}, 1)
		case k == 0:
			h.addParameter(targetPowerPrior, p[k])
		default:
			h.addParameter(inputPowerPrior, p[k])
		}
	}
	if d.slopes != nil {
		h.addParameter(noisePrior, math.Log(1e-3))
	}
	linear := term{profile: polynomial, degree: 1, varianceIndex: h.addParameter(variancePrior, -1)}
	rateIndex := h.addParameter(prior{}, -math.Log(float64(d.Inputs.Rows))/2)
	for k := range d.Inputs.Rows {
		linear.inputs, linear.rateIndices = append(linear.inputs, k), append(linear.rateIndices, rateIndex)
	}
	h.terms = []term{linear}
	return h
}

// listInputTerms returns the terms without that of the trend.
func (h *hypothesis) listInputTerms() []term {
	if h.trend != nil {
		return h.terms[:len(h.terms)-1]
	}
	return h.terms
}

func (h *hypothesis) countInputs() int { return len(h.terms[0].inputs) }

// addJointTerm adds a term of all inputs, with a rate for each. rate is the initial Euclidean norm of the rates.
func (h *hypothesis) addJointTerm(p profile, degree int, variance, rate float64) *hypothesis {
	t := term{profile: p, degree: degree, inputs: h.terms[0].inputs}
	if len(h.terms) == 1 {
		t.varianceIndex = h.addParameter(prior{}, 0) // process.variance scales all terms
	} else {
		t.varianceIndex = h.addParameter(variancePrior, math.Log(variance))
	}
	for _, k := range t.inputs {
		t.rateIndices = append(t.rateIndices, h.addRate(k, math.Log(rate/math.Sqrt(float64(len(t.inputs))))))
	}
	h.terms = append(h.terms, t)
	return h
}

// addAdditiveTerms adds a term for each input, with a rate for each and a common variance.
func (h *hypothesis) addAdditiveTerms() {
	varianceIndex := h.addParameter(variancePrior, 0)
	for k := range h.countInputs() {
		h.terms = append(h.terms, term{inputs: []int{k}, rateIndices: []int{h.addRate(k, -1)}, varianceIndex: varianceIndex})
	}
}
