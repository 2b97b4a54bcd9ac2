package search

import (
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/train"
)

// constantFamily predicts the mean, or the class frequencies.
var constantFamily = &Family{
	Name: "constant", Complexity: Constant, IsApplicable: (*Profile).choosesShape,
	Propose: func(s State) ([]Candidate, error) {
		if len(s.Own) > 0 {
			return nil, nil
		}
		return []Candidate{s.newRidgeCandidate(s.getLinearEncoding(), train.FrozenDecay)}, nil
	},
}

// linearFamily is ridge regression, or logistic regression.
var linearFamily = &Family{
	Name: "linear", Complexity: Linear, IsApplicable: (*Profile).choosesShape,
	Propose: func(s State) (candidates []Candidate, _ error) {
		switch decays := s.listRidgeDecays(); len(s.Own) {
		case 0:
			for _, decay := range decays {
				candidates = append(candidates, s.newRidgeCandidate(s.getLinearEncoding(), decay))
			}
		case len(decays): // the best decay under the networks' encodings, so that a blend can include it
			for _, e := range s.listEncodings() {
				if c := s.newRidgeCandidate(e, selectTrial(s.Own).Spec.(train.Ridge).Decay); e != s.getLinearEncoding() && s.allowsShape(c.Shape) {
					candidates = append(candidates, c)
				}
			}
		}
		return candidates, nil
	},
}

func (p *Profile) newRidgeCandidate(e encode.Encoding, decay float64) Candidate {
	return Candidate{Encoding: e, Shape: p.BuildShape(e, nil), Spec: train.Ridge{Decay: decay}, ReplicaCount: 1}
}

func (p *Profile) listRidgeDecays() []float64 {
	if p.IsClassification { // separable classes have no finite optimum without decay
		return []float64{1, 0.1, 0.01}
	}
	return []float64{10, 0.3, 0}
}
