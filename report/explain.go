package report

import (
	"cmp"
	"html/template"
	"io"
	"slices"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/chart"
	"github.com/molf-nn/molf/internal/present"
)

type explanationSection struct {
	present.ExplanationSection
	Curves template.HTML
}

// Explanation writes a page with each target's Sobol indices, interactions and response curves.
// Many targets are pooled, and a few of them are plotted.
func Explanation(w io.Writer, title string, e *molf.Explanation) error {
	sections, overview := present.BuildExplanationSections(e)
	targets := present.ListDistinctTargets(e)
	var rendered []explanationSection
	for k, section := range sections {
		plotted := targets[k : k+1]
		if overview.Rows != nil {
			plotted = present.SelectEvenly(targets, maxPlottedOutputs)
		}
		var responses []response
		for _, in := range section.Inputs {
			r := response{input: in.Name}
			for _, target := range plotted {
				if i := slices.IndexFunc(target.Inputs, func(other molf.InputEffect) bool { return other.Name == in.Name }); target.Inputs[i].Curve != nil {
					r.outputs, r.curves = append(r.outputs, target.Name), append(r.curves, target.Inputs[i].Curve)
				}
			}
			if r.curves != nil {
				responses = append(responses, r)
			}
		}
		label := plotted[0].Name
		if e.Classifier {
			label = probabilityLabel
		} else if len(plotted) > 1 {
			label, responses = "change, in std devs", standardizeResponses(responses, plotted)
		}
		rendered = append(rendered, explanationSection{section, renderResponses(responses, label)})
	}
	return renderPage(w, "explain.html", map[string]any{
		"Title": title, "Distribution": present.DescribeDistribution(e), "Definitions": present.DescribeIndices(e),
		"Sections": rendered, "Overview": overview, "Profile": renderIndexProfile(targets, e.Pooled), "Notes": e.Notes,
	})
}

// standardizeResponses puts the curves of targets, which may have different units, on one scale.
func standardizeResponses(responses []response, targets []molf.TargetExplanation) []response {
	for _, r := range responses {
		for k, curve := range r.curves {
			r.curves[k] = &molf.Curve{Kind: curve.Kind, X: curve.X, Levels: curve.Levels}
			for _, y := range curve.Y {
				r.curves[k].Y = append(r.curves[k].Y, (y-targets[k].Mean)/cmp.Or(targets[k].StdDev, 1))
			}
		}
	}
	return responses
}

// renderIndexProfile plots the strongest inputs' indices along the outputs, if they are too many to list.
func renderIndexProfile(targets []molf.TargetExplanation, pooled molf.Sensitivity) template.HTML {
	const minTargetCount = 31
	if len(targets) < minTargetCount {
		return ""
	}
	x := chart.Axis{Label: "output number", IsInteger: true}
	first, total := chart.Chart{X: x, Y: chart.Axis{Label: "first-order index", Includes: unitRange}}, chart.Chart{X: x, Y: chart.Axis{Label: "total index", Includes: unitRange}}
	for _, in := range present.SortEffects(pooled.Inputs)[:min(len(pooled.Inputs), maxPlottedOutputs)] {
		i := slices.IndexFunc(pooled.Inputs, func(other molf.InputEffect) bool { return other.Name == in.Name })
		var numbers, firsts, totals []float64
		for k, target := range targets {
			numbers, firsts, totals = append(numbers, float64(k+1)), append(firsts, target.Inputs[i].First), append(totals, target.Inputs[i].Total)
		}
		first.Series = append(first.Series, chart.Series{Name: in.Name, X: numbers, Y: firsts})
		total.Series = append(total.Series, chart.Series{Name: in.Name, X: numbers, Y: totals})
	}
	return renderFigure(first, total)
}
