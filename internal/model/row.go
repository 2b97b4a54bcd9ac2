package model

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// rowState is the working memory for one row.
type rowState struct {
	*rowWeights
	basis        []float64     // the inputs of the output layer
	x            []float64     // [1, features], the start of basis
	units        [][][]float64 // by branch and layer; a branch's last is a part of basis
	layerInputs  [][][]float64 // the inputs of each of those layers: 1, then the previous layer
	y            []float64
	activeTrends []activeTrend
	allIndices   []int32   // 0, 1, 2, …
	components   []float64 // the outputs of the networks, which are y unless the program has a Basis

	nonzeroIndices     []int32   // the indices of a ReLU layer's nonzero units
	nonzeroValues      []float64 // their values
	gradients          [2][]float64
	featureGradient    []float64    // the gradient of one output with respect to the features
	componentGradients linalg.Dense // the same for each component of a Basis
}

func newRowState(p *Program) *rowState {
	maxLength := 1 + max(p.GetMaxWidth(), p.CountFeatures())
	allocateAligned := func(n int) []float64 { return linalg.New[float64](1, n).GetRow(0) }
	s := &rowState{
		rowWeights: p.getRowWeights(), basis: allocateAligned(p.getRowWeights().output.Cols), y: make([]float64, p.CountOutputs()),
		activeTrends: make([]activeTrend, 0, maxTrendInputs),
		allIndices:   make([]int32, maxLength), nonzeroIndices: make([]int32, maxLength), nonzeroValues: make([]float64, maxLength),
		gradients: [2][]float64{make([]float64, maxLength), make([]float64, maxLength)}, featureGradient: make([]float64, p.CountFeatures()),
	}
	if s.components = s.y; p.Basis != nil {
		s.components, s.componentGradients = make([]float64, p.Basis.Cols), linalg.New[float64](p.Basis.Cols, p.CountFeatures())
	}
	for i := range s.allIndices {
		s.allIndices[i] = int32(i)
	}
	s.x = s.basis[:1+p.CountFeatures()]
	s.x[0] = 1
	remaining := s.basis[linalg.RoundUp(len(s.x), vectorLength):]
	for _, layers := range s.hidden {
		units, layerInputs := [][]float64{}, [][]float64{s.x}
		for l, next := range layers[1:] {
			buffer := allocateAligned(vectorLength + layers[l].Cols)
			buffer[vectorLength-1] = 1
			units, layerInputs = append(units, buffer[vectorLength:]), append(layerInputs, buffer[vectorLength-1:][:next.Rows])
		}
		last := layers[len(layers)-1].Cols
		s.units, s.layerInputs, remaining = append(s.units, append(units, remaining[:last])), append(s.layerInputs, layerInputs), remaining[last:]
	}
	return s
}

// PredictRow sets out to the results for one raw row. It does not allocate.
func (m *Model) PredictRow(out, raw []float64) {
	s := m.rows.Get().(*rowState)
	m.computeOutputs(s, raw)
	if m.IsClassifier() {
		copy(out, s.y)
	} else {
		for j, y := range s.y {
			t := &m.Schema.Targets[j]
			out[j] = t.InvertTransform(t.UnscaleOutput(y)) // DecodeOutput is too large to be inlined
		}
	}
	m.rows.Put(s)
}

// computeOutputs sets s.y to the ensemble's outputs, or to a classifier's probabilities.
func (m *Model) computeOutputs(s *rowState, raw []float64) {
	m.Schema.EncodeRow(s.x[1:], raw)
	if s.activeTrends = s.activeTrends[:0]; m.trends != nil {
		m.clampRowFeatures(s, raw)
	}
	s.runForwardPass(m.program)
	s.addTrendTerms()
	if m.IsClassifier() {
		applySoftmax(s.y)
	}
}

func (s *rowState) runForwardPass(p *Program) {
	clear(s.components)
	for b, layers := range s.hidden {
		f := p.Branches[b].Activation
		for l := range layers {
			w, out, coefficients := &layers[l], s.units[b][l], s.layerInputs[b][l]
			rows := s.allIndices[:len(coefficients)]
			if l > 0 && f == network.ReLU {
				coefficients, rows = s.compactNonzeros(coefficients)
			}
			if w.float32Weights.Data != nil {
				kernel.CombineFloat32Rows(out, coefficients, rows, w.float32Weights.Data, w.float32Weights.Stride)
			} else {
				kernel.CombineRows(out, coefficients, rows, w.Data, w.Stride)
			}
			network.ApplyActivation(f, out, out)
		}
	}
	kernel.AddDots(1, len(s.components), len(s.basis), s.components, 0, s.basis, 0, s.output.Data, s.output.Stride, 1)
	if p.Basis != nil {
		clear(s.y)
		kernel.AddDots(1, len(s.y), len(s.components), s.y, 0, s.components, 0, p.Basis.Data, p.Basis.Stride, 1)
	}
}

// compactNonzeros returns the nonzero values of v and their indices. A single row is
// bound by memory reads of weights, and most ReLU units are zero and need none.
// If it were inlined, its loop would spill registers.
//
//go:noinline
func (s *rowState) compactNonzeros(v []float64) ([]float64, []int32) {
	nonzeroValues, nonzeroIndices, n := s.nonzeroValues[:len(v)], s.nonzeroIndices[:len(v)], 0
	for i, x := range v {
		nonzeroValues[n], nonzeroIndices[n] = x, int32(i)
		bits := math.Float64bits(x)
		n += int((bits | -bits) >> 63) // no branch, which would be mispredicted half the time
	}
	return nonzeroValues[:n], nonzeroIndices[:n]
}

func applySoftmax(y []float64) {
	maximum := slices.Max(y)
	for c := range y {
		y[c] -= maximum
	}
	kernel.ApplyExp(y, y)
	var sum float64
	for _, e := range y {
		sum += e
	}
	kernel.ScaleVector(y, 1/sum, y)
}

// ComputeJacobian sets dst[o·len(raw)+i] to the derivative of result o with respect to raw
// value i. It is 0 for a category or a missing value. It does not allocate.
func (m *Model) ComputeJacobian(dst, raw []float64) {
	s := m.rows.Get().(*rowState)
	defer m.rows.Put(s)
	m.computeOutputs(s, raw)
	jacobian := linalg.NewView(len(s.y), len(raw), dst)
	clear(jacobian.Data)
	features := m.Schema.Features
	for k := range features {
		s.x[1+k] = features[k].ComputeDerivative(raw[features[k].Input]) // the feature values are no longer needed
	}
	for _, t := range s.activeTrends {
		for _, k := range t.featureIndices {
			s.x[1+k] = 0
		}
		for o := range t.Slopes {
			jacobian.GetRow(o)[t.Input] += t.computeTermDerivative(o, t.distance)
		}
	}
	for o := range s.y {
		s.setOutputGradient(m.program, o)
		row := jacobian.GetRow(o)
		for k, derivative := range s.featureGradient {
			row[features[k].Input] += derivative * s.x[1+k]
		}
		if !m.IsClassifier() {
			kernel.ScaleVector(row, m.Schema.Targets[o].ComputeDerivative(s.y[o]), row)
		}
	}
	if m.IsClassifier() {
		applySoftmaxJacobian(jacobian, s.y)
	}
}

// runBackwardPass sets s.featureGradient for output o. It must follow runForwardPass.
func (s *rowState) runBackwardPass(p *Program, o int) {
	copy(s.featureGradient, p.Direct.GetRow(o)[1:])
	for b, branch := range p.Branches {
		outputGradient := branch.Output.GetRow(o)
		for l, w := range slices.Backward(branch.Hidden) {
			delta, inputGradient := s.gradients[0][:w.Rows], s.gradients[1][:w.Cols]
			network.ComputeActivationDerivative(branch.Activation, delta, s.units[b][l])
			kernel.MultiplyElements(delta, delta, outputGradient)
			clear(inputGradient)
			linalg.AddDots(linalg.NewView(1, w.Cols, inputGradient), 1, linalg.NewView(1, w.Rows, delta), s.hidden[b][l].Dense)
			outputGradient = inputGradient[1:]
		}
		kernel.Axpy(s.featureGradient, 1, outputGradient)
	}
}

// applySoftmaxJacobian converts the Jacobian of the logits to that of the probabilities p: pₒ·(yₒ′ − Σ pₖ·yₖ′).
func applySoftmaxJacobian(jacobian linalg.Dense, p []float64) {
	for i := range jacobian.Cols {
		var mean float64
		for o, probability := range p {
			mean += probability * jacobian.GetElement(o, i)
		}
		for o, probability := range p {
			jacobian.SetElement(o, i, probability*(jacobian.GetElement(o, i)-mean))
		}
	}
}
