package model

import (
	"cmp"
	"slices"
	"sync"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// Program is a model's ensemble, compiled for prediction and
// BuildGraph. From the features x it gives the outputs
//
//	y = Direct·[1, x] + Σ over branches of Output·h,   h = f(Hiddenₗ·[1, … f(Hidden₀·[1, x])])
//
// The mean over networks and a classifier's temperature are in the weights.
type Program struct {
	Direct   linalg.Dense
	Branches []Branch
	Basis    *linalg.Dense // if not nil, it multiplies y

	getRowWeights func() *rowWeights // built on first use
}

// Branch is one deep network, or all the shallow ones of one activation,
// concatenated. Matrices have a row for each unit and no row padding.
type Branch struct {
	Activation network.Activation
	Hidden     []linalg.Dense
	Output     linalg.Dense
}

// compileProgram returns the program for gain times the ensemble.
func compileProgram(ensemble network.Ensemble, gain float64) *Program {
	inputCount, outputCount := ensemble.Nets[0].Inputs, ensemble.Nets[0].Outputs
	p := &Program{Direct: linalg.NewView(outputCount, 1+inputCount, make([]float64, outputCount*(1+inputCount)))}
	p.Basis = ensemble.Basis
	var groups [][]int // of indices of networks
	for k, n := range ensemble.Nets {
		for o := range outputCount {
			kernel.Axpy(p.Direct.GetRow(o), gain*ensemble.GetWeight(k, o), n.GetOutputLayer().GetRow(o))
		}
		g := slices.IndexFunc(groups, func(g []int) bool {
			first := ensemble.Nets[g[0]]
			return n.GetDepth() == 1 && first.GetDepth() == 1 && first.Activation == n.Activation
		})
		if g >= 0 {
			groups[g] = append(groups[g], k)
		} else if n.GetDepth() > 0 {
			groups = append(groups, []int{k})
		}
	}
	for _, group := range groups {
		p.Branches = append(p.Branches, buildBranch(ensemble, group, gain))
	}
	p.getRowWeights = sync.OnceValue(func() *rowWeights { return newRowWeights(p) })
	return p
}

// buildBranch merges the listed networks of an ensemble: one deep one, or several shallow ones.
func buildBranch(ensemble network.Ensemble, indices []int, gain float64) Branch {
	first := ensemble.Nets[indices[0]]
	b := Branch{Activation: first.Activation}
	for l := range first.GetDepth() {
		var weights []float64
		for _, k := range indices {
			n := ensemble.Nets[k]
			weights = append(weights, n.Weights[n.GetLayerOffset(l):n.GetLayerOffset(l+1)]...)
		}
		b.Hidden = append(b.Hidden, linalg.NewView(len(weights)/first.GetFanIn(l), first.GetFanIn(l), weights))
	}
	var weights []float64
	for o := range first.Outputs {
		for _, k := range indices {
			start := len(weights)
			weights = append(weights, ensemble.Nets[k].GetOutputLayer().GetRow(o)[1+first.Inputs:]...)
			kernel.ScaleVector(weights[start:], gain*ensemble.GetWeight(k, o), weights[start:])
		}
	}
	b.Output = linalg.NewView(first.Outputs, len(weights)/first.Outputs, weights)
	return b
}

// CountFeatures returns the length of x.
func (p *Program) CountFeatures() int { return p.Direct.Cols - 1 }

// CountOutputs returns the length of y.
func (p *Program) CountOutputs() int { return cmp.Or(p.Basis, &p.Direct).Rows }

// GetMaxWidth returns the number of units in the widest hidden layer.
func (p *Program) GetMaxWidth() (width int) {
	for _, branch := range p.Branches {
		for _, w := range branch.Hidden {
			width = max(width, w.Rows)
		}
	}
	return width
}

// CountWeights returns the number of weights, which is the number of multiplications for each row.
func (p *Program) CountWeights() int {
	n := len(p.Direct.Data)
	if p.Basis != nil {
		n += len(p.Basis.Data)
	}
	for _, branch := range p.Branches {
		n += len(branch.Output.Data)
		for _, w := range branch.Hidden {
			n += len(w.Data)
		}
	}
	return n
}
