package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/transform"
)

// StateSpace is an ensemble of recurrent models that replaces the networks in free runs. The members' states are stacked in x, and
// their predictions in y. From the standardized inputs z, of which u are the first ControlCount, one step is
//
//	x = Initial·[1, z] at the first step, and then the previous x′ + Gain·(the previous targets − the previous y)
//	h = [tanh(OddUnits·[1, u, x]), √(1 + (EvenUnits·[1, u, x])²) − 1]
//	[x′, y] = Outputs·[1, u, x, h]
//
// The results are the mean of y over the members. A previous target that equals the previous result
// was not measured, and corrects no member. The carried state is [x′, y, results, 1], or zeros before the first step.
type StateSpace struct {
	// Inputs indexes a raw row: the controls, lag 1 of each target, and then other lags.
	Inputs          []int
	ControlCount    int
	Centres, Scales []float64 // of each of Inputs; a target is scaled as its lag 1 is

	Initial, Gain, OddUnits, EvenUnits, Outputs [][]float64
	// RunErrors has each target's held-out RMSE at step 1, steps 2 to 3, 4 to 7 and so on.
	RunErrors [][]float64
}

func (s *StateSpace) validate(schema *encode.Schema) error {
	order, targetCount := len(s.Initial), len(schema.Targets)
	switch {
	case schema.GetClasses() != nil:
		return fmt.Errorf("the targets must be numeric, got %d classes", len(schema.GetClasses()))
	case order == 0 || len(s.RunErrors) == 0:
		return fmt.Errorf("initial and run_errors must not be empty, got %d and %d rows", order, len(s.RunErrors))
	case len(s.Outputs) <= order || s.countPredictions()%targetCount != 0:
		return fmt.Errorf("outputs must have %d rows and then a multiple of %d, got %d", order, targetCount, len(s.Outputs))
	case s.ControlCount < 0 || s.ControlCount > len(s.Inputs)-targetCount:
		return fmt.Errorf("controls must be from 0 to %d, got %d", len(s.Inputs)-targetCount, s.ControlCount)
	case slices.Min(s.Inputs) < 0 || slices.Max(s.Inputs) >= len(schema.Inputs):
		return fmt.Errorf("inputs must be from 0 to %d, got %v", len(schema.Inputs)-1, s.Inputs)
	case len(s.Centres) != len(s.Inputs) || len(s.Scales) != len(s.Inputs) || slices.Min(s.Scales) <= 0:
		return fmt.Errorf("centres and scales must have length %d, and scales must be positive", len(s.Inputs))
	}
	fanIn := 1 + s.ControlCount + order
	for _, matrix := range []struct {
		name                  string
		rows                  [][]float64
		rowCount, columnCount int
	}{
		{"initial", s.Initial, order, 1 + len(s.Inputs)}, {"gain", s.Gain, order, s.countPredictions()},
		{"odd_units", s.OddUnits, len(s.OddUnits), fanIn}, {"even_units", s.EvenUnits, len(s.EvenUnits), fanIn},
		{"outputs", s.Outputs, len(s.Outputs), fanIn + len(s.OddUnits) + len(s.EvenUnits)},
		{"run_errors", s.RunErrors, len(s.RunErrors), targetCount},
	} {
		if len(matrix.rows) != matrix.rowCount || slices.ContainsFunc(matrix.rows, func(row []float64) bool { return len(row) != matrix.columnCount }) {
			return fmt.Errorf("%s must have %d rows of length %d", matrix.name, matrix.rowCount, matrix.columnCount)
		}
	}
	return nil
}

// CountStates returns the length of the state that a free run carries, besides the lagged values.
func (m *Model) CountStates() int {
	if m.StateSpace == nil {
		return 0
	}
	return len(m.StateSpace.Outputs) + len(m.Schema.Targets) + 1
}

// countPredictions returns the length of y.
func (s *StateSpace) countPredictions() int { return len(s.Outputs) - len(s.Initial) }

// ListFeatures returns the functions that give z.
func (s *StateSpace) ListFeatures(schema *encode.Schema) (features []encode.Feature) {
	for k, input := range s.Inputs {
		features = append(features, encode.Feature{
			Input: input, Transform: transform.Identity{}, Shift: s.Centres[k], Rate: 1 / s.Scales[k], Gain: 1, Sentinels: schema.Inputs[input].Sentinels,
		})
	}
	return features
}

func (s *StateSpace) getTarget(schema *encode.Schema, index int) *encode.Target {
	return &encode.Target{Centre: s.Centres[s.ControlCount+index], Scale: s.Scales[s.ControlCount+index], Bounds: schema.Targets[index].Bounds}
}

// stateStepper holds the working memory of a StateSpace.
type stateStepper struct {
	*StateSpace
	features []encode.Feature
	targets  []*encode.Target
	z, basis []float64 // [1, z] and [1, u, x, h]
}

func newStateStepper(s *StateSpace, schema *encode.Schema) *stateStepper {
	stepper := &stateStepper{StateSpace: s, features: s.ListFeatures(schema), z: make([]float64, 1+len(s.Inputs)), basis: make([]float64, len(s.Outputs[0]))}
	for j := range schema.Targets {
		stepper.targets = append(stepper.targets, s.getTarget(schema, j))
	}
	stepper.z[0] = 1
	return stepper
}

// advanceState sets results to the predictions for a raw row, and updates state.
func (s *stateStepper) advanceState(results, state, raw []float64) {
	for k := range s.features {
		s.z[1+k] = s.features[k].ComputeValue(raw[s.features[k].Input])
	}
	order, targetCount := len(s.Initial), len(results)
	y, previousResults, isStarted := state[order:len(s.Outputs)], state[len(s.Outputs):], state[len(state)-1] != 0
	for k := range y {
		lag := s.ControlCount + k%targetCount
		if y[k] = s.z[1+lag] - y[k]; raw[s.Inputs[lag]] == previousResults[k%targetCount] || math.IsNaN(raw[s.Inputs[lag]]) {
			y[k] = 0
		}
	}
	x := s.basis[copy(s.basis, s.z[:1+s.ControlCount]):][:order]
	for i := range x {
		if isStarted {
			x[i] = state[i] + kernel.Dot(s.Gain[i], y)
		} else {
			x[i] = kernel.Dot(s.Initial[i], s.z)
		}
	}
	units := s.basis[1+s.ControlCount+order:]
	for h, weights := range s.OddUnits {
		units[h] = math.Tanh(kernel.Dot(weights, s.basis))
	}
	for h, weights := range s.EvenUnits {
		a := kernel.Dot(weights, s.basis)
		units[len(s.OddUnits)+h] = math.Sqrt(1+a*a) - 1
	}
	for i, weights := range s.Outputs {
		state[i] = kernel.Dot(weights, s.basis)
	}
	clear(results)
	for member := range slices.Chunk(y, targetCount) {
		kernel.Axpy(results, float64(targetCount)/float64(len(y)), member)
	}
	for j, target := range s.targets {
		results[j] = target.DecodeOutput(results[j])
	}
	copy(previousResults, results)
	state[len(state)-1] = 1
}
