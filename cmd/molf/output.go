package main

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf/internal/atomicfile"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/internal/tablewriter"
)

func getDisplayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// writeOutput passes standard output to write if path is "-", and otherwise
// replaces the file atomically.
func (a *app) writeOutput(path string, write func(io.Writer) error) error {
	if path == "-" {
		return write(a.out)
	}
	return atomicfile.WriteFile(path, write)
}

// streamOutput is writeOutput for a long output. It returns when ctx is canceled.
func (a *app) streamOutput(ctx context.Context, path string, write func(io.Writer) error) error {
	return a.writeOutput(path, func(w io.Writer) error {
		_, err := runUntilCanceled(ctx, func() (any, error) { return nil, write(w) })
		return err
	})
}

// printResult writes the notes to standard error, then a result to standard output as JSON or as its text.
func (a *app) printResult(result any, asJSON bool, text string, notes []string) error {
	a.printNotes(notes...)
	if asJSON {
		encoder := jsontext.NewEncoder(a.out, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
		return json.MarshalEncode(encoder, result, json.Deterministic(true))
	}
	_, err := io.WriteString(a.out, text)
	return err
}

func (a *app) printNotes(notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(a.log, "note:", present.ReplaceControlCharacters(note))
	}
}

// checkInterrupted returns the error, and so the exit status, of an interrupted run that has printed its result.
func checkInterrupted(isInterrupted bool) error {
	if isInterrupted {
		return context.Canceled
	}
	return nil
}

// addTableOutputFlag adds --output to a command that writes a table.
func addTableOutputFlag(cmd *cobra.Command, output *tableOutput) {
	*output = tableOutput{"-", tablewriter.CSV}
	cmd.Flags().VarP(parsedValue[tableOutput]{output, "FILE", func(path string) (tableOutput, error) {
		format, err := tablewriter.SelectFormat(path)
		return tableOutput{path, format}, err
	}}, "output", "o", "the .csv, .tsv, .csv.gz, .xlsx or .parquet file to write (default CSV on standard output)")
}

// tableOutput is the destination of a table.
type tableOutput struct {
	path   string
	format tablewriter.Format
}

func (a *app) writeTable(ctx context.Context, output tableOutput, source tablewriter.Source) error {
	return a.streamOutput(ctx, output.path, func(w io.Writer) error { return output.format.WriteTable(w, source) })
}
