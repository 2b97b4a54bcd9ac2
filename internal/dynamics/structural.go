package dynamics

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// components is a structural model of a series: the sum of noise of unit variance, a level that
// walks at random, a slope that decays, and seasons that drift (Harvey, 1989).
type components struct {
	noiseCorrelation            float64 // between consecutive steps
	levelVariance               float64 // of its change in a step
	slopeVariance, slopeDamping float64
	seasonalVariance            float64 // of the change of a phase in a cycle
	seasons                     []int
}

// computeVariogram returns half the variance of the series' change over a distance.
func (c components) computeVariogram(distance int) float64 {
	const patternVariance = 1e4 // a seasonal pattern may have any size
	h, phi := float64(distance), c.slopeDamping
	value := 1 - math.Pow(c.noiseCorrelation, h) + c.levelVariance*h/2
	value += c.slopeVariance / 2 * (h*(1+phi)/(1-phi) - 2*phi*(1-math.Pow(phi, h))/((1-phi)*(1-phi)))
	for _, season := range c.seasons {
		if distance%season == 0 {
			value += c.seasonalVariance * float64(distance/season) / 2
		} else {
			value += patternVariance
		}
	}
	return value
}

// computeFilter returns the filter of the best linear predictor from lags whose weights sum to 1, which is ordinary kriging.
func (c components) computeFilter(lags []int, covariance linalg.Dense) filter {
	f, variogram := make(filter, slices.Max(lags)+1), make([]float64, slices.Max(lags)+1)
	for distance := range variogram {
		variogram[distance] = c.computeVariogram(distance)
	}
	// The change since the first lag is regressed on the differences of the others from it.
	first, others := lags[0], lags[1:]
	weights := make([]float64, len(others))
	for i, a := range others {
		weights[i] = variogram[first] + variogram[a-first] - variogram[a]
		row := covariance.GetRow(i)
		for k, b := range others[:i+1] {
			row[k] = variogram[a-first] + variogram[b-first] - variogram[a-b]
		}
	}
	if len(others) > 0 {
		linalg.FactorCholesky(nil, covariance, 1e-14)
		linalg.SolveLower(covariance, weights)
		linalg.SolveUpper(covariance, weights)
	}
	f[0], f[first] = 1, floats.Sum(weights)-1
	for i, lag := range others {
		f[lag] = -weights[i]
	}
	return f
}

// listComponents returns a grid of structural models, which is their prior.
func listComponents(seasons []int) (grid []components) {
	seasonalVariances := []float64{0}
	if seasons != nil {
		seasonalVariances = []float64{0.01, 0.15, 1}
	}
	slopes := []struct{ variance, damping float64 }{{0, 0}, {0.01, 0.98}, {0.1, 0.97}, {1, 0.95}, {30, 0.97}, {1, 0.6}, {0.3, 0.85}}
	for _, correlation := range []float64{0, 0.6} {
		for _, level := range []float64{0.003, 0.04, 0.3, 2, 30} {
			for _, slope := range slopes {
				for _, seasonal := range seasonalVariances {
					grid = append(grid, components{correlation, level, slope.variance * (0.2 + level), slope.damping, seasonal * (1 + level), seasons})
				}
			}
		}
	}
	return grid
}

// smootherFamily holds the filters of the structural models that have the same seasons.
type smootherFamily struct {
	name    string
	filters []filter
}

// listSmootherFamilies returns a family without seasons, and one for each further season that the lags reach.
func (s lagSet) listSmootherFamilies(seasons []int, columnCount int) (families []smootherFamily) {
	const maxColumnCount, coarseStride = 130, 11 // the stride shares no factor with the grid's dimensions
	lags := s.listLags()
	if lags == nil {
		return nil
	}
	covariance := linalg.New[float64](len(lags)-1, len(lags)-1)
	var included []int
	addFamily := func(name string) {
		family := smootherFamily{name: name}
		for i, c := range listComponents(included) {
			if columnCount <= maxColumnCount || i%coarseStride == 0 {
				family.filters = append(family.filters, c.computeFilter(lags, covariance))
			}
		}
		families = append(families, family)
	}
	addFamily("exponential smoothing")
	for _, season := range seasons {
		if slices.Contains(lags, season) {
			included = append(included, season)
			addFamily(fmt.Sprintf("exponential smoothing with a season of %d steps", season))
		}
	}
	return families
}

// averageFilters returns the mean of a family's filters, weighted by their tempered likelihoods when terms are fitted too.
func (d *design) averageFilters(family smootherFamily, terms int, grams [][]linalg.Dense, block, rowCount int) filter {
	logWeights := make([]float64, len(family.filters))
	for i, f := range family.filters {
		_, logError := d.fitStructure(structure{filter: f, terms: terms}, grams, block)
		logWeights[i] = -0.3 * float64(rowCount*len(grams)) * logError
	}
	mean, logTotal := make(filter, len(family.filters[0])), floats.LogSumExp(logWeights)
	for i, f := range family.filters {
		kernel.Axpy(mean, math.Exp(logWeights[i]-logTotal), f)
	}
	return mean
}
