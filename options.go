package molf

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/molf-nn/molf/internal/fit"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/spool"
	"github.com/molf-nn/molf/internal/train"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// Task selects regression or classification.
type Task string

// The tasks. The empty Task is TaskAuto.
const (
	TaskAuto     Task = "auto"     // a text or true/false target has classes; numbers are regressed
	TaskRegress  Task = "regress"  // predict numbers
	TaskClassify Task = "classify" // predict a label and each class's probability
)

// Options configures training. The zero value selects everything automatically.
// An option that does not apply to the chosen method is an error, never ignored.
type Options struct {
	// Method is one of [Methods]. Empty means "auto".
	Method string
	// Hidden is the number of units in each hidden layer. Nil chooses the size.
	Hidden []int
	// Activation is "tanh", "logistic" or "relu". Empty chooses it.
	Activation string
	// Task selects regression or classification.
	Task Task
	// Plain minimizes the training error and nothing else: one network, targets
	// in their own units, no penalty left in the result, no rows held out.
	Plain bool
	// Decay fixes the weight decay. Nil sets it from the evidence.
	Decay *float64
	// MaxWeights caps the weights of all the model's networks together.
	MaxWeights int
	// Effort multiplies the budget of counted work of the automatic fit. Zero is 1.
	Effort float64

	// Iterations caps each network's iterations. Zero is the method's default.
	Iterations int
	// Goal stops training once [Summary.TrainMSE] is no more than this. For
	// classes it is a cross-entropy.
	Goal float64
	// Time stops training this long after the call starts. Several fits share it. A run that it stops is not repeatable.
	Time time.Duration

	// Seed determines the initial weights and the splits.
	Seed uint64
	// Threads is the number of threads. Zero uses every core.
	Threads int
	// Memory is the budget in bytes for the table and training together; rows
	// past it are streamed from a temporary file. Zero is [DefaultMemory]. Read
	// the table with a limit of [TableMemory] of it.
	Memory int64

	// Cluster makes the call a collective operation of all its ranks, which get the same result.
	// For [Fit] each holds a shard of the table, read with [table.Options.Cluster].
	// For [CrossValidate] and [Compare] each holds the whole table, and runs some of the fits.
	Cluster table.Cluster

	// Horizon is the length of the free runs that score a model with lags. Zero is 100.
	Horizon int

	// Thresholds sets the operating point at which [Evaluate] scores a classifier. See [PredictOptions.Thresholds].
	Thresholds map[string]float64

	// Init continues from a fitted model, keeping its encoding of the columns.
	Init *Model
	// OutputOnly refits only the output layer of Init, in one solve.
	OutputOnly bool

	// Checkpoint names a file that the whole training state is saved to,
	// periodically and on stopping.
	Checkpoint string
	// Resume continues from Checkpoint, or starts a new fit if it does not exist.
	Resume bool

	// Progress is called after iterations, never concurrently.
	Progress func(Progress)
}

// Progress reports the state of training.
type Progress struct {
	// Job is the number of the current fit, from 1 to Jobs: a fold, a run, or 1 of 1.
	Job, Jobs int
	// Stage is what is being trained, such as "30 units".
	Stage string
	Iteration
}

// Methods lists the training methods.
func Methods() []string { return train.ListMethods() }

// DefaultMemory returns the default of [Options.Memory]: half of what the
// machine or its container allows.
func DefaultMemory() int64 { return spool.GetDefaultMemory() }

// TableMemory returns the part of a memory budget to read the table with. It is
// small, since training makes few passes over the table and many over its encoded copy.
func TableMemory(budget int64) int64 { return fit.GetTableMemory(budget) }

const maxThreadCount = 4096

var errEmptyModel = usage.Errorf("the model was neither fitted nor loaded")

// Validate reports an option that is out of range or does not apply, as an
// [ErrUsage]. The functions that take options call it themselves.
func (o Options) Validate() error {
	switch {
	case !slices.Contains([]Task{"", TaskAuto, TaskRegress, TaskClassify}, o.Task):
		return usage.Errorf("Task must be auto, regress or classify, got %q", o.Task)
	case o.Resume && o.Checkpoint == "":
		return usage.Errorf("Resume requires a checkpoint file, but Checkpoint is empty")
	case len(o.Thresholds) > 0:
		return usage.Errorf("Thresholds applies only to Evaluate, not to training")
	case o.Init != nil && o.Init.inner == nil:
		return errEmptyModel
	}
	if err := o.validateResources(); err != nil {
		return err
	}
	config := o.buildFitOptions().Training
	if err := config.Validate(); err != nil {
		return usage.Errorf("%w", err)
	}
	return nil
}

// validateResources validates the options that also apply without training.
func (o Options) validateResources() error {
	switch {
	case o.Threads < 0 || o.Threads > maxThreadCount:
		return usage.Errorf("Threads must be from 0 to %d, got %d", maxThreadCount, o.Threads)
	case o.Memory < 0:
		return usage.Errorf("Memory must be at least 0, got %d", o.Memory)
	case o.Horizon < 0:
		return usage.Errorf("Horizon must be at least 0, got %d", o.Horizon)
	}
	return nil
}

func (o Options) getThreadCount() int { return cmp.Or(o.Threads, runtime.GOMAXPROCS(0)) }

func (o Options) getMemory() int64 {
	if o.Memory == 0 {
		return DefaultMemory()
	}
	return o.Memory
}

func (o Options) buildFitOptions() fit.Options {
	options := fit.Options{
		Training: train.Config{
			Method: o.Method, Hidden: slices.Clone(o.Hidden), Activation: network.Activation(o.Activation),
			Plain: o.Plain, Decay: o.Decay, MaxWeights: o.MaxWeights, Effort: o.Effort,
			Iterations: o.Iterations, Goal: o.Goal, Time: o.Time,
			Seed: o.Seed, Threads: o.getThreadCount(), Memory: o.getMemory(), OutputOnly: o.OutputOnly,
		},
		Task: fit.Task(o.Task), Cluster: o.Cluster, Horizon: o.Horizon, CheckpointPath: o.Checkpoint, Resume: o.Resume,
	}
	if o.Init != nil {
		options.Init = o.Init.inner
		options.Training.Init, options.Training.InitEncoding = &options.Init.Ensemble, options.Init.Encoding
	}
	if o.Progress != nil {
		options.Progress = func(p fit.Progress) {
			o.Progress(Progress{Job: p.JobIndex + 1, Jobs: p.JobCount, Stage: p.Stage, Iteration: Iteration(p.Iteration)})
		}
	}
	return options
}
