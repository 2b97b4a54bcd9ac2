package molf

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/analysis"
	"github.com/molf-nn/molf/internal/lag"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// Trajectory is the result of [Forecast] for one series.
type Trajectory struct {
	// Group is the series' value in the model's group column, if it has one.
	Group string
	// Steps has a row for each step ahead, and in it a value for each target.
	// A class is its index in the model's labels.
	Steps [][]float64
	// Low and High are laid out like Steps, if an interval was requested.
	Low, High [][]float64
	// Times holds each step's value of [Model.TimeColumn], in ISO 8601 on the local clock. It is nil if they are unknown.
	Times  []string
	Status SeriesStatus
}

// SeriesStatus says how a series was forecast.
type SeriesStatus string

// The statuses of a series.
const (
	SeriesOK     SeriesStatus = "ok"
	SeriesFilled SeriesStatus = "filled" // a recent target was missing, so its prediction was used
	SeriesShort  SeriesStatus = "short"  // the history is shorter than the longest lag, so the forecast is its mean
)

// ForecastOptions configures [Model.Forecast].
type ForecastOptions struct {
	// Steps is the length of the forecast. Zero is the number of future rows.
	Steps int
	// Interval requests prediction intervals with this coverage, such as 0.9.
	Interval float64
	// Memory is as in [Options]. A forecast that needs more than half of it is an error.
	Memory int64
}

// Forecast is [Model.Forecast] with default options.
func Forecast(ctx context.Context, m *Model, history, future *table.Table, steps int) ([]Trajectory, error) {
	return m.Forecast(ctx, history, future, ForecastOptions{Steps: steps})
}

// Forecast runs a model with lags forward on its own predictions, from the end
// of each series in history.
//
// The future values of its other inputs come from the rows with no target at the
// end of the history, and then from future, which may be nil and whose targets are
// never read. Its rows are aligned by date. Dates that are not given continue on the model's calendar.
func (m *Model) Forecast(ctx context.Context, history, future *table.Table, o ForecastOptions) ([]Trajectory, error) {
	forecaster, err := m.NewForecaster(ctx, history, future, o)
	if err != nil {
		return nil, err
	}
	if err := forecaster.inner.ReserveAllSteps(); err != nil {
		return nil, err
	}
	var trajectories []Trajectory
	for {
		trajectory, _, err := forecaster.ComputeSteps(ctx, math.MaxInt)
		if errors.Is(err, io.EOF) {
			return trajectories, nil
		} else if err != nil {
			return nil, err
		}
		trajectories = append(trajectories, trajectory)
	}
}

// Forecaster computes a forecast in batches, so its length is not limited by memory. It is not safe for concurrent use.
type Forecaster struct {
	inner    *analysis.Forecaster
	calendar *lag.Calendar
}

// NewForecaster reads the tables of a forecast. Its arguments are those of [Model.Forecast].
func (m *Model) NewForecaster(ctx context.Context, history, future *table.Table, o ForecastOptions) (*Forecaster, error) {
	options, err := m.buildRunOptions(o.Interval, o.Memory)
	if err != nil {
		return nil, err
	}
	if o.Steps < 0 {
		return nil, usage.Errorf("steps must be at least 0, got %d", o.Steps)
	}
	inner, err := analysis.NewForecaster(ctx, m.inner, history, future, o.Steps, options)
	if err != nil {
		return nil, err
	}
	return &Forecaster{inner, m.inner.Calendar}, nil
}

// CountSteps returns the number of steps that are left, in all series.
func (f *Forecaster) CountSteps() int { return f.inner.CountSteps() }

// HasGroups reports whether any step that is left belongs to a named group.
func (f *Forecaster) HasGroups() bool { return f.inner.HasGroups() }

// ComputeSteps returns at most maxCount next steps of one series, and the index
// of the first in that series, from 0. After the last step it returns [io.EOF].
func (f *Forecaster) ComputeSteps(ctx context.Context, maxCount int) (_ Trajectory, firstStep int, _ error) {
	if maxCount < 1 {
		return Trajectory{}, 0, usage.Errorf("maxCount must be at least 1, got %d", maxCount)
	}
	result, firstStep, err := f.inner.ComputeSteps(ctx, maxCount)
	t := Trajectory{Group: result.Group, Steps: result.Steps, Low: result.Low, High: result.High, Status: SeriesOK}
	for _, time := range result.Times {
		t.Times = append(t.Times, f.calendar.FormatTime(time))
	}
	if result.IsShort {
		t.Status = SeriesShort
	} else if result.IsFilled {
		t.Status = SeriesFilled
	}
	return t, firstStep, err
}

// TimeColumn names the column of dates or years that the lags follow. It is empty if they count rows.
func (m *Model) TimeColumn() string {
	if m.inner.Calendar == nil {
		return ""
	}
	return m.inner.Calendar.Column
}

// SimulateOptions configures [Model.Simulate].
type SimulateOptions struct {
	// Warmup is the number of rows of each series whose targets are read. Nil is the longest lag.
	Warmup *int
	// Interval and Memory are as in [ForecastOptions].
	Interval float64
	Memory   int64
}

// Simulation is the result of [Model.Simulate].
type Simulation struct {
	// Values has a row for each row of the table, and in it a value for each target. A class is
	// its index in the model's labels. A warm-up row repeats the table's targets.
	Values [][]float64
	// Low and High are laid out like Values, if an interval was requested.
	Low, High [][]float64
}

// Simulate runs a model with lags over a table of inputs. It reads the targets of the first
// rows of each series, and then runs on its own predictions. Later targets are never read.
func (m *Model) Simulate(ctx context.Context, t *table.Table, o SimulateOptions) (*Simulation, error) {
	options, err := m.buildRunOptions(o.Interval, o.Memory)
	if err != nil {
		return nil, err
	}
	warmupCount := *cmp.Or(o.Warmup, new(slices.Max(m.inner.Schema.GetLags())))
	if warmupCount < 0 {
		return nil, usage.Errorf("Warmup must be at least 0, got %d", warmupCount)
	}
	result, err := analysis.ComputeSimulation(ctx, m.inner, t, warmupCount, options)
	return (*Simulation)(result), err
}

func (m *Model) buildRunOptions(level float64, memory int64) (options analysis.RunOptions, err error) {
	resources := Options{Memory: memory}
	switch err = resources.validateResources(); {
	case err != nil:
	case m == nil || m.inner == nil:
		err = errEmptyModel
	case !m.Lagged():
		err = usage.Errorf("this model has no lags, so it cannot forecast or simulate; fit one with lags")
	case level != 0:
		err = m.validateLevel(level)
	}
	// The other half is for the tables and the caller's output.
	return analysis.RunOptions{Level: level, Memory: resources.getMemory() / 2}, err
}
