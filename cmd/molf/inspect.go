package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/present"
	"github.com/molf-nn/molf/internal/usage"
)

type inspectFlags struct {
	columnFlags
	json bool
}

// inspectResult describes a table or a model.
type inspectResult struct {
	Type     string         `json:"type"` // "table" or "model"
	Rows     int            `json:"rows,omitzero"`
	Inputs   []string       `json:"inputs,omitempty"`
	Targets  []string       `json:"targets,omitempty"`
	Networks []molf.Network `json:"networks,omitempty"`
	Columns  []molf.Column  `json:"columns"`
	Notes    []string       `json:"notes,omitempty"`
}

func (a *app) newInspectCommand() *cobra.Command {
	var in inspectFlags
	cmd := &cobra.Command{
		Use:   "inspect TABLE...|MODEL",
		Short: "Show how a table would be read, or what a model expects",
		Example: `  molf inspect runs.csv
  molf inspect runs.csv --target yield --na -200
  molf inspect model.json --json`,
		Args: requireArguments("a table or a model..."),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := checkFiles(paths, standardOutput); err != nil {
				return err
			}
			model, err := in.tryLoadModel(cmd.Context(), paths[0])
			switch {
			case errors.Is(err, molf.ErrNotModel):
				return a.inspectTable(cmd.Context(), &in, paths)
			case err != nil:
				return err
			case len(paths) > 1 || cmd.Flags().NFlag() > 1 || cmd.Flags().NFlag() == 1 && !cmd.Flags().Changed("json"):
				return usage.Errorf("%s is a model, so inspect takes no other file and no option but --json", getDisplayName(paths[0]))
			}
			return a.inspectModel(model, in.json)
		},
	}
	cmd.Flags().BoolVar(&in.json, "json", false, "print the result as JSON")
	in.addColumnFlags(cmd)
	in.addReadFlags(cmd)
	return cmd
}

// tryLoadModel loads a model. Any other input remains readable as a table.
func (in *inspectFlags) tryLoadModel(ctx context.Context, path string) (*molf.Model, error) {
	if path == "-" {
		var consumed bytes.Buffer
		in.table.Stdin = io.MultiReader(&consumed, os.Stdin)
		return runUntilCanceled(ctx, func() (*molf.Model, error) { return molf.ReadModel(io.TeeReader(os.Stdin, &consumed)) })
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, molf.ErrNotModel // a pipe cannot be read twice
	}
	return loadModel(ctx, path)
}

func (a *app) inspectTable(ctx context.Context, in *inspectFlags, paths []string) error {
	if err := in.loadDataset(ctx, paths); err != nil {
		return err
	}
	t := in.dataset.Table
	defer t.Close()
	columns, err := molf.Inspect(ctx, in.dataset, in.options)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("%s, %s\n\n%v", present.FormatCount(t.Rows(), "row"), present.FormatCount(len(t.Columns()), "column"), present.BuildColumnTable(columns))
	return a.printResult(inspectResult{Type: "table", Rows: t.Rows(), Targets: in.dataset.Targets, Columns: columns, Notes: t.Notes()}, in.json, text, t.Notes())
}

func (a *app) inspectModel(model *molf.Model, asJSON bool) error {
	result := inspectResult{Type: "model", Inputs: model.Inputs(), Targets: model.Targets(), Networks: model.Networks(), Columns: model.Columns()}
	lines := []present.SummaryLine{{Label: "Model", Text: present.FormatNetworks(result.Networks)}}
	return a.printResult(result, asJSON, formatSummaryLines(lines)+"\n"+present.BuildColumnTable(result.Columns).String(), nil)
}
