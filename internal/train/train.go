// Package train runs the one training loop on folds of encoded rows. Package search decides what to train.
package train

import (
	"math/bits"
	"time"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/split"
)

// Data supplies encoded rows.
type Data interface {
	// GetDimensions returns the network's input and output counts under an encoding.
	GetDimensions(e encode.Encoding) (inputCount, outputCount int)
	// CountRows returns an upper bound on the rows that this rank holds.
	CountRows() int
	// VisitBatches calls add with the selected rows. Keys are hashes of the raw rows, weights
	// are positive, classes are one-hot, and each row has at least one target.
	VisitBatches(e encode.Encoding, subset split.Subset, add func(evaluator.Batch)) error
	// DecodeOutputs converts values of one numeric output in place to the target's own units,
	// centred and scaled identically for every encoding.
	DecodeOutputs(e encode.Encoding, output int, values []float64)
}

// Problem is a supervised learning problem.
type Problem struct {
	Data Data
	// Schema describes the columns under encode.Clipped. If it is nil, no transforms are fitted.
	Schema *encode.Schema
	// Schemas holds the schema of each encoding. If it is nil, no embeddings are trained, and a blend has one encoding.
	Schemas encode.Schemas
	// IsClassification selects logit outputs and the cross-entropy loss.
	IsClassification bool
	// IsOrdered means that the partitions are consecutive in time, so only the last ones may validate.
	IsOrdered bool
	// IsExhaustive means that the rows are an exact lookup table of every possible input, so none may be held out.
	IsExhaustive bool
	// CoversInitialRanges means that the rows of a warm start span the inputs that Config.Init was trained on.
	CoversInitialRanges bool
	// HasJointOutputs means that the outputs are coefficients of one vector, so only their total error matters.
	HasJointOutputs bool
	// Knowledge, if not nil, restricts the search to the families that use it.
	Knowledge *Knowledge
	// PartitionRowCounts counts the distinct rows of each partition, approximately for a large table.
	// Plain training of a given shape does not read it.
	PartitionRowCounts [split.PartitionCount]int
	// Peers, if not nil, are the ranks that share the rows. Rank 0 trains, the others
	// compute sums for it, and all return the same result.
	Peers cluster.Comm
}

// CountRows returns the number of distinct rows in the partitions.
func (p *Problem) CountRows(partitions split.PartitionMask) (rowCount int) {
	for ; partitions != 0; partitions &= partitions - 1 {
		rowCount += p.PartitionRowCounts[bits.TrailingZeros16(uint16(partitions))]
	}
	return rowCount
}

// SelectLastPartitions returns the last of the available partitions that hold about a fraction
// of all rows. It leaves some rows for training, so it returns 0 if one partition has them all.
func (p *Problem) SelectLastPartitions(available split.PartitionMask, fraction float64) (selected split.PartitionMask) {
	total := p.CountRows(split.AllPartitions)
	for i := split.PartitionCount - 1; i >= 0 && float64(p.CountRows(selected)) < 0.75*fraction*float64(total); i-- {
		if p.CountRows(available&(1<<i)) > 0 && p.CountRows(selected|1<<i) < total {
			selected |= 1 << i
		}
	}
	return selected
}

// Config holds the options of training. Its zero value is the automatic fit.
type Config struct {
	Method     string              // "" is "auto"
	Hidden     []int               // nil selects the size; empty is a linear model
	Activation network.Activation  // "" selects it
	Plain      bool                // minimise E alone, with one network
	Validation split.PartitionMask // with Plain: partitions that only select the best iteration
	Decay      *float64            // a fixed weight decay; nil sets it from the evidence
	MaxWeights int                 // a limit on the weights of all networks together
	Effort     float64             // multiplies the search's budget of counted work; 0 is 1

	Iterations int           // a limit on each network's iterations; 0 is the method's default
	Goal       float64       // stop at this training error
	Time       time.Duration // stop after this duration

	Seed    uint64
	Threads int            // at least 1
	Pool    *parallel.Pool // an existing pool of Threads threads, or nil
	Memory  int64          // bytes for rows and matrices, positive; further rows spill to disk
	// Backend computes the sums. Nil, or a cluster, uses the CPU.
	Backend evaluator.Backend

	Init         *network.Ensemble // warm start from these networks,
	InitEncoding encode.Encoding   // which read this encoding,
	OutputOnly   bool              // and refit only their output layers

	Progress func(Progress) // called after each iteration, never concurrently

	Save   func(state []byte) error // called periodically, and on stopping, with the whole state
	Resume []byte                   // a state that Save received
	// RunPrefix separates the stored runs of sessions that share a state but not their rows.
	RunPrefix string
}

// Progress reports one iteration.
type Progress struct {
	Stage string // the network in training, such as "30 tanh units"
	Iteration
}

// Iteration records one step. Multiplies and Seconds are cumulative.
type Iteration struct {
	Error      float64 // E on the training rows in encoded units, or the cross-entropy
	Multiplies float64
	Seconds    float64
	Groups     int // learning factors for each unit, if the method adapts them
}

// Stop is the reason that training ended.
type Stop string

// The stop reasons.
const (
	StopIterations  Stop = "iterations"
	StopGoal        Stop = "goal"
	StopTime        Stop = "time"
	StopConverged   Stop = "converged"
	StopSaturated   Stop = "saturated"
	StopValidation  Stop = "validation"
	StopBudget      Stop = "budget"
	StopInterrupted Stop = "interrupted"
)

// IsRequested reports whether the time limit or a cancellation ended training, and not its own progress.
func (s Stop) IsRequested() bool { return s == StopTime || s == StopInterrupted }

// Result is a trained model.
type Result struct {
	network.Ensemble
	Encoding encode.Encoding
	// Scalings, if not nil, modifies the encoding's schema.
	Scalings *encode.Scalings
	// Posteriors, if not nil, has an element for each output, which refers to the network of that index.
	Posteriors []network.Posterior
	FoldModels []FoldModel // empty if no rows were held out
	History    []Iteration
	Stop       Stop
	Choices    []string // the search's decisions, as short phrases for the summary
}

// FoldModel represents the model on partitions that it did not train on.
// The ValidationPartitions of a result's fold models are disjoint.
type FoldModel struct {
	ValidationPartitions split.PartitionMask
	network.Ensemble
}
