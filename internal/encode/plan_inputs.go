package encode

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/molf-nn/molf/internal/transform"
)

const (
	// inputOutlierStep is the maxRelativeStep of selectInliers for an input.
	inputOutlierStep = 0.5
	// SoftClipMargin extends a feature's linear range past its inliers, in standard deviations.
	SoftClipMargin = 1
	// maxLevelFeatures is the maximum number of one-hot features of a column.
	maxLevelFeatures = 256
	// minIndicatorFrequency is the frequency from which a category of a column with more levels has a one-hot feature.
	minIndicatorFrequency = 0.01
	// minMissingRowCount is the estimated number of missing values from which a column gets an
	// indicator. With fewer, the indicator would fit those rows' noise.
	minMissingRowCount = 4.5
	// maxRepeatedLevelCount is the most categories that a table of a few repeated rows may have.
	maxRepeatedLevelCount = 32
)

// cycles lists the periods of a time column, in seconds.
var cycles = []struct {
	name   string
	period float64
}{{"day", 86400}, {"week", 7 * 86400}, {"year", 365.2425 * 86400}}

// inputPlan holds the features and the note of one input column under one encoding.
type inputPlan struct {
	features  []Feature
	phrases   []string
	isNotable bool
}

func (p *inputPlan) addPhrase(format string, args ...any) {
	p.phrases = append(p.phrases, fmt.Sprintf(format, args...))
}

func (p *inputPlan) addNotablePhrase(format string, args ...any) {
	p.addPhrase(format, args...)
	p.isNotable = true
}

// planInput describes an input column, and returns its plan for each of specs.
func (s *Stats) planInput(c *columnStats, sample transform.Sample, specs []EncodingSpec) (Input, []inputPlan) {
	in := Input{Name: c.Name, Kind: c.Kind, Source: c.Source, Lag: c.Lag, Sentinels: c.Sentinels}
	var common inputPlan
	switch {
	case c.Moments.Weight == 0:
		common.addNotablePhrase(emptyPhrase)
	case c.Kind == Category:
		common = s.planCategory(&in, c, sample)
	case c.Moments.isConstant():
		in.TrainingRange = c.Moments.getRange()
		in.InlierRange = in.TrainingRange
		common.addNotablePhrase("it is always %s", c.Kind.formatRounded(c.Moments.getConstantValue()))
	default:
		inliers, inlierMoments := computeInlierMoments(c.Moments, sample, inputOutlierStep, !s.SetsTargetInlierRanges) // as a version 1 checkpoint was encoded
		if s.Plain {
			inlierMoments = c.Moments
		}
		in.TrainingRange, in.InlierRange = c.Moments.getRange(), inlierMoments.getRange()
		_, in.StdDev = inlierMoments.computeStandardization()
		plans := make([]inputPlan, len(specs))
		for e, spec := range specs {
			plans[e] = planNumber(&in, spec, c.Moments, inlierMoments, inliers)
		}
		return in, plans
	}
	return in, slices.Repeat([]inputPlan{common}, len(specs))
}

// addInput appends an input, its features and its note, with a missing-value indicator if needed.
func (s *Schema) addInput(in Input, m moments, p inputPlan, distinctRowCount float64) {
	if m.MissingWeight > 0 && m.Weight > 0 && (in.Kind != Category || in.Levels != nil) {
		fraction := m.computeMissingFraction()
		p.phrases = slices.Clip(p.phrases) // plans may share storage
		if fraction*distinctRowCount < minMissingRowCount && fraction < 0.1 {
			p.addNotablePhrase("missing values (%s of rows) are imputed with the mean", formatPercent(fraction))
		} else {
			p.features = append(slices.Clip(p.features), Feature{Transform: transform.MissingIndicator{}, Rate: 1, Centre: fraction, Gain: 2})
			p.addNotablePhrase("missing values (%s of rows) are imputed with the mean and get an indicator", formatPercent(fraction))
		}
	}
	note := Note{Column: in.Name, Kind: in.Kind, Role: RoleInput, Text: strings.Join(p.phrases, "; "), Notable: p.isNotable}
	if in.Unused = len(p.features) == 0; in.Unused {
		note.Role = RoleUnused
	}
	s.Notes = append(s.Notes, note)
	if in.Unused && in.Kind == Category {
		return
	}
	for _, f := range p.features {
		f.Input, f.Sentinels = len(s.Inputs), in.Sentinels
		s.Features = append(s.Features, f)
	}
	s.Inputs = append(s.Inputs, in)
}

// planCategory sets in.Levels, and plans a one-hot feature for each level, or one for two levels.
// Of many levels only the frequent ones get one, and the others share effect features.
func (s *Stats) planCategory(in *Input, c *columnStats, sample transform.Sample) (p inputPlan) {
	if c.HasOverflowed {
		p.addNotablePhrase("it has more than %d distinct values, like an identifier", MaxLevels)
		return p
	}
	if isIdentifier(c, sample, s.Sample.EstimateDistinctCount()) {
		p.addNotablePhrase("its text differs from row to row, like an identifier")
		return p
	}
	levelWeights, isMerged := mergeCaseVariants(c.LevelWeights)
	in.Levels = slices.Sorted(maps.Keys(levelWeights))
	frequencies, encodedLevels := make([]float64, len(in.Levels)), make([]int, len(in.Levels))
	for i, level := range in.Levels {
		frequencies[i], encodedLevels[i] = roundTo20Bits(levelWeights[level]/c.Moments.Weight), i
	}
	if len(in.Levels) == 1 {
		p.addNotablePhrase("it is always %q", in.Levels[0])
		return p
	}
	p.addPhrase("%d categories (%s)", len(in.Levels), formatLabels(in.Levels))
	if isMerged {
		p.addNotablePhrase(mergedCasePhrase)
	}
	switch {
	case len(encodedLevels) == 2:
		encodedLevels = encodedLevels[1:]
	case len(encodedLevels) > maxLevelFeatures && !s.MergesRareLevels:
		encodedLevels = slices.DeleteFunc(encodedLevels, func(i int) bool { return frequencies[i] < minIndicatorFrequency })
		p.features = slices.Repeat([]Feature{{Transform: transform.Lookup{}, Rate: 1, Gain: 1, LevelCount: len(in.Levels)}}, s.countEffectFeatures())
		p.addPhrase("those in under %s of rows are encoded by their estimated effects", formatPercent(minIndicatorFrequency))
	case len(encodedLevels) > maxLevelFeatures:
		slices.SortStableFunc(encodedLevels, func(a, b int) int { return cmp.Compare(frequencies[b], frequencies[a]) })
		encodedLevels = encodedLevels[:maxLevelFeatures]
		p.addNotablePhrase("all but the %d most frequent are merged", maxLevelFeatures)
	}
	for _, i := range encodedLevels {
		p.features = append(p.features,
			Feature{Transform: transform.OneHot{}, Shift: float64(i), Rate: 1, Centre: frequencies[i], Gain: 2, LevelCount: len(in.Levels)})
	}
	return p
}

// isIdentifier reports whether most rows have a unique category. The sample counts
// identical rows once, so a few repeated categories are recognized by their weight.
func isIdentifier(c *columnStats, sample transform.Sample, distinctRowCount float64) bool {
	levelCount := float64(len(c.LevelWeights))
	if levelCount <= 2 || levelCount <= maxRepeatedLevelCount && c.Moments.Weight >= 3*levelCount {
		return false
	}
	// A small sample of a large table also has mostly singletons, hence the second condition.
	presentFraction := c.Moments.Weight / (c.Moments.Weight + c.Moments.MissingWeight)
	return 2*countSingletons(sample.Values) > len(sample.Values) && 3*levelCount > presentFraction*distinctRowCount
}

// planNumber plans a non-constant Number, Time or Boolean column under one encoding.
func planNumber(in *Input, spec EncodingSpec, m, inlierMoments moments, inliers transform.Sample) (p inputPlan) {
	isClipped := spec.SoftClip && in.Kind != Boolean
	if isClipped {
		m = inlierMoments
	}
	centre, scale := m.computeStandardization()
	p.features = []Feature{{Transform: transform.Identity{}, Shift: centre, Rate: 1 / scale, Gain: 1}}
	switch in.Kind {
	case Boolean:
		p.addPhrase("true or false")
	case Time:
		p.addPhrase("times from %s, as a trend", in.Kind.formatRange(in.TrainingRange))
		p.addCycles(centre, inliers.Values)
	default:
		p.addPhrase("numbers from %s, standardized", in.Kind.formatRange(in.TrainingRange))
	}
	if f := &p.features[0]; isClipped {
		f.enableSoftClip(in.InlierRange, nil)
		if outlier := in.InlierRange.findFarthestBound(in.TrainingRange); f.ComputeValue(outlier) != (outlier-f.Shift)*f.Rate {
			p.addNotablePhrase("outliers beyond %s, such as %s, are soft-clipped", in.Kind.formatRange(in.InlierRange), in.Kind.formatRounded(outlier))
		}
	}
	if in.Kind == Number {
		p.addFittedFeatures(spec, inliers, in.InlierRange)
	}
	return p
}

// addCycles adds a sine and a cosine for each cycle that sortedTimes span 1.5 times and sample at least twice a period.
func (p *inputPlan) addCycles(centre float64, sortedTimes []float64) {
	n := len(sortedTimes)
	if n < 20 {
		return
	}
	span, resolution := sortedTimes[n-1]-sortedTimes[0], computeResolution(sortedTimes)
	for _, c := range cycles {
		if span >= 1.5*c.period && resolution <= c.period/2 {
			for _, shift := range []float64{centre, centre - c.period/4} {
				p.features = append(p.features, Feature{Transform: transform.Sine{}, Shift: shift, Rate: 2 * math.Pi / c.period, Gain: 1})
			}
			p.addPhrase("the time of %s, as a cycle", c.name)
		}
	}
}

// addFittedFeatures runs the encoding's InputFitters, and standardizes their features over inliers.
// It omits a feature that is constant over inliers.
func (p *inputPlan) addFittedFeatures(spec EncodingSpec, inliers transform.Sample, inlierRange Range) {
	replacesIdentity := false
	for _, fitInput := range spec.InputFitters {
		fit, previousCount := fitInput(inliers), len(p.features)
		for _, scaled := range fit.Features {
			f := Feature{Transform: scaled.Transform, Shift: scaled.Shift, Rate: scaled.Rate, Gain: 1}
			values := make([]float64, len(inliers.Values))
			f.ComputeValues(values, inliers.Values)
			m := computeMoments(values, inliers.Weights)
			if m.isConstant() {
				continue
			}
			centre, scale := m.computeStandardization()
			if f.Centre, f.Gain = centre, 1/scale; spec.SoftClip {
				f.enableSoftClip(inlierRange, inliers.Values)
			}
			p.features = append(p.features, f)
		}
		if len(p.features) > previousCount {
			p.addPhrase("%s", fit.Note)
			replacesIdentity = replacesIdentity || fit.ReplacesIdentity
		}
	}
	if replacesIdentity {
		p.features = p.features[1:]
	}
}

// enableSoftClip sets LinearRange to the feature's range over the inliers, plus SoftClipMargin.
// A monotonic feature needs only inlierRange.
func (f *Feature) enableSoftClip(inlierRange Range, inliers []float64) {
	values := append([]float64{inlierRange.Low, inlierRange.High}, inliers...)
	for i, v := range values {
		values[i] = f.ComputeValue(v)
	}
	f.LinearRange = &Range{slices.Min(values) - SoftClipMargin, slices.Max(values) + SoftClipMargin}
}
