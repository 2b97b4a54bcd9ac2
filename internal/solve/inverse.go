package solve

import (
	"cmp"
	"math"
	"slices"
)

// findFeasiblePoints returns the isolated solutions in increasing order, or a spread of the points of a continuum.
func (s *search) findFeasiblePoints(result *Result) []point {
	sub := &subproblem{constraints: s.constraints}
	points := s.improvePoints(sub, s.selectStarts(sub, max(s.StartCount, s.MaxSolutionCount)), (*worker).solveRelaxed, coarseAccuracy)
	if !sub.isFeasible(points[0]) {
		points = s.improvePoints(sub, s.selectSeparated(points, optimumSeparation, optimumCount, nil), (*worker).refinePoint, fineAccuracy)
	}
	if points = sub.keepFeasible(points); !sub.isFeasible(points[0]) {
		return points
	}
	if !s.isExhaustive {
		points = s.selectSeparated(points, rootSeparation, len(points), nil)
	}
	maxCount := cmp.Or(s.MaxSolutionCount, isolatedCount)
	if result.IsContinuum = slices.ContainsFunc(points[:min(len(points), 8)], func(p point) bool { return s.workers[0].isOnContinuum(sub, p) }); result.IsContinuum {
		return s.spreadPoints(points, cmp.Or(s.MaxSolutionCount, continuumCount))
	}
	if len(points) > maxCount {
		result.OmittedCount, points = len(points)-maxCount, s.spreadPoints(points, maxCount)
	}
	slices.SortFunc(points, func(a, b point) int { return slices.Compare(a.x, b.x) })
	return points
}

// isOnContinuum reports whether a displacement of some continuous variable, followed by a projection, gives a nearby distinct solution.
func (w *worker) isOnContinuum(s *subproblem, p point) bool {
	const displacement = 20 * rootSeparation
	unit := w.space.EncodePoint(p.x)
	return slices.ContainsFunc(w.continuous, func(k int) bool {
		x := slices.Clone(p.x)
		x[k] = w.space[k].DecodeValue(unit[k] + math.Copysign(displacement, 0.5-unit[k]))
		moved := w.solveContinuous(s, w.evaluatePoint(x), w.continuous, coarseAccuracy)
		return s.isFeasible(moved) && w.space.ComputeSquaredDistance(unit, w.space.EncodePoint(moved.x)) > 4*rootSeparation*rootSeparation &&
			w.hasSolutionBetween(s, p, moved)
	})
}

// hasSolutionBetween reports whether the midpoint of two solutions projects to a third, which it does not between adjacent isolated ones.
func (w *worker) hasSolutionBetween(s *subproblem, a, b point) bool {
	x := slices.Clone(a.x)
	for _, k := range w.continuous {
		x[k] += (b.x[k] - x[k]) / 2
	}
	middle := w.solveContinuous(s, w.evaluatePoint(x), w.continuous, coarseAccuracy)
	computeDistance := func(p, q point) float64 {
		return w.space.ComputeSquaredDistance(w.space.EncodePoint(p.x), w.space.EncodePoint(q.x))
	}
	return s.isFeasible(middle) && min(computeDistance(a, middle), computeDistance(middle, b)) > computeDistance(a, b)/16
}

// spreadPoints returns the point nearest to the centre of the space, and then each time the one farthest from those before it.
func (s *search) spreadPoints(points []point, count int) []point {
	units, centre := make([][]float64, len(points)), slices.Repeat([]float64{0.5}, len(s.space))
	points = slices.Clone(points)
	slices.SortStableFunc(points, func(a, b point) int {
		return cmp.Compare(s.space.ComputeSquaredDistance(s.space.EncodePoint(a.x), centre), s.space.ComputeSquaredDistance(s.space.EncodePoint(b.x), centre))
	})
	for i, p := range points {
		units[i] = s.space.EncodePoint(p.x)
	}
	return selectItems(points, s.space.SelectFarthest(units, nil, count))
}
