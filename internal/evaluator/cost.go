package evaluator

import "github.com/molf-nn/molf/internal/linalg"

// Cost counts arithmetic operations. Decisions depend on it instead of wall time, so runs are reproducible.
type Cost struct {
	// Multiplies is the number of multiplications, the measure that the papers use.
	Multiplies float64
	// Work approximates time, in units of one float32 multiplication in a matrix product.
	Work float64
}

// The Work of other operations.
const (
	float64Work       = 2   // a float64 multiply in a matrix product
	elementWork       = 8   // a float32 multiply that is loaded and stored on its own
	activationWork    = 40  // a unit's float32 activation, derivative and copies
	solveWork         = 4   // a multiply in a factorisation
	sweepOverheadWork = 2e5 // the fixed overhead of a sweep
)

// Add adds other to c.
func (c *Cost) Add(other Cost) {
	c.Multiplies += other.Multiplies
	c.Work += other.Work
}

// CountSolveCost returns the cost of multiplies multiplications in factorisations and solves.
func CountSolveCost(multiplies float64) Cost { return Cost{multiplies, solveWork * multiplies} }

// CountSweepCost returns the cost of the sweep for request. docs/methods.md has the formulas.
func (info Info) CountSweepCost(request *Request) Cost {
	rowCount := float64(info.RowCount)
	if request.Minibatch != nil {
		rowCount = min(rowCount, float64(len(request.Minibatch)*SegmentRows))
	} else if request.Span.Fraction > 0 {
		rowCount *= min(request.Span.Fraction, 1)
	}
	rowCost := info.countFirstOrderCost(request)
	if request.IsRequested() {
		rowCost.Add(info.countCurvatureCost(request))
	}
	return Cost{rowCount * rowCost.Multiplies, rowCount*rowCost.Work + sweepOverheadWork}
}

// countFirstOrderCost returns the cost of one row's first-order sums.
func (info Info) countFirstOrderCost(request *Request) Cost {
	shape := request.Net.Shape
	units, backward := info.countBackwardCost(request)
	products := shape.CountWeights() + shape.Outputs
	switch {
	case request.Gradient:
		products += shape.CountWeights() + backward
	case request.NormalEquations:
		products += shape.Outputs * shape.GetBasisSize()
	}
	if request.NormalEquations {
		products += info.CountGrams() * countTriangleElements(shape.GetBasisSize())
	}
	elements := activationWork*(units+shape.Outputs) + elementWork*shape.Inputs
	switch {
	case request.CacheBytes > 0 && request.NormalEquations:
		products -= info.CountGrams() * countTriangleElements(1+shape.Inputs)
		elements -= 2 * elementWork * units // no derivatives
	case request.CacheBytes > 0 && request.Gradient:
		products -= shape.CountHiddenWeights()
		elements = activationWork*shape.Outputs + 2*elementWork*units
	}
	if request.CurvatureDirection != nil {
		products += shape.CountWeights() + backward + shape.Outputs
	}
	for _, member := range request.EnsembleMembers {
		products += member.CountWeights()
	}
	work := float64(products + elements)
	if !request.Float32 {
		work *= float64Work
	}
	return Cost{float64(products), work}
}

// countBackwardCost returns the number of hidden units, and the multiplications that backpropagate one row
// through them.
func (info Info) countBackwardCost(request *Request) (units, multiplies int) {
	for l, n := range request.Net.Hidden {
		units += n
		multiplies += n * (request.Net.CountUnits(l+1) + 2)
	}
	return units, multiplies
}

// countCurvatureCost returns the cost of one row's second-order sums.
func (info Info) countCurvatureCost(request *Request) Cost {
	shape := request.Net.Shape
	channels, order, basisSize := info.CountChannels(shape), info.getHessianOrder(request), shape.GetBasisSize()
	var products, elements, networkProducts int
	if units, backward := info.countBackwardCost(request); !info.HasCoupledOutputs(shape) {
		networkProducts, elements = channels*backward, channels*units
	}
	for l := range info.CountCurvatureLayers(shape) {
		if request.Diagonal {
			products += shape.CountUnits(l) * shape.GetFanIn(l)
			elements += channels*shape.CountUnits(l) + shape.GetFanIn(l)
		}
		if request.LinearizationPenalty {
			products += shape.CountUnits(l) * countTriangleElements(shape.GetFanIn(l))
			elements += 2*channels*shape.CountUnits(l) + countTriangleElements(shape.GetFanIn(l))
		}
		if request.ResidualHessian {
			products += 2 * shape.CountUnits(l) * countTriangleElements(shape.GetFanIn(l))
			elements += 6*shape.CountUnits(l) + countTriangleElements(shape.GetFanIn(l))
		}
		for m := 0; m <= l && request.Hessian && request.Directions == nil; m++ {
			units, inputs := GetTileSize(shape, l, m)
			products += units * inputs
			elements += channels*units*linalg.CeilDiv(inputs, inputStripSize) + inputs
		}
	}
	if request.Directions != nil {
		products += channels * countTriangleElements(order)
		elements += info.CountUnknowns(shape) + channels*order
	} else if request.Bases != nil {
		elements += channels * order
	}
	if request.Bases != nil {
		products += channels*order*basisSize + len(request.Bases)*countTriangleElements(basisSize)
		networkProducts += len(request.Bases) * countTriangleElements(basisSize)
	}
	work := float64(products + elementWork*elements)
	if !request.Float32Curvature {
		work *= float64Work
	}
	networkWork := float64(networkProducts)
	if !request.Float32 {
		networkWork *= float64Work
	}
	return Cost{float64(products + elements + networkProducts), work + networkWork}
}

// CountSumsBytes returns the size of the sums for request. A sweep holds one more copy for each thread.
func (info Info) CountSumsBytes(request *Request) int64 {
	return 8 * int64(new(Sums).assignBufferViews(request, info))
}
