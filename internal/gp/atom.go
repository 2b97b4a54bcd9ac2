package gp

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/transform"
)

// variableKind is a function of one input. All but rawVariable are standardised, or the square of that.
type variableKind int

const (
	linearVariable variableKind = iota
	squareVariable
	logVariable
	rawVariable // the input over its greatest magnitude
	variableKindCount
)

// variable is a function of an input, or phaseVariable.
type variable struct {
	kind  variableKind
	input int
}

// phaseVariable is the constant 1.
var phaseVariable = variable{variableKindCount, 0}

// variableSet defines the variables of a design.
type variableSet struct {
	definitions [variableKindCount][]transform.Variable // by input
	// isPositive marks the inputs whose domain excludes zero, so that they have a logarithm and negative powers.
	isPositive []bool
}

// isPositive reports whether the domain of an input excludes zero. Evenly spread values of one that includes it begin within one mean spacing of it.
func (d *Design) isPositive(input int) bool {
	const minSpacings = 1.5
	base, values := d.InputTransforms[input], d.Inputs.GetRow(input)
	return base != nil && (base.Offset == 0 || slices.Min(values) > minSpacings*(slices.Max(values)-slices.Min(values))/float64(len(values)))
}

func newVariableSet(d *Design) *variableSet {
	s := new(variableSet)
	for k := range d.Inputs.Rows {
		values := d.Inputs.GetRow(k)
		low, high := slices.Min(values), slices.Max(values)
		var logBase *transform.BoxCox
		if d.isPositive(k) {
			logBase = newPowerTransform(values, 0, inputMargin)
		}
		linear, raw := newScaling(values, nil, 1), transform.Scaling{Scale: max(high, -low, math.SmallestNonzeroFloat64)}
		for kind, scaling := range []transform.Scaling{linear, linear, newScaling(values, logBase, 0), raw} {
			s.definitions[kind] = append(s.definitions[kind], transform.Variable{Input: k, Scaling: scaling, IsSquared: variableKind(kind) == squareVariable})
		}
		s.isPositive = append(s.isPositive, logBase != nil)
	}
	return s
}

// variableValues holds the variables at some points, and a factor for each point.
type variableValues struct {
	byKind  [variableKindCount + 1]linalg.Dense
	factors []float64
}

// evaluateVariables returns the variables at points, with factors of 1.
func (s *variableSet) evaluateVariables(points linalg.Dense) *variableValues {
	v := &variableValues{factors: slices.Repeat([]float64{1}, points.Cols)}
	for kind, definitions := range s.definitions {
		v.byKind[kind] = encodeVariables(definitions, points)
	}
	v.byKind[phaseVariable.kind] = linalg.NewView(1, points.Cols, slices.Clone(v.factors))
	for k, isPositive := range s.isPositive {
		if isPositive { // a negative power must stay finite
			b, scale := s.definitions[logVariable][k].Transform, s.definitions[rawVariable][k].Scale
			for i, x := range points.GetRow(k) {
				v.byKind[rawVariable].SetElement(k, i, max(x, b.Low*b.Unit)/scale)
			}
		}
	}
	return v
}

func (v *variableValues) getRow(x variable) []float64 { return v.byKind[x.kind].GetRow(x.input) }

// atom is one term of a trend: Π xₖ^degreeₖ · exp(Σ rate·variable) · cos(Σ frequency·variable).
// It is a monomial, a power law with real exponents, an exponential, a Gaussian peak, a wave, or a product of those.
type atom struct {
	degrees []int // by input
	weights []atomWeight
}

// atomWeight is a rate or a frequency.
type atomWeight struct {
	variable
	isFrequency bool
	value       float64
}

func (a atom) clone() atom { return atom{slices.Clone(a.degrees), slices.Clone(a.weights)} }

func (a atom) hasWeight(x variable, isFrequency bool) bool {
	return slices.ContainsFunc(a.weights, func(w atomWeight) bool { return w.variable == x && w.isFrequency == isFrequency })
}

func (a atom) isWave() bool { return a.hasWeight(phaseVariable, true) }

// multiplyByPower multiplies dst by x^degree.
func multiplyByPower(dst, x []float64, degree int) {
	for range degree {
		kernel.MultiplyElements(dst, dst, x)
	}
	for range -degree {
		for i := range dst {
			dst[i] /= x[i]
		}
	}
}

// evaluateAtom sets values, and for a wave the derivatives with respect to its phase. Otherwise those are undefined.
func (v *variableValues) evaluateAtom(a atom, values, phaseDerivatives []float64) {
	const maxExponent = 200 // keeps products of two atoms finite
	sumWeights := func(isFrequency bool) (isUsed bool) {
		clear(phaseDerivatives)
		for _, w := range a.weights {
			if w.isFrequency == isFrequency {
				kernel.Axpy(phaseDerivatives, w.value, v.getRow(w.variable))
				isUsed = true
			}
		}
		return isUsed
	}
	if copy(values, v.factors); sumWeights(false) {
		for i, exponent := range phaseDerivatives {
			if exponent > maxExponent || exponent < -maxExponent {
				phaseDerivatives[i] = math.Copysign(maxExponent, exponent)
			}
		}
		kernel.ApplyExp(values, phaseDerivatives)
		kernel.MultiplyElements(values, values, v.factors)
	}
	for k, degree := range a.degrees {
		multiplyByPower(values, v.getRow(variable{rawVariable, k}), degree)
	}
	if sumWeights(true) {
		for i, angle := range phaseDerivatives {
			sine, cosine := math.Sincos(angle)
			values[i], phaseDerivatives[i] = cosine*values[i], -sine*values[i]
		}
	}
}

func countParameters(atoms []atom) int {
	count := len(atoms)
	for _, a := range atoms {
		count += len(a.weights)
	}
	return count
}

// evaluateAtoms returns the values of the atoms, and their derivatives with respect to the phase.
func (v *variableValues) evaluateAtoms(atoms []atom) (values, phaseDerivatives linalg.Dense) {
	values, phaseDerivatives = linalg.New[float64](len(atoms), len(v.factors)), linalg.New[float64](len(atoms), len(v.factors))
	for r, a := range atoms {
		v.evaluateAtom(a, values.GetRow(r), phaseDerivatives.GetRow(r))
	}
	return values, phaseDerivatives
}

// buildJacobian returns a row for each atom, and then one for each weight: the derivative of its atom.
func (v *variableValues) buildJacobian(atoms []atom, values, phaseDerivatives linalg.Dense) linalg.Dense {
	jacobian, next := linalg.New[float64](countParameters(atoms), len(v.factors)), len(atoms)
	for r, a := range atoms {
		copy(jacobian.GetRow(r), values.GetRow(r))
		for _, w := range a.weights {
			source := values
			if w.isFrequency {
				source = phaseDerivatives
			}
			kernel.MultiplyElements(jacobian.GetRow(next), source.GetRow(r), v.getRow(w.variable))
			next++
		}
	}
	return jacobian
}
