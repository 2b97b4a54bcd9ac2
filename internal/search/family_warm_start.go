package search

import (
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

// In both families the initial weights are the centre of the prior, so they move only as far as the new rows require.

// outputBiasFamily refits only the output biases of the initial networks.
var outputBiasFamily = newOutputLayerFamily("output-bias", Constant, func(*Profile) []float64 { return []float64{train.FrozenDecay} })

// outputLayerFamily refits their output layers. Validation cannot see the damage to inputs that the new rows
// do not reach. A decay λ bounds the change of the weights by ‖residuals‖/2√λ, so few rows get no small decay.
var outputLayerFamily = newOutputLayerFamily("output-layer", Linear, func(p *Profile) []float64 {
	const minRowCount = 20
	decays, rowCount := p.listRidgeDecays(), p.CountRows(split.AllPartitions)
	switch {
	case rowCount < minRowCount:
		return decays[:2]
	case !p.CoversInitialRanges || rowCount < 2*p.Init.Nets[0].GetBasisSize():
		return []float64{decays[0], decays[1], 0.01}
	}
	return decays
})

func newOutputLayerFamily(name string, complexity Complexity, listDecays func(*Profile) []float64) *Family {
	return &Family{
		Name: name, Complexity: complexity,
		IsApplicable: func(p *Profile) bool { return p.Init != nil && !p.trainsInitialNetworks() },
		Propose: func(s State) (candidates []Candidate, _ error) {
			if len(s.Own) > 0 {
				return nil, nil
			}
			for _, decay := range listDecays(s.Profile) {
				candidates = append(candidates, Candidate{Encoding: s.InitEncoding, Init: s.Init, Spec: train.Ridge{Decay: decay}})
			}
			return candidates, nil
		},
	}
}

// warmStartFamily trains all weights of the initial networks.
var warmStartFamily = &Family{
	Name: "warm-start", Complexity: Nonlinear, BudgetFraction: 0.5, IsApplicable: (*Profile).trainsInitialNetworks,
	Propose: func(s State) ([]Candidate, error) {
		if len(s.Own) > 0 {
			return nil, nil
		}
		return []Candidate{{Encoding: s.InitEncoding, Init: s.Init, Spec: specByActivation{}, Work: s.FamilyBudget / float64(len(s.Init.Nets))}}, nil
	},
}

// specByActivation trains a network whose family is not known.
type specByActivation struct{}

func (specByActivation) TrainNetwork(s *train.Session, task train.Task, threads *parallel.Pool) (*train.Run, error) {
	if task.Shape.Activation == network.ReLU && s.IsAutoMethod() {
		return train.AdamW{}.TrainNetwork(s, task, threads)
	}
	return train.FullBatch{Decay: 0.3}.TrainNetwork(s, task, threads)
}
