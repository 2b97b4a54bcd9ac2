package encode

import "github.com/molf-nn/molf/internal/kernel"

// backfittingPassCount is fixed, so that fits to different rows divide an effect between confounded factors alike.
const backfittingPassCount = 20

// minShrinkage bounds λ, so that the effects of factors that cannot be told apart stay finite.
const minShrinkage = 1e-4

// factor assigns each row one of levelCount levels.
type factor struct {
	levels     []int32
	levelCount int
}

// fitRandomEffects fits y = mean + Σ effects[factor][level] + noise by backfitting, and replaces y by the residuals.
// An effect is (Σ w·residual)/(n + λ), where n is its level's weight. λ is the noise
// variance over the variance of the factor's effects, both from the evidence (MacKay, 1992).
func fitRandomEffects(factors []factor, y, weights []float64) (effects [][]float64) {
	var totalWeight float64
	for _, weight := range weights {
		totalWeight += weight
	}
	counts, shrinkages, effectVariances := make([][]float64, len(factors)), make([]float64, len(factors)), make([]float64, len(factors))
	for c, f := range factors {
		effects, counts[c], shrinkages[c] = append(effects, make([]float64, f.levelCount)), make([]float64, f.levelCount), 1
		for i, level := range f.levels {
			counts[c][level] += weights[i]
		}
	}
	squares := make([]float64, len(y))
	for pass := 0; pass < backfittingPassCount && totalWeight > 0; pass++ {
		kernel.ApplyQuadratic(y, y, -kernel.Dot(y, weights)/totalWeight, 1, 0)
		residualDegrees := totalWeight - 1
		for c, f := range factors {
			degrees := f.updateEffects(effects[c], counts[c], y, weights, shrinkages[c])
			effectVariances[c], residualDegrees = kernel.Dot(effects[c], effects[c])/degrees, residualDegrees-degrees
		}
		kernel.MultiplyElements(squares, y, y)
		noiseVariance := kernel.Dot(squares, weights) / max(residualDegrees, totalWeight/10)
		for c, variance := range effectVariances {
			if variance > 0 {
				shrinkages[c] = min(max(noiseVariance/variance, minShrinkage), 1e12)
			}
		}
	}
	return effects
}

// updateEffects refits one factor's effects, updates the residuals, and returns the effective number of parameters.
func (f factor) updateEffects(effects, counts, residuals, weights []float64, shrinkage float64) (degrees float64) {
	changes := make([]float64, f.levelCount)
	for i, level := range f.levels {
		changes[level] += weights[i] * residuals[i]
	}
	for level, count := range counts {
		changes[level] = (changes[level] - shrinkage*effects[level]) / (count + shrinkage)
		effects[level] += changes[level]
		degrees += count / (count + shrinkage)
	}
	for i, level := range f.levels {
		residuals[i] -= changes[level]
	}
	return degrees
}
