package solve

import (
	"slices"

	"github.com/molf-nn/molf/internal/space"
)

const (
	// maxMoveCount bounds the moves of one neighbourhood search.
	maxMoveCount = 50
	// reoptimizedCount is the number of neighbours whose continuous variables are optimised again before a search ends.
	reoptimizedCount = 6
	// maxPairedMoves is the most single moves that are also combined in pairs.
	maxPairedMoves = 32
)

// worker runs local searches on one thread.
type worker struct {
	space         space.Space
	function      Function
	quantityCount int
	// The indices of the continuous variables, and of those and the ordered discrete ones.
	continuous, ordered []int
}

func (w *worker) evaluatePoint(x []float64) point {
	values := make([]float64, w.quantityCount)
	w.function(values, nil, x)
	return point{x, values}
}

// solveRelaxed solves for the ordered variables as if they were continuous, rounds the discrete ones, and solves for the rest again.
func (w *worker) solveRelaxed(s *subproblem, start point, a accuracy) point {
	if len(s.weights) == 0 { // keeping the start's discrete values finds more solutions
		if p := w.solveContinuous(s, start, w.continuous, a); s.isFeasible(p) || len(w.ordered) == len(w.continuous) {
			return p
		}
	}
	relaxed := w.solveContinuous(s, start, w.ordered, a)
	if len(w.ordered) == len(w.continuous) {
		return relaxed
	}
	x := slices.Clone(relaxed.x)
	for _, k := range w.ordered {
		x[k] = w.space[k].RoundValue(x[k])
	}
	return slices.MinFunc([]point{w.solveContinuous(s, w.evaluatePoint(x), w.continuous, a), start}, s.comparePoints)
}

// refinePoint solves for the continuous variables accurately, and moves to better values of the discrete ones while there are any.
func (w *worker) refinePoint(s *subproblem, current point, a accuracy) point {
	current = w.solveContinuous(s, current, w.continuous, a)
	for range maxMoveCount {
		neighbours := s.sortByMerit(w.listNeighbours(current))
		if len(neighbours) == 0 {
			break
		}
		best := slices.MinFunc(neighbours, s.comparePoints)
		for i := 0; i < min(reoptimizedCount, len(neighbours)) && !s.isClearlyBetter(best, current); i++ {
			best = w.solveContinuous(s, neighbours[i], w.continuous, coarseAccuracy)
		}
		if !s.isClearlyBetter(best, current) {
			break
		}
		current = w.solveContinuous(s, best, w.continuous, a)
	}
	return current
}

// listNeighbours returns the points that differ in one discrete variable. Without continuous variables
// it adds those that differ in two, since only such a move can follow an active constraint.
func (w *worker) listNeighbours(p point) (neighbours []point) {
	type move struct {
		index int
		value float64
	}
	var moves []move
	for k := range w.space {
		for _, value := range w.space[k].ListNeighbours(p.x[k]) {
			moves = append(moves, move{k, value})
		}
	}
	addNeighbour := func(first, second move) {
		x := slices.Clone(p.x)
		x[first.index], x[second.index] = first.value, second.value
		neighbours = append(neighbours, w.evaluatePoint(x))
	}
	for i, first := range moves {
		addNeighbour(first, first)
		for _, second := range moves[:i] {
			if len(w.continuous) == 0 && len(moves) <= maxPairedMoves && first.index != second.index {
				addNeighbour(first, second)
			}
		}
	}
	return neighbours
}
