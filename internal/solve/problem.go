// Package solve minimises and inverts differentiable functions of continuous and discrete
// variables, by local searches from many starts. See docs/solve.md.
package solve

import (
	"cmp"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/space"
)

// Function sets values to the quantities at x and, unless jacobian is nil, jacobian[q·len(x)+k] to their derivatives.
type Function func(values, jacobian, x []float64)

// Problem minimises the first ObjectiveCount quantities of a function, at most two, subject to constraints.
type Problem struct {
	Space space.Space
	// NewFunction returns the function for one thread. Its quantities vary by about 1 over the whole space.
	NewFunction    func() Function
	QuantityCount  int
	ObjectiveCount int
	Constraints    []Constraint
	// Cost is the number of multiplications in one evaluation with derivatives.
	Cost int
}

// Constraint requires a quantity to be at most Limit, or to equal it.
type Constraint struct {
	Quantity   int
	Limit      float64
	IsEquality bool
}

// Quantities are measured in their standard deviations over the space.
const (
	// feasibilityTolerance is the largest violation of a feasible point.
	feasibilityTolerance = 1e-6
	// inequalityMargin keeps a solution inside its inequalities, despite rounding.
	inequalityMargin = 1e-8
)

// computeResidual returns the signed distance from the constraint's boundary, which is positive outside an inequality.
func (c Constraint) computeResidual(values []float64) float64 {
	if c.IsEquality {
		return values[c.Quantity] - c.Limit
	}
	return values[c.Quantity] - c.Limit + inequalityMargin
}

// clipResidual sets the residual of a satisfied inequality to 0.
func (c Constraint) clipResidual(residual float64) float64 {
	if c.IsEquality {
		return residual
	}
	return max(residual, 0)
}

// point is an evaluated point. It is immutable.
type point struct{ x, values []float64 }

// subproblem minimises a weighted sum of the objectives.
type subproblem struct {
	weights     []float64
	constraints []Constraint
}

func (s *subproblem) computeObjective(values []float64) (sum float64) {
	for q, weight := range s.weights {
		sum += weight * values[q]
	}
	return sum
}

// computeViolation returns the Euclidean norm of the clipped residuals.
func (s *subproblem) computeViolation(values []float64) float64 {
	var sum float64
	for _, c := range s.constraints {
		residual := c.clipResidual(c.computeResidual(values))
		sum += residual * residual
	}
	return math.Sqrt(sum)
}

func (s *subproblem) isFeasible(p point) bool {
	return s.computeViolation(p.values) <= feasibilityTolerance
}

// computeRank returns 0 and the objective for a feasible point, and otherwise 1 and the violation.
func (s *subproblem) computeRank(p point) (class int, value float64) {
	if s.isFeasible(p) {
		return 0, s.computeObjective(p.values)
	}
	return 1, s.computeViolation(p.values)
}

func (s *subproblem) comparePoints(a, b point) int {
	classA, valueA := s.computeRank(a)
	classB, valueB := s.computeRank(b)
	return cmp.Or(cmp.Compare(classA, classB), cmp.Compare(valueA, valueB))
}

// isClearlyBetter reports whether a precedes b by more than the solver's accuracy.
func (s *subproblem) isClearlyBetter(a, b point) bool {
	classA, valueA := s.computeRank(a)
	classB, valueB := s.computeRank(b)
	return classA < classB || classA == classB && valueA < valueB-feasibilityTolerance/10
}

// sortByMerit returns points in increasing order of the objective plus a penalty, which ranks the starts of local searches.
func (s *subproblem) sortByMerit(points []point) []point {
	const penalty = 3
	merits, order := make([]float64, len(points)), make([]int, len(points))
	for i, p := range points {
		merits[i], order[i] = s.computeObjective(p.values)+penalty*s.computeViolation(p.values), i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(merits[a], merits[b]), a-b) })
	return selectItems(points, order)
}

func selectItems[T any](items []T, indices []int) []T {
	selected := make([]T, len(indices))
	for i, index := range indices {
		selected[i] = items[index]
	}
	return selected
}
