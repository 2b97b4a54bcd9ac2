package search

import (
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/train"
)

// tanhFamily grows a small network, trained by second-order steps, until a larger one is no better.
var tanhFamily = &Family{
	Name: "tanh", Complexity: Nonlinear, BudgetFraction: 0.2, Propose: proposeTanhCandidates,
	IsApplicable: func(p *Profile) bool {
		return p.usesFullBatch() && (p.getInfo(encode.Linear).Inputs < train.MaxDirectBasisSize || !p.IsAutoMethod())
	},
}

// Depth lowers the error on a smooth target far more than width does, but only
// with one hidden layer is the cost independent of the number of outputs.
var (
	deepSizes    = [][]int{{6}, {8, 8}, {12, 12, 12}, {20, 20, 20}}
	shallowSizes = [][]int{{6}, {16}, {40}, {100}}
)

const (
	maxDeepOutputs = 8
	// maxWeightsPerValue limits a network's weights by the number of target values.
	maxWeightsPerValue = 4
	// fullAllowanceGain is the relative gain of one size at which the next may spend the whole budget on its first Newton steps.
	fullAllowanceGain = 0.12
	// Above firstOrderInputs inputs, L-BFGS steps may replace Newton steps that cost too much.
	firstOrderInputs = 50
)

// usesFullBatch is false if the options leave only minibatch training, or no new network.
func (p *Profile) usesFullBatch() bool {
	return p.allowsNetworks() && (!p.IsAutoMethod() || p.Activation != network.ReLU)
}

func proposeTanhCandidates(s State) ([]Candidate, error) {
	sizes, baseline := deepSizes, s.findBaseline()
	if s.getInfo(encode.Linear).Outputs > maxDeepOutputs && !s.IsClassification {
		sizes = shallowSizes
	}
	if len(s.Own) == 0 {
		linear := selectTrial(s.listTrials(func(t *Trial) bool { return t.Encoding == s.getLinearEncoding() }))
		candidates := s.proposeEachEncoding(func(e encode.Encoding) Candidate { return s.newTanhCandidate(e, sizes[0], linear, 0) })
		// Newton steps on many inputs are expensive, and embeddings will probably lead there: one network shows whether they do.
		if last := candidates[len(candidates)-1]; s.allowsEmbeddings() && train.MinIterations*method.CountNewtonWork(s.getInfo(last.Encoding), last.Shape) > last.Work {
			last.ReplicaCount = 1
			return []Candidate{last}, nil
		}
		return candidates, nil
	}
	best := s.findBestNetwork()
	trials, info := s.listOwnTrials(best.Encoding), s.getInfo(best.Encoding)
	last := trials[len(trials)-1]
	// Without a validation set the larger network would always win.
	if len(trials) == len(sizes) || !s.choosesShape() || !s.HasValidation() || !slices.Equal(last.Shape.Hidden, sizes[len(trials)-1]) {
		return nil, nil
	}
	previousError := baseline.Error
	for _, t := range trials[:len(trials)-1] {
		previousError = min(previousError, t.Error)
	}
	if previous := selectTrial(trials[:len(trials)-1]); previous != nil && !last.isSignificantlyBetter(previous.validation) && !s.isOnPlateau() {
		return nil, nil
	}
	newtonWork := 0.0
	if last.Error < (1-fullAllowanceGain)*previousError && last.countWork() < s.FamilyBudget { // the target is far from its noise floor
		if newtonWork = s.Budget / float64(s.RunCount); last.isUnconverged() { // a larger network could never catch up with a longer run
			newtonWork = min(newtonWork, minContinuationFraction*s.Budget)
		}
	}
	next := s.newTanhCandidate(best.Encoding, sizes[len(trials)], best, newtonWork)
	if next.Shape.CountWeights() > maxWeightsPerValue*info.RowCount*info.Outputs || !s.affordsSteps(next) {
		return nil, nil
	}
	return []Candidate{next}, nil
}

// newTanhCandidate sets the initial decay from the error of the best trial so far, which may be nil.
func (s State) newTanhCandidate(e encode.Encoding, hidden []int, best *Trial, newtonWork float64) Candidate {
	info, rmse, work := s.getInfo(e), 0.5, s.FamilyBudget/float64(max(s.RunCount, 3))
	if best != nil {
		rmse = min(best.Error, rmse)
	}
	decay := method.EstimateNoiseDecay(info, float64(info.Outputs)*(rmse*rmse)) * float64(info.RowCount)
	return Candidate{Encoding: e, Shape: s.constrainShape(e, hidden), Work: work, Spec: train.FullBatch{Decay: decay, NewtonWork: max(work, newtonWork)}}
}

// affordsSteps reports whether a candidate's minimum number of Newton steps, or their equivalent in L-BFGS steps, is within its limit.
func (p *Profile) affordsSteps(c Candidate) bool {
	info := p.getInfo(c.Encoding)
	stepWork := method.CountNewtonWork(info, c.Shape)
	if p.IsAutoMethod() && info.Inputs > firstOrderInputs {
		stepWork = min(stepWork, method.LBFGSStepsPerNewtonStep*method.CountGradientWork(info, c.Shape))
	}
	return train.MinIterations*stepWork <= c.Spec.(train.FullBatch).NewtonWork
}
