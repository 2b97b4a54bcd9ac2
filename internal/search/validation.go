package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/train"
)

// validation holds a model's out-of-fold outputs and losses.
type validation struct {
	// Error is the mean of the standardised targets' RMSEs, or the root of the Brier score.
	Error float64
	// fittedWeightCount is the number of blend weights that were fitted to these rows.
	fittedWeightCount int
	folds             []*foldOutputs // nil for a fold that the model has no network on
}

// foldOutputs is a model's result on one fold's sample. Matrices have a column for each row.
type foldOutputs struct {
	sample  *train.Sample
	outputs linalg.Dense // encoded
	// losses holds each target's squared error in its own units, or one row of Brier scores.
	losses linalg.Dense
	// usedValidation is true if these rows selected the iteration.
	usedValidation bool
}

// newValidation computes the losses of outputs under an encoding.
func (p *Profile) newValidation(e encode.Encoding, folds []*foldOutputs) *validation {
	for _, fold := range folds {
		if fold != nil && p.IsClassification {
			fold.losses = computeBrierScores(fold.outputs, fold.sample.Targets)
		} else if fold != nil {
			fold.losses = p.computeSquaredErrors(e, fold.outputs, fold.sample.Targets)
		}
	}
	v := &validation{folds: folds}
	if v.Error = computeMean(v.computeRMSEs(v)); math.IsNaN(v.Error) {
		v.Error = math.Inf(1)
	}
	return v
}

func (p *Profile) computeSquaredErrors(e encode.Encoding, outputs, targets linalg.Dense) linalg.Dense {
	losses, expected := linalg.New[float64](outputs.Rows, outputs.Cols), make([]float64, outputs.Cols)
	for j := range outputs.Rows {
		actual := losses.GetRow(j)
		copy(actual, outputs.GetRow(j))
		copy(expected, targets.GetRow(j))
		p.Data.DecodeOutputs(e, j, actual)
		p.Data.DecodeOutputs(e, j, expected)
		for i, target := range targets.GetRow(j) {
			if actual[i] = (actual[i] - expected[i]) * (actual[i] - expected[i]); math.IsNaN(target) {
				actual[i] = 0
			}
		}
	}
	return losses
}

// computeBrierScores returns Σ_c (softmax(logits)_c − target_c)² for each row.
func computeBrierScores(logits, targets linalg.Dense) linalg.Dense {
	losses, p := linalg.New[float64](1, logits.Cols), make([]float64, logits.Rows)
	for i := range logits.Cols {
		for c := range p {
			p[c] = logits.GetElement(c, i)
		}
		largest, total := slices.Max(p), 0.0
		for c := range p {
			p[c] -= largest
		}
		kernel.ApplyExp(p, p)
		for _, v := range p {
			total += v
		}
		for c := range p {
			p[c] = p[c]/total - targets.GetElement(c, i)
		}
		losses.SetElement(0, i, kernel.Dot(p, p))
	}
	return losses
}

// listCommonFolds returns the indices of the folds that both v and other have.
func (v *validation) listCommonFolds(other *validation) (indices []int) {
	for i, fold := range v.folds {
		if fold != nil && other.folds[i] != nil {
			indices = append(indices, i)
		}
	}
	return indices
}

// computeRMSEs returns the root mean of each row of losses, over the folds that other has too.
func (v *validation) computeRMSEs(other *validation) (rmses []float64) {
	var totalWeight float64
	for _, i := range v.listCommonFolds(other) {
		fold := v.folds[i]
		if rmses == nil {
			rmses = make([]float64, fold.losses.Rows)
		}
		for j := range rmses {
			rmses[j] += kernel.Dot(fold.losses.GetRow(j), fold.sample.Weights)
		}
		for _, weight := range fold.sample.Weights {
			totalWeight += weight
		}
	}
	for j, sum := range rmses {
		rmses[j] = math.Sqrt(sum / totalWeight)
	}
	return rmses
}

// hasLowerError compares the errors on the common folds.
func (v *validation) hasLowerError(other *validation) bool {
	return computeMean(v.computeRMSEs(other)) < computeMean(other.computeRMSEs(v)) || math.IsInf(other.Error, 1) && v.Error < other.Error
}

// isSignificantlyBetter is the selection rule. On the common folds, v's error must be lower than
// the incumbent's by more than the standard error of their paired difference, plus an optimism term:
//
//	gain = mean dᵢ,  dᵢ = mean over targets of (lossᵢ′ − lossᵢ)/(RMSE′ + RMSE)
//	gain > SE(d) + error′·k/n
//
// That is Akaike's penalty for k more parameters fitted to the n validation rows: blend weights, and each fold's stopping iteration.
func (v *validation) isSignificantlyBetter(incumbent *validation) bool {
	return v.isBetterBy(1, incumbent)
}

// isBetterBy is isSignificantlyBetter with a margin of standardErrorCount standard errors.
func (v *validation) isBetterBy(standardErrorCount float64, incumbent *validation) bool {
	if math.IsInf(incumbent.Error, 1) {
		return v.Error < incumbent.Error
	}
	rmses, incumbentRMSEs := v.computeRMSEs(incumbent), incumbent.computeRMSEs(v)
	gain := computeMean(incumbentRMSEs) - computeMean(rmses)
	var squaredDeviations, totalWeight, rowCount float64
	parameterCount := float64(max(v.fittedWeightCount-incumbent.fittedWeightCount, 0))
	for _, index := range v.listCommonFolds(incumbent) {
		fold, other := v.folds[index], incumbent.folds[index]
		differences := make([]float64, fold.losses.Cols)
		for j := range rmses {
			if sum := rmses[j] + incumbentRMSEs[j]; sum > 0 {
				kernel.Axpy(differences, 1/sum/float64(len(rmses)), other.losses.GetRow(j))
				kernel.Axpy(differences, -1/sum/float64(len(rmses)), fold.losses.GetRow(j))
			}
		}
		for i, weight := range fold.sample.Weights {
			squaredDeviations += weight * weight * (differences[i] - gain) * (differences[i] - gain)
			totalWeight += weight
		}
		if rowCount += float64(len(differences)); fold.usedValidation && !other.usedValidation {
			parameterCount++
		}
	}
	standardError := math.Sqrt(squaredDeviations*rowCount/max(rowCount-1, 1)) / totalWeight
	return gain > standardErrorCount*standardError+computeMean(incumbentRMSEs)*parameterCount/rowCount
}

func computeMean(values []float64) float64 { return floats.Sum(values) / float64(len(values)) }
