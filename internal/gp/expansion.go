package gp

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/transform"
)

const (
	// exactStdDev is the residual, for a target of unit variance, below which a fit gains nothing.
	exactStdDev = 1e-9
	// minRelativePivot is the squared sine of the least angle between a vector and the span of those before it.
	minRelativePivot = 1e-13
	// An expansion's penalty approximates the negative logarithm of the prior probability of its form.
	atomPenalty, factorPenalty, weightPenalty = 1.5, 0.8, 1.5
)

// expansion is a sum of atoms with least-squares coefficients. It is immutable once built.
type expansion struct {
	atoms []atom
	// These have a row for each atom, scaled so that its observations have unit norm.
	values, phaseDerivatives, observations linalg.Dense
	coefficients                           []float64
	factor                                 linalg.Dense // of the Gram matrix of observations
	residuals                              []float64
	squaredError                           float64
	// score approximates process.computeScore for a process with this trend and no other term.
	score float64
}

// regression fits expansions to a scaled target and its slopes. It is not safe for concurrent use.
type regression struct {
	// The points are the rows, and then one for each slope: its row, moved by a small step in its input. Their factors are the roots of the weights.
	*variableValues
	slopeRows   []int     // the row of each slope
	targets     []float64 // times the factors
	logJacobian float64
	// work counts multiplications, and an allowance for everything else.
	work float64
}

const (
	// differenceStep is the step of a slope's forward difference, in standard deviations of its input.
	differenceStep = 3e-8
	// slopeGain multiplies a slope with respect to a standardised input, whose errors are usually larger than the target's.
	slopeGain = 0.4
)

// newRegression returns the regression of the target under a power.
func newRegression(d *Design, variables *variableSet, power float64) regression {
	scaling, linearScalings := newScaling(d.Targets, d.TargetTransform, power), make([]transform.Scaling, d.Inputs.Rows)
	for k, v := range variables.definitions[linearVariable] {
		linearScalings[k] = transform.Scaling{Scale: slopeGain * v.Scale}
	}
	slopes, slopeLogJacobian := d.scaleSlopes(scaling, linearScalings)
	r := regression{targets: append(scaling.EncodeValues(d.Targets), slopes...), logJacobian: computeLogJacobian(scaling, d.Targets) + slopeLogJacobian}
	moved := linalg.New[float64](d.Inputs.Rows, len(slopes))
	for i, observed := range d.slopes {
		for _, s := range observed {
			for k := range moved.Rows {
				moved.SetElement(k, len(r.slopeRows), d.Inputs.GetElement(k, i))
			}
			moved.GetRow(s.input)[len(r.slopeRows)] += differenceStep * variables.definitions[linearVariable][s.input].Scale
			r.slopeRows = append(r.slopeRows, i)
		}
	}
	r.variableValues = variables.evaluateVariables(joinColumns(d.Inputs, moved))
	for i, weight := range slices.Concat(d.Weights, selectValues(d.Weights, r.slopeRows)) {
		r.factors[i] = math.Sqrt(weight)
	}
	kernel.MultiplyElements(r.targets, r.targets, r.factors)
	return r
}

func (r *regression) countRows() int { return len(r.targets) - len(r.slopeRows) }

// takeDifferences converts each row of m from a function's values at the points to its observations: its values and then its slopes.
func (r *regression) takeDifferences(m linalg.Dense) {
	for k := 0; k < m.Rows && len(r.slopeRows) > 0; k++ {
		values, slopes := m.GetRow(k), m.GetRow(k)[r.countRows():]
		for j, row := range r.slopeRows {
			slopes[j] = (slopes[j] - values[row]) * (slopeGain / differenceStep)
		}
	}
}

func computePenalty(atoms []atom) (penalty float64) {
	for _, a := range atoms {
		penalty += atomPenalty + weightPenalty*float64(len(a.weights))
		for _, degree := range a.degrees {
			if degree != 0 {
				penalty += factorPenalty * math.Log(float64(2*len(a.degrees)))
			}
		}
	}
	return penalty
}

// normalizeRows scales the rows of m to unit norm, and returns the factors.
func normalizeRows(m linalg.Dense) []float64 {
	factors := make([]float64, m.Rows)
	for i := range factors {
		row := m.GetRow(i)
		factors[i] = 1 / math.Sqrt(kernel.Dot(row, row)+1e-280)
		kernel.ScaleVector(row, factors[i], row)
	}
	return factors
}

// computeGram returns m·mᵀ in the lower triangle.
func (r *regression) computeGram(m linalg.Dense) linalg.Dense {
	const rowOverhead, callOverhead = 2500, 10000
	r.work += float64(m.Rows*(m.Cols*(m.Rows/2+60)+m.Rows*m.Rows/2+rowOverhead) + callOverhead)
	gram := linalg.New[float64](m.Rows, m.Rows)
	linalg.AddGram(gram, 1, m)
	return gram
}

// solveNormalEquations returns the coefficients of the rows of m that best give vector, given the factor of their Gram matrix.
func solveNormalEquations(m, factor linalg.Dense, vector []float64) []float64 {
	solution := make([]float64, m.Rows)
	for i := range solution {
		solution[i] = kernel.Dot(m.GetRow(i), vector)
	}
	linalg.SolveLower(factor, solution)
	linalg.SolveUpper(factor, solution)
	return solution
}

// fitCoefficients returns the expansion of atoms, with their weights as they are.
func (r *regression) fitCoefficients(atoms []atom) *expansion {
	const sineCost = 150
	e := &expansion{atoms: atoms, coefficients: make([]float64, len(atoms)), residuals: slices.Clone(r.targets)}
	e.values, e.phaseDerivatives = r.evaluateAtoms(atoms)
	e.observations = e.values
	e.observations.Data = slices.Clone(e.values.Data)
	r.takeDifferences(e.observations)
	for i, factor := range normalizeRows(e.observations) {
		kernel.ScaleVector(e.values.GetRow(i), factor, e.values.GetRow(i))
		if atoms[i].isWave() {
			kernel.ScaleVector(e.phaseDerivatives.GetRow(i), factor, e.phaseDerivatives.GetRow(i))
			r.work += sineCost * float64(len(r.targets))
		}
	}
	e.factor = r.computeGram(e.observations)
	linalg.FactorCholesky(nil, e.factor, minRelativePivot)
	for range 2 { // refinement restores the digits that the normal equations lose
		for i, step := range solveNormalEquations(e.observations, e.factor, e.residuals) {
			kernel.Axpy(e.residuals, -step, e.observations.GetRow(i))
			e.coefficients[i] += step
		}
	}
	// This is the marginal likelihood under Zellner's g-prior, if the expansion is linear in its parameters.
	n, p := float64(len(r.targets)), float64(countParameters(atoms))
	e.squaredError = kernel.Dot(e.residuals, e.residuals) + (n-p)*exactStdDev*exactStdDev
	if e.score = (n-p)/2*math.Log(e.getVariance()) + p/2*math.Log(n/p) + computePenalty(atoms) - r.logJacobian; !(p < n) || math.IsNaN(e.score) {
		e.squaredError, e.score = math.Inf(1), math.Inf(1)
	}
	return e
}

// getVariance returns the unbiased variance of the residuals.
func (e *expansion) getVariance() float64 {
	return e.squaredError / float64(len(e.residuals)-countParameters(e.atoms))
}

// linearization holds the derivatives of an expansion with respect to its coefficients, and then its weights.
type linearization struct {
	jacobian, gram linalg.Dense // the rows of jacobian have unit norm
	// rowNorms holds the signed norm that each row had.
	rowNorms []float64
}

func (r *regression) linearizeExpansion(e *expansion) linearization {
	l := linearization{jacobian: r.buildJacobian(e.atoms, e.values, e.phaseDerivatives)}
	r.takeDifferences(l.jacobian)
	l.rowNorms = normalizeRows(l.jacobian)
	next := len(e.atoms)
	for i, a := range e.atoms {
		for range a.weights {
			l.rowNorms[next], next = e.coefficients[i]/l.rowNorms[next], next+1
		}
	}
	l.gram = r.computeGram(l.jacobian)
	return l
}

// factorGram returns the Cholesky factor of the Gram matrix, after damping is added to the diagonal from row first on.
func (l linearization) factorGram(first int, damping float64) linalg.Dense {
	factor := l.gram
	factor.Data = slices.Clone(factor.Data)
	for i := first; i < factor.Rows; i++ {
		factor.GetRow(i)[i] += damping
	}
	linalg.FactorCholesky(nil, factor, minRelativePivot)
	return factor
}

// optimizeWeights minimises the squared error by Levenberg-Marquardt with variable projection (Kaufman, 1975).
func (r *regression) optimizeWeights(e *expansion, iterationCount int) *expansion {
	const maxWeightStep, minRelativeGain, maxRejections = 2, 0.01, 5
	damping := 1e-3
	for iteration := 0; iteration < iterationCount && countParameters(e.atoms) > len(e.atoms) && !math.IsInf(e.score, 1); iteration++ {
		l, previous := r.linearizeExpansion(e), e
		for count := 0; count < maxRejections && e == previous; count++ {
			steps := solveNormalEquations(l.jacobian, l.factorGram(len(e.atoms), damping), e.residuals)
			atoms, next := make([]atom, len(e.atoms)), len(e.atoms)
			for i, a := range e.atoms {
				atoms[i] = atom{a.degrees, slices.Clone(a.weights)}
				for j, w := range a.weights {
					if limit := maxWeightStep + math.Abs(w.value)/2; l.rowNorms[next] != 0 {
						atoms[i].weights[j].value += min(max(steps[next]/l.rowNorms[next], -limit), limit)
					}
					next++
				}
			}
			if moved := r.fitCoefficients(atoms); moved.squaredError < e.squaredError {
				e, damping = moved, damping/8
			} else {
				damping = max(10*damping, 1e-8)
			}
		}
		if e.squaredError > (1-minRelativeGain)*previous.squaredError && (iteration > 1 || e == previous) {
			break
		}
	}
	return e
}

// invertFactor returns the inverse of the matrix that has this Cholesky factor.
func invertFactor(factor linalg.Dense) linalg.Dense {
	lower, inverse := linalg.New[float64](factor.Rows, factor.Rows), linalg.New[float64](factor.Rows, factor.Rows)
	linalg.InvertLower(nil, lower, factor)
	linalg.MultiplyTransposed(inverse, lower, lower)
	return inverse
}

// removeWeights sets weights to zero one by one, while the squared error of the linearization rises by less than limit for each.
// It returns nil if there is none. The other weights follow by the update of Hassibi and Stork (1993).
func (r *regression) removeWeights(e *expansion, limit float64) []atom {
	if countParameters(e.atoms) == len(e.atoms) {
		return nil
	}
	l := r.linearizeExpansion(e)
	inverse, scaled, isRemovable := invertFactor(l.factorGram(0, 10*minRelativePivot)), make([]float64, len(e.atoms)), make([]bool, len(e.atoms))
	for _, a := range e.atoms {
		for _, w := range a.weights {
			scaled, isRemovable = append(scaled, w.value*l.rowNorms[len(scaled)]), append(isRemovable, w.variable != phaseVariable)
		}
	}
	isRemoved := make([]bool, len(scaled))
	for {
		best, leastIncrease := -1, limit
		for j, value := range scaled {
			if increase := value * value / inverse.GetElement(j, j); isRemovable[j] && !isRemoved[j] && increase < leastIncrease {
				best, leastIncrease = j, increase
			}
		}
		if best < 0 {
			break
		}
		isRemoved[best] = true
		pivotRow := slices.Clone(inverse.GetRow(best))
		kernel.Axpy(scaled, -scaled[best]/pivotRow[best], pivotRow)
		for j, v := range pivotRow {
			kernel.Axpy(inverse.GetRow(j), -v/pivotRow[best], pivotRow)
		}
	}
	if !slices.Contains(isRemoved, true) {
		return nil
	}
	atoms, next := make([]atom, len(e.atoms)), len(e.atoms)
	for i, a := range e.atoms {
		atoms[i].degrees = a.degrees
		for _, w := range a.weights {
			if !isRemoved[next] && l.rowNorms[next] != 0 {
				w.value = scaled[next] / l.rowNorms[next]
				atoms[i].weights = append(atoms[i].weights, w)
			}
			next++
		}
		if !slices.ContainsFunc(atoms[i].weights, func(w atomWeight) bool { return w.isFrequency && w.variable != phaseVariable }) {
			atoms[i].weights = slices.DeleteFunc(atoms[i].weights, func(w atomWeight) bool { return w.isFrequency })
		}
	}
	return atoms
}

// removeWeakestAtom returns the atoms without the one whose removal raises the squared error least for each of its parameters,
// or nil if that is far above limit. The first atom is the constant, which stays.
func (r *regression) removeWeakestAtom(e *expansion, limit float64) []atom {
	if countParameters(e.atoms) > len(e.atoms) { // the weights may compensate
		limit *= 30
	}
	lower, best := linalg.New[float64](len(e.atoms), len(e.atoms)), 0
	linalg.InvertLower(nil, lower, e.factor)
	for i, variance := range linalg.SumLowerColumnSquares(lower) {
		if increase := e.coefficients[i] * e.coefficients[i] / max(variance, 1) / float64(1+len(e.atoms[i].weights)); i > 0 && increase < limit {
			best, limit = i, increase
		}
	}
	if best == 0 {
		return nil
	}
	return slices.Delete(slices.Clone(e.atoms), best, best+1)
}

// pruneExpansion removes weights and atoms while the score improves, and the squared error stays under maxSquaredError.
func (r *regression) pruneExpansion(e *expansion, maxSquaredError float64) *expansion {
	const iterationCount = 6
	for isReduced := !math.IsInf(e.score, 1); isReduced; {
		isReduced = false
		// A parameter improves the score if it lowers the squared error by about this much.
		significant := e.getVariance() * (2*atomPenalty + 2 - math.Log(min(e.getVariance(), 1)))
		limit := min(significant, maxSquaredError-e.squaredError)
		for _, remove := range []func(*expansion, float64) []atom{r.removeWeakestAtom, r.removeWeights} {
			if atoms := remove(e, limit); atoms != nil {
				if pruned := r.optimizeWeights(r.fitCoefficients(atoms), iterationCount); pruned.score < e.score && pruned.squaredError < maxSquaredError {
					e, isReduced = pruned, true
					break
				}
			}
		}
	}
	return e
}
