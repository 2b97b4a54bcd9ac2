package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/transform"
)

// A process on a design with slopes is gradient-enhanced Kriging (Morris, Mitchell and Ylvisaker, 1993).
// Its observations are the targets, and then the slopes that are not missing, row after row.

// AddSlopes gives the design the derivatives of its target. slopes has a row for each input, and a column for each
// of the targets that NewDesign received. A missing slope is NaN.
func (d *Design) AddSlopes(slopes linalg.Dense, targets []float64) {
	for i, target := range targets {
		if math.IsNaN(target) {
			continue
		}
		var observed []slope
		for k := range slopes.Rows {
			if value := slopes.GetElement(k, i); !math.IsNaN(value) {
				observed = append(observed, slope{k, value})
			}
		}
		d.slopes = append(d.slopes, observed)
	}
}

// slope is the derivative of a row's target with respect to an input.
type slope struct {
	input int
	value float64
}

// countObservations returns the number of targets and slopes.
func (d *Design) countObservations() int {
	count := d.CountRows()
	for _, observed := range d.slopes {
		count += len(observed)
	}
	return count
}

// limitObservations lowers a limit on the rows so that they hold at most twice as many observations.
func (d *Design) limitObservations(maxRowCount int) int {
	return min(maxRowCount, max(2*maxRowCount*d.CountRows()/d.countObservations(), MinRowCount))
}

// getSlopeNoiseIndex returns the index of the slopes' log noise variance, which follows the powers.
func (d *Design) getSlopeNoiseIndex() int { return inputPowerIndex + d.Inputs.Rows }

// observation locates a target or a slope: at an index of a pair's block, and in the covariance matrix.
type observation struct{ blockIndex, index int }

// listObservations returns those of each row.
func (d *Design) listObservations() [][]observation {
	byRow, next := make([][]observation, d.CountRows()), d.CountRows()
	for i, observed := range d.slopes {
		byRow[i] = append(make([]observation, 0, 1+len(observed)), observation{0, i})
		for _, s := range observed {
			byRow[i], next = append(byRow[i], observation{1 + s.input, next}), next+1
		}
	}
	return byRow
}

// scaleSlopes returns the slopes under the scalings, and the sum of the logarithms of their factors.
func (d *Design) scaleSlopes(target transform.Scaling, inputs []transform.Scaling) (scaled []float64, logJacobian float64) {
	for i, observed := range d.slopes {
		targetSlope := computeSlope(target, d.Targets[i])
		for _, s := range observed {
			factor := targetSlope / computeSlope(inputs[s.input], d.Inputs.GetElement(s.input, i))
			scaled, logJacobian = append(scaled, factor*s.value), logJacobian+math.Log(factor)
		}
	}
	return scaled, logJacobian
}

// fillSlopeCovariance sets the leading lower triangle of matrix to K.
func (p *process) fillSlopeCovariance(matrix linalg.Dense) {
	d, c := p.design, newPair(p.hypothesis)
	observations, jitter := d.listObservations(), getJitter(d.countObservations())
	for i, weight := range d.Weights {
		for j := range i + 1 {
			c.setPoints(p.x, i, p.x, j)
			c.computeBlock(true)
			for _, a := range observations[i] {
				for _, b := range observations[j] {
					matrix.SetElement(max(a.index, b.index), min(a.index, b.index), c.block.GetElement(a.blockIndex, b.blockIndex))
				}
			}
		}
		for _, a := range observations[i] {
			matrix.GetRow(a.index)[a.index] += c.values[d.getNoiseIndex(a)] / weight
		}
	}
	for i := range d.countObservations() {
		row := matrix.GetRow(i)[:i+1]
		for k := range p.observedFeatures.Rows {
			kernel.Axpy(row, p.observedFeatures.GetElement(k, i), p.observedFeatures.GetRow(k))
		}
		row[i] += jitter * row[i]
	}
}

// getTrendVarianceIndex returns the index of the log variance of the trend's features.
func (h *hypothesis) getTrendVarianceIndex() int { return h.terms[len(h.terms)-1].varianceIndex }

// observeTrendFeatures returns a row for each feature of the trend: its values and then its slopes, times its prior standard deviation.
// The slopes are central differences, with respect to the scaled inputs.
func (p *process) observeTrendFeatures() linalg.Dense {
	const relativeStep = 1e-5
	d, observations := p.design, p.design.listObservations()
	features := linalg.New[float64](p.trend.whitening.Rows, d.countObservations())
	for m := range features.Rows {
		copy(features.GetRow(m), p.x.GetRow(d.Inputs.Rows+m))
	}
	for k, scaling := range p.inputScalings {
		step := relativeStep * p.trend.variables.definitions[linearVariable][k].Scale
		shiftInput := func(step float64) linalg.Dense {
			shifted := joinColumns(d.Inputs, linalg.New[float64](d.Inputs.Rows, 0))
			floats.AddConst(step, shifted.GetRow(k))
			return p.trend.computeFeatures(shifted)
		}
		above, below := shiftInput(step), shiftInput(-step)
		for i := range observations {
			if at := slices.IndexFunc(observations[i], func(o observation) bool { return o.blockIndex == 1+k }); at >= 0 {
				scaledStep := 2 * step * computeSlope(scaling, d.Inputs.GetElement(k, i))
				for m := range features.Rows {
					features.SetElement(m, observations[i][at].index, (above.GetElement(m, i)-below.GetElement(m, i))/scaledStep)
				}
			}
		}
	}
	for m := range features.Rows {
		kernel.ScaleVector(features.GetRow(m), math.Exp(p.parameters[p.getTrendVarianceIndex()]/2), features.GetRow(m))
	}
	return features
}

// addTrendGradient adds the derivative of the loss with respect to the trend's log variance: ½·Σ (fᵀ·K⁻¹·f − (fᵀ·α)²/variance).
func (p *process) addTrendGradient(gradient []float64) {
	for m := range p.observedFeatures.Rows {
		feature := slices.Clone(p.observedFeatures.GetRow(m))
		product := kernel.Dot(feature, p.coefficients)
		linalg.SolveLower(p.factor, feature)
		gradient[p.getTrendVarianceIndex()] += (kernel.Dot(feature, feature) - product*product/p.variance) / 2
	}
}

func (d *Design) getNoiseIndex(o observation) int {
	if o.blockIndex == 0 {
		return noiseIndex
	}
	return d.getSlopeNoiseIndex()
}

// newCrossCovariance returns a function that sets dst to the covariances between the value at scaled point i and the observations.
func (p *process) newCrossCovariance() func(dst []float64, points linalg.Dense, i int) {
	if p.design.slopes == nil {
		c := newCovariance(p.terms, p.parameters, p.x.Cols)
		return func(dst []float64, points linalg.Dense, i int) { c.computeRow(dst[:p.x.Cols], points, i, p.x) }
	}
	c, observations := newPair(p.hypothesis), p.design.listObservations()
	return func(dst []float64, points linalg.Dense, i int) {
		for j := range observations {
			c.setPoints(points, i, p.x, j)
			c.computeBlock(false)
			for _, b := range observations[j] {
				dst[b.index] = c.block.Data[b.blockIndex]
			}
		}
		for m := range p.observedFeatures.Rows {
			feature := points.GetElement(len(c.x)+m, i) * math.Sqrt(c.values[p.getTrendVarianceIndex()])
			kernel.Axpy(dst[:p.observedFeatures.Cols], feature, p.observedFeatures.GetRow(m))
		}
	}
}

// addSlopeGradient adds the part of computeGradient that depends on K, and on the scaled slopes. inverse is K⁻¹,
// and tangents are as in covariance.addGradient.
func (p *process) addSlopeGradient(gradient []float64, inverse linalg.Dense, tangents [][]float64) {
	d, c := p.design, newPair(p.hypothesis)
	observations, weights, pointGradients := d.listObservations(), linalg.New[float64](c.block.Rows, c.block.Cols), linalg.New[float64](d.CountRows(), p.x.Rows)
	for i := range observations {
		for j := range i + 1 {
			clear(weights.Data)
			for _, a := range observations[i] {
				for _, b := range observations[j] {
					weight := inverse.GetElement(max(a.index, b.index), min(a.index, b.index)) - p.coefficients[a.index]*p.coefficients[b.index]/p.variance
					if i == j {
						weight /= 2
					}
					if a == b {
						gradient[d.getNoiseIndex(a)] += weight * c.values[d.getNoiseIndex(a)] / d.Weights[i]
						weight *= 1 + getJitter(inverse.Rows)
					}
					weights.SetElement(a.blockIndex, b.blockIndex, weight)
				}
			}
			c.setPoints(p.x, i, p.x, j)
			c.addGradient(gradient, pointGradients.GetRow(i), pointGradients.GetRow(j), weights)
		}
	}
	p.addTrendGradient(gradient)
	// computeSlopeLoss returns the loss's terms in the scaled slopes, linearised, after a step in one power.
	computeSlopeLoss := func(index int, step float64) float64 {
		target, inputs := p.targetScaling, slices.Clone(p.inputScalings)
		if k := index - inputPowerIndex; index == targetPowerIndex {
			target = newScaling(d.Targets, d.TargetTransform, p.parameters[index]+step)
		} else {
			inputs[k] = newScaling(d.Inputs.GetRow(k), d.InputTransforms[k], p.parameters[index]+step)
		}
		scaled, logJacobian := d.scaleSlopes(target, inputs)
		return kernel.Dot(scaled, p.coefficients[d.CountRows():])/p.variance - logJacobian
	}
	for index := targetPowerIndex; index < d.getSlopeNoiseIndex(); index++ {
		if p.priors[index].isFree() {
			gradient[index] += (computeSlopeLoss(index, powerStep) - computeSlopeLoss(index, -powerStep)) * 0.5 / powerStep
		}
	}
	for k, tangent := range tangents {
		for i, derivative := range tangent {
			gradient[inputPowerIndex+k] += derivative * pointGradients.GetElement(i, k)
		}
	}
}
