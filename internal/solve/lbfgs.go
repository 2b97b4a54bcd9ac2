package solve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	historyLength = 20
	// initialStep is the largest change of a coordinate in a step without curvature. It is short, to stay in the start's basin.
	initialStep = 0.05
	// maxLineTrials bounds the evaluations of one line search.
	maxLineTrials = 24
)

// iterate is a point of the unit cube, with a function's value and gradient.
type iterate struct {
	u, gradient []float64
	value       float64
}

// meritFunction returns its value at u, and sets gradient.
type meritFunction func(gradient, u []float64) float64

func (f meritFunction) evaluateIterate(u []float64) iterate {
	gradient := make([]float64, len(u))
	return iterate{u, gradient, f(gradient, u)}
}

// isBlocked reports whether a bound stops the descent of a coordinate.
func isBlocked(u, gradient float64) bool { return u <= 0 && gradient > 0 || u >= 1 && gradient < 0 }

// minimizeInCube minimises f over the unit cube by projected L-BFGS, until two iterations in a row gain at most tolerance.
func minimizeInCube(f meritFunction, start []float64, maxIterations int, tolerance float64) []float64 {
	current := f.evaluateIterate(start)
	var steps, changes [][]float64
	for iteration, stallCount := 0, 0; iteration < maxIterations && stallCount < 2; iteration++ {
		next, isFound := searchLine(f, current, computeDirection(current, steps, changes))
		if !isFound {
			if len(steps) == 0 {
				break
			}
			steps, changes = nil, nil
			continue
		}
		if stallCount++; current.value-next.value > tolerance {
			stallCount = 0
		}
		if len(steps) == historyLength {
			steps, changes = steps[1:], changes[1:]
		}
		steps = append(steps, floats.SubTo(make([]float64, len(start)), next.u, current.u))
		changes = append(changes, floats.SubTo(make([]float64, len(start)), next.gradient, current.gradient))
		current = next
	}
	return current.u
}

// computeDirection applies the two-loop recursion to the coordinates that no bound blocks.
func computeDirection(current iterate, steps, changes [][]float64) []float64 {
	mask := make([]float64, len(current.u))
	for k, u := range current.u {
		if !isBlocked(u, current.gradient[k]) {
			mask[k] = 1
		}
	}
	computeDot := func(a, b []float64) (sum float64) {
		for k, weight := range mask {
			sum += weight * a[k] * b[k]
		}
		return sum
	}
	direction := floats.MulTo(make([]float64, len(mask)), mask, current.gradient)
	scale, hasCurvature := initialStep/floats.Norm(direction, math.Inf(1)), false
	var inverseCurvatures, coefficients [historyLength]float64
	for i, step := range slices.Backward(steps) {
		curvature, squaredChange := computeDot(step, changes[i]), computeDot(changes[i], changes[i])
		if !(curvature > 1e-10*math.Sqrt(squaredChange*computeDot(step, step))) {
			continue
		}
		if !hasCurvature || curvature/squaredChange > scale { // the largest scale, since a step across a kink gives a tiny one
			scale, hasCurvature = curvature/squaredChange, true
		}
		inverseCurvatures[i], coefficients[i] = 1/curvature, computeDot(step, direction)/curvature
		floats.AddScaled(direction, -coefficients[i], changes[i])
	}
	floats.Scale(scale, direction)
	for i, step := range steps {
		floats.AddScaled(direction, coefficients[i]-inverseCurvatures[i]*computeDot(changes[i], direction), step)
	}
	floats.Mul(direction, mask)
	floats.Scale(-1, direction)
	return direction
}

// searchLine brackets a step along the projected path that satisfies the weak Wolfe conditions,
// with which BFGS also converges at the kinks of a ReLU network (Lewis and Overton, 2013).
func searchLine(f meritFunction, current iterate, direction []float64) (best iterate, isFound bool) {
	const sufficientDecrease, slopeRatio = 1e-4, 0.9
	norm := floats.Norm(direction, math.Inf(1))
	if !(norm > 0 && norm <= math.MaxFloat64) {
		return best, false
	}
	low, high, length := 0.0, math.Inf(1), min(1, 0.5/norm)
	for range maxLineTrials {
		u, slope := make([]float64, len(direction)), 0.0
		for k := range u {
			u[k] = min(max(current.u[k]+length*direction[k], 0), 1)
			slope += (u[k] - current.u[k]) * current.gradient[k]
		}
		if slices.Equal(u, current.u) {
			break
		}
		next := f.evaluateIterate(u)
		if !(next.value < current.value+sufficientDecrease*min(slope, 0)) {
			if high = length; low == 0 {
				length *= 0.3
				continue
			}
		} else {
			var pathSlope float64
			for k := range u {
				if u[k] > 0 && u[k] < 1 {
					pathSlope += length * direction[k] * next.gradient[k]
				}
			}
			if best, isFound, low = next, true, length; pathSlope >= slopeRatio*slope {
				break
			}
		}
		length = min((low+high)/2, 3*length)
	}
	return best, isFound
}
