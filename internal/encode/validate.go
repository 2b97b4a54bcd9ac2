package encode

import "fmt"

// maxLag is the maximum lag in a model file.
const maxLag = 1 << 20

// Validate checks the consistency of a schema that was read from a file.
func (s *Schema) Validate() error {
	if len(s.Inputs) == 0 || len(s.Features) == 0 || len(s.Targets) == 0 || len(s.Probes) == 0 {
		return fmt.Errorf("the schema has %d inputs, %d features, %d targets and %d probes, expected at least 1 of each",
			len(s.Inputs), len(s.Features), len(s.Targets), len(s.Probes))
	}
	for _, in := range s.Inputs {
		if err := in.validate(); err != nil {
			return fmt.Errorf("input %.60q: %w", in.Name, err)
		}
	}
	for k, f := range s.Features {
		if f.Input < 0 || f.Input >= len(s.Inputs) {
			return fmt.Errorf("feature %d: input must be from 0 to %d, got %d", k+1, len(s.Inputs)-1, f.Input)
		}
		if f.IsEffect() && (f.LevelCount == 0 || f.Shift != 0 || f.Rate != 1 || f.Centre != 0 || f.Gain != 1 || f.LinearRange != nil) {
			return fmt.Errorf("feature %d: a lookup must have levels and no scaling, got %d levels, shift %g, rate %g, centre %g and gain %g",
				k+1, f.LevelCount, f.Shift, f.Rate, f.Centre, f.Gain)
		}
		if levelCount := len(s.Inputs[f.Input].Levels); f.LevelCount < 0 || f.LevelCount > levelCount {
			return fmt.Errorf("feature %d: levels must be from 0 to %d, got %d", k+1, levelCount, f.LevelCount)
		}
	}
	for _, t := range s.Targets {
		if err := t.validate(len(s.Targets)); err != nil {
			return fmt.Errorf("target %.60q: %w", t.Name, err)
		}
	}
	for p, probe := range s.Probes {
		if len(probe) != len(s.Inputs) {
			return fmt.Errorf("probe %d has length %d, expected %d (one for each input)", p+1, len(probe), len(s.Inputs))
		}
	}
	return nil
}

func (in *Input) validate() error {
	switch {
	case kindDescriptions[in.Kind] == "":
		return fmt.Errorf("unknown kind %.40q", in.Kind)
	case (in.Kind == Category) != (len(in.Levels) > 0):
		return fmt.Errorf("kind %q has %d levels, expected levels if and only if kind is %q", in.Kind, len(in.Levels), Category)
	case in.Lag < 0 || in.Lag > maxLag:
		return fmt.Errorf("lag must be from 0 to %d, got %d", maxLag, in.Lag)
	}
	return nil
}

func (t *Target) validate(targetCount int) error {
	switch {
	case kindDescriptions[t.Kind] == "":
		return fmt.Errorf("unknown kind %.40q", t.Kind)
	case t.Values != nil && (t.Classes == nil || len(t.Values) != len(t.Classes)):
		return fmt.Errorf("values has length %d, expected %d (one for each class)", len(t.Values), len(t.Classes))
	case t.Bounds != nil && t.Bounds.Low >= t.Bounds.High:
		return fmt.Errorf("bounds must have low < high, got %g and %g", t.Bounds.Low, t.Bounds.High)
	case t.Classes == nil && t.Kind != Category:
	case len(t.Classes) < 2:
		return fmt.Errorf("classes must have length at least 2, got %d", len(t.Classes))
	case targetCount != 1:
		return fmt.Errorf("a classifier must have 1 target, got %d", targetCount)
	case t.Transform != nil:
		return fmt.Errorf("a classifier must have no target transform, got %q", t.Transform.GetSpec().Name)
	}
	return nil
}
