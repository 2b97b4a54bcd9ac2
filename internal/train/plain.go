package train

import (
	"cmp"
	"fmt"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
)

const (
	// separableDecay keeps a linear classifier finite if its classes are separable.
	separableDecay = 1e-5
	// sizingIterations is the training length of the oversized network that pruning reduces.
	sizingIterations = 40
)

// FitPlain minimises E: with one new network, or with each of Init.
func (s *Session) FitPlain() (*Result, error) {
	if s.Init != nil {
		return s.continuePlain()
	}
	result := &Result{Encoding: encode.Linear}
	shape := s.BuildShape(encode.Linear, s.Hidden)
	if s.Hidden == nil {
		unitCount, err := s.chooseUnitCount()
		if err != nil {
			return nil, err
		}
		shape.Hidden = []int{unitCount}
		result.Choices = []string{fmt.Sprintf("%d hidden units, by pruning", unitCount)}
	}
	fold, err := s.loadPlainFold(shape, encode.Linear, s.Validation)
	if err != nil {
		return nil, err
	}
	if err := s.applyFullWhitening(fold); err != nil {
		return nil, err
	}
	run, err := s.runJob(s.newPlainJob(newRandomNet(shape, s.Seed, 0), fold, false), s.Pool)
	if err != nil {
		return nil, err
	}
	result.Nets, result.History, result.Stop = []*network.Net{fold.Unwhiten(run.Best)}, run.History, run.Stop
	return result, nil
}

func (s *Session) continuePlain() (*Result, error) {
	result := &Result{Encoding: s.InitEncoding, Weights: s.Init.Weights}
	fold, err := s.loadPlainFold(s.Init.Nets[0].Shape, s.InitEncoding, s.Validation)
	if err != nil {
		return nil, err
	}
	for i, net := range s.Init.Nets {
		run, err := s.runJob(s.newPlainJob(net, fold, true), s.Pool)
		if err != nil {
			return nil, err
		}
		if result.Nets = append(result.Nets, run.Best); i == 0 {
			result.History, result.Stop = run.History, run.Stop
		}
	}
	return result, nil
}

// FitLookupTable interpolates the rows: by a linear model if one is exact, and else with a unit for every two rows.
func (s *Session) FitLookupTable() (*Result, error) {
	const exactError = 1e-12
	s.Plain, s.Goal = true, max(s.Goal, exactError)
	if s.Hidden == nil {
		s.Hidden = []int{}
		linear, err := s.FitPlain()
		unitCount := s.limitUnitCount(s.CountRows(split.AllPartitions)/2 + 2)
		if err != nil || linear.Stop == StopGoal || unitCount == 0 {
			return linear, err
		}
		s.Hidden = []int{unitCount}
	}
	return s.FitPlain()
}

// loadPlainFold loads unwhitened rows for a plain run, if the shape fits in memory.
func (s *Session) loadPlainFold(shape network.Shape, e encode.Encoding, validation split.PartitionMask) (fold *Fold, err error) {
	if err := s.ReserveMemory(shape, false); err != nil {
		return nil, err
	}
	fold = &Fold{ValidationPartitions: validation}
	if fold.training, err = s.loadRows(selection{Encoding: e, Partitions: split.AllPartitions &^ validation}, nil); err != nil {
		return nil, err
	}
	if fold.training.RowCount == 0 {
		return nil, errNoRows
	}
	if err := s.ReserveMemory(shape, fold.training.HasMissingTargets); err != nil || validation == 0 {
		return fold, err
	}
	if fold.validation, err = s.loadRows(selection{Encoding: e, Partitions: validation}, nil); err == nil && fold.validation.RowCount == 0 {
		fold.validation = nil
	}
	return fold, err
}

func (s *Session) newPlainJob(start *network.Net, fold *Fold, isWarmStart bool) job {
	entry := s.getMethod()
	j := job{
		name: formatRunName(start.Shape), method: entry.newMethod(s.Seed), start: start,
		training: fold.training, validation: fold.validation, maxIterations: s.getIterationLimit(entry.defaultIterations),
	}
	switch {
	case start.GetDepth() == 0 || s.OutputOnly:
		if j.prior, j.maxIterations = method.NewUniformPrior(start.Shape, 0), 0; s.IsClassification {
			j.prior = method.NewUniformPrior(start.Shape, separableDecay)
		}
		s.restrictToOutputLayer(&j)
	case isWarmStart && s.IsAutoMethod():
		j.method = method.NewWarmStartProjected()
	case isWarmStart:
	case s.IsAutoMethod():
		j.method = method.NewPlainProjected()
		initLowGain(start)
	default:
		j.solvesOutputs = true
	}
	s.avoidOversizedSolve(&j)
	return j
}

// chooseUnitCount trains an oversized network, and returns the number of its units with the
// lowest validation error. Pruning is least squares, so a classifier gets half the units.
func (s *Session) chooseUnitCount() (int, error) {
	shape := s.BuildShape(encode.Linear, nil)
	unitCount := max(s.limitUnitCount(2*ChooseDefaultUnitCount(shape.Inputs, shape.Outputs, s.CountRows(split.AllPartitions))), 1)
	shape.Hidden = []int{unitCount}
	fold, err := s.loadPlainFold(shape, encode.Linear, cmp.Or(s.Validation, s.SelectLastPartitions(split.AllPartitions, 0.2)))
	if err != nil {
		return 0, err
	}
	defer s.releaseRows(fold.training, fold.validation)
	if err := s.applyFullWhitening(fold); err != nil || fold.validation == nil || s.IsClassification {
		return (unitCount + 1) / 2, err
	}
	j := s.newPlainJob(newRandomNet(shape, s.Seed, 0), fold, false)
	j.name, j.maxIterations, j.maxStallIterations = sizingRunName, sizingIterations, sizingIterations/4
	run, err := s.runJob(j, s.Pool)
	if err != nil {
		return 0, err
	}
	return s.CountUsefulUnits(run.Best, fold, 0)
}
