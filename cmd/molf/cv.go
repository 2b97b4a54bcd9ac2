package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
)

func (a *app) newCVCommand() *cobra.Command {
	var t trainFlags
	folds := 10
	cmd := &cobra.Command{
		Use:   "cv TABLE... --target COLUMNS",
		Short: "Estimate the error on new rows by cross-validation",
		Long: `Estimate the error on new rows by k-fold cross-validation.

Everything that is learned from data, scaling included, is fitted inside each
fold. With --plain, k-2 folds train, one selects the iteration and one tests.`,
		Example: `  molf cv runs.csv --target yield
  molf cv trials.csv --target dose --group patient --folds 5
  molf cv runs.csv --target yield --plain --method adapt-molf --hidden 27 --json`,
		Args: requireArguments("a table..."),
		RunE: a.wrapForMPI(&t, distributeFits, func(cmd *cobra.Command, paths []string) error {
			var result *molf.CrossValidation
			notes, err := a.runTraining(cmd.Context(), &t, paths, "fold", func() (err error) {
				result, err = molf.CrossValidate(cmd.Context(), t.dataset, folds, t.options)
				return err
			})
			if err != nil {
				return err
			}
			result.Notes = append(notes, result.Notes...)
			text := fmt.Sprintf("%v\n%v%s\nMean of %s: train E = %s, test E = %s (std dev %s), in %s\n",
				present.BuildFoldTable(result.Folds), present.BuildErrorTable(result.Targets, "test"),
				present.FormatClassScores(present.GetReportedScore(result.Targets[0]).Classes)+formatForecastScores(result.Forecast), present.FormatCount(len(result.Folds), "fold"),
				present.FormatNumber(result.TrainMSE), present.FormatNumber(result.TestMSE), present.FormatNumber(result.TestMSEStdDev), present.FormatSeconds(result.Seconds))
			if err := a.printResult(result, t.json, text, result.Notes); err != nil {
				return err
			}
			return checkInterrupted(result.Interrupted)
		}),
	}
	addParsedFlag(cmd, &folds, "folds", "N", newIntParser(2), "the number of folds (default 10)")
	t.addTrainingFlags(cmd, func() { t.addMethodFlag(cmd) })
	addHorizonFlag(cmd, &t.options)
	return cmd
}
