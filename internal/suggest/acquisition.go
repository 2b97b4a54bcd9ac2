package suggest

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/gp"
	"github.com/molf-nn/molf/internal/linalg"
)

// referenceCount is the number of points over which the posterior variance is averaged.
const referenceCount = 384

// acquisition scores candidates for the next run.
type acquisition struct {
	scorePoints func(points [][]float64) []float64 // higher is better
	// incumbents are known points near which the maximum may be narrow.
	incumbents [][]float64
	// isLocal requests an accurate maximum.
	isLocal bool
	// separation is a further lower bound on the distance from other runs.
	separation float64
}

func (p *planner) newAcquisition() acquisition {
	switch {
	case len(slices.Concat(p.mixtures...)) == 0:
		return acquisition{scorePoints: p.scoreDistances}
	case p.Objective == nil:
		return p.newVarianceReduction()
	}
	return p.newExpectedImprovement()
}

// scoreDistances returns the squared distance of each point from the nearest run.
func (p *planner) scoreDistances(points [][]float64) []float64 {
	scores := make([]float64, len(points))
	for i, unit := range p.metric.EncodePoints(points) {
		scores[i] = min(p.findNearest(unit, p.finished), p.findNearest(unit, p.pending), p.findNearest(unit, p.failed))
	}
	return scores
}

// newVarianceReduction scores a point by how much a run there lowers the mean posterior variance of the standardised targets.
// Where those variances are only rounding errors, the separation still spreads the runs.
func (p *planner) newVarianceReduction() acquisition {
	const separationPerFillDistance = 0.3
	samples := p.Space.SamplePoints(referenceCount, p.random)
	fillDistance := math.Sqrt(slices.Max(p.scoreDistances(samples)))
	references, emulators := p.buildFeatures(samples...), slices.Concat(p.mixtures...)
	reductions := make([]func(linalg.Dense) []float64, len(emulators))
	p.Pool.RunTasks(len(emulators), func(_, m int) { reductions[m] = emulators[m].NewVarianceReduction(references) })
	return acquisition{separation: separationPerFillDistance * fillDistance, scorePoints: func(points [][]float64) []float64 {
		features, scores, terms := p.buildFeatures(points...), make([]float64, len(points)), make([][]float64, len(emulators))
		p.Pool.RunTasks(len(emulators), func(_, m int) { terms[m] = reductions[m](features) })
		for m, term := range terms {
			floats.AddScaled(scores, emulators[m].Weight, term)
		}
		return scores
	}}
}

// newExpectedImprovement scores a point by the logarithm of its expected improvement times its probability of feasibility
// (Schonlau et al., 1998). Until a run is feasible, only that probability counts. Pending runs count with their predicted results.
func (p *planner) newExpectedImprovement() acquisition {
	const incumbentCount = 3
	logProbabilities := p.computeLogFeasibility(p.buildFeatures(p.planned...))
	var feasible [][]float64
	for i, point := range p.planned {
		if logProbabilities[i] > -math.Ln2*float64(max(len(p.Constraints), 1)) {
			feasible = append(feasible, point)
		}
	}
	mixture, sign := p.mixtures[p.Objective.Target], p.Objective.Sign
	if feasible == nil || mixture == nil {
		return acquisition{scorePoints: func(points [][]float64) []float64 {
			scores := p.computeLogFeasibility(p.buildFeatures(points...))
			for i, squaredDistance := range p.scoreDistances(points) {
				scores[i] += math.Log(squaredDistance) / 2
			}
			return scores
		}}
	}
	// The best posterior mean, unlike the best result, is not biased by noise.
	a, thresholds, logFactors := acquisition{isLocal: true}, make([]float64, len(mixture)), make([]float64, len(mixture))
	for m, e := range mixture {
		means, _ := e.PredictPoints(p.buildFeatures(feasible...))
		floats.Scale(sign, means)
		thresholds[m] = slices.Min(means)
		logFactors[m] = math.Log(e.Weight / e.ComputeSlope(e.GetTargetScaling().DecodeValue(sign*thresholds[m]))) // converts to raw units
		if m == 0 {
			for _, i := range sortIndices(len(means), func(a, b int) int { return cmp.Compare(means[a], means[b]) })[:min(incumbentCount, len(means))] {
				a.incumbents = append(a.incumbents, feasible[i])
			}
		}
	}
	a.scorePoints = func(points [][]float64) []float64 {
		features := p.buildFeatures(points...)
		scores := p.computeLogFeasibility(features)
		floats.Add(scores, p.computeLogSum(mixture, features, func(m int, mean, stdDev float64) float64 {
			return logFactors[m] + math.Log(stdDev) + computeLogImprovement((thresholds[m]-sign*mean)/stdDev)
		}))
		return scores
	}
	return a
}

// computeLogFeasibility returns the logarithm of each point's probability of satisfying all constraints that are modelled.
func (p *planner) computeLogFeasibility(features linalg.Dense) []float64 {
	sums := make([]float64, features.Cols)
	for _, c := range p.Constraints {
		if mixture := p.mixtures[c.Target]; mixture != nil {
			floats.Add(sums, p.computeLogSum(mixture, features, func(m int, mean, stdDev float64) float64 {
				return math.Log(mixture[m].Weight) + computeLogCDF(c.Sign*(mixture[m].GetTargetScaling().EncodeValue(c.Limit)-mean)/stdDev)
			}))
		}
	}
	return sums
}

// computeLogSum returns log Σ exp(computeTerm) over the emulators of a mixture, at each point.
func (p *planner) computeLogSum(mixture []*gp.Emulator, features linalg.Dense, computeTerm func(m int, mean, stdDev float64) float64) []float64 {
	terms, sums := linalg.New[float64](features.Cols, len(mixture)), make([]float64, features.Cols)
	p.Pool.RunTasks(len(mixture), func(_, m int) {
		means, variances := mixture[m].PredictPoints(features)
		for i, mean := range means {
			terms.SetElement(i, m, computeTerm(m, mean, math.Sqrt(variances[i])))
		}
	})
	for i := range sums {
		sums[i] = floats.LogSumExp(terms.GetRow(i))
	}
	return sums
}

// Below asymptoticLimit, the tails of the normal distribution come from their asymptotic series, which do not underflow.
const asymptoticLimit = -20

func computeLogDensity(z float64) float64 { return -z*z/2 - math.Log(2*math.Pi)/2 }

// computeLogCDF returns log Φ(z).
func computeLogCDF(z float64) float64 {
	if z < asymptoticLimit {
		return computeLogDensity(z) - math.Log(-z) + math.Log1p(-1/(z*z))
	}
	return math.Log(math.Erfc(-z/math.Sqrt2) / 2)
}

// computeLogImprovement returns log(z·Φ(z) + φ(z)), the logarithm of the expected improvement of a standard normal variable on z.
func computeLogImprovement(z float64) float64 {
	if z < asymptoticLimit {
		return computeLogDensity(z) - 2*math.Log(-z) + math.Log1p(-3/(z*z))
	}
	return math.Log(z*math.Erfc(-z/math.Sqrt2)/2 + math.Exp(computeLogDensity(z)))
}

// sortIndices returns 0 to count − 1, stably sorted.
func sortIndices(count int, compare func(a, b int) int) []int {
	indices := make([]int, count)
	for i := range indices {
		indices[i] = i
	}
	slices.SortFunc(indices, func(a, b int) int { return cmp.Or(compare(a, b), a-b) })
	return indices
}
