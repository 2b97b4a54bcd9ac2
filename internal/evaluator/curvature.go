package evaluator

import (
	"math"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

const (
	// unitStripSize and inputStripSize are the numbers of pairs that are computed at once, so that they stay in cache.
	unitStripSize  = 96
	inputStripSize = 480
	// basisPanelSize is the number of rows of a triangular factor that are multiplied at once.
	basisPanelSize = 24
)

// curvatureWorker accumulates a block's second-order sums with products in precision T, from the results of
// a worker in precision W. In channel c, the element of J for the weight from input n to unit k of layer l
// is deltas[l][c][k]·inputs[l][n].
type curvatureWorker[T, W linalg.Float] struct {
	*worker[W]
	inputs []linalg.Matrix[T]   // by layer
	deltas [][]linalg.Matrix[T] // by layer and channel

	left, right             linalg.Matrix[T] // strips of pairs, or the two factors of a grouped J
	factorPanel, basisPanel linalg.Matrix[W] // a panel of one of Request.Bases, and of Q
	basis                   linalg.Matrix[T] // Q
	steps                   []T
	part                    linalg.Part
}

func newCurvatureWorker[T, W linalg.Float](w *worker[W]) *curvatureWorker[T, W] {
	layers := w.info.CountCurvatureLayers(w.shape)
	c := &curvatureWorker[T, W]{worker: w, inputs: make([]linalg.Matrix[T], layers)}
	for range layers {
		c.deltas = append(c.deltas, make([]linalg.Matrix[T], w.info.CountChannels(w.shape)))
	}
	return c
}

// addCurvatureSums accumulates the second-order sums that request selects. It must follow addFirstOrderSums.
// It adds only part of the rows of the full H's sums, and the others if that is the first part.
func (c *curvatureWorker[T, W]) addCurvatureSums(sums *Sums, request *Request, weights []W, part linalg.Part) {
	c.part = part
	for l := range c.inputs {
		aliasOrConvert(&c.inputs[l], c.In[l])
	}
	if request.ResidualHessian {
		c.addResidualHessians(sums)
	}
	c.computeDeltas(weights)
	if request.Diagonal && part.Index == 0 {
		c.addDiagonal(sums)
	}
	if request.LinearizationPenalty && part.Index == 0 {
		c.addLinearizationPenalty(sums)
	}
	switch {
	case request.Directions != nil:
		c.addGroupedHessian(sums, request)
	case request.Hessian:
		c.addFullHessian(sums, request)
	}
}

// copyConverted copies src to dst in precision T.
func copyConverted[T, W linalg.Float](dst *linalg.Matrix[T], src linalg.Matrix[W]) {
	*dst = resizeMatrix(*dst, src.Rows, src.Cols)
	convertInto(*dst, 0, src)
}

// aliasOrConvert is copyConverted for a src that will not change: if T is W, dst aliases src.
func aliasOrConvert[T, W linalg.Float](dst *linalg.Matrix[T], src linalg.Matrix[W]) {
	if alias, ok := any(dst).(*linalg.Matrix[W]); ok {
		*alias = src
	} else {
		copyConverted(dst, src)
	}
}

// computeDeltas fills deltas. It overwrites the worker's seed and Delta.
func (c *curvatureWorker[T, W]) computeDeltas(weights []W) {
	if c.info.HasCoupledOutputs(c.shape) {
		c.applySqrtWeights(c.Derivative[0])
		aliasOrConvert(&c.deltas[0][0], c.Derivative[0])
		return
	}
	for channel := range c.shape.Outputs {
		c.seedChannel(channel)
		c.RunBackward(weights, c.seed)
		for l, delta := range c.Delta {
			if channel == c.shape.Outputs-1 {
				aliasOrConvert(&c.deltas[l][channel], delta)
			} else {
				copyConverted(&c.deltas[l][channel], delta)
			}
		}
		if c.info.IsClassification {
			copyConverted(&c.deltas[c.shape.GetDepth()][channel], c.seed)
		}
	}
}

// seedChannel sets seed to one factor of the loss's Hessian with respect to the outputs. For regression that
// is a unit vector. For classification, diag(p) − p·pᵀ = Σ_c p_c·(e_c − p)·(e_c − p)ᵀ.
func (c *curvatureWorker[T, W]) seedChannel(channel int) {
	scale := c.scratch.GetRow(0)
	copy(scale, c.sqrtWeights.GetRow(channel%c.sqrtWeights.Rows))
	if c.info.IsClassification {
		negated := c.scratch.GetRow(1)
		for j, p := range c.Y.GetRow(channel) {
			scale[j] *= W(math.Sqrt(float64(p)))
			negated[j] = -scale[j]
		}
		linalg.MultiplyRows(c.seed, negated, c.Y)
	} else {
		clear(c.seed.Data)
	}
	kernel.Axpy(c.seed.GetRow(channel), 1, scale)
}

// addFullHessian accumulates H over every unknown, tile by tile.
func (c *curvatureWorker[T, W]) addFullHessian(sums *Sums, request *Request) {
	c.left = resizeMatrix(c.left, unitStripSize, c.Y.Cols)
	tile := 0
	for l := range c.inputs {
		for m := range l + 1 {
			units := rowPairs[T]{c.deltas[l], c.deltas[m], l == m}
			c.visitInputStrips(l, m, func(strip linalg.Matrix[T], first int) {
				units.addDots(sliceColumns(sums.Tiles[tile], first, strip.Rows), c.part, c.left, strip)
			})
			tile++
		}
	}
	for channel, cross := range sums.Cross {
		c.transformBasis(sums, request, channel)
		for l := range c.inputs {
			jacobian := rowPairs[T]{a: c.deltas[l][channel : channel+1], b: c.inputs[l : l+1]}
			jacobian.addDots(cross.SliceRows(c.shape.GetLayerOffset(l), c.shape.GetLayerOffset(l+1)), c.part, c.left, c.basis)
		}
	}
}

// visitInputStrips calls visit with each strip of input pairs of layers l and m, and the index of its first pair.
func (c *curvatureWorker[T, W]) visitInputStrips(l, m int, visit func(strip linalg.Matrix[T], first int)) {
	inputs := rowPairs[T]{c.inputs[l : l+1], c.inputs[m : m+1], l == m}
	c.right = resizeMatrix(c.right, min(inputs.countPairs(), inputStripSize), c.Y.Cols)
	for first := 0; first < inputs.countPairs(); first += c.right.Rows {
		visit(inputs.buildStrip(c.right, first), first)
	}
}

func sliceColumns(m linalg.Dense, first, count int) linalg.Dense {
	return m.SliceBlock(0, m.Rows, first, first+count)
}

// addGroupedHessian accumulates the compact H directly from the rows (eq. 9 of the Adapt-MOLF paper).
func (c *curvatureWorker[T, W]) addGroupedHessian(sums *Sums, request *Request) {
	c.left = resizeMatrix(c.left, len(request.Directions), c.Y.Cols)
	c.right = resizeMatrix(c.right, len(request.Directions), c.Y.Cols)
	jacobian, netChanges := c.left, c.right
	for j, direction := range request.Directions {
		c.steps = append(c.steps[:0], make([]T, len(direction.Steps))...)
		kernel.ConvertPrecision(c.steps, direction.Steps)
		linalg.CombineRows(netChanges.GetRow(j), c.steps, direction.Inputs, c.inputs[direction.Layer])
	}
	for channel := range c.deltas[0] {
		for j, direction := range request.Directions {
			kernel.MultiplyElements(jacobian.GetRow(j), c.deltas[direction.Layer][channel].GetRow(direction.Unit), netChanges.GetRow(j))
		}
		linalg.AddGram(sums.Hessian, 1, jacobian)
		if request.Bases != nil {
			c.transformBasis(sums, request, channel)
			linalg.AddDots(sums.Cross[channel], 1, jacobian, c.basis)
		}
	}
}

// transformBasis sets basis to the channel's Q, and accumulates Q·Qᵀ. Channels must come in increasing
// order. Without missing targets, all share the Q of channel 0.
func (c *curvatureWorker[T, W]) transformBasis(sums *Sums, request *Request, channel int) {
	if channel >= len(request.Bases) {
		return
	}
	a := c.computeWeightedBasis(channel)
	if c.factorPanel.Data == nil {
		c.factorPanel = linalg.New[W](basisPanelSize, a.Rows)
	}
	c.basisPanel, c.basis = resizeMatrix(c.basisPanel, basisPanelSize, a.Cols), resizeMatrix(c.basis, a.Rows, a.Cols)
	for from := 0; from < a.Rows; from += basisPanelSize {
		to := min(from+basisPanelSize, a.Rows)
		factor, panel := c.factorPanel.SliceBlock(0, to-from, 0, to), c.basisPanel.SliceRows(0, to-from)
		convertInto(factor, 0, request.Bases[channel].SliceBlock(from, to, 0, to))
		linalg.MultiplyMatrices(panel, factor, a.SliceRows(0, to))
		convertInto(c.basis.SliceRows(from, to), 0, panel)
	}
	if c.part.Index == 0 {
		linalg.AddGram(sums.BasisGrams[channel], 1, c.basis)
	}
}

// addDiagonal accumulates δ²·x² for each weight (eq. 3 of the Adapt-MOLF paper).
func (c *curvatureWorker[T, W]) addDiagonal(sums *Sums) {
	for l, in := range c.inputs {
		c.left, c.right = resizeMatrix(c.left, c.shape.CountUnits(l), in.Cols), resizeMatrix(c.right, in.Rows, in.Cols)
		clear(c.left.Data)
		for _, delta := range c.deltas[l] {
			for k := range delta.Rows {
				linalg.AddRowProducts(c.left.SliceRows(k, k+1), delta.GetRow(k), delta.SliceRows(k, k+1))
			}
		}
		scaleRows(c.right, in, in)
		linalg.AddDots(network.ViewLayer(c.shape, l, sums.Diagonal), 1, c.left, c.right)
	}
}
