package report

import (
	"html/template"
	"slices"
	"strings"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/chart"
	"github.com/molf-nn/molf/internal/present"
)

const maxForecastPanels = 12

// forecastSection plots the history, the forecast and its interval against time.
type forecastSection struct {
	Figures      []template.HTML
	OmittedCount int  // the targets of a series that have no panel
	IsRewound    bool // a forecast starts before the end of its history
}

func newForecastSection(s *molf.Summary) *forecastSection {
	if s.Previews == nil || len(s.Previews.Series) == 0 {
		return nil
	}
	section := new(forecastSection)
	for _, preview := range s.Previews.Series {
		section.IsRewound = section.IsRewound || preview.Origin < len(preview.History)
		for j, target := range s.Targets[:min(len(s.Targets), maxForecastPanels-len(section.Figures))] {
			panel := buildForecastChart(preview, j, s.Previews.Interval)
			panel.Title = strings.TrimSuffix(target.Name+", "+preview.Group, ", ")
			section.Figures = append(section.Figures, template.HTML(chart.RenderWideSVG(panel)))
		}
	}
	section.OmittedCount = s.Previews.SeriesCount*len(s.Targets) - len(section.Figures)
	return section
}

func buildForecastChart(preview molf.Preview, target int, interval float64) chart.Chart {
	axis, positions := chart.Axis{Label: "rows from the start of the forecast", IsInteger: true}, make([]float64, preview.Origin+len(preview.Steps))
	for row := range positions {
		if positions[row] = float64(row - preview.Origin); preview.Times != nil {
			axis, positions[row] = chart.Axis{IsTime: true}, float64(preview.Times[row].UnixMicro())/1e6
		}
	}
	selectTarget := func(rows [][]float64) (values []float64) {
		for _, row := range rows {
			values = append(values, row[target])
		}
		return values
	}
	future := positions[preview.Origin:]
	band := chart.Series{Name: present.FormatPercent(interval) + " interval", Style: chart.Band, X: slices.Clone(future), Y: selectTarget(preview.High)}
	slices.Reverse(band.X)
	slices.Reverse(band.Y)
	band.X, band.Y = append(band.X, future...), append(band.Y, selectTarget(preview.Low)...)
	return chart.Chart{X: axis, Series: []chart.Series{
		{Name: "history", X: positions[:min(len(preview.History), len(positions))], Y: selectTarget(preview.History)},
		{Name: "forecast", X: future, Y: selectTarget(preview.Steps)}, band,
	}}
}
