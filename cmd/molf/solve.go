package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/tablewriter"
)

type solveFlags struct {
	rangeFlags
	options                              molf.SolveOptions
	minimize, maximize, equal, subjectTo listValue
	output                               tableOutput
}

func (a *app) newSolveCommand() *cobra.Command {
	var f solveFlags
	cmd := &cobra.Command{
		Use:   "solve MODEL",
		Short: "Find the inputs that minimise, maximise or give a target",
		Long: `Find the inputs that minimise or maximise a model's target, or that give it a value.

The result has the inputs, the predictions, their intervals and a status, best first.
Two objectives give the Pareto front, and --equal alone every distinct solution.
An objective or a constraint names a target, a numeric input or prob_CLASS.
Inputs stay inside their training range unless --range says otherwise. If no point
satisfies the constraints, the nearest one is written, and the exit status is 1.`,
		Example: `  molf solve model.json --maximize yield --fix alloy=steel --range temp=300:350
  molf solve model.json --minimize mass --subject-to 'stress<=200'
  molf solve model.json --minimize mass,stress -o front.xlsx
  molf solve model.json --equal lift=0.8`,
		Args: requireArguments("a model"),
		RunE: func(cmd *cobra.Command, paths []string) error { return a.runSolve(cmd.Context(), &f, paths) },
	}
	flags := cmd.Flags()
	flags.Var(&f.minimize, "minimize", "objectives to minimise")
	flags.Var(&f.maximize, "maximize", "objectives to maximise")
	flags.Var(&f.equal, "equal", "required values, such as y=-0.5")
	flags.Var(&f.subjectTo, "subject-to", "constraints, such as 'stress<=200'")
	addParsedFlag(cmd, &f.options.MaxSolutions, "solutions", "N", newIntParser(1), "the most rows (default 5 optima, 25 points of a front, 20 of a continuum)")
	addParsedFlag(cmd, &f.options.Starts, "starts", "N", newIntParser(1), "the number of local searches (default 64, or 256 without an objective; fewer for a large model)")
	addParsedFlag(cmd, &f.options.Interval, "interval", "FRACTION", parseFraction, "the coverage of NAME_low and NAME_high (default 0.9)")
	flags.Uint64Var(&f.options.Seed, "seed", 0, "the same `N` gives the same rows (default 0)")
	addParsedFlag(cmd, &f.options.Threads, "threads", "N", newIntParser(0), "threads to use (default all cores)")
	addTableOutputFlag(cmd, &f.output)
	f.addRangeFlags(cmd)
	return cmd
}

func (a *app) runSolve(ctx context.Context, f *solveFlags, paths []string) error {
	if err := checkFiles(paths, outputFile{f.output.path, kindOther}); err != nil {
		return err
	}
	model, err := loadModel(ctx, paths[0])
	if err != nil {
		return err
	}
	names := slices.Concat(model.Outputs(), model.Inputs())
	f.options.Minimize, f.options.Maximize = f.minimize.resolveNames(names), f.maximize.resolveNames(names)
	equalities, equalError := parseConstraints("equal", f.equal)
	inequalities, subjectToError := parseConstraints("subject-to", f.subjectTo)
	f.options.Constraints = append(equalities, inequalities...)
	f.options.Ranges, err = f.parseRanges(model.Inputs())
	if err := errors.Join(equalError, subjectToError, err); err != nil {
		return err
	}
	solutions, err := model.Solve(ctx, f.options)
	if err != nil {
		return err
	}
	if err := new(readFlags).checkReplacedTable(f.output.path, model, solutions.Inputs, "status"); err != nil {
		return err
	}
	source, err := buildSolutionSource(model, solutions)
	if err != nil {
		return err
	}
	if err := a.writeTable(ctx, f.output, source); err != nil {
		return err
	}
	if a.printNotes(solutions.Notes...); !solutions.Feasible {
		return errors.New("the problem is infeasible: no point was found that satisfies the constraints, and the row is the nearest one")
	}
	return nil
}

// buildSolutionSource returns the inputs, and then the columns of predict.
func buildSolutionSource(model *molf.Model, solutions *molf.Solutions) (source tablewriter.Source, _ error) {
	columns, batch, err := convertTable(solutions.Inputs, model.Readings())
	if err != nil {
		return source, err
	}
	var p predictFlags
	if solutions.Low != nil {
		p.options.Interval = 1 // any level adds the columns
	}
	predictionColumns, getters := p.buildColumns(model, nil)
	for _, getCells := range getters {
		cells, err := getCells(predictedBatch{Predictions: solutions.Predictions})
		if err != nil {
			return source, err
		}
		batch = append(batch, cells)
	}
	if statuses := batch[len(batch)-1].Texts; !solutions.Feasible {
		statuses[0] = strings.TrimSuffix("infeasible+"+statuses[0], "+ok")
	}
	return newBatchSource(append(columns, predictionColumns...), batch), nil
}
