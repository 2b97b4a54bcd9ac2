package worker

import (
	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/table"
)

// seriesDescription describes consecutive rows of a forecast's buffers.
type seriesDescription struct {
	Group     string            `json:"group"`
	Status    molf.SeriesStatus `json:"status"`
	StepCount int               `json:"step_count"`
	Times     []string          `json:"times"`
}

// runForecast takes the history, and optionally the future rows.
func runForecast(c *call) (*response, error) {
	var o molf.ForecastOptions
	if err := c.decodeOptions(&o); err != nil {
		return nil, err
	}
	ctx, err := c.readTables(o.Memory)
	if err != nil {
		return nil, err
	}
	var future *table.Table
	if len(c.tables) > 1 {
		future = c.tables[1]
	}
	trajectories, err := c.model.Forecast(ctx, c.tables[0], future, o)
	if err != nil {
		return nil, err
	}
	var series []seriesDescription
	var values, low, high [][]float64
	seriesCounts := map[molf.SeriesStatus]int{}
	for _, t := range trajectories {
		series = append(series, seriesDescription{t.Group, t.Status, len(t.Steps), t.Times})
		values, low, high = append(values, t.Steps...), append(low, t.Low...), append(high, t.High...)
		seriesCounts[t.Status]++
	}
	return &response{Result: series, Notes: present.BuildSeriesNotes(seriesCounts), Buffers: newSeriesBuffers(values, low, high)}, nil
}

func runSimulate(c *call) (*response, error) {
	var o molf.SimulateOptions
	if err := c.decodeOptions(&o); err != nil {
		return nil, err
	}
	ctx, err := c.readTables(o.Memory)
	if err != nil {
		return nil, err
	}
	simulation, err := c.model.Simulate(ctx, c.tables[0], o)
	if err != nil {
		return nil, err
	}
	return &response{Buffers: newSeriesBuffers(simulation.Values, simulation.Low, simulation.High)}, nil
}

func newSeriesBuffers(values, low, high [][]float64) []buffer {
	return []buffer{newRowBuffer("values", values), newRowBuffer("low", low), newRowBuffer("high", high)}
}
