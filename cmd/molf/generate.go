package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf/internal/generate"
	"github.com/molf-nn/molf/internal/usage"
)

func (a *app) newGenerateCommand() *cobra.Command {
	problems := generate.ListProblems()
	var names []string
	var description strings.Builder
	description.WriteString("Write a test problem as a table.\n")
	for _, p := range problems {
		names = append(names, p.Name)
		fmt.Fprintf(&description, "\n  %-15s %s (--target %s)", p.Name, p.Description, strings.Join(p.Targets, ","))
	}
	rowCount, seed := 2000, uint64(0)
	var output tableOutput
	cmd := &cobra.Command{
		Use:   "generate " + strings.Join(names, "|"),
		Short: "Write a test problem as a table",
		Long:  description.String(),
		Example: `  molf generate lorenz --rows 5000 -o lorenz.csv
  molf generate matrix-inverse | molf fit - --target inv11,inv12,inv21,inv22 -o model.json`,
		ValidArgs: names,
		Args:      requireArguments("one of " + strings.Join(names, ", ")),
		RunE: func(cmd *cobra.Command, args []string) error {
			i := slices.Index(names, strings.ToLower(args[0]))
			if i < 0 {
				return usage.Errorf("unknown problem %q; expected one of %s", args[0], strings.Join(names, ", "))
			}
			if err := checkFiles(nil, outputFile{output.path, kindOther}); err != nil {
				return err
			}
			return a.writeTable(cmd.Context(), output, problems[i].NewSource(rowCount, seed))
		},
	}
	addParsedFlag(cmd, &rowCount, "rows", "N", newIntParser(1), "the number of rows (default 2000)")
	cmd.Flags().Uint64Var(&seed, "seed", 0, "the same `N` gives the same rows (default 0)")
	addTableOutputFlag(cmd, &output)
	return cmd
}
