package solve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/space"
)

// accuracy limits a local search.
type accuracy struct {
	roundCount, iterationCount int     // of the augmented Lagrangian, and of L-BFGS in each round
	tolerance                  float64 // the least gain of an iteration
}

var (
	coarseAccuracy = accuracy{2, 20, 1e-5}
	mediumAccuracy = accuracy{5, 50, 1e-8}
	fineAccuracy   = accuracy{10, 200, 1e-12}
)

// restriction is a subproblem as a function of the unit coordinates of some variables. The others keep their values.
type restriction struct {
	*subproblem
	space    space.Space
	function Function
	indices  []int
	// keepsBounds stops restoreFeasibility from moving a variable off its bound.
	keepsBounds bool
	// The results of the last call of evaluateAt.
	x, values, rawJacobian []float64
	jacobian               linalg.Dense // with respect to the unit coordinates
}

func (w *worker) newRestriction(s *subproblem, start point, indices []int) (r *restriction, u []float64) {
	quantityCount := len(start.values)
	r = &restriction{
		subproblem: s, space: w.space, function: w.function, indices: indices, x: slices.Clone(start.x), values: make([]float64, quantityCount),
		rawJacobian: make([]float64, quantityCount*len(start.x)), jacobian: linalg.New[float64](quantityCount, len(indices)),
	}
	return r, selectItems(w.space.EncodePoint(start.x), indices)
}

func (r *restriction) evaluateAt(u []float64) {
	for j, k := range r.indices {
		r.x[k] = r.space[k].DecodeValue(u[j])
	}
	r.function(r.values, r.rawJacobian, r.x)
	for j, k := range r.indices {
		derivative := r.space[k].ComputeDerivative(r.x[k])
		for q := range r.values {
			r.jacobian.SetElement(q, j, r.rawJacobian[q*len(r.x)+k]*derivative)
		}
	}
}

func (r *restriction) buildPoint(u []float64) point {
	r.evaluateAt(u)
	return point{slices.Clone(r.x), slices.Clone(r.values)}
}

// newLagrangian returns Σ weights·objectives + ρ/2·Σ clip(residual + λ/ρ)², for the multipliers λ and the penalty ρ.
func (r *restriction) newLagrangian(weights, multipliers []float64, penalty float64) meritFunction {
	return func(gradient, u []float64) (sum float64) {
		r.evaluateAt(u)
		for q, weight := range weights {
			sum += weight * r.values[q]
			floats.AddScaled(gradient, weight, r.jacobian.GetRow(q))
		}
		for i, c := range r.constraints {
			shifted := c.clipResidual(c.computeResidual(r.values) + multipliers[i]/penalty)
			sum += penalty / 2 * shifted * shifted
			floats.AddScaled(gradient, penalty*shifted, r.jacobian.GetRow(c.Quantity))
		}
		return sum
	}
}

// solveContinuous returns a local solution over the indexed variables, as if they were continuous, or else a local minimum of the violation.
func (w *worker) solveContinuous(s *subproblem, start point, indices []int, a accuracy) point {
	if len(indices) == 0 {
		return start
	}
	r, u := w.newRestriction(s, start, indices)
	u = r.restoreFeasibility(u)
	restored := r.buildPoint(u)
	if !s.isFeasible(restored) { // Gauss-Newton steps converge slowly to a nonzero residual
		u = r.restoreFeasibility(minimizeInCube(r.newLagrangian(nil, make([]float64, len(s.constraints)), 1), u, a.iterationCount, a.tolerance*a.tolerance))
		restored = r.buildPoint(u)
	}
	if len(s.weights) == 0 || !s.isFeasible(restored) {
		return restored
	}
	u = r.minimizeLagrangian(u, a)
	for _, r.keepsBounds = range []bool{true, false} {
		u = r.restoreFeasibility(u)
	}
	return slices.MinFunc([]point{r.buildPoint(u), restored}, s.comparePoints)
}

// minimizeLagrangian runs the method of multipliers.
func (r *restriction) minimizeLagrangian(u []float64, a accuracy) []float64 {
	multipliers, penalty, previousError := make([]float64, len(r.constraints)), 20.0, math.Inf(1)
	for range a.roundCount {
		u = minimizeInCube(r.newLagrangian(r.weights, multipliers, penalty), u, a.iterationCount, a.tolerance)
		r.evaluateAt(u)
		var constraintError float64 // of feasibility and complementarity
		for i, c := range r.constraints {
			next := c.clipResidual(multipliers[i] + penalty*c.computeResidual(r.values))
			constraintError, multipliers[i] = max(constraintError, math.Abs(next-multipliers[i])/penalty), next
		}
		if constraintError*constraintError <= a.tolerance {
			break
		}
		if constraintError > previousError/4 {
			penalty *= 10
		}
		previousError = constraintError
	}
	return u
}

// restoreFeasibility lowers the violation by Levenberg-Marquardt steps of minimum norm, −Jᵀ·(J·Jᵀ + μ·I)⁻¹·r,
// where r holds the residuals of the active constraints.
func (r *restriction) restoreFeasibility(u []float64) []float64 {
	const maxIterations, maxRejections, residualGoal, minGain = 60, 8, 1e-13, 1e-3
	r.evaluateAt(u)
	violation, damping := r.computeViolation(r.values), 1.0
	for iteration := 0; iteration < maxIterations && violation > residualGoal; iteration++ {
		rows, residuals := r.linearizeActive(u, violation)
		previous := violation
		for rejectionCount := 0; violation == previous && rejectionCount < maxRejections; rejectionCount++ {
			trial := takeDampedStep(u, rows, residuals, damping*violation)
			r.evaluateAt(trial)
			if trialViolation := r.computeViolation(r.values); trialViolation < violation {
				u, violation, damping = trial, trialViolation, damping/5
			} else if damping *= 8; violation < inequalityMargin/10 { // rounding errors dominate
				break
			}
		}
		if violation > (1-minGain)*previous {
			break
		}
	}
	return u
}

// linearizeActive returns the gradients and residuals of the constraints that are violated or nearly so. Blocked coordinates get zeros.
func (r *restriction) linearizeActive(u []float64, violation float64) (rows [][]float64, residuals []float64) {
	gradient := make([]float64, len(u))
	for _, c := range r.constraints {
		if residual := c.computeResidual(r.values); c.IsEquality || residual > -violation/100 {
			rows, residuals = append(rows, slices.Clone(r.jacobian.GetRow(c.Quantity))), append(residuals, c.clipResidual(residual))
			floats.AddScaled(gradient, c.clipResidual(residual), r.jacobian.GetRow(c.Quantity))
		}
	}
	for _, row := range rows {
		for k := range row {
			if isBlocked(u[k], gradient[k]) || r.keepsBounds && (u[k] == 0 || u[k] == 1) {
				row[k] = 0
			}
		}
	}
	return rows, residuals
}

func takeDampedStep(u []float64, rows [][]float64, residuals []float64, damping float64) []float64 {
	gram, coefficients := linalg.New[float64](len(rows), len(rows)), slices.Clone(residuals)
	for i, row := range rows {
		for j := range i {
			gram.SetElement(i, j, floats.Dot(row, rows[j]))
		}
		gram.SetElement(i, i, floats.Dot(row, row)+damping)
	}
	linalg.FactorCholesky(nil, gram, 1e-14)
	linalg.SolveLower(gram, coefficients)
	linalg.SolveUpper(gram, coefficients)
	next := slices.Clone(u)
	for i, row := range rows {
		floats.AddScaled(next, -coefficients[i], row)
	}
	for k := range next {
		next[k] = min(max(next[k], 0), 1)
	}
	return next
}
