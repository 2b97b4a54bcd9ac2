package gp

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"gonum.org/v1/gonum/stat"
)

// Validation holds the teacher's predictions for rows that it was not conditioned on, in its target scaling.
type Validation struct {
	Means []float64
	// variances are of the function, and noiseVariances of an observation of unit weight.
	variances, noiseVariances []float64
	// distillationErrors is the part of Means that a student added, if any.
	distillationErrors []float64
}

const (
	// refitWork, over the cube of the row count, is the number of iterations for a process on a fold.
	refitWork = 2e7
	// SelectionOptimism over the row count is the fraction by which validation errors are too small, since all rows chose the processes.
	SelectionOptimism = 4
	// minVariance keeps the noise of an exact fit positive.
	minVariance = 1e-24
	// referenceLevel is the coverage at which the parts of an interval are balanced.
	referenceLevel = 0.9
)

// ValidateFolds predicts each fold's points from the design's rows in other folds.
func (t *Teacher) ValidateFolds(foldPoints []linalg.Dense, options Options) []Validation {
	validations := make([]Validation, len(foldPoints))
	// The parameters are optimised again, unless the rows are so many that a few hardly change them.
	iterationCount := min(int(refitWork/math.Pow(float64(t.getDesign().countObservations()), 3)), maxIterations/2)
	options.Pool.RunTasks(len(foldPoints), func(_, fold int) {
		validations[fold] = t.validatePoints(foldPoints[fold], func(i int) bool { return t.getDesign().Folds[i] == fold }, iterationCount, options)
	})
	return validations
}

// validatePoints predicts points without the omitted rows. The processes and their weights are those of all rows.
func (t *Teacher) validatePoints(points linalg.Dense, isOmitted func(row int) bool, iterationCount int, options Options) Validation {
	d := t.getDesign()
	training, refitted := d.filterRows(func(i int) bool { return !isOmitted(i) }), &Teacher{weights: t.weights, varianceGain: t.varianceGain}
	for _, p := range t.processes {
		refitted.processes = append(refitted.processes, optimizeProcess(p.hypothesis, training, iterationCount, options.ShouldStop))
	}
	result := refitted.predictPoints(points, t.GetTargetScaling())
	v := Validation{Means: result.means, variances: result.variances}
	for _, slope := range result.slopes.GetRow(0) {
		v.noiseVariances = append(v.noiseVariances, slope*slope*refitted.processes[0].getNoiseVariance())
	}
	return v
}

// BuildPosterior calibrates the student's intervals on the validation of each fold, given the weights
// and raw targets, which may be NaN, of all folds' rows. On a grid, the teacher's variance is calibrated already.
func (s *Student) BuildPosterior(validations []Validation, targets, weights []float64) network.Posterior {
	var squaredErrors []float64
	for _, v := range validations {
		for _, e := range v.distillationErrors {
			squaredErrors = append(squaredErrors, e*e)
		}
	}
	// For a normal error, the median square is 0.45 variances.
	distillationVariance := computeQuantile(squaredErrors, 0.5)/0.45 + minVariance
	p := s.scoreErrors(validations, targets, weights, distillationVariance)
	// The folds of a grid describe new points at its levels, if there can be any.
	if normal := listNormalScores(); s.teacher.IsGrid() && (s.teacher.getDesign().hasEveryCombination() || computeQuantile(normal, referenceLevel) > computeQuantile(p.Scores, referenceLevel)) {
		p.Scores = normal
	}
	// Where the posterior variance is negligible, as at a run, an interval must still cover the noise and the distillation errors.
	noiseVariance := s.teacher.processes[0].getNoiseVariance()
	if quantile := computeQuantile(p.Scores, referenceLevel); quantile > 0 {
		if noiseVariance > minStdDev*minStdDev { // less is the jitter of an exact fit
			noiseVariance *= max(math.Pow(math.Sqrt2*math.Erfinv(referenceLevel)/quantile, 2), 1)
		}
		distillationVariance = max(distillationVariance, computeQuantile(squaredErrors, referenceLevel)/(quantile*quantile))
	}
	p.Draws, p.NoiseStdDev = s.draws, math.Sqrt(noiseVariance+distillationVariance)
	return p
}

// listNormalScores returns the scores of normal errors that have the teacher's variance.
func listNormalScores() []float64 {
	scores := make([]float64, 199)
	for i := range scores {
		scores[i] = math.Sqrt(2/varianceInflation) * math.Erfinv(float64(i+1)/float64(len(scores)+1))
	}
	return scores
}

// scoreErrors returns a posterior with only Scores and NoiseFraction.
func (s *Student) scoreErrors(validations []Validation, targets, weights []float64, distillationVariance float64) network.Posterior {
	const scoresPerRow = 4
	inflation, scaling := 1+SelectionOptimism/float64(s.teacher.getDesign().CountRows()), s.teacher.GetTargetScaling()
	var fractions, scores []float64
	// A row's scores are as many as its share of the weight, as if it were repeated.
	row, cumulativeCount, countPerWeight := -1, 0.5, scoresPerRow/stat.Mean(weights, nil)
	for _, v := range validations {
		for i, mean := range v.Means {
			row++
			absError, noiseVariance := math.Abs(scaling.EncodeValue(targets[row])-mean), v.noiseVariances[i]+distillationVariance
			if !(absError <= math.MaxFloat64 && noiseVariance+v.variances[i] <= math.MaxFloat64) {
				continue
			}
			fractions = append(fractions, v.noiseVariances[i]/(noiseVariance+varianceInflation*v.variances[i]))
			for cumulativeCount += countPerWeight * weights[row]; len(scores) < int(cumulativeCount); {
				ratio := s.varianceRatios[len(scores)%len(s.varianceRatios)] // the intervals use the draws, whose variance is inexact
				scores = append(scores, inflation*absError/math.Sqrt(noiseVariance+ratio*v.variances[i]))
			}
		}
	}
	slices.Sort(scores)
	return network.Posterior{NoiseFraction: computeQuantile(fractions, 0.5), Scores: scores}
}

// computeQuantile returns 0 for no values.
func computeQuantile(values []float64, probability float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(probability*float64(len(values)))]
}
