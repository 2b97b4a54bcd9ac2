package solve

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/space"
)

type formula = func(x []float64) float64

// newProblem returns a problem whose derivatives are central differences.
func newProblem(s space.Space, objectiveCount int, constraints []Constraint, formulas ...formula) Problem {
	function := func(values, jacobian, x []float64) {
		const step = 1e-6
		shifted := slices.Clone(x)
		for q, f := range formulas {
			values[q] = f(x)
			for k := 0; jacobian != nil && k < len(x); k++ {
				shifted[k] = x[k] + step
				above := f(shifted)
				shifted[k] = x[k] - step
				jacobian[q*len(x)+k], shifted[k] = (above-f(shifted))/(2*step), x[k]
			}
		}
	}
	return Problem{s, func() Function { return function }, len(formulas), objectiveCount, constraints, 1}
}

func newBox(count int, low, high float64) space.Space {
	return slices.Repeat(space.Space{{Low: low, High: high}}, count)
}

func solveProblem(t *testing.T, problem Problem, options Options) *Result {
	t.Helper()
	result, err := Solve(t.Context(), problem, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func square(v float64) float64 { return v * v }

func computeHimmelblau(x []float64) float64 {
	return square(x[0]*x[0]+x[1]-11) + square(x[0]+x[1]*x[1]-7)
}

func computeSquaredNorm(x []float64) float64 { return floats.Dot(x, x) }

func TestOptimaMatchAnalyticValues(t *testing.T) {
	integer := space.Variable{Low: 0, High: 100, Step: 1}
	for _, c := range []struct {
		name     string
		problem  Problem
		expected []float64
	}{
		{"Rosenbrock in 10 variables", newProblem(newBox(10, -2, 2), 1, nil, func(x []float64) (sum float64) {
			for k := range 9 {
				sum += 100*square(x[k+1]-x[k]*x[k]) + square(1-x[k])
			}
			return sum
		}), slices.Repeat([]float64{1}, 10)},
		{"Rastrigin", newProblem(newBox(2, -4, 5), 1, nil, func(x []float64) float64 {
			return computeSquaredNorm(x) - 10*math.Cos(2*math.Pi*x[0]) - 10*math.Cos(2*math.Pi*x[1])
		}), []float64{0, 0}},
		{"Hock-Schittkowski 71", newProblem(newBox(4, 1, 5), 1, []Constraint{{1, -25, false}, {2, 40, true}},
			func(x []float64) float64 { return x[0]*x[3]*(x[0]+x[1]+x[2]) + x[2] },
			func(x []float64) float64 { return -floats.Prod(x) }, computeSquaredNorm,
		), []float64{1, 4.7429996, 3.8211500, 1.3794083}},
		{"a thin feasible crescent (g06)", newProblem(space.Space{{Low: 13, High: 100}, {Low: 0, High: 100}}, 1, []Constraint{{1, -100, false}, {2, 82.81, false}},
			func(x []float64) float64 { return square(x[0]-10)*(x[0]-10) + square(x[1]-20)*(x[1]-20) },
			func(x []float64) float64 { return -square(x[0]-5) - square(x[1]-5) },
			func(x []float64) float64 { return square(x[0]-6) + square(x[1]-5) },
		), []float64{14.095, 0.8429608}},
		{"a linear objective on a ball", newProblem(newBox(9, -1, 1), 1, []Constraint{{1, 1, false}}, floats.Sum, computeSquaredNorm), slices.Repeat([]float64{-1.0 / 3}, 9)},
		{"kinks", newProblem(newBox(5, -1, 1), 1, nil, func(x []float64) (sum float64) {
			for k := range 4 {
				sum += 3 * math.Abs(x[k+1]-x[k])
			}
			return sum + math.Abs(x[0]-0.3)
		}), slices.Repeat([]float64{0.3}, 5)},
		{"a logarithmic range", newProblem(space.Space{{Low: 1e-3, High: 1e3, IsLog: true}}, 1, nil, func(x []float64) float64 { return square(math.Log(x[0] / 0.02)) }), []float64{0.02}},
		{"integers whose relaxation rounds to an infeasible point", newProblem(space.Space{integer, integer, integer}, 1, []Constraint{{1, 250, false}},
			func(x []float64) float64 { return square(x[0]-60) + square(x[1]-60) + square(x[2]-60) },
			func(x []float64) float64 { return x[0] + 2*x[1] + 3*x[2] },
		), []float64{52, 45, 36}},
		{"a category that moves the optimum", newProblem(space.Space{{Low: -5, High: 5}, integer, space.NewList([]float64{0, 1, 2, 3, 4, 5, 6}, true), {Low: 2, High: 2}}, 1, nil,
			func(x []float64) float64 {
				return 10*square(x[0]-x[2]/2) + square(x[1]-10*x[2]-0.3) + math.Cos(x[2]) + x[3]
			},
		), []float64{1.5, 30, 3, 2}},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(3) {
				if result := solveProblem(t, c.problem, Options{Seed: seed}); !result.IsFeasible || floats.Distance(result.Points[0], c.expected, 2) > 2e-4 {
					t.Errorf("seed %d: got %v, feasible %t; expected %v", seed, result.Points[0], result.IsFeasible, c.expected)
				}
			}
		})
	}
}

func TestEachLocalOptimumIsListedOnce(t *testing.T) {
	// The third variable has no effect.
	result := solveProblem(t, newProblem(newBox(3, -5, 5), 1, nil, computeHimmelblau), Options{MaxSolutionCount: 10})
	if len(result.Points) != 4 || slices.ContainsFunc(result.Points, func(x []float64) bool { return computeHimmelblau(x) > 1e-6 }) {
		t.Errorf("got %v, expected the 4 zeros of Himmelblau's function", result.Points)
	}
}

func TestInverseFindsEveryRoot(t *testing.T) {
	result := solveProblem(t, newProblem(newBox(1, 0.1, 40.5), 0, []Constraint{{0, 0, true}}, func(x []float64) float64 { return math.Sin(math.Pi * x[0]) }), Options{})
	if len(result.Points) != 40 || result.IsContinuum {
		t.Fatalf("got %d roots, continuum %t; expected 40 isolated ones", len(result.Points), result.IsContinuum)
	}
	for i, x := range result.Points {
		if math.Abs(x[0]-float64(i+1)) > 1e-9 {
			t.Errorf("root %d is %v, expected %d", i, x, i+1)
		}
	}
	for name, c := range map[string]struct {
		problem Problem
		count   int
	}{
		"the stationary points of Himmelblau's function": {newProblem(newBox(2, -5, 5), 0, []Constraint{{0, 0, true}, {1, 0, true}},
			func(x []float64) float64 { return 2*x[0]*(x[0]*x[0]+x[1]-11) + x[0] + x[1]*x[1] - 7 },
			func(x []float64) float64 { return x[0]*x[0] + x[1] - 11 + 2*x[1]*(x[0]+x[1]*x[1]-7) }), 9},
		"a double root":        {newProblem(newBox(1, -1, 2), 0, []Constraint{{0, 0, true}}, computeSquaredNorm), 1},
		"two close roots":      {newProblem(newBox(1, -1, 2), 0, []Constraint{{0, 1e-4, true}}, computeSquaredNorm), 2},
		"a root on a bound":    {newProblem(newBox(1, -1, 2), 0, []Constraint{{0, 4, true}}, computeSquaredNorm), 1},
		"two for each integer": {newProblem(space.Space{{Low: -6, High: 6}, {Low: -20, High: 20, Step: 1}}, 0, []Constraint{{0, 30, true}}, computeSquaredNorm), 22},
		"a lattice":            {newProblem(slices.Repeat(space.Space{{Low: -20, High: 20, Step: 1}}, 2), 0, []Constraint{{0, 25, true}}, computeSquaredNorm), 12},
	} {
		if result := solveProblem(t, c.problem, Options{}); len(result.Points) != c.count || result.IsContinuum || !result.IsFeasible {
			t.Errorf("%s: got %+v, expected %d isolated solutions", name, result, c.count)
		}
	}
}

func TestContinuumIsCoveredEvenly(t *testing.T) {
	result := solveProblem(t, newProblem(newBox(2, -2, 2), 0, []Constraint{{0, 1, true}}, computeSquaredNorm), Options{})
	var angles []float64
	for _, x := range result.Points {
		if angles = append(angles, math.Atan2(x[1], x[0])); math.Abs(computeSquaredNorm(x)-1) > 1e-9 {
			t.Errorf("%v is not on the unit circle", x)
		}
	}
	if !result.IsContinuum || len(angles) != continuumCount {
		t.Fatalf("got %d points, continuum %t; expected %d of a continuum", len(angles), result.IsContinuum, continuumCount)
	}
	slices.Sort(angles)
	for i, angle := range append(angles[1:], angles[0]+2*math.Pi) {
		if gap := angle - angles[i]; gap > 4*math.Pi/continuumCount {
			t.Errorf("a gap has the angle %g, expected at most twice the mean", gap)
		}
	}
}

func TestInfeasibleProblemGivesNearestPoint(t *testing.T) {
	shifted := func(x []float64) float64 { return square(x[0]-0.3) + square(x[1]-3) }
	for objectiveCount := range 3 {
		first, second := func(x []float64) float64 { return x[0] }, func(x []float64) float64 { return x[1] }
		result := solveProblem(t, newProblem(newBox(2, -1, 1), objectiveCount, []Constraint{{2, 1, objectiveCount == 0}}, first, second, shifted), Options{})
		if result.IsFeasible || len(result.Points) != 1 || floats.Distance(result.Points[0], []float64{0.3, 1}, 2) > 1e-4 {
			t.Errorf("%d objectives: got %+v, expected only the infeasible point (0.3, 1)", objectiveCount, result)
		}
	}
}

// The problems of Zitzler, Deb and Thiele (2000) are efficient where all but the first variable are 0.
func TestParetoFrontsMatchAnalyticOnes(t *testing.T) {
	for name, c := range map[string]struct {
		shape func(ratio, first float64) float64
		// efficient lists the ranges of the first variable on the front.
		efficient [][2]float64
	}{
		"convex":  {func(ratio, _ float64) float64 { return square(1 - ratio) }, [][2]float64{{0, 1}}},
		"concave": {func(ratio, _ float64) float64 { return 1 - ratio*ratio }, [][2]float64{{0, 1}}},
		"disconnected": {
			func(ratio, first float64) float64 {
				return 1 - math.Sqrt(math.Abs(ratio)) - ratio*math.Sin(10*math.Pi*first)
			},
			[][2]float64{{0, 0.0831}, {0.1822, 0.2578}, {0.4093, 0.4539}, {0.6183, 0.6526}, {0.8233, 0.8519}},
		},
	} {
		second := func(x []float64) float64 {
			g := 1 + 3*floats.Sum(x[1:])
			return g * c.shape(x[0]/g, x[0])
		}
		points := solveProblem(t, newProblem(newBox(4, 0, 1), 2, nil, func(x []float64) float64 { return x[0] }, second), Options{}).Points
		isCovered := make([]bool, len(c.efficient))
		for i, x := range points {
			piece := slices.IndexFunc(c.efficient, func(r [2]float64) bool { return x[0] >= r[0] && x[0] <= r[1] })
			if piece < 0 || floats.Sum(x[1:]) > 1e-6 || i > 0 && x[0] <= points[i-1][0] {
				t.Fatalf("%s: point %d, %v, is not efficient or is out of order", name, i, x)
			}
			if isCovered[piece] = true; len(c.efficient) == 1 && i > 0 && x[0]-points[i-1][0] > 0.1 {
				t.Errorf("%s: there is no point between %g and %g", name, points[i-1][0], x[0])
			}
		}
		if len(points) != frontCount || slices.Contains(isCovered, false) {
			t.Errorf("%s: got %d points, which cover the pieces %v; expected %d on all", name, len(points), isCovered, frontCount)
		}
	}
}

func TestDiscreteFrontMatchesEnumeration(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var costs [2][300]float64
	for i := range 300 {
		costs[0][i], costs[1][i] = random.Float64(), random.Float64()
	}
	var expected []float64
	for i := range 300 {
		isDominated := false
		for j := range 300 {
			isDominated = isDominated || costs[0][j] < costs[0][i] && costs[1][j] < costs[1][i]
		}
		if !isDominated {
			expected = append(expected, float64(i))
		}
	}
	problem := newProblem(space.Space{{Low: 0, High: 299, Step: 1}}, 2, nil,
		func(x []float64) float64 { return costs[0][int(x[0])] }, func(x []float64) float64 { return costs[1][int(x[0])] })
	if got := slices.Sorted(slices.Values(slices.Concat(solveProblem(t, problem, Options{}).Points...))); !slices.Equal(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func TestResultIsIndependentOfThreadCount(t *testing.T) {
	pool := parallel.NewPool(3)
	defer pool.Close()
	problem := newProblem(newBox(2, -5, 5), 2, nil, computeHimmelblau, computeSquaredNorm)
	if serial, threaded := solveProblem(t, problem, Options{}), solveProblem(t, problem, Options{Pool: pool}); !reflect.DeepEqual(serial, threaded) {
		t.Errorf("got %v on 3 threads, expected %v", threaded, serial)
	}
}

func TestCanceledSearchReturnsContextError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Solve(ctx, newProblem(newBox(2, -5, 5), 1, nil, computeHimmelblau), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, expected context.Canceled", err)
	}
}
