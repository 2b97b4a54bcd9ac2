package report

import (
	"cmp"
	"html/template"
	"math"
	"slices"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/chart"
	"github.com/molf-nn/molf/table"
)

// maxPlottedOutputs is the number of curves that one panel can show.
const maxPlottedOutputs = 6

const probabilityLabel = "change in probability"

var unitRange = []float64{0, 1}

// response holds the curves of some outputs for one input.
type response struct {
	input   string
	outputs []string
	curves  []*molf.Curve
}

func newInputAxis(name string, curve *molf.Curve) chart.Axis {
	return chart.Axis{Label: name, Levels: curve.Levels, IsTime: curve.Kind == table.Time}
}

// renderResponses draws a panel for each input, all on one vertical scale.
func renderResponses(responses []response, label string) template.HTML {
	var bounds []float64
	for _, r := range responses {
		for _, curve := range r.curves {
			bounds = append(bounds, slices.Min(curve.Y), slices.Max(curve.Y))
		}
	}
	var charts []chart.Chart
	for _, r := range responses {
		c := chart.Chart{X: newInputAxis(r.input, r.curves[0]), Y: chart.Axis{Label: label, Includes: bounds}}
		for k, curve := range r.curves {
			series := chart.Series{X: curve.X, Y: curve.Y}
			if len(r.curves) > 1 || label == probabilityLabel {
				series.Name = r.outputs[k]
			}
			for level := range curve.Levels {
				series.X, series.Style = append(series.X, float64(level)), chart.Markers
			}
			c.Series = append(c.Series, series)
		}
		charts = append(charts, c)
	}
	return renderGrid(charts)
}

// inputPlots holds the plots of one target against the inputs.
type inputPlots struct {
	Name                 string
	Responses, Residuals template.HTML
}

// renderInputPlots plots the residuals of target j, and the responses of some outputs, against at most inputCount inputs.
func renderInputPlots(s *molf.Summary, j int, outputs []int, inputCount, pointCount int) inputPlots {
	plots, inputs := inputPlots{Name: s.Targets[j].Name}, slices.Clone(s.Diagnostics.Inputs)
	responseLabel, residualLabel, classes := plots.Name, "actual − predicted", s.Targets[j].Train.Classes
	if classes != nil {
		responseLabel, residualLabel = probabilityLabel, "1 − p(actual class)"
	} else if len(s.Targets) > 1 { // the importances are those of all targets together
		getSpan := func(in molf.InputDiagnostics) float64 { return slices.Max(in.Curves[j].Y) - slices.Min(in.Curves[j].Y) }
		slices.SortStableFunc(inputs, func(a, b molf.InputDiagnostics) int { return cmp.Compare(getSpan(b), getSpan(a)) })
	}
	var responses []response
	var residuals []chart.Chart
	for _, in := range inputs[:min(len(inputs), inputCount)] {
		r := response{input: in.Name}
		for _, o := range outputs {
			if r.curves = append(r.curves, in.Curves[o]); classes != nil {
				r.outputs = append(r.outputs, classes.Labels[o])
			}
		}
		responses, residuals = append(responses, r), append(residuals, buildResidualChart(in, s.Diagnostics.Residuals[j], residualLabel, pointCount))
	}
	plots.Responses, plots.Residuals = renderResponses(responses, responseLabel), renderGrid(residuals)
	return plots
}

// buildResidualChart plots pointCount of the residuals against an input, and the means of all in bins of equal size.
func buildResidualChart(in molf.InputDiagnostics, residuals []float64, label string, pointCount int) chart.Chart {
	const maxBinCount, minBinSize, goldenRatio = 12, 10, 0.618034
	hasLevels := in.Curves[0].Levels != nil
	dots, means := chart.Series{Name: "rows", Style: chart.Dots}, chart.Series{Name: "local mean"}
	var points [][2]float64
	for row, x := range in.Values {
		if math.IsNaN(x + residuals[row]) {
			continue
		}
		if points = append(points, [2]float64{x, residuals[row]}); hasLevels {
			x += 0.5 * (math.Mod(float64(row)*goldenRatio, 1) - 0.5) // jitter
			means.Style = chart.Markers
		}
		if len(dots.X) < pointCount {
			dots.X, dots.Y = append(dots.X, x), append(dots.Y, residuals[row])
		}
	}
	c := chart.Chart{X: newInputAxis(in.Name, in.Curves[0]), Y: chart.Axis{Label: label}}
	if points == nil {
		return c
	}
	slices.SortFunc(points, func(a, b [2]float64) int { return slices.Compare(a[:], b[:]) })
	binSize := max(len(points)/maxBinCount, minBinSize)
	var x, y, count float64
	for k, point := range points {
		count++
		x, y = x+(point[0]-x)/count, y+(point[1]-y)/count
		if remaining := len(points) - 1 - k; remaining == 0 || points[k+1][0] != point[0] && (hasLevels || int(count) >= binSize && 2*remaining >= binSize) {
			means.X, means.Y, count = append(means.X, x), append(means.Y, y), 0
		}
	}
	c.Series = []chart.Series{dots, {X: []float64{slices.Min(dots.X), slices.Max(dots.X)}, Y: []float64{0, 0}, Style: chart.ReferenceLine}, means}
	return c
}
