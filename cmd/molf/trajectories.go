package main

import (
	"cmp"
	"math"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/tablewriter"
)

func addIntervalFlag(cmd *cobra.Command, level *float64) {
	addParsedFlag(cmd, level, "interval", "FRACTION", parseFraction, "add NAME_low and NAME_high, which cover this fraction of rows, such as 0.9")
}

// trajectoryBatch is consecutive steps of a series, of which the first has the index firstStep.
type trajectoryBatch struct {
	molf.Trajectory
	firstStep int
}

// trajectoryColumn is an output column of forecast or simulate.
type trajectoryColumn struct {
	tablewriter.Column
	getCells func(*trajectoryBatch) tablewriter.Cells
}

func newNumberColumn(name string, columnType tablewriter.Type, getValue func(t *trajectoryBatch, step int) float64) trajectoryColumn {
	return trajectoryColumn{tablewriter.Column{Name: name, Type: columnType}, func(t *trajectoryBatch) tablewriter.Cells {
		return tablewriter.Cells{Numbers: collectSteps(t, getValue)}
	}}
}

func newTextColumn(name string, getText func(t *trajectoryBatch, step int) string) trajectoryColumn {
	return trajectoryColumn{tablewriter.Column{Name: name, Type: tablewriter.Text}, func(t *trajectoryBatch) tablewriter.Cells {
		return tablewriter.Cells{Texts: collectSteps(t, getText)}
	}}
}

func collectSteps[T any](t *trajectoryBatch, getCell func(*trajectoryBatch, int) T) []T {
	cells := make([]T, len(t.Steps))
	for step := range cells {
		cells[step] = getCell(t, step)
	}
	return cells
}

var stepColumn = newNumberColumn("step", tablewriter.Integer, func(t *trajectoryBatch, step int) float64 { return float64(t.firstStep + step + 1) })

func listTargetColumns(model *molf.Model) (columns []trajectoryColumn) {
	if classes := model.Classes(); classes != nil {
		return []trajectoryColumn{newTextColumn(model.Targets()[0], func(t *trajectoryBatch, step int) string {
			if math.IsNaN(t.Steps[step][0]) {
				return ""
			}
			return classes[int(t.Steps[step][0])]
		})}
	}
	for j, name := range model.Targets() {
		columns = append(columns, newNumberColumn(name, tablewriter.Number, func(t *trajectoryBatch, step int) float64 { return t.Steps[step][j] }))
	}
	return columns
}

func listIntervalColumns(model *molf.Model) (columns []trajectoryColumn) {
	for j, name := range model.Targets() {
		columns = append(columns,
			newNumberColumn(name+"_low", tablewriter.Number, func(t *trajectoryBatch, step int) float64 { return t.Low[step][j] }),
			newNumberColumn(name+"_high", tablewriter.Number, func(t *trajectoryBatch, step int) float64 { return t.High[step][j] }))
	}
	return columns
}

// newTrajectorySource returns a table of rowCount steps. readBatch returns at most maxCount of them, or io.EOF.
func newTrajectorySource(columns []trajectoryColumn, rowCount, threads int, readBatch func(maxCount int) (trajectoryBatch, error)) tablewriter.Source {
	source := tablewriter.Source{RowCount: rowCount, Threads: cmp.Or(threads, runtime.GOMAXPROCS(0))}
	for _, column := range columns {
		source.Columns = append(source.Columns, column.Column)
	}
	source.NextJob = func() (tablewriter.BatchJob, error) {
		t, err := readBatch(tablewriter.GetBatchRowCount(len(columns)))
		if err != nil {
			return nil, err
		}
		return func() (batch tablewriter.Batch, _ error) {
			for _, column := range columns {
				batch = append(batch, column.getCells(&t))
			}
			return batch, nil
		}, nil
	}
	return source
}
