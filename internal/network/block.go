package network

import (
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// Block runs a network on a batch of rows. Each of its matrices has a row for each feature or unit, and a
// column for each data row.
type Block[T linalg.Float] struct {
	// X holds the inputs, which the caller fills, and Y the outputs.
	X, Y linalg.Matrix[T]
	// In[l] is the input of layer l, preceded by a row of ones. The last is the basis [1, x, O_last].
	In []linalg.Matrix[T]
	// Out[l] is the output of hidden layer l. It is a view into In[l+1].
	Out []linalg.Matrix[T]
	// Derivative[l] is f′ of hidden layer l, after ComputeDerivatives.
	Derivative []linalg.Matrix[T]
	// Delta[l] is written by RunBackward and ComputeTangent, with one value for each unit of hidden layer l and data row.
	Delta []linalg.Matrix[T]

	shape   Shape
	maxRows int
}

// NewBlock returns a block for up to maxRows rows.
func NewBlock[T linalg.Float](shape Shape, maxRows int) *Block[T] {
	depth := shape.GetDepth()
	b := &Block[T]{shape: shape, maxRows: maxRows, Y: linalg.New[T](shape.Outputs, maxRows)}
	b.In = make([]linalg.Matrix[T], depth+1)
	b.Out = make([]linalg.Matrix[T], depth)
	for l := 1; l < depth; l++ {
		b.In[l] = NewLayerInput[T](shape.GetFanIn(l), maxRows)
		b.Out[l-1] = b.In[l].SliceRows(1, b.In[l].Rows)
	}
	b.SetBasis(NewLayerInput[T](shape.GetBasisSize(), maxRows))
	return b
}

// NewLayerInput returns a matrix whose first row is ones.
func NewLayerInput[T linalg.Float](fanIn, maxRows int) linalg.Matrix[T] {
	in := linalg.New[T](fanIn, maxRows)
	for i := range in.GetRow(0) {
		in.Data[i] = 1
	}
	return in
}

// SetBasis replaces the storage of the basis, and so of X and the last hidden layer's outputs.
func (b *Block[T]) SetBasis(basis linalg.Matrix[T]) {
	depth := len(b.Out)
	b.In[0], b.X = basis.SliceRows(0, 1+b.shape.Inputs), basis.SliceRows(1, 1+b.shape.Inputs)
	if b.In[depth] = basis; depth > 0 {
		b.Out[depth-1] = basis.SliceRows(1+b.shape.Inputs, basis.Rows)
	}
}

// SetRowCount sets the number of rows in use.
func (b *Block[T]) SetRowCount(rowCount int) {
	b.X.Cols, b.Y.Cols = rowCount, rowCount
	for _, matrices := range [...][]linalg.Matrix[T]{b.In, b.Out, b.Derivative, b.Delta} {
		for l := range matrices {
			matrices[l].Cols = rowCount
		}
	}
}

// RunForward computes every layer from X.
func (b *Block[T]) RunForward(weights []T) {
	for l, out := range b.Out {
		linalg.MultiplyMatrices(out, ViewLayer(b.shape, l, weights), b.In[l])
		for k := range out.Rows {
			ApplyActivation(b.shape.Activation, out.GetRow(k), out.GetRow(k))
		}
	}
	b.RunOutputLayer(weights)
}

// RunOutputLayer computes Y from the basis.
func (b *Block[T]) RunOutputLayer(weights []T) {
	depth := len(b.Out)
	linalg.MultiplyMatrices(b.Y, ViewLayer(b.shape, depth, weights), b.In[depth])
}

// ComputeDerivatives fills Derivative. It must follow RunForward, and precede RunBackward and ComputeTangent.
func (b *Block[T]) ComputeDerivatives() {
	if b.Derivative == nil {
		for _, units := range b.shape.Hidden {
			b.Derivative = append(b.Derivative, linalg.New[T](units, b.maxRows))
			b.Delta = append(b.Delta, linalg.New[T](units, b.maxRows))
		}
		b.SetRowCount(b.Y.Cols)
	}
	for l, out := range b.Out {
		for k := range out.Rows {
			ComputeActivationDerivative(b.shape.Activation, b.Derivative[l].GetRow(k), out.GetRow(k))
		}
	}
}

// RunBackward sets Delta to the derivatives of Σᵢ seedᵢ·yᵢ with respect to the pre-activations.
func (b *Block[T]) RunBackward(weights []T, seed linalg.Matrix[T]) {
	for l := range slices.Backward(b.Out) {
		linalg.MultiplyTransposed(b.Delta[l], b.viewOutgoingWeights(l, weights), seed)
		b.multiplyByDerivative(l)
		seed = b.Delta[l]
	}
}

// ComputeTangent sets dst to the derivative of the outputs along direction in weight space.
func (b *Block[T]) ComputeTangent(dst linalg.Matrix[T], weights, direction []T) {
	for l, in := range b.In {
		tangent := dst
		if l < len(b.Out) {
			tangent = b.Delta[l]
		}
		linalg.MultiplyMatrices(tangent, ViewLayer(b.shape, l, direction), in)
		if l > 0 {
			b.multiplyByDerivative(l - 1)
			linalg.AddMatrixProduct(tangent, 1, b.viewOutgoingWeights(l-1, weights), b.Delta[l-1])
		}
	}
}

// viewOutgoingWeights returns the weights from hidden layer l to the next layer.
func (b *Block[T]) viewOutgoingWeights(l int, weights []T) linalg.Matrix[T] {
	w := ViewLayer(b.shape, l+1, weights)
	return w.SliceBlock(0, w.Rows, w.Cols-b.shape.Hidden[l], w.Cols)
}

func (b *Block[T]) multiplyByDerivative(l int) {
	for k := range b.Delta[l].Rows {
		kernel.MultiplyElements(b.Delta[l].GetRow(k), b.Delta[l].GetRow(k), b.Derivative[l].GetRow(k))
	}
}
