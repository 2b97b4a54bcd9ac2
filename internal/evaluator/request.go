package evaluator

import (
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// Request selects the quantities that one sweep sums, in addition to the error. It is plain data, so that it
// can be sent to other ranks.
type Request struct {
	Net *network.Net

	// Span and Minibatch select the rows. Minibatch lists segment indices, and takes precedence if it is not nil.
	Span      Span
	Minibatch []int32
	// Float32 runs the network in float32. It implies Float32Curvature, and excludes EnsembleMembers.
	Float32 bool

	// CacheBytes, if positive, allows the evaluator to keep the inputs' Gram matrix, and that many bytes of the
	// rows' bases, for the next such request. It needs Float32, every row and one hidden layer. Its value does
	// not change the sums.
	CacheBytes int64

	// Gradient selects G.
	Gradient bool
	// NormalEquations selects the output layer's normal equations: Sums.Grams, and that layer's part of G.
	NormalEquations bool
	// CurvatureDirection is the direction d for Sums.DirectionalCurvature = dᵀHd.
	CurvatureDirection []float64
	// EnsembleMembers are networks whose outputs are averaged with Net's. With them, only the errors may be selected.
	EnsembleMembers []*network.Net

	Curvature
}

// Span selects the rows whose sample positions are in [Start, Start+Fraction) modulo 1. A row's position is
// derived from its key, so the sample does not depend on how rows are distributed among ranks. The zero Span
// selects every row.
type Span struct{ Start, Fraction float64 }

// Curvature selects second-order sums. The unknowns of H are the weights of the hidden layers and, for
// classification, those of the output layer too.
type Curvature struct {
	// Diagonal selects H's diagonal.
	Diagonal bool
	// Hessian selects H: over every unknown, or over Directions if that is not nil.
	Hessian    bool
	Directions []Direction
	// AcceptsSolver allows the evaluator to set Sums.Solver in place of Sums.Hessian.
	AcceptsSolver bool
	// Bases, together with Hessian, selects Sums.Cross and Sums.BasisGrams. It holds one lower triangular matrix
	// for each of Sums.Grams, which transforms the basis A into Q = Bases[i]·A. A nearly orthonormal Q limits
	// the rounding error in float32.
	Bases []linalg.Dense
	// LinearizationPenalty selects OLL's penalty. ResidualHessian selects Sums.ResidualHessian and
	// Sums.AbsResidualHessian.
	LinearizationPenalty, ResidualHessian bool
	// Float32Curvature computes the second-order products in float32. Their rounding changes the step, but not
	// the minimum.
	Float32Curvature bool
}

// Direction is a vector over some of the weights of one unit. The directions of a request are sorted by
// unit, and every unit of a layer has the same number of them.
type Direction struct {
	Layer, Unit int
	Inputs      []int32   // indices into the unit's weights
	Steps       []float64 // the component for each index
}

// IsRequested reports whether c selects any sum.
func (c *Curvature) IsRequested() bool {
	return c.Diagonal || c.Hessian || c.LinearizationPenalty || c.ResidualHessian
}

// CountCurvatureLayers is the number of leading layers whose weights are H's unknowns.
func (info Info) CountCurvatureLayers(shape network.Shape) int {
	if info.IsClassification {
		return shape.GetDepth() + 1
	}
	return shape.GetDepth()
}

// CountUnknowns is the order of the full H.
func (info Info) CountUnknowns(shape network.Shape) int {
	return shape.GetLayerOffset(info.CountCurvatureLayers(shape))
}

// CountGrams is the number of Gram matrices of the basis: one for each output if targets are missing, since
// each output then sums over different rows.
func (info Info) CountGrams() int {
	if info.HasMissingTargets {
		return info.Outputs
	}
	return 1
}

// HasCoupledOutputs reports whether the outputs enter H only through VᵀV, as they do with one hidden layer.
// One channel then represents all of them:
//
//	H[(k,n),(j,m)] = (VᵀV)[k,j] · Σ f′ₖ·f′ⱼ·xₙ·xₘ / N
func (info Info) HasCoupledOutputs(shape network.Shape) bool {
	return shape.GetDepth() == 1 && shape.Outputs > 1 && !info.IsClassification && !info.HasMissingTargets
}

// CountChannels is the number of rows of J that each data row gives.
func (info Info) CountChannels(shape network.Shape) int {
	if info.HasCoupledOutputs(shape) {
		return 1
	}
	return shape.Outputs
}

// getHessianOrder returns the order of the Hessian that request selects.
func (info Info) getHessianOrder(request *Request) int {
	if request.Directions != nil {
		return len(request.Directions)
	}
	return info.CountUnknowns(request.Net.Shape)
}
