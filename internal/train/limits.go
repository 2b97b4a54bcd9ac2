package train

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
)

// BuildShape returns the shape with the given hidden layers under an encoding.
func (s *Session) BuildShape(e encode.Encoding, hidden []int) network.Shape {
	inputCount, outputCount := s.Data.GetDimensions(e)
	return network.Shape{Inputs: inputCount, Hidden: hidden, Outputs: outputCount, Activation: cmp.Or(s.Activation, network.Tanh)}
}

// limitUnitCount returns unitCount for one hidden layer, or as many units as MaxWeights allows.
func (s *Session) limitUnitCount(unitCount int) int {
	if s.MaxWeights == 0 {
		return unitCount
	}
	linear := s.BuildShape(encode.Linear, nil)
	return max(min(unitCount, (s.MaxWeights-linear.CountWeights())/(linear.Inputs+1+linear.Outputs)), 0)
}

// getMethodMemory returns the bytes that a method may use where it has a choice.
func (s *Session) getMethodMemory() int64 { return s.Memory / 2 }

// ReserveMemory refuses a network that exceeds MaxWeights or Memory, and otherwise keeps memory free for its training.
func (s *Session) ReserveMemory(shape network.Shape, hasMissingTargets bool) error {
	if s.MaxWeights > 0 && shape.CountWeights() > s.MaxWeights {
		return fmt.Errorf("a %s network has %d weights, but max-weights is %d", formatLayout(shape), shape.CountWeights(), s.MaxWeights)
	}
	info := s.estimateInfo(shape, hasMissingTargets)
	estimateMemory := func(m methodEntry) int64 { return m.newMethod(0).EstimateMemory(info, shape, s.Threads) }
	required := estimateMemory(s.getMethod())
	if required <= s.Memory {
		s.reservedBytes = max(required, s.getMethodMemory())
		s.bytesPerJob = max(s.bytesPerJob, s.getMethod().newMethod(0).EstimateMemory(info, shape, 1), min(method.EstimateMaxSystemBytes(info, shape), s.getMethodMemory()))
		return nil
	}
	advice := "use fewer hidden units or allow more memory"
	for _, m := range methods[1:] {
		if bytes := estimateMemory(m); bytes <= s.Memory {
			advice = fmt.Sprintf("the method %s needs %s and would fit", m.name, humanize.IBytes(uint64(bytes)))
			break
		}
	}
	return fmt.Errorf("%s on a %s network (%d weights) needs %s of memory, but the limit is %s; %s", s.getMethod().name,
		formatLayout(shape), shape.CountWeights(), humanize.IBytes(uint64(required)), humanize.IBytes(uint64(s.Memory)), advice)
}

// estimateInfo describes the rows of a fold before they are loaded.
func (s *Session) estimateInfo(shape network.Shape, hasMissingTargets bool) evaluator.Info {
	return evaluator.Info{
		Inputs: shape.Inputs, Outputs: shape.Outputs, IsClassification: s.IsClassification, HasMissingTargets: hasMissingTargets,
		SegmentCount: linalg.CeilDiv(s.CountRows(split.AllPartitions), evaluator.SegmentRows),
	}
}

// CheckEnsembleMemory refuses an ensemble whose networks cannot be kept and run together within Memory.
func (s *Session) CheckEnsembleMemory(shape network.Shape, networkCount int) error {
	const (
		copyCount     = 8   // of each weight: in the run, its prior, the model, its programs and its file
		valuesPerUnit = 400 // activations in the blocks of two predicting threads
	)
	required := 8 * int64(networkCount) * int64(copyCount*shape.CountWeights()+valuesPerUnit*slices.Max(append([]int{0}, shape.Hidden...)))
	if required <= s.Memory {
		return nil
	}
	return fmt.Errorf("%d networks of shape %s need %s of memory, but the limit is %s; use fewer hidden units, plain training or more memory",
		networkCount, formatLayout(shape), humanize.IBytes(uint64(required)), humanize.IBytes(uint64(s.Memory)))
}

// fitsNormalEquations reports whether the Gram matrices of the output layer fit in memory. It
// assumes a fixed number of threads, so that the real one cannot change the model.
func (s *Session) fitsNormalEquations(info evaluator.Info, shape network.Shape) bool {
	const copyCount = 7 // each thread's sums, the total, and two factors
	request := &evaluator.Request{Net: &network.Net{Shape: shape}, NormalEquations: true}
	return shape.GetBasisSize() <= evaluator.BlockRows || copyCount*info.CountSumsBytes(request) <= s.Memory
}

// avoidOversizedSolve makes a job first-order if its output layer's normal equations do not fit in memory.
// ReserveMemory has already refused the methods that cannot do without them.
func (s *Session) avoidOversizedSolve(j *job) {
	if s.IsClassification || s.fitsNormalEquations(j.training.Info, j.start.Shape) {
		return
	}
	if j.solvesOutputs = false; s.IsAutoMethod() {
		j.method, j.maxStallIterations = new(method.LBFGS), j.maxStallIterations*method.LBFGSStepsPerNewtonStep
	}
}

// formatLayout writes a shape as 256-25-2.
func formatLayout(s network.Shape) string {
	return strings.ReplaceAll(network.FormatLayers(slices.Concat([]int{s.Inputs}, s.Hidden, []int{s.Outputs})), ",", "-")
}
