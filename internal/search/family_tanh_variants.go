package search

import (
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/train"
)

// The evidence can explain a pattern as noise. The weak-decay and high-gain families cover the two known cases.

// weakDecayFamily interpolates a few noise-free rows.
var weakDecayFamily = newVariantFamily("weak-decay",
	func(p *Profile) bool { return !p.SupportsEarlyStopping() && !p.IsClassification && p.Decay == nil },
	func(_ State, best *Trial, spec train.FullBatch) ([]Candidate, error) {
		spec.Decay, spec.IsDecayFixed = 1e-8, true
		return []Candidate{{Encoding: best.Encoding, Shape: best.Shape, Work: best.Work, Spec: spec}}, nil
	})

// highGainFamily fits an oscillating function of a few inputs, from steep units.
var highGainFamily = newVariantFamily("high-gain",
	func(p *Profile) bool { return p.getInfo(encode.Linear).Inputs <= 4 },
	func(s State, best *Trial, spec train.FullBatch) ([]Candidate, error) {
		if best.Error < 0.01 { // no pattern is left in the residuals
			return nil, nil
		}
		spec.Decay, spec.IsDecayFixed, spec.InitWeights = 1e-3, false, train.InitHighGain
		return []Candidate{{Encoding: best.Encoding, Shape: s.constrainShape(best.Encoding, []int{40}), Work: best.Work, Spec: spec}}, nil
	})

// prunedFamily retrains with the last hidden layer that orthogonal least squares finds sufficient, if that is a third smaller.
var prunedFamily = newVariantFamily("pruned",
	func(p *Profile) bool { return p.choosesShape() && !p.IsClassification },
	func(s State, best *Trial, _ train.FullBatch) ([]Candidate, error) {
		if best.isUnconverged() || !best.isSignificantlyBetter(s.findBaseline().validation) {
			return nil, nil
		}
		total, last := 0, best.Shape.GetDepth()-1
		for _, m := range best.Members {
			fold, err := s.loadFold(best.Encoding, m.foldIndex)
			if err != nil {
				return nil, err
			}
			unitCount, err := s.CountUsefulUnits(m.Best, fold, m.BestPrior.Decay[best.Shape.CountWeights()-1])
			if err != nil {
				return nil, err
			}
			total += unitCount
		}
		pruned := best.Candidate
		pruned.Shape.Hidden = append(slices.Clone(best.Shape.Hidden[:last]), (total+len(best.Members)-1)/len(best.Members))
		if 3*pruned.Shape.Hidden[last] > 2*best.Shape.Hidden[last] || !s.affordsSteps(pruned) {
			return nil, nil
		}
		return []Candidate{pruned}, nil
	})

// newVariantFamily returns a family of one round that modifies the best full-batch trial so far, unless that cost more than its budget.
func newVariantFamily(name string, isApplicable func(*Profile) bool, propose func(State, *Trial, train.FullBatch) ([]Candidate, error)) *Family {
	return &Family{
		Name: name, Complexity: Nonlinear, BudgetFraction: 0.4,
		IsApplicable: func(p *Profile) bool { return tanhFamily.IsApplicable(p) && p.HasValidation() && isApplicable(p) },
		Propose: func(s State) ([]Candidate, error) {
			best := s.findBestNetwork()
			spec, isFullBatch := best.Spec.(train.FullBatch)
			if len(s.Own) > 0 || !isFullBatch || best.countWork() > s.FamilyBudget {
				return nil, nil
			}
			return propose(s, best, spec)
		},
	}
}
