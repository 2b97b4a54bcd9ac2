package analysis

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// RunOptions are the validated options of a forecast or a simulation.
type RunOptions struct {
	Level  float64 // the coverage of the intervals, or 0 for none
	Memory int64   // for the rows that are retained and the result
}

// Trajectory is the forecast of one series. Steps, Low and High have a row of target values for each step.
type Trajectory struct {
	Group            string
	Steps, Low, High [][]float64
	Times            []float64 // values of the calendar's column; nil if they are unknown
	// IsFilled says that a target within the longest lag of the start was missing, and was predicted.
	// IsShort says that the history is shorter than that lag.
	IsFilled, IsShort bool
}

// Forecaster runs a model with lags from the end of each series in a history, a batch of steps at a time.
type Forecaster struct {
	*seriesSet            // its series are those with steps left
	run        *seriesRun // of series[0]
	readTime   columnReader
	nextStep   int
}

// NewForecaster reads the tables, and checks that each series can start. future may be nil.
// A stepCount of 0 selects the number of future rows.
func NewForecaster(ctx context.Context, m *model.Model, history, future *table.Table, stepCount int, options RunOptions) (*Forecaster, error) {
	f, err := newSeriesSet(m, options)
	if err == nil {
		err = f.readHistory(ctx, history)
	}
	if err == nil && future != nil {
		err = f.readFuture(ctx, future)
	}
	if err != nil {
		return nil, err
	}
	for _, s := range f.series {
		s.stepCount = cmp.Or(stepCount, len(s.rows)-s.pastRowCount)
	}
	if f.series = slices.DeleteFunc(f.series, func(s *series) bool { return s.stepCount == 0 }); len(f.series) == 0 {
		return nil, usage.Errorf("a forecast needs a number of steps, or future rows that are later than the history")
	}
	for _, s := range f.series {
		switch {
		case s.futureError != nil:
			err = s.futureError
		case s.pastRowCount >= f.maxLag:
			_, err = f.buildColumnReaders(s)
		case m.Group == "":
			err = fmt.Errorf("the model reads %d rows back, but the history has only %d", f.maxLag, s.pastRowCount)
		}
		if err != nil {
			return nil, f.addGroupName(s, err)
		}
	}
	return &Forecaster{seriesSet: f}, nil
}

// HasGroups reports whether a series that is not finished has a name.
func (f *Forecaster) HasGroups() bool {
	return slices.ContainsFunc(f.series, func(s *series) bool { return s.name != "" })
}

// CountSteps returns the number of steps that are left in all series, up to math.MaxInt.
func (f *Forecaster) CountSteps() (count int) {
	for _, s := range f.series {
		count += min(s.stepCount, math.MaxInt-count)
	}
	return count - f.nextStep
}

// ReserveAllSteps returns an error if the steps that are left do not fit in memory together.
func (f *Forecaster) ReserveAllSteps() error {
	if err := f.reserveResults(float64(f.CountSteps())); err != nil {
		return fmt.Errorf("a forecast of %d steps in %d series %w; use fewer steps or more memory", f.CountSteps(), len(f.series), err)
	}
	return nil
}

// ComputeSteps returns the next steps of one series, at most maxCount, and the index of the first. It returns io.EOF after the last.
func (f *Forecaster) ComputeSteps(ctx context.Context, maxCount int) (t Trajectory, firstStep int, err error) {
	if len(f.series) == 0 {
		return t, 0, io.EOF
	}
	s, firstStep := f.series[0], f.nextStep
	count := min(maxCount, s.stepCount-firstStep)
	if firstStep == 0 {
		if f.run, f.readTime = nil, f.extendTimes(s, f.timeColumn); s.pastRowCount >= f.maxLag {
			f.run, err = f.startRun(s)
		}
	}
	if f.run != nil {
		t, err = f.run.computeSteps(ctx, count)
	} else {
		t = f.forecastShortSeries(s, count)
	}
	if err != nil {
		return Trajectory{}, 0, f.addGroupName(s, err)
	}
	t.Group = s.name
	for step := firstStep; f.readTime != nil && step < firstStep+count; step++ {
		t.Times = append(t.Times, f.readTime(s.pastRowCount+step))
	}
	if f.nextStep += count; f.nextStep == s.stepCount {
		f.series, f.nextStep = f.series[1:], 0
	}
	return t, firstStep, nil
}

// reserveResults reserves the memory of the trajectories.
func (f *seriesSet) reserveResults(stepCount float64) error {
	columnCount := f.timeColumn
	if f.model.Calendar != nil {
		columnCount += 3 // the time, as a number and as text
	}
	if f.level != 0 {
		columnCount += 2 * (3 + f.timeColumn)
	}
	return f.reserveRows(stepCount, columnCount)
}

func (f *seriesSet) addGroupName(s *series, err error) error {
	if f.model.Group == "" {
		return err
	}
	return fmt.Errorf("%s %q: %w", f.model.Group, s.name, err)
}

// forecastShortSeries repeats the level of a series that is too short for the model.
func (f *seriesSet) forecastShortSeries(s *series, stepCount int) Trajectory {
	values, low, high := make([]float64, f.timeColumn), make([]float64, f.timeColumn), make([]float64, f.timeColumn)
	for j := range values {
		observed := s.listPastValues(j)
		values[j] = f.estimateLevel(j, observed)
		if f.level != 0 {
			low[j], high[j] = computeSampleInterval(&f.model.Schema.Targets[j], observed, f.level)
		}
	}
	repeatRow := func(row []float64) [][]float64 { return splitRows(slices.Repeat(row, stepCount), len(row)) }
	t := Trajectory{Steps: repeatRow(values), IsShort: true}
	if f.level != 0 {
		t.Low, t.High = repeatRow(low), repeatRow(high)
	}
	return t
}

func splitRows(values []float64, columnCount int) [][]float64 {
	return slices.AppendSeq(make([][]float64, 0, len(values)/columnCount), slices.Chunk(values, columnCount))
}
