package report

import (
	"cmp"
	"html/template"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/chart"
	"github.com/molf-nn/molf/internal/present"
)

// Limits that keep a page small and readable, whatever the table.
const (
	maxPlottedTargets = 12   // targets with plots
	maxScatterPoints  = 8000 // points, over all of them
	maxImportanceBars = 25   // bars of importance
	maxInputPanels    = 36   // panels of responses, and of residuals, over all targets
	maxClasses        = 30   // rows of a confusion matrix
)

type fitPage struct {
	Title          string
	SummaryLines   []present.SummaryLine
	Notes          []string
	HeldOut        bool
	Errors         present.Table
	Forecasts      present.Table
	ForecastPlots  *forecastSection
	Targets        []targetSection
	UnplottedCount int
	Classes        *classSection
	InputPlots     []inputPlots
	Training       template.HTML
	Inputs         []molf.Importance
	Columns        present.Table
}

type targetSection struct {
	Name       string
	Figure     template.HTML
	SampleNote string // the number of plotted rows, if not all
	Confusion  *confusionMatrix
}

// Fit writes a page that describes a fit: each target's errors, predictions and
// residuals or its confusion matrix and class curves, input importance, the responses and
// residuals against each input, the training curve, and each column's preprocessing.
func Fit(w io.Writer, title string, s *molf.Summary) error {
	page := fitPage{
		Title: title, SummaryLines: present.BuildSummaryLines(s), Notes: s.Notes,
		HeldOut:       slices.ContainsFunc(s.Targets, func(t molf.TargetSummary) bool { return t.HeldOut != nil }),
		Errors:        present.BuildErrorTable(s.Targets, "held-out"),
		Forecasts:     present.BuildForecastTable(s.Forecast),
		ForecastPlots: newForecastSection(s),
		Training:      renderTrainingCurves(s),
		Inputs:        present.RankInputs(s.Importance, maxImportanceBars),
		Columns:       present.BuildColumnTable(present.AbridgeColumns(s.Columns)),
	}

	plotted := slices.Clone(s.Targets)
	if len(plotted) > maxPlottedTargets {
		slices.SortStableFunc(plotted, func(a, b molf.TargetSummary) int {
			return cmp.Compare(present.GetReportedScore(a).R2, present.GetReportedScore(b).R2)
		})
		plotted, page.UnplottedCount = plotted[:maxPlottedTargets], len(plotted)-maxPlottedTargets
	}
	for _, t := range plotted {
		section, j := targetSection{Name: t.Name}, slices.IndexFunc(s.Targets, func(other molf.TargetSummary) bool { return other.Name == t.Name })
		outputs := []int{j}
		if classes := present.GetReportedScore(t).Classes; classes != nil {
			section.Confusion, page.Classes, outputs = newConfusionMatrix(classes), newClassSection(classes), selectPlottedClasses(classes)
		} else {
			pointCount := min(len(t.Sample), maxScatterPoints/len(plotted))
			if section.Figure = renderScatterPlots(t.Sample, pointCount); 0 < pointCount && pointCount < present.GetReportedScore(t).Rows {
				section.SampleNote = "A sample of " + humanize.Comma(int64(pointCount)) + " of " + present.FormatCount(present.GetReportedScore(t).Rows, "row") + "."
			}
		}
		page.Targets = append(page.Targets, section)
		if s.Diagnostics != nil && len(s.Diagnostics.Inputs) > 0 {
			inputCount := min(maxInputPanels/len(plotted)/chart.GridColumnCount*chart.GridColumnCount, len(s.Diagnostics.Inputs))
			page.InputPlots = append(page.InputPlots, renderInputPlots(s, j, outputs, inputCount, maxScatterPoints/(inputCount*len(plotted))))
		}
	}
	return renderPage(w, "fit.html", page)
}

// renderScatterPlots plots predicted against actual values, and the residuals, for count of the points.
func renderScatterPlots(points []molf.Point, count int) template.HTML {
	if count == 0 {
		return ""
	}
	var actual, predicted, residual []float64
	for i := range count {
		p := points[i*len(points)/count]
		actual, predicted, residual = append(actual, p.Actual), append(predicted, p.Predicted), append(residual, p.Actual-p.Predicted)
	}
	getRange := func(v []float64) []float64 { return []float64{slices.Min(v), slices.Max(v)} }
	return renderFigure(
		chart.Chart{X: chart.Axis{Label: "actual"}, Y: chart.Axis{Label: "predicted"}, Series: []chart.Series{
			{X: actual, Y: predicted, Style: chart.Dots},
			{X: getRange(actual), Y: getRange(actual), Style: chart.ReferenceLine},
		}},
		chart.Chart{X: chart.Axis{Label: "predicted"}, Y: chart.Axis{Label: "actual − predicted"}, Series: []chart.Series{
			{X: predicted, Y: residual, Style: chart.Dots},
			{X: getRange(predicted), Y: []float64{0, 0}, Style: chart.ReferenceLine},
		}},
	)
}

// renderTrainingCurves plots the error by iteration and, beside it, the group counts if the
// method has them, or else the error by seconds.
func renderTrainingCurves(s *molf.Summary) template.HTML {
	if len(s.History) < 2 {
		return ""
	}
	run := []molf.MethodResult{{History: s.History}}
	iterations := chart.Axis{Label: "iterations", IsInteger: true}
	left, right := present.BuildLearningCurves(run, present.ByIterations), present.BuildLearningCurves(run, present.BySeconds)
	left.X = iterations
	if s.Task == molf.TaskClassify {
		left.Y.Label, right.Y.Label = "training log loss", "training log loss"
	}
	var groups chart.Series
	for i, step := range s.History {
		if step.Groups > 0 {
			groups.X, groups.Y = append(groups.X, float64(i+1)), append(groups.Y, float64(step.Groups))
		}
	}
	if len(groups.X) > 0 {
		right = chart.Chart{X: iterations, Y: chart.Axis{Label: "groups for each unit", IsInteger: true}, Series: []chart.Series{groups}}
	}
	return renderFigure(left, right)
}
