package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// ApplyPosteriors makes the intervals follow the posterior of each target j, whose draws refer to network j. It must
// follow Calibrate. Where noise dominates and depends on the inputs, the calibrated model of it is kept.
func (m *Model) ApplyPosteriors(posteriors []network.Posterior) {
	for j, p := range posteriors {
		n := &m.Noise[j]
		if p.NoiseFraction > 0.5 && len(n.Terms)+len(n.StepTerms) > 0 {
			shift := math.Log(p.NoiseFraction) / 2
			n.Bias, n.Low, n.High = n.Bias+shift, n.Low+shift, n.High+shift
		} else if count := len(p.Scores); count > 0 {
			bias := math.Log(p.NoiseStdDev)
			*n = Noise{Bias: bias, Low: bias, High: bias, Quantiles: computeQuantiles(p.Scores, slices.Repeat([]float64{1}, count), min(count, maxQuantiles))}
		}
		n.Draws = p.Draws
	}
}

// addPosteriorVariance adds the mean square of each target's draws to variance, for the features in b.x.
func (b *block) addPosteriorVariance(variance linalg.Dense, m *Model) {
	for j, n := range m.Noise {
		if n.Draws == nil {
			continue
		}
		net, values := m.Nets[j], b.scratch[:b.x.Cols]
		units := linalg.NewView(net.Hidden[0], b.x.Cols, b.hidden[0])
		linalg.MultiplyMatrices(units, net.GetLayer(0), b.x)
		network.ApplyActivation(net.Activation, units.Data, units.Data)
		for _, draw := range n.Draws {
			row := linalg.NewView(1, len(values), values)
			linalg.MultiplyMatrices(row, linalg.NewView(1, b.x.Rows, draw), b.x)
			linalg.AddMatrixProduct(row, 1, linalg.NewView(1, units.Rows, draw[b.x.Rows:]), units)
			kernel.MultiplyElements(values, values, values)
			kernel.Axpy(variance.GetRow(j), 1/float64(len(n.Draws)), values)
		}
	}
}

// validateDraws checks the draws of target j against network j.
func (p *Parts) validateDraws(j int) error {
	for _, draw := range p.Noise[j].Draws {
		if j >= len(p.Nets) || p.Nets[j].GetDepth() != 1 {
			return fmt.Errorf("draws require that network %d has one hidden layer", j+1)
		}
		if expected := p.Nets[j].GetBasisSize(); len(draw) != expected {
			return fmt.Errorf("each of draws must have length %d, got %d", expected, len(draw))
		}
	}
	return nil
}
