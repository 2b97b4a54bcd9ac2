package network

import (
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// Ensemble is a weighted mean of networks: y[o] = Σₖ Weights[k][o]·Nets[k](x)[o].
type Ensemble struct {
	Nets []*Net
	// Weights are at least 0, and sum to 1 for each output. Nil means equal weights.
	Weights [][]float64
	// Basis, if not nil, multiplies that mean: the networks then predict the coefficients of its columns. It has no row padding.
	Basis *linalg.Dense
}

// GetWeight returns the weight of network k in an output.
func (e Ensemble) GetWeight(k, output int) float64 {
	if e.Weights == nil {
		return 1 / float64(len(e.Nets))
	}
	return e.Weights[k][output]
}

// ValidateWeights checks the weights against the networks, which must be valid.
func (e Ensemble) ValidateWeights() error {
	if e.Weights == nil {
		return nil
	}
	totals := make([]float64, e.Nets[0].Outputs)
	if len(e.Weights) != len(e.Nets) || slices.ContainsFunc(e.Weights, func(row []float64) bool { return len(row) != len(totals) || slices.Min(row) < 0 }) {
		return fmt.Errorf("the ensemble weights must be %d lists (one for each network) of %d values of at least 0", len(e.Nets), len(totals))
	}
	for _, row := range e.Weights {
		kernel.Axpy(totals, 1, row)
	}
	for output, total := range totals {
		if !(math.Abs(total-1) < 1e-9) {
			return fmt.Errorf("the ensemble weights of output %d must sum to 1, got %g", output+1, total)
		}
	}
	return nil
}
