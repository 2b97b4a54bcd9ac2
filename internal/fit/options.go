// Package fit runs the stages around training: it prepares a dataset, trains, calibrates and
// scores a model, and repeats that for cross-validation and for comparisons of methods.
package fit

import (
	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/train"
)

// Task selects regression or classification. Any other value infers it from the targets.
type Task string

// The explicit tasks. Checkpoints store these strings.
const (
	Regress  Task = "regress"
	Classify Task = "classify"
)

// Options are the validated options of a call, with Threads and Memory set.
type Options struct {
	// Training holds the user's training options. Its Goal is in the targets' units, and
	// its Memory covers the table too. buildConfig converts both for each job.
	Training train.Config
	Task     Task
	Cluster  cluster.Comm
	Horizon  int          // see score.ComputeForecastErrors
	Init     *model.Model // the model of a warm start

	CheckpointPath string
	Resume         bool

	Progress func(Progress)
}

// Progress reports one iteration of job JobIndex, counted from 0.
type Progress struct {
	JobIndex, JobCount int
	Stage              string
	Iteration          Iteration
}

// Iteration is a train.Iteration with its error in the targets' units.
type Iteration struct {
	TrainMSE, Multiplies, Seconds float64
	Groups                        int
}

// GetTableMemory returns the part of a memory budget that holds the table.
func GetTableMemory(budget int64) int64 { return max(budget/8, 1) }
