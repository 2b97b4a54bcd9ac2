package evaluator

import (
	"math"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// Coupling holds the output weights V of a network with one hidden layer, where one channel represents every
// output: the Jacobian of output i is that of the channel, with the columns of unit k multiplied by V[i,k].
type Coupling struct {
	outputWeights linalg.Dense // outputs × units
	gram          linalg.Dense // VᵀV
}

func newCoupling(net *network.Net) *Coupling {
	outputLayer, unitCount := net.GetOutputLayer(), net.Hidden[0]
	c := &Coupling{outputWeights: linalg.New[float64](outputLayer.Rows, unitCount), gram: linalg.New[float64](unitCount, unitCount)}
	for i := range outputLayer.Rows {
		copy(c.outputWeights.GetRow(i), outputLayer.GetRow(i)[outputLayer.Cols-unitCount:])
	}
	linalg.MultiplyTransposed(c.gram, c.outputWeights, c.outputWeights)
	return c
}

// ApplyTo multiplies block (k, j) of h by (VᵀV)[k,j], which converts the channel's JᵀJ into the sum over outputs.
func (c *Coupling) ApplyTo(h linalg.Dense) {
	unknownsPerUnit := h.Rows / c.outputWeights.Cols
	factors := make([]float64, h.Rows)
	for k := range c.outputWeights.Cols {
		end := (k + 1) * unknownsPerUnit
		repeatElements(factors[:end], c.gram.GetRow(k)[:k+1])
		rows := h.SliceBlock(k*unknownsPerUnit, end, 0, end)
		linalg.MultiplyRows(rows, factors, rows)
	}
}

// ApplyToDiagonal is ApplyTo for the diagonal of h.
func (c *Coupling) ApplyToDiagonal(diagonal []float64) {
	unknownsPerUnit := len(diagonal) / c.gram.Rows
	for k := range c.gram.Rows {
		elements := diagonal[k*unknownsPerUnit:][:unknownsPerUnit]
		kernel.ScaleVector(elements, c.gram.GetElement(k, k), elements)
	}
}

// GetGram returns VᵀV.
func (c *Coupling) GetGram() linalg.Dense { return c.gram }

// FillFactors sets the element of dst for each unknown of unit k to V[output,k].
func (c *Coupling) FillFactors(dst []float64, output int) {
	repeatElements(dst, c.outputWeights.GetRow(output))
}

// sumAbsWeights returns Σᵢ |V[i,k]|.
func (c *Coupling) sumAbsWeights(k int) (sum float64) {
	for i := range c.outputWeights.Rows {
		sum += math.Abs(c.outputWeights.GetElement(i, k))
	}
	return sum
}

// repeatElements fills dst with len(dst)/len(values) consecutive copies of each value.
func repeatElements(dst, values []float64) {
	repeatCount := len(dst) / len(values)
	for k, v := range values {
		for i := range dst[k*repeatCount:][:repeatCount] {
			dst[k*repeatCount+i] = v
		}
	}
}

// scaleRows sets dst to the elementwise product of factors and src. A single row of factors is broadcast.
func scaleRows[T linalg.Float](dst, factors, src linalg.Matrix[T]) {
	if factors.Rows == 1 {
		linalg.MultiplyRows(dst, factors.GetRow(0), src)
		return
	}
	for i := range dst.Rows {
		kernel.MultiplyElements(dst.GetRow(i), factors.GetRow(i), src.GetRow(i))
	}
}
