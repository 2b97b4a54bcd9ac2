package solve

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/space"
)

// Options controls the search. A zero count selects its default.
type Options struct {
	MaxSolutionCount int
	StartCount       int
	Seed             uint64
	Pool             *parallel.Pool
}

// Result holds the solutions, the best first.
type Result struct {
	Points [][]float64
	// IsFeasible is false if no point satisfies the constraints. Points then holds the one of least violation.
	IsFeasible bool
	// IsContinuum reports that the solutions of a problem without objectives are not isolated.
	IsContinuum bool
	// OmittedCount is the number of isolated solutions beyond MaxSolutionCount.
	OmittedCount int
}

const (
	// The default numbers of starts. They apply up to fullSearchCost, and fall in proportion to the cost, down to minSearchFraction.
	optimumStartCount = 64
	inverseStartCount = 256
	fullSearchCost    = 200_000
	minSearchFraction = 0.125
	samplesPerStart   = 32
	// A discrete space is enumerated if that takes at most these multiplications and points.
	maxEnumerationCost  = 4e9
	maxEnumerationCount = 50_000

	// The default numbers of rows.
	optimumCount   = 5
	continuumCount = 20
	frontCount     = 25
	isolatedCount  = 1000

	// Solutions are distinct from these distances in unit coordinates.
	rootSeparation    = 1e-3
	optimumSeparation = 0.02
)

// search is the state that all subproblems share.
type search struct {
	Options
	ctx          context.Context
	space        space.Space
	workers      []*worker
	samples      []point // in random order
	isExhaustive bool    // samples holds every point
	constraints  []Constraint
}

// Solve returns the local minima of one objective, the Pareto front of two, or the feasible points if there is none.
// The result does not depend on the thread count.
func Solve(ctx context.Context, problem Problem, options Options) (*Result, error) {
	s := newSearch(ctx, problem, options)
	var result Result
	var points []point
	switch problem.ObjectiveCount {
	case 0:
		points = s.findFeasiblePoints(&result)
	case 1:
		points = s.findMinima(&subproblem{[]float64{1}, s.constraints}, cmp.Or(s.MaxSolutionCount, optimumCount))
	default:
		points = s.traceFront(cmp.Or(s.MaxSolutionCount, frontCount))
	}
	result.IsFeasible = (&subproblem{constraints: s.constraints}).isFeasible(points[0])
	for _, p := range points {
		result.Points = append(result.Points, p.x)
	}
	return &result, ctx.Err()
}

// newSearch samples the space, and scales each quantity by its standard deviation.
func newSearch(ctx context.Context, problem Problem, options Options) *search {
	s := &search{Options: options, ctx: ctx, space: problem.Space}
	scales := slices.Repeat([]float64{1}, problem.QuantityCount)
	for range s.Pool.CountThreads() {
		s.workers = append(s.workers, &worker{
			s.space, scaleFunction(problem.NewFunction(), scales), problem.QuantityCount,
			s.space.ListIndices((*space.Variable).IsContinuous),
			s.space.ListIndices(func(v *space.Variable) bool { return !v.IsFixed() && !v.IsCategorical }),
		})
	}
	fraction := min(max(fullSearchCost/float64(problem.Cost), minSearchFraction), 1)
	sampleCount := max(int(fraction*optimumStartCount), s.StartCount) * samplesPerStart
	if problem.ObjectiveCount == 0 {
		s.StartCount = cmp.Or(s.StartCount, int(fraction*inverseStartCount))
	}
	s.StartCount = cmp.Or(s.StartCount, int(fraction*optimumStartCount))
	if count := s.space.CountPoints(); count <= max(min(maxEnumerationCount, maxEnumerationCost/float64(problem.Cost)), float64(sampleCount)) {
		sampleCount, s.isExhaustive = int(count), true
	}
	xs := s.space.SamplePoints(sampleCount, rand.New(rand.NewPCG(s.Seed, 0)))
	s.samples = make([]point, len(xs))
	s.Pool.RunTasks(len(xs), func(thread, i int) { s.samples[i] = s.workers[thread].evaluatePoint(xs[i]) })
	column := make([]float64, len(xs))
	for q := range scales {
		const minStdDev = 1e-3 // keeps the tolerances above the rounding errors
		for i, p := range s.samples {
			column[i] = p.values[q]
		}
		scales[q] = 1 / max(stat.PopStdDev(column, nil), minStdDev)
		for _, p := range s.samples {
			p.values[q] *= scales[q]
		}
	}
	for _, c := range problem.Constraints {
		c.Limit *= scales[c.Quantity]
		s.constraints = append(s.constraints, c)
	}
	return s
}

func scaleFunction(function Function, scales []float64) Function {
	return func(values, jacobian, x []float64) {
		function(values, jacobian, x)
		for q := range values {
			values[q] *= scales[q]
		}
		for i := range jacobian {
			jacobian[i] *= scales[i/len(x)]
		}
	}
}

// improvePoints applies a local search to each point in parallel, and returns the results, the best first.
func (s *search) improvePoints(sub *subproblem, points []point, improve func(*worker, *subproblem, point, accuracy) point, a accuracy) []point {
	results := slices.Clone(points)
	if !s.isExhaustive {
		s.Pool.RunTasks(len(points), func(thread, i int) {
			if s.ctx.Err() == nil {
				results[i] = improve(s.workers[thread], sub, points[i], a)
			}
		})
	}
	slices.SortStableFunc(results, sub.comparePoints)
	return results
}

// selectStarts returns about count samples. Three quarters are the best that are not near a better one, and the others are random.
func (s *search) selectStarts(sub *subproblem, count int) []point {
	if s.isExhaustive {
		return s.samples
	}
	radius := 0.5 * math.Pow(float64(count), -1/float64(s.space.CountFree()))
	return append(s.selectSeparated(sub.sortByMerit(s.samples), radius, count-count/4, nil), s.samples[:count/4]...)
}

// selectSeparated returns the first maxCount points that are at least radius from those before them.
// If isRedundant is not nil, it excludes further points, given an earlier one.
func (s *search) selectSeparated(points []point, radius float64, maxCount int, isRedundant func(earlier, later point) bool) (selected []point) {
	var units [][]float64
	for _, p := range points {
		if len(selected) == maxCount {
			break
		}
		unit := s.space.EncodePoint(p.x)
		if !slices.ContainsFunc(units, func(other []float64) bool { return s.space.ComputeSquaredDistance(unit, other) < radius*radius }) &&
			(isRedundant == nil || !slices.ContainsFunc(selected, func(earlier point) bool { return isRedundant(earlier, p) })) {
			selected, units = append(selected, p), append(units, unit)
		}
	}
	return selected
}

// keepFeasible returns the feasible points of a sorted list, or its first point if there is none.
func (s *subproblem) keepFeasible(points []point) []point {
	if index := slices.IndexFunc(points, func(p point) bool { return !s.isFeasible(p) }); index >= 0 {
		return points[:max(index, 1)]
	}
	return points
}

// findMinima runs a short search from every start, and refines the best distinct results.
func (s *search) findMinima(sub *subproblem, maxCount int) []point {
	points := s.improvePoints(sub, s.selectStarts(sub, s.StartCount), (*worker).solveRelaxed, coarseAccuracy)
	if s.isExhaustive {
		return sub.keepFeasible(points[:min(maxCount, len(points))])
	}
	isSameBasin := func(better, worse point) bool { return s.workers[0].isSameBasin(sub, better, worse) }
	// The basin test can merge results that have not converged, so the best few are kept regardless.
	points = slices.Concat(points[:min(s.StartCount/16, len(points))], s.selectSeparated(points, optimumSeparation, maxCount+s.StartCount/32, isSameBasin))
	points = s.selectSeparated(points, optimumSeparation, len(points), nil)
	points = sub.keepFeasible(s.improvePoints(sub, points, (*worker).refinePoint, fineAccuracy))
	return s.selectSeparated(points, optimumSeparation, maxCount, isSameBasin)
}

// isSameBasin reports whether two minima have the same discrete values, and no worse point separates them.
func (w *worker) isSameBasin(s *subproblem, better, worse point) bool {
	for k := range w.space {
		if !w.space[k].IsContinuous() && !w.space[k].IsFixed() && better.x[k] != worse.x[k] {
			return false
		}
	}
	for _, fraction := range []float64{0.5, 0.2, 0.03, 0.8} {
		x := slices.Clone(worse.x)
		for _, k := range w.continuous {
			x[k] += fraction * (better.x[k] - x[k])
		}
		if s.isClearlyBetter(worse, w.solveContinuous(&subproblem{constraints: s.constraints}, w.evaluatePoint(x), w.continuous, coarseAccuracy)) {
			return false
		}
	}
	return true
}
