package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/table"
)

type forecastFlags struct {
	readFlags
	options molf.ForecastOptions
	future  string
	output  tableOutput
}

func (a *app) newForecastCommand() *cobra.Command {
	var f forecastFlags
	cmd := &cobra.Command{
		Use:   "forecast MODEL HISTORY... --steps N",
		Short: "Run a model with lags forward on its own predictions",
		Long: `Run a model that was fitted with --lags forward from the end of a history, on its
own predictions. The result has the targets, then the step, the group and the date.

Any other inputs need future values. Give them with --future, or as rows at the
end of the history whose targets are empty.`,
		Example: `  molf forecast sales.json history.csv --steps 100
  molf forecast oven.json log.csv --future heater-plan.csv`,
		Args: requireArguments("a model", "a history..."),
		RunE: func(cmd *cobra.Command, paths []string) error { return a.runForecast(cmd.Context(), &f, paths) },
	}
	addParsedFlag(cmd, &f.options.Steps, "steps", "N", newIntParser(1), "the number of steps (default the number of future rows)")
	cmd.Flags().StringVar(&f.future, "future", "", "a `TABLE` of the other inputs' future values")
	addIntervalFlag(cmd, &f.options.Interval)
	addTableOutputFlag(cmd, &f.output)
	f.addReadFlags(cmd)
	return cmd
}

func (a *app) runForecast(ctx context.Context, f *forecastFlags, paths []string) error {
	if err := checkFiles(append([]string{f.future}, paths...), outputFile{f.output.path, kindOther}); err != nil {
		return err
	}
	model, history, err := f.readModelAndTable(ctx, paths)
	if err != nil {
		return err
	}
	defer history.Close()
	if err := f.checkReplacedTable(f.output.path, model, history, "step"); err != nil {
		return err
	}
	a.printNotes(history.Notes()...)
	var future *table.Table
	if f.future != "" {
		if future, err = f.readTable(ctx, []string{f.future}, model.Readings()); err != nil {
			return err
		}
		defer future.Close()
		a.printNotes(future.Notes()...)
	}
	f.options.Memory = f.memory
	forecaster, err := model.NewForecaster(ctx, history, future, f.options)
	if err != nil {
		return err
	}
	columns, seriesCounts := listForecastColumns(model, forecaster.HasGroups(), f.options.Interval != 0), map[molf.SeriesStatus]int{}
	err = a.writeTable(ctx, f.output, newTrajectorySource(columns, forecaster.CountSteps(), f.table.Threads, func(maxCount int) (trajectoryBatch, error) {
		trajectory, firstStep, err := forecaster.ComputeSteps(ctx, maxCount)
		if firstStep == 0 {
			seriesCounts[trajectory.Status]++
		}
		return trajectoryBatch{trajectory, firstStep}, err
	}))
	if err != nil {
		return err
	}
	a.printNotes(present.BuildSeriesNotes(seriesCounts)...)
	return nil
}

// listForecastColumns returns the targets and the step, and then those that apply of the group, the time, the intervals and the status.
func listForecastColumns(model *molf.Model, isGrouped, hasIntervals bool) []trajectoryColumn {
	columns := append(listTargetColumns(model), stepColumn)
	if isGrouped {
		columns = append(columns, newTextColumn("group", func(t *trajectoryBatch, _ int) string { return t.Group }))
	}
	if name := model.TimeColumn(); name != "" {
		columns = append(columns, newTextColumn(name, func(t *trajectoryBatch, step int) string {
			if t.Times == nil {
				return ""
			}
			return t.Times[step]
		}))
	}
	if hasIntervals {
		columns = append(columns, listIntervalColumns(model)...)
	}
	if isGrouped {
		columns = append(columns, newTextColumn("status", func(t *trajectoryBatch, _ int) string { return string(t.Status) }))
	}
	return columns
}
