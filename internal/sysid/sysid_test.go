package sysid

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/network"
)

// generateRandomData returns rows of one control, and lag 1 of two targets, of which one value is missing.
func generateRandomData(random *rand.Rand) *Data {
	const rowCount = 40
	d := &Data{
		Features: linalg.New[float64](rowCount, 4), Targets: linalg.New[float64](rowCount, 2), ControlCount: 1,
		LaggedTargets: []int{-1, -1, 0, 1}, Spans: []Span{{0, rowCount, rowCount}},
	}
	previous := []float64{0.5, -0.5}
	for i := range rowCount {
		copy(d.Features.GetRow(i), append([]float64{1, random.NormFloat64()}, previous...))
		previous = []float64{random.NormFloat64(), random.NormFloat64()}
		copy(d.Targets.GetRow(i), previous)
		d.Weights = append(d.Weights, 1)
	}
	return d
}

func generateRandomSystem(random *rand.Rand, order int) *system {
	s := &system{order: order, controlCount: 1, targetCount: 2, kinds: []unitKind{square, sigmoid, cube, hyperbola}, directions: linalg.New[float64](3, 4)}
	s.weights = make([]float64, s.countWeights())
	for _, values := range [][]float64{s.weights, s.directions.GetRow(1), s.directions.GetRow(2)} {
		for k := range values {
			values[k] = 0.25 * random.NormFloat64()
		}
	}
	s.directions.SetElement(0, 0, 1)
	return s
}

var testClasses = [][]segment{{{start: 0, origin: 5, end: 40}}, {{start: 10, origin: 10, end: 20}}}

func computeResiduals(s *system, d *Data) []float64 {
	return s.computeErrors(d, testClasses, allWeights, nil).residuals
}

func TestSensitivitiesMatchFiniteDifferences(t *testing.T) {
	for _, p := range []part{allWeights, observer} {
		random := rand.New(rand.NewPCG(1, uint64(p)))
		d, s := generateRandomData(random), generateRandomSystem(random, 3)
		d.Weights[12] = 3
		d.Targets.SetElement(2, 1, math.NaN())
		d.Targets.SetElement(14, 0, math.NaN())
		var jacobian [][]float64
		s.computeErrors(d, testClasses, p, func(_ int, factor float64, derivatives []float64) {
			jacobian = append(jacobian, floats.ScaleTo(make([]float64, len(derivatives)), factor, derivatives))
		})
		for k := range s.selectPart(s.weights, p) {
			const step = 1e-5
			above, below := s.clone(), s.clone()
			above.selectPart(above.weights, p)[k] += step
			below.selectPart(below.weights, p)[k] -= step
			residualsAbove := computeResiduals(above, d)
			for i, residual := range computeResiduals(below, d) {
				if expected := (residual - residualsAbove[i]) / (2 * step); !(math.Abs(jacobian[i][k]-expected) < 1e-6) {
					t.Fatalf("part %d: derivative %d of residual %d is %g, expected %g", p, k, i, jacobian[i][k], expected)
				}
			}
		}
	}
}

func TestWhiteningAndNewUnitsKeepPredictions(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	d, s := generateRandomData(random), generateRandomSystem(random, 3)
	expected := computeResiduals(s, d)
	s.whitenStates(s.sampleStates(d, testClasses[0]))
	s = s.appendUnits([]unit{{cube, []float64{1, 2, 3, 4, 5}}})
	if actual := computeResiduals(s, d); !floats.EqualApprox(actual, expected, 1e-9) {
		t.Errorf("the residuals are %v, expected %v", actual, expected)
	}
	moments := computeMoments(s.sampleStates(d, testClasses[0]))
	if actual := moments.GetRow(3); !floats.EqualApprox(slices.Delete(actual, 1, 2), []float64{0, 0, 1, 0}, 1e-4) {
		t.Errorf("the moments of state 2 are %v, expected those of a whitened variable", actual)
	}
}

func TestMergedModelIsTheMeanOfItsMembers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	d, members := generateRandomData(random), []*system{generateRandomSystem(random, 2), generateRandomSystem(random, 3)}
	merged := mergeSystems(members)
	merged.Inputs, merged.Centres, merged.Scales = []int{0, 1, 2}, []float64{0, 0, 0}, []float64{1, 1, 1}
	schema := &encode.Schema{
		Inputs:  []encode.Input{{Name: "u"}, {Source: "a", Lag: 1}, {Source: "b", Lag: 1}},
		Targets: []encode.Target{{Name: "a"}, {Name: "b"}},
	}
	simulator := model.NewSimulator(model.New(model.Parts{Schema: schema, StateSpace: merged, Nets: []*network.Net{network.New(network.Shape{Outputs: 2})}}))
	var trajectory, actual []float64
	state, run := simulator.NewState(), testClasses[0][0]
	for row := range run.end {
		if trajectory = simulator.AppendStep(trajectory, state, slices.Clone(d.Features.GetRow(row)[1:])); row < run.origin {
			model.ApplyMeasurements(trajectory, d.Targets.GetRow(row))
		} else {
			actual = append(actual, floats.SubTo(make([]float64, 2), d.Targets.GetRow(row), simulator.Results)...)
		}
	}
	expected := computeResiduals(members[0], d)
	floats.Add(expected, computeResiduals(members[1], d))
	if floats.Scale(0.5, expected); !floats.EqualApprox(actual, expected[:len(actual)], 1e-9) {
		t.Errorf("the errors are %v, expected %v", actual, expected)
	}
}

func TestSegmentsScoreOnlyTheirRows(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 300 {
		d, start := new(Data), 0
		for range 1 + random.IntN(5) {
			length := 1 + random.IntN(300)
			d.Spans, start = append(d.Spans, Span{start, start + random.IntN(length+1), start + length}), start+length
		}
		for _, rows := range []subset{selectTraining, selectValidation} {
			s := sampling{rows, random.IntN(40), 1 + random.IntN(400), 1 + random.IntN(2000), 1 + random.IntN(4), random.Float64()}
			for _, run := range d.listSegments(s) {
				span := d.Spans[slices.IndexFunc(d.Spans, func(span Span) bool { return span.End > run.start })]
				if first, end := rows(span); run.start > run.origin || run.origin < first || run.origin >= run.end || run.end > end || run.end-run.origin > s.horizon {
					t.Fatalf("got segment %+v, expected one within rows %d to %d and of at most %d steps", run, first, end, s.horizon)
				}
			}
		}
	}
}
