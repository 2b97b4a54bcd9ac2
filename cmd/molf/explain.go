package main

import (
	"context"
	"io"
	"iter"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/internal/tablewriter"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/report"
	"github.com/molf-nn/molf/table"
)

type explainFlags struct {
	readFlags
	outputs, keep listValue
	output        tableOutput
	report        string
	json          bool
}

func (a *app) newExplainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain MODEL [TABLE...]",
		Short: "Show which inputs matter, and how",
		Long: `Show each input's Sobol indices and response curve, and the strongest interactions.

Without a table, the inputs are independent and uniform over their training ranges.
With one they are distributed as in it, correlations included, and -o writes each
row's prediction as a baseline plus a contribution from each input.`,
		Example: `  molf explain model.json
  molf explain model.json runs.csv --report explain.html
  molf explain model.json runs.csv --keep id -o attributions.csv`,
		Args: requireArguments("a model..."),
		RunE: func(cmd *cobra.Command, paths []string) error { return a.runExplain(cmd.Context(), &f, paths) },
	}
	flags := cmd.Flags()
	flags.VarP(&f.outputs, "target", "t", "the targets or classes to explain (default all)")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	flags.StringVar(&f.report, "report", "", "write a report to this HTML `FILE`")
	addTableOutputFlag(cmd, &f.output)
	f.output.path, flags.Lookup("output").Usage = "", "write each row's attributions to this .csv, .tsv, .csv.gz, .xlsx or .parquet file"
	flags.Var(&f.keep, "keep", "with -o, columns to copy through, such as an identifier")
	f.addReadFlags(cmd)
	return cmd
}

func (a *app) runExplain(ctx context.Context, f *explainFlags, paths []string) error {
	switch f.table.Keep = f.keep.splitItems(); {
	case f.output.path != "" && len(paths) == 1:
		return usage.Errorf("--output writes the attributions of a table's rows, so it requires a table")
	case f.output.path == "" && f.table.Keep != nil:
		return usage.Errorf("--keep requires --output")
	}
	normalizeOutputPaths(&f.output.path, &f.report)
	if err := checkFiles(paths, withSummaryOutput(outputFile{f.output.path, kindOther}, outputFile{f.report, kindReport})...); err != nil {
		return err
	}
	model, err := f.loadModelWithinBudget(ctx, paths[0])
	if err != nil {
		return err
	}
	options := molf.ExplainOptions{Outputs: f.outputs.resolveNames(model.Outputs()), Threads: f.table.Threads}
	const maxAttributionCount = 16000 // about the columns of a spreadsheet
	if count := len(model.Inputs()) * len(model.Outputs()); f.output.path != "" && options.Outputs == nil && len(model.Outputs()) > 1 && count > maxAttributionCount {
		return usage.Errorf("--output would write %d attributions for each row, which is over %d; select targets with --target", count, maxAttributionCount)
	}
	var notes []string
	if len(paths) > 1 {
		if options.Table, err = f.readTable(ctx, paths[1:], model.Readings()); err != nil {
			return err
		}
		defer options.Table.Close()
		if err := f.checkReplacedTable(f.output.path, model, options.Table, "status"); err != nil {
			return err
		}
		notes = options.Table.Notes()
	}
	explanation, err := model.Explain(ctx, options)
	if err != nil {
		return err
	}
	explanation.Notes = append(explanation.Notes, notes...)
	if f.output.path != "" {
		if err := a.writeAttributions(ctx, f, model, explanation, options.Table); err != nil {
			return err
		}
	}
	if f.report != "" {
		title := "Explanation of " + filepath.Base(getDisplayName(paths[0]))
		if err := a.writeOutput(f.report, func(w io.Writer) error { return report.Explanation(w, title, explanation) }); err != nil {
			return err
		}
	}
	return a.selectSummaryPrinter(f.output.path, f.report).printResult(explanation, f.json, present.FormatExplanation(explanation), explanation.Notes)
}

// writeAttributions writes each target's prediction, baseline and attributions, and then the kept columns and the status.
func (a *app) writeAttributions(ctx context.Context, f *explainFlags, model *molf.Model, e *molf.Explanation, t *table.Table) error {
	source := tablewriter.Source{RowCount: t.Rows(), Threads: 1} // Attribute itself runs on all threads
	addColumn := func(name string, columnType tablewriter.Type) {
		source.Columns = append(source.Columns, tablewriter.Column{Name: name, Type: columnType})
	}
	for _, target := range e.Targets {
		name := target.Name
		if e.Classifier {
			name = "prob_" + name
		}
		addColumn(name, tablewriter.Number)
		addColumn(name+"_baseline", tablewriter.Number)
		for _, input := range model.Inputs() {
			addColumn(name+"_from_"+input, tablewriter.Number)
		}
	}
	for _, name := range f.table.Keep {
		addColumn(formatKeptName(model, name), tablewriter.Text)
	}
	addColumn("status", tablewriter.Text)
	return a.writeOutput(f.output.path, func(w io.Writer) error {
		next, stop := iter.Pull2(e.Attribute(ctx, t))
		defer stop()
		source.NextJob = func() (tablewriter.BatchJob, error) {
			rows, err, isPresent := next()
			if !isPresent {
				return nil, io.EOF
			} else if err != nil {
				return nil, err
			}
			var batch tablewriter.Batch
			for k, values := range rows.Values {
				for _, column := range append([][]float64{values, slices.Repeat(rows.Baselines[k:k+1], len(values))}, rows.Inputs[k]...) {
					batch = append(batch, tablewriter.Cells{Numbers: column})
				}
			}
			for k := range f.table.Keep {
				batch = append(batch, tablewriter.Cells{Texts: t.Kept(k)[rows.FirstRow:][:len(rows.Status)]})
			}
			batch = append(batch, tablewriter.Cells{Texts: formatStatuses(rows.Status)})
			return func() (tablewriter.Batch, error) { return batch, nil }, nil
		}
		return f.output.format.WriteTable(w, source)
	})
}

// resolveNames is like splitItems, except that a value which is one of names needs no quotes.
func (l listValue) resolveNames(names []string) (items []string) {
	for _, text := range l {
		if slices.Contains(names, text) {
			items = append(items, text)
		} else {
			items = append(items, listValue{text}.splitItems()...)
		}
	}
	return items
}
