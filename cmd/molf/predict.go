package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/internal/tablewriter"
	"github.com/molf-nn/molf/table"
)

type predictFlags struct {
	readFlags
	options molf.PredictOptions
	keep    listValue
	output  tableOutput

	statusRowCounts [len(present.StatusNotes)]atomic.Int64 // indexed like present.StatusNotes
}

func (a *app) newPredictCommand() *cobra.Command {
	var p predictFlags
	cmd := &cobra.Command{
		Use:   "predict MODEL TABLE...",
		Short: "Predict the targets of each row",
		Long: `Predict the targets of each row of a table of any size.

Columns match by name, in any order, and extra ones are ignored. The targets come
first. The last column is the row's status: ok, or some of outside (the training
range), filled (a missing value) and new-category.`,
		Example: `  molf predict model.json new.csv
  molf predict model.json new.csv --interval 0.9 --keep id -o predictions.csv
  molf predict model.json new.csv --slopes
  molf predict model.json new.csv --threshold fault=0.2`,
		Args: requireArguments("a model", "a table..."),
		RunE: func(cmd *cobra.Command, paths []string) error { return a.runPredict(cmd.Context(), &p, paths) },
	}
	addIntervalFlag(cmd, &p.options.Interval)
	cmd.Flags().BoolVar(&p.options.Slopes, "slopes", false, "add NAME_slope_INPUT, each result's derivative by each input")
	addThresholdFlag(cmd, &p.options.Thresholds)
	cmd.Flags().Var(&p.keep, "keep", "columns to copy through, such as an identifier")
	addTableOutputFlag(cmd, &p.output)
	p.addReadFlags(cmd)
	return cmd
}

func (a *app) runPredict(ctx context.Context, p *predictFlags, paths []string) error {
	if err := checkFiles(paths, outputFile{p.output.path, kindOther}); err != nil {
		return err
	}
	model, err := p.loadModelWithinBudget(ctx, paths[0])
	if err != nil {
		return err
	}
	p.options.Threads = 1 // the batches run in parallel instead
	predictor, err := model.NewPredictor(p.options)
	if err != nil {
		return err
	}
	p.table.Keep = p.keep.splitItems()
	stream, err := runUntilCanceled(ctx, func() (*table.Stream, error) { return table.Open(p.buildReaderOptions(model.Readings()), paths[1:]...) })
	if err != nil {
		return err
	}
	err = a.streamOutput(ctx, p.output.path, func(w io.Writer) error {
		defer stream.Close()
		if _, err := predictor.Predict(stream.Head()); err != nil {
			return err
		}
		if err := p.checkReplacedTable(p.output.path, model, stream.Head(), "status"); err != nil {
			return err
		}
		return p.output.format.WriteTable(w, p.newSource(model, predictor, stream))
	})
	if err != nil {
		return err
	}
	a.printNotes(stream.Head().Notes()...)
	for i, statusNote := range present.StatusNotes {
		if rows := p.statusRowCounts[i].Load(); rows > 0 {
			a.printNotes(fmt.Sprintf("%s with %s; see the status column", present.FormatCount(int(rows), "row"), statusNote.Text))
		}
	}
	return nil
}

// predictedBatch is a batch of rows and its results.
type predictedBatch struct {
	*molf.Predictions
	rows *table.Table
}

// newSource returns the output table, whose batches are parsed and predicted on all threads.
func (p *predictFlags) newSource(model *molf.Model, predictor *molf.Predictor, stream *table.Stream) tablewriter.Source {
	columns, getters := p.buildColumns(model, stream.Head())
	nextJob := func() (tablewriter.BatchJob, error) {
		batch, err := stream.Next()
		if err != nil {
			return nil, err
		}
		job := sync.OnceValues(func() (_ tablewriter.Batch, err error) {
			var b predictedBatch
			if b.rows, err = batch.Parse(); err != nil {
				return nil, err
			}
			if b.Predictions, err = predictor.Predict(b.rows); err != nil {
				return nil, err
			}
			p.countStatuses(b.Status)
			output := make(tablewriter.Batch, len(getters))
			for j, getCells := range getters {
				if output[j], err = getCells(b); err != nil {
					return nil, err
				}
			}
			return output, nil
		})
		if model.Lagged() {
			_, _ = job() // here, since each batch continues the one before; the second call returns its error
		}
		return job, nil
	}
	return tablewriter.Source{Columns: columns, NextJob: nextJob, Threads: p.limitStreamThreads(len(model.Inputs()))}
}

func (p *predictFlags) countStatuses(statuses []molf.Status) {
	for i, statusNote := range present.StatusNotes {
		var rows int64
		for _, status := range statuses {
			if status&statusNote.Flag != 0 {
				rows++
			}
		}
		p.statusRowCounts[i].Add(rows)
	}
}

// cellGetter extracts one output column from a batch.
type cellGetter func(predictedBatch) (tablewriter.Cells, error)

// buildColumns returns the output columns: the targets, the optional columns and the status.
func (p *predictFlags) buildColumns(model *molf.Model, head *table.Table) (columns []tablewriter.Column, getters []cellGetter) {
	addColumn := func(name string, columnType tablewriter.Type, getCells cellGetter) {
		columns, getters = append(columns, tablewriter.Column{Name: name, Type: columnType}), append(getters, getCells)
	}
	addNumber := func(name string, getValues func(predictedBatch) []float64) {
		addColumn(name, tablewriter.Number, func(b predictedBatch) (tablewriter.Cells, error) {
			return tablewriter.Cells{Numbers: getValues(b)}, nil
		})
	}
	addText := func(name string, getValues func(predictedBatch) []string) {
		addColumn(name, tablewriter.Text, func(b predictedBatch) (tablewriter.Cells, error) { return tablewriter.Cells{Texts: getValues(b)}, nil })
	}
	targets, outputs := model.Targets(), model.Outputs()
	if model.Classes() != nil {
		addText(targets[0], func(b predictedBatch) []string { return b.Labels })
		for j, class := range outputs {
			outputs[j] = "prob_" + class
		}
	}
	for j, name := range outputs {
		addNumber(name, func(b predictedBatch) []float64 { return b.Values[j] })
	}
	for j := 0; p.options.Interval != 0 && j < len(outputs); j++ {
		addNumber(outputs[j]+"_low", func(b predictedBatch) []float64 { return b.Low[j] })
		addNumber(outputs[j]+"_high", func(b predictedBatch) []float64 { return b.High[j] })
	}
	for j := 0; p.options.Slopes && j < len(outputs); j++ {
		for i, input := range model.Inputs() {
			if _, err := model.Category(input, ""); errors.Is(err, molf.ErrUsage) { // text has no slope
				addNumber(outputs[j]+"_slope_"+input, func(b predictedBatch) []float64 { return b.Slopes[j][i] })
			}
		}
	}
	for k, name := range p.table.Keep {
		index := findNumericColumn(model, head, name)
		name = formatKeptName(model, name)
		if index < 0 {
			addText(name, func(b predictedBatch) []string { return b.rows.Kept(k) })
			continue
		}
		addColumn(name, tablewriter.Number, func(b predictedBatch) (tablewriter.Cells, error) {
			numbers, err := b.rows.Values(index)
			return tablewriter.Cells{Numbers: numbers, Texts: b.rows.Kept(k)}, err
		})
	}
	addText("status", func(b predictedBatch) []string { return formatStatuses(b.Status) })
	return columns, getters
}

func formatStatuses(statuses []molf.Status) []string {
	texts := make([]string, len(statuses))
	for row, status := range statuses {
		texts[row] = status.String()
	}
	return texts
}

// formatKeptName returns the output name of a column that is copied through.
func formatKeptName(model *molf.Model, name string) string {
	if slices.Contains(model.Targets(), name) {
		return name + "_actual"
	}
	return name
}

// findNumericColumn returns the index of a column that the model uses as a quantity, or -1.
// Any other column may be an identifier, such as 007, which only its text preserves.
func findNumericColumn(model *molf.Model, head *table.Table, name string) int {
	index, err := head.Index(name)
	if err != nil || head.Columns()[index].Kind != table.Number {
		return -1
	}
	for _, column := range model.Columns() {
		isQuantity := column.Kind == table.Number && (column.Role == "input" || column.Role == "target" && model.Classes() == nil)
		if modelIndex, err := head.Index(column.Name); isQuantity && err == nil && modelIndex == index {
			return index
		}
	}
	return -1
}
