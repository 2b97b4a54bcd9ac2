package evaluator

import (
	"slices"

	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// basisCache keeps results between the requests that have CacheBytes. Variable projection evaluates each hidden
// layer twice, for the output weights and then for the gradient, and the inputs never change.
type basisCache struct {
	shape         network.Shape
	maxBlockRows  int
	hiddenWeights []float64                // of the last request
	bases         []linalg.Matrix[float32] // [1, x, O] of the leading blocks
	inputSums     Sums                     // the Gram matrices of [1, x]

	// What bases already hold in the current sweep.
	hasInputs, hasUnits bool
}

// prepareSweep decides what the sweep for request can reuse.
func (c *basisCache) prepareSweep(request *Request, maxBlockRows, blockCount int) {
	net := request.Net
	if c.hasInputs = c.hiddenWeights != nil && c.shape.Equal(net.Shape); !c.hasInputs {
		cachedCount := min(int64(blockCount), request.CacheBytes/int64(4*net.GetBasisSize()*maxBlockRows))
		*c = basisCache{shape: net.Shape, maxBlockRows: maxBlockRows, bases: make([]linalg.Matrix[float32], cachedCount)}
	}
	hiddenWeights := net.Weights[:net.CountHiddenWeights()]
	c.hasUnits = slices.Equal(c.hiddenWeights, hiddenWeights)
	c.hiddenWeights = append(c.hiddenWeights[:0], hiddenWeights...)
}

// getBasis returns the storage of one block's basis. It is allocated by the thread that first fills it.
func (c *basisCache) getBasis(blockIndex int) linalg.Matrix[float32] {
	if c.bases[blockIndex].Data == nil {
		c.bases[blockIndex] = network.NewLayerInput[float32](c.shape.GetBasisSize(), c.maxBlockRows)
	}
	return c.bases[blockIndex]
}

// copyInputGrams sets the rows of sums.Grams that belong to [1, x], which it sums only once.
func (c *CPU) copyInputGrams(sums *Sums) {
	inputSums := &c.cache.inputSums
	if inputSums.Grams == nil {
		linear := &Request{Net: network.New(network.Shape{Inputs: c.Inputs, Outputs: c.Outputs}), NormalEquations: true, Float32: true}
		inputSums.Reset(linear, c.Info, nil)
		c.sumChunks(inputSums, linear)
	}
	for i, gram := range inputSums.Grams {
		for j := range gram.Rows {
			copy(sums.Grams[i].GetRow(j), gram.GetRow(j)[:j+1])
		}
	}
}
