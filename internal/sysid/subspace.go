package sysid

import (
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/molf-nn/molf/internal/linalg"
)

const (
	maxWindowCount = 4000
	pivotTolerance = 1e-14
)

// findDirections returns the constant feature and then at most maxCount whitened combinations of the lagged features, in order of their
// power to predict the next stepCount targets when the controls are known (Verhaegen, 1994). It has no rows if the spans are too short.
// If usesChanges is set, the targets are taken relative to their lag 1, so the combinations do not depend on their level.
func (d *Data) findDirections(stepCount, maxCount int, usesChanges bool) linalg.Dense {
	const targetRidge = 1e-12
	starts := d.listWindows(stepCount+1, maxWindowCount)
	firstLag := 1 + d.ControlCount
	pastStart := 1 + stepCount*d.ControlCount
	pastCount := d.Features.Cols - firstLag
	futureStart := pastStart + pastCount
	if len(starts) < 3*futureStart/2 {
		return linalg.Dense{}
	}
	windows := linalg.New[float64](len(starts), futureStart+stepCount*d.Targets.Cols) // a row is [1, future controls, lags, future targets]
	for i, start := range starts {
		window := append(windows.GetRow(i)[:0], 1)
		for step := range stepCount {
			window = append(window, d.Features.GetRow(start + step)[1:firstLag]...)
		}
		window = append(window, d.Features.GetRow(start)[firstLag:]...)
		for step := range stepCount {
			window = append(window, d.getFilledTargets(start+step)...)
		}
		for k := pastStart; usesChanges && k < len(window); k++ {
			target := (k - futureStart) % d.Targets.Cols
			if k < futureStart {
				target = d.LaggedTargets[firstLag+k-pastStart]
			}
			if target >= 0 {
				window[k] -= d.Features.GetElement(start, firstLag+target)
			}
		}
	}
	factor := computeMoments(windows)
	for k := 1; k < futureStart; k++ {
		if k >= pastStart && d.LaggedTargets[firstLag+k-pastStart] >= 0 {
			factor.GetRow(k)[k] += targetRidge
		} else {
			factor.GetRow(k)[k] += 0.1 / float64(len(starts)) // the lags of a smooth control are nearly collinear
		}
	}
	linalg.FactorCholesky(nil, factor, pivotTolerance)
	projection := mat.NewDense(factor.Rows-futureStart, pastCount, nil)
	for i := futureStart; i < factor.Rows; i++ {
		projection.SetRow(i-futureStart, factor.GetRow(i)[pastStart:futureStart])
	}
	var svd mat.SVD
	var vectors mat.Dense
	if !svd.Factorize(projection, mat.SVDThinV) {
		return linalg.Dense{}
	}
	svd.VTo(&vectors)
	directions := linalg.New[float64](1+min(maxCount, vectors.RawMatrix().Cols), d.Features.Cols)
	directions.SetElement(0, 0, 1)
	for k := 1; k < directions.Rows; k++ {
		linalg.SolveUpper(factor.SliceBlock(pastStart, futureStart, pastStart, futureStart), mat.Col(directions.GetRow(k)[firstLag:], k-1, &vectors))
		for column, target := range d.LaggedTargets {
			if row := directions.GetRow(k); usesChanges && target >= 0 {
				row[firstLag+target] -= row[column] // lag 1 comes first, and cancels itself
			}
		}
	}
	projections := linalg.New[float64](len(starts), directions.Rows)
	for i, start := range starts {
		multiplyVector(projections.GetRow(i), directions, d.Features.GetRow(start))
	}
	whitening, inverse := computeMoments(projections), linalg.New[float64](directions.Rows, directions.Rows)
	linalg.FactorCholesky(nil, whitening, pivotTolerance)
	linalg.InvertLower(nil, inverse, whitening)
	whitened := linalg.New[float64](directions.Rows, directions.Cols)
	linalg.MultiplyMatrices(whitened, inverse, directions)
	return whitened
}

// newLinearSystem returns the least-squares linear system whose states are the first directions after the constant, and
// then levelCount lagged targets.
func (d *Data) newLinearSystem(directions linalg.Dense, order, levelCount int) *system {
	const spareDirectionCount = 2
	s := &system{order: order, controlCount: d.ControlCount, targetCount: d.Targets.Cols, levelCount: levelCount}
	s.directions = linalg.New[float64](min(1+order+spareDirectionCount, directions.Rows+levelCount), directions.Cols)
	firstLevel := 1 + order - levelCount
	for k := range s.directions.Rows {
		switch {
		case k < firstLevel:
			copy(s.directions.GetRow(k), directions.GetRow(k))
		case k <= order:
			s.directions.SetElement(k, 1+d.ControlCount+k-firstLevel, 1)
		default:
			copy(s.directions.GetRow(k), directions.GetRow(k-levelCount))
		}
	}
	s.weights = make([]float64, s.countWeights())
	starts, fanIn, states := d.listWindows(2, maxWindowCount), s.getFanIn(), s.directions.SliceRows(1, 1+order)
	regressorCount := fanIn - levelCount
	nextStart := regressorCount + s.targetCount
	steps := linalg.New[float64](len(starts), nextStart+order) // a row is [1, u, x, targets, x′], with the levels subtracted
	x := make([]float64, order)
	for i, start := range starts {
		step := steps.GetRow(i)
		multiplyVector(x, states, d.Features.GetRow(start))
		copy(step[copy(step[:fanIn-order], d.Features.GetRow(start)):], x)
		copy(step[regressorCount:], d.getFilledTargets(start))
		multiplyVector(step[nextStart:], states, d.Features.GetRow(start+1))
		for j, level := range x[order-levelCount:] {
			step[regressorCount+j] -= level
			step[len(step)-levelCount+j] -= level
		}
	}
	factor := computeMoments(steps)
	linalg.FactorCholesky(nil, factor, pivotTolerance)
	// regressColumn sets coefficients to those of a column on the residuals of the columns from first on.
	regressColumn := func(coefficients []float64, column, first int) {
		copy(coefficients, factor.GetRow(column)[first:])
		linalg.SolveUpper(factor.SliceBlock(first, first+len(coefficients), first, first+len(coefficients)), coefficients)
	}
	w := s.viewMatrices(s.weights)
	for j := range s.targetCount {
		regressColumn(w.outputs.GetRow(order + j)[:regressorCount], regressorCount+j, 0)
	}
	for i := range order {
		regressColumn(w.outputs.GetRow(i)[:regressorCount], nextStart+i, 0)
		regressColumn(w.gain.GetRow(i), nextStart+i, regressorCount)
		w.initial.SetElement(i, 1+i, 1)
	}
	for j := range levelCount {
		w.outputs.SetElement(order-levelCount+j, regressorCount+j, 1)
		w.outputs.SetElement(order+j, regressorCount+j, 1)
	}
	return s
}

// hasIntegrator reports whether the linear part has a mode that outlasts stepCount steps.
func (s *system) hasIntegrator(stepCount int) bool {
	transition, outputs := mat.NewDense(s.order, s.order, nil), s.viewMatrices(s.weights).outputs
	for i := range s.order {
		transition.SetRow(i, outputs.GetRow(i)[1+s.controlCount:s.getFanIn()])
	}
	var eigen mat.Eigen
	return eigen.Factorize(transition, mat.EigenNone) &&
		slices.ContainsFunc(eigen.Values(nil), func(pole complex128) bool { return cmplx.Abs(pole-1) < 1/float64(stepCount) })
}
