package gp

import (
	"math"

	"github.com/molf-nn/molf/internal/linalg"
)

// pair evaluates a covariance function and its derivatives between two points, x and x′. It is not safe for concurrent use.
//
// Index 0 of a block refers to the function's value, and index 1 + k to its slope in input k.
type pair struct {
	terms  []term
	values []float64 // the exponential of each parameter
	x, y   []float64 // x and x′

	// For the last term: f holds the profile and its first three derivatives in the statistic s. For each of its inputs,
	// parts holds the summand of s, left ∂s/∂x, right ∂s/∂x′ and mixed ∂²s/∂x∂x′.
	f                         [4]float64
	parts, left, right, mixed []float64
	block                     linalg.Dense
}

func newPair(h *hypothesis) *pair {
	n := h.countInputs()
	scratch := linalg.New[float64](6, n)
	return &pair{
		terms: h.listInputTerms(), values: newCovariance(h.terms, h.parameters, 0).values, block: linalg.New[float64](1+n, 1+n),
		x: scratch.GetRow(0), y: scratch.GetRow(1), parts: scratch.GetRow(2), left: scratch.GetRow(3), right: scratch.GetRow(4), mixed: scratch.GetRow(5),
	}
}

// setPoints selects column i of a, and column j of b.
func (p *pair) setPoints(a linalg.Dense, i int, b linalg.Dense, j int) {
	for k := range p.x {
		p.x[k], p.y[k] = a.GetElement(k, i), b.GetElement(k, j)
	}
}

// evaluateTerm sets the fields that describe a term. f includes its variance.
func (p *pair) evaluateTerm(t *term) {
	var s float64
	for position, k := range t.inputs {
		squaredRate := p.values[t.rateIndices[position]] * p.values[t.rateIndices[position]]
		if delta := p.x[k] - p.y[k]; t.profile == polynomial {
			p.parts[k], p.left[k], p.right[k], p.mixed[k] = squaredRate*p.x[k]*p.y[k], squaredRate*p.y[k], squaredRate*p.x[k], squaredRate
		} else {
			p.parts[k], p.left[k], p.right[k], p.mixed[k] = squaredRate*delta*delta, 2*squaredRate*delta, -2*squaredRate*delta, -2*squaredRate
		}
		s += p.parts[k]
	}
	switch variance := p.values[t.varianceIndex]; t.profile {
	case squaredExponential:
		e := variance * math.Exp(-s/2)
		p.f = [4]float64{e, -e / 2, e / 4, -e / 8}
	case matern:
		r := math.Sqrt(5 * s)
		e := variance * math.Exp(-r)
		// The third derivative is singular at r = 0, where its coefficient vanishes faster.
		p.f = [4]float64{(1 + r + r*r/3) * e, -5.0 / 6 * (1 + r) * e, 25.0 / 12 * e, -125.0 / 24 * e / max(r, 1e-100)}
	case polynomial:
		p.f = [4]float64{variance}
		for range t.degree { // the product rule, for one more factor 1 + s
			p.f = [4]float64{p.f[0] * (1 + s), p.f[1]*(1+s) + p.f[0], p.f[2]*(1+s) + 2*p.f[1], p.f[3]*(1+s) + 3*p.f[2]}
		}
	}
}

// computeBlock sets p.block to the covariances of the value and slopes at x with those at x′. Without needsSlopes it sets only row 0.
func (p *pair) computeBlock(needsSlopes bool) {
	clear(p.block.Data)
	for index := range p.terms {
		t := &p.terms[index]
		p.evaluateTerm(t)
		p.block.Data[0] += p.f[0]
		for _, k := range t.inputs {
			if p.block.Data[1+k] += p.f[1] * p.right[k]; !needsSlopes {
				continue
			}
			row := p.block.GetRow(1 + k)
			row[0] += p.f[1] * p.left[k]
			row[1+k] += p.f[1] * p.mixed[k]
			for _, l := range t.inputs {
				row[1+l] += p.f[2] * p.left[k] * p.right[l]
			}
		}
	}
}

// addGradient adds the gradients of Σ weights∘block: with respect to the parameters, to x and to x′.
func (p *pair) addGradient(gradient, xGradient, yGradient []float64, weights linalg.Dense) {
	for index := range p.terms {
		t := &p.terms[index]
		p.evaluateTerm(t)
		// The sum is weights₀₀·f + first·f′ + second·f″.
		var first, second float64
		for _, k := range t.inputs {
			row := weights.GetRow(1 + k)
			first += row[0]*p.left[k] + weights.Data[1+k]*p.right[k] + row[1+k]*p.mixed[k]
			for _, l := range t.inputs {
				second += row[1+l] * p.left[k] * p.right[l]
			}
		}
		gradient[t.varianceIndex] += weights.Data[0]*p.f[0] + first*p.f[1] + second*p.f[2]
		sAdjoint := weights.Data[0]*p.f[1] + first*p.f[2] + second*p.f[3]
		for position, k := range t.inputs {
			row := weights.GetRow(1 + k)
			leftAdjoint, rightAdjoint := p.f[1]*row[0], p.f[1]*weights.Data[1+k]
			for _, l := range t.inputs {
				leftAdjoint += p.f[2] * row[1+l] * p.right[l]
				rightAdjoint += p.f[2] * weights.GetElement(1+l, 1+k) * p.left[l]
			}
			gradient[t.rateIndices[position]] += 2 * (sAdjoint*p.parts[k] + leftAdjoint*p.left[k] + rightAdjoint*p.right[k] + p.f[1]*row[1+k]*p.mixed[k])
			unmixed := -p.mixed[k] // ∂²s/∂x²
			if t.profile == polynomial {
				unmixed = 0
			}
			xGradient[k] += sAdjoint*p.left[k] + leftAdjoint*unmixed + rightAdjoint*p.mixed[k]
			yGradient[k] += sAdjoint*p.right[k] + leftAdjoint*p.mixed[k] + rightAdjoint*unmixed
		}
	}
}
