package suggest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/space"
)

var unitSquare = space.Space{{Low: 0, High: 1}, {Low: 0, High: 1}}

func square(v float64) float64 { return v * v }

// computeBowl has its minimum, 0, at (0.3, 0.6).
func computeBowl(x []float64) float64 { return 1 - math.Exp(-4*square(x[0]-0.3)-6*square(x[1]-0.6)) }

// experiment gives the targets of a run. A first target of NaN is a failure.
type experiment func(x []float64) []float64

func runBowl(x []float64) []float64 { return []float64{computeBowl(x)} }

func (p *Problem) addRuns(run experiment, points [][]float64) {
	for _, x := range points {
		targets := run(x)
		p.Runs, p.TargetCount = append(p.Runs, Run{x, targets, math.IsNaN(targets[0])}), len(targets)
	}
}

func suggestPoints(t *testing.T, p *Problem, count int) [][]float64 {
	t.Helper()
	result, err := ChooseRuns(t.Context(), *p, count)
	if err != nil {
		t.Fatal(err)
	}
	return result.Points
}

// runBatches runs a first design of 10 points, and then batches.
func (p *Problem) runBatches(t *testing.T, run experiment, batchCount, batchSize int) {
	t.Helper()
	p.addRuns(run, suggestPoints(t, p, 10))
	for range batchCount {
		p.addRuns(run, suggestPoints(t, p, batchSize))
	}
}

// findBest returns the least value of score over the runs.
func (p *Problem) findBest(score func(Run) float64) float64 {
	best := math.Inf(1)
	for _, run := range p.Runs {
		if !run.HasFailed {
			best = min(best, score(run))
		}
	}
	return best
}

func TestBatchesApproachOptimum(t *testing.T) {
	for _, sign := range []float64{1, -1} {
		p := Problem{Space: unitSquare, Objective: &Goal{Sign: sign}}
		p.runBatches(t, func(x []float64) []float64 { return []float64{1e6 + sign*1e-3*computeBowl(x)} }, 4, 3)
		if regret := p.findBest(func(r Run) float64 { return computeBowl(r.Point) }); regret > 1e-3 {
			t.Errorf("sign %g: the regret is %g, expected at most 0.001", sign, regret)
		}
	}
}

func TestNoiseDoesNotHideOptimum(t *testing.T) {
	p, random := Problem{Space: unitSquare, Objective: &Goal{Sign: 1}}, rand.New(rand.NewPCG(1, 2))
	p.runBatches(t, func(x []float64) []float64 { return []float64{computeBowl(x) + 0.05*random.NormFloat64()} }, 5, 3)
	if regret := p.findBest(func(r Run) float64 { return computeBowl(r.Point) }); regret > 0.02 {
		t.Errorf("the regret is %g, expected at most 0.02", regret)
	}
}

func TestMixedInputsReachOptimum(t *testing.T) {
	s := space.Space{{Low: 1e-4, High: 1, IsLog: true}, {Low: 0, High: 20, Step: 1}, space.NewList([]float64{0, 1, 2}, true)}
	p := Problem{Space: s, Objective: &Goal{Sign: 1}}
	p.runBatches(t, func(x []float64) []float64 {
		return []float64{square(math.Log10(x[0])+2.5) + square(x[1]-13)/20 + []float64{1, 0, 2}[int(x[2])]}
	}, 8, 2)
	if regret := p.findBest(func(r Run) float64 { return r.Targets[0] }); regret > 0.01 {
		t.Errorf("the regret is %g, expected at most 0.01", regret)
	}
}

func TestConstrainedOptimumIsFoundWithoutFeasibleStart(t *testing.T) {
	// The feasible region is a disc of radius 0.1 around (0.6, 0.7).
	p := Problem{Space: unitSquare, Objective: &Goal{Sign: 1}, Constraints: []Goal{{Target: 1, Sign: -1, Limit: -0.01}}}
	p.runBatches(t, func(x []float64) []float64 { return []float64{x[0] + x[1], -square(x[0]-0.6) - square(x[1]-0.7)} }, 10, 1)
	best := p.findBest(func(r Run) float64 {
		if r.Targets[1] < -0.01 {
			return math.Inf(1)
		}
		return r.Targets[0]
	})
	if expected := 1.3 - 0.1*math.Sqrt2; best > expected+0.003 {
		t.Errorf("the best feasible result is %g, expected %g", best, expected)
	}
}

func TestRunsKeepAwayFromFailures(t *testing.T) {
	// The objective falls towards the region that fails.
	p := Problem{Space: unitSquare, Objective: &Goal{Sign: 1}}
	p.runBatches(t, func(x []float64) []float64 {
		if x[0] > 0.7 {
			return []float64{math.NaN()}
		}
		return []float64{square(x[1]-0.5) - x[0]}
	}, 12, 1)
	failureCount := 0
	for i, run := range p.Runs[10:] {
		if run.HasFailed {
			failureCount++
		}
		for _, earlier := range p.Runs[:10+i] {
			if distance := floats.Distance(run.Point, earlier.Point, 2); earlier.HasFailed && distance < failedSeparation {
				t.Errorf("%v is %g from the failed run %v", run.Point, distance, earlier.Point)
			}
		}
	}
	if best := p.findBest(func(r Run) float64 { return r.Targets[0] }); failureCount > 4 || best > -0.6 {
		t.Errorf("%d of 12 runs failed and the best result is %g, expected at most 4 and -0.6", failureCount, best)
	}
}

func TestPendingRunsAreNotRepeated(t *testing.T) {
	for _, objective := range []*Goal{nil, {Sign: 1}} {
		p := Problem{Space: unitSquare, Objective: objective}
		p.runBatches(t, runBowl, 0, 0)
		for range 3 {
			for _, x := range suggestPoints(t, &p, 2) {
				for _, pending := range p.Runs[10:] {
					if distance := floats.Distance(x, pending.Point, 2); distance < pendingSeparation {
						t.Errorf("%v is %g from the pending run %v", x, distance, pending.Point)
					}
				}
				p.Runs = append(p.Runs, Run{Point: x, Targets: []float64{math.NaN()}})
			}
		}
	}
}

func TestDiscreteSpaceIsExhaustedWithoutRepeats(t *testing.T) {
	p := Problem{Space: space.Space{{Low: 0, High: 6, Step: 1}, space.NewList([]float64{0, 1, 2}, true)}, Objective: &Goal{Sign: 1}}
	p.runBatches(t, func(x []float64) []float64 { return []float64{math.Log(x[0]-0.5) + x[1]} }, 4, 4)
	isUsed := map[string]bool{}
	for _, run := range p.Runs {
		isUsed[fmt.Sprint(run.Point)] = true
	}
	if len(p.Runs) != 21 || len(isUsed) != 21 {
		t.Errorf("got %d runs at %d points, expected each of 21 once", len(p.Runs), len(isUsed))
	}
}

func TestUncertaintyIsReducedAlongInfluentialInput(t *testing.T) {
	// The runs cover the square's area evenly, except for a strip across the only input that matters.
	p := Problem{Space: unitSquare}
	p.addRuns(func(x []float64) []float64 { return []float64{math.Sin(25 * x[0])} }, slices.DeleteFunc(
		unitSquare.GenerateDesign(36, rand.New(rand.NewPCG(1, 2))), func(x []float64) bool { return x[0] > 0.55 && x[0] < 0.85 || x[0] < 0.4 && x[1] > 0.5 && x[0] > 0.3 }))
	if x := suggestPoints(t, &p, 1)[0]; x[0] < 0.6 || x[0] > 0.8 {
		t.Errorf("got %v, expected a first coordinate near 0.7", x)
	}
}

func TestFixedInputStillInformsModel(t *testing.T) {
	// The best value of the first input equals the second.
	p := Problem{Space: unitSquare, Objective: &Goal{Sign: 1}}
	p.addRuns(func(x []float64) []float64 { return []float64{square(x[0]-x[1]) + x[1]} }, suggestPoints(t, &p, 20))
	p.Space = space.Space{{Low: 0, High: 1}, {Low: 0.8, High: 0.8}}
	if x := suggestPoints(t, &p, 1)[0]; math.Abs(x[0]-0.8) > 0.05 || x[1] != 0.8 {
		t.Errorf("got %v, expected about (0.8, 0.8)", x)
	}
}

func TestResultIsIndependentOfThreadCount(t *testing.T) {
	pool := parallel.NewPool(3)
	defer pool.Close()
	for _, objective := range []*Goal{nil, {Sign: 1}} {
		serial, threaded := Problem{Space: unitSquare, Objective: objective}, Problem{Space: unitSquare, Objective: objective, Pool: pool}
		serial.runBatches(t, runBowl, 1, 2)
		if threaded.runBatches(t, runBowl, 1, 2); !reflect.DeepEqual(serial.Runs, threaded.Runs) {
			t.Errorf("got %v on 3 threads, expected %v", threaded.Runs, serial.Runs)
		}
	}
}

func TestNormalTailsMatchQuadrature(t *testing.T) {
	for _, z := range []float64{3, 0, -2, -19, -21, -60} {
		// With t = z − s, φ(t) = φ(z)·exp(z·s − s²/2).
		integrate := func(power float64) float64 {
			return computeLogDensity(z) + math.Log(quad.Fixed(func(s float64) float64 { return math.Pow(s, power) * math.Exp(z*s-s*s/2) }, 0, 15, 400, nil, 0))
		}
		if got, expected := []float64{computeLogCDF(z), computeLogImprovement(z)}, []float64{integrate(0), integrate(1)}; floats.Distance(got, expected, 2) > 2e-4 {
			t.Errorf("z = %g: got %v, expected %v", z, got, expected)
		}
	}
}
