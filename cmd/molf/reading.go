package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	_ "time/tzdata" // for --time-zone on systems without a zone database

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
	"github.com/molf-nn/molf/table/excel"
	"github.com/molf-nn/molf/table/parquet"
)

// readFlags holds the options of every command that reads a table.
type readFlags struct {
	table    table.Options
	na, text listValue
	memory   int64
}

func (r *readFlags) addReadFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	addParsedFlag(cmd, &r.table.Threads, "threads", "N", newIntParser(0), "threads to use (default all cores)")
	addParsedFlag(cmd, &r.memory, "memory", "SIZE", parseMemory, "memory budget, such as 512MB; rows past it stream from disk (default half the machine's)")
	addFlagSection(cmd, "Reading tables (the layout is detected unless you give it)", func() {
		flags.Var(&r.na, "na", "extra spellings of a missing value, such as -200")
		flags.Var(&r.text, "text", "columns to read as categories, even if they look like numbers")
		flags.StringVar(&r.table.Sheet, "sheet", "", "the `NAME` or number of a workbook's sheet")
		addParsedFlag(cmd, &r.table.Separator, "separator", "CHAR", parseSeparator, "the character between cells, tab or space")
		addChoiceFlag(cmd, &r.table.Decimal, "decimal", []table.DecimalMark{table.Point, table.Comma}, "the decimal mark, . or ,%.0s")
		addChoiceFlag(cmd, &r.table.DateOrder, "date-order", []table.DateOrder{table.DayFirst, table.MonthFirst, table.YearFirst}, "how to read 01/02/03: %s")
		addChoiceFlag(cmd, &r.table.Header, "header", []table.Header{table.WithHeader, table.NoHeader}, "whether columns have names (%s); if not, they are 1, 2, ...")
		addParsedFlag(cmd, &r.table.HeaderLine, "header-line", "N", newIntParser(1), "the line that holds the columns' names")
		addParsedFlag(cmd, &r.table.FirstYear, "first-year", "YEAR", newIntParser(1000), "the earliest year that a two-digit year can mean")
		flags.StringVar(&r.table.TimeZone, "time-zone", "", "the `ZONE` whose clock the times follow, such as Europe/Berlin")
		flags.StringVar(&r.table.Encoding, "encoding", "", "the `NAME` of the character set, such as shift_jis")
		addParsedFlag(cmd, &r.table.RowWidth, "row-width", "N", newIntParser(1), "read a stream of numbers, this many to a row, wherever its lines break")
	})
}

// buildReaderOptions returns the reader's options. known holds the column types
// that a model or the command line specifies.
func (r *readFlags) buildReaderOptions(known []table.Reading) table.Options {
	options := r.table
	options.Stdin = cmp.Or[io.Reader](options.Stdin, os.Stdin)
	options.NA = r.na.splitItems()
	options.Formats = []table.Format{excel.Format{}, parquet.Format{}}
	options.Memory = molf.TableMemory(r.getBudget())
	options.Text, options.Known = r.text.splitItems(), slices.Clone(known)
	for _, name := range options.Text {
		options.Known = append(options.Known, table.Reading{Name: name}) // The name helps to find the header.
	}
	return options
}

// readTable reads the files as one table.
func (r *readFlags) readTable(ctx context.Context, paths []string, known []table.Reading) (*table.Table, error) {
	limitHeap(r.getBudget())
	read := func() (*table.Table, error) { return table.Read(ctx, r.buildReaderOptions(known), paths...) }
	// Reads of regular files check ctx, and must finish deleting their temporary files.
	waitContext := context.WithoutCancel(ctx)
	if slices.ContainsFunc(paths, isPipe) {
		waitContext = ctx
	}
	t, err := runUntilCanceled(waitContext, read)
	if err != nil {
		return nil, err
	}
	for _, name := range r.text.splitItems() {
		if _, err := t.Index(name); err != nil {
			t.Close()
			return nil, err
		}
	}
	return t, nil
}

// isPipe reports whether reading a path may block, and can be done only once.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// loadModel reads a model from a file or standard input.
func loadModel(ctx context.Context, path string) (*molf.Model, error) {
	return runUntilCanceled(ctx, func() (*molf.Model, error) {
		if path == "-" {
			return molf.ReadModel(os.Stdin)
		}
		return molf.Load(path)
	})
}

// readModelAndTable reads the model that is first in paths, and the rest as a table for it.
func (r *readFlags) readModelAndTable(ctx context.Context, paths []string) (*molf.Model, *table.Table, error) {
	model, err := r.loadModelWithinBudget(ctx, paths[0])
	if err != nil {
		return nil, nil, err
	}
	t, err := r.readTable(ctx, paths[1:], model.Readings())
	return model, t, err
}
