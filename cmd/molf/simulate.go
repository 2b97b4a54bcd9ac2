package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
)

type simulateFlags struct {
	readFlags
	options molf.SimulateOptions
	output  tableOutput
}

func (a *app) newSimulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate MODEL TABLE...",
		Short: "Run a model with lags freely over a table of inputs",
		Long: `Run a model that was fitted with --lags over a table of inputs. It reads the
targets of each series' first rows, and then runs on its own predictions. Later
targets may be empty, and are never read. The result has a row for each input row.`,
		Example: `  molf simulate plant.json test.csv --warmup 50 -o response.csv`,
		Args:    requireArguments("a model", "a table..."),
		RunE:    func(cmd *cobra.Command, paths []string) error { return a.runSimulate(cmd.Context(), &f, paths) },
	}
	addParsedFlag(cmd, &f.options.Warmup, "warmup", "N", func(text string) (*int, error) {
		count, err := newIntParser(0)(text)
		return &count, err
	}, "the rows of each series whose targets are read (default the longest lag)")
	addIntervalFlag(cmd, &f.options.Interval)
	addTableOutputFlag(cmd, &f.output)
	f.addReadFlags(cmd)
	return cmd
}

func (a *app) runSimulate(ctx context.Context, f *simulateFlags, paths []string) error {
	if err := checkFiles(paths, outputFile{f.output.path, kindOther}); err != nil {
		return err
	}
	model, inputs, err := f.readModelAndTable(ctx, paths)
	if err != nil {
		return err
	}
	defer inputs.Close()
	if err := f.checkReplacedTable(f.output.path, model, inputs, "step"); err != nil {
		return err
	}
	a.printNotes(inputs.Notes()...)
	f.options.Memory = f.memory
	result, err := model.Simulate(ctx, inputs, f.options)
	if err != nil {
		return err
	}
	columns := append(listTargetColumns(model), stepColumn)
	if f.options.Interval != 0 {
		columns = append(columns, listIntervalColumns(model)...)
	}
	rowCount, end := len(result.Values), 0
	return a.writeTable(ctx, f.output, newTrajectorySource(columns, rowCount, f.table.Threads, func(maxCount int) (trajectoryBatch, error) {
		start := end
		if end = min(start+maxCount, rowCount); start == end {
			return trajectoryBatch{}, io.EOF
		}
		batch := trajectoryBatch{molf.Trajectory{Steps: result.Values[start:end]}, start}
		if result.Low != nil {
			batch.Low, batch.High = result.Low[start:end], result.High[start:end]
		}
		return batch, nil
	}))
}
