package gp

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/transform"
)

// unitPattern describes the units that suit one atom of a trend. An atom is a function of few linear
// combinations of variables, so it needs far fewer units than a general function of its inputs.
type unitPattern struct {
	// exponent and angle map the index of a student's input to its weight in the atom's exponent, and in the angle of its wave.
	exponent, angle map[int]float64
	// monomialInputs are the student's inputs in which the rest of the atom is a polynomial.
	monomialInputs []int
}

// isAffineCopy reports whether one variable is an affine function of the other.
func isAffineCopy(a, b transform.Variable) bool {
	if a.Transform == nil || b.Transform == nil {
		return a.Input == b.Input && a.Transform == b.Transform && a.IsSquared == b.IsSquared && (!a.IsSquared || a == b)
	}
	return a.Input == b.Input && a.Transform.Power == b.Transform.Power && a.Transform.Offset == b.Transform.Offset
}

// listUnitPatterns returns the student's inputs, extended by those that the teacher's trends need, and a pattern for each atom.
func (t *Teacher) listUnitPatterns(inputs []transform.Variable) (variables []transform.Variable, patterns []unitPattern) {
	variables = slices.Clone(inputs)
	findVariable := func(v transform.Variable) int {
		index := slices.IndexFunc(variables, func(other transform.Variable) bool { return isAffineCopy(v, other) })
		if index < 0 {
			index, variables = len(variables), append(variables, v)
		}
		return index
	}
	for _, p := range t.processes {
		if p.trend == nil {
			continue
		}
		set := p.trend.variables
		// addWeight converts a weight to the scale of the student's input, which other rows may have set.
		addWeight := func(weights map[int]float64, x variable, value float64) {
			definition := set.definitions[x.kind][x.input]
			index := findVariable(definition)
			weights[index] += value * variables[index].Scale / definition.Scale
		}
		for _, a := range p.trend.atoms[1:] {
			pattern, isPowerLaw := unitPattern{exponent: map[int]float64{}, angle: map[int]float64{}}, true
			for _, w := range a.weights {
				if !w.isFrequency {
					addWeight(pattern.exponent, w.variable, w.value)
				} else if w.variable != phaseVariable {
					addWeight(pattern.angle, w.variable, w.value)
				}
			}
			for k, degree := range a.degrees {
				isPowerLaw = isPowerLaw && (degree == 0 || set.isPositive[k])
			}
			for k, degree := range a.degrees {
				switch {
				case degree < 0 || degree > 0 && isPowerLaw:
					addWeight(pattern.exponent, variable{logVariable, k}, float64(degree)*set.definitions[logVariable][k].Scale)
				case degree > 1:
					pattern.monomialInputs = append(pattern.monomialInputs, findVariable(set.definitions[squareVariable][k]))
					fallthrough
				case degree == 1:
					pattern.monomialInputs = append(pattern.monomialInputs, findVariable(set.definitions[linearVariable][k]))
				}
			}
			patterns = append(patterns, pattern)
		}
	}
	return variables, patterns
}

// drawWeights sets the weights of a unit, and returns its pre-activation at a point where the residual is large.
func (p unitPattern) drawWeights(weights []float64, random *rand.Rand) (offset float64) {
	exponentGain, angleGain, offset := 0.4*random.NormFloat64(), 0.4*random.NormFloat64(), 0.5*random.NormFloat64()
	switch {
	case len(p.exponent)+len(p.monomialInputs) == 0:
		angleGain = 0.2 + 0.4*random.Float64() // flatter units give a wave only by cancelling
	case len(p.angle)+len(p.monomialInputs) == 0:
		// tanh((s − c)/2) is a rational function of exp s, so a few values of c give exp s to many digits.
		exponentGain, offset = 0.5, random.NormFloat64()-0.7
	}
	for index, weight := range p.exponent {
		weights[index] = exponentGain * weight
	}
	for index, weight := range p.angle {
		weights[index] += angleGain * weight
	}
	norm := 0.12 * math.Pow(10, random.Float64())
	for _, index := range p.monomialInputs {
		weights[index] += norm * random.NormFloat64() / math.Sqrt(float64(len(p.monomialInputs)))
	}
	return offset
}
