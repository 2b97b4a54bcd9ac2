package embedding

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/split"
)

// pass runs a network on one minibatch. Its matrices have a row for each data row, except outputs.
type pass struct {
	tables, tableGradients []vector
	// inputs[l] is the input of layer l, followed by a column of ones. deltas[l] is the negative gradient for it.
	inputs, deltas []linalg.Matrix[float32]
	outputs        linalg.Dense
	residuals      linalg.Matrix[float32] // a row for each output
	transposed     []float32
	scratch        []float32
	dropoutMask    []float32 // a layer's mask starts at a random offset
}

// dropoutOffsetCount is the number of distinct dropout masks.
const dropoutOffsetCount = 1 << 12

func newPass(l *Layout, p *parameters, maxRows int) *pass {
	s := &pass{
		tables: make([]vector, l.entryCount), tableGradients: make([]vector, l.entryCount),
		outputs: linalg.New[float64](p.output.Rows, maxRows), residuals: linalg.New[float32](p.output.Rows, maxRows),
	}
	addLayer := func(cols int) {
		input := linalg.New[float32](maxRows, cols)
		s.inputs, s.deltas = append(s.inputs, input), append(s.deltas, linalg.New[float32](maxRows, cols))
		s.scratch = make([]float32, max(len(s.scratch), len(input.Data)))
	}
	for _, w := range p.hidden {
		addLayer(w.Rows)
		s.transposed = make([]float32, max(len(s.transposed), linalg.RoundUp(w.Rows, 16)*w.Cols))
	}
	addLayer(p.output.Cols)
	return s
}

// drawDropoutMask fills dropoutMask with zeros and ones.
func (s *pass) drawDropoutMask(random *rand.Rand, keepProbability float64) {
	s.dropoutMask = make([]float32, len(s.scratch)+dropoutOffsetCount)
	for i := range s.dropoutMask {
		if random.Float64() < keepProbability {
			s.dropoutMask[i] = 1
		}
	}
}

// runForward sets outputs for the listed rows, from filled tables. If dropoutKey is 0, no unit is
// dropped, and each is scaled by keepProbability.
func (s *pass) runForward(p *parameters, r *Rows, indices []int32, dropoutKey uint64, keepProbability float32) {
	n, columnCount := len(indices), len(r.columns)
	for l := range s.inputs {
		s.inputs[l].Rows, s.deltas[l].Rows = n, n
	}
	for i, index := range indices {
		x := s.inputs[0].GetRow(i)
		for j, at := range r.positions[int(index)*columnCount:][:columnCount] {
			entries, e := s.tables[at.entry:][:2], (*vector)(x[width*j:])
			low, high, f := &entries[0], &entries[1], at.fraction
			e[0], e[1], e[2], e[3] = low[0]+f*(high[0]-low[0]), low[1]+f*(high[1]-low[1]), low[2]+f*(high[2]-low[2]), low[3]+f*(high[3]-low[3])
		}
		direct := r.direct.GetRow(int(index))
		scaled, scales := x[width*columnCount:][:len(direct)], p.scales[columnCount:][:len(direct)]
		for j, z := range direct {
			scaled[j] = scales[j] * z
		}
		x[len(x)-1] = 1
	}
	for l, w := range p.hidden {
		out := s.inputs[l+1]
		linalg.MultiplyMatrices(out.SliceBlock(0, n, 0, w.Cols), s.inputs[l], w)
		values := out.Data[:n*out.Stride]
		if kernel.ApplyReLU(values, values); dropoutKey == 0 {
			kernel.ScaleVector(values, keepProbability, values)
		} else if keepProbability < 1 {
			kernel.MultiplyElements(values, values, s.dropoutMask[split.MixHash(dropoutKey, uint64(l))%dropoutOffsetCount:])
		}
		for i := range n {
			out.SetElement(i, w.Cols, 1)
		}
	}
	s.outputs.Cols, s.residuals.Cols = n, n
	clear(s.outputs.Data)
	linalg.AddDots(s.outputs, 1, p.output, s.inputs[len(p.hidden)])
}

// computeResiduals sets residuals to weight·(target − y)/rows, where y is the outputs or their softmax. It adds the
// weighted squared errors of each output to squaredErrors, and returns the weighted sum of E or of the deviance.
func (s *pass) computeResiduals(r *Rows, indices []int32, isClassification bool, squaredErrors []float64) (loss float64) {
	y := s.outputs
	if isClassification {
		for i := range indices {
			maximum := y.GetElement(0, i)
			for o := 1; o < y.Rows; o++ {
				maximum = max(maximum, y.GetElement(o, i))
			}
			for o := range y.Rows {
				y.GetRow(o)[i] = max(y.GetRow(o)[i]-maximum, minLogit)
			}
		}
		for o := range y.Rows {
			kernel.ApplyExp(y.GetRow(o), y.GetRow(o))
		}
	}
	for i, index := range indices {
		weight, total := float64(r.weights[index]), 1.0
		if isClassification {
			total = 0
			for o := range y.Rows {
				total += y.GetElement(o, i)
			}
		}
		for o, target := range r.targets.GetRow(int(index)) {
			predicted := y.GetElement(o, i) / total
			residual := float64(target) - predicted
			switch {
			case math.IsNaN(float64(target)):
				residual = 0
			case !isClassification:
				loss += weight * residual * residual
			case target > 0:
				loss -= 2 * weight * float64(target) * math.Log(predicted)
			}
			squaredErrors[o] += weight * residual * residual
			s.residuals.SetElement(o, i, float32(weight*residual/float64(len(indices))))
		}
	}
	return loss
}

// minLogit, relative to the largest, keeps subnormal numbers out of the gradients.
const minLogit = -20

// runBackward adds the negative gradient to gradient. It must follow computeResiduals.
func (s *pass) runBackward(p, gradient *parameters, r *Rows, indices []int32) {
	n, depth, columnCount := len(indices), len(p.hidden), len(r.columns)
	linalg.AddMatrixProduct(gradient.output, 1, s.residuals, s.inputs[depth])
	linalg.MultiplyTransposed(s.deltas[depth].SliceBlock(0, n, 0, p.output.Cols-1), s.residuals, p.output)
	for l, w := range slices.Backward(p.hidden) {
		delta, in := s.deltas[l+1], s.inputs[l]
		isActive := s.scratch[:n*delta.Stride]
		kernel.MarkPositive(isActive, s.inputs[l+1].Data)
		kernel.MultiplyElements(delta.Data[:len(isActive)], delta.Data, isActive)
		delta.Cols = w.Cols
		kernel.Gemm(w.Rows, w.Cols, n, gradient.hidden[l].Data, w.Stride, in.Data, 1, in.Stride, delta.Data, delta.Stride, 1, true)
		transposed := linalg.NewView(w.Cols, linalg.RoundUp(w.Rows-1, 16), s.transposed)
		for i := range w.Rows - 1 {
			offset := i
			for _, v := range w.GetRow(i) {
				transposed.Data[offset] = v
				offset += transposed.Stride
			}
		}
		linalg.MultiplyMatrices(s.deltas[l].SliceBlock(0, n, 0, w.Rows-1), delta, transposed)
	}
	clear(s.tableGradients)
	for i, index := range indices {
		delta := s.deltas[0].GetRow(i)
		for j, at := range r.positions[int(index)*columnCount:][:columnCount] {
			entries, d := s.tableGradients[at.entry:][:2], (*vector)(delta[width*j:])
			low, high, f := &entries[0], &entries[1], at.fraction
			d0, d1, d2, d3 := d[0], d[1], d[2], d[3]
			h0, h1, h2, h3 := f*d0, f*d1, f*d2, f*d3
			low[0], low[1], low[2], low[3] = low[0]+(d0-h0), low[1]+(d1-h1), low[2]+(d2-h2), low[3]+(d3-h3)
			high[0], high[1], high[2], high[3] = high[0]+h0, high[1]+h1, high[2]+h2, high[3]+h3
		}
		direct := r.direct.GetRow(int(index))
		delta, scales := delta[width*columnCount:][:len(direct)], gradient.scales[columnCount:][:len(direct)]
		for j, z := range direct {
			scales[j] += delta[j] * z
		}
	}
	p.addTableGradients(gradient, s.tableGradients, r)
}
