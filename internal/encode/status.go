package encode

import "github.com/molf-nn/molf/internal/ir"

// Status holds the reasons why a row's prediction is less reliable. Zero means none.
type Status uint8

// The flags of a Status.
const (
	OutOfRange      Status = 1 << iota // an input is outside the training range
	Imputed                            // a missing value was imputed
	UnknownCategory                    // a category is not in the training data
)

// ComputeStatus returns the status of one raw value.
func (in *Input) ComputeStatus(v float64) Status {
	switch {
	case isMissing(v, in.Sentinels):
		if !in.Unused {
			return Imputed
		}
	case in.Kind == Category:
		if v < 0 || v >= float64(len(in.Levels)) {
			return UnknownCategory
		}
	case in.TrainingRange.ComputeDistance(v) > 0:
		return OutOfRange
	}
	return 0
}

// BuildStatusExpression returns ComputeStatus for exporters.
func (in *Input) BuildStatusExpression(v *ir.Expression) *ir.Expression {
	validRange, ifOutside, ifMissing := in.TrainingRange, OutOfRange, Imputed
	if in.Kind == Category {
		validRange, ifOutside = Range{0, float64(len(in.Levels) - 1)}, UnknownCategory
	}
	if in.Unused {
		ifMissing = 0
	}
	isOutside := ir.Apply(ir.Or, v.Combine(ir.Less, validRange.Low), ir.Apply(ir.Less, ir.NewConstant(validRange.High), v))
	return ir.Apply(ir.Select, in.BuildMissingTest(v), ir.NewConstant(float64(ifMissing)), ir.Apply(ir.Select, isOutside, ir.NewConstant(float64(ifOutside)), ir.NewConstant(0)))
}

// BuildMissingTest returns the condition that v is a missing value of the input.
func (in *Input) BuildMissingTest(v *ir.Expression) *ir.Expression {
	return buildMissingTest(v, in.Sentinels)
}

// AddStatus sets the status flags of raw[i], a value of the input, in statuses[i].
func AddStatus[S ~uint8](statuses []S, in *Input, raw []float64) {
	validRange := in.TrainingRange
	if in.Kind == Category {
		validRange = Range{0, float64(len(in.Levels) - 1)}
	}
	for i, v := range raw {
		if !(v >= validRange.Low && v <= validRange.High) || in.Sentinels != nil {
			statuses[i] |= S(in.ComputeStatus(v))
		}
	}
}

// ComputeStatus returns the status of a raw row.
func (s *Schema) ComputeStatus(raw []float64) Status {
	var status Status
	for i := range s.Inputs {
		status |= s.Inputs[i].ComputeStatus(raw[i])
	}
	return status
}
