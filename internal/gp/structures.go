package gp

import "math"

// structure adds terms to a hypothesis that has only the linear one.
type structure func(h *hypothesis, rowCount int)

// initialRate is the usual initial norm of a term's rates, for standardised inputs.
const initialRate = 0.7

func addSmoothTerm(h *hypothesis, _ int) { h.addJointTerm(squaredExponential, 0, 1, initialRate) }

func addMaternTerm(h *hypothesis, _ int) { h.addJointTerm(matern, 0, 1, initialRate) }

func addSmoothAndAdditiveTerms(h *hypothesis, _ int) {
	h.addJointTerm(squaredExponential, 0, 1, 0.5).addAdditiveTerms()
}

func addTwoSmoothTerms(h *hypothesis, _ int) {
	h.addJointTerm(squaredExponential, 0, 1, 0.4).addJointTerm(squaredExponential, 0, 0.05, 1.5)
}

func addSmoothAndQuadraticTerms(h *hypothesis, _ int) {
	h.addJointTerm(squaredExponential, 0, 1, initialRate).addJointTerm(polynomial, 2, 1, 1)
}

func addSmoothQuadraticAndAdditiveTerms(h *hypothesis, rowCount int) {
	addSmoothAndQuadraticTerms(h, rowCount)
	h.addAdditiveTerms()
}

// addPolynomialTerm uses the highest degree whose monomials the rows determine, within bounds.
func addPolynomialTerm(h *hypothesis, rowCount int) {
	const minDegree, maxDegree = 3, 8
	degree, monomialCount := 0, 1.0
	for ; degree < maxDegree; degree++ {
		if monomialCount *= float64(h.countInputs()+degree+1) / float64(degree+1); monomialCount > 0.9*float64(rowCount) {
			break
		}
	}
	h.addJointTerm(polynomial, max(degree, minDegree), 1, 0.6)
}

// addHighFrequencyTerms starts from a length scale near the spacing of the rows. From a long one, the likelihood takes oscillations for noise.
func addHighFrequencyTerms(h *hypothesis, rowCount int) {
	h.addJointTerm(squaredExponential, 0, 1, math.Pow(float64(rowCount), 1/float64(h.countInputs()))/5).addJointTerm(squaredExponential, 0, 1, initialRate)
}

// maxHighFrequencyInputs is the most inputs in which a small design can resolve oscillations.
const maxHighFrequencyInputs = 3
