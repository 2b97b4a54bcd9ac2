package train

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// normalEquations holds the sufficient statistics of a linear fit to the basis A.
type normalEquations struct {
	grams             []linalg.Dense // A·Aᵀ, with both triangles
	moments           linalg.Dense   // t·Aᵀ, a row for each output
	targetSquaredNorm float64        // tᵀt
}

func (s *Session) computeNormalEquations(net *network.Net, rows *rowSet) (normalEquations, error) {
	zeroOutput := net.Clone()
	clear(zeroOutput.GetOutputLayer().Data)
	sums, err := s.computeSums(rows, s.Pool, &evaluator.Request{Net: zeroOutput, NormalEquations: true})
	for _, gram := range sums.Grams {
		linalg.MirrorLower(gram)
	}
	return normalEquations{sums.Grams, network.ViewLayer(net.Shape, net.GetDepth(), sums.Gradient), sums.Error}, err
}

// CountUsefulUnits returns the number of units in net's last hidden layer that has the lowest validation error.
func (s *Session) CountUsefulUnits(net *network.Net, fold *Fold, decay float64) (int, error) {
	training, err := s.computeNormalEquations(net, fold.training)
	if err != nil {
		return 0, err
	}
	validation, err := s.computeNormalEquations(net, fold.validation)
	if err != nil {
		return 0, err
	}
	return rankUnits(training, validation, 1+net.Inputs, decay).selectUnitCount(), nil
}

// pruning orders the units of a network's last hidden layer by the training
// error that each removes, after the bias and the inputs.
type pruning struct {
	order  []int     // of the units
	errors []float64 // on the validation set, with the first 0, 1, … units
}

// rankUnits orthonormalises the basis a column at a time, choosing the best unit
// each time. One sweep of the validation set then scores every size.
func rankUnits(training, validation normalEquations, fixedCount int, decay float64) pruning {
	size, outputs := training.moments.Cols, training.moments.Rows
	bases := make([]*orthonormal, len(training.grams))
	for i, gram := range training.grams {
		bases[i] = newOrthonormal(gram, decay)
	}
	weights := linalg.New[float64](outputs, size)
	addColumn := func(column int) {
		for b, basis := range bases {
			q := basis.addColumn(column)
			for i := b; i < outputs; i += len(bases) {
				kernel.Axpy(weights.GetRow(i), kernel.Dot(q, training.moments.GetRow(i)), q)
			}
		}
	}
	var p pruning
	var remaining []int
	for column := range size {
		if column < fixedCount {
			addColumn(column)
		} else {
			remaining = append(remaining, column)
		}
	}
	for p.errors = append(p.errors, validation.computeError(weights)); len(remaining) > 0; p.errors = append(p.errors, validation.computeError(weights)) {
		reductions := make([]float64, len(remaining))
		for j, column := range remaining {
			for i := range outputs {
				reductions[j] += bases[i%len(bases)].computeErrorReduction(column, training.moments.GetRow(i))
			}
		}
		best := slices.Index(reductions, slices.Max(reductions))
		addColumn(remaining[best])
		p.order, remaining = append(p.order, remaining[best]-fixedCount), slices.Delete(remaining, best, best+1)
	}
	return p
}

// computeError returns E for the given output weights: tᵀt − 2·v·Aᵀt + vᵀ·A·Aᵀ·v.
func (n normalEquations) computeError(weights linalg.Dense) float64 {
	e := n.targetSquaredNorm
	for i := range weights.Rows {
		v, gram := weights.GetRow(i), n.grams[i%len(n.grams)]
		e -= 2 * kernel.Dot(v, n.moments.GetRow(i))
		for j, vj := range v {
			e += vj * kernel.Dot(gram.GetRow(j), v)
		}
	}
	return e
}

// selectUnitCount returns the fewest units, at least one, whose error is within minRelativeImprovement of the lowest.
func (p pruning) selectUnitCount() int {
	lowest := slices.Min(p.errors[1:])
	return 1 + max(0, slices.IndexFunc(p.errors[1:], func(e float64) bool { return e <= lowest+minRelativeImprovement*math.Abs(lowest) }))
}

// orthonormal is Gram-Schmidt on the columns of a basis, known only by their Gram matrix.
type orthonormal struct {
	gram  linalg.Dense
	decay float64
	// Row j of coefficients holds the coefficients of the residual of column j, and squaredNorms[j] its squared norm.
	coefficients linalg.Dense
	squaredNorms []float64
}

func newOrthonormal(gram linalg.Dense, decay float64) *orthonormal {
	o := &orthonormal{gram: gram, decay: decay, coefficients: linalg.New[float64](gram.Rows, gram.Rows), squaredNorms: make([]float64, gram.Rows)}
	for j := range o.squaredNorms {
		o.coefficients.SetElement(j, j, 1)
		o.squaredNorms[j] = gram.GetElement(j, j) + decay
	}
	return o
}

func (o *orthonormal) isDependent(column int) bool {
	return !(o.squaredNorms[column] > 1e-12*o.gram.GetElement(column, column))
}

// computeErrorReduction returns the decrease in E of an output with these moments if the column is added.
func (o *orthonormal) computeErrorReduction(column int, moments []float64) float64 {
	if o.isDependent(column) {
		return 0
	}
	projection := kernel.Dot(o.coefficients.GetRow(column), moments)
	return projection * projection / o.squaredNorms[column]
}

// addColumn returns the coefficients of the next orthonormal function, and projects it out of every column.
func (o *orthonormal) addColumn(column int) []float64 {
	q := make([]float64, o.gram.Rows)
	if o.isDependent(column) {
		return q
	}
	kernel.ScaleVector(q, 1/math.Sqrt(o.squaredNorms[column]), o.coefficients.GetRow(column))
	for j := range o.squaredNorms {
		projection := kernel.Dot(o.gram.GetRow(j), q) + o.decay*q[j]
		kernel.Axpy(o.coefficients.GetRow(j), -projection, q)
		o.squaredNorms[j] -= projection * projection
	}
	return q
}
