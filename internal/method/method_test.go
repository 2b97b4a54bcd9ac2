package method

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

func newTestProblem(t evaluatortest.Reporter, fixture *evaluatortest.Problem) *Problem {
	t.Helper()
	rows, err := fixture.LoadRows(1 << 30)
	if err != nil {
		t.Fatal(err)
	}
	problem := NewProblem(&evaluator.CPU{Rows: rows}, nil, 1<<30)
	problem.Point = problem.EvaluatePoint(fixture.Net)
	return problem
}

var methodConstructors = map[string]func() Method{
	"auto":       func() Method { return new(Projected) },
	"adapt-molf": func() Method { return NewTwoStage(Adaptive) },
	"owo-bp":     func() Method { return NewTwoStage(AllWeights) },
	"owo-molf":   func() Method { return NewTwoStage(EachUnit) },
	"owo-newton": func() Method { return NewTwoStage(EachWeight) },
	"oll":        func() Method { return new(OLL) },
	"lm":         func() Method { return new(LM) },
	"cg":         func() Method { return new(CG) },
	"scg":        func() Method { return new(SCG) },
	"lbfgs":      func() Method { return new(LBFGS) },
	"adam":       func() Method { return NewAdam(1, Schedule{}) },
}

func TestEveryMethodReducesErrorOnEveryProblemKind(t *testing.T) {
	for name, newMethod := range methodConstructors {
		t.Run(name, func(t *testing.T) {
			evaluatortest.RunEachKind(t, func(t *testing.T, fixture *evaluatortest.Problem) {
				if name == "oll" && fixture.Net.Activation == network.ReLU {
					return
				}
				problem, m := newTestProblem(t, fixture), newMethod()
				initialError := problem.Error
				for range 60 {
					before, spent := problem.computeObjective(problem.Point), problem.Spent.Multiplies
					outcome := m.TakeStep(problem)
					if name != "adam" && name != "auto" && problem.computeObjective(problem.Point) > before*(1+1e-9) {
						t.Fatalf("the objective rose from %g to %g", before, problem.computeObjective(problem.Point))
					}
					if problem.Spent.Multiplies <= spent {
						t.Fatal("a step counted no multiplies")
					}
					if outcome != Moved {
						break
					}
				}
				evaluatortest.AssertNear(t, "the reported E", problem.Error, fixture.ComputeError(problem.Net), 1e-6)
				if limit := map[bool]float64{false: 0.3, true: 0.85}[fixture.IsClassification]; problem.Error > limit*initialError {
					t.Errorf("E = %g, expected at most %g of the initial %g", problem.Error, limit, initialError)
				}
			})
		})
	}
}

func TestOutputGradientIsZeroAfterOWO(t *testing.T) {
	evaluatortest.RunEachKind(t, func(t *testing.T, fixture *evaluatortest.Problem) {
		if fixture.IsClassification {
			return
		}
		point := newTestProblem(t, fixture).SolveOutputWeights(fixture.Net.Clone())
		evaluatortest.AssertNear(t, "E", point.Error, fixture.ComputeError(point.Net), 1e-9)
		for _, g := range fixture.ComputeGradient(point.Net)[fixture.Net.CountHiddenWeights():] {
			evaluatortest.AssertNear(t, "G", g, 0, 1e-6)
		}
	})
}

func TestDependentColumnsAndFewRowsGiveFiniteWeights(t *testing.T) {
	shape := network.Shape{Inputs: 2, Hidden: []int{4}, Outputs: 1, Activation: network.Logistic} // 19 weights
	for name, newMethod := range methodConstructors {
		for _, rows := range []int{4, 50} {
			fixture := evaluatortest.New(evaluatortest.Kind{Shape: shape, RowCount: rows}, 2)
			for _, x := range fixture.X {
				x[1] = x[0]
			}
			copy(fixture.Net.GetLayer(0).GetRow(1), fixture.Net.GetLayer(0).GetRow(0))
			problem, m := newTestProblem(t, fixture), newMethod()
			for i := 0; i < 20 && m.TakeStep(problem) == Moved; i++ {
				if size := kernel.Dot(problem.Net.Weights, problem.Net.Weights); !(size < 1e20) {
					t.Fatalf("%s on %d rows: the weights are %v", name, rows, problem.Net.Weights)
				}
			}
		}
	}
}

// Eliminating the outputs must give the step that a dense solve over all the weights does.
func TestDampedStepMatchesDenseSolve(t *testing.T) {
	const damping, decay = 0.01, 0.003
	evaluatortest.RunEachKind(t, func(t *testing.T, fixture *evaluatortest.Problem) {
		size := fixture.Net.CountWeights()
		h, g := fixture.ComputeHessian(fixture.Net), fixture.ComputeGradient(fixture.Net)
		for i := range size {
			h.Set(i, i, h.At(i, i)+damping+decay)
			g[i] -= decay * fixture.Net.Weights[i]
		}
		var expected mat.VecDense
		if err := expected.SolveVec(h, mat.NewVecDense(size, g)); err != nil {
			t.Fatal(err)
		}
		problem := newTestProblem(t, fixture)
		if problem.Prior.Decay = slices.Repeat([]float64{decay}, size); !fixture.IsClassification {
			problem.Point = problem.factorNormalEquations(fixture.Net)
		}
		var s newtonSystem
		space := newFullSubspace(problem.Info, fixture.Net.Shape)
		s.assemble(problem, space, problem.buildHessianRequest(space, false, true))
		if !s.factorize(problem, damping, damping, nil) {
			t.Fatal("the system is not positive definite")
		}
		for i, actual := range s.solveStep(problem, problem.computeNegativeGradient()) {
			evaluatortest.AssertNear(t, "step", actual, expected.AtVec(i), 1e-5)
		}
	})
}

// buildGroupedSystem returns the grouped subspace, even at the maximum groupCount, and its compact Hessian from the rows.
func buildGroupedSystem(problem *Problem, groupCount int) (subspace, linalg.Dense) {
	var sums evaluator.Sums
	problem.computeSums(&sums, &evaluator.Request{Net: problem.Net, Diagonal: true})
	space := newGroupedSubspace(problem.Info, problem.Net.Shape, groupCount, problem.computeNegativeGradient(), sums.Diagonal)
	problem.computeSums(&sums, problem.buildHessianRequest(space, false, false))
	return space, sums.Hessian
}

func TestCompactHessianMatchesReferenceAndProjection(t *testing.T) {
	evaluatortest.RunEachKind(t, func(t *testing.T, fixture *evaluatortest.Problem) {
		problem, naive := newTestProblem(t, fixture), fixture.ComputeHessian(fixture.Net)
		var full evaluator.Sums
		problem.computeSums(&full, &evaluator.Request{Net: fixture.Net, Hessian: true})
		linalg.MirrorLower(full.Hessian)
		for groupCount := 1; groupCount <= 4; groupCount++ {
			space, fromRows := buildGroupedSystem(problem, groupCount)
			directions := mat.NewDense(fixture.Net.CountWeights(), space.dimension, nil)
			space.visitComponents(func(j, i int, step float64) { directions.Set(i, j, step) })
			var expected mat.Dense
			expected.Product(directions.T(), naive, directions)
			derived := space.projectHessian(full.Hessian)
			for i := range space.dimension {
				for j := range i + 1 {
					evaluatortest.AssertNear(t, "eq. 9", fromRows.GetElement(i, j), expected.At(i, j), 1e-7)
					evaluatortest.AssertNear(t, "eq. 15 and 16", derived.GetElement(i, j), fromRows.GetElement(i, j), 1e-12)
				}
			}
		}
	})
}

func TestWeightsAreGroupedByCurvature(t *testing.T) {
	shape := network.Shape{Inputs: 4, Hidden: []int{1}, Outputs: 1}
	space := newGroupedSubspace(evaluator.Info{}, shape, 2, []float64{1, 3, 2, 4, 2}, []float64{0.2, 9, 0.1, 5, 0.3})
	first, second := space.directions[0], space.directions[1]
	if !slices.Equal(first.Inputs, []int32{1, 3}) || !slices.Equal(second.Inputs, []int32{4, 0, 2}) {
		t.Fatal(space.directions)
	}
	evaluatortest.AssertNear(t, "step", first.Steps[0], 0.6, 1e-15)
	evaluatortest.AssertNear(t, "step", second.Steps[1], 1.0/3, 1e-15)
}

func TestAdaptMOLFLemmasHold(t *testing.T) {
	const damping = 1e-6
	rapid.Check(t, func(t *rapid.T) {
		shape := network.Shape{
			Inputs: 7, Hidden: []int{rapid.IntRange(1, 4).Draw(t, "units")},
			Outputs: rapid.IntRange(1, 3).Draw(t, "outputs"), Activation: network.Logistic,
		}
		problem := newTestProblem(t, evaluatortest.New(evaluatortest.Kind{Shape: shape, RowCount: 100}, rapid.Uint64().Draw(t, "seed")))
		solveInSubspace := func(space subspace) []float64 {
			var s newtonSystem
			s.assemble(problem, space, problem.buildHessianRequest(space, false, false))
			s.factorize(problem, damping, 0, nil)
			return s.solveStep(problem, problem.computeNegativeGradient())
		}
		// Lemma 1: splitting the groups never raises the model's minimum, E − Gᵀd.
		var steps [][]float64
		for i, groupCount := range []int{1, 2, 4, 8} {
			space, _ := buildGroupedSystem(problem, groupCount)
			steps = append(steps, solveInSubspace(space))
			if g := problem.computeNegativeGradient(); i > 0 && kernel.Dot(g, steps[i]) < kernel.Dot(g, steps[i-1])*(1-1e-9) {
				t.Fatalf("%d groups predict a smaller reduction than half as many", groupCount)
			}
		}
		// Lemma 2: one group is OWO-MOLF, which moves each unit along its own gradient.
		for i, expected := range solveInSubspace(problem.buildSubspace(1)) {
			evaluatortest.AssertNear(t, "OWO-MOLF's step", steps[0][i], expected, 1e-9)
			if g, first := problem.computeNegativeGradient(), i/8*8; i < shape.CountHiddenWeights() {
				evaluatortest.AssertNear(t, "a unit's direction", expected*g[first], steps[0][first]*g[i], 1e-9)
			}
		}
		// Lemma 3: one weight a group is OWO-Newton.
		for i, expected := range solveInSubspace(newFullSubspace(problem.Info, shape)) {
			evaluatortest.AssertNear(t, "OWO-Newton's step", steps[3][i], expected, 1e-6)
		}
	})
}

func TestFirstAdamUpdateMatchesClosedForm(t *testing.T) {
	// Adam's first update moves every weight by its rate, in the direction of G.
	fixture := evaluatortest.New(evaluatortest.Kind{Shape: evaluatortest.ListKinds()["one output"].Shape, RowCount: 20}, 1)
	problem := newTestProblem(t, fixture)
	NewAdam(1, Schedule{}).TakeStep(problem)
	for i, g := range fixture.ComputeGradient(fixture.Net) {
		evaluatortest.AssertNear(t, "step", problem.Net.Weights[i]-fixture.Net.Weights[i], math.Copysign(adamInitialRate, g), 1e-6)
	}
}
