package evaluator

import (
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/parallel"
)

// Sums is the result of a sweep, as weighted means over its rows. Only the requested fields are valid, and
// only the lower triangles of symmetric matrices. The zero value is ready for use, and reuses its buffers
// across sweeps.
type Sums struct {
	// Error is E. Errors is each output's mean squared error: for classification, that of its probability.
	Error  float64
	Errors []float64
	// DirectionalCurvature is dᵀHd.
	DirectionalCurvature float64
	// Gradient and Diagonal are laid out like the weights.
	Gradient, Diagonal []float64
	// Grams is A·Aᵀ for the basis A = [1, x, O_last]; see Info.CountGrams.
	Grams []linalg.Dense

	Hessian linalg.Dense
	// Solver, if not nil, replaces Hessian. It is valid until the evaluator's next request that accepts one.
	Solver HessianSolver
	// Cross is Jᵀ·Qᵀ for each channel, and BasisGrams is Q·Qᵀ for each of Bases.
	Cross, BasisGrams []linalg.Dense
	// LinearizationPenalty is OLL's penalty, with cₖ = Σᵢ |∂yᵢ/∂Oₖ|·|f″ₖ| / Nh.
	LinearizationPenalty UnitBlocks
	// ResidualHessian is the term within each unit that the Gauss-Newton matrix omits, with cₖ = −Σᵢ
	// rᵢ·∂yᵢ/∂Oₖ·f″ₖ. AbsResidualHessian is its upper bound, with |cₖ|.
	ResidualHessian, AbsResidualHessian UnitBlocks

	// Coupling is set if one channel represents all outputs. It is already applied to Hessian, but not to Cross.
	Coupling *Coupling

	// Tiles holds the full H before Finalize, for each pair of layers: pairs of units × pairs of inputs.
	Tiles []linalg.Dense

	buffer          []float64    // backing array of every quantity that is summed over rows
	unpackedHessian linalg.Dense // destination of unpackTiles
}

// Indices of the scalars at the start of Sums.GetBuffer.
const (
	TotalWeightIndex = iota
	DirectionalCurvatureIndex
	DevianceIndex
	ScalarCount
)

// GetBuffer returns the backing array of every sum. Errors follows the scalars.
func (s *Sums) GetBuffer() []float64 { return s.buffer }

// GetOffset returns the index in GetBuffer at which one of the sums starts.
func (s *Sums) GetOffset(sum []float64) int { return cap(s.buffer) - cap(sum) }

// Reset sizes the sums for request and sets them to zero. solver, if not nil, will hold the full H.
func (s *Sums) Reset(request *Request, info Info, solver HessianSolver) {
	s.Solver = solver
	size := s.assignBufferViews(request, info)
	if size > cap(s.buffer) {
		s.buffer = linalg.AllocateZeros[float64](size)
		s.assignBufferViews(request, info)
		return
	}
	s.buffer = s.buffer[:size]
	clear(s.buffer)
}

// assignBufferViews returns the buffer length that request needs. If buffer has that capacity, it also
// points each requested sum at its range of buffer.
func (s *Sums) assignBufferViews(request *Request, info Info) int {
	shape, length := request.Net.Shape, ScalarCount
	assignMatrix := func(isRequested bool, rows, cols int) (m linalg.Dense) {
		if isRequested {
			if length += rows * cols; length <= cap(s.buffer) {
				m = linalg.NewView(rows, cols, s.buffer[length-rows*cols:length])
			}
		}
		return m
	}
	assignMatrices := func(list []linalg.Dense, isRequested bool, count, rows, cols int) []linalg.Dense {
		for list = list[:0]; isRequested && len(list) < count; {
			list = append(list, assignMatrix(true, rows, cols))
		}
		return list
	}
	basisSize, order := shape.GetBasisSize(), info.getHessianOrder(request)
	s.Errors = assignMatrix(true, 1, info.Outputs).Data
	s.Gradient = assignMatrix(request.Gradient || request.NormalEquations, 1, shape.CountWeights()).Data
	s.Diagonal = assignMatrix(request.Diagonal, 1, shape.CountWeights()).Data
	s.Grams = assignMatrices(s.Grams, request.NormalEquations, info.CountGrams(), basisSize, basisSize)
	s.Hessian = assignMatrix(request.Directions != nil, order, order)
	s.Cross = assignMatrices(s.Cross, request.Bases != nil, info.CountChannels(shape), order, basisSize)
	s.BasisGrams = assignMatrices(s.BasisGrams, true, len(request.Bases), basisSize, basisSize)
	assignUnitBlocks := func(list UnitBlocks, isRequested bool) UnitBlocks {
		for list = list[:0]; isRequested && len(list) < shape.GetDepth(); {
			list = append(list, assignMatrix(true, shape.CountUnits(len(list)), countTriangleElements(shape.GetFanIn(len(list)))))
		}
		return list
	}
	s.LinearizationPenalty = assignUnitBlocks(s.LinearizationPenalty, request.LinearizationPenalty)
	s.ResidualHessian = assignUnitBlocks(s.ResidualHessian, request.ResidualHessian)
	s.AbsResidualHessian = assignUnitBlocks(s.AbsResidualHessian, request.ResidualHessian)
	s.Tiles = s.Tiles[:0]
	for l := range info.CountCurvatureLayers(shape) {
		for m := 0; m <= l && request.Hessian && request.Directions == nil && s.Solver == nil; m++ {
			units, inputs := GetTileSize(shape, l, m)
			s.Tiles = append(s.Tiles, assignMatrix(true, units, inputs))
		}
	}
	return length
}

// Finalize divides the sums by the total weight, unpacks the Hessian and applies the coupling.
func (s *Sums) Finalize(pool *parallel.Pool, request *Request, info Info) {
	scale := 1 / s.buffer[TotalWeightIndex]
	linalg.VisitRanges(pool, len(s.buffer), len(s.buffer), func(from, to int) { kernel.ScaleVector(s.buffer[from:to], scale, s.buffer[from:to]) })
	s.DirectionalCurvature, s.Error = s.buffer[DirectionalCurvatureIndex], s.buffer[DevianceIndex]
	for i := 0; i < len(s.Errors) && !info.IsClassification; i++ {
		s.Error += s.Errors[i]
	}
	shape := request.Net.Shape
	if len(s.Tiles) > 0 {
		if n := info.CountUnknowns(shape); s.unpackedHessian.Rows != n {
			s.unpackedHessian = linalg.New[float64](n, n)
		}
		s.Hessian = s.unpackedHessian
		unpackTiles(pool, s.Hessian, s.Tiles, shape)
	}
	s.Coupling = nil
	if !request.IsRequested() || !info.HasCoupledOutputs(shape) {
		return
	}
	s.Coupling = newCoupling(request.Net)
	if request.Hessian && s.Solver == nil {
		s.Coupling.ApplyTo(s.Hessian)
	}
	if request.Diagonal {
		s.Coupling.ApplyToDiagonal(s.Diagonal[:shape.CountHiddenWeights()])
	}
	for k := 0; k < shape.Hidden[0] && request.LinearizationPenalty; k++ {
		kernel.ScaleVector(s.LinearizationPenalty[0].GetRow(k), s.Coupling.sumAbsWeights(k), s.LinearizationPenalty[0].GetRow(k))
	}
}
