package fit

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/pca"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

const (
	// maxBasisRows bounds the rows that the output basis is estimated from.
	maxBasisRows = 500
	// basisDigits is the stored precision of the basis, well below the variance that it discards.
	basisDigits = 7
)

// sampleRows returns the rows in use with the lowest keys, from all ranks. getValues selects what is kept of a row.
func sampleRows(ctx context.Context, source *dataset.Source, size int, getValues func(batch *dataset.Batch, row int) []float64) ([]encode.SampledRow, error) {
	sample, err := source.ReduceLongRanges(ctx, func(batches dataset.Batches) *encode.Sample {
		sample := encode.NewSample(size)
		for batch := range batches {
			for i, key := range batch.ComputeKeys() {
				if weight := batch.Weights[i]; weight > 0 && key <= sample.Limit {
					sample.Add(encode.SampledRow{Key: key, Weight: weight, Values: getValues(batch, i)})
				}
			}
		}
		return sample
	}, (*encode.Sample).Merge)
	if err != nil {
		return nil, err
	}
	sample.Compact()
	return sample.Rows, nil
}

// fitOutputReduction returns the principal components of the targets, or nil if the networks should predict each target.
func (s *trainingSet) fitOutputReduction(ctx context.Context, config train.Config) (*pca.Reduction, error) {
	targets := s.getSchema().Targets
	// These options are defined on the targets' own output weights.
	isFixed := config.Plain || config.Init != nil || config.Decay != nil || config.Goal > 0 || config.MaxWeights > 0 || config.Hidden != nil && len(config.Hidden) == 0
	if len(targets) < pca.MinOutputs || isFixed || s.isExhaustive || s.preparationVersion == 1 {
		return nil, nil
	}
	rows, err := sampleRows(ctx, s.data.Source, maxBasisRows, func(batch *dataset.Batch, row int) []float64 {
		_, values := batch.CopyRow(row)
		return slices.Clone(values)
	})
	complete := slices.DeleteFunc(slices.Clone(rows), func(row encode.SampledRow) bool { return slices.ContainsFunc(row.Values, math.IsNaN) })
	if err != nil || 2*len(complete) <= len(rows) {
		return nil, err
	}
	outputs, weights, scales := linalg.New[float64](len(targets), len(complete)), make([]float64, len(complete)), make([]float64, len(targets))
	for i, row := range complete {
		weights[i] = row.Weight
		for j, v := range row.Values {
			outputs.SetElement(j, i, v)
		}
	}
	for j := range targets {
		targets[j].EncodeValues(outputs.GetRow(j), outputs.GetRow(j), j)
		scales[j] = targets[j].Scale
	}
	return pca.FitReduction(outputs, weights, scales), nil
}

// trainEnsemble trains on the set's rows: on the principal components of the targets, if a few suffice.
func (s *trainingSet) trainEnsemble(ctx context.Context, config train.Config) (*train.Result, error) {
	reduction, err := s.fitOutputReduction(ctx, config)
	if err != nil {
		return nil, err
	}
	problem := s.buildProblem(s.data)
	if reduction == nil {
		if problem.Knowledge, err = s.buildKnowledge(ctx); err != nil {
			return nil, err
		}
		return s.runTraining(ctx, problem, config)
	}
	problem.Data, problem.HasJointOutputs = reducedData{s.data, reduction}, true
	if report := config.Progress; report != nil {
		config.Progress = func(p train.Progress) {
			p.Error *= reduction.ErrorScale
			report(p)
		}
	}
	result, err := s.runTraining(ctx, problem, config)
	if err != nil {
		return nil, err
	}
	model.RoundToDigits(reduction.Basis.Data, basisDigits)
	result.Basis = &reduction.Basis
	for i := range result.FoldModels {
		result.FoldModels[i].Basis = result.Basis
	}
	for i := range result.History {
		result.History[i].Error *= reduction.ErrorScale
	}
	result.Choices = append(result.Choices, fmt.Sprintf("%d principal components of the %d targets, which leave out %.2g%% of their spread",
		result.Basis.Cols, result.Basis.Rows, 100*math.Sqrt(max(1-reduction.ExplainedVariance, 0))))
	return result, nil
}

// reducedData is train.Data whose outputs are the coefficients of the principal components.
type reducedData struct {
	train.Data
	reduction *pca.Reduction
}

func (d reducedData) GetDimensions(e encode.Encoding) (inputCount, outputCount int) {
	inputCount, _ = d.Data.GetDimensions(e)
	return inputCount, d.reduction.Basis.Cols
}

// DecodeOutputs does nothing, since a coefficient has no other units.
func (reducedData) DecodeOutputs(encode.Encoding, int, []float64) {}

func (d reducedData) VisitBatches(e encode.Encoding, subset split.Subset, add func(evaluator.Batch)) error {
	inputCount, outputCount := d.Data.GetDimensions(e)
	return d.Data.VisitBatches(e, subset, func(batch evaluator.Batch) {
		if len(batch.Keys) == 0 {
			return
		}
		readColumn, outputs := batch.ReadColumn, linalg.New[float64](outputCount, len(batch.Keys))
		for j := range outputCount {
			readColumn(outputs.GetRow(j), inputCount+j, 0)
		}
		coefficients := d.reduction.ProjectOutputs(outputs)
		batch.IsPersistent, batch.ReadColumn = false, func(dst []float64, column, firstRow int) {
			if column < inputCount {
				readColumn(dst, column, firstRow)
			} else {
				copy(dst, coefficients.GetRow(column - inputCount)[firstRow:])
			}
		}
		add(batch)
	})
}
