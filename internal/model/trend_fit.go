package model

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/transform"
)

const (
	// maxTrendInputs bounds the number of inputs that are tested for a trend.
	maxTrendInputs = 32
	// trendStepCount is the number of steps of the grid across an input's inlier range.
	trendStepCount = 32
	// minTrendChange is the least change of an output across a window, in the target's standard deviations.
	minTrendChange = 0.1
	// maxSlopeVariation bounds the standard deviation of the probes' slopes, relative to their mean.
	maxSlopeVariation = 0.5
	// maxEndSlopeError bounds the relative difference between the slopes of a window and of its last quarter.
	// A fit with a transform extrapolates a power law itself, so its response must be straighter.
	maxEndSlopeError, maxTransformedEndSlopeError = 0.35, 0.08
	// Two inputs are collinear if their correlation over enough probes reaches minCollinearCorrelation.
	minCollinearCorrelation = 0.95
	minProbesForCorrelation = 8
	// A value over maxTrendLimit range widths from the edge is an outlier, such as a code for a missing value.
	maxTrendLimit = 100
	// outlierLimitFraction of the distance to an outlier is the limit of a trend that it contradicts.
	outlierLimitFraction = 0.9
)

// trendWindows are the parts of the grid, next to the edge, that are tested for linearity in turn.
var trendWindows = []struct {
	stepCount   int
	minRSquared float64
}{{trendStepCount, 0.98}, {trendStepCount / 2, 0.997}}

// FitTrends sets a Trend at each end of an input's inlier range towards which an output's partial dependence
// is linear. It leaves predictions within the ranges unchanged. It must precede any other use of m.
func (m *Model) FitTrends() {
	if m.IsClassifier() {
		return
	}
	var trends []Trend
	for _, input := range m.listTrendCandidates() {
		// The networks extrapolate a short distance better than a line does, so a trend starts where soft clipping would.
		in, curves := &m.Schema.Inputs[input], m.computeProbeCurves(input)
		r, margin := in.InlierRange, encode.SoftClipMargin*in.StdDev
		if max(r.ComputeDistance(in.TrainingRange.Low), r.ComputeDistance(in.TrainingRange.High)) > margin {
			margin = 0 // the networks bend towards the outliers
		}
		for _, t := range []Trend{{Input: input, Edge: r.High + margin, Rate: 1 / (r.High - r.Low)}, {Input: input, Edge: r.Low - margin, Rate: 1 / (r.Low - r.High)}} {
			t.Slopes = make([]float64, len(curves))
			for o, curve := range curves {
				slope, endValue := estimateTrendSlope(curve, &m.Schema.Targets[o])
				if t.Slopes[o] = slope; slope != 0 && m.Schema.Targets[o].Transform != nil {
					if t.Origins == nil {
						t.Origins = make([]float64, len(curves))
					}
					t.Origins[o] = endValue + slope*margin*math.Abs(t.Rate)
				}
				for p := range curve.Rows { // for the lower end
					slices.Reverse(curve.GetRow(p))
				}
			}
			if !math.IsInf(t.Edge, 0) {
				trends = append(trends, t)
			}
		}
	}
	m.clearUnmatchedSlopes(trends)
	for _, t := range trends {
		if floats.Norm(t.Slopes, 1) > 0 {
			m.Trends = append(m.Trends, t)
		}
	}
	m.limitTrends(nil)
}

// clearUnmatchedSlopes zeroes a slope if a collinear input has none at the corresponding end.
// The slopes of collinear inputs may be large and cancel, so they hold only together.
func (m *Model) clearUnmatchedSlopes(trends []Trend) {
	probes := m.Schema.Probes
	if len(probes) < minProbesForCorrelation {
		return
	}
	distances := NewColumns(len(trends), len(probes))
	for k, t := range trends {
		for p, probe := range probes {
			distances[k][p] = (probe[t.Input] - t.Edge) * t.Rate
		}
	}
	for k, t := range trends {
		for l, other := range trends {
			if stat.Correlation(distances[k], distances[l], nil) >= minCollinearCorrelation {
				for o, slope := range other.Slopes {
					if slope == 0 {
						t.Slopes[o] = 0
					}
				}
			}
		}
	}
}

// limitTrends sets each trend's Limit from rows of a CalibrationSample.
func (m *Model) limitTrends(rows []encode.SampledRow) {
	for k, t := range m.Trends {
		t.Limit = math.Inf(1)
		m.Trends[k].Limit = m.findTrendLimit(t, rows)
	}
	m.compileTrends()
}

func (m *Model) compileTrends() {
	m.trends = convertAll(m.Trends, func(t Trend) compiledTrend { return compileTrend(t, m.Schema) })
}

// listTrendCandidates returns the soft-clipped inputs with the steepest slopes at the probes, in the order of their features.
func (m *Model) listTrendCandidates() (inputs []int) {
	schema := m.Schema
	for _, f := range schema.Features {
		// The jump at a trend's Limit would break monotonicity.
		in := &schema.Inputs[f.Input]
		if r := in.InlierRange; f.LinearRange != nil && in.MonotoneSign == 0 && 1/(r.High-r.Low) <= math.MaxFloat64 {
			inputs = append(inputs, f.Input)
		}
	}
	if inputs = slices.Compact(inputs); len(inputs) <= maxTrendInputs {
		return inputs
	}
	slopeSums, jacobian := make([]float64, len(schema.Inputs)), make([]float64, len(schema.Targets)*len(schema.Inputs))
	for _, probe := range schema.Probes {
		m.ComputeJacobian(jacobian, probe)
		for index, slope := range jacobian {
			o, i := index/len(probe), index%len(probe)
			slopeSums[i] += math.Abs(slope) * schema.Inputs[i].StdDev / cmp.Or(schema.Targets[o].ComputeRawScale(), 1)
		}
	}
	slices.SortStableFunc(inputs, func(i, j int) int { return cmp.Compare(slopeSums[j], slopeSums[i]) })
	return inputs[:maxTrendInputs]
}

// computeProbeCurves returns a matrix for each output, with a row for each probe and a column
// for each grid value of the input's soft-clipped features. The cycles of a time stay fixed.
func (m *Model) computeProbeCurves(input int) []linalg.Dense {
	const pointCount = trendStepCount + 1
	schema, r := m.Schema, m.Schema.Inputs[input].InlierRange
	grid, curves := floats.Span(make([]float64, pointCount), r.Low, r.High), make([]linalg.Dense, len(schema.Targets))
	for o := range curves {
		curves[o] = linalg.New[float64](len(schema.Probes), pointCount)
	}
	featureIndices, raw := listClippedFeatures(schema, input), NewColumns(len(schema.Inputs), pointCount)
	for p, probe := range schema.Probes {
		for i, column := range raw {
			floats.Span(column, probe[i], probe[i])
		}
		m.forEachBlock(raw, func(b *block, _ int) {
			for _, k := range featureIndices {
				schema.Features[k].ComputeValues(b.x.GetRow(1+k), grid)
			}
			b.computeOutputs(m.program)
			for o, curve := range curves {
				copy(curve.GetRow(p), b.y.GetRow(o))
			}
		})
	}
	return curves
}

// estimateTrendSlope returns the slope for each range width of the mean row of curves, over the longest window before the last column
// in which it is linear, and the line's value in that column. They are 0 if there is no such window, and in raw units if target has a transform.
func estimateTrendSlope(curves linalg.Dense, target *encode.Target) (slope, endValue float64) {
	if _, isDifferentiable := target.Transform.(transform.Input); target.Transform != nil && !isDifferentiable {
		return 0, 0
	}
	grid := floats.Span(make([]float64, curves.Cols), 0, 1)
	for _, window := range trendWindows {
		first := trendStepCount - window.stepCount
		x, mean, slopes := grid[first:], make([]float64, window.stepCount+1), make([]float64, curves.Rows)
		for p := range slopes {
			_, slopes[p] = stat.LinearRegression(x, curves.GetRow(p)[first:], nil, false)
			floats.AddScaled(mean, 1/float64(len(slopes)), curves.GetRow(p)[first:])
		}
		meanSlope, slopeStdDev := stat.PopMeanStdDev(slopes, nil)
		maxSlopeError := maxEndSlopeError
		if target.Transform != nil {
			target.DecodeOutputs(mean)
			maxSlopeError = maxTransformedEndSlopeError
		}
		intercept, slope := stat.LinearRegression(x, mean, nil, false)
		lastQuarter := window.stepCount * 3 / 4
		_, endSlope := stat.LinearRegression(x[lastQuarter:], mean[lastQuarter:], nil, false)
		if math.Abs(meanSlope)*(1-x[0]) >= minTrendChange && stat.RSquared(x, mean, nil, intercept, slope) >= window.minRSquared &&
			math.Abs(endSlope/slope-1) <= maxSlopeError && slopeStdDev <= maxSlopeVariation*math.Abs(meanSlope) {
			return slope, intercept + slope
		}
	}
	return 0, 0
}

// findTrendLimit returns the Limit that excludes each outlier of the training rows, unless
// the outlier is among rows and the trend predicts it better than the edge does.
func (m *Model) findTrendLimit(t Trend, rows []encode.SampledRow) float64 {
	trend, schema := compileTrend(t, m.Schema), m.Schema
	trainingRange := schema.Inputs[t.Input].TrainingRange
	maxDistance := max(trend.computeDistance(trainingRange.Low), trend.computeDistance(trainingRange.High))
	limit, maxConfirmedDistance, edgeResults := math.Inf(1), 0.0, make([]float64, len(schema.Targets))
	for _, row := range rows {
		distance := trend.computeDistance(row.Values[1+t.Input])
		if distance == 0 {
			continue
		}
		raw := slices.Clone(row.Values[1:][:len(schema.Inputs)])
		raw[t.Input] = t.Edge
		m.PredictRow(edgeResults, raw)
		var gain float64 // in squared error
		for j, value := range row.Values[1+len(raw):] {
			target, term := &schema.Targets[j], trend.computeTerm(j, distance)
			if residual := (target.ApplyTransform(value) - target.ApplyTransform(edgeResults[j])) / target.Scale; term != 0 && !math.IsNaN(residual) {
				gain += term * (2*residual - term)
			}
		}
		if gain > 0 {
			maxConfirmedDistance = max(maxConfirmedDistance, distance)
		} else {
			limit = min(limit, distance)
		}
	}
	// An outlier that is not among rows is assumed to follow the trend if one at half its distance does.
	if maxDistance > 2*maxConfirmedDistance {
		limit = min(limit, maxDistance)
	}
	return min(outlierLimitFraction*limit, maxTrendLimit)
}
