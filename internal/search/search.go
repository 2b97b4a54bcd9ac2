// Package search is the automatic fit: families propose candidates, which are trained on folds within
// one budget of counted work, and one rule on their validation losses selects the model. See docs/auto.md.
package search

import (
	"cmp"
	"context"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/train"
)

// exactError is a validation error that leaves nothing to improve.
const exactError = 1e-9

// Fit trains a model. If ctx ends, it returns the best model so far with train.StopInterrupted.
func Fit(ctx context.Context, problem train.Problem, config train.Config) (*train.Result, error) {
	return train.RunSession(ctx, problem, config, func(session *train.Session) (*train.Result, error) {
		switch {
		case problem.Knowledge != nil:
			return runSearch(session, constrainedFamilies)
		case config.Plain || config.Hidden != nil && len(config.Hidden) == 0:
			return session.FitPlain()
		case problem.IsExhaustive && config.Decay == nil && config.Init == nil:
			return session.FitLookupTable()
		case config.MaxWeights > 0:
			return runLimitedSearch(session)
		}
		return runSearch(session, families)
	})
}

// search is the state of one automatic fit.
type search struct {
	*Profile
	trials      []*Trial
	surrogate   *surrogate // nil unless surrogateFamily has fitted one
	selected    blend      // the networks of the result; empty if that is the surrogate
	spentWork   float64
	reachedGoal bool
	// wasContinued is true if the budget, and not noise, ended the selected trial.
	wasContinued bool
	splitCount   int // the searches on more targets that precede this one
}

func runSearch(session *train.Session, families []*Family) (*train.Result, error) {
	result, _, err := (&search{Profile: newProfile(session)}).run(families)
	return result, err
}

// run returns the model, and each of its targets' validation RMSE.
func (s *search) run(families []*Family) (*train.Result, []float64, error) {
	for _, family := range families {
		if err := s.runFamily(family); err != nil {
			return nil, nil, err
		}
	}
	if s.isSurrogateDecisive(nil) && s.selectsSurrogate(s.selectModel(s.trials)) {
		return s.buildSurrogateResult(), nil, nil
	}
	if err := s.confirmConstant(); err != nil {
		return nil, nil, err
	}
	selected, err := s.spendRemainingBudget()
	if err != nil {
		return nil, nil, err
	}
	if s.selectsSurrogate(selected) {
		return s.buildSurrogateResult(), nil, nil
	}
	s.selected = selected
	rmses, preciseTargets := selected.computeRMSEs(selected.validation), s.listPreciseTargets(selected)
	result, err := s.buildResult(selected)
	if err == nil && preciseTargets != nil {
		err = s.refitPreciseTargets(result, rmses, preciseTargets, families)
	}
	return result, rmses, err
}

// canTrain is false once a run has reached the goal, or a stop was requested.
func (s *search) canTrain() bool { return !s.reachedGoal && s.GetStopRequest() == "" }

// canStartTrial reports whether more training is allowed and could help.
func (s *search) canStartTrial() bool {
	return s.canTrain() && !slices.ContainsFunc(s.trials, func(t *Trial) bool { return t.Error < exactError })
}

// runFamily trains the family's candidates, one round at a time, until it proposes none.
func (s *search) runFamily(family *Family) error {
	first := len(s.trials)
	for family.IsApplicable(s.Profile) && (s.canStartTrial() || len(s.trials) == 0) && !s.isSurrogateDecisive(family) {
		if family.Run != nil {
			return family.Run(s)
		}
		candidates, err := family.Propose(State{s.Profile, family.BudgetFraction * s.Budget, s.trials[:first], s.trials[first:]})
		if err == nil {
			candidates, err = s.removeOversized(candidates)
		}
		if err != nil || len(candidates) == 0 {
			return err
		}
		s.ReleaseFolds(func(e encode.Encoding) bool {
			return slices.ContainsFunc(candidates, func(c Candidate) bool { return c.Encoding == e })
		})
		round := make([]*Trial, len(candidates))
		for i, candidate := range candidates {
			round[i] = &Trial{Candidate: candidate, Family: family}
		}
		if err := s.addMembers(round, s.listInitialSlots); err != nil {
			return err
		}
		s.trials = append(s.trials, round...)
	}
	return nil
}

// removeOversized drops the candidates that do not fit in memory. That is an error only if no trial could replace them.
func (s *search) removeOversized(candidates []Candidate) (_ []Candidate, err error) {
	networkCount := s.RunCount
	if s.IsBagged && s.MaxWeights == 0 {
		networkCount = len(s.folds)
	}
	candidates = slices.DeleteFunc(candidates, func(c Candidate) bool {
		sizeErr := s.CheckEnsembleMemory(c.Shape, networkCount)
		err = cmp.Or(err, sizeErr)
		return sizeErr != nil
	})
	if len(s.trials) > 0 || len(candidates) > 0 {
		return candidates, nil
	}
	return nil, err
}

// addMembers trains a network in each listed slot of each trial, all as one batch of jobs, and rescores the trials.
func (s *search) addMembers(trials []*Trial, listSlots func(*Trial) []slot) error {
	var tasks []train.Task
	var members []*Member
	for _, t := range trials {
		for _, slot := range listSlots(t) {
			task := train.Task{Spec: t.Spec, Shape: t.Shape, Index: slot.index, Work: t.Work}
			if t.Init != nil {
				task.Init = t.Init.Nets[slot.index]
				task.Shape = task.Init.Shape
			}
			var err error
			if task.Fold, err = s.prepareFold(t, slot.foldIndex, &task.Shape); err != nil {
				return err
			}
			member := &Member{slot: slot}
			tasks, members = append(tasks, task), append(members, member)
			t.Members, t.nextIndex = append(t.Members, member), max(t.nextIndex, slot.index+1)
		}
	}
	if err := s.trainMembers(members, tasks); err != nil {
		return err
	}
	for _, t := range trials {
		t.removeInterruptedMembers()
		s.scoreTrial(t)
	}
	return nil
}

// prepareFold reserves memory for a shape, loads a trial's fold in what is left, and sets the shape's input count.
func (s *search) prepareFold(t *Trial, foldIndex int, shape *network.Shape) (*train.Fold, error) {
	if t.isEmbedded() {
		return s.loadTrialFold(t, foldIndex)
	}
	if err := s.ReserveMemory(*shape, false); err != nil {
		return nil, err
	}
	fold, err := s.loadTrialFold(t, foldIndex)
	if err == nil {
		shape.Inputs = fold.CountInputs()
	}
	return fold, err
}

// trainMembers runs each member's task, and stores its network and its validation outputs.
func (s *search) trainMembers(members []*Member, tasks []train.Task) error {
	runs, err := s.RunTasks(tasks)
	if err != nil {
		return err
	}
	for i, run := range runs {
		s.spentWork += run.Spent.Work
		s.reachedGoal = s.reachedGoal || run.Stop == train.StopGoal
		members[i].Run, members[i].task = run, tasks[i]
	}
	s.Pool.RunTasks(len(members), func(_, i int) {
		m := members[i]
		if m.net = m.task.Fold.Unwhiten(m.Best); m.task.Fold.Sample != nil {
			m.outputs = m.task.Fold.Sample.PredictOutputs(m.net)
		}
	})
	return nil
}

// newContinuation returns the task that trains a member further on a fold.
func newContinuation(m *Member, index int, fold *train.Fold, work float64) train.Task {
	task := m.task
	task.Index, task.Fold, task.Work, task.Previous = index, fold, work, m.Run
	return task
}

// Candidate says how to make a network.
type Candidate struct {
	Encoding encode.Encoding
	Shape    network.Shape
	Spec     train.Spec
	Work     float64 // the budget of one run
	// Init, if not nil, replaces Shape: each of its networks is trained further.
	Init *network.Ensemble
	// SelectInputs, if not nil, picks the inputs to train on from each fold's training rows.
	SelectInputs func(*train.Sample) []int
	// Teacher, if not nil, provides the training targets.
	Teacher train.Teacher
	// ReplicaCount, if not 0, replaces the default number of networks on a single fold.
	ReplicaCount int
}
