package gp

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// atomFamily restricts a pursuit. Every family has monomials too.
type atomFamily struct {
	// kinds are the variables that may have a rate. If isDense, a new atom gets the first kind for every input.
	kinds   []variableKind
	isDense bool
	// drawAtom, unless it is nil, returns a random atom, of which drawCount are screened at each step.
	drawAtom  func(p *pursuit) atom
	drawCount int
	// A pursuit restarts after maxStallCount steps that do not improve the score, and ends after maxFailureCount such restarts.
	maxStallCount, maxFailureCount int
}

var (
	// Monomials are cheap, and often help only together.
	monomialFamily    = &atomFamily{maxStallCount: 12, maxFailureCount: 20}
	powerLawFamily    = &atomFamily{[]variableKind{logVariable, linearVariable}, true, (*pursuit).drawPowerLaw, 40, 3, 4}
	exponentialFamily = &atomFamily{[]variableKind{linearVariable, squareVariable}, true, (*pursuit).drawPeak, 40, 3, 4}
	waveFamily        = &atomFamily{[]variableKind{linearVariable}, false, (*pursuit).drawWave, 100, 3, 4}
)

const (
	maxAtomDegree = 8
	// The iterations for a candidate, and then for the best one.
	screeningIterations, refiningIterations = 8, 40
)

// pursuit is an iterated local search for an expansion, by forward selection and backward elimination.
type pursuit struct {
	regression
	family            *atomFamily
	variables         *variableSet
	targetPower       float64
	maxParameterCount int
	random            *rand.Rand
	scratch           []float64

	current, best *expansion
	// episodeBest is the best since the last restart.
	episodeBest                            *expansion
	stallCount, restartCount, failureCount int
	// restartScore is the best score at the last restart.
	restartScore float64
}

func (p *pursuit) countInputs() int { return len(p.variables.isPositive) }

func (p *pursuit) newConstantAtom() atom { return atom{degrees: make([]int, p.countInputs())} }

func (p *pursuit) isExact() bool { return p.best.getVariance() < minStdDev*minStdDev }

// advance searches until the work reaches a limit, the restarts keep failing, or the best expansion is exact.
func (p *pursuit) advance(maxWork float64, shouldStop func() bool) {
	if p.best == nil {
		p.best = p.fitCoefficients([]atom{p.newConstantAtom()})
		p.current, p.episodeBest = p.best, p.best
	}
	for p.work < maxWork && p.failureCount < p.family.maxFailureCount && !p.isExact() && !shouldStop() {
		next := p.extendExpansion()
		if next != nil {
			// Pruning must leave some of the gain, or the search would cycle (Zhang, 2011).
			p.current = p.pruneExpansion(next, (p.current.squaredError+next.squaredError)/2)
			if p.stallCount++; p.current.score < p.episodeBest.score {
				p.episodeBest, p.stallCount = p.current, 0
			}
		}
		if p.episodeBest.score < p.best.score {
			p.best = p.episodeBest
		}
		if next == nil || p.stallCount >= p.family.maxStallCount || p.isExact() {
			p.restartSearch()
		}
	}
}

// restartSearch keeps the pruned expansion if it is the best, and continues from a random part of the best.
func (p *pursuit) restartSearch() {
	if pruned := p.pruneExpansion(p.optimizeWeights(p.current, refiningIterations), math.Inf(1)); pruned.score < p.best.score {
		p.best = pruned
	}
	if p.failureCount++; p.restartCount == 0 || p.best.score < p.restartScore-1 {
		p.failureCount, p.restartScore = 0, p.best.score
	}
	keptFraction, atoms := max(1.2*p.random.Float64()-0.3, 0), []atom{p.newConstantAtom()}
	for _, a := range p.best.atoms[1:] {
		if p.random.Float64() < keptFraction {
			atoms = append(atoms, a)
		}
	}
	p.current = p.optimizeWeights(p.fitCoefficients(atoms), screeningIterations)
	p.episodeBest, p.stallCount = p.current, 0
	p.restartCount++
}

// move adds an atom to an expansion, or replaces the atom at a positive index.
type move struct {
	atom  atom
	index int
	gain  float64
}

// extendExpansion returns the best of a few extensions of the current expansion, or nil if there is none.
func (p *pursuit) extendExpansion() *expansion {
	l := p.linearizeExpansion(p.current)
	factor := l.factorGram(0, 0)
	moves := p.screenMoves(l, factor, 1, p.listMonomialMoves)
	if p.family.drawAtom != nil {
		moves = slices.Concat(moves, p.screenMoves(l, factor, 1, p.listWeightMoves), p.screenMoves(l, factor, 2, p.listRandomMoves))
	}
	var best *expansion
	for _, m := range moves {
		atoms := slices.Clone(p.current.atoms)
		if m.index > 0 {
			atoms[m.index] = m.atom
		} else {
			atoms = append(atoms, p.addFamilyWeights(m.atom))
		}
		if countParameters(atoms) > p.maxParameterCount {
			continue
		}
		// The squared error decides, since pruning has yet to remove the weights that a dense atom does not need.
		if e := p.optimizeWeights(p.fitCoefficients(atoms), screeningIterations); e.squaredError < p.current.squaredError && (best == nil || p.computeMerit(e) < p.computeMerit(best)) {
			best = e
		}
	}
	if best == nil {
		return nil
	}
	return p.optimizeWeights(best, refiningIterations)
}

// computeMerit returns the change of the log squared error, for the root of the number of added parameters.
func (p *pursuit) computeMerit(e *expansion) float64 {
	return math.Log(e.squaredError/p.current.squaredError) / math.Sqrt(float64(countParameters(e.atoms)-countParameters(p.current.atoms)))
}

// addFamilyWeights gives an atom that has weights those of the family's first kind that it lacks, if the parameters allow.
func (p *pursuit) addFamilyWeights(a atom) atom {
	if !p.family.isDense || len(a.weights) == 0 || countParameters(p.current.atoms)+1+len(a.weights)+p.countInputs() > p.maxParameterCount {
		return a
	}
	a = a.clone()
	for k := range p.countInputs() {
		if x := p.getFamilyVariable(p.family.kinds[0], k); !a.hasWeight(x, false) {
			a.weights = append(a.weights, atomWeight{variable: x})
		}
	}
	return a
}

// getFamilyVariable returns the variable, or the linear one for an input that has no logarithm.
func (p *pursuit) getFamilyVariable(kind variableKind, input int) variable {
	if kind == logVariable && !p.variables.isPositive[input] {
		kind = linearVariable
	}
	return variable{kind, input}
}

// screenMoves returns the count moves whose vectors lower the squared error of the linearization most.
// list calls add for each move, and then fills the vector that it returns.
func (p *pursuit) screenMoves(l linearization, factor linalg.Dense, count int, list func(add func(move) []float64)) []move {
	const minPivotFraction, moveOverhead = 1e-10, 3000
	var moves []move
	n := len(p.targets)
	p.scratch = p.scratch[:0]
	list(func(m move) []float64 {
		moves, p.scratch = append(moves, m), slices.Grow(p.scratch, n)[:len(p.scratch)+n]
		return p.scratch[len(p.scratch)-n:]
	})
	if len(moves) == 0 {
		return nil
	}
	residuals := slices.Clone(p.current.residuals)
	for i, step := range solveNormalEquations(l.jacobian, factor, residuals) {
		kernel.Axpy(residuals, -step, l.jacobian.GetRow(i))
	}
	vectors, projections := linalg.NewView(len(moves), n, p.scratch), linalg.New[float64](len(moves), factor.Rows)
	p.takeDifferences(vectors)
	linalg.AddDots(projections, 1, vectors, l.jacobian)
	linalg.SolveLowerRows(nil, factor, projections)
	p.work += float64(len(moves) * (n*(factor.Rows+20) + factor.Rows*factor.Rows + moveOverhead))
	for i := range moves {
		vector, projection := vectors.GetRow(i), projections.GetRow(i)
		norm, product := kernel.Dot(vector, vector), kernel.Dot(vector, residuals)
		if pivot := norm - kernel.Dot(projection, projection); pivot > minPivotFraction*norm {
			moves[i].gain = product * product / pivot * p.computeMovePrior(moves[i])
		}
	}
	var selected []move
	for range count {
		best := 0
		for i := range moves {
			if moves[i].gain > moves[best].gain {
				best = i
			}
		}
		if moves[best].gain > 0 {
			selected = append(selected, moves[best])
		}
		moves[best].gain = 0
	}
	return selected
}

// computeMovePrior returns a factor for the gain of a move, which prefers simple monomials and varies between restarts.
func (p *pursuit) computeMovePrior(m move) float64 {
	complexity := 0.0
	for _, degree := range m.atom.degrees {
		if degree != 0 {
			complexity += 1 + 0.3*math.Abs(float64(degree))
		}
	}
	factor := 1 / (1 + 0.15*complexity*float64(1+p.restartCount%4*3)/2)
	if p.restartCount > 0 {
		factor *= 1 + p.random.Float64()
	}
	return factor
}

// listMonomialMoves multiplies each atom by powers of each input, and the constant by products of two inputs.
func (p *pursuit) listMonomialMoves(add func(move) []float64) {
	addProduct := func(parent atom, values []float64, input, degree int) []float64 {
		a := atom{slices.Clone(parent.degrees), parent.weights}
		a.degrees[input] += degree
		if a.degrees[input] > maxAtomDegree || a.degrees[input] < -maxAtomDegree || a.degrees[input] < 0 && !p.variables.isPositive[input] {
			return nil
		}
		vector := add(move{atom: a})
		if copy(vector, values); degree < 0 && !p.variables.isPositive[input] { // the input may be zero
			p.evaluateAtom(a, vector, make([]float64, len(vector)))
		} else {
			multiplyByPower(vector, p.getRow(variable{rawVariable, input}), degree)
		}
		return vector
	}
	for index, parent := range p.current.atoms {
		for k := range p.countInputs() {
			for _, degree := range []int{1, 2, -1, 3, 4, -2} {
				if index > 0 && (degree > 2 || degree < -1) && len(parent.weights) == 0 {
					break
				}
				if vector := addProduct(parent, p.current.values.GetRow(index), k, degree); index == 0 && (degree == 1 || degree == 2) {
					single, values := p.newConstantAtom(), slices.Clone(vector)
					single.degrees[k] = degree
					for other := range p.countInputs() {
						if other < k || other > k && degree == 2 {
							addProduct(single, values, other, 1)
						}
					}
				}
			}
		}
	}
}

// listWeightMoves gives each atom one more rate or frequency.
func (p *pursuit) listWeightMoves(add func(move) []float64) {
	for index, parent := range p.current.atoms {
		addWeight := func(x variable, isFrequency bool, values linalg.Dense) {
			if index > 0 && !parent.hasWeight(x, isFrequency) {
				a := atom{parent.degrees, append(slices.Clip(parent.weights), atomWeight{x, isFrequency, 0})}
				kernel.MultiplyElements(add(move{atom: a, index: index}), values.GetRow(index), p.getRow(x))
			}
		}
		for k := range p.countInputs() {
			for _, kind := range p.family.kinds {
				addWeight(p.getFamilyVariable(kind, k), false, p.current.values)
			}
			if parent.isWave() {
				addWeight(variable{linearVariable, k}, true, p.current.phaseDerivatives)
			}
		}
	}
}

// listRandomMoves draws atoms of the family. A wave gets the phase that best matches the residuals.
func (p *pursuit) listRandomMoves(add func(move) []float64) {
	const evaluationCost = 150
	phaseDerivatives, residuals := make([]float64, len(p.targets)), p.current.residuals[:p.countRows()]
	for range p.family.drawCount {
		a := p.family.drawAtom(p)
		vector := add(move{atom: a})
		if p.evaluateAtom(a, vector, phaseDerivatives); a.isWave() {
			phase := math.Atan2(kernel.Dot(residuals, phaseDerivatives), kernel.Dot(residuals, vector))
			a.weights[0].value = phase
			kernel.ScaleVector(vector, math.Cos(phase), vector)
			kernel.Axpy(vector, math.Sin(phase), phaseDerivatives)
		}
		p.work += evaluationCost * float64(len(vector))
	}
}

// drawInputs returns one, two or three inputs, or all.
func (p *pursuit) drawInputs() []int {
	inputs := p.random.Perm(p.countInputs())
	if count := 1 + p.random.IntN(4); count < 4 {
		return inputs[:min(count, len(inputs))]
	}
	return inputs
}

// drawPowerLaw changes some exponents of an atom of the current expansion.
func (p *pursuit) drawPowerLaw() atom {
	a := p.current.atoms[p.random.IntN(len(p.current.atoms))].clone()
	for _, k := range p.drawInputs() {
		x := p.getFamilyVariable(logVariable, k)
		change := p.random.NormFloat64() * 0.5
		if x.kind == logVariable {
			change *= 3 * p.variables.definitions[logVariable][k].Scale
		}
		if index := slices.IndexFunc(a.weights, func(w atomWeight) bool { return w.variable == x }); index >= 0 {
			a.weights[index].value += change
		} else {
			a.weights = append(a.weights, atomWeight{x, false, change})
		}
	}
	return a
}

// drawPeak returns a Gaussian peak that starts near a row with a large residual, or an exponential.
func (p *pursuit) drawPeak() atom {
	a, residuals, row := p.newConstantAtom(), p.current.residuals, 0
	for count := range 4 {
		if other := p.random.IntN(len(residuals)); count == 0 || math.Abs(residuals[other]) > math.Abs(residuals[row]) {
			row = other
		}
	}
	inputs := p.random.Perm(p.countInputs())
	if countParameters(p.current.atoms)+1+2*len(inputs) > p.maxParameterCount || p.random.IntN(4) == 0 {
		inputs = p.drawInputs()
	}
	sharpness := math.Exp(p.random.NormFloat64()) * 1.5 / float64(len(inputs))
	for _, k := range inputs {
		rate, centre := sharpness*math.Exp(0.5*p.random.NormFloat64()), p.getRow(variable{linearVariable, k})[row]+0.2*p.random.NormFloat64()
		a.weights = append(a.weights, atomWeight{variable{linearVariable, k}, false, 2 * rate * centre}, atomWeight{variable{squareVariable, k}, false, -rate})
	}
	return a
}

// drawWave returns a wave whose first weight is its phase, of a frequency that the rows can resolve.
func (p *pursuit) drawWave() atom {
	a, inputs := p.newConstantAtom(), p.drawInputs()
	a.weights = []atomWeight{{phaseVariable, true, 0}}
	maxFrequency := min(0.5*math.Pow(float64(len(p.targets)), 1/float64(len(inputs))), 20) + 1
	for _, k := range inputs {
		u := 2*p.random.Float64() - 1
		a.weights = append(a.weights, atomWeight{variable{linearVariable, k}, true, maxFrequency * u * math.Sqrt(math.Abs(u))})
	}
	return a
}

func comparePursuits(a, b *pursuit) int { return cmp.Compare(a.best.score, b.best.score) }
