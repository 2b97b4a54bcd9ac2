package search

import (
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// isComparable reports whether two trials have one complexity and encoding, so that they compete on error alone.
func (t *Trial) isComparable(other *Trial) bool {
	return t.Family.Complexity == other.Family.Complexity && t.Encoding == other.Encoding
}

// isSameKind reports whether two trials' networks have similar errors, so that blending them gains little.
func (t *Trial) isSameKind(other *Trial) bool {
	return t.Shape.Activation == other.Shape.Activation && t.isEmbedded() == other.isEmbedded() && t.Teacher == other.Teacher
}

// selectTrial takes the lowest error among comparable trials. Those winners then challenge
// each other in order of proposal, by the selection rule. It returns nil for no trials.
func selectTrial(trials []*Trial) (selected *Trial) {
	var winners []*Trial
	for _, t := range trials {
		if i := slices.IndexFunc(winners, t.isComparable); i < 0 {
			winners = append(winners, t)
		} else if t.hasLowerError(winners[i].validation) {
			winners[i] = t
		}
	}
	for _, t := range winners {
		if selected == nil || t.isSignificantlyBetter(selected.validation) {
			selected = t
		}
	}
	return selected
}

// selectModel applies the selection rule to the best constant, the best linear model, and the best network blended with other trials.
func (p *Profile) selectModel(trials []*Trial) (selected blend) {
	for complexity := range Nonlinear + 1 {
		best := selectTrial(filterTrials(trials, func(t *Trial) bool { return t.Family.Complexity == complexity }))
		if best == nil {
			continue
		}
		challenger := blend{[]*Trial{best}, []float64{1}, best.validation}
		if complexity == Nonlinear && p.MaxWeights == 0 && p.HasValidation() {
			challenger = p.growBlend(challenger, filterTrials(trials, func(t *Trial) bool { return p.canBlend(t.Encoding, best.Encoding) && t.Family.Complexity > Constant }))
		}
		if selected.trials == nil || challenger.isSignificantlyBetter(selected.validation) {
			selected = challenger
		}
	}
	return selected
}

// blend is a weighted mean of trials' outputs. The first trial is the best by itself.
type blend struct {
	trials  []*Trial
	weights []float64
	*validation
}

const (
	// blendStepCount is the number of greedy steps, and so the resolution of the weights.
	blendStepCount = 12
	// The blend starts with these numbers of steps for the best trial, and for each peer.
	leadStepCount, peerStepCount = 3, 2
	// maxPeerErrorRatio excludes a peer whose errors are too heavy-tailed to be significantly worse.
	maxPeerErrorRatio = 1.2
	// maxBlendSize bounds the trials in a model, and so its size.
	maxBlendSize = 4
)

// growBlend repeatedly adds the trial that gives the lowest validation error, with replacement (Caruana and
// others, 2004), and returns the best step's blend. Few validation rows cannot rank similar errors, so it starts
// with a share for the best trial of each other kind of network, unless that makes the blend significantly worse.
func (p *Profile) growBlend(current blend, trials []*Trial) blend {
	peers := filterTrials(trials, func(t *Trial) bool {
		return t.Family.Complexity == Nonlinear && t.Error < maxPeerErrorRatio*current.Error
	})
	for peer := current.trials[0]; len(current.trials) < maxBlendSize; {
		peers = slices.DeleteFunc(peers, peer.isSameKind)
		if peer = selectTrial(peers); peer == nil {
			break
		}
		if extended := p.extendBlend(current, peer, peerStepCount/float64(peerStepCount*len(current.trials)+leadStepCount)); !current.isSignificantlyBetter(extended.validation) {
			current = extended
		}
	}
	best := current
	for count := float64(peerStepCount*(len(current.trials)-1) + leadStepCount); count < blendStepCount; count++ {
		var next blend
		for _, t := range trials {
			if !slices.Contains(current.trials, t) && len(current.trials) == maxBlendSize {
				continue
			}
			if extended := p.extendBlend(current, t, 1/(count+1)); next.trials == nil || extended.hasLowerError(next.validation) {
				next = extended
			}
		}
		if current = next; len(current.trials) > 1 && current.hasLowerError(best.validation) {
			best = current
		}
	}
	return best
}

// extendBlend returns (1 − weight)·b + weight·t.
func (p *Profile) extendBlend(b blend, t *Trial, weight float64) blend {
	extended := blend{trials: slices.Clone(b.trials), weights: slices.Clone(b.weights)}
	kernel.ScaleVector(extended.weights, 1-weight, extended.weights)
	if i := slices.Index(b.trials, t); i >= 0 {
		extended.weights[i] += weight
	} else {
		extended.trials, extended.weights = append(extended.trials, t), append(extended.weights, weight)
	}
	folds := make([]*foldOutputs, len(b.folds))
	for _, i := range b.listCommonFolds(t.validation) {
		old, added := b.folds[i], t.folds[i]
		folds[i] = &foldOutputs{sample: old.sample, outputs: linalg.New[float64](old.outputs.Rows, old.outputs.Cols), usedValidation: old.usedValidation}
		for j := range old.outputs.Rows {
			kernel.ScaleVector(folds[i].outputs.GetRow(j), 1-weight, old.outputs.GetRow(j))
			kernel.Axpy(folds[i].outputs.GetRow(j), weight, added.outputs.GetRow(j))
		}
	}
	extended.validation = p.newValidation(t.Encoding, folds)
	extended.fittedWeightCount = len(extended.trials) - 1
	return extended
}
