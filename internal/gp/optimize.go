package gp

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

const (
	// maxStep bounds the change of a parameter in one iteration.
	maxStep = 2
	// maxBacktrackCount bounds the evaluations of one line search.
	maxBacktrackCount = 6
	maxNoiseIncreases = 8
	// The loss has converged if stallIterations iterations lower it by less than minLossReduction.
	stallIterations  = 4
	minLossReduction = 0.1
)

// optimizeProcess minimises the loss by BFGS, from the hypothesis's parameters and inverse Hessian.
func optimizeProcess(h *hypothesis, d *Design, maxIterations int, shouldStop func() bool) *process {
	n, current := d.countObservations(), newProcess(h, d, linalg.Dense{})
	// Parameters that suit fewer rows may leave K singular.
	for count := 0; math.IsInf(current.loss, 1) && count < maxNoiseIncreases; count++ {
		parameters := slices.Clone(current.parameters)
		parameters[noiseIndex] = max(parameters[noiseIndex], math.Log(jitter)) + math.Log(30)
		current = newProcess(h.replaceParameters(parameters), d, current.factor)
	}
	if maxIterations == 0 || math.IsInf(current.loss, 1) {
		return current
	}
	spare, inverse, scratch := linalg.New[float64](n, n), linalg.New[float64](n, n), linalg.New[float64](n, n)
	inverseHessian := slices.Clone(h.inverseHessian)
	isInitial := inverseHessian == nil
	if isInitial {
		inverseHessian = h.buildInitialInverseHessian(n)
	}
	gradient, losses := current.computeGradient(inverse, scratch), []float64{current.loss}
	for iteration := 0; iteration < maxIterations && !shouldStop(); iteration++ {
		next := searchLine(current, gradient, multiplyVector(inverseHessian, gradient), spare)
		if next == nil && isInitial {
			break
		}
		if isInitial = next == nil; isInitial {
			inverseHessian = h.buildInitialInverseHessian(n)
			continue
		}
		step, change := slices.Clone(next.parameters), next.computeGradient(inverse, scratch)
		kernel.Axpy(step, -1, current.parameters)
		nextGradient := slices.Clone(change)
		kernel.Axpy(change, -1, gradient)
		updateInverseHessian(inverseHessian, step, change)
		current, spare, gradient, losses = next, current.factor, nextGradient, append(losses, next.loss)
		if len(losses) > stallIterations && losses[len(losses)-1-stallIterations]-next.loss < minLossReduction {
			break
		}
	}
	current.hypothesis = current.replaceParameters(current.parameters)
	current.inverseHessian = inverseHessian
	return current
}

// searchLine backtracks along −direction until Armijo's condition holds, or else returns nil.
func searchLine(current *process, gradient, direction []float64, factor linalg.Dense) *process {
	slope := kernel.Dot(gradient, direction)
	length := min(1, maxStep/max(slices.Max(direction), -slices.Min(direction)))
	for count := 0; count < maxBacktrackCount && slope > 0; count++ {
		parameters := slices.Clone(current.parameters)
		for i, prior := range current.priors {
			if prior.isFree() {
				parameters[i] = min(max(parameters[i]-length*direction[i], prior.low), prior.high)
			}
		}
		next := newProcess(current.replaceParameters(parameters), current.design, factor)
		if next.loss < current.loss-1e-4*length*slope {
			return next
		}
		// The minimum of the quadratic through both losses and the slope.
		length *= min(max(length*slope/2/(next.loss-current.loss+length*slope), 0.1), 0.5)
	}
	return nil
}

func multiplyVector(matrix, v []float64) []float64 {
	product := make([]float64, len(v))
	for i := range product {
		product[i] = kernel.Dot(v, matrix[i*len(v):])
	}
	return product
}

// updateInverseHessian applies the BFGS update, unless the curvature along the step is not positive.
func updateInverseHessian(matrix, step, gradientChange []float64) {
	curvature := kernel.Dot(step, gradientChange)
	if !(curvature > 1e-10) {
		return
	}
	product := multiplyVector(matrix, gradientChange)
	factor := (1 + kernel.Dot(product, gradientChange)/curvature) / curvature
	for i := range step {
		row := matrix[i*len(step):][:len(step)]
		kernel.Axpy(row, factor*step[i]-product[i]/curvature, step)
		kernel.Axpy(row, -step[i]/curvature, product)
	}
}
