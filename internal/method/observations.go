package method

import (
	"math"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// Quantity is an output of a network, or its derivative with respect to an input.
type Quantity struct {
	Output int
	Input  int // NoInput selects the output itself
}

// NoInput is the Input of a Quantity that is not a derivative.
const NoInput = -1

// The kinds of quantity. Each has its own noise variance.
const (
	valueKind = iota
	slopeKind
	kindCount
)

func (q Quantity) getKind() int {
	if q.Input == NoInput {
		return valueKind
	}
	return slopeKind
}

// Observations are encoded rows in memory. The matrices have a column for each row.
type Observations struct {
	Inputs     linalg.Dense
	Quantities []Quantity
	Values     linalg.Dense // a row for each quantity; a missing value is NaN
	Weights    []float64    // their mean is 1
}

// residualSums holds weighted sums over the residuals r of one kind, and over their Jacobian J.
type residualSums struct {
	weight, squares float64
	gradient        linalg.Dense // rᵀ·J, as one row
	gram            linalg.Dense // the lower triangle of Jᵀ·J
}

// residualBlockRows is the number of rows whose Jacobian is held at once.
const residualBlockRows = 128

// residualEvaluator computes the residuals of a network of one shape. A slope is computed by
// forward-mode differentiation, and its Jacobian by reverse mode over that.
type residualEvaluator struct {
	*Observations
	shape network.Shape
	block *network.Block[float64]
	sums  [kindCount]residualSums

	// For each hidden layer: the derivatives with respect to an input of its pre-activations and
	// of its outputs, and the adjoints of its pre-activations and of their derivatives.
	netTangents, tangents, adjoints, tangentAdjoints []linalg.Dense
	jacobian, vectors                                linalg.Dense
}

func newResidualEvaluator(observations *Observations, shape network.Shape) *residualEvaluator {
	size := shape.CountWeights()
	e := &residualEvaluator{
		Observations: observations, shape: shape, block: network.NewBlock[float64](shape, residualBlockRows),
		jacobian: linalg.New[float64](size, residualBlockRows), vectors: linalg.New[float64](3, residualBlockRows),
	}
	for _, matrices := range []*[]linalg.Dense{&e.netTangents, &e.tangents, &e.adjoints, &e.tangentAdjoints} {
		for _, unitCount := range shape.Hidden {
			*matrices = append(*matrices, linalg.New[float64](unitCount, residualBlockRows))
		}
	}
	for kind := range e.sums {
		e.sums[kind] = residualSums{gradient: linalg.New[float64](1, size), gram: linalg.New[float64](size, size)}
	}
	return e
}

// computeSums sets e.sums for net. Without needsJacobian it leaves the gradients and Gram matrices as they are.
func (e *residualEvaluator) computeSums(net *network.Net, needsJacobian bool) {
	for kind := range e.sums {
		sums := &e.sums[kind]
		if sums.weight, sums.squares = 0, 0; needsJacobian {
			clear(sums.gradient.Data)
			clear(sums.gram.Data)
		}
	}
	for start := 0; start < len(e.Weights); start += residualBlockRows {
		e.loadBlock(net, start, min(residualBlockRows, len(e.Weights)-start))
		residuals, scales := e.vectors.GetRow(0), e.vectors.GetRow(1)
		for index, q := range e.Quantities {
			e.predictQuantity(residuals, net, q)
			sums := &e.sums[q.getKind()]
			for i, observed := range e.Values.GetRow(index)[start:][:len(residuals)] {
				if math.IsNaN(observed) {
					residuals[i], scales[i] = 0, 0
					continue
				}
				scales[i] = math.Sqrt(e.Weights[start+i])
				residuals[i] = scales[i] * (observed - residuals[i])
			}
			sums.weight, sums.squares = sums.weight+kernel.Dot(scales, scales), sums.squares+kernel.Dot(residuals, residuals)
			if needsJacobian {
				e.computeJacobian(net, q, scales)
				linalg.AddDots(sums.gradient, 1, e.vectors.SliceRows(0, 1), e.jacobian)
				linalg.AddGram(sums.gram, 1, e.jacobian)
			}
		}
	}
}

func (e *residualEvaluator) loadBlock(net *network.Net, start, rowCount int) {
	e.block.SetRowCount(rowCount)
	e.jacobian.Cols, e.vectors.Cols = rowCount, rowCount
	for l := range e.tangents {
		e.netTangents[l].Cols, e.tangents[l].Cols, e.adjoints[l].Cols, e.tangentAdjoints[l].Cols = rowCount, rowCount, rowCount, rowCount
	}
	for k := range e.Inputs.Rows {
		copy(e.block.X.GetRow(k), e.Inputs.GetRow(k)[start:])
	}
	e.block.RunForward(net.Weights)
	e.block.ComputeDerivatives()
}

// predictQuantity sets dst to q on the loaded block. For a slope it also sets the tangents.
func (e *residualEvaluator) predictQuantity(dst []float64, net *network.Net, q Quantity) {
	if q.Input == NoInput {
		copy(dst, e.block.Y.GetRow(q.Output))
		return
	}
	ones, outputWeights := e.block.In[0].GetRow(0), net.GetOutputLayer().GetRow(q.Output)
	kernel.ScaleVector(dst, outputWeights[1+q.Input], ones)
	for l, netTangent := range e.netTangents {
		layer := net.GetLayer(l)
		if l > 0 {
			linalg.MultiplyMatrices(netTangent, layer.SliceBlock(0, layer.Rows, 1, layer.Cols), e.tangents[l-1])
		}
		for k := range layer.Rows {
			if l == 0 {
				kernel.ScaleVector(netTangent.GetRow(k), layer.GetElement(k, 1+q.Input), ones)
			}
			kernel.MultiplyElements(e.tangents[l].GetRow(k), netTangent.GetRow(k), e.block.Derivative[l].GetRow(k))
			if l == net.GetDepth()-1 {
				kernel.Axpy(dst, outputWeights[1+net.Inputs+k], e.tangents[l].GetRow(k))
			}
		}
	}
}

// computeJacobian sets e.jacobian to the derivatives of scales·q with respect to the weights. It must follow predictQuantity.
func (e *residualEvaluator) computeJacobian(net *network.Net, q Quantity, scales []float64) {
	depth, isSlope, basisSize := net.GetDepth(), q.Input != NoInput, net.GetBasisSize()
	clear(e.jacobian.Data[net.CountHiddenWeights()*e.jacobian.Stride:])
	outputRows := e.jacobian.SliceRows(net.CountHiddenWeights()+q.Output*basisSize, net.CountHiddenWeights()+(q.Output+1)*basisSize)
	if !isSlope {
		linalg.MultiplyRows(outputRows, scales, e.block.In[depth])
	} else if copy(outputRows.GetRow(1+q.Input), scales); depth > 0 {
		linalg.MultiplyRows(outputRows.SliceRows(1+net.Inputs, basisSize), scales, e.tangents[depth-1])
	}
	a, b := net.Activation.GetSecondDerivativeCoefficients()
	for l := depth - 1; l >= 0; l-- {
		e.seedAdjoints(net, l, q, scales)
		fanIn, curvature := net.GetFanIn(l), e.vectors.GetRow(2)
		for k := range net.Hidden[l] {
			adjoint, tangentAdjoint, derivative := e.adjoints[l].GetRow(k), e.tangentAdjoints[l].GetRow(k), e.block.Derivative[l].GetRow(k)
			if isSlope { // the tangent f′·u depends on the pre-activation through f″ = f′·(a + b·f)
				kernel.ApplyQuadratic(curvature, e.block.Out[l].GetRow(k), a, b, 0)
				kernel.MultiplyElements(curvature, curvature, e.netTangents[l].GetRow(k))
				kernel.MultiplyElements(curvature, curvature, tangentAdjoint)
				kernel.Axpy(adjoint, 1, curvature)
				kernel.MultiplyElements(tangentAdjoint, tangentAdjoint, derivative)
			}
			kernel.MultiplyElements(adjoint, adjoint, derivative)
			unitRows := e.jacobian.SliceRows(net.GetLayerOffset(l)+k*fanIn, net.GetLayerOffset(l)+(k+1)*fanIn)
			if linalg.MultiplyRows(unitRows, adjoint, e.block.In[l]); isSlope && l == 0 {
				kernel.Axpy(unitRows.GetRow(1+q.Input), 1, tangentAdjoint)
			} else if isSlope {
				linalg.AddRowProducts(unitRows.SliceRows(1, fanIn), tangentAdjoint, e.tangents[l-1])
			}
		}
	}
}

// seedAdjoints sets the adjoints of layer l to those of its outputs and tangents, from the layer above.
func (e *residualEvaluator) seedAdjoints(net *network.Net, l int, q Quantity, scales []float64) {
	above, isSlope := net.GetLayer(l+1), q.Input != NoInput
	outgoing := above.SliceBlock(0, above.Rows, above.Cols-net.Hidden[l], above.Cols)
	if l < net.GetDepth()-1 {
		if linalg.MultiplyTransposed(e.adjoints[l], outgoing, e.adjoints[l+1]); isSlope {
			linalg.MultiplyTransposed(e.tangentAdjoints[l], outgoing, e.tangentAdjoints[l+1])
		}
		return
	}
	seeded := e.adjoints[l]
	if isSlope {
		clear(seeded.Data)
		seeded = e.tangentAdjoints[l]
	}
	for k, weight := range outgoing.GetRow(q.Output) {
		kernel.ScaleVector(seeded.GetRow(k), weight, scales)
	}
}
