package gp

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
)

// basis fits functions at weighted points by ridge regression on [1, x, tanh units], and adds the units
// greedily by orthogonal least squares. It orthogonalises vectors, since normal equations would lose half the digits.
//
// A vector has an element for each point and then for each basis function. The latter part is the ridge
// term: rootRidge times the vector's coefficients. So the residual of a function also holds its solution.
type basis struct {
	x           linalg.Dense // [1, x], with a column for each point
	rootWeights []float64
	rootRidge   float64
	orthonormal linalg.Dense // a row for each basis function
	size        int
	residuals   linalg.Dense // a row for each function
	units       [][]float64  // the bias, then the weights
	pool        *parallel.Pool
}

// newBasis returns the fit of each row of functions by the linear part.
func newBasis(x, functions linalg.Dense, rootWeights []float64, rootRidge float64, maxUnitCount int, pool *parallel.Pool) *basis {
	maxSize := 1 + x.Rows + maxUnitCount
	b := &basis{
		x: linalg.New[float64](1+x.Rows, x.Cols), rootWeights: rootWeights, rootRidge: rootRidge, pool: pool,
		orthonormal: linalg.New[float64](maxSize, x.Cols+maxSize), residuals: linalg.New[float64](functions.Rows, x.Cols+maxSize),
	}
	kernel.ApplyQuadratic(b.x.GetRow(0), rootWeights, 1, 0, 0)
	for k := range x.Rows {
		copy(b.x.GetRow(1+k), x.GetRow(k))
	}
	linalg.MultiplyRows(b.residuals.SliceBlock(0, functions.Rows, 0, x.Cols), rootWeights, functions)
	linalg.MultiplyRows(b.orthonormal.SliceBlock(0, b.x.Rows, 0, x.Cols), rootWeights, b.x)
	b.appendVectors(b.x.Rows)
	return b
}

// subtractProjections removes from each vector its components along the orthonormal rows, of the same length.
func (b *basis) subtractProjections(vectors, orthonormal linalg.Dense) {
	const stripHeight = 48
	if orthonormal.Rows == 0 {
		return
	}
	b.pool.RunTasks(linalg.CeilDiv(vectors.Rows, stripHeight), func(_, strip int) {
		rows := vectors.SliceRows(strip*stripHeight, min((strip+1)*stripHeight, vectors.Rows))
		coefficients := linalg.New[float64](rows.Rows, orthonormal.Rows)
		linalg.AddDots(coefficients, 1, rows, orthonormal)
		linalg.AddMatrixProduct(rows, -1, coefficients, orthonormal)
	})
}

// appendVectors orthonormalises the count rows that follow the basis, and updates the residuals.
// They must be orthogonal to the basis, up to cancellation.
func (b *basis) appendVectors(count int) {
	length := b.x.Cols + b.size + count
	added := b.orthonormal.SliceBlock(b.size, b.size+count, 0, length)
	for pass := range 2 { // one pass of Gram-Schmidt leaves an error proportional to the condition number
		for i := range count {
			row := added.GetRow(i)
			if pass == 0 {
				row[b.x.Cols+b.size+i] = b.rootRidge
			}
			for j := range i {
				kernel.Axpy(row, -kernel.Dot(row, added.GetRow(j)), added.GetRow(j))
			}
			kernel.ScaleVector(row, 1/math.Sqrt(kernel.Dot(row, row)), row)
		}
		if pass == 0 {
			b.subtractProjections(added, b.orthonormal.SliceBlock(0, b.size, 0, length))
		}
	}
	b.size += count
	b.subtractProjections(b.residuals.SliceBlock(0, b.residuals.Rows, 0, length), added)
}

// addBestUnits adds at most count of the candidates, each the one that then lowers the squared residuals most.
func (b *basis) addBestUnits(candidates [][]float64, count int) {
	length := b.x.Cols + b.size
	vectors := linalg.New[float64](len(candidates), length)
	atPoints := vectors.SliceBlock(0, vectors.Rows, 0, b.x.Cols)
	linalg.MultiplyMatrices(atPoints, linalg.NewView(len(candidates), b.x.Rows, slices.Concat(candidates...)), b.x)
	for c := range candidates {
		kernel.ApplyTanh(atPoints.GetRow(c), atPoints.GetRow(c))
	}
	linalg.MultiplyRows(atPoints, b.rootWeights, atPoints)
	b.subtractProjections(vectors, b.orthonormal.SliceBlock(0, b.size, 0, length))

	gram, products := linalg.New[float64](vectors.Rows, vectors.Rows), linalg.New[float64](vectors.Rows, b.residuals.Rows)
	linalg.AddGramParallel(b.pool, gram, 1, vectors)
	linalg.MirrorLower(gram)
	for c := range candidates {
		gram.GetRow(c)[c] += b.rootRidge * b.rootRidge
	}
	linalg.AddDots(products, 1, vectors, b.residuals.SliceBlock(0, b.residuals.Rows, 0, length))
	selected := selectGreedily(gram, products, count)
	for i, c := range selected {
		copy(b.orthonormal.GetRow(b.size+i), vectors.GetRow(c))
		b.units = append(b.units, candidates[c])
	}
	if len(selected) > 0 {
		b.appendVectors(len(selected))
	}
}

// selectGreedily is forward selection, given the candidates' Gram matrix and their products with the residuals. It overwrites both.
func selectGreedily(gram, products linalg.Dense, count int) (selected []int) {
	const minPivotFraction = 1e-11
	minPivots := make([]float64, gram.Rows)
	for c := range minPivots {
		minPivots[c] = minPivotFraction * gram.GetElement(c, c)
	}
	for len(selected) < count {
		best, bestGain := -1, 0.0
		for c, minPivot := range minPivots {
			if pivot := gram.GetElement(c, c); pivot > minPivot {
				if gain := kernel.Dot(products.GetRow(c), products.GetRow(c)) / pivot; gain > bestGain {
					best, bestGain = c, gain
				}
			}
		}
		if best < 0 {
			break
		}
		selected, minPivots[best] = append(selected, best), math.Inf(1)
		for c := range minPivots {
			if factor := gram.GetElement(c, best) / gram.GetElement(best, best); c != best {
				kernel.Axpy(gram.GetRow(c), -factor, gram.GetRow(best))
				kernel.Axpy(products.GetRow(c), -factor, products.GetRow(best))
			}
		}
	}
	return selected
}

// computeSquaredResidual returns a function's weighted sum of squared errors, plus its ridge term.
func (b *basis) computeSquaredResidual(function int) float64 {
	return kernel.Dot(b.residuals.GetRow(function), b.residuals.GetRow(function))
}

// getCoefficients returns a function's weights on [1, x, units].
func (b *basis) getCoefficients(function int) []float64 {
	coefficients := make([]float64, b.size)
	kernel.ScaleVector(coefficients, -1/b.rootRidge, b.residuals.GetRow(function)[b.x.Cols:])
	return coefficients
}

// buildNetwork returns the network with one output, of the given weights on [1, x, units].
func buildNetwork(units [][]float64, coefficients []float64) *network.Net {
	shape := network.Shape{Inputs: len(coefficients) - len(units) - 1, Hidden: []int{len(units)}, Outputs: 1, Activation: network.Tanh}
	return &network.Net{Shape: shape, Weights: append(slices.Concat(units...), coefficients...)}
}

// growBasis adds units in rounds, until isDone, a stop request, maxUnitCount, or two rounds without progress.
func (b *basis) growBasis(s *unitSampler, anchorCount, maxUnitCount int, isDone func() bool) {
	const (
		minCandidateCount, candidatesPerUnit = 96, 3
		maxRoundSize                         = 48
		minRelativeGain                      = 0.02
	)
	computeTotal := func() (total float64) {
		for function := range b.residuals.Rows {
			total += b.computeSquaredResidual(function)
		}
		return total
	}
	for stallCount := 0; len(b.units) < maxUnitCount && stallCount < 2 && (len(b.units) == 0 || !isDone()); {
		previous, count := computeTotal(), min(1+len(b.units)/4, maxRoundSize, maxUnitCount-len(b.units))
		b.addBestUnits(s.proposeUnits(b, anchorCount, max(minCandidateCount, candidatesPerUnit*count)), count)
		if stallCount++; computeTotal() < (1-minRelativeGain*float64(count)/maxRoundSize)*previous {
			stallCount = 0
		}
	}
}
