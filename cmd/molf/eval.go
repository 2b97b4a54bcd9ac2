package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
)

func (a *app) newEvalCommand() *cobra.Command {
	var r readFlags
	var dataset molf.Dataset
	var options molf.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "eval MODEL TABLE...",
		Short: "Score a model on a table that has the targets",
		Example: `  molf eval model.json test.csv
  molf eval model.json test.csv --weight count --json
  molf eval model.json test.csv --threshold fault=0.2`,
		Args: requireArguments("a model", "a table..."),
		RunE: func(cmd *cobra.Command, paths []string) error {
			ctx := cmd.Context()
			if err := checkFiles(paths, standardOutput); err != nil {
				return err
			}
			model, t, err := r.readModelAndTable(ctx, paths)
			if err != nil {
				return err
			}
			defer t.Close()
			dataset.Table, options.Threads, options.Memory = t, r.table.Threads, r.memory
			result, err := molf.Evaluate(ctx, model, dataset, options)
			if err != nil {
				return err
			}
			result.Notes = append(result.Notes, t.Notes()...)
			text := fmt.Sprintf("%v%s\nE = %s on %s\n", present.BuildScoreTable(result.Targets),
				present.FormatClassScores(result.Targets[0].Classes)+formatForecastScores(result.Forecast),
				present.FormatNumber(result.MSE), present.FormatCount(result.Rows, "row"))
			return a.printResult(result, asJSON, text, result.Notes)
		},
	}
	cmd.Flags().StringVar(&dataset.Weight, "weight", "", "a `COLUMN` of row weights")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	addThresholdFlag(cmd, &options.Thresholds)
	addHorizonFlag(cmd, &options)
	r.addReadFlags(cmd)
	return cmd
}
