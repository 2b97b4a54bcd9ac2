package model

import (
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// vectorLength is the number of float64 values in the widest SIMD vector.
const vectorLength = 8

// rowWeights is a program's weights laid out for a single row, whose cost is
// call overhead and memory reads. Layers are padded with zeros to whole vectors.
type rowWeights struct {
	hidden [][]rowLayer // by branch
	output linalg.Dense // Direct and each branch's Output, concatenated
}

// rowLayer is a hidden layer with a column for each unit.
type rowLayer struct {
	linalg.Dense
	float32Weights linalg.Matrix[float32] // set if the conversion is exact
}

func newRowWeights(p *Program) *rowWeights {
	r := &rowWeights{hidden: make([][]rowLayer, len(p.Branches))}
	parts, width := []linalg.Dense{p.Direct}, linalg.RoundUp(p.Direct.Cols, vectorLength)
	for b, branch := range p.Branches {
		for _, w := range branch.Hidden {
			r.hidden[b] = append(r.hidden[b], newRowLayer(w))
		}
		parts, width = append(parts, branch.Output), width+linalg.RoundUp(branch.Output.Cols, vectorLength)
	}
	r.output = linalg.New[float64](p.Direct.Rows, width)
	for o := range r.output.Rows {
		row := r.output.GetRow(o)
		for _, part := range parts {
			row = row[linalg.RoundUp(copy(row, part.GetRow(o)), vectorLength):]
		}
	}
	return r
}

func newRowLayer(w linalg.Dense) rowLayer {
	l := rowLayer{Dense: linalg.New[float64](w.Cols, linalg.RoundUp(w.Rows, vectorLength))}
	for k := range w.Rows {
		for i, v := range w.GetRow(k) {
			l.SetElement(i, k, v)
		}
	}
	if !slices.ContainsFunc(w.Data, func(v float64) bool { return float64(float32(v)) != v }) {
		l.float32Weights = linalg.New[float32](l.Rows, l.Cols)
		for i := range l.Rows {
			kernel.ConvertPrecision(l.float32Weights.GetRow(i), l.GetRow(i))
		}
	}
	return l
}

// minWideLayerWeights is the number of weights that fill an L1 cache.
const minWideLayerWeights = 4096

// RoundWideLayers rounds the wide layers between hidden units to 24 bits, which
// halves the memory reads for a single row. Layers that large are trained in single
// precision. The first and last are unchanged, since their weights may cancel.
func RoundWideLayers(n *network.Net) {
	for l := 1; l < n.GetDepth(); l++ {
		if weights := n.Weights[n.GetLayerOffset(l):n.GetLayerOffset(l+1)]; len(weights) >= minWideLayerWeights {
			for i, w := range weights {
				weights[i] = float64(float32(w))
			}
		}
	}
}
