package score

import (
	"math"
)

// ErrorAccumulator accumulates prediction errors. Accumulators of different rows can be merged,
// even if different models made the predictions. Fields are exported for gob.
type ErrorAccumulator struct {
	RowCount int
	Weight   float64
	Targets  []TargetErrors
	// For classes: the weight of each pair of actual and predicted label, and Σ weight·−log p.
	Confusion map[[2]string]float64
	LogLoss   float64
	Rankings  map[string]*Ranking // by label
	Rows      []SampledRow
}

// TargetErrors holds the errors of one target. It stores means, since sums of squares overflow at 1e±200.
type TargetErrors struct {
	RowCount            int
	Weight              float64
	RMSE, MAE, MaxError float64
	Mean, StdDev        float64 // of the actual values
	Sample              []Point
}

// Point is one row's actual and predicted value of a target.
type Point struct{ Actual, Predicted float64 }

// computeTargetErrors compares the predictions of one target with the actual values,
// which may be missing. scale approximates the target's standard deviation.
func computeTargetErrors(actual, predicted, weights []float64, scale float64) TargetErrors {
	var t TargetErrors
	var origin, squares, absolutes, sum, sumSquares float64
	inverseScale := 1 / scale
	for i, a := range actual {
		if math.IsNaN(a) {
			continue
		}
		if t.RowCount == 0 {
			origin = a
		}
		w, absError, u := weights[i], math.Abs(predicted[i]-a), (a-origin)*inverseScale
		if absError > t.MaxError {
			t.MaxError = absError
		}
		absError *= inverseScale
		t.RowCount++
		t.Weight += w
		squares += w * absError * absError
		absolutes += w * absError
		sum += w * u
		sumSquares += w * u * u
	}
	if t.RowCount > 0 {
		mean := sum / t.Weight
		t.RMSE, t.MAE = scale*math.Sqrt(squares/t.Weight), scale*absolutes/t.Weight
		t.Mean, t.StdDev = origin+scale*mean, scale*math.Sqrt(max(0, sumSquares/t.Weight-mean*mean))
	}
	return t
}

func (t *TargetErrors) merge(other TargetErrors) {
	if t.RowCount == 0 {
		*t = other
		return
	}
	total := t.Weight + other.Weight
	p, q := t.Weight/total, other.Weight/total
	rms := func(a, b float64) float64 { return math.Hypot(math.Sqrt(p)*a, math.Sqrt(q)*b) }
	*t = TargetErrors{
		RowCount: t.RowCount + other.RowCount, Weight: total,
		RMSE: rms(t.RMSE, other.RMSE), MAE: p*t.MAE + q*other.MAE, MaxError: max(t.MaxError, other.MaxError),
		Mean:   t.Mean + q*(other.Mean-t.Mean),
		StdDev: math.Hypot(rms(t.StdDev, other.StdDev), math.Sqrt(p*q)*(t.Mean-other.Mean)),
		Sample: append(t.Sample, other.Sample...),
	}
}

// addTarget merges the errors of target j.
func (t *ErrorAccumulator) addTarget(j int, errors TargetErrors) {
	for len(t.Targets) <= j {
		t.Targets = append(t.Targets, TargetErrors{})
	}
	t.Targets[j].merge(errors)
}

func (t *ErrorAccumulator) addConfusion(actual, predicted string, weight float64) {
	if t.Confusion == nil {
		t.Confusion = map[[2]string]float64{}
	}
	t.Confusion[[2]string{actual, predicted}] += weight
}

// getRanking returns the ranking of a class, which it creates if necessary.
func (t *ErrorAccumulator) getRanking(label string, classCount int) *Ranking {
	if t.Rankings == nil {
		t.Rankings = map[string]*Ranking{}
	}
	if t.Rankings[label] == nil {
		t.Rankings[label] = newRanking(classCount)
	}
	return t.Rankings[label]
}

// Merge adds the errors of other rows.
func (t *ErrorAccumulator) Merge(other *ErrorAccumulator) {
	t.RowCount, t.Weight, t.LogLoss = t.RowCount+other.RowCount, t.Weight+other.Weight, t.LogLoss+other.LogLoss
	for j, errors := range other.Targets {
		t.addTarget(j, errors)
	}
	for pair, weight := range other.Confusion {
		t.addConfusion(pair[0], pair[1], weight)
	}
	for label, ranking := range other.Rankings {
		t.getRanking(label, len(other.Rankings)).merge(ranking)
	}
	t.Rows = append(t.Rows, other.Rows...)
}

// ComputeMSE returns the papers' E, to which a missing target value adds nothing.
func (t *ErrorAccumulator) ComputeMSE() float64 {
	var e float64
	for _, errors := range t.Targets {
		e += errors.RMSE * errors.RMSE * (errors.Weight / t.Weight)
	}
	return ClampToFinite(e)
}

// sampleSize is the maximum number of points of a target that are sampled for plots.
const sampleSize = 2000

// GetTarget returns the errors of target j, which are zero if no row was scored.
func (t *ErrorAccumulator) GetTarget(j int) TargetErrors {
	if j >= len(t.Targets) {
		return TargetErrors{}
	}
	return t.Targets[j]
}

// GetSample returns at most sampleSize evenly spaced points of the sample of target j.
func (t *ErrorAccumulator) GetSample(j int) []Point {
	all := t.GetTarget(j).Sample
	if len(all) <= sampleSize {
		return all
	}
	points := make([]Point, sampleSize)
	for i := range points {
		points[i] = all[i*len(all)/sampleSize]
	}
	return points
}

// ClampToFinite caps an error that has overflowed, since JSON has no infinity.
func ClampToFinite(v float64) float64 {
	if v <= math.MaxFloat64 {
		return v
	}
	return math.MaxFloat64
}
