package gp

import (
	"math"
	"math/rand/v2"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/transform"
)

// jitter, times the prior variance and the root of the row count, is the smallest noise variance with which the covariance matrix can be factored.
const jitter = 4e-16

// process is a Gaussian process that is conditioned on a design. The covariance
// of the scaled targets is variance·K, where K includes the noise.
type process struct {
	*hypothesis
	design        *Design
	inputScalings []transform.Scaling
	targetScaling transform.Scaling
	x             linalg.Dense // see encodePoints
	// observedFeatures is empty unless there are both a trend and slopes.
	observedFeatures linalg.Dense
	factor           linalg.Dense // of K
	coefficients     []float64    // K⁻¹·y
	variance         float64      // its maximum-likelihood estimate
	// loss is the negative logarithm of the marginal likelihood times the prior, or +Inf.
	loss float64
}

// newProcess conditions a hypothesis on a design. If factor has a row for each of its rows, it is reused.
func newProcess(h *hypothesis, d *Design, factor linalg.Dense) *process {
	n := d.countObservations()
	if factor.Rows != n {
		factor = linalg.New[float64](n, n)
	}
	p := &process{hypothesis: h, design: d, factor: factor, loss: math.Inf(1)}
	p.targetScaling = newScaling(d.Targets, d.TargetTransform, h.parameters[targetPowerIndex])
	for k, base := range d.InputTransforms {
		p.inputScalings = append(p.inputScalings, newScaling(d.Inputs.GetRow(k), base, h.parameters[inputPowerIndex+k]))
	}
	if p.x = p.encodePoints(d.Inputs); h.trend != nil && d.slopes != nil {
		p.observedFeatures = p.observeTrendFeatures()
	}
	droppedCount := p.factorCovariance(factor)
	slopes, slopeLogJacobian := d.scaleSlopes(p.targetScaling, p.inputScalings)
	p.coefficients = append(p.targetScaling.EncodeValues(d.Targets), slopes...)
	linalg.SolveLower(factor, p.coefficients)
	p.variance = kernel.Dot(p.coefficients, p.coefficients) / float64(n)
	linalg.SolveUpper(factor, p.coefficients)
	loss := float64(n)/2*math.Log(p.variance) - computeLogJacobian(p.targetScaling, d.Targets) - slopeLogJacobian + h.computePriorLoss()
	for i := range n {
		loss += math.Log(factor.GetElement(i, i))
	}
	if droppedCount == 0 && math.Abs(loss) <= math.MaxFloat64 {
		p.loss = loss
	}
	return p
}

// factorCovariance completes the Cholesky factor of K, whose rows after the observations' must be set. It returns the number of dropped rows.
func (p *process) factorCovariance(factor linalg.Dense) int {
	if p.design.slopes != nil {
		p.fillSlopeCovariance(factor)
		return linalg.FactorCholesky(nil, factor, 0)
	}
	c := newCovariance(p.terms, p.parameters, p.x.Cols)
	for i, weight := range p.design.Weights {
		row := factor.GetRow(i)[:i+1]
		c.computeRow(row, p.x, i, p.x)
		row[i] += getJitter(factor.Rows)*row[i] + c.values[noiseIndex]/weight
	}
	return linalg.FactorCholesky(nil, factor, 0)
}

func getJitter(rowCount int) float64 { return jitter * math.Sqrt(float64(rowCount)) }

// getNoiseVariance returns the noise variance of a scaled target of unit weight.
func (p *process) getNoiseVariance() float64 { return p.variance * math.Exp(p.parameters[noiseIndex]) }

// invertCovariance sets the lower triangle of inverse to K⁻¹. It overwrites scratch.
func (p *process) invertCovariance(inverse, scratch linalg.Dense) {
	const stripHeight = 24
	n := p.factor.Rows
	linalg.InvertLower(nil, inverse, p.factor)
	for i := range n {
		row := inverse.GetRow(i)
		clear(scratch.GetRow(i)[:i])
		for j, v := range row[:i+1] {
			scratch.SetElement(j, i, v)
		}
		clear(row)
	}
	for top := 0; top < n; top += stripHeight {
		bottom := min(top+stripHeight, n)
		linalg.AddDots(inverse.SliceBlock(top, bottom, 0, bottom), 1, scratch.SliceBlock(top, bottom, top, n), scratch.SliceBlock(0, bottom, top, n))
	}
}

// computeGradient returns the gradient of the loss, ½·tr((K⁻¹ − α·αᵀ/variance)·∂K) plus the
// terms of the target's power and of the prior. It overwrites two n×n matrices.
func (p *process) computeGradient(inverse, scratch linalg.Dense) []float64 {
	d, gradient := p.design, make([]float64, len(p.parameters))
	tangents := make([][]float64, d.Inputs.Rows)
	for k := range tangents {
		if index := inputPowerIndex + k; p.priors[index].isFree() {
			tangents[k], _, _ = differentiateScaling(d.Inputs.GetRow(k), d.InputTransforms[k], p.parameters[index])
		}
	}
	if p.priors[targetPowerIndex].isFree() {
		tangent, above, below := differentiateScaling(d.Targets, d.TargetTransform, p.parameters[targetPowerIndex])
		gradient[targetPowerIndex] = kernel.Dot(tangent, p.coefficients)/p.variance - (computeLogJacobian(above, d.Targets)-computeLogJacobian(below, d.Targets))*0.5/powerStep
	}
	if p.invertCovariance(inverse, scratch); d.slopes != nil {
		p.addSlopeGradient(gradient, inverse, tangents)
		p.addPriorGradient(gradient)
		return gradient
	}
	c := newCovariance(p.terms, p.parameters, d.CountRows())
	for i, alpha := range p.coefficients {
		row := inverse.GetRow(i)[:i+1]
		kernel.Axpy(row, -alpha/p.variance, p.coefficients)
		row[i] /= 2
		gradient[noiseIndex] += row[i] * c.values[noiseIndex] / d.Weights[i]
		row[i] *= 1 + getJitter(d.CountRows())
		c.addGradient(gradient, row, p.x, i, tangents)
	}
	p.addPriorGradient(gradient)
	return gradient
}

// predictScaled returns the posterior means of the scaled target at points, and the variances, which exclude the noise.
func (p *process) predictScaled(points linalg.Dense) (means, variances []float64) {
	const blockSize = 96
	n, x, computeCrossCovariances := p.factor.Rows, p.encodePoints(points), p.newCrossCovariance()
	c, block := newCovariance(p.terms, p.parameters, n), linalg.New[float64](blockSize, n)
	for start := 0; start < x.Cols; start += blockSize {
		rows := block.SliceRows(0, min(blockSize, x.Cols-start))
		for i := range rows.Rows {
			computeCrossCovariances(rows.GetRow(i), x, start+i)
			means = append(means, kernel.Dot(rows.GetRow(i), p.coefficients))
		}
		linalg.SolveLowerRows(nil, p.factor, rows)
		for i := range rows.Rows {
			var prior [1]float64
			c.computeRow(prior[:], x, start+i, x.SliceBlock(0, x.Rows, start+i, start+i+1))
			variances = append(variances, p.variance*(max(prior[0]-kernel.Dot(rows.GetRow(i), rows.GetRow(i)), 0)+getJitter(n)*prior[0]))
		}
	}
	return means, variances
}

// computeMean returns the mean, over the noise, of the target whose scaled median is z. It uses three-point Gauss-Hermite quadrature.
func (p *process) computeMean(z float64) float64 {
	s := p.targetScaling
	if s.Transform == nil {
		return s.DecodeValue(z)
	}
	step := math.Sqrt(3 * p.getNoiseVariance())
	return s.DecodeValue(z)*(2.0/3) + s.DecodeValue(z-step)/6 + s.DecodeValue(z+step)/6
}

// computeLeaveOneOutErrors returns the leave-one-out errors of the scaled targets, αᵢ/(K⁻¹)ᵢᵢ.
func (p *process) computeLeaveOneOutErrors() []float64 {
	inverse := linalg.New[float64](p.factor.Rows, p.factor.Rows)
	linalg.InvertLower(nil, inverse, p.factor)
	errors := linalg.SumLowerColumnSquares(inverse)[:p.design.CountRows()]
	for i, precision := range errors {
		errors[i] = p.coefficients[i] / precision
	}
	return errors
}

// drawErrors sets each row of draws to a random function at points whose covariance is that of the posterior, given its values at the first
// supportCount points. With L the factor of K at the rows and those points, a function's kernel coefficients are L⁻ᵀ·[0, ξ].
func (p *process) drawErrors(draws, points linalg.Dense, supportCount int, random *rand.Rand) {
	n, x := p.factor.Rows, p.encodePoints(points)
	c, computeCrossCovariances := newCovariance(p.terms, p.parameters, supportCount), p.newCrossCovariance()
	computeJointRow := func(row []float64, i int) {
		computeCrossCovariances(row, x, i)
		c.computeRow(row[n:], x, i, x)
	}
	factor := linalg.New[float64](n+supportCount, n+supportCount)
	for i := range supportCount {
		row := factor.GetRow(n + i)[:n+i+1]
		computeJointRow(row, i)
		row[n+i] += getJitter(factor.Rows) * row[n+i]
	}
	p.factorCovariance(factor)
	coefficients := linalg.New[float64](draws.Rows, factor.Rows)
	for r := range draws.Rows {
		for i := n; i < factor.Rows; i++ {
			coefficients.SetElement(r, i, random.NormFloat64()*math.Sqrt(p.variance))
		}
		linalg.SolveUpper(factor, coefficients.GetRow(r))
	}
	row := make([]float64, factor.Rows)
	for i := range x.Cols {
		computeJointRow(row, i)
		for r := range draws.Rows {
			draws.SetElement(r, i, kernel.Dot(row, coefficients.GetRow(r)))
		}
	}
}
