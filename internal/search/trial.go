package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/train"
)

// Trial is a candidate's trained networks, and the validation losses of their mean on each fold.
type Trial struct {
	Candidate
	Family  *Family
	Members []*Member
	*validation
	nextIndex int
}

// Member is one trained network of a trial.
type Member struct {
	*train.Run
	slot
	task    train.Task
	net     *network.Net // Run.Best on unwhitened inputs
	outputs linalg.Dense // on the fold's sample
}

// listMembers returns the members on one fold.
func (t *Trial) listMembers(foldIndex int) []*Member {
	return slices.DeleteFunc(slices.Clone(t.Members), func(m *Member) bool { return m.foldIndex != foldIndex })
}

// listMissingFolds returns slots for those of the first foldCount folds that have no member.
func (t *Trial) listMissingFolds(foldCount int) (slots []slot) {
	for foldIndex := range foldCount {
		switch {
		case len(t.listMembers(foldIndex)) > 0:
		case t.Init == nil:
			slots = append(slots, slot{foldIndex, t.nextIndex + len(slots)})
		default:
			for index := range t.Init.Nets {
				slots = append(slots, slot{foldIndex, index})
			}
		}
	}
	return slots
}

// listReplicas returns slots for more networks on the first fold.
func (t *Trial) listReplicas(count int) (slots []slot) {
	for i := range count {
		slots = append(slots, slot{0, t.nextIndex + i})
	}
	return slots
}

// removeInterruptedMembers keeps the networks before the first that was stopped early, and at least one
// model's worth. A network that has hardly started would spoil the mean.
func (t *Trial) removeInterruptedMembers() {
	count := slices.IndexFunc(t.Members, func(m *Member) bool { return m.Stop.IsRequested() })
	if count >= 0 && t.Init != nil {
		t.Members = t.Members[:max(count/len(t.Init.Nets), 1)*len(t.Init.Nets)]
	} else if count >= 0 {
		t.Members = t.Members[:max(count, 1)]
	}
}

// computeMemberWeights returns the weights of members in their mean, for each member and output.
func (t *Trial) computeMemberWeights(members []*Member) [][]float64 {
	if len(members) == 0 {
		return nil
	}
	weights, totals := make([][]float64, len(members)), make([]float64, members[0].net.Outputs)
	for k, m := range members {
		weights[k] = slices.Repeat([]float64{1}, len(totals))
		for output := 0; t.Init != nil && output < len(totals); output++ {
			weights[k][output] = t.Init.GetWeight(m.index, output)
		}
		kernel.Axpy(totals, 1, weights[k])
	}
	for _, row := range weights {
		for output, total := range totals {
			row[output] /= total
		}
	}
	return weights
}

// countWork returns the counted work of the trial's networks.
func (t *Trial) countWork() (work float64) {
	for _, m := range t.Members {
		work += m.Spent.Work
	}
	return work
}

// scoreTrial sets the trial's validation. It drops a network that converged to a poor
// local minimum: the worst on its fold, if the mean is significantly better without it.
func (p *Profile) scoreTrial(t *Trial) {
	t.validation = p.validateMembers(t)
	for replicas := t.listMembers(0); len(replicas) > 1 && t.Init == nil; replicas = t.listMembers(0) {
		worst := slices.MaxFunc(replicas, func(a, b *Member) int { return cmp.Compare(a.Score, b.Score) })
		reduced := *t
		reduced.Members = slices.DeleteFunc(slices.Clone(t.Members), func(m *Member) bool { return m == worst })
		if reduced.validation = p.validateMembers(&reduced); !worst.UsedValidation || !reduced.isSignificantlyBetter(t.validation) {
			return
		}
		*t = reduced
	}
}

func (p *Profile) validateMembers(t *Trial) *validation {
	folds := make([]*foldOutputs, len(p.folds))
	for foldIndex := range folds {
		members := t.listMembers(foldIndex)
		if len(members) == 0 {
			continue
		}
		first := members[0]
		mean := linalg.New[float64](first.outputs.Rows, first.outputs.Cols)
		for k, weights := range t.computeMemberWeights(members) {
			for output, weight := range weights {
				kernel.Axpy(mean.GetRow(output), weight, members[k].outputs.GetRow(output))
			}
		}
		folds[foldIndex] = &foldOutputs{sample: first.task.Fold.Sample, outputs: mean, usedValidation: first.UsedValidation}
	}
	return p.newValidation(t.Encoding, folds)
}

// isUnconverged reports whether every network was still improving when its budget ran out.
func (t *Trial) isUnconverged() bool {
	return !slices.ContainsFunc(t.Members, func(m *Member) bool {
		return m.Stop != train.StopBudget || !m.UsedValidation || m.LastImprovedIteration < len(m.History)*3/4
	})
}

// extrapolateError estimates the error after extraWork more for each network. It assumes
// error ∝ work^−rate, with the lowest rate that a network showed in the last quarter of its run.
func (t *Trial) extrapolateError(extraWork float64) float64 {
	if !t.isUnconverged() {
		return t.Error
	}
	rate := maxConvergenceRate
	for _, m := range t.Members {
		earlier, last := m.History[len(m.History)*3/4-1], m.History[len(m.History)-1]
		rate = min(rate, math.Log(earlier.Error/last.Error)/2/math.Log(4.0/3))
	}
	return t.Error * math.Pow(1+extraWork*float64(len(t.Members))/t.countWork(), -max(rate, 0))
}

// maxConvergenceRate bounds the extrapolation of a short, steep part of a run.
const maxConvergenceRate = 1.0
