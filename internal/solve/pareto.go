package solve

import (
	"cmp"
	"math"
	"slices"
)

const (
	// secondaryWeight multiplies the other objective, so that no solution is only weakly efficient.
	secondaryWeight = 1e-4
	// minGapFraction is the smallest gap that is divided, relative to the extent of the front.
	minGapFraction = 1e-4
)

// gap is a rectangle of the objective plane that may hold further points of the front. Its corner k has the
// lower value of objective k, and neighbours[k] is the nearest known point on that side.
type gap struct {
	corners    [2][2]float64
	neighbours [2]point
}

// newScalarization returns the subproblem that minimises one of two objectives.
func (s *search) newScalarization(objective int, extra ...Constraint) *subproblem {
	weights := []float64{secondaryWeight, secondaryWeight}
	weights[objective] = 1
	return &subproblem{weights, slices.Concat(s.constraints, extra)}
}

// traceFront returns at most maxCount efficient points, in increasing order of the first objective. It minimises each objective,
// and then repeatedly bisects the largest gap by the ε-constraint method, which also finds concave and disconnected fronts.
func (s *search) traceFront(maxCount int) []point {
	var ends [2]point
	for k := range ends {
		sub := s.newScalarization(k)
		if ends[k] = s.findMinima(sub, 1)[0]; !sub.isFeasible(ends[k]) && k == 0 {
			return ends[:1]
		} else if !sub.isFeasible(ends[k]) {
			ends[k] = ends[0]
		}
	}
	extents := [2]float64{ends[1].values[0] - ends[0].values[0], ends[0].values[1] - ends[1].values[1]}
	front := removeDominated(ends[:])
	if len(front) == 1 {
		return front
	}
	computeSide := func(g gap, k int) float64 { return (g.corners[1-k][k] - g.corners[k][k]) / extents[k] }
	computeSize := func(g gap) float64 { return math.Hypot(computeSide(g, 0), computeSide(g, 1)) }
	gaps := []gap{{[2][2]float64{[2]float64(ends[0].values), [2]float64(ends[1].values)}, ends}}
	for attempt := 0; len(gaps) > 0 && len(front) < maxCount && attempt < 4*maxCount && s.ctx.Err() == nil; attempt++ {
		slices.SortStableFunc(gaps, func(a, b gap) int { return cmp.Compare(computeSize(b), computeSize(a)) })
		g, bounded := gaps[0], 0
		if computeSide(g, 1) > computeSide(g, 0) {
			bounded = 1
		}
		limit := (g.corners[0][bounded] + g.corners[1][bounded]) / 2
		p := s.solveInGap(s.newScalarization(1-bounded, Constraint{Quantity: bounded, Limit: limit}), g)
		front = removeDominated(append(front, p))
		// No efficient point lies between p and the limit.
		below, above := g, g
		below.corners[1-bounded], below.neighbours[1-bounded] = [2]float64(p.values), p
		above.corners[bounded], above.neighbours[bounded] = [2]float64(p.values), p
		above.corners[bounded][bounded] = limit
		gaps = slices.DeleteFunc(append(gaps[1:], below, above), func(g gap) bool {
			return min(computeSide(g, 0), computeSide(g, 1)) < minGapFraction/100 || computeSize(g) < minGapFraction
		})
	}
	return front[:min(len(front), maxCount)]
}

// solveInGap searches from the gap's neighbours, and from the best samples in case another basin is better.
func (s *search) solveInGap(sub *subproblem, g gap) point {
	if s.isExhaustive {
		return slices.MinFunc(s.samples, sub.comparePoints)
	}
	starts := slices.Concat(g.neighbours[:], s.selectStarts(sub, max(s.StartCount/16, 1)))
	best := s.improvePoints(sub, starts, (*worker).solveRelaxed, coarseAccuracy)[:1]
	return s.improvePoints(sub, best, (*worker).refinePoint, mediumAccuracy)[0]
}

// removeDominated returns the points that no other equals or beats in both objectives, in increasing order of the first.
func removeDominated(points []point) (front []point) {
	const tolerance = 10 * feasibilityTolerance
	points = slices.Clone(points)
	slices.SortStableFunc(points, func(a, b point) int { return slices.Compare(a.values[:2], b.values[:2]) })
	for _, p := range points {
		if last := len(front) - 1; last < 0 || p.values[1] < front[last].values[1]-tolerance {
			front = append(front, p)
		}
	}
	return front
}
