package gp

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// trend is a sparse expansion as a term of a covariance function, as in universal Kriging. Its
// features are the derivatives of the expansion with respect to all its parameters, so a process
// has the Laplace approximation of their posterior, and estimates them again from its own rows.
type trend struct {
	variables *variableSet
	atoms     []atom
	// whitening maps the derivatives to features that are orthogonal on the rows, and whose squares sum to 1 on average.
	whitening linalg.Dense
	penalty   float64
}

// computeFeatures returns a row for each feature.
func (t *trend) computeFeatures(points linalg.Dense) linalg.Dense {
	v := t.variables.evaluateVariables(points)
	values, phaseDerivatives := v.evaluateAtoms(t.atoms)
	features := linalg.New[float64](t.whitening.Rows, points.Cols)
	linalg.MultiplyMatrices(features, t.whitening, v.buildJacobian(t.atoms, values, phaseDerivatives))
	return features
}

func (p *pursuit) buildTrend() *trend {
	atoms := p.best.atoms
	values, phaseDerivatives := p.evaluateAtoms(atoms)
	l := linearization{jacobian: p.buildJacobian(atoms, values, phaseDerivatives)}
	p.takeDifferences(l.jacobian)
	factors := normalizeRows(l.jacobian)
	l.gram = p.computeGram(l.jacobian)
	t := &trend{p.variables, atoms, linalg.New[float64](len(factors), len(factors)), computePenalty(atoms)}
	linalg.InvertLower(nil, t.whitening, l.factorGram(0, 10*minRelativePivot))
	kernel.ScaleVector(factors, math.Sqrt(float64(len(p.targets))/float64(len(factors))), factors)
	linalg.MultiplyRows(t.whitening, factors, t.whitening)
	return t
}

const (
	maxTrendInputs       = 12
	maxTrendObservations = 300
	maxTrendParameters   = 90
	// maxParameterFraction bounds a trend's parameters, relative to the observations at distinct points.
	maxParameterFraction = 0.8
)

// allowsTrend reports whether every input is a number that has its own zero. The levels of a grid cannot tell atoms apart.
func (d *Design) allowsTrend() bool {
	return d.Inputs.Rows <= maxTrendInputs && d.IsRaw != nil && !slices.Contains(d.IsRaw, false) && d.listInteriorLevels() == nil
}

// countDistinctPoints counts repeated readings once.
func (d *Design) countDistinctPoints() int {
	points := make([][]float64, d.CountRows())
	for i := range points {
		for k := range d.Inputs.Rows {
			points[i] = append(points[i], d.Inputs.GetElement(k, i))
		}
	}
	slices.SortFunc(points, slices.Compare)
	return len(slices.CompactFunc(points, slices.Equal))
}

// listPursuits returns a pursuit for each family and power of the target.
func listPursuits(d *Design, seed uint64) (pursuits []*pursuit) {
	variables, targetPowers := newVariableSet(d), []float64{1}
	distinctCount := d.countDistinctPoints() * d.countObservations() / d.CountRows()
	maxParameterCount := min(int(maxParameterFraction*float64(distinctCount)), maxTrendParameters)
	if d.TargetTransform != nil {
		targetPowers = append(targetPowers, 0, 2, -1)
	}
	if d.spansManyDecades() { // any power but 1 has a transform, whose inverse keeps the sign
		targetPowers[0] = math.Nextafter(1, 0)
	}
	for _, power := range targetPowers {
		r := newRegression(d, variables, power)
		for _, family := range []*atomFamily{monomialFamily, powerLawFamily, exponentialFamily, waveFamily} {
			if family != powerLawFamily || slices.Contains(variables.isPositive, true) {
				random := rand.New(rand.NewPCG(seed, uint64(len(pursuits))))
				pursuits = append(pursuits, &pursuit{regression: r, family: family, variables: variables, targetPower: power, maxParameterCount: maxParameterCount, random: random})
			}
		}
	}
	return pursuits
}

// searchTrends returns the best pursuits, by successive halving.
func (t *tuner) searchTrends(d *Design) []*pursuit {
	const roundCount, keptCount, workPerRow = 3, 3, 1e7
	// With more noise than this, in standard deviations of the target, a longer search rarely finds what a short one missed.
	const maxNoise = 0.2
	pursuits, maxWork := listPursuits(d, t.Seed), 0.0
	roundWork := workPerRow * float64(d.countObservations())
	for round := range roundCount {
		maxWork += roundWork / float64(max(len(pursuits), 6>>round))
		t.Pool.RunTasks(len(pursuits), func(_, i int) { pursuits[i].advance(maxWork, t.ShouldStop) })
		if slices.SortStableFunc(pursuits, comparePursuits); pursuits[0].isExact() {
			return pursuits[:1]
		}
		// Families often find the same monomials.
		if round == roundCount-1 {
			pursuits = slices.CompactFunc(pursuits, func(a, b *pursuit) bool { return math.Abs(a.best.score-b.best.score) < 1e-3 })
		}
		if best := t.processes[0]; best.getNoiseVariance() > maxNoise*maxNoise && pursuits[0].best.score > best.computeScore() {
			return pursuits[:1]
		}
		pursuits = pursuits[:min(max(len(pursuits)*2/5, keptCount), len(pursuits))]
	}
	return pursuits
}

// addTrendProcesses adds processes that have a trend, unless they are less accurate than the best process:
// at omitted rows, or by their own variance elsewhere, since an atom may grow steeply where there is no row.
func (t *tuner) addTrendProcesses(d *Design) {
	const maxErrorRatio, maxStdDevRatio, pointCount = 1.05, 1.5, 1000 // two exact processes tie
	if !d.allowsTrend() || len(t.processes) == 0 {
		return
	}
	best, trends := t.processes[0], &tuner{Options: t.Options}
	var hypotheses []*hypothesis
	for _, p := range t.searchTrends(d.selectSpacedRows(maxTrendObservations * d.CountRows() / d.countObservations())) {
		inputPowers := best.getPowers()[1:]
		if p.isExact() {
			inputPowers = repeatPower(d, 1)[1:]
		}
		if len(p.best.atoms) > 1 {
			hypotheses = append(hypotheses, newTrendHypothesis(d, p, inputPowers))
		}
	}
	trends.addProcesses(d, maxIterations/2, hypotheses...)
	points := sampleInnerPoints(d, pointCount, rand.New(rand.NewPCG(t.Seed, 3)))
	maxError, maxStdDev := maxErrorRatio*best.computeRawLeaveOneOutError(), maxStdDevRatio*best.computeRawStdDev(points)
	for _, p := range trends.processes {
		if p.computeRawLeaveOneOutError() < maxError && p.computeRawStdDev(points) < maxStdDev {
			t.processes = append(t.processes, p)
		}
	}
	t.addProcesses(d, 0)
}

// newTrendHypothesis returns a hypothesis with fixed powers, a smooth term for the residuals, and the trend as its last term.
func newTrendHypothesis(d *Design, p *pursuit, inputPowers []float64) *hypothesis {
	h := buildHypotheses(d, nil, addSmoothTerm)[0]
	copy(h.getPowers(), append(powers{p.targetPower}, inputPowers...))
	h.trend, h.parameters[noiseIndex] = p.buildTrend(), math.Log(0.05)
	logVariance := -math.Log(p.best.getVariance() + jitter)
	t := term{profile: dotProduct, varianceIndex: h.addParameter(prior{logVariance, 3, -10, 45}, logVariance)}
	for k := range h.trend.whitening.Rows {
		t.inputs = append(t.inputs, d.Inputs.Rows+k)
	}
	h.terms = append(h.terms, t)
	return h
}

// computeRawLeaveOneOutError returns the RMS leave-one-out error in the target's own units, or relative to
// the target if that spans many decades. Each error includes the least that a student adds.
func (p *process) computeRawLeaveOneOutError() (norm float64) {
	d, isRelative := p.design, p.design.spansManyDecades()
	for i, e := range p.computeLeaveOneOutErrors() {
		if e = math.Hypot(e, minStdDev) / computeSlope(p.targetScaling, d.Targets[i]); isRelative {
			e = math.Log1p(math.Abs(e / d.Targets[i]))
		}
		norm = math.Hypot(norm, e*math.Sqrt(d.Weights[i]/float64(d.CountRows())))
	}
	return norm
}

// computeRawStdDev returns the RMS posterior standard deviation at points, in the target's own units. It includes the least that a student adds.
func (p *process) computeRawStdDev(points linalg.Dense) (norm float64) {
	means, variances := p.predictScaled(points)
	for i, mean := range means {
		stdDev := math.Sqrt(variances[i] + minStdDev*minStdDev)
		norm = math.Hypot(norm, (p.targetScaling.DecodeValue(mean+stdDev)-p.targetScaling.DecodeValue(mean-stdDev))/2)
	}
	return norm / math.Sqrt(float64(len(means)))
}
