package gp

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/transform"
)

const (
	// tolerance is the student's RMS error, in posterior standard deviations of the teacher.
	tolerance = 0.15
	// drawCount posterior draws represent the variance. The student may lose drawTolerance of their variance.
	drawCount     = 12
	drawTolerance = 0.4
	// varianceInflation allows for the uncertainty of the parameters. Calibration cancels it, unless noise dominates the validation errors.
	varianceInflation = 3.5
	// varianceFloor, times the median posterior variance, bounds the weight of a point.
	varianceFloor = 0.02
	// minStdDev is the least error worth fitting, for a target of unit variance.
	minStdDev = 2e-7
	// The ridge term treats each output weight as the source of this rounding error, so that single precision suffices,
	// but of at most maxRelativeRounding posterior standard deviations.
	roundingError       = 2e-7
	maxRelativeRounding = 5e-3
	// polishVarianceFraction is the expected squared error after polishUnits, relative to that before.
	polishVarianceFraction = 0.1
	// A trend can be far more accurate than its rows suggest, so its student gets the units of at least this many.
	minTrendRowCount = 100
	pointsPerUnit    = 5
)

// MaxUnitCount bounds the hidden units of a student.
const MaxUnitCount = 640

// countMaxUnits returns the most hidden units that a student of rowCount rows has.
func countMaxUnits(rowCount int) int { return min(3*rowCount+90, MaxUnitCount) }

// EstimateMemory returns the approximate peak bytes of a fit.
func EstimateMemory(rowCount int) int64 {
	unitCount := countMaxUnits(max(rowCount, minTrendRowCount))
	return 8 * int64((unitCount+200)*((pointsPerUnit+1)*unitCount+rowCount)+16*rowCount*rowCount)
}

// Student is a network that imitates a teacher. It reads scaled inputs, and predicts in the teacher's target scaling.
type Student struct {
	Net *network.Net

	draws [][]float64 // see network.Posterior
	// varianceRatios holds the draws' mean square over the exact variance, at random points.
	varianceRatios []float64
	teacher        *Teacher
	variables      []transform.Variable
	sampler        *unitSampler
	units          [][]float64
}

// ChooseVariables returns the inputs of the students of all teachers. The first are
// those of the design, with the mean of the teachers' powers. The others serve their trends.
func ChooseVariables(teachers []*Teacher) []transform.Variable {
	d := teachers[0].getDesign()
	variables := make([]transform.Variable, d.Inputs.Rows)
	for k, base := range d.InputTransforms {
		var sum float64
		for _, t := range teachers {
			sum += t.processes[0].parameters[inputPowerIndex+k]
		}
		if variables[k] = (transform.Variable{Input: k, Scale: 1}); base != nil || d.IsRaw != nil && d.IsRaw[k] {
			variables[k].Scaling = newScaling(d.Inputs.GetRow(k), base, sum/float64(len(teachers)))
		}
	}
	for _, t := range teachers {
		variables, _ = t.listUnitPatterns(variables)
	}
	return variables
}

// listRates returns the inverse length scales of each nonlinear term. The additive terms together are listed as often as a joint one.
func (t *Teacher) listRates() (rates [][]float64) {
	p := t.processes[0]
	for _, term := range p.listInputTerms()[1:] {
		termRates := make([]float64, p.countInputs())
		for position, k := range term.inputs {
			termRates[k] = math.Exp(p.parameters[term.rateIndices[position]])
			if term.profile == polynomial { // which has no short length scale
				termRates[k] = min(termRates[k], 1)
			}
		}
		rates = append(rates, slices.Repeat([][]float64{termRates}, len(term.inputs))...)
	}
	return rates
}

// DistilStudent fits a network of at most maxUnitCount units to the teacher's mean and to draws of its error. Each point
// has the inverse of the posterior variance as its weight, so the student is most accurate where the teacher is.
func (t *Teacher) DistilStudent(variables []transform.Variable, maxUnitCount int, options Options) *Student {
	d, lead, random := t.getDesign(), t.processes[0], rand.New(rand.NewPCG(options.Seed, 1))
	n := d.countObservations()
	if lead.trend != nil {
		n = max(n, minTrendRowCount)
	}
	sampled, extraVariances := samplePoints(d, pointsPerUnit*countMaxUnits(n), random)
	points := joinColumns(sampled, d.Inputs)
	posterior := t.predictPoints(points, lead.targetScaling)
	medianVariance := max(computeQuantile(posterior.variances[:sampled.Cols], 0.5), minStdDev*minStdDev)
	floor := varianceFloor*medianVariance + minStdDev*minStdDev
	rootWeights := make([]float64, points.Cols)
	for i, variance := range extraVariances {
		rootWeights[i] = variance * (1 + posterior.means[i]*posterior.means[i])
	}
	for i, variance := range posterior.variances {
		rootWeights[i] = 1 / math.Sqrt(float64(points.Cols)*(variance+floor+rootWeights[i]))
	}

	// Both tolerances have the same squared residual.
	drawGain := tolerance / math.Sqrt(drawTolerance*drawCount)
	functions, draws := linalg.New[float64](1+drawCount, points.Cols), t.drawErrors(points, posterior, random)
	copy(functions.GetRow(0), posterior.means)
	for r := range drawCount {
		kernel.ScaleVector(functions.GetRow(1+r), drawGain, draws.GetRow(r))
	}
	s := &Student{teacher: t, variables: variables, sampler: &unitSampler{random: random, rates: t.listRates()}}
	if extended, patterns := t.listUnitPatterns(variables); len(extended) == len(variables) {
		s.sampler.patterns = patterns
	}
	isLimited := maxUnitCount < countMaxUnits(n)
	maxUnitCount = min(maxUnitCount, countMaxUnits(n))
	x := encodeVariables(variables, points)
	b := newBasis(x, functions, rootWeights, computeRootRidge(medianVariance), maxUnitCount, options.Pool)
	b.growBasis(s.sampler, sampled.Cols, maxUnitCount, func() bool {
		var drawResidual float64
		for r := range drawCount {
			drawResidual += b.computeSquaredResidual(1 + r)
		}
		return max(b.computeSquaredResidual(0), drawResidual) < tolerance*tolerance || options.ShouldStop()
	})
	if isLimited && b.computeSquaredResidual(0) > tolerance*tolerance {
		// The student's own error, and not the teacher's, now sets the least variance of a point.
		squaredErrors := make([]float64, points.Cols)
		for i, rootWeight := range rootWeights {
			squaredErrors[i] = math.Pow(b.residuals.GetElement(0, i)/rootWeight, 2)
		}
		studentVariance := computeQuantile(squaredErrors, 0.5) * float64(points.Cols) * polishVarianceFraction
		for i, rootWeight := range rootWeights {
			rootWeights[i] = 1 / math.Sqrt(1/(rootWeight*rootWeight)+studentVariance)
		}
		rootRidge := computeRootRidge(medianVariance + studentVariance/float64(points.Cols))
		b = refitUnits(x, functions, rootWeights, rootRidge, polishUnits(x, functions.SliceRows(0, 1), rootWeights, rootRidge, b.units, options.ShouldStop))
	}
	s.units, s.Net = b.units, buildNetwork(b.units, b.getCoefficients(0))

	s.storeDraws(b, functions, posterior.variances)
	s.orderUnits(b.x.SliceBlock(0, b.x.Rows, 0, min(sampled.Cols, 200)))
	return s
}

// orderUnits permutes the units so that the partial sums of the output stay small at the points x, which include the
// constant 1. Each addition rounds in proportion to its partial sum, so this lowers the error in single precision.
func (s *Student) orderUnits(x linalg.Dense) {
	coefficients, sums, summands := s.Net.GetOutputLayer().GetRow(0), linalg.New[float64](1, x.Cols), linalg.New[float64](len(s.units), x.Cols)
	linalg.MultiplyMatrices(sums, linalg.NewView(1, x.Rows, coefficients[:x.Rows]), x)
	linalg.MultiplyMatrices(summands, s.Net.GetLayer(0), x)
	norms := make([]float64, len(s.units))
	for u := range norms {
		row := summands.GetRow(u)
		kernel.ApplyTanh(row, row)
		kernel.ScaleVector(row, coefficients[x.Rows+u], row)
		norms[u] = kernel.Dot(row, row)
	}
	// The sums are least if the large summands come first, in an order that cancels them: so take the best of the largest that remain.
	const windowSize = 24
	order := make([]int, len(s.units))
	for u := range order {
		order[u] = u
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(norms[b], norms[a]) })
	for next := range order {
		best, leastChange := next, math.Inf(1)
		for at := next; at < min(next+windowSize, len(order)); at++ {
			if change := norms[order[at]] + 2*kernel.Dot(summands.GetRow(order[at]), sums.GetRow(0)); change < leastChange {
				best, leastChange = at, change
			}
		}
		order[next], order[best] = order[best], order[next]
		kernel.Axpy(sums.GetRow(0), 1, summands.GetRow(order[next]))
	}
	for _, weights := range append(slices.Clip(s.draws), coefficients) {
		copy(weights[x.Rows:], selectValues(weights[x.Rows:], order))
	}
	s.units = selectValues(s.units, order)
	s.Net = buildNetwork(s.units, coefficients)
}

// computeRootRidge returns the root of the ridge coefficient, given the typical variance of a point.
func computeRootRidge(variance float64) float64 {
	return min(roundingError/math.Sqrt(variance), maxRelativeRounding)
}

// storeDraws sets the draws from the fit of functions, with one gain that restores the variance which the support points
// and the basis lose. variances are the exact ones, at the sampled points and then at the rows.
func (s *Student) storeDraws(b *basis, functions linalg.Dense, variances []float64) {
	var expected, actual float64
	fitted := make([]float64, len(variances))
	for i, rootWeight := range b.rootWeights {
		for r := 1; r <= drawCount; r++ {
			fitted[i] += math.Pow(functions.GetElement(r, i)-b.residuals.GetElement(r, i)/rootWeight, 2) / drawCount
		}
		expected, actual = expected+rootWeight*rootWeight*variances[i], actual+rootWeight*rootWeight*fitted[i]
	}
	for r := 1; r <= drawCount && actual > 0; r++ {
		coefficients := b.getCoefficients(r)
		kernel.ScaleVector(coefficients, math.Sqrt(varianceInflation*expected/actual), coefficients)
		s.draws = append(s.draws, coefficients)
	}
	for i, variance := range variances[:len(variances)-s.teacher.getDesign().CountRows()] {
		s.varianceRatios = append(s.varianceRatios, varianceInflation*fitted[i]*expected/max(actual, math.SmallestNonzeroFloat64)/variance)
	}
}

// predictPoints returns the student's output for each point.
func (s *Student) predictPoints(points linalg.Dense) []float64 {
	block, x := network.NewBlock[float64](s.Net.Shape, points.Cols), encodeVariables(s.variables, points)
	for k := range x.Rows {
		copy(block.X.GetRow(k), x.GetRow(k))
	}
	block.RunForward(s.Net.Weights)
	return block.Y.GetRow(0)
}

// ComputeTrainingError returns the mean squared error on the design's rows, in units of scale.
func (s *Student) ComputeTrainingError(scale float64) float64 {
	d := s.teacher.getDesign()
	errors := s.predictPoints(d.Inputs)
	for i, z := range errors {
		errors[i] = math.Pow((s.teacher.GetTargetScaling().DecodeValue(z)-d.Targets[i])/scale, 2)
	}
	return kernel.Dot(errors, d.Weights) / floats.Sum(d.Weights)
}

// AddDistillationErrors converts the teacher's validation at a fold's points to the student's. It adds
// the student's deviation from the teacher at a point near each, which was not used in distillation.
func (s *Student) AddDistillationErrors(v Validation, points linalg.Dense) Validation {
	neighbours := sampleNeighbours(s.teacher.getDesign(), points, s.sampler.random)
	errors := s.predictPoints(neighbours)
	kernel.Axpy(errors, -1, s.teacher.predictPoints(neighbours, s.teacher.GetTargetScaling()).means)
	v.Means, v.distillationErrors = slices.Clone(v.Means), errors
	kernel.Axpy(v.Means, 1, errors)
	return v
}

// BuildFoldNetwork returns a network that gives a fold's out-of-fold predictions at its points: the student plus a correction.
func (s *Student) BuildFoldNetwork(v Validation, points linalg.Dense) *network.Net {
	const relativeTolerance, rootRidge = 1e-3, 1e-7
	correction := slices.Clone(v.Means)
	kernel.Axpy(correction, -1, s.predictPoints(points))
	x, maxUnitCount := encodeVariables(s.variables, points), 2*points.Cols
	b := newBasis(x, linalg.NewView(1, x.Cols, correction), slices.Repeat([]float64{1}, x.Cols), rootRidge, maxUnitCount, nil)
	// Steep units separate close points.
	sampler := &unitSampler{random: s.sampler.random, rates: [][]float64{slices.Repeat([]float64{float64(x.Cols)}, points.Rows)}}
	b.growBasis(sampler, x.Cols, maxUnitCount, func() bool {
		return b.computeSquaredResidual(0) <= relativeTolerance*relativeTolerance*kernel.Dot(correction, correction)
	})
	added := b.getCoefficients(0)
	coefficients := slices.Concat(s.Net.GetOutputLayer().GetRow(0), added[1+x.Rows:])
	kernel.Axpy(coefficients[:1+x.Rows], 1, added)
	return buildNetwork(slices.Concat(s.units, b.units), coefficients)
}
