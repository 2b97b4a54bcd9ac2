package encode

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/molf-nn/molf/internal/transform"
)

// MaxClasses is the maximum number of classes of a target.
const MaxClasses = 1000

// targetOutlierStep is the maxRelativeStep of selectInliers for a target. It is much
// larger than inputOutlierStep, since a target outlier is excluded from training.
const targetOutlierStep = 10

// addTargets appends the targets and their notes to each schema, under the spec of the same index.
func (s *Stats) addTargets(schemas []*Schema, specs []EncodingSpec) error {
	if s.Classify {
		target, note, err := planClasses(&s.Columns[s.InputCount], s.RowCount)
		for _, schema := range schemas {
			schema.Targets, schema.Notes = []Target{target}, append(schema.Notes, note)
		}
		return err
	}
	for j := s.InputCount; j < len(s.Columns); j++ {
		sample := s.getColumnSample(j)
		for e, schema := range schemas {
			target, note := planTarget(&s.Columns[j], sample, specs[e], s.SetsTargetInlierRanges)
			if !s.Plain {
				target.Bounds = transform.FitBounds(sample, target.TrainingRange.Low, target.TrainingRange.High, len(s.Sample.Rows) < s.Sample.Size)
				note.Text += describeBounds(target.Bounds)
			}
			schema.Targets, schema.Notes = append(schema.Targets, target), append(schema.Notes, note)
		}
	}
	if s.Plain {
		for _, schema := range schemas {
			equalizeScales(schema.Targets)
		}
	}
	return nil
}

// planTarget transforms and standardizes a numeric target.
func planTarget(c *columnStats, sample transform.Sample, spec EncodingSpec, excludeOutliers bool) (Target, Note) {
	m := c.Moments
	t := Target{Name: c.Name, Kind: c.Kind, TrainingRange: m.getRange()}
	note := Note{Column: c.Name, Kind: c.Kind, Role: RoleTarget}
	if m.isConstant() {
		t.Centre = m.getConstantValue()
		note.Text, note.Notable = fmt.Sprintf("it is always %s, and is predicted as that constant", c.Kind.formatRounded(t.Centre)), true
		return t, note
	}
	note.Text = "numbers from " + c.Kind.formatRange(t.TrainingRange)
	if n := len(sample.Values); excludeOutliers && n >= 10 {
		inliers, inlierMoments := computeInlierMoments(m, sample, targetOutlierStep, false)
		inlierRange := inlierMoments.getRange()
		margin := targetOutlierStep * (inlierRange.High - inlierRange.Low)
		accepted := Range{max(inlierRange.Low-margin, -math.MaxFloat64), min(inlierRange.High+margin, math.MaxFloat64)}
		// Extreme values in more than 1% of the rows are part of the distribution.
		if n-len(inliers.Values) <= max(1, n/100) && (accepted.Low > m.Min || accepted.High < m.Max) {
			m, sample, t.InlierRange = inlierMoments, inliers, &accepted
			note.Text, note.Notable = fmt.Sprintf("numbers from %s; outliers, such as %s, are excluded from training",
				c.Kind.formatRange(inlierRange), c.Kind.formatRounded(inlierRange.findFarthestBound(t.TrainingRange))), true
		}
	}
	if c.Moments.MissingWeight > 0 {
		note.Text += fmt.Sprintf("; rows in which it is missing (%s) train the other targets", formatPercent(c.Moments.computeMissingFraction()))
		note.Notable = true
	}
	t.Centre, t.Scale = m.computeStandardization()
	if phrase := t.fitTransform(spec, sample); t.Transform != nil {
		note.Text += "; " + phrase
	}
	return t, note
}

// fitTransform sets Transform from the first of the encoding's TargetFitters that applies,
// standardizes the transformed sample, and returns the fitter's note.
func (t *Target) fitTransform(spec EncodingSpec, sample transform.Sample) string {
	low, high := t.InlierRange.getBounds()
	for _, fitTarget := range spec.TargetFitters {
		fitted, note := fitTarget(sample, max(low, t.TrainingRange.Low), min(high, t.TrainingRange.High))
		if fitted == nil {
			continue
		}
		values := make([]float64, len(sample.Values))
		for i, v := range sample.Values {
			values[i] = fitted.ComputeValue(v)
		}
		if m := computeMoments(values, sample.Weights); !m.isConstant() {
			t.Transform = fitted
			t.Centre, t.Scale = m.computeStandardization()
			return note
		}
	}
	return ""
}

// describeBounds returns the part of a target's note that describes its bounds.
func describeBounds(bounds *transform.Bounds) string {
	switch {
	case bounds == nil:
		return ""
	case bounds.High == math.MaxFloat64:
		return fmt.Sprintf("; predictions are at least %g", bounds.Low)
	}
	return fmt.Sprintf("; predictions are clipped to [%g, %g]", bounds.Low, bounds.High)
}

// RemoveBounds removes the bounds of target j, and their description. s must own its Targets.
func (s *Schema) RemoveBounds(j int) {
	t := &s.Targets[j]
	s.Notes = slices.Clone(s.Notes)
	for i, note := range s.Notes {
		if note.Role == RoleTarget && note.Column == t.Name {
			s.Notes[i].Text = strings.Replace(note.Text, describeBounds(t.Bounds), "", 1)
		}
	}
	t.Bounds = nil
}

// planClasses lists the classes: text in lexicographic order, numbers in ascending order.
func planClasses(c *columnStats, rowCount int) (Target, Note, error) {
	levelWeights, isMerged := mergeCaseVariants(c.LevelWeights)
	t := Target{Name: c.Name, Kind: c.Kind, Scale: 1, Classes: slices.Sorted(maps.Keys(levelWeights))}
	if c.Kind != Category {
		t.Values = slices.Sorted(maps.Keys(c.ClassValues))
		for _, v := range t.Values {
			t.Classes = append(t.Classes, Column{Kind: c.Kind, Levels: c.BooleanSpellings}.FormatValue(v))
		}
	}
	switch {
	case c.HasOverflowed || len(t.Classes) > MaxClasses:
		return t, Note{}, fmt.Errorf("target %q has more than %d distinct values, too many for classes", c.Name, MaxClasses)
	case len(t.Classes) > 50 && 4*len(t.Classes) > 3*rowCount:
		return t, Note{}, fmt.Errorf("target %q has %d distinct values in %d rows, too many for classes", c.Name, len(t.Classes), rowCount)
	case len(t.Classes) == 1:
		return t, Note{}, fmt.Errorf("target %q is %q in every row, but a classifier needs at least two classes", c.Name, t.Classes[0])
	}
	note := Note{Column: c.Name, Kind: c.Kind, Role: RoleTarget, Text: fmt.Sprintf("%d classes (%s)", len(t.Classes), formatLabels(t.Classes)), Notable: isMerged}
	if isMerged {
		note.Text += "; " + mergedCasePhrase
	}
	return t, note, nil
}

// equalizeScales sets every nonzero Scale to the root mean square of the scales, so that
// the squared error in encoded units is proportional to that in the table's units.
func equalizeScales(targets []Target) {
	var norm float64
	for _, t := range targets {
		norm = math.Hypot(norm, t.Scale)
	}
	for j := range targets {
		if targets[j].Scale != 0 {
			targets[j].Scale = roundTo20Bits(norm / math.Sqrt(float64(len(targets))))
		}
	}
}
