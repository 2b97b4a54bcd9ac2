package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/molf-nn/molf/export"
	"github.com/molf-nn/molf/internal/atomicfile"
	"github.com/molf-nn/molf/internal/exportfile"
	"github.com/molf-nn/molf/internal/usage"
)

func (a *app) newExportCommand() *cobra.Command {
	var format export.Format
	var options export.Options
	var output string
	cmd := &cobra.Command{
		Use:   "export MODEL --to FORMAT -o FILE",
		Short: "Write a model as source code, ONNX, an Excel workbook or an FMU",
		Long: `Write a model as one C, Go, Python or MATLAB source file, as ONNX, as an Excel
workbook of formulas, or as an FMU for Simulink and Modelica tools.

Every export takes raw values and gives raw results: the scaling, the categories
and the imputation of missing values are inside it. A model with lags also gets a
step function that keeps its history.`,
		Example: `  molf export model.json --to onnx -o model.onnx
  molf export model.json --to c --float32 --name pump -o pump.c
  molf export model.json --to excel -o model.xlsx`,
		Args: requireArguments("a model"),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if format == "" {
				if format = export.FindFormat(filepath.Ext(output)); format == "" {
					return usage.Errorf("name the format with --to, one of %v", export.Formats())
				}
			}
			if format.IsBinary() && output == "-" && term.IsTerminal(int(os.Stdout.Fd())) {
				return usage.Errorf("the format %s is not text; name a file with -o", format)
			}
			if err := checkFiles(paths, outputFile{output, kindOther}); err != nil {
				return err
			}
			model, err := loadModel(cmd.Context(), paths[0])
			if err != nil {
				return err
			}
			notes, err := exportfile.WriteFiles(output, model, format, options, func(path string, write atomicfile.WriteFunc) error {
				return a.streamOutput(cmd.Context(), path, write)
			})
			a.printNotes(notes...)
			return err
		},
	}
	addChoiceFlag(cmd, &format, "to", export.Formats(), "%s (default from the output's extension)")
	cmd.Flags().StringVarP(&output, "output", "o", "-", "the `FILE` to write; - is standard output")
	cmd.Flags().BoolVar(&options.Float32, "float32", false, "compute in single precision, if that costs little accuracy")
	cmd.Flags().StringVar(&options.Name, "name", "", "the `NAME` of the Go package, the MATLAB function or the FMU, or the prefix in C (default model, or for MATLAB and an FMU the file's name)")
	cmd.Flags().BoolVar(&options.Step, "step", false, "for ONNX, write the step function of a model with lags")
	cmd.Flags().BoolVar(&options.TextBooleans, "text-booleans", false, "for ONNX, take true-or-false inputs as text")
	cmd.Flags().BoolVar(&options.ExactText, "exact-text", false, "for ONNX, match categories only as spelled in training, with opset 17")
	addParsedFlag(cmd, &options.Rows, "rows", "N", newIntParser(1), "for Excel, the number of rows of formulas (default 500, or fewer for a large model)")
	return cmd
}
