package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/fit"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// columnFlags holds the options that assign the roles of columns.
type columnFlags struct {
	readFlags
	dataset                molf.Dataset
	options                molf.Options
	targets, ignore        listValue
	increasing, decreasing listValue
}

func (r *columnFlags) addColumnFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	addFlagSection(cmd, "Columns (any other column is an input)", func() {
		flags.VarP(&r.targets, "target", "t", "the columns to predict, or patterns such as 'y*'")
		flags.Var(&r.ignore, "ignore", "columns to exclude, or patterns")
		addChoiceFlag(cmd, &r.options.Task, "task", []molf.Task{molf.TaskAuto, molf.TaskRegress, molf.TaskClassify}, "%s; auto takes text targets as classes")
		flags.StringVar(&r.dataset.Weight, "weight", "", "a `COLUMN` of row weights: 2 equals a repeated row")
		flags.StringVar(&r.dataset.Group, "group", "", "a `COLUMN` whose rows stay together in splits")
		flags.BoolVar(&r.dataset.Ordered, "ordered", false, "rows are in time order, so test only on later ones")
		flags.BoolVar(&r.dataset.Slopes, "slopes", false, "fit columns named TARGET_slope_INPUT as derivatives")
		flags.Var(&r.increasing, "increasing", "inputs that the targets never decrease in")
		flags.Var(&r.decreasing, "decreasing", "inputs that the targets never increase in")
		flags.Func("lags", "a `LIST` of past values to use as inputs, such as temp=1:3,heater=0:2, or auto", func(text string) error {
			if text == "auto" {
				r.dataset.AutoLags = true
				return nil
			}
			lags, err := parseLags(text)
			r.dataset.Lags = append(r.dataset.Lags, lags...)
			return err
		})
	})
}

// loadDataset reads the files into r.dataset, whose table the caller must close.
func (r *columnFlags) loadDataset(ctx context.Context, paths []string) error {
	r.options.Threads, r.options.Memory = r.table.Threads, r.memory
	var known []table.Reading
	if r.options.Init != nil {
		known = r.options.Init.Readings()
	} else {
		// The targets' names help the reader to find the header.
		for _, name := range r.targets.splitItems() {
			known = append(known, table.Reading{Name: name})
		}
	}
	r.table.Labels = []string{r.dataset.Group}
	if r.options.Task == molf.TaskClassify {
		r.table.Labels = append(r.table.Labels, r.targets.splitItems()...)
	}
	t, err := r.readTable(ctx, paths, known)
	if err != nil {
		return err
	}
	r.dataset.Table, r.dataset.Targets, r.dataset.Ignore = t, r.targets.resolveColumns(t), r.ignore.resolveColumns(t)
	r.dataset.Increasing, r.dataset.Decreasing = r.increasing.resolveColumns(t), r.decreasing.resolveColumns(t)
	switch {
	case len(r.dataset.Targets) > 0:
	case r.options.Init != nil:
		r.dataset.Targets = r.options.Init.Targets()
	default:
		r.dataset.Targets = t.Outputs()
	}
	return nil
}

// trainFlags holds the options of fit, cv and compare.
type trainFlags struct {
	columnFlags
	json bool
}

// addTrainingFlags adds the shared options. addCommandFlags adds those of one command.
func (t *trainFlags) addTrainingFlags(cmd *cobra.Command, addCommandFlags func()) {
	flags, o := cmd.Flags(), &t.options
	flags.BoolVar(&t.json, "json", false, "print the result as JSON")
	t.addColumnFlags(cmd)
	addFlagSection(cmd, "Training (each is selected automatically unless given)", func() {
		addCommandFlags()
		addParsedFlag(cmd, &o.Hidden, "hidden", "UNITS", parseHidden, "hidden units: auto, 27, 20,10 for two layers, or 0 for a linear model")
		var activations []string
		for _, activation := range network.ListActivations() {
			activations = append(activations, string(activation))
		}
		addChoiceFlag(cmd, &o.Activation, "activation", activations, "%s")
		flags.BoolVar(&o.Plain, "plain", false, "minimise the training error alone: one network, no penalty, no rows held out")
		addParsedFlag(cmd, &o.Decay, "decay", "X", func(text string) (*float64, error) {
			decay, err := parseNonNegative(text)
			return &decay, err
		}, "a fixed weight decay")
		addParsedFlag(cmd, &o.MaxWeights, "max-weights", "N", newIntParser(1), "the maximum number of weights in the model")
		addParsedFlag(cmd, &o.Effort, "effort", "X", func(text string) (float64, error) {
			if effort, err := parseNonNegative(text); err == nil && effort > 0 {
				return effort, nil
			}
			return 0, errors.New("expected a number above 0")
		}, "multiply the automatic fit's budget of work (default 1)")
		addParsedFlag(cmd, &o.Iterations, "iterations", "N", newIntParser(1), "stop after this many iterations")
		addParsedFlag(cmd, &o.Goal, "goal", "X", parseNonNegative, "stop at this training error E")
		addParsedFlag(cmd, &o.Time, "time", "TIME", parseDuration, "stop after this long, such as 30s or 5m")
		flags.Uint64Var(&o.Seed, "seed", 0, "the same `N` gives the same result (default 0)")
	})
	t.addReadFlags(cmd)
}

func (t *trainFlags) addMethodFlag(cmd *cobra.Command) {
	addChoiceFlag(cmd, &t.options.Method, "method", molf.Methods(), "%s")
}

func addHorizonFlag(cmd *cobra.Command, o *molf.Options) {
	addParsedFlag(cmd, &o.Horizon, "horizon", "N", newIntParser(1), "with lags, the steps in each free run that is scored (default 100)")
}

// runTraining reads the table, and shows progress while train runs. jobNoun is
// the progress label of one fit. It returns the reader's notes.
func (a *app) runTraining(ctx context.Context, t *trainFlags, paths []string, jobNoun string, train func() error) ([]string, error) {
	if err := t.options.Validate(); err != nil {
		return nil, err
	}
	start := time.Now()
	deferFirstCollection(t.memory)
	progress := a.startProgress(jobNoun)
	defer progress.stop()
	if err := fit.RunPreparation(ctx, t.options.Time, "reading the table", func(ctx context.Context) error { return t.loadDataset(ctx, paths) }); err != nil {
		return nil, err
	}
	defer t.dataset.Table.Close()
	if len(t.dataset.Targets) == 0 {
		names := t.dataset.Table.Names()
		return nil, usage.Errorf("name the columns to predict with --target; the table's last columns are %q", names[max(0, len(names)-12):])
	}
	if t.options.Time > 0 { // reading counts
		t.options.Time = max(t.options.Time-time.Since(start), time.Nanosecond)
	}
	progress.setPhase("preparing")
	t.options.Progress = progress.setProgress
	return slices.Clone(t.dataset.Table.Notes()), cmp.Or(train(), t.checkWorkerDone())
}
