package encode

import (
	"fmt"
	"maps"
	"slices"

	"github.com/molf-nn/molf/internal/transform"
)

// Extension is a schema that was widened for new rows. The original features keep their indices and their scaling.
type Extension struct {
	*Schema
	// HasAllLevels says that the new rows have every category and class of the original schema,
	// and CoversRanges that they also span nearly all of each input's inlier range.
	HasAllLevels, CoversRanges bool
}

// ExtendSchema returns a copy of original that includes the ranges, categories and classes of the collected rows.
func (s *Stats) ExtendSchema(original *Schema) Extension {
	e := Extension{new(*original), true, true}
	e.Inputs, e.Features, e.Targets, e.Notes = slices.Clone(e.Inputs), slices.Clone(e.Features), slices.Clone(e.Targets), slices.Clone(e.Notes)
	columnIndices := map[string]int{}
	for j, c := range s.Columns[:s.InputCount] {
		columnIndices[c.Name] = j
	}
	for _, i := range e.listUsedInputs() {
		switch j := columnIndices[e.Inputs[i].Name]; {
		case s.Columns[j].Moments.Weight == 0 || s.Columns[j].HasOverflowed:
			e.HasAllLevels = false
		case e.Inputs[i].Kind == Category:
			e.extendLevels(i, &s.Columns[j])
		default:
			_, inliers := computeInlierMoments(s.Columns[j].Moments, sortColumn(s.Sample, j), inputOutlierStep, true)
			e.extendRange(i, s.Columns[j].Moments.getRange(), inliers.getRange())
		}
	}
	for j := range e.Targets {
		if t, c := &e.Targets[j], &s.Columns[s.InputCount+j]; t.Classes != nil {
			e.extendClasses(t, c)
		} else if c.Moments.Weight > 0 {
			t.TrainingRange = t.TrainingRange.join(c.Moments.getRange())
		}
	}
	e.CoversRanges = e.CoversRanges && e.HasAllLevels
	return e
}

// listUsedInputs returns the inputs in the order of their features, which is independent of the table's columns.
func (s *Schema) listUsedInputs() (inputs []int) {
	isListed := make([]bool, len(s.Inputs))
	for _, f := range s.Features {
		if !isListed[f.Input] {
			inputs, isListed[f.Input] = append(inputs, f.Input), true
		}
	}
	return inputs
}

func (r Range) join(other Range) Range { return Range{min(r.Low, other.Low), max(r.High, other.High)} }

func (e *Extension) appendNote(column, format string, args ...any) {
	if i := slices.IndexFunc(e.Notes, func(note Note) bool { return note.Column == column }); i >= 0 {
		e.Notes[i].Text, e.Notes[i].Notable = e.Notes[i].Text+"; "+fmt.Sprintf(format, args...), true
	}
}

func (e *Extension) extendRange(input int, all, inliers Range) {
	const maxUncoveredFraction = 0.15 // at each end
	in := &e.Inputs[input]
	original := in.InlierRange
	margin := maxUncoveredFraction * (original.High - original.Low)
	e.CoversRanges = e.CoversRanges && all.Low <= original.Low+margin && all.High >= original.High-margin
	in.TrainingRange, in.InlierRange = in.TrainingRange.join(all), original.join(inliers)
	if in.InlierRange.Low < original.Low-margin || in.InlierRange.High > original.High+margin {
		e.appendNote(in.Name, "extended to %s", in.Kind.formatRange(in.TrainingRange))
	}
	for k := range e.Features {
		if f := &e.Features[k]; f.Input == input && f.LinearRange != nil && in.InlierRange != original {
			linearRange := *f.LinearRange
			f.LinearRange = nil
			f.enableSoftClip(in.InlierRange, nil)
			f.LinearRange = new(linearRange.join(*f.LinearRange))
		}
	}
}

// listNewLevels returns a column's categories that levels lacks, sorted.
func (e *Extension) listNewLevels(levels []string, c *columnStats) (added []string) {
	index, isPresent := NewLevelIndex(levels), make([]bool, len(levels))
	levelWeights, _ := mergeCaseVariants(c.LevelWeights)
	for _, level := range slices.Sorted(maps.Keys(levelWeights)) {
		if i := index.FindLevel(level); i == UnknownLevel {
			added = append(added, level)
		} else {
			isPresent[int(i)] = true
		}
	}
	e.HasAllLevels = e.HasAllLevels && !slices.Contains(isPresent, false)
	return added
}

// extendLevels appends a one-hot feature for each new category. It is not centred, so it is 0 in the other categories.
func (e *Extension) extendLevels(input int, c *columnStats) {
	in := &e.Inputs[input]
	original, added := in.Levels, e.listNewLevels(in.Levels, c)
	if added == nil || len(original)+len(added) > MaxLevels {
		return
	}
	in.Levels = slices.Sorted(slices.Values(slices.Concat(original, added)))
	findIndex := func(level string) float64 {
		i, _ := slices.BinarySearch(in.Levels, level)
		return float64(i)
	}
	for k := range e.Features {
		if f := &e.Features[k]; f.Input == input && f.IsEffect() {
			values := make([]float64, len(in.Levels))
			for i, level := range original {
				values[int(findIndex(level))] = f.ComputeValue(float64(i))
			}
			f.Transform, f.LevelCount = transform.Lookup{Values: values}, len(in.Levels)
		} else if f.Input == input && f.LevelCount > 0 {
			f.Shift, f.LevelCount = findIndex(original[int(f.Shift)]), len(in.Levels)
		}
	}
	for _, level := range added {
		e.Features = append(e.Features, Feature{Input: input, Transform: transform.OneHot{}, Shift: findIndex(level), Rate: 1, Gain: 2, LevelCount: len(in.Levels)})
	}
	e.Probes = slices.Clone(e.Probes)
	for p, probe := range e.Probes {
		if level := int(probe[input]); level >= 0 && level < len(original) {
			e.Probes[p] = slices.Clone(probe)
			e.Probes[p][input] = findIndex(original[level])
		}
	}
	e.appendNote(in.Name, "extended by %s", formatLabels(added))
}

// extendClasses inserts the new classes in sorted order.
func (e *Extension) extendClasses(t *Target, c *columnStats) {
	extended := *t
	if t.Values == nil {
		extended.Classes = slices.Sorted(slices.Values(slices.Concat(t.Classes, e.listNewLevels(t.Classes, c))))
	} else {
		labels := map[float64]string{}
		for v := range c.ClassValues {
			labels[v] = t.Kind.formatValue(v)
		}
		for i, v := range t.Values {
			labels[v], e.HasAllLevels = t.Classes[i], e.HasAllLevels && c.ClassValues[v]
		}
		extended.Values, extended.Classes = slices.Sorted(maps.Keys(labels)), nil
		for _, v := range extended.Values {
			extended.Classes = append(extended.Classes, labels[v])
		}
	}
	if count := len(extended.Classes); count > len(t.Classes) && count <= MaxClasses && !c.HasOverflowed && t.Kind != Boolean {
		e.appendNote(t.Name, "extended to %d classes (%s)", count, formatLabels(extended.Classes))
		*t = extended
	}
}
