package molf

import (
	"context"
	"math"
	"time"

	"github.com/molf-nn/molf/internal/analysis"
	"github.com/molf-nn/molf/table"
)

// Previews is what a report plots of a model with lags.
type Previews struct {
	Series []Preview
	// SeriesCount counts all series of the table, and Interval is the coverage of Low to High.
	SeriesCount int
	Interval    float64
}

// Preview is the latest rows of a series, and a forecast that starts at row Origin of them.
type Preview struct {
	Group  string
	Origin int
	// History has a value for each row and target, and the others for each step and target.
	History, Steps, Low, High [][]float64
	// Times has the local time of each row up to the last step. It is nil unless all are known.
	Times []time.Time
}

// PreviewForecasts forecasts the first few series of history for [Summary.Previews], with the Horizon and Memory of o.
// A forecast that lacks future inputs starts before the end of its series instead. The result is nil unless
// the model has lags and numeric targets, and history is the whole table.
func (m *Model) PreviewForecasts(ctx context.Context, history *table.Table, o Options) (*Previews, error) {
	const maxSeriesCount, interval = 6, 0.9
	if _, _, isSharded := history.Share(); isSharded || m.inner.IsClassifier() || m.inner.ListFeedbacks() == nil {
		return nil, nil
	}
	options, err := m.buildRunOptions(interval, o.Memory)
	if err != nil {
		return nil, err
	}
	results, seriesCount, err := analysis.ComputePreviews(ctx, m.inner, history, maxSeriesCount, o.Horizon, options)
	if err != nil {
		return nil, err
	}
	previews := &Previews{SeriesCount: seriesCount, Interval: interval}
	for _, r := range results {
		preview := Preview{Group: r.Group, Origin: r.Origin, History: r.History, Steps: r.Steps, Low: r.Low, High: r.High}
		for _, t := range r.Times {
			if math.IsNaN(t) {
				preview.Times = nil
				break
			}
			preview.Times = append(preview.Times, m.inner.Calendar.ConvertTime(t))
		}
		previews.Series = append(previews.Series, preview)
	}
	return previews, nil
}
