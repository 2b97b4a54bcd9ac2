package search

import (
	"cmp"
	"math"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/train"
)

// reluFamily trains a wide network by AdamW for ever more epochs, until that stops helping. It suits thresholds and classes.
var reluFamily = &Family{
	Name: "relu", Complexity: Nonlinear, BudgetFraction: 0.35, Propose: proposeReLUCandidates,
	IsApplicable: func(p *Profile) bool {
		// With more inputs than rows, a network of all inputs cannot improve on the linear and screened families.
		info := p.getInfo(encode.Linear)
		isWide := info.Inputs >= train.MaxDirectBasisSize && info.Inputs > info.RowCount && p.usesFullBatch() && p.choosesShape()
		return p.allowsNetworks() && p.IsAutoMethod() && !isWide && (p.HasValidation() || !tanhFamily.IsApplicable(p))
	},
}

// reluWorkFractions are the successive run lengths, as fractions of the longest.
var reluWorkFractions = []float64{1.0 / 16, 1.0 / 4, 1}

// assumedFirstGain is the first run's error over the second's. Within maxExpectedErrorRatio of the best error, a run helps a blend.
const assumedFirstGain, maxExpectedErrorRatio = 1.2, 1.035

// adamConvergenceRate bounds the gain from longer runs: error ∝ work^−rate at best.
const adamConvergenceRate = 1.0 / 3

// minLongerRunGain is the relative gain from a longer run below which a still longer one does not repay its work.
const minLongerRunGain = 0.02

func proposeReLUCandidates(s State) ([]Candidate, error) {
	best := s.findBestNetwork()
	if best == nil {
		return s.proposeEachEncoding(func(e encode.Encoding) Candidate { return s.newReLUCandidate(e, reluWorkFractions[0]) }), nil
	}
	trials := s.listOwnTrials(best.Encoding)
	if count := len(trials); count > 0 {
		last, leader := trials[count-1], s.findLeader()
		// Against networks with embeddings, the next run must come close at the rate of gain so far.
		expectedError := last.Error / assumedFirstGain
		if count > 1 {
			expectedError = last.Error * last.Error / trials[count-2].Error
		}
		if leader.isEmbedded() && s.countEmbeddedRows() >= s.getInfo(best.Encoding).RowCount && expectedError > maxExpectedErrorRatio*leader.Error {
			return nil, nil
		}
		if count == len(reluWorkFractions) || !s.HasValidation() || len(last.Members[0].History) >= s.GetMaxEpochs() ||
			last.Error*math.Pow(reluWorkFractions[count-1], adamConvergenceRate) > leader.Error ||
			count > 1 && last.Error > (1-minLongerRunGain)*trials[count-2].Error && !s.isOnPlateau() {
			return nil, nil
		}
	}
	return []Candidate{s.newReLUCandidate(best.Encoding, reluWorkFractions[len(trials)])}, nil
}

func (s State) newReLUCandidate(e encode.Encoding, workFraction float64) Candidate {
	// The final model has a network for each fold of a small table, and at least two for a large one.
	width, networkCount := 128, 2
	if s.IsBagged {
		width, networkCount = 48, len(s.folds)
	}
	hidden := []int{width, width}
	if workFraction == 1 && !s.IsClassification {
		hidden = []int{width * 3 / 4, width * 3 / 4, width * 3 / 4}
	}
	shape := s.constrainShape(e, hidden)
	shape.Activation = cmp.Or(s.Activation, network.ReLU)
	return Candidate{Encoding: e, Shape: shape, Spec: train.AdamW{}, Work: workFraction * s.FamilyBudget / float64(networkCount)}
}
