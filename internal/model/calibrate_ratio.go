package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/network"
)

// minRowsForScoreRatio is the sample size from which intervals allow for the final model's lower error.
const minRowsForScoreRatio = 100

// rescaleQuantiles converts the quantiles of the fold models' scores, |error|/errorScale, to those of m,
// which has seen more rows and averages more networks. No row is new to m, so it compares training rows.
func (m *Model) rescaleQuantiles(c *CalibrationSample, foldModels []*Model) {
	if min(len(c.Validation.Rows), len(c.Training.Rows)) < minRowsForScoreRatio {
		return
	}
	valueCount := c.Training.EstimateDistinctCount() / float64(len(foldModels)) * float64(len(m.Noise))
	foldScores := m.computeTailScores(c.Training.Rows, foldModels)
	finalScores := m.computeTailScores(c.Training.Rows, slices.Repeat([]*Model{m.selectComparableModel(foldModels, valueCount)}, len(foldModels)))
	for j, n := range m.Noise {
		kernel.ScaleVector(n.Quantiles, estimateScoreRatio(computeTailMean(n.computeQuantile), foldScores[j], finalScores[j], c.IsOrdered), n.Quantiles)
	}
}

// computeTailScores returns the computeTailMean of each target's scores on rows, or NaN if no row has the target.
// Noisy rows count for more: they gain least from averaging, and would otherwise be covered too rarely.
func (m *Model) computeTailScores(rows []encode.SampledRow, foldModels []*Model) []float64 {
	data, means := m.evaluateFolds(rows, foldModels, true), make([]float64, len(m.Noise))
	for j, n := range m.Noise {
		scores, weights, rowCount := data.listAbsErrors(j, &m.Schema.Targets[j])
		if means[j] = math.NaN(); rowCount == 0 {
			continue
		}
		for i := range scores {
			noise := n.computeStdDev(data.x, i, data.outputs.GetElement(j, i))
			weights[i] *= math.Sqrt(noise)
			scores[i] /= computeErrorScale(noise, math.Sqrt(data.variance.GetElement(j, i)), data.extrapolationDistances[i])
		}
		kernel.ScaleVector(weights, rowCount/floats.Sum(weights), weights)
		n.Quantiles = computeQuantiles(scores, weights, min(int(rowCount), maxQuantiles))
		means[j] = computeTailMean(n.computeQuantile)
	}
	return means
}

// computeTailMean returns the geometric mean of the quantiles from 0.83 to 0.96, which is less noisy than the one at 0.9.
func computeTailMean(computeQuantile func(level float64) float64) float64 {
	const firstPercent, count = 83, 14
	var sum float64
	for k := range count {
		sum += math.Log(computeQuantile(float64(firstPercent+k) / 100))
	}
	return math.Exp(sum / count)
}

// estimateScoreRatio returns the final model's score on new rows divided by that of the fold models:
//
//	(finalTraining/foldTraining)^a · g^0.1,   g = foldTraining/foldValidation
//
// The first factor is the gain that the training rows show. They show little if the networks interpolate them, so a falls with g.
// The second is the gain from more rows, which grows with the overfitting; in ordered rows g measures drift instead.
func estimateScoreRatio(foldValidation, foldTraining, finalTraining float64, isOrdered bool) float64 {
	const maxExponent, overfittingExponent, minGeneralization = 0.9, 0.1, 0.25
	// The fold models of a Gaussian process are accurate only on their validation rows.
	const maxTrainingExcess = 1.5
	if foldTraining > maxTrainingExcess*foldValidation {
		return 1
	}
	generalization := min(foldTraining/foldValidation, 1)
	ratio := math.Pow(min(finalTraining/foldTraining, 1), min(2*generalization, maxExponent))
	if !isOrdered {
		ratio *= math.Pow(max(generalization, minGeneralization), overfittingExponent)
	}
	if ratio > 0 {
		return ratio
	}
	return 1 // a quantile was 0, or there were no errors
}

// selectComparableModel returns the model whose training error, relative to that of the fold models, predicts m's test error.
// That is m, unless it has a network that trained further on all rows, with ReLU units or with weights enough to memorize the
// valueCount target values: its training error falls mostly by overfitting. Then it is the mean of the fold models.
func (m *Model) selectComparableModel(foldModels []*Model, valueCount float64) *Model {
	var mean network.Ensemble
	for _, fold := range foldModels {
		for k, net := range fold.Nets {
			weights := make([]float64, net.Outputs)
			for o := range weights {
				weights[o] = fold.GetWeight(k, o) / float64(len(foldModels))
			}
			mean.Nets, mean.Weights = append(mean.Nets, net), append(mean.Weights, weights)
		}
	}
	if !slices.ContainsFunc(m.Nets, func(net *network.Net) bool {
		canMemorize := net.Activation == network.ReLU && net.GetDepth() > 0 || float64(2*len(net.Weights)) > valueCount
		return canMemorize && !slices.ContainsFunc(mean.Nets, func(other *network.Net) bool { return haveEqualWeights(net, other) })
	}) {
		return m
	}
	return New(Parts{Schema: m.Schema, Ensemble: mean})
}

// haveEqualWeights reports whether two networks are equal, apart from RoundWideLayers.
func haveEqualWeights(a, b *network.Net) bool {
	return slices.EqualFunc(a.Weights, b.Weights, func(x, y float64) bool { return float32(x) == float32(y) })
}
