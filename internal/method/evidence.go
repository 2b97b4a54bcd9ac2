package method

import (
	"slices"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

const (
	hyperparameterUpdatePeriod = 3 // iterations
	maxDecayRatio              = 3 // the maximum factor by which one update changes a decay
	// defaultWeightVariance is the prior variance of a weight, for standardised inputs and targets.
	defaultWeightVariance = 0.2
	// maxOutputVariance prevents a divergence that the evidence alone permits: units become nearly linear, while
	// their output weights grow and cancel.
	maxOutputVariance = 0.5
	maxLogitVariance  = 10
	minError          = 1e-24
)

// decayGroup holds the statistics of weights that share a decay.
type decayGroup struct {
	effectiveCount float64 // γ: the number of well-determined parameters
	squaredNorm    float64 // squared distance from the prior's centre
}

// getDecayGroupIndex assigns a weight to its decay group. The first layer has a group for each input
// (automatic relevance determination). Other layers have one for biases and one for the remaining weights,
// and the bypass has its own.
func getDecayGroupIndex(shape network.Shape, layer, input int) int {
	switch {
	case layer == 0 && shape.GetDepth() > 0:
		return input
	case input == 0:
		return shape.GetFanIn(0) + 3*layer
	case layer == shape.GetDepth() && input <= shape.Inputs:
		return shape.GetFanIn(0) + 3*layer + 1
	}
	return shape.GetFanIn(0) + 3*layer + 2
}

func visitDecayGroups(shape network.Shape, visit func(weight, group int)) {
	weight := 0
	for l := range shape.GetDepth() + 1 {
		for range shape.CountUnits(l) {
			for n := range shape.GetFanIn(l) {
				visit(weight, getDecayGroupIndex(shape, l, n))
				weight++
			}
		}
	}
}

// updateNoiseDecay approximates evidence maximisation where the full Hessian is not available. It assumes
// the same variance for every decayed weight: decay = σ² / (N·defaultWeightVariance).
func (problem *Problem) updateNoiseDecay() {
	if !problem.UsesEvidence {
		return
	}
	// A change costs a new OWO and invalidates the method's history, so small changes are skipped.
	targetDecay := EstimateNoiseDecay(problem.Info, problem.Error)
	if ratio := targetDecay / problem.Prior.Decay[1]; ratio < 0.7 || ratio > 1.4 {
		problem.Prior.Decay, problem.Factors = NewUniformPrior(problem.Net.Shape, targetDecay).Decay, nil
	}
}

// EstimateNoiseDecay returns the decay for a network with error E, before evidence maximisation.
// Well-separated classes need large logits, so the decay for classification also falls with E.
func EstimateNoiseDecay(info evaluator.Info, meanError float64) float64 {
	if info.IsClassification {
		return estimateNoise(info, meanError, 0) * min(max(meanError, 0.002), 1) / defaultWeightVariance
	}
	return estimateNoise(info, meanError, 0) / defaultWeightVariance
}

// estimateNoise returns σ²/N. With γ effective parameters, generalised cross-validation gives
// σ² = E/M / (1 − γ/NM)². That exceeds MacKay's estimate when a network starts to overfit.
func estimateNoise(info evaluator.Info, meanError, effectiveCount float64) float64 {
	rows, outputs := float64(info.RowCount), float64(info.Outputs)
	if info.IsClassification {
		return 1 / rows
	}
	residualFraction := max(1-effectiveCount/(rows*outputs), 0.1)
	return max(meanError, minError) / (rows * outputs * residualFraction * residualFraction)
}

// updateHyperparameters moves each group's decay towards the value that maximises the evidence (MacKay,
// 1992), given a system over every unknown at the current point:
//
//	decay = γ·σ² / (N·‖w‖²),  γ = Σ 1 − decay·(H + decay)⁻¹ᵢᵢ
func (problem *Problem) updateHyperparameters(system *newtonSystem) {
	shape := problem.Net.Shape
	groups, effectiveCount := make([]decayGroup, shape.GetFanIn(0)+3*(shape.GetDepth()+1)), 0.0
	gamma := problem.computeEffectiveParameters(system)
	visitDecayGroups(shape, func(i, group int) {
		offset := problem.Prior.getOffset(problem.Net.Weights, i)
		groups[group].effectiveCount += gamma[i]
		groups[group].squaredNorm += offset * offset
		effectiveCount += gamma[i]
	})
	maxVariance := maxOutputVariance
	if problem.Info.IsClassification {
		maxVariance = maxLogitVariance
	}
	noise, decay := estimateNoise(problem.Info, problem.Error, effectiveCount), slices.Clone(problem.Prior.Decay)
	visitDecayGroups(shape, func(i, group int) {
		// A pseudo-count of 0.01 keeps the variance positive, so that a group can recover from zero weights.
		variance := (groups[group].squaredNorm + 0.01*defaultWeightVariance) / (groups[group].effectiveCount + 0.01)
		if i >= shape.CountHiddenWeights() {
			variance = min(variance, maxVariance)
		}
		decay[i] = min(max(noise/variance, decay[i]/maxDecayRatio), decay[i]*maxDecayRatio)
	})
	problem.Prior.Decay = decay
}

// computeEffectiveParameters returns γ for each weight. The output layer's γ is conditional on the other weights.
func (problem *Problem) computeEffectiveParameters(system *newtonSystem) []float64 {
	gamma := make([]float64, problem.Net.CountWeights())
	system.factorize(problem, 0, 0, nil)
	n := system.space.dimension
	problem.addFactorizationCost(n)
	problem.fillEffectiveParameters(gamma, 0, system.solver.ComputeInverseDiagonal(problem.Pool))
	for i := 0; i < problem.Net.Outputs && system.schur != nil; i++ {
		first, bases := n+i*problem.Net.GetBasisSize(), system.schur.bases
		problem.fillEffectiveParameters(gamma, first, linalg.SumLowerColumnSquares(bases[i%len(bases)]))
	}
	return gamma
}

// fillEffectiveParameters sets gamma for the weights from index first on, given the diagonal of their inverse Hessian.
func (problem *Problem) fillEffectiveParameters(gamma []float64, first int, variances []float64) {
	for i, variance := range variances {
		if variance > 0 { // γ is 0 for a column that the factorisation dropped
			gamma[first+i] = max(1-problem.Prior.getDecay(first+i)*variance, 0)
		}
	}
}
