package encode

import (
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/transform"
)

// Unscaled is Clipped, except that targets and standardized inputs keep their raw values. It is not stored.
const Unscaled Encoding = -1

// Scalings replaces the standardization of numeric columns by transforms that were fitted with the model.
type Scalings struct {
	Features map[int]transform.Scaling // by index; each must have the identity transform
	// AddedFeatures follow the schema's own. The Input of each is the index of a feature that is a plain number.
	AddedFeatures []transform.Variable
	Targets       []transform.Scaling
}

// IsPlainNumber reports whether feature k is a standardized Number input that has no outliers.
func (s *Schema) IsPlainNumber(k int) bool {
	_, isIdentity := s.Features[k].Transform.(transform.Identity)
	in := &s.Inputs[s.Features[k].Input]
	return isIdentity && in.Kind == Number && in.InlierRange == in.TrainingRange
}

func (s *Schema) cloneColumns() *Schema {
	cloned := *s
	cloned.Features, cloned.Targets, cloned.Notes = slices.Clone(s.Features), slices.Clone(s.Targets), slices.Clone(s.Notes)
	return &cloned
}

// RemoveScalings returns the Unscaled schema, given the Clipped one.
func (s *Schema) RemoveScalings() *Schema {
	unscaled := s.cloneColumns()
	for k := range s.Features {
		if f := &unscaled.Features[k]; s.IsPlainNumber(k) {
			f.Shift, f.Rate, f.LinearRange = 0, 1, nil
		}
	}
	for j := range s.Targets {
		unscaled.Targets[j].Centre, unscaled.Targets[j].Scale = 0, 1
	}
	return unscaled
}

// ApplyScalings returns the schema with other scalings, or s itself if they are nil.
func (s *Schema) ApplyScalings(scalings *Scalings) *Schema {
	if scalings == nil {
		return s
	}
	scaled := s.cloneColumns()
	for k, scaling := range scalings.Features {
		if scaled.Features[k] = s.buildScaledFeature(transform.Variable{Input: k, Scaling: scaling}); scaling.Transform != nil {
			scaled.describePower(s.Inputs[s.Features[k].Input].Name, RoleInput, scaling.Transform)
		}
	}
	for _, v := range scalings.AddedFeatures {
		scaled.Features = append(scaled.Features, s.buildScaledFeature(v))
	}
	for j, scaling := range scalings.Targets {
		t := &scaled.Targets[j]
		if t.Centre, t.Scale = scaling.Centre, scaling.Scale; scaling.Transform != nil {
			t.Transform = *scaling.Transform
			scaled.describePower(t.Name, RoleTarget, scaling.Transform)
		}
	}
	return scaled
}

// buildScaledFeature returns the feature of index v.Input, with v in place of its standardization.
func (s *Schema) buildScaledFeature(v transform.Variable) Feature {
	f := s.Features[v.Input]
	if f.Shift, f.Rate, f.LinearRange = v.Centre, 1/v.Scale, nil; v.Transform != nil {
		f.Transform, f.Shift, f.Rate, f.Centre, f.Gain = *v.Transform, 0, 1, v.Centre, 1/v.Scale
	}
	if f.enableSoftClip(s.Inputs[f.Input].InlierRange, nil); v.IsSquared {
		f.Transform, f.LinearRange = transform.Square{}, &Range{0, math.Pow(max(-f.LinearRange.Low, f.LinearRange.High), 2)}
	}
	return f
}

func (s *Schema) describePower(column, role string, b *transform.BoxCox) {
	for i, note := range s.Notes {
		if note.Column == column && note.Role == role {
			s.Notes[i].Text += fmt.Sprintf("; Box-Cox transformed with power %g", math.Round(100*b.Power)/100+0)
		}
	}
}
