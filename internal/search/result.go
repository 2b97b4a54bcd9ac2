package search

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

// minBaggedFolds is the fewest folds whose networks, averaged, are as accurate as networks trained on every row.
const minBaggedFolds = 8

// buildResult turns a blend into the model. Unless its networks cover every row between them, they are refitted on all rows.
func (s *search) buildResult(selected blend) (*train.Result, error) {
	first := selected.trials[0]
	final := make([][]*Member, len(selected.trials))
	for i, t := range selected.trials {
		final[i] = s.selectMembers(t)
	}
	lead := final[0][0].Run
	result := &train.Result{Encoding: s.getBlendEncoding(selected), History: lead.History}
	result.Choices = selected.listChoices(result.Encoding)
	expanded := map[*Member]*network.Net{} // a fold's network stays identical to the model's
	buildEnsemble := func(members [][]*Member) network.Ensemble {
		return selected.buildEnsemble(members, func(t *Trial, m *Member) *network.Net {
			if expanded[m] == nil {
				if expanded[m] = s.expandInputs(m.net, t.Encoding, result.Encoding); result.Encoding == encode.Piecewise && t.Encoding != encode.Piecewise && t.isRounded() {
					expanded[m].RoundHiddenWeights()
				}
			}
			return expanded[m]
		})
	}
	for foldIndex, partitions := range s.folds {
		members := make([][]*Member, len(selected.trials))
		for i, t := range selected.trials {
			if members[i] = t.listMembers(foldIndex); !s.IsBagged && foldIndex == 0 && len(t.Members) == len(members[i]) {
				members[i] = final[i]
			}
		}
		if partitions != 0 && len(members[0]) > 0 {
			result.FoldModels = append(result.FoldModels, train.FoldModel{ValidationPartitions: partitions, Ensemble: buildEnsemble(members)})
		}
	}

	isConvex := first.Family.Complexity < Nonlinear
	coversAllRows := len(s.folds) >= minBaggedFolds && len((&Trial{Members: final[0]}).listMissingFolds(len(s.folds))) == 0
	// A subsampled table has rows to spare, so its validation set stays held out, unless it is the most recent.
	var excluded split.PartitionMask
	if s.subsampleFactor > 1 && !s.IsOrdered {
		excluded = s.folds[0]
	}
	if s.HasValidation() && !coversAllRows && (isConvex || s.canTrain()) {
		refitted, err := s.refitMembers(final, excluded)
		if err != nil {
			return nil, err
		}
		if isConvex || s.GetStopRequest() == "" { // an interrupted run may be worse than its start
			final = refitted
		}
	}
	final, err := s.addFinalEmbeddedMembers(selected, final, excluded)
	if err != nil {
		return nil, err
	}
	if excluded != 0 && s.HasValidation() {
		result.FoldModels[0].Ensemble = buildEnsemble(final)
	}
	result.Ensemble, result.Stop = buildEnsemble(final), cmp.Or(s.GetStopRequest(), lead.Stop)
	if result.Stop == train.StopIterations && len(lead.History) != s.Iterations { // the limit was the search's own
		result.Stop = train.StopBudget
	}
	return result, nil
}

// selectMembers returns the networks that a trial contributes: one fold's for a convex
// problem, and else as many as MaxWeights allows, the best first.
func (s *search) selectMembers(t *Trial) []*Member {
	if t.Family.Complexity < Nonlinear {
		return t.listMembers(0)
	}
	if s.MaxWeights > 0 && s.MaxWeights/t.Shape.CountWeights() < len(t.Members) {
		sorted := slices.SortedStableFunc(slices.Values(t.Members), func(a, b *Member) int { return cmp.Compare(a.Score, b.Score) })
		return sorted[:s.MaxWeights/t.Shape.CountWeights()]
	}
	return t.Members
}

// refitMembers returns copies of the members, trained further on all rows outside excluded.
// A network with embeddings is kept as it is, since its stored form has no embeddings to train.
func (s *search) refitMembers(members [][]*Member, excluded split.PartitionMask) ([][]*Member, error) {
	s.ReleaseFolds(func(encode.Encoding) bool { return false })
	var tasks []train.Task
	var copies []*Member
	refitted := make([][]*Member, len(members))
	for i := range members {
		for _, m := range members[i] {
			if _, isEmbedded := m.task.Spec.(train.Embedded); isEmbedded {
				refitted[i] = append(refitted[i], m)
				continue
			}
			fold, err := s.LoadRefitFold(m.task.Fold, excluded)
			if err != nil {
				return nil, err
			}
			tasks = append(tasks, newContinuation(m, len(tasks), fold, refitFraction*m.Spent.Work*math.Sqrt(float64(s.subsampleFactor))))
			copies = append(copies, &Member{slot: m.slot})
			refitted[i] = append(refitted[i], copies[len(copies)-1])
		}
	}
	return refitted, s.trainMembers(copies, tasks)
}

// buildEnsemble returns the blend of the given members of each trial. A trial without members is left out.
func (b blend) buildEnsemble(members [][]*Member, getNet func(*Trial, *Member) *network.Net) (ensemble network.Ensemble) {
	var totalWeight float64
	for i, weight := range b.weights {
		totalWeight += weight * float64(min(len(members[i]), 1))
	}
	for i, t := range b.trials {
		for k, weights := range t.computeMemberWeights(members[i]) {
			kernel.ScaleVector(weights, b.weights[i]/totalWeight, weights)
			ensemble.Nets, ensemble.Weights = append(ensemble.Nets, getNet(t, members[i][k])), append(ensemble.Weights, weights)
		}
	}
	if weights := slices.Concat(ensemble.Weights...); slices.Min(weights) == slices.Max(weights) {
		ensemble.Weights = nil // an unweighted model has format version 1
	}
	return ensemble
}

// listChoices describes the decisions that the networks' shapes do not show.
func (b blend) listChoices(e encode.Encoding) (choices []string) {
	if b.trials[0].Family == constantFamily {
		return []string{"a constant, since no input lowers the validation error"}
	}
	if summary := e.GetSpec().Summary; summary != "" {
		choices = append(choices, summary)
	}
	if b.trials[0].Teacher != nil && len(b.trials) == 1 {
		choices = append(choices, "a network distilled from a larger model")
	}
	var families []*Family
	weights := map[*Family]float64{}
	for i, t := range b.trials {
		if weights[t.Family] += b.weights[i]; !slices.Contains(families, t.Family) {
			families = append(families, t.Family)
		}
	}
	if len(families) == 1 {
		return choices
	}
	shares := make([]string, len(families))
	for i, family := range families {
		shares[i] = fmt.Sprintf("%.0f%% %s", 100*weights[family], family.Name)
	}
	return append(choices, "a blend of "+strings.Join(shares, ", "))
}
