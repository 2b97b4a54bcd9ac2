package gp

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/transform"
)

// Options holds the resources of a fit.
type Options struct {
	Pool *parallel.Pool
	Seed uint64
	// ShouldStop is polled concurrently. Once it is true, each stage returns what it has.
	ShouldStop func() bool
}

// Teacher is a weighted mean of Gaussian processes on one design.
type Teacher struct {
	processes []*process // by descending weight; the first gives the transforms
	weights   []float64
	// varianceGain multiplies the posterior variance. It is 1, except on a grid.
	varianceGain float64
}

const (
	// Hypotheses are first compared on screeningRowCount rows, or on rowsPerInput for each input if that is more.
	screeningRowCount = 110
	rowsPerInput      = 7
	// maxTuningRows bounds the rows on which parameters are optimised, and maxDenseTuningRows replaces it with few inputs.
	maxTuningRows      = 300
	maxDenseTuningRows = 500
	maxIterations      = 70
	probeIterations    = 15
	// temperature divides the losses in the weights. Above 1, it allows for the overfitting of the parameters.
	temperature = 6
	// parameterPenalty is added to the loss for each free parameter.
	parameterPenalty = 0.2
	minWeight        = 0.03
)

// MinRowCount is the fewest rows of a design.
const MinRowCount = 10

// tuner optimises hypotheses and keeps the results, the best first.
type tuner struct {
	Options
	processes []*process
}

func (p *process) computeScore() float64 {
	score := p.loss + parameterPenalty*float64(p.countFreeParameters())
	if p.trend != nil {
		score += p.trend.penalty
	}
	return score
}

// addProcesses optimises each hypothesis on a design.
func (t *tuner) addProcesses(d *Design, iterationCount int, hypotheses ...*hypothesis) {
	added := make([]*process, len(hypotheses))
	t.Pool.RunTasks(len(added), func(_, i int) { added[i] = optimizeProcess(hypotheses[i], d, iterationCount, t.ShouldStop) })
	t.processes = slices.DeleteFunc(append(t.processes, added...), func(p *process) bool { return math.IsInf(p.loss, 1) })
	slices.SortStableFunc(t.processes, func(a, b *process) int { return cmp.Compare(a.computeScore(), b.computeScore()) })
}

// removeBest empties the list, and returns its best hypotheses: at most count, and within maxGap of the best score.
func (t *tuner) removeBest(count int, maxGap float64) (hypotheses []*hypothesis) {
	for _, p := range t.processes[:min(count, len(t.processes))] {
		if p.computeScore() <= t.processes[0].computeScore()+maxGap {
			hypotheses = append(hypotheses, p.hypothesis)
		}
	}
	t.processes = nil
	return hypotheses
}

// noiseLimits gives, from a row count on, the greatest noise and leave-one-out error of a probe,
// in standard deviations of the target. Beyond them networks are as accurate, and cost less.
var noiseLimits = []struct {
	minRowCount  int
	noise, error float64
}{{501, 0.03, 0.3}, {301, 0.1, 0.3}, {151, 0.25, math.Inf(1)}}

// probeNoise reports whether short fits on samples of a design of rowCount rows are within noiseLimits.
func (t *tuner) probeNoise(rowCount int, screening, tuning *Design) bool {
	for _, limit := range noiseLimits {
		if rowCount < limit.minRowCount {
			continue
		}
		isWithinLimit := func(d *Design, s structure) bool {
			p := optimizeProcess(buildHypotheses(d, nil, s)[0], d, probeIterations, t.ShouldStop)
			return p.getNoiseVariance() < limit.noise*limit.noise && floats.Norm(p.computeLeaveOneOutErrors(), 2) < limit.error*math.Sqrt(float64(d.CountRows()))
		}
		return isWithinLimit(screening, addSmoothAndAdditiveTerms) || tuning.Inputs.Rows <= maxHighFrequencyInputs && isWithinLimit(tuning, addHighFrequencyTerms)
	}
	return true
}

func buildHypotheses(d *Design, p powers, structures ...structure) (hypotheses []*hypothesis) {
	for _, addTerms := range structures {
		h := newHypothesis(d, p)
		addTerms(h, d.countObservations())
		hypotheses = append(hypotheses, h)
	}
	return hypotheses
}

// FitTeacher chooses transforms and covariance functions by marginal likelihood. It returns nil if none
// can be factored, or if the design is too noisy for its size.
func FitTeacher(d *Design, options Options) *Teacher {
	if d.CountRows() < MinRowCount || slices.Min(d.Folds) == slices.Max(d.Folds) || slices.Min(d.Targets) == slices.Max(d.Targets) {
		return nil
	}
	t, isDense := &tuner{Options: options}, d.Inputs.Rows <= maxHighFrequencyInputs
	tuning := d.limitRows(maxTuningRows)
	if isDense {
		tuning = d.limitRows(maxDenseTuningRows)
	}
	screening := tuning.limitRows(max(screeningRowCount, rowsPerInput*d.Inputs.Rows))
	if !d.spansManyDecades() && !t.probeNoise(d.CountRows(), screening, tuning) {
		return nil
	}
	bestPowers := t.screenStructures(screening)
	if len(t.processes) == 0 {
		return nil
	}
	// These structures need every row.
	late := []structure{addPolynomialTerm}
	if isDense {
		late = append(late, addHighFrequencyTerms)
	}
	lateHypotheses := buildHypotheses(tuning, nil, late...)
	if screening.CountRows() == tuning.CountRows() {
		t.addProcesses(tuning, maxIterations, lateHypotheses...)
		if bestPowers != nil {
			t.addProcesses(tuning, maxIterations, buildHypotheses(tuning, bestPowers, addPolynomialTerm)...)
		}
		t.addTrendProcesses(tuning)
		return t.buildTeacher(d, 6)
	}
	t.addProcesses(tuning, probeIterations, append(t.removeBest(6, math.Inf(1)), lateHypotheses...)...)
	t.addProcesses(tuning, maxIterations/2, t.removeBest(3, float64(tuning.CountRows())/2)...)
	t.addTrendProcesses(tuning)
	if d.CountRows() > maxDenseTuningRows { // a mean gains little, and each process costs the cube of the row count
		return t.buildTeacher(d, 1)
	}
	return t.buildTeacher(d, 3)
}

// screenStructures optimises each structure without transforms, and from the best powers, which it returns if there are any.
func (t *tuner) screenStructures(d *Design) (bestPowers powers) {
	if d.TargetTransform != nil || slices.ContainsFunc(d.InputTransforms, func(b *transform.BoxCox) bool { return b != nil }) {
		t.addProcesses(d, maxIterations, slices.Concat(buildHypotheses(d, repeatPower(d, 0), addSmoothTerm), buildHypotheses(d, repeatPower(d, 1), addSmoothTerm))...)
		if len(t.processes) > 0 {
			bestPowers = t.processes[0].getPowers()
		}
	}
	structures := []structure{addMaternTerm, addSmoothAndAdditiveTerms, addTwoSmoothTerms, addSmoothAndQuadraticTerms, addSmoothQuadraticAndAdditiveTerms}
	if d.Inputs.Rows > maxRichInputs {
		structures = structures[:2]
	}
	hypotheses := buildHypotheses(d, nil, append(structures, addSmoothTerm)...)
	if bestPowers != nil {
		hypotheses = append(hypotheses, buildHypotheses(d, bestPowers, structures...)...)
	}
	t.addProcesses(d, maxIterations, hypotheses...)
	return bestPowers
}

// maxRichInputs is the most inputs for structures that have two joint terms.
const maxRichInputs = 16

// removeIdentityTransforms retunes, without a target transform, those of the best processes whose power is near 1.
// Such a transform would only keep predictions positive, for which the data show no reason.
func (t *tuner) removeIdentityTransforms(count int) {
	const tolerance = 0.1
	for _, p := range slices.Clone(t.processes[:min(count, len(t.processes))]) {
		if power := p.parameters[targetPowerIndex]; power != 1 && math.Abs(power-1) < tolerance && !p.design.spansManyDecades() {
			h := p.replaceParameters(slices.Clone(p.parameters))
			h.priors = slices.Clone(h.priors)
			h.priors[targetPowerIndex], h.parameters[targetPowerIndex] = prior{}, 1
			t.processes = slices.DeleteFunc(t.processes, func(other *process) bool { return other == p })
			t.addProcesses(p.design, probeIterations, h)
		}
	}
}

// buildTeacher conditions at most maxCount of the best hypotheses on all rows, and weights them by their scores.
func (t *tuner) buildTeacher(d *Design, maxCount int) *Teacher {
	if len(t.processes) > 0 && t.processes[0].design.listInteriorLevels() != nil && d.listInteriorLevels() != nil {
		return t.buildGridTeacher(d, maxCount)
	}
	t.removeIdentityTransforms(maxCount)
	maxGap := -temperature * math.Log(minWeight)
	t.addProcesses(d, 0, t.removeBest(maxCount, maxGap)...)
	teacher := new(Teacher)
	for _, p := range t.processes {
		if gap := p.computeScore() - t.processes[0].computeScore(); gap <= maxGap {
			teacher.processes, teacher.weights = append(teacher.processes, p), append(teacher.weights, math.Exp(-gap/temperature))
		}
	}
	return teacher.normalizeWeights()
}

// normalizeWeights completes a new teacher. It returns nil if there is no process.
func (t *Teacher) normalizeWeights() *Teacher {
	if len(t.processes) == 0 {
		return nil
	}
	kernel.ScaleVector(t.weights, 1/floats.Sum(t.weights), t.weights)
	t.varianceGain = 1
	return t
}

func (t *Teacher) getDesign() *Design { return t.processes[0].design }

// GetTargetScaling returns the scaling in which the teacher predicts.
func (t *Teacher) GetTargetScaling() transform.Scaling { return t.processes[0].targetScaling }
