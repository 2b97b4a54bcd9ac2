package evaluator

import (
	"cmp"
	"math"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// worker holds one thread's block of rows, and adds its error and gradient to sums.
type worker[T linalg.Float] struct {
	*network.Block[T]
	info  Info
	shape network.Shape

	// sqrtWeights holds the square roots of the row weights. It has one row or, with missing targets, one for
	// each output, which is 0 where that target is missing.
	sqrtWeights   linalg.Matrix[T]
	isWeighted    bool // some element of sqrtWeights is not 1
	totalWeight   float64
	targets       linalg.Matrix[T]
	seed          linalg.Matrix[T] // outputs × rows: residuals, or the input of backpropagation
	scratch       linalg.Matrix[T] // two rows of temporary values
	weightedBasis linalg.Matrix[T] // the basis times a row of sqrtWeights
	recordBuffer  []float64
}

// GetMaxBlockRows returns the most rows in a block, which is below BlockRows for a short table. Zero segments mean an unknown size.
func (info Info) GetMaxBlockRows() int {
	return min(cmp.Or(info.SegmentCount*SegmentRows, BlockRows), BlockRows)
}

func newWorker[T linalg.Float](info Info, shape network.Shape) *worker[T] {
	return &worker[T]{
		Block:       network.NewBlock[T](shape, info.GetMaxBlockRows()),
		info:        info,
		shape:       shape,
		sqrtWeights: linalg.New[T](info.CountGrams(), BlockRows),
		targets:     linalg.New[T](info.Outputs, BlockRows),
		seed:        linalg.New[T](info.Outputs, BlockRows),
		scratch:     linalg.New[T](2, BlockRows),
	}
}

// loadSegments copies the rows of segments into the block, without the inputs if it hasInputs already.
func (w *worker[T]) loadSegments(rows *Rows, segments []segment, hasInputs bool) error {
	rowCount := 0
	for _, s := range segments {
		rowCount += int(s.to - s.from)
	}
	w.SetRowCount(rowCount)
	w.sqrtWeights.Cols, w.targets.Cols, w.seed.Cols, w.scratch.Cols = rowCount, rowCount, rowCount, rowCount
	w.isWeighted, w.totalWeight = rows.HasMissingTargets, 0
	offset := 0
	for _, s := range segments {
		record, err := rows.ReadBlock(int(s.recordIndex), &w.recordBuffer)
		if err != nil {
			return err
		}
		record = record.SliceBlock(0, record.Rows, int(s.from), int(s.to))
		convertInto(w.sqrtWeights, offset, record.SliceRows(0, 1))
		if !hasInputs {
			convertInto(w.X, offset, record.SliceRows(1, 1+rows.Inputs))
		}
		convertInto(w.targets, offset, record.SliceRows(1+rows.Inputs, record.Rows-1))
		w.isWeighted = w.isWeighted || s.isWeighted
		w.totalWeight += kernel.Dot(record.GetRow(0), record.GetRow(0))
		offset += record.Cols
	}
	if rows.HasMissingTargets {
		w.maskMissingTargets()
	}
	return nil
}

// convertInto copies src to the leading rows of dst, starting at column offset.
func convertInto[D, S linalg.Float](dst linalg.Matrix[D], offset int, src linalg.Matrix[S]) {
	for i := range src.Rows {
		kernel.ConvertPrecision(dst.GetRow(i)[offset:offset+src.Cols], src.GetRow(i))
	}
}

func (w *worker[T]) maskMissingTargets() {
	for i := w.sqrtWeights.Rows - 1; i >= 0; i-- {
		sqrtWeights, targets := w.sqrtWeights.GetRow(i), w.targets.GetRow(i)
		copy(sqrtWeights, w.sqrtWeights.GetRow(0))
		for j, t := range targets {
			if math.IsNaN(float64(t)) {
				sqrtWeights[j], targets[j] = 0, 0
			}
		}
	}
}

// addFirstOrderSums accumulates the block's error and the first-order sums that request selects. weights and
// direction are the request's, in precision T. It must follow RunForward.
func (w *worker[T]) addFirstOrderSums(sums *Sums, request *Request, weights, direction []T) {
	sums.buffer[TotalWeightIndex] += w.totalWeight
	w.computeResiduals(sums)
	w.applySqrtWeights(w.seed)
	depth := w.shape.GetDepth()
	if request.Gradient || request.NormalEquations {
		linalg.AddDots(network.ViewLayer(w.shape, depth, sums.Gradient), 1, w.seed, w.In[depth])
	}
	for i, gram := range sums.Grams {
		if basis := w.computeWeightedBasis(i); request.CacheBytes > 0 {
			linalg.AddGramRows(gram, 1, basis, 1+w.shape.Inputs, basis.Rows) // basisCache supplies the other rows
		} else {
			linalg.AddGram(gram, 1, basis)
		}
	}
	if request.Gradient || direction != nil || request.IsRequested() {
		w.ComputeDerivatives()
	}
	if request.Gradient || request.ResidualHessian {
		w.RunBackward(weights, w.seed)
	}
	for l := 0; l < depth && request.Gradient; l++ {
		linalg.AddDots(network.ViewLayer(w.shape, l, sums.Gradient), 1, w.Delta[l], w.In[l])
	}
	if direction != nil {
		w.ComputeTangent(w.seed, weights, direction)
		sums.buffer[DirectionalCurvatureIndex] += w.computeSeedCurvature()
	}
}

// computeResiduals accumulates the errors, and sets seed to √weight·(t − y). For classification, y is the
// probabilities, which replace the logits in Y.
func (w *worker[T]) computeResiduals(sums *Sums) {
	if w.info.IsClassification {
		sums.buffer[DevianceIndex] += w.applySoftmax()
	}
	for i := range w.seed.Rows {
		copy(w.seed.GetRow(i), w.targets.GetRow(i))
		kernel.Axpy(w.seed.GetRow(i), -1, w.Y.GetRow(i))
	}
	w.applySqrtWeights(w.seed)
	for i := range w.seed.Rows {
		sums.Errors[i] += kernel.Dot(w.seed.GetRow(i), w.seed.GetRow(i))
	}
}

// applySqrtWeights multiplies an outputs × rows matrix by sqrtWeights.
func (w *worker[T]) applySqrtWeights(m linalg.Matrix[T]) {
	if w.isWeighted {
		scaleRows(m, w.sqrtWeights, m)
	}
}

// computeWeightedBasis returns [1, x, O_last] times row i of sqrtWeights.
func (w *worker[T]) computeWeightedBasis(i int) linalg.Matrix[T] {
	basis := w.In[w.shape.GetDepth()]
	if !w.isWeighted {
		return basis
	}
	w.weightedBasis = resizeMatrix(w.weightedBasis, basis.Rows, basis.Cols)
	linalg.MultiplyRows(w.weightedBasis, w.sqrtWeights.GetRow(i), basis)
	return w.weightedBasis
}

// resizeMatrix returns a rows × cols matrix, where cols ≤ BlockRows. It reuses m's storage if that is large enough.
func resizeMatrix[T linalg.Float](m linalg.Matrix[T], rows, cols int) linalg.Matrix[T] {
	if m.Data == nil || len(m.Data) < (rows-1)*m.Stride+BlockRows {
		m = linalg.New[T](rows, BlockRows)
	}
	m.Rows, m.Cols = rows, cols
	return m
}

// applySoftmax replaces the logits in Y by probabilities, and returns the deviance.
func (w *worker[T]) applySoftmax() (deviance float64) {
	maxLogit, total := w.scratch.GetRow(0), w.scratch.GetRow(1)
	copy(maxLogit, w.Y.GetRow(0))
	for i := 1; i < w.Y.Rows; i++ { // maxLogit += max(y − maxLogit, 0)
		copy(total, w.Y.GetRow(i))
		kernel.Axpy(total, -1, maxLogit)
		kernel.ApplyReLU(total, total)
		kernel.Axpy(maxLogit, 1, total)
	}
	clear(total)
	for i := range w.Y.Rows {
		kernel.Axpy(w.Y.GetRow(i), -1, maxLogit)
	}
	targetLogit := w.scratch.SliceRows(0, 1) // the true class's logit overwrites maxLogit
	clear(maxLogit)
	for i := range w.Y.Rows {
		y := w.Y.GetRow(i)
		linalg.AddRowProducts(targetLogit, y, w.targets.SliceRows(i, i+1))
		kernel.ApplyExp(y, y)
		kernel.Axpy(total, 1, y)
	}
	for j, sqrtWeight := range w.sqrtWeights.GetRow(0) {
		deviance += 2 * float64(sqrtWeight*sqrtWeight) * (math.Log(float64(total[j])) - float64(maxLogit[j]))
		total[j] = 1 / total[j]
	}
	linalg.MultiplyRows(w.Y, total, w.Y)
	return deviance
}

// computeSeedCurvature returns uᵀ·(∂²E/∂y²)·u / 2 for the output change u in seed: Σu², or for
// classification the variance of u under the probabilities.
func (w *worker[T]) computeSeedCurvature() (sum float64) {
	w.applySqrtWeights(w.seed)
	mean, product := w.scratch.GetRow(0), w.scratch.GetRow(1)
	clear(mean)
	for i := range w.seed.Rows {
		u := w.seed.GetRow(i)
		if !w.info.IsClassification {
			sum += kernel.Dot(u, u)
			continue
		}
		kernel.MultiplyElements(product, u, w.Y.GetRow(i))
		kernel.Axpy(mean, 1, product)
		sum += kernel.Dot(u, product)
	}
	return sum - kernel.Dot(mean, mean)
}
