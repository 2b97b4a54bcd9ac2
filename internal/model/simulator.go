package model

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
)

// Simulator runs a model with lagged targets on its own predictions.
type Simulator struct {
	model     *Model
	feedbacks []Feedback
	stepper   *stateStepper // nil without a state-space model
	// Results are those of the latest step.
	Results []float64
}

// Feedback is an input that is a lagged target.
type Feedback struct {
	Input, Target, Lag int
	classes            []float64 // the input's value for each class
}

// NewSimulator returns a simulator, which is not safe for concurrent use.
func NewSimulator(m *Model) *Simulator {
	s := &Simulator{model: m, feedbacks: m.ListFeedbacks(), Results: make([]float64, m.Schema.CountOutputs())}
	if m.StateSpace != nil {
		s.stepper = newStateStepper(m.StateSpace, m.Schema)
	}
	return s
}

// NewState returns the state before the first step.
func (s *Simulator) NewState() []float64 { return make([]float64, s.model.CountStates()) }

// ListFeedbacks returns the inputs that are lagged targets.
func (m *Model) ListFeedbacks() []Feedback { return ListFeedbacks(m.Schema) }

// ListFeedbacks returns the inputs that are lagged targets.
func ListFeedbacks(schema *encode.Schema) (feedbacks []Feedback) {
	for i, in := range schema.Inputs {
		j := slices.IndexFunc(schema.Targets, func(t encode.Target) bool { return t.Name == in.Source })
		if j < 0 || in.Lag == 0 {
			continue
		}
		f := Feedback{Input: i, Target: j, Lag: in.Lag, classes: schema.Targets[j].Values}
		if in.Kind == encode.Category {
			levels := encode.NewLevelIndex(in.Levels)
			for _, class := range schema.GetClasses() {
				f.classes = append(f.classes, levels.FindLevel(class))
			}
		}
		feedbacks = append(feedbacks, f)
	}
	return feedbacks
}

// AppendStep appends the predictions for one more row to trajectory, which holds a value for
// each target and previous step. It first overwrites each lagged target in raw that falls
// within trajectory, so that no observed target after the start is read.
//
// It updates state, which has CountStates values that start at 0. With no state, the networks predict the row.
func (s *Simulator) AppendStep(trajectory, state, raw []float64) []float64 {
	targetCount := len(s.model.Schema.Targets)
	for _, f := range s.feedbacks {
		if offset := len(trajectory) - f.Lag*targetCount; offset >= 0 {
			if raw[f.Input] = trajectory[offset+f.Target]; f.classes != nil {
				raw[f.Input] = f.classes[int(raw[f.Input])]
			}
		}
	}
	if len(state) > 0 {
		s.stepper.advanceState(s.Results, state, raw)
	} else {
		s.model.PredictRow(s.Results, raw)
	}
	if s.model.IsClassifier() {
		return append(trajectory, float64(max(0, slices.Index(s.Results, slices.Max(s.Results)))))
	}
	return append(trajectory, s.Results...)
}

// ApplyMeasurements replaces the latest predictions in trajectory by the targets that are not missing.
func ApplyMeasurements(trajectory, targets []float64) {
	for j, target := range targets {
		if !math.IsNaN(target) {
			trajectory[len(trajectory)-len(targets)+j] = target
		}
	}
}
