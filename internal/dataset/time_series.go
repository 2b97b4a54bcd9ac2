package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/split"
)

// valueGroup aggregates the rows in which a column has one value. Fields are exported for gob.
type valueGroup struct {
	Value    float64
	RowCount int
	// TargetMeans and TargetWeights cover the rows that have each target.
	TargetMeans, TargetWeights []float64
}

// Merge adds the rows of other, which has the same Value.
func (g valueGroup) Merge(other valueGroup) valueGroup {
	g.RowCount += other.RowCount
	for j, weight := range other.TargetWeights {
		if g.TargetWeights[j] += weight; weight > 0 {
			g.TargetMeans[j] += (other.TargetMeans[j] - g.TargetMeans[j]) * (weight / g.TargetWeights[j])
		}
	}
	return g
}

// sampleByValue returns a sample of the distinct values of an input, in ascending order. The source must be unbound.
func (s *Source) sampleByValue(ctx context.Context, input int) ([]valueGroup, error) {
	const sampleSize = 2048
	sample, err := s.ReduceLongRanges(ctx, func(batches Batches) *split.Sample[valueGroup] {
		sample := split.NewSample[valueGroup](sampleSize)
		for b := range batches {
			for i, value := range b.Inputs[input] {
				key := split.MixHash(0, math.Float64bits(value+0))
				if b.Weights[i] == 0 || math.IsNaN(value) || key > sample.Limit {
					continue
				}
				group := valueGroup{value, 1, make([]float64, len(b.Targets)), make([]float64, len(b.Targets))}
				for j, target := range b.Targets {
					if !math.IsNaN(target[i]) {
						group.TargetMeans[j], group.TargetWeights[j] = target[i], b.Weights[i]
					}
				}
				sample.Add(split.SampledRow[valueGroup]{Key: key, Values: group})
			}
		}
		sample.Compact()
		return sample
	}, (*split.Sample[valueGroup]).Merge)
	if err != nil {
		return nil, err
	}
	groups := make([]valueGroup, len(sample.Rows))
	for i, row := range sample.Rows {
		groups[i] = row.Values
	}
	slices.SortFunc(groups, func(a, b valueGroup) int { return cmp.Compare(a.Value, b.Value) })
	return groups, nil
}

// TimeDependence describes an input along which a target is autocorrelated, so that
// shuffled validation rows measure the error of interpolation, and not of prediction.
type TimeDependence struct {
	Input Column
	// IsRandomWalk says that the target's increments are uncorrelated. It is then no
	// function of time that a model could learn, and only neighboring rows predict it.
	IsRandomWalk bool

	times []float64 // a sorted sample
}

// FindTimeDependence tests the dates and the monotone integer inputs of an unbound
// source. It returns the first random walk, or else the first dependence, or nil.
func (s *Source) FindTimeDependence(ctx context.Context, trends *Trends) (first *TimeDependence, _ error) {
	const (
		maxCandidateCount                = 8
		minTimeCount, minRandomWalkCount = 30, 150
		maxDependentRatio, maxWalkRatio  = 0.5, 0.2
	)
	candidates := slices.DeleteFunc(s.getLayoutOrder(), func(i int) bool {
		t, kind := trends.Inputs[i], s.Inputs[i].Kind
		isCounter := kind == encode.Number && t.FractionalStepCount == 0 && min(t.IncreaseCount, t.DecreaseCount) == 0
		return t.IncreaseCount+t.DecreaseCount < minTimeCount || kind != encode.Time && !isCounter
	})
	for _, i := range candidates[:min(len(candidates), maxCandidateCount)] {
		groups, err := s.sampleByValue(ctx, i)
		if err != nil {
			return nil, err
		}
		for j, target := range s.Targets {
			var times, values []float64
			for _, group := range groups {
				if group.TargetWeights[j] > 0 {
					times, values = append(times, group.Value), append(values, group.TargetMeans[j])
				}
			}
			// The codes of text labels are arbitrary, so their means are undefined.
			if target.Kind == encode.Category || len(times) < minTimeCount {
				continue
			}
			ratio := computeVonNeumannRatio(times, values)
			dependence := &TimeDependence{Input: s.Inputs[i], times: times}
			// For a random walk of n steps, 5n times the squared autocorrelation is χ² with 5 degrees of freedom.
			maxIncrementAutocorrelation := max(0.1, 1.9/math.Sqrt(float64(len(times))))
			if ratio < maxWalkRatio && len(times) >= minRandomWalkCount && computeIncrementAutocorrelation(values) < maxIncrementAutocorrelation {
				dependence.IsRandomWalk = true
				return dependence, nil
			}
			if ratio < maxDependentRatio {
				first = cmp.Or(first, dependence)
			}
		}
	}
	return first, nil
}

// computeVonNeumannRatio returns Σ(rᵢ − rᵢ₋₁)² / 2Σrᵢ² for the residuals r of a linear trend.
// It is near 1 if they are independent and near 0 if they are autocorrelated.
func computeVonNeumannRatio(times, values []float64) float64 {
	var meanTime, meanValue, timeSquares, valueSquares, products float64
	for i, time := range times {
		meanTime, meanValue = meanTime+time/float64(len(times)), meanValue+values[i]/float64(len(times))
	}
	for i, time := range times {
		t, v := time-meanTime, values[i]-meanValue
		timeSquares, valueSquares, products = timeSquares+t*t, valueSquares+v*v, products+t*v
	}
	var residualSquares, differenceSquares, previous float64
	for i, time := range times {
		residual := values[i] - meanValue - products/timeSquares*(time-meanTime)
		if residualSquares += residual * residual; i > 0 {
			differenceSquares += (residual - previous) * (residual - previous)
		}
		previous = residual
	}
	if !(residualSquares > 1e-12*valueSquares) { // the residuals are rounding errors
		return 1
	}
	return differenceSquares / (2 * residualSquares)
}

// computeIncrementAutocorrelation returns the root mean square, over lags 1 to 5, of the autocorrelation of the
// ranks of the increments. It is near 0 for a random walk, near 1 for a smooth function,
// and at least 0.17 for a smooth function plus white noise. Ranks make it insensitive to a few jumps.
func computeIncrementAutocorrelation(values []float64) float64 {
	const maxLag = 5
	increments := make([]float64, len(values)-1)
	for i := range increments {
		increments[i] = values[i+1] - values[i]
	}
	sorted := slices.Sorted(slices.Values(increments))
	if sorted[len(sorted)/8] == sorted[len(sorted)*7/8] { // a line with a few steps
		return 1
	}
	var squaredNorm, sumSquares float64
	for i, increment := range increments { // ties get their mean rank
		start, _ := slices.BinarySearch(sorted, increment)
		end, _ := slices.BinarySearch(sorted, math.Nextafter(increment, math.Inf(1)))
		increments[i] = float64(start + end - len(sorted))
		squaredNorm += increments[i] * increments[i]
	}
	for lag := 1; lag <= maxLag; lag++ {
		correlation := floats.Dot(increments[lag:], increments[:len(increments)-lag]) / squaredNorm
		sumSquares += correlation * correlation
	}
	return math.Sqrt(sumSquares / maxLag)
}

// OrderByTime returns a source whose partitions are consecutive ranges of time, whatever the order of its rows.
func (s Source) OrderByTime(dependence *TimeDependence) *Source {
	s.Ordered = true
	s.inferGroup = func(b *Batch, row int) int {
		interval, _ := slices.BinarySearch(dependence.times, b.GetCell(row, dependence.Input.Index))
		return interval
	}
	return &s
}
