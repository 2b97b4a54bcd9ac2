package method

import (
	"testing"

	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
)

func TestSecantStepsBeatLBFGSAtEqualWork(t *testing.T) {
	const work = 5e8
	fixture := newFixture(30, 12, 1000)
	for i := range fixture.Net.CountHiddenWeights() {
		fixture.Net.Weights[i] /= 5
	}
	computeFinalError := func(m Method) float64 {
		problem := newTestProblem(t, fixture)
		m.InitRun(problem, fixture.Net, true)
		for problem.Spent.Work < work && m.TakeStep(problem) == Moved {
			if problem.Groups != 0 {
				t.Fatalf("Groups = %d, expected no Newton step", problem.Groups)
			}
		}
		return fixture.ComputeError(problem.Net)
	}
	if actual, baseline := computeFinalError(NewPlainProjected()), computeFinalError(new(LBFGS)); actual > baseline/2 {
		t.Fatalf("E = %g, expected under half of L-BFGS's %g", actual, baseline)
	}
}

func TestSecantStepsChangeToNewtonStepsForExactFit(t *testing.T) {
	fixture := newFixture(10, 5, 300)
	for row, x := range fixture.X {
		fixture.T[row] = evaluatortest.PredictRow(fixture.Net, x)
	}
	start := fixture.Net.Clone()
	for i := range start.Weights {
		start.Weights[i] *= 1.2
	}
	problem, m := newTestProblem(t, fixture), NewPlainProjected()
	m.InitRun(problem, start, true)
	if m.TakeStep(problem); problem.Groups != 0 {
		t.Fatalf("Groups = %d after the first iteration, expected secant steps", problem.Groups)
	}
	for range 200 {
		if m.TakeStep(problem) != Moved {
			break
		}
	}
	if e := fixture.ComputeError(problem.Net); e > 1e-22 || problem.Groups == 0 {
		t.Fatalf("E = %g with %d groups, expected at most 1e-22 by Newton steps", e, problem.Groups)
	}
}
