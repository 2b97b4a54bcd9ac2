package search

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/gp"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

// canSurrogateUseKnowledge reports whether a Gaussian process can honour the problem's
// Knowledge, if it has any. It guarantees no monotonicity, and each slope counts as a row.
func (p *Profile) canSurrogateUseKnowledge() bool {
	k := p.Knowledge
	if k == nil {
		return true
	}
	counts, total := make([]int, len(p.Schema.Targets)), 0
	for _, row := range k.Rows {
		for i, value := range row.Values {
			if !math.IsNaN(value) {
				counts[k.Quantities[i].Output]++
				total++
			}
		}
	}
	return !slices.ContainsFunc(k.Signs, func(sign float64) bool { return sign != 0 }) &&
		slices.Max(counts) <= maxSurrogateRows && total <= maxSurrogateValues && gp.EstimateMemory(slices.Max(counts)) <= p.Memory/2
}

// listFoldRows returns the rows of the partitions, in the order of their train.Sample.
func listFoldRows(k *train.Knowledge, partitions split.PartitionMask) []train.ObservedRow {
	return slices.DeleteFunc(slices.Clone(k.Rows), func(row train.ObservedRow) bool { return partitions>>row.Partition&1 == 0 })
}

// buildTargetDesign returns the design of a target, with its slopes if there are any, or nil if they cannot be matched to its rows.
func (p *Profile) buildTargetDesign(t *designTable, target int) *gp.Design {
	d, k := t.buildDesign(target), p.Knowledge
	if k == nil || !slices.ContainsFunc(k.Quantities, func(q method.Quantity) bool { return q.Output == target && q.Input != method.NoInput }) {
		return d
	}
	slopes := linalg.NewView(t.inputs.Rows, t.inputs.Cols, slices.Repeat([]float64{math.NaN()}, t.inputs.Rows*t.inputs.Cols))
	for fold, partitions := range p.folds {
		rows := listFoldRows(k, partitions)
		if len(rows) != len(t.samples[fold].Weights) { // identical rows lie in several partitions, and are one row of k
			return nil
		}
		for index, q := range k.Quantities {
			if q.Output != target || q.Input == method.NoInput {
				continue
			}
			// The design has the raw target, and the raw value of a plain number.
			factor := p.Schema.Targets[target].Scale
			if t.space.IsRaw[q.Input] {
				factor *= p.Schema.Features[q.Input].Rate
			}
			for i, row := range rows {
				slopes.SetElement(q.Input, t.foldStarts[fold]+i, factor*row.Values[index])
			}
		}
	}
	d.AddSlopes(slopes, t.targets.GetRow(target))
	return d
}
