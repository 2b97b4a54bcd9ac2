// Package report writes the result of a fit, a comparison or an explanation as one HTML page.
// A page has no scripts and loads nothing, and its size does not grow with the
// number of rows.
package report

import (
	"embed"
	"html/template"
	"io"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/chart"
	"github.com/molf-nn/molf/internal/present"
)

//go:embed *.html
var templateFiles embed.FS

func renderPage(w io.Writer, name string, data any) error {
	funcs := template.FuncMap{
		"percent":   present.FormatPercent,
		"sobol":     present.FormatIndex,
		"percentOf": func(part, total float64) string { return present.FormatPercent(part / total) },
	}
	page, err := template.New(name).Funcs(funcs).ParseFS(templateFiles, name, "partials.html", "forecast.html")
	if err != nil {
		return err
	}
	return page.Execute(w, data)
}

// renderFigure draws charts for a page. The SVG writer escapes their text.
func renderFigure(charts ...chart.Chart) template.HTML {
	return template.HTML(chart.RenderSVG(charts...))
}

// renderGrid draws any number of small charts.
func renderGrid(charts []chart.Chart) template.HTML {
	if len(charts) == 0 {
		return ""
	}
	return template.HTML(chart.RenderGridSVG(charts))
}

// Compare writes a page with the methods' results, and their training error
// against iterations, multiplies and seconds on log axes.
func Compare(w io.Writer, title string, c *molf.Comparison) error {
	var figures []template.HTML
	for _, x := range []present.CostAxis{present.ByIterations, present.ByMultiplies, present.BySeconds} {
		figures = append(figures, renderFigure(present.BuildLearningCurves(c.Methods, x)))
	}
	return renderPage(w, "compare.html", map[string]any{
		"Title": title, "Runs": present.FormatRuns(c), "Methods": present.BuildMethodTable(c.Methods),
		"Figures": figures, "Interrupted": c.Interrupted, "Notes": c.Notes,
	})
}
