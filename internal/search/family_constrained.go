package search

import (
	"slices"

	"github.com/molf-nn/molf/internal/train"
)

// constrainedFamilies replaces the registry if the problem has Knowledge: only these use its slopes and guarantee its signs.
var constrainedFamilies = []*Family{constantFamily, constrainedLinearFamily, surrogateFamily, constrainedTanhFamily}

var constrainedLinearFamily = &Family{
	Name: "constrained-linear", Complexity: Linear, IsApplicable: func(p *Profile) bool { return len(p.Hidden) == 0 },
	Propose: func(s State) ([]Candidate, error) {
		if len(s.Own) > 0 {
			return nil, nil
		}
		e := s.Knowledge.Encoding
		return []Candidate{{Encoding: e, Shape: s.BuildShape(e, nil), Spec: train.Constrained{}, ReplicaCount: 1}}, nil
	},
}

// constrainedSizes are tried until one is no better than the last. The second layer lets sign-constrained weights model interactions.
var constrainedSizes = [][]int{{8}, {12, 8}, {24, 12}}

var constrainedTanhFamily = &Family{
	Name: "constrained-tanh", Complexity: Nonlinear, BudgetFraction: 0.6,
	IsApplicable: func(p *Profile) bool { return p.allowsNetworks() && (p.Hidden == nil || len(p.Hidden) > 0) },
	Propose: func(s State) ([]Candidate, error) {
		count, e := len(s.Own), s.Knowledge.Encoding
		if count == len(constrainedSizes) || count > 0 && (!s.choosesShape() || !s.HasValidation()) || count > 1 && s.Own[count-1] != s.findBestNetwork() {
			return nil, nil
		}
		shape := s.constrainShape(e, constrainedSizes[count])
		valueCount := len(s.Knowledge.Rows) * len(s.Knowledge.Quantities)
		if count > 0 && (shape.CountWeights() > min(train.MaxConstrainedWeights, maxWeightsPerValue*valueCount) || slices.Equal(shape.Hidden, s.Own[count-1].Shape.Hidden)) {
			return nil, nil
		}
		return []Candidate{{Encoding: e, Shape: shape, Spec: train.Constrained{}, Work: s.FamilyBudget / float64(max(s.RunCount, 3))}}, nil
	},
}
