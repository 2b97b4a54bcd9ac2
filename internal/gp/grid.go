package gp

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// maxGridLevels is the most distinct values of an input of a grid.
	maxGridLevels = 12
	// maxOmittedLevels bounds the refits of one validation by levels.
	maxOmittedLevels = 10
)

// level is one value of one input.
type level struct {
	input int
	value float64
}

// listDistinctValues returns the values in ascending order, each once.
func listDistinctValues(values []float64) []float64 {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func hasFewLevels(levelCount, rowCount int) bool { return levelCount <= min(maxGridLevels, rowCount/2) }

// listInteriorLevels returns nil unless every continuous input has few levels, as on a factorial grid.
func (d *Design) listInteriorLevels() (levels []level) {
	for k, group := range d.Groups {
		values := listDistinctValues(d.Inputs.GetRow(k))
		if group != Continuous || len(values) < 3 {
			continue
		}
		if !hasFewLevels(len(values), d.CountRows()) {
			return nil
		}
		for _, value := range values[1 : len(values)-1] {
			levels = append(levels, level{k, value})
		}
	}
	return levels
}

// computeMaxRates returns the greatest inverse length scale of each standardised input. With few levels the
// likelihood cannot tell a length scale below their spacing from a longer one, but the predictions between them differ.
func (d *Design) computeMaxRates() []float64 {
	const minSpacings, standardisedRange = 1.5, 3
	rates := slices.Repeat([]float64{math.Inf(1)}, len(d.Groups))
	for k, group := range d.Groups {
		if count := len(listDistinctValues(d.Inputs.GetRow(k))); group == Continuous && count >= 3 && hasFewLevels(count, d.CountRows()) {
			rates[k] = float64(count-1) / standardisedRange / minSpacings
		}
	}
	return rates
}

// hasEveryCombination reports whether the design has a row at each combination of its continuous inputs' values.
func (d *Design) hasEveryCombination() bool {
	count := 1.0
	for k, group := range d.Groups {
		if group == Continuous {
			count *= float64(len(listDistinctValues(d.Inputs.GetRow(k))))
		}
	}
	return float64(d.countDistinctPoints()) >= count
}

// IsGrid reports whether the design is a grid. A row that is left out of one is predicted from others
// at the same levels, so its error says little of the error between the levels.
func (t *Teacher) IsGrid() bool { return t.getDesign().listInteriorLevels() != nil }

// buildGridTeacher weights the processes mostly by their error on omitted levels. On a grid the likelihood counts the same
// few levels once for each combination of the others, so both its ranking and its variance say little about interpolation.
func (t *tuner) buildGridTeacher(d *Design, maxCount int) *Teacher {
	const levelErrorExponent, aliasingExponent = 4, 0.25
	t.removeIdentityTransforms(len(t.processes))
	var errors []float64
	losses := map[*hypothesis]float64{}
	for _, p := range t.processes {
		levelError := (&Teacher{processes: []*process{p}, weights: []float64{1}}).computeLevelError(t.Options)
		errors, losses[p.hypothesis] = append(errors, levelError), levelErrorExponent*math.Log(levelError)+p.computeScore()/float64(p.design.countObservations())
	}
	slices.SortStableFunc(t.processes, func(a, b *process) int { return cmp.Compare(losses[a.hypothesis], losses[b.hypothesis]) })
	teacher := new(Teacher)
	for _, p := range t.processes {
		weight := math.Exp(losses[t.processes[0].hypothesis] - losses[p.hypothesis])
		if len(teacher.processes) == maxCount || !(weight >= minWeight) {
			break
		}
		if p = optimizeProcess(p.hypothesis, d, 0, t.ShouldStop); !math.IsInf(p.loss, 1) {
			teacher.processes, teacher.weights = append(teacher.processes, p), append(teacher.weights, weight)
		}
	}
	if teacher.normalizeWeights() == nil {
		return nil
	}
	// The teacher was chosen for its error, which is therefore too low. The median process's is too high.
	levelError := teacher.computeLevelError(t.Options)
	levelError = math.Sqrt(levelError) * math.Sqrt(max(computeQuantile(errors, 0.5), levelError))
	// The levels may alias what would raise it, so it is shrunk towards the target's standard deviation.
	teacher.scaleVariance(levelError*math.Pow(max(newScaling(d.Targets, nil, 1).Scale/levelError, 1), aliasingExponent), t.Seed)
	return teacher
}

// computeLevelError returns the RMS error, in the target's units, on the rows of interior levels, each
// predicted from the rows at other levels. It is positive and finite.
func (t *Teacher) computeLevelError(options Options) float64 {
	d := t.getDesign()
	levels := d.listInteriorLevels()
	count := min(len(levels), maxOmittedLevels)
	norms, weights := make([]float64, count), make([]float64, count)
	options.Pool.RunTasks(count, func(_, index int) {
		omitted := levels[index*len(levels)/count]
		isOmitted := func(i int) bool { return d.Inputs.GetElement(omitted.input, i) == omitted.value }
		test := d.filterRows(isOmitted)
		for i, mean := range t.validatePoints(test.Inputs, isOmitted, 0, options).Means {
			norms[index] = math.Hypot(norms[index], math.Sqrt(test.Weights[i])*(t.GetTargetScaling().DecodeValue(mean)-test.Targets[i]))
		}
		weights[index] = floats.Sum(test.Weights)
	})
	if rms := floats.Norm(norms, 2) / math.Sqrt(floats.Sum(weights)); rms < math.MaxFloat64 {
		return max(rms, math.SmallestNonzeroFloat64)
	}
	return math.MaxFloat64
}

// levelErrorRatio is the half-width of an interval between the levels at referenceLevel, over the RMS error on omitted levels.
// It gives that coverage on average over grids of standard functions.
const levelErrorRatio = 1.1

// scaleVariance sets varianceGain from the error on omitted levels. The posterior then gives only the shape of the variance.
func (t *Teacher) scaleVariance(levelError float64, seed uint64) {
	const pointCount = 400
	random, lead := rand.New(rand.NewPCG(seed, 2)), t.processes[0]
	posterior := t.predictPoints(sampleInnerPoints(t.getDesign(), pointCount, random), lead.targetScaling)
	// These are relative to levelError, so that their squares are finite.
	var absErrors, variances, noiseVariances []float64
	for i, mean := range posterior.means {
		slope := computeSlope(lead.targetScaling, lead.targetScaling.DecodeValue(mean)) * levelError
		stdDev := math.Sqrt(posterior.variances[i]) / slope
		absErrors, variances = append(absErrors, stdDev*math.Abs(random.NormFloat64())), append(variances, stdDev*stdDev)
		noiseVariances = append(noiseVariances, lead.getNoiseVariance()/slope/slope)
	}
	noiseVariance := stat.Mean(noiseVariances, nil)
	gain := math.Pow(levelErrorRatio/computeQuantile(absErrors, referenceLevel), 2) * max(1-noiseVariance, 0)
	// Omitted levels cannot show that the variance is too high where it is below the noise.
	if gain = max(gain, min(noiseVariance/stat.Mean(variances, nil), 1)); gain > 0 && gain < math.MaxFloat64 {
		t.varianceGain = gain
	}
}
