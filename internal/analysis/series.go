package analysis

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/lag"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/table"
)

// timeStepWindow is the number of final rows from which a time step is estimated if there is no calendar.
const timeStepWindow = 25

// residualWindow is the number of final rows from which the noise of a series is estimated.
const residualWindow = 100

// series holds the consecutive steps of one group. A row has the targets, the time, and then the other inputs.
type series struct {
	name         string
	rows         [][]float64
	pastRowCount int // the rows whose targets are read
	stepCount    int // the rows to predict after them
	cursor       lag.Cursor
	futureError  error // a missing time after the last row that has a target
}

// seriesSet holds the series that a model runs on.
type seriesSet struct {
	model            *model.Model
	level            float64 // see RunOptions
	maxLag           int
	retainedRowCount int   // the past rows that are kept of each series
	observedRowCount int   // the rows of the history that have a target
	timeColumn       int   // in a row; also the number of targets
	inputColumns     []int // each input's column in a row, or −1 for a lagged target
	columnCount      int
	series           []*series // in order of first appearance
	seriesByGroup    map[uint64]*series
	memory           int64 // the limit on usedBytes
	usedBytes        float64
}

func newSeriesSet(m *model.Model, options RunOptions) (*seriesSet, error) {
	f := &seriesSet{
		model: m, maxLag: slices.Max(m.Schema.GetLags()), timeColumn: len(m.Schema.Targets), columnCount: len(m.Schema.Targets) + 1,
		seriesByGroup: map[uint64]*series{}, memory: options.Memory, level: options.Level,
	}
	f.retainedRowCount = f.maxLag + residualWindow
	columnsByName := map[string]int{}
	if m.Calendar != nil {
		columnsByName[m.Calendar.Column] = f.timeColumn
	}
	for _, input := range m.Schema.Inputs {
		column, isShared := columnsByName[input.GetColumnName()]
		switch {
		case f.isTarget(input.GetColumnName()):
			column = -1
		case !isShared || input.Kind == encode.Category: // each lag of a category has its own levels
			column, f.columnCount = f.columnCount, f.columnCount+1
			columnsByName[input.GetColumnName()] = column
		}
		f.inputColumns = append(f.inputColumns, column)
	}
	if stateCount := countErrorStates(m); f.level != 0 {
		if err := f.reserveRows(float64(stateCount), stateCount); err != nil {
			return nil, fmt.Errorf("the error covariance of an interval %w; use more memory", err)
		}
	}
	return f, nil
}

// reserveRows adds rowCount rows to the memory in use, and returns an error if that exceeds the limit.
func (f *seriesSet) reserveRows(rowCount float64, columnCount int) error {
	const sliceHeaderBytes = 24
	if f.usedBytes += rowCount * float64(sliceHeaderBytes+8*columnCount); f.usedBytes > float64(f.memory) {
		return fmt.Errorf("needs %s of memory or more, but only %s of the budget is available to it", humanize.IBytes(uint64(min(f.usedBytes, 1<<62))), humanize.IBytes(uint64(f.memory)))
	}
	return nil
}

func (f *seriesSet) isTarget(column string) bool {
	return slices.ContainsFunc(f.model.Schema.Targets, func(t encode.Target) bool { return t.Name == column })
}

func (f *seriesSet) hasRegularTimes() bool {
	return f.model.Calendar != nil && f.model.Calendar.Step > 0
}

func (f *seriesSet) newEmptyRow() []float64 {
	return slices.Repeat([]float64{math.NaN()}, f.columnCount)
}

// tableRow is a row of a table, with its series.
type tableRow struct {
	series *series
	values []float64
	// newTimeError locates an error in the row's time.
	newTimeError func(error) error
}

// visitRows calls visit for each row of t, without applying lags. isRequired is as in ResolveForModel.
func (f *seriesSet) visitRows(ctx context.Context, t *table.Table, isRequired func(string) bool, visit func(tableRow) error) error {
	roles, err := dataset.Spec{Table: t}.ResolveForModel(f.model, isRequired)
	if err != nil {
		return err
	}
	source := dataset.New(roles.Layout, nil, nil)
	if err := source.CheckTimeOrder(ctx); err != nil {
		return err
	}
	if source, err = source.BindSchema(f.model.Schema, false); err != nil {
		return err
	}
	tableIndex := 0
	newTimeError := func(err error) error { return t.Errorf(tableIndex, source.Time.Index, "%v", err) }
	return source.VisitBatches(ctx, func(batch *dataset.Batch) error {
		for i := range batch.Weights {
			s := f.seriesByGroup[batch.GetGroup(i)]
			if s == nil {
				s = &series{name: formatGroupName(source, batch, i)}
				f.seriesByGroup[batch.GetGroup(i)], f.series = s, append(f.series, s)
			}
			values := f.newEmptyRow()
			for j, column := range batch.Targets {
				if !f.model.IsClassifier() || column[i] != encode.UnknownLevel {
					values[j] = column[i]
				}
			}
			for j, column := range f.inputColumns {
				if column > f.timeColumn && !f.model.Schema.Inputs[j].Unused {
					values[column] = batch.Inputs[j][i]
				}
			}
			if source.Time != nil {
				values[f.timeColumn] = batch.GetCell(i, source.Time.Index)
			}
			if err := visit(tableRow{s, values, newTimeError}); err != nil {
				return err
			}
			tableIndex++
		}
		return nil
	})
}

func formatGroupName(source *dataset.Source, batch *dataset.Batch, row int) string {
	if source.Group == nil || math.IsNaN(batch.GetCell(row, source.Group.Index)) {
		return ""
	}
	cell := batch.GetCell(row, source.Group.Index)
	if source.Group.Levels != nil {
		return source.Group.Levels[int(cell)]
	}
	return strconv.FormatFloat(cell, 'f', -1, 64)
}

// appendRow appends a row to its series. Before it go rows for any missing times, which have
// no targets and repeat the other inputs. It returns an error that describes those times, or nil.
func (f *seriesSet) appendRow(row tableRow) (missingTimes, err error) {
	s, calendar := row.series, f.model.Calendar
	missingCount, err := s.cursor.Advance(calendar, row.values[f.timeColumn])
	if err != nil {
		return nil, row.newTimeError(err)
	}
	insertedCount := min(missingCount, f.retainedRowCount)
	if err := f.reserveRows(float64(insertedCount+1), f.columnCount); err != nil {
		return nil, fmt.Errorf("holding the latest and the future rows of %d series %w; use fewer rows or more memory", len(f.series), err)
	}
	for i := range insertedCount {
		inserted := f.newEmptyRow()
		copy(inserted[f.timeColumn:], s.rows[len(s.rows)-1][f.timeColumn:])
		inserted[f.timeColumn] = calendar.GetNextTime(inserted[f.timeColumn])
		if s.rows = append(s.rows, inserted); i == 0 {
			missingTimes = row.newTimeError(fmt.Errorf("the future rows must continue the history without a missing time, but the row is at %s, expected %s",
				calendar.FormatTime(row.values[f.timeColumn]), calendar.FormatTime(inserted[f.timeColumn])))
		}
	}
	if len(s.rows) > 0 && f.hasRegularTimes() && math.IsNaN(row.values[f.timeColumn]) {
		row.values[f.timeColumn] = f.getNextTime(s.rows[len(s.rows)-1][f.timeColumn])
	}
	s.rows = append(s.rows, row.values)
	return missingTimes, nil
}

func (f *seriesSet) getNextTime(t float64) float64 {
	if math.IsNaN(t) {
		return t
	}
	return f.model.Calendar.GetNextTime(t)
}

func isPresent(v float64) bool { return !math.IsNaN(v) }

func (f *seriesSet) readHistory(ctx context.Context, history *table.Table) error {
	err := f.visitRows(ctx, history, nil, func(row tableRow) error {
		s := row.series
		missingTimes, err := f.appendRow(row)
		if missingTimes != nil && s.futureError == nil {
			s.futureError = missingTimes
		}
		if err == nil && slices.ContainsFunc(row.values[:f.timeColumn], isPresent) {
			f.observedRowCount++
			expiredCount := max(len(s.rows)-f.retainedRowCount, 0)
			_ = f.reserveRows(-float64(expiredCount), f.columnCount) // releasing memory cannot exceed the limit
			s.rows = s.rows[expiredCount:]
			s.pastRowCount, s.futureError = len(s.rows), nil
		}
		return err
	})
	if err == nil && f.series == nil {
		return history.Errorf(-1, -1, "the history has no rows")
	}
	return err
}

// readFuture appends the rows of future that are later than their series' history.
func (f *seriesSet) readFuture(ctx context.Context, future *table.Table) error {
	isRequired := func(name string) bool {
		isTime := func(input encode.Input) bool {
			return input.GetColumnName() == name && (input.Kind == encode.Time || f.model.Calendar != nil && name == f.model.Calendar.Column)
		}
		if _, err := future.Index(name); err != nil && slices.ContainsFunc(f.model.Schema.Inputs, isTime) {
			return false
		}
		return !f.isTarget(name)
	}
	historyEnds, cursors := map[*series]float64{}, map[*series]*lag.Cursor{}
	for _, s := range f.series {
		historyEnds[s], cursors[s] = s.rows[len(s.rows)-1][f.timeColumn], new(lag.Cursor)
	}
	return f.visitRows(ctx, future, isRequired, func(row tableRow) error {
		if cursor, t := cursors[row.series], row.values[f.timeColumn]; cursor != nil {
			if _, err := cursor.Advance(f.model.Calendar, t); err != nil {
				return row.newTimeError(err)
			}
			if t <= historyEnds[row.series] {
				return nil
			}
		}
		missingTimes, err := f.appendRow(row)
		if err != nil {
			return err
		}
		return missingTimes
	})
}

// columnReader returns a column's value in a row of a series.
type columnReader func(row int) float64

// getColumn returns a column, which repeats its first value before the first row and is NaN after the last.
func (s *series) getColumn(column int) columnReader {
	return func(row int) float64 {
		if row < len(s.rows) {
			return s.rows[max(row, 0)][column]
		}
		return math.NaN()
	}
}

// countFutureValues returns the number of future rows, or 0 if the column is missing in all of them.
func (s *series) countFutureValues(column int) int {
	future := s.rows[s.pastRowCount:]
	if !slices.ContainsFunc(future, func(row []float64) bool { return isPresent(row[column]) }) {
		return 0
	}
	return len(future)
}

// extendTimes returns a time column that continues after the last row, or nil if it does not increase.
// The later rows must be read in ascending order.
func (f *seriesSet) extendTimes(s *series, column int) columnReader {
	if column != f.timeColumn || !f.hasRegularTimes() {
		return s.extrapolateTimes(column)
	}
	readRow, lastRow := s.getColumn(column), len(s.rows)-1
	lastTime := readRow(lastRow)
	if math.IsNaN(lastTime) {
		return nil
	}
	return func(row int) float64 {
		if row < len(s.rows) {
			return readRow(row)
		}
		for ; lastRow < row; lastRow++ {
			lastTime = f.getNextTime(lastTime)
		}
		return lastTime
	}
}

// extrapolateTimes returns a time column that continues at its typical step, or nil if it does not increase.
func (s *series) extrapolateTimes(timeColumn int) columnReader {
	column, lastRow := s.getColumn(timeColumn), len(s.rows)-1
	for lastRow > 0 && math.IsNaN(column(lastRow)) {
		lastRow--
	}
	var steps []float64
	for row := lastRow; row > 0 && len(steps) < timeStepWindow-1; row-- {
		if step := column(row) - column(row-1); !math.IsNaN(step) {
			steps = append(steps, step)
		}
	}
	if slices.Sort(steps); steps == nil || steps[len(steps)/2] <= 0 {
		return nil
	}
	// Averaging the steps within 15% of the median handles months of unequal length and ignores skipped rows.
	var total, count float64
	for _, step := range steps {
		if math.Abs(step/steps[len(steps)/2]-1) < 0.15 {
			total, count = total+step, count+1
		}
	}
	return func(row int) float64 {
		if row <= lastRow {
			return column(row)
		}
		return column(lastRow) + float64(row-lastRow)*total/count
	}
}
