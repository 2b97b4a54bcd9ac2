package main

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/report"
)

type compareFlags struct {
	trainFlags
	methods listValue
	runs    int
	report  string
}

const defaultMethods = "auto,adapt-molf,lm,lbfgs"

func (a *app) newCompareCommand() *cobra.Command {
	c := compareFlags{runs: 10}
	cmd := &cobra.Command{
		Use:   "compare TABLE... --target COLUMNS --method METHODS",
		Short: "Compare training methods from the same initial networks",
		Example: `  molf compare runs.csv --target yield --method adapt-molf,lm
  molf compare runs.csv --target yield --method oll,cg,lbfgs --plain --hidden 30 --report compare.html`,
		Args: requireArguments("a table..."),
		RunE: a.wrapForMPI(&c.trainFlags, distributeFits, func(cmd *cobra.Command, paths []string) error { return a.runCompare(cmd, &c, paths) }),
	}
	addParsedFlag(cmd, &c.runs, "runs", "N", newIntParser(1), "the number of initial networks to average over (default 10)")
	cmd.Flags().StringVar(&c.report, "report", "", "write a report to this HTML `FILE`")
	c.addTrainingFlags(cmd, func() {
		cmd.Flags().Var(&c.methods, "method", "some of "+strings.Join(molf.Methods(), ", ")+" (default "+defaultMethods+")")
	})
	return cmd
}

func (a *app) runCompare(cmd *cobra.Command, c *compareFlags, paths []string) error {
	methods := listValue{cmp.Or(strings.ToLower(strings.Join(c.methods, ",")), defaultMethods)}.splitItems()
	for _, method := range methods {
		options := c.options
		options.Method = method
		if err := options.Validate(); err != nil {
			return err
		}
	}
	normalizeOutputPaths(&c.report)
	if err := checkFiles(paths, withSummaryOutput(outputFile{c.report, kindReport})...); err != nil {
		return err
	}
	var result *molf.Comparison
	notes, err := a.runTraining(cmd.Context(), &c.trainFlags, paths, "fit", func() (err error) {
		result, err = molf.Compare(cmd.Context(), c.dataset, methods, c.runs, c.options)
		return err
	})
	if err != nil {
		return err
	}
	result.Notes = append(notes, result.Notes...)
	if c.report != "" {
		title := "Methods compared on " + formatTitleSubject(c.dataset.Targets, paths)
		_, err = a.saveReport(c.report, func(w io.Writer) error { return report.Compare(w, title, result) })
	}
	text := present.BuildMethodTable(result.Methods).String() + "\n" + present.FormatRuns(result) + "\n"
	if err := errors.Join(err, a.selectSummaryPrinter(c.report).printResult(result, c.json, text, result.Notes)); err != nil {
		return err
	}
	return checkInterrupted(result.Interrupted)
}
