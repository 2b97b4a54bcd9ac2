package main

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

type suggestFlags struct {
	readFlags
	rangeFlags
	options                                        molf.SuggestOptions
	targets, ignore, minimize, maximize, subjectTo listValue
	output                                         tableOutput
}

func (a *app) newSuggestCommand() *cobra.Command {
	var f suggestFlags
	cmd := &cobra.Command{
		Use:   "suggest [TABLE...] --runs N",
		Short: "Choose the next runs of an experiment",
		Long: `Choose the next runs of an experiment.

Without a table, they are a space-filling design over --range. With a table of earlier
runs, they reduce the uncertainty of --target most, or seek the optimum of --minimize
or --maximize. No run is repeated. A run whose target is empty is pending, and one
whose target is NaN or "failed" has failed: new runs keep away from it.`,
		Example: `  molf suggest --runs 20 --range 'temp=300:400,teeth=12:40,alloy=steel|brass' --integer teeth
  molf suggest runs.csv --target yield --runs 5
  molf suggest runs.csv --minimize mass --subject-to 'stress<=200' --runs 4`,
		RunE: func(cmd *cobra.Command, paths []string) error { return a.runSuggest(cmd.Context(), &f, paths) },
	}
	flags := cmd.Flags()
	addParsedFlag(cmd, &f.options.Runs, "runs", "N", newIntParser(1), "the number of new runs")
	flags.VarP(&f.targets, "target", "t", "the columns of results, or patterns such as 'y*'")
	flags.Var(&f.ignore, "ignore", "columns that are neither inputs nor targets")
	flags.Var(&f.minimize, "minimize", "the target to minimise")
	flags.Var(&f.maximize, "maximize", "the target to maximise")
	flags.Var(&f.subjectTo, "subject-to", "constraints on targets, such as 'stress<=200'")
	flags.Uint64Var(&f.options.Seed, "seed", 0, "the same `N` gives the same runs (default 0)")
	addTableOutputFlag(cmd, &f.output)
	f.addRangeFlags(cmd)
	f.addReadFlags(cmd)
	return cmd
}

func (a *app) runSuggest(ctx context.Context, f *suggestFlags, paths []string) (err error) {
	if f.options.Runs == 0 {
		return usage.Errorf("suggest needs --runs, the number of new runs")
	}
	if err := checkFiles(paths, outputFile{f.output.path, kindOther}); err != nil {
		return err
	}
	if f.options.Constraints, err = parseConstraints("subject-to", f.subjectTo); err != nil {
		return err
	}
	var names []string
	var readings []table.Reading
	if len(paths) > 0 {
		if err := f.readRuns(ctx, paths); err != nil {
			return err
		}
		defer f.options.Table.Close()
		a.printNotes(f.options.Table.Notes()...)
		for _, column := range f.options.Table.Columns() {
			names, readings = append(names, column.Name), append(readings, column.Reading)
		}
	}
	if f.options.Ranges, err = f.parseRanges(names); err != nil {
		return err
	}
	f.options.Threads = f.table.Threads
	suggestions, err := molf.Suggest(ctx, f.options)
	if err != nil {
		return err
	}
	if err := f.checkReplacedRuns(suggestions.Inputs.Names()); err != nil {
		return err
	}
	a.printNotes(suggestions.Notes...)
	columns, batch, err := convertTable(suggestions.Inputs, readings)
	if err != nil {
		return err
	}
	return a.writeTable(ctx, f.output, newBatchSource(columns, batch))
}

// failureSpellings mark a failed run, beside the usual spellings of a missing value, such as NaN.
var failureSpellings = []string{"failed", "Failed", "FAILED", "inf", "-inf", "Inf", "-Inf", "+Inf"}

// readRuns sets the table, the names of its columns' roles, and the failed rows.
func (f *suggestFlags) readRuns(ctx context.Context, paths []string) (err error) {
	o := &f.options
	o.Targets, o.Ignore = f.targets.splitItems(), f.ignore.splitItems()
	minimized, maximized := f.minimize.splitItems(), f.maximize.splitItems()
	// The targets' text shows which runs failed. Their names are needed before reading, so a file's header is read first.
	targets := slices.DeleteFunc(slices.Clone(o.Targets), func(name string) bool { return strings.ContainsAny(name, "*?") })
	if !slices.ContainsFunc(paths, isPipe) {
		stream, err := table.Open(f.buildReaderOptions(nil), paths...)
		if err != nil {
			return err
		}
		defer stream.Close()
		head := stream.Head()
		o.Targets, o.Ignore = f.targets.resolveColumns(head), f.ignore.resolveColumns(head)
		minimized, maximized = f.minimize.resolveColumns(head), f.maximize.resolveColumns(head)
		indices, err := dataset.FindColumns(head, o.Targets)
		if err != nil {
			return err
		}
		targets = nil
		for _, j := range indices {
			targets = append(targets, head.Names()[j])
		}
	}
	if len(targets) < len(o.Targets) && slices.ContainsFunc(paths, isPipe) {
		return usage.Errorf("--target must name each column, without a pattern, when the table is read from a pipe")
	}
	if count := len(minimized) + len(maximized); count > 1 {
		return usage.Errorf("there must be at most 1 objective, got %d: make the others constraints", count)
	}
	o.Minimize, o.Maximize = strings.Join(minimized, ""), strings.Join(maximized, "")
	f.table.Keep = slices.Concat(targets, minimized, maximized)
	for _, c := range o.Constraints {
		f.table.Keep = append(f.table.Keep, c.Name)
	}
	var known []table.Reading
	for _, name := range f.table.Keep {
		known = append(known, table.Reading{Name: name, Kind: table.Number, NA: failureSpellings})
	}
	if o.Table, err = f.readTable(ctx, paths, known); err != nil {
		return err
	}
	return f.findFailedRows()
}

// findFailedRows lists the rows in which a target is missing, unless it is empty or NA, as R writes an empty cell.
func (f *suggestFlags) findFailedRows() error {
	t := f.options.Table
	for k, name := range f.table.Keep {
		j, _ := t.Index(name) // the reader has found it
		values, err := t.Values(j)
		if err != nil {
			return err
		}
		for row, text := range t.Kept(k) {
			if text = strings.TrimSpace(text); math.IsNaN(values[row]) && text != "" && text != "NA" {
				f.options.FailedRows = append(f.options.FailedRows, row)
			}
		}
	}
	return nil
}

// checkReplacedRuns refuses to replace a table that has the inputs and further columns, which may hold results.
func (f *suggestFlags) checkReplacedRuns(inputs []string) error {
	if !holdsData(f.output.path) {
		return nil
	}
	stream, err := table.Open(new(readFlags).buildReaderOptions(nil), f.output.path)
	if err != nil {
		return nil //nolint:nilerr // an unreadable file holds no runs
	}
	defer stream.Close()
	if _, err := dataset.FindColumns(stream.Head(), inputs); err == nil && len(stream.Head().Names()) > len(inputs) {
		return usage.Errorf("the output would overwrite %s, which has columns beside the inputs; delete the file or choose another name", f.output.path)
	}
	return nil
}
