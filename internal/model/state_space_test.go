package model_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
)

func rereadModel(t *testing.T, m *model.Model) (*model.Model, error) {
	t.Helper()
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		t.Fatal(err)
	}
	return model.ReadModel(&file)
}

func TestStepGraphMatchesSimulatorOfStoredModel(t *testing.T) {
	m := modeltest.BuildStateSpaceModel()
	stored, err := rereadModel(t, m)
	if err != nil {
		t.Fatal(err)
	}
	graph, simulator, random := m.BuildStepGraph(), model.NewSimulator(stored), rand.New(rand.NewPCG(1, 2))
	state, graphState := simulator.NewState(), simulator.NewState()
	for step := range 20 {
		raw := make([]float64, len(m.Schema.Inputs))
		for i := range raw {
			raw[i] = m.StateSpace.Centres[i] + m.StateSpace.Scales[i]*random.NormFloat64()
		}
		if step == 5 {
			raw[0], raw[2] = math.NaN(), math.NaN()
		}
		row := slices.Concat(raw, graphState)
		if step%3 == 1 { // the first target is not measured
			raw[1], row[1] = state[len(state)-3], graphState[len(state)-3]
		}
		actual := graph.Evaluate[float64](row)
		expected := slices.Concat(simulator.AppendStep(nil, state, raw), state)
		if !floats.EqualApprox(actual, expected, 1e-12) {
			t.Fatalf("step %d: got %v, expected %v", step, actual, expected)
		}
		for i, v := range graph.Evaluate[float32](row) {
			if !(math.Abs(float64(v)-expected[i]) < 1e-4) {
				t.Fatalf("step %d: result %d is %v in float32, expected %v", step, i, v, expected[i])
			}
		}
		graphState = actual[len(m.Schema.Targets):]
	}
}

func TestInconsistentStateSpaceIsRejected(t *testing.T) {
	for field, corrupt := range map[string]func(*model.StateSpace){
		"inputs":     func(s *model.StateSpace) { s.Inputs[2] = 7 },
		"controls":   func(s *model.StateSpace) { s.ControlCount = 6 },
		"scales":     func(s *model.StateSpace) { s.Scales[1] = 0 },
		"initial":    func(s *model.StateSpace) { s.Initial = nil },
		"gain":       func(s *model.StateSpace) { s.Gain = s.Gain[1:] },
		"odd_units":  func(s *model.StateSpace) { s.OddUnits[1] = s.OddUnits[1][1:] },
		"outputs":    func(s *model.StateSpace) { s.EvenUnits = nil },
		"run_errors": func(s *model.StateSpace) { s.RunErrors[0] = nil },
	} {
		m := modeltest.BuildStateSpaceModel()
		corrupt(m.StateSpace)
		if _, err := rereadModel(t, m); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("got error %v, expected one that names %s", err, field)
		}
	}
}
