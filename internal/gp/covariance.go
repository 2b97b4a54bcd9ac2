package gp

import (
	"math"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// profile is a covariance as a function of one statistic s of two points.
type profile int

const (
	squaredExponential profile = iota // exp(−s/2), with s = Σ rate²·(x − x′)²
	matern                            // (1 + r + r²/3)·exp(−r), with r = √(5s)
	polynomial                        // (1 + s)^degree, with s = Σ rate²·x·x′
	dotProduct                        // Σ x·x′, with no rates
)

// term is one summand of the covariance function. Its indices refer to logarithms in the parameter vector.
type term struct {
	profile       profile
	degree        int
	inputs        []int
	rateIndices   []int // for each of inputs
	varianceIndex int
}

// covariance evaluates a covariance function between one point and many. It is not safe for concurrent use.
type covariance struct {
	terms  []term
	values []float64 // the exponential of each parameter
	// Scratch space, with an element for each of the many points.
	statistics, termValues, derivatives, differences, products []float64
}

func newCovariance(terms []term, parameters []float64, maxPointCount int) *covariance {
	scratch := linalg.New[float64](5, maxPointCount)
	c := &covariance{terms, make([]float64, len(parameters)), scratch.GetRow(0), scratch.GetRow(1), scratch.GetRow(2), scratch.GetRow(3), scratch.GetRow(4)}
	kernel.ApplyExp(c.values, parameters)
	return c
}

// evaluateTerm returns the profile and its derivative, between point i of a and the first count points of b.
func (c *covariance) evaluateTerm(t *term, a linalg.Dense, i int, b linalg.Dense, count int, needsDerivatives bool) (values, derivatives []float64) {
	s, values, derivatives, differences := c.statistics[:count], c.termValues[:count], c.derivatives[:count], c.differences[:count]
	if t.profile == dotProduct {
		clear(values)
		for _, k := range t.inputs {
			kernel.Axpy(values, a.GetElement(k, i), b.GetRow(k))
		}
		return values, nil
	}
	if t.profile == polynomial {
		kernel.ApplyQuadratic(s, b.GetRow(0), 1, 0, 0)
	}
	for position, k := range t.inputs {
		rate, x := c.values[t.rateIndices[position]], a.GetElement(k, i)
		if t.profile == polynomial {
			kernel.Axpy(s, rate*rate*x, b.GetRow(k))
			continue
		}
		kernel.ApplyQuadratic(differences, b.GetRow(k), -rate*x, rate, 0)
		kernel.MultiplyRows(s, 0, differences, differences, 0, 1, position > 0)
	}
	switch t.profile {
	case squaredExponential:
		kernel.ScaleVector(s, -0.5, s)
		if kernel.ApplyExp(values, s); needsDerivatives {
			kernel.ScaleVector(derivatives, -0.5, values)
		}
	case matern:
		for j, v := range s {
			s[j] = -math.Sqrt(5 * v)
		}
		if kernel.ApplyExp(differences, s); needsDerivatives {
			kernel.ApplyQuadratic(derivatives, s, -5.0/6, 5.0/6, 0)
			kernel.MultiplyElements(derivatives, derivatives, differences)
		}
		kernel.ApplyQuadratic(values, s, 1, -1, 1.0/3)
		kernel.MultiplyElements(values, values, differences)
	case polynomial:
		copy(values, s)
		kernel.ApplyQuadratic(derivatives, s, 1, 0, 0)
		for power := 2; power <= t.degree; power++ {
			kernel.ScaleVector(derivatives, float64(power), values)
			kernel.MultiplyElements(values, values, s)
		}
	}
	return values, derivatives
}

// computeRow sets dst to the covariances between point i of a and the first points of b.
func (c *covariance) computeRow(dst []float64, a linalg.Dense, i int, b linalg.Dense) {
	clear(dst)
	for index := range c.terms {
		t := &c.terms[index]
		values, _ := c.evaluateTerm(t, a, i, b, len(dst), false)
		kernel.Axpy(dst, c.values[t.varianceIndex], values)
	}
}

// addGradient adds the gradient of Σⱼ coefficients[j]·k(xᵢ, xⱼ) with respect to the parameters.
// tangents[k], unless it is nil, holds the derivatives of input k with respect to its power.
func (c *covariance) addGradient(gradient, coefficients []float64, x linalg.Dense, i int, tangents [][]float64) {
	count := len(coefficients)
	differences, products := c.differences[:count], c.products[:count]
	for index := range c.terms {
		t := &c.terms[index]
		variance := c.values[t.varianceIndex]
		values, weights := c.evaluateTerm(t, x, i, x, count, true)
		if gradient[t.varianceIndex] += variance * kernel.Dot(coefficients, values); t.profile == dotProduct {
			continue
		}
		kernel.MultiplyElements(weights, weights, coefficients)
		for position, k := range t.inputs {
			rateIndex, input, tangent := t.rateIndices[position], x.GetRow(k), tangents[k]
			factor := variance * c.values[rateIndex] * c.values[rateIndex]
			if t.profile == polynomial {
				sum := kernel.Dot(weights, input)
				if gradient[rateIndex] += 2 * factor * input[i] * sum; tangent != nil {
					gradient[inputPowerIndex+k] += factor * (tangent[i]*sum + input[i]*kernel.Dot(weights, tangent))
				}
				continue
			}
			kernel.ApplyQuadratic(differences, input, -input[i], 1, 0)
			kernel.MultiplyElements(products, differences, weights)
			if gradient[rateIndex] += 2 * factor * kernel.Dot(products, differences); tangent != nil {
				kernel.ApplyQuadratic(differences, tangent, -tangent[i], 1, 0)
				gradient[inputPowerIndex+k] += 2 * factor * kernel.Dot(products, differences)
			}
		}
	}
}
