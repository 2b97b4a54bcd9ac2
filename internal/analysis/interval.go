package analysis

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/model"
)

// errorPropagator carries the covariance of the forecast errors through the linearized recursion
//
//	e(t) = Σₖ Jₖ·e(t−k) + w(t)
//
// where Jₖ is the Jacobian with respect to the targets at lag k, and the one-step errors w are independent.
// Errors are in the targets' own units, and are scaled so that a standard deviation is an interval's half-width.
type errorPropagator struct {
	model          *model.Model
	level          float64
	feedbacks      []model.Feedback
	covariance     linalg.Dense // a ring buffer: the state of target j at step t is (t·targetCount + j) mod Rows
	step           int
	fittedRowCount float64 // estimated from the history; not positive without one
	jacobian       []float64

	// The one-step residuals of the series' own past, by target and in transformed units.
	squaredResidualSums, residualCounts []float64
}

func countErrorStates(m *model.Model) int {
	maxLag := 0
	for _, feedback := range m.ListFeedbacks() {
		maxLag = max(maxLag, feedback.Lag)
	}
	return (maxLag + 1) * len(m.Schema.Targets)
}

func newErrorPropagator(m *model.Model, level float64, fittedRowCount int) *errorPropagator {
	stateCount, targetCount := countErrorStates(m), len(m.Schema.Targets)
	return &errorPropagator{
		model: m, level: level, fittedRowCount: float64(fittedRowCount), feedbacks: m.ListFeedbacks(), covariance: linalg.New[float64](stateCount, stateCount),
		jacobian:            make([]float64, targetCount*len(m.Schema.Inputs)),
		squaredResidualSums: make([]float64, targetCount), residualCounts: make([]float64, targetCount),
	}
}

func (p *errorPropagator) addResiduals(predictions, actual []float64) {
	for j, prediction := range predictions {
		target := &p.model.Schema.Targets[j]
		if residual := (target.ApplyTransform(actual[j]) - target.ApplyTransform(prediction)) / cmp.Or(target.Scale, 1); math.Abs(residual) < 1e100 {
			p.squaredResidualSums[j] += residual * residual
			p.residualCounts[j]++
		}
	}
}

func computeStudentQuantile(level, degreesOfFreedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.Quantile((1 + level) / 2)
}

// computeOneStepHalfWidths returns the calibrated half-widths, in transformed units. A series' own residuals
// replace them if it is one of several, whose noise differs, or if the model is linear: a trend takes
// its inputs outside their training range, which widens a calibrated interval but adds no error.
func (p *errorPropagator) computeOneStepHalfWidths(inputs []float64) []float64 {
	const minResidualCount = 5
	halfWidths := make([]float64, len(p.residualCounts))
	if p.model.Group == "" && len(p.model.GetProgram().Branches) > 0 || slices.Min(p.residualCounts) < minResidualCount {
		p.model.ComputeHalfWidths(slices.Collect(slices.Chunk(halfWidths, 1)), slices.Collect(slices.Chunk(inputs, 1)), p.level)
		return halfWidths
	}
	for j, count := range p.residualCounts {
		halfWidths[j] = computeStudentQuantile(p.level, count) * math.Sqrt(p.squaredResidualSums[j]/count) * p.model.Schema.Targets[j].Scale
	}
	return halfWidths
}

// computeEstimationFactor widens an interval for the error of the weights. For a drift that is estimated from n rows, the
// variance at step h grows by 1 + h/n. The constants add the other weights and their selection, and are set by backtests.
func (p *errorPropagator) computeEstimationFactor() float64 {
	if p.fittedRowCount <= 0 {
		return 1
	}
	n := max(p.fittedRowCount, 10)
	return math.Sqrt(1 + (14+4*min(float64(p.step+1), n/2))/n)
}

// advanceStateSpaceStep returns the normal interval for the error that held-out runs had at the next step. After the
// longest of them the error keeps its last rate of growth, up to the training range.
func (p *errorPropagator) advanceStateSpaceStep(predictions []float64) (low, high []float64) {
	p.step++
	errors, bin := p.model.StateSpace.RunErrors, bits.Len(uint(p.step))-1
	last := len(errors) - 1
	for j, prediction := range predictions {
		target, rmse := &p.model.Schema.Targets[j], errors[min(bin, last)][j]
		if previous := errors[max(last-2, 0)][j]; bin > last && previous > 0 {
			rmse = max(rmse, min(rmse*math.Pow(rmse/previous, float64(bin-last)/2), target.TrainingRange.High-target.TrainingRange.Low))
		}
		halfWidth := distuv.UnitNormal.Quantile((1+p.level)/2) * rmse
		low, high = append(low, target.Bounds.ClipValue(prediction-halfWidth)), append(high, target.Bounds.ClipValue(prediction+halfWidth))
	}
	return low, high
}

// advanceStep returns the interval of the next step, whose inputs hold the earlier predictions.
func (p *errorPropagator) advanceStep(predictions, inputs []float64) (low, high []float64) {
	if p.model.StateSpace != nil {
		return p.advanceStateSpaceStep(predictions)
	}
	targets, covariance := p.model.Schema.Targets, p.covariance
	getState := func(target, lag int) int {
		return ((p.step-lag)*len(targets) + target + covariance.Rows) % covariance.Rows
	}
	p.model.ComputeJacobian(p.jacobian, inputs)
	low, high = make([]float64, len(targets)), make([]float64, len(targets))
	for j, halfWidth := range p.computeOneStepHalfWidths(inputs) {
		target, state, jacobian := &targets[j], getState(j, 0), p.jacobian[j*len(inputs):]
		slope := 1.0 // of the target with respect to its transform
		if target.Transform != nil {
			slope = target.Transform.ComputeInverseDerivative(target.ApplyTransform(predictions[j]))
		}
		row := covariance.GetRow(state)
		clear(row)
		for _, f := range p.feedbacks {
			kernel.Axpy(row, jacobian[f.Input], covariance.GetRow(getState(f.Target, f.Lag)))
		}
		noiseVariance := halfWidth * slope * halfWidth * slope
		variance := noiseVariance
		for _, f := range p.feedbacks {
			variance += jacobian[f.Input] * row[getState(f.Target, f.Lag)]
		}
		// A chaotic system's linearized error grows without limit, but its true error does not outgrow a random walk of the whole range.
		span := target.TrainingRange.High - target.TrainingRange.Low
		if limit := max(span*span, noiseVariance*float64(p.step+1), predictions[j]*predictions[j]); variance > limit {
			kernel.ScaleVector(row, math.Sqrt(limit/variance), row)
			variance = limit
		}
		row[state] = max(variance, 0)
		for other, v := range row {
			covariance.SetElement(other, state, v)
		}
		if slope != 0 {
			halfWidth = math.Sqrt(row[state]) / math.Abs(slope)
		}
		low[j], high[j] = target.ComputeBounds(predictions[j], halfWidth*p.computeEstimationFactor())
	}
	p.step++
	return low, high
}

// computeSampleInterval returns the prediction interval of a normal sample. With fewer than two
// values, it is the training range, extended to include them.
func computeSampleInterval(target *encode.Target, values []float64, level float64) (low, high float64) {
	n := float64(len(values))
	if n < 2 {
		values = append(values, target.TrainingRange.Low, target.TrainingRange.High)
		return slices.Min(values), slices.Max(values)
	}
	mean, stdDev := stat.MeanStdDev(values, nil)
	halfWidth := computeStudentQuantile(level, n-1) * stdDev * math.Sqrt(1+1/n)
	return min(target.Bounds.ClipValue(mean-halfWidth), mean), max(target.Bounds.ClipValue(mean+halfWidth), mean)
}
