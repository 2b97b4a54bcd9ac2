package sysid

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// runner simulates a system over segments, and optionally carries the derivatives of its state with respect to the weights.
type runner struct {
	*system
	matrices
	data                    *Data
	part                    part         // of the weights that the derivatives refer to
	basis, next, netInputs  []float64    // [1, u, x, h], [x′, predictions], and the arguments of the units
	projections, slopes     []float64    // the inputs of the initial state, and the units' derivatives
	unitJacobian, jacobian  linalg.Dense // of next, with respect to netInputs and x
	sensitivities, advanced linalg.Dense // of x and of next, with respect to the weights
}

func newRunner(s *system, data *Data) *runner {
	outputCount, unitCount := s.order+s.targetCount, len(s.kinds)
	return &runner{
		system: s, matrices: s.viewMatrices(s.weights), data: data,
		basis: make([]float64, s.getFanIn()+unitCount), next: make([]float64, outputCount), netInputs: make([]float64, unitCount),
		projections: make([]float64, s.directions.Rows), slopes: make([]float64, unitCount),
	}
}

func (r *runner) allocateSensitivities(p part) {
	outputCount, weightCount := r.order+r.targetCount, len(r.selectPart(r.weights, p))
	r.unitJacobian, r.jacobian = linalg.New[float64](outputCount, len(r.kinds)), linalg.New[float64](outputCount, r.order)
	r.part, r.sensitivities, r.advanced = p, linalg.New[float64](outputCount, weightCount), linalg.New[float64](outputCount, weightCount)
}

func multiplyVector(product []float64, matrix linalg.Dense, vector []float64) {
	clear(product)
	kernel.AddDots(1, matrix.Rows, matrix.Cols, product, 0, vector, 0, matrix.Data, matrix.Stride, 1)
}

// runSegment calls visit after each free step. r.next then holds the step's results, and r.sensitivities their derivatives.
func (r *runner) runSegment(s segment, visit func(row int)) {
	const flushInterval, negligible = 32, 1e-40
	n, fanIn, hasSensitivities := r.order, r.getFanIn(), r.sensitivities.Data != nil
	x, h := r.basis[fanIn-n:fanIn], r.basis[fanIn:]
	gainOffset := r.sensitivities.Cols - len(r.selectPart(r.weights, observer))
	multiplyVector(r.projections, r.directions, r.data.Features.GetRow(s.start))
	multiplyVector(x, r.initial, r.projections)
	clear(r.sensitivities.Data)
	for i := 0; hasSensitivities && i < n; i++ {
		copy(r.sensitivities.GetRow(i)[gainOffset+len(r.gain.Data)+i*r.initial.Cols:], r.projections)
	}
	for row := s.start; row < s.end; row++ {
		copy(r.basis[:fanIn-n], r.data.Features.GetRow(row))
		if s.overdrive != 0 && row >= s.origin {
			kernel.Axpy(r.basis[1:fanIn-n], s.overdrive, r.basis[1:])
		}
		if len(h) > 0 {
			multiplyVector(r.netInputs, r.units, r.basis)
			r.activateUnits(h)
		}
		multiplyVector(r.next, r.outputs, r.basis)
		if hasSensitivities {
			r.advanceSensitivities()
		}
		if row >= s.origin {
			visit(row)
		}
		copy(x, r.next)
		for j := 0; row < s.origin && j < r.targetCount; j++ {
			innovation := r.data.Targets.GetElement(row, j) - r.next[n+j]
			for i := 0; i < n && !math.IsNaN(innovation); i++ {
				gain := r.gain.GetElement(i, j)
				if x[i] += gain * innovation; hasSensitivities {
					kernel.Axpy(r.sensitivities.GetRow(i), -gain, r.sensitivities.GetRow(n+j))
					r.sensitivities.GetRow(i)[gainOffset+i*r.targetCount+j] += innovation
				}
			}
		}
		// The effect of the initial state decays, and subnormal numbers are slow.
		for i := 0; hasSensitivities && row%flushInterval == 0 && i < n; i++ {
			derivatives := r.sensitivities.GetRow(i)[gainOffset:]
			for k, v := range derivatives {
				if math.Abs(v) < negligible {
					derivatives[k] = 0
				}
			}
		}
	}
}

// activateUnits sets h and r.slopes from r.netInputs, which it modifies.
func (r *runner) activateUnits(h []float64) {
	for k, kind := range r.kinds {
		if kind >= cube {
			r.netInputs[k] *= 1.0 / polynomialRange
		}
	}
	kernel.ApplyTanh(h, r.netInputs)
	for k, a := range r.netInputs {
		const c = polynomialRange
		switch tanh := h[k]; r.kinds[k] {
		case sigmoid:
			r.slopes[k] = 1 - tanh*tanh
		case hyperbola:
			root := math.Sqrt(1 + a*a)
			h[k], r.slopes[k] = root-1, a/root
		case cube:
			h[k], r.slopes[k] = c*c*c*(a-tanh), c*c*tanh*tanh
		case square:
			root := math.Sqrt(1 + a*a)
			h[k], r.slopes[k] = c*c*(root-1), c*a/root
		}
	}
}

// advanceSensitivities applies the chain rule to one step: d next/dw = ∂next/∂x·dx/dw + ∂next/∂w.
func (r *runner) advanceSensitivities() {
	n, fanIn, unitCount, outputCount := r.order, r.getFanIn(), len(r.kinds), len(r.next)
	g, a, from, to := r.unitJacobian, r.jacobian, r.sensitivities, r.advanced
	for i := range outputCount {
		copy(a.GetRow(i), r.outputs.GetRow(i)[fanIn-n:])
	}
	if unitCount > 0 {
		kernel.MultiplyRows(g.Data, g.Stride, r.slopes, r.outputs.Data[fanIn:], r.outputs.Stride, outputCount, false)
		kernel.Gemm(outputCount, n, unitCount, a.Data, a.Stride, g.Data, g.Stride, 1, r.units.Data[fanIn-n:], r.units.Stride, 1, true)
	}
	kernel.Gemm(outputCount, to.Cols, n, to.Data, to.Stride, a.Data, a.Stride, 1, from.Data, from.Stride, 1, false)
	if r.sensitivities, r.advanced = to, from; r.part == observer {
		return
	}
	// Row i of the output weights affects only result i, so these blocks lie along a diagonal.
	kernel.Gemm(outputCount, len(r.basis), 1, to.Data, to.Stride+len(r.basis), r.basis, 0, 0, r.basis, 0, 1, true)
	for i := 0; unitCount > 0 && i < outputCount; i++ {
		kernel.Gemm(unitCount, fanIn, 1, to.GetRow(i)[len(r.outputs.Data):], fanIn, g.GetRow(i), 1, 1, r.basis, 0, 1, true)
	}
}

// runErrors holds the errors of the free steps of segments.
type runErrors struct {
	residuals []float64   // by step and target, times the root of the row's weight; 0 for a missing target
	groups    []errorSums // by class of segments and target
	rowCount  int         // with the warm-up
}

// errorSums are weighted sums of the squares of errors, and of their changes.
type errorSums struct{ squares, squaredChanges, weight float64 }

// exactFitError keeps the logarithm of an exact fit's squared error finite.
const exactFitError = 1e-24

func (e errorSums) getMeanSquare() float64 { return e.squares/max(e.weight, 1e-100) + exactFitError }

// derivativeVisitor gets a residual's group, the root of its weight, and the derivatives of its prediction.
type derivativeVisitor func(group int, factor float64, derivatives []float64)

// computeErrors runs each class of segments. If visit is not nil, it is called with the derivatives for a part of the weights.
func (s *system) computeErrors(data *Data, classes [][]segment, p part, visit derivativeVisitor) runErrors {
	r, previous, stepCount := newRunner(s, data), make([]float64, s.targetCount), 0
	errors := runErrors{groups: make([]errorSums, len(classes)*s.targetCount)}
	for _, segment := range slices.Concat(classes...) {
		errors.rowCount, stepCount = errors.rowCount+segment.end-segment.start, stepCount+segment.end-segment.origin
	}
	if errors.residuals = make([]float64, 0, stepCount*s.targetCount); visit != nil {
		r.allocateSensitivities(p)
	}
	for class, segments := range classes {
		addStep := func(row int) {
			for j, target := range data.Targets.GetRow(row) {
				group, factor, residual := class*s.targetCount+j, 0.0, 0.0
				if sums := &errors.groups[group]; !math.IsNaN(target) {
					factor = math.Sqrt(data.Weights[row])
					residual = factor * (target - r.next[s.order+j])
					sums.squares += residual * residual
					sums.squaredChanges += (residual - previous[j]) * (residual - previous[j])
					sums.weight, previous[j] = sums.weight+data.Weights[row], residual
				}
				if errors.residuals = append(errors.residuals, residual); visit != nil {
					visit(group, factor, r.sensitivities.GetRow(s.order+j))
				}
			}
		}
		for _, segment := range segments {
			clear(previous)
			r.runSegment(segment, addStep)
		}
	}
	return errors
}

// computeScore returns the mean logarithm of the groups' mean squared errors, or +Inf if a run diverged.
func (e runErrors) computeScore() float64 {
	var sum, count float64
	for _, group := range e.groups {
		if group.weight > 0 {
			sum, count = sum+math.Log(group.getMeanSquare()), count+1
		}
	}
	if math.IsNaN(sum / count) {
		return math.Inf(1)
	}
	return sum / count
}

func (s *system) scoreRuns(data *Data, classes ...[]segment) float64 {
	return s.computeErrors(data, classes, allWeights, nil).computeScore()
}

// sampleStates returns [1, u, x] at the free steps of segments, and sets s.increments.
func (s *system) sampleStates(data *Data, segments []segment) linalg.Dense {
	var samples []float64
	r, squares := newRunner(s, data), make([]float64, s.order)
	for _, segment := range segments {
		r.runSegment(segment, func(int) {
			samples = append(samples, r.basis[:s.getFanIn()]...)
			for i, x := range r.basis[1+s.controlCount : s.getFanIn()] {
				squares[i] += (r.next[i] - x) * (r.next[i] - x)
			}
		})
	}
	count := len(samples) / s.getFanIn()
	for i := range squares {
		squares[i] = math.Sqrt(squares[i]/float64(count)) + 1e-9
	}
	s.increments = squares
	return linalg.NewView(count, s.getFanIn(), samples)
}
