package search

import (
	"cmp"
	"slices"

	"github.com/molf-nn/molf/internal/train"
)

const (
	// maxReplicaCount is the most networks that share a fold.
	maxReplicaCount = 8
	// refitFraction of its work is what a network trains further on all rows.
	refitFraction = 0.25
	// minContinuationFraction of the budget goes to each of two networks that have not converged.
	minContinuationFraction = 0.33
)

// confirmConstant validates on every fold before a constant is accepted or narrowly rejected, since a part of the
// rows can miss a weak signal, or show a false one. It extends the best trial of each complexity that the constant does not beat significantly.
func (s *search) confirmConstant() error {
	constant := s.trials[0]
	for complexity := Linear; complexity <= Nonlinear && constant.Family == constantFamily && !s.rejectsConstantClearly(constant); complexity++ {
		challenger := selectTrial(filterTrials(s.trials, func(t *Trial) bool { return t.Family.Complexity == complexity }))
		if challenger == nil || !s.canStartTrial() || constant.isSignificantlyBetter(challenger.validation) {
			continue
		}
		if err := s.fillFolds([]*Trial{constant, challenger}); err != nil {
			return err
		}
		// Its rivals would be compared on the folds that were too few.
		s.trials = filterTrials(s.trials, func(t *Trial) bool { return t == challenger || t.Family.Complexity != complexity })
	}
	return nil
}

// rejectsConstantClearly reports whether the selected model's lead is beyond chance. A lead from a few rare
// rows has a large standard error, so it also counts by its size.
func (s *search) rejectsConstantClearly(constant *Trial) bool {
	const clearMargin, clearErrorRatio = 2.5, 0.8
	selected := s.selectModel(s.trials)
	return selected.isBetterBy(clearMargin, constant.validation) || selected.Error < clearErrorRatio*constant.Error
}

// fillFolds gives each trial a network on every fold.
func (s *search) fillFolds(trials []*Trial) error {
	return s.addMembers(trials, func(t *Trial) []slot { return t.listMissingFolds(len(s.folds)) })
}

// spendRemainingBudget selects the model, and improves it: by a longer run of a trial that has
// not converged and is expected to win, or else by more networks to average.
func (s *search) spendRemainingBudget() (blend, error) {
	selected := s.selectModel(s.trials)
	best := selected.trials[0]
	if best.Family.Complexity < Nonlinear || best.Init != nil || !s.canStartTrial() {
		return selected, nil
	}
	// A larger network converges later, so it competes by its extrapolated error.
	work, denseTrials := max(minContinuationFraction*s.Budget, (s.Budget-s.spentWork)/3), filterTrials(s.trials, func(t *Trial) bool { return !t.isEmbedded() })
	if dense := selectTrial(filterTrials(denseTrials, func(t *Trial) bool { return t.Family.Complexity == Nonlinear })); dense != nil && s.Iterations == 0 {
		promising := slices.MinFunc(filterTrials(denseTrials, dense.isComparable), func(a, b *Trial) int {
			return cmp.Compare(a.extrapolateError(work), b.extrapolateError(work))
		})
		if promising.isUnconverged() && promising.extrapolateError(work) <= selected.Error {
			s.wasContinued = true
			err := s.continueTrial(promising, work)
			return s.selectModel(s.trials), err
		}
	}
	switch {
	case s.IsBagged:
		return selected, s.addMembers(selected.trials, func(t *Trial) []slot {
			if i := slices.Index(selected.trials, t); t.isEmbedded() {
				return t.listMissingFolds(min(s.countEmbeddedMembers(selected, i), len(s.folds)))
			} else if i > 0 {
				return nil
			}
			return t.listMissingFolds(len(s.folds))
		})
	case best.isEmbedded(): // its further networks train on all rows
		return selected, nil
	}
	return s.addReplicas(selected)
}

// continueTrial replaces a trial's networks by longer runs of its first two, which share twice the given work.
func (s *search) continueTrial(t *Trial, work float64) error {
	t.Members = t.Members[:min(2, len(t.Members))]
	tasks := make([]train.Task, len(t.Members))
	for i, m := range t.Members {
		fold, err := s.loadTrialFold(t, m.foldIndex)
		if err != nil {
			return err
		}
		tasks[i] = newContinuation(m, i, fold, 2*work/float64(len(t.Members)))
	}
	if err := s.trainMembers(t.Members, tasks); err != nil {
		return err
	}
	for i, m := range t.Members {
		m.PrependHistory(tasks[i].Previous)
	}
	s.scoreTrial(t)
	return nil
}

// addReplicas trains more networks for the best trial, while the budget lasts and the last ones helped significantly.
func (s *search) addReplicas(selected blend) (blend, error) {
	best := selected.trials[0]
	roundWork := best.countWork() * float64(s.RunCount) / float64(len(best.Members))
	for best.nextIndex < maxReplicaCount && s.MaxWeights == 0 && s.spentWork+roundWork < (1-refitFraction)*s.Budget && s.canStartTrial() {
		previous := best.validation
		if err := s.addMembers([]*Trial{best}, func(t *Trial) []slot { return t.listReplicas(s.RunCount) }); err != nil {
			return selected, err
		}
		if selected = s.selectModel(s.trials); !best.isSignificantlyBetter(previous) {
			break
		}
	}
	return selected, nil
}
