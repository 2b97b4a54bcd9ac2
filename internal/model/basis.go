package model

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// With an output basis, the networks predict the coefficients of its components. See docs/engineering.md.

// listBasisRows returns the stored form of a basis: the weights of the components, for each target.
func listBasisRows(basis *linalg.Dense) (rows [][]float64) {
	for j := 0; basis != nil && j < basis.Rows; j++ {
		rows = append(rows, basis.GetRow(j))
	}
	return rows
}

// buildBasis is the inverse of listBasisRows.
func buildBasis(rows [][]float64) (*linalg.Dense, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	for j, row := range rows {
		if len(row) != max(len(rows[0]), 1) {
			return nil, fmt.Errorf("row %d of output_basis has length %d, expected %d", j+1, len(row), max(len(rows[0]), 1))
		}
	}
	return new(linalg.NewView(len(rows), len(rows[0]), slices.Concat(rows...))), nil
}

// countNetworkOutputs returns the number of outputs that each network must have.
func (p *Parts) countNetworkOutputs() int {
	if p.Basis != nil {
		return p.Basis.Cols
	}
	return p.Schema.CountOutputs()
}

// viewComponents returns a block that shares b's features and buffers, and whose y has a row for each component.
func (b *block) viewComponents() *block {
	view := b.components
	view.x, view.hidden, view.y.Cols = b.x, b.hidden, b.x.Cols
	return view
}

// computeBasisVariance is computeEnsembleVariance for a model with a basis. It takes the components as independent.
func (b *block) computeBasisVariance(variance linalg.Dense, m *Model) {
	view, componentModel := b.viewComponents(), &Model{Parts: m.Parts, getMemberPrograms: m.getMemberPrograms}
	componentModel.Basis = nil
	componentVariance, squares := linalg.New[float64](m.Basis.Cols, b.x.Cols), *m.Basis
	view.computeEnsembleVariance(componentVariance, componentModel)
	squares.Data = make([]float64, len(squares.Data))
	kernel.MultiplyElements(squares.Data, m.Basis.Data, m.Basis.Data)
	linalg.MultiplyMatrices(variance, squares, componentVariance)
	linalg.MultiplyMatrices(b.y, *m.Basis, view.y)
}

// setOutputGradient sets s.featureGradient for output o. It must follow runForwardPass, with o = 0, 1, 2, … in order.
func (s *rowState) setOutputGradient(p *Program, o int) {
	if p.Basis == nil {
		s.runBackwardPass(p, o)
		return
	}
	for c := 0; o == 0 && c < p.Basis.Cols; c++ {
		s.runBackwardPass(p, c)
		copy(s.componentGradients.GetRow(c), s.featureGradient)
	}
	clear(s.featureGradient)
	for c, weight := range p.Basis.GetRow(o) {
		kernel.Axpy(s.featureGradient, weight, s.componentGradients.GetRow(c))
	}
}

// ShortenNoise rounds the quantiles of a model with a basis, which would otherwise be most of its file.
func (m *Model) ShortenNoise() {
	for j := 0; m.Basis != nil && j < len(m.Noise); j++ {
		RoundToDigits(m.Noise[j].Quantiles, 2)
	}
}

// RoundToDigits rounds each value to digitCount significant decimal digits, which shortens the model file.
func RoundToDigits(values []float64, digitCount int) {
	for i, v := range values {
		values[i], _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digitCount, 64), 64)
	}
}
