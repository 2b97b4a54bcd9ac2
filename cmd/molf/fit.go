package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/report"
)

type fitFlags struct {
	trainFlags
	output, report, init string
}

func (a *app) newFitCommand() *cobra.Command {
	var f fitFlags
	cmd := &cobra.Command{
		Use:   "fit TABLE... --target COLUMNS",
		Short: "Train a model on a table",
		Long: `Train a model on a table, or on several files with the same columns.

With only --target, molf chooses the size, the regularisation and the method.
Ctrl-C, SIGTERM or SIGHUP stops training and saves the best model so far.`,
		Example: `  molf fit runs.csv --target yield -o model.json
  molf fit plant.xlsx --target power,nox --ignore operator --report fit.html
  molf fit log.csv --target temp --lags temp=1:3,heater=0:2 -o oven.json
  molf fit runs.csv --target yield --method lm --hidden 20 --plain --json`,
		Args: requireArguments("a table..."),
		RunE: a.wrapForMPI(&f.trainFlags, distributeRows, func(cmd *cobra.Command, paths []string) error { return a.runFit(cmd, &f, paths) }),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "the model `FILE` to write (default model.json, or model-2.json if that exists)")
	flags.StringVar(&f.report, "report", "", "write a report to this HTML `FILE`")
	f.addTrainingFlags(cmd, func() { f.addMethodFlag(cmd) })
	addHorizonFlag(cmd, &f.options)
	addFlagSection(cmd, "Continuing", func() {
		flags.StringVar(&f.init, "init", "", "start from this `MODEL`")
		flags.BoolVar(&f.options.OutputOnly, "output-only", false, "with --init, refit only the output layer")
		flags.StringVar(&f.options.Checkpoint, "checkpoint", "", "save the state of training to this `FILE` as it goes")
		flags.BoolVar(&f.options.Resume, "resume", false, "continue from the checkpoint, if it exists")
	})
	return cmd
}

func (a *app) runFit(cmd *cobra.Command, f *fitFlags, paths []string) (err error) {
	ctx := cmd.Context()
	normalizeOutputPaths(&f.output, &f.report, &f.options.Checkpoint)
	if f.options.Checkpoint == "-" {
		return usage.Errorf("--checkpoint must name a file, got standard output")
	}
	output := newModelOutput(f.output)
	outputs := withSummaryOutput(outputFile{output.path, kindModel}, outputFile{f.report, kindReport}, outputFile{f.options.Checkpoint, kindCheckpoint})
	if cluster.GetRank(f.options.Cluster) > 0 {
		outputs = nil // only rank 0 writes
	}
	if err := checkFiles(append([]string{f.init}, paths...), outputs...); err != nil {
		return err
	}
	if f.init != "" {
		if f.options.Init, err = f.loadModelWithinBudget(ctx, f.init); err != nil {
			return err
		}
	}
	var model *molf.Model
	var summary *molf.Summary
	var reportErr error // must not prevent saving the model
	notes, err := a.runTraining(ctx, &f.trainFlags, paths, "fit", func() (err error) {
		model, summary, err = molf.Fit(ctx, f.dataset, f.options)
		if err == nil && f.report != "" {
			reportErr = report.CompleteSummary(context.WithoutCancel(ctx), summary, model, f.dataset, f.options)
		}
		return err
	})
	if err != nil {
		return err
	}
	// Nothing is printed before this, since a closed pipe would end the process.
	isInterrupted := summary.Stop == molf.StopInterrupted
	modelPath, saveNotes, saveErr := a.saveModel(output, model, isInterrupted)
	summary.Notes = slices.Concat(notes, summary.Notes, saveNotes)
	var reportPath string
	if f.report != "" && reportErr == nil {
		title := "Fit of " + formatTitleSubject(f.dataset.Targets, paths)
		reportPath, reportErr = a.saveReport(f.report, func(w io.Writer) error { return report.Fit(w, title, summary) })
	}
	if f.json && f.output == "" && saveErr == nil {
		a.printNotes("the model is in " + modelPath)
	}
	printErr := a.selectSummaryPrinter(modelPath, f.report).printResult(summary, f.json,
		formatFitSummary(summary, modelPath, reportPath), append(present.BuildColumnNotes(summary.Columns), summary.Notes...))
	return cmp.Or(errors.Join(saveErr, reportErr, printErr), checkInterrupted(isInterrupted))
}

// formatTitleSubject names the targets and tables, for a report's title.
func formatTitleSubject(targets, paths []string) string {
	targetText, tableText := strings.Join(targets, ", "), filepath.Base(getDisplayName(paths[0]))
	if len(targets) > 4 {
		targetText = present.FormatCount(len(targets), "target")
	}
	if len(paths) > 1 {
		tableText += " and " + present.FormatCount(len(paths)-1, "other file")
	}
	return targetText + " from " + tableText
}

// formatFitSummary formats the summary that fit prints. Empty savedPaths are omitted.
func formatFitSummary(s *molf.Summary, savedPaths ...string) string {
	lines := present.BuildSummaryLines(s)
	if inputs := present.RankInputs(s.Importance, 5); len(s.Importance) > 1 && len(inputs) > 0 {
		var fractions []string
		for _, input := range inputs {
			fractions = append(fractions, input.Name+" "+present.FormatPercent(input.Share))
		}
		lines = append(lines, present.SummaryLine{Label: "Inputs", Text: strings.Join(fractions, ", ")})
	}
	if savedPaths = slices.DeleteFunc(savedPaths, func(path string) bool { return path == "" || path == "-" }); len(savedPaths) > 0 {
		lines = append(lines, present.SummaryLine{Label: "Saved", Text: strings.Join(savedPaths, ", ")})
	}
	return present.BuildErrorTable(s.Targets, "held-out").String() + present.FormatClassScores(present.GetReportedScore(s.Targets[0]).Classes) +
		formatForecastScores(s.Forecast) + "\n" + formatSummaryLines(lines)
}

func formatSummaryLines(lines []present.SummaryLine) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&text, "%-9s %s\n", line.Label, present.ReplaceControlCharacters(line.Text))
	}
	return text.String()
}

func formatForecastScores(scores []molf.ForecastScore) string {
	if len(scores) == 0 {
		return ""
	}
	return "\n" + present.BuildForecastTable(scores).String()
}
