package search

import (
	"slices"

	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/train"
)

// The joint loss, its decay and its early stopping all follow the noisiest target. Targets
// with far lower errors therefore get a search of their own, with half the budget.
const (
	// precisionRatio is how many times lower than the largest a target's error must be.
	precisionRatio = 2.5
	// maxTargetSplits bounds the successive searches on ever fewer targets.
	maxTargetSplits = 2
)

// listPreciseTargets returns the outputs that the noise of the others holds back.
func (s *search) listPreciseTargets(selected blend) (outputs []int) {
	if s.IsClassification || s.HasJointOutputs || s.Knowledge != nil || s.Init != nil || s.MaxWeights > 0 || s.Goal > 0 || !s.HasValidation() ||
		s.splitCount == maxTargetSplits || s.wasContinued || !s.canStartTrial() {
		return nil
	}
	rmses := selected.computeRMSEs(selected.validation)
	for output, rmse := range rmses {
		if rmse > exactError && precisionRatio*rmse < slices.Max(rmses) {
			outputs = append(outputs, output)
		}
	}
	return outputs
}

// refitPreciseTargets searches on the listed outputs, and replaces in result those that improve. It updates rmses.
func (s *search) refitPreciseTargets(result *train.Result, rmses []float64, outputs []int, families []*Family) error {
	if err := s.RestrictOutputs(outputs); err != nil {
		return err
	}
	profile := *s.Profile
	profile.Budget, profile.requiredEncoding = s.Budget/2, &result.Encoding
	precise, preciseRMSEs, err := (&search{Profile: &profile, splitCount: s.splitCount + 1}).run(families)
	if err != nil || precise.Encoding != result.Encoding {
		return err
	}
	isReplaced := make([]bool, len(rmses))
	for i, output := range outputs {
		if preciseRMSEs[i] < rmses[output] {
			rmses[output], isReplaced[output] = preciseRMSEs[i], true
		}
	}
	if precise.Stop.IsRequested() {
		result.Stop = precise.Stop
	}
	if !slices.Contains(isReplaced, true) {
		return nil
	}
	expanded := map[*network.Net]*network.Net{} // a fold's network stays identical to the model's
	mergeEnsembles := func(joint, subset network.Ensemble) (merged network.Ensemble) {
		for k, net := range joint.Nets {
			weights := make([]float64, len(rmses))
			for output := range weights {
				if !isReplaced[output] {
					weights[output] = joint.GetWeight(k, output)
				}
			}
			merged.Nets, merged.Weights = append(merged.Nets, net), append(merged.Weights, weights)
		}
		for k, net := range subset.Nets {
			weights := make([]float64, len(rmses))
			for i, output := range outputs {
				if isReplaced[output] {
					weights[output] = subset.GetWeight(k, i)
				}
			}
			if expanded[net] == nil {
				expanded[net] = net.ExpandOutputs(outputs, len(rmses))
			}
			merged.Nets, merged.Weights = append(merged.Nets, expanded[net]), append(merged.Weights, weights)
		}
		return merged
	}
	var foldModels []train.FoldModel
	for _, joint := range result.FoldModels {
		if i := slices.IndexFunc(precise.FoldModels, func(f train.FoldModel) bool { return f.ValidationPartitions == joint.ValidationPartitions }); i >= 0 {
			joint.Ensemble = mergeEnsembles(joint.Ensemble, precise.FoldModels[i].Ensemble)
			foldModels = append(foldModels, joint)
		}
	}
	result.Ensemble, result.FoldModels = mergeEnsembles(result.Ensemble, precise.Ensemble), foldModels
	result.Choices = append(result.Choices, "separate networks for the targets with less noise")
	return nil
}
