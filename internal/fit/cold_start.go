package fit

import (
	"context"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/split"
)

const coldStartChoice = "new networks, since they fit these rows better than the initial model's"

// trainBestModel trains the set's model. The networks of a warm start may be too small for the new
// rows, or saturated on them, so they compete with a cold start, unless the options ask for them.
func (s *trainingSet) trainBestModel(ctx context.Context, job jobTrainer) (*trainedModel, error) {
	warm, err := s.trainWithoutOutliers(ctx, job)
	training := s.options.Training
	keepsNetworks := training.Plain || training.OutputOnly || !training.IsAutoMethod() || training.Iterations > 0 || training.Decay != nil
	if err != nil || keepsNetworks || !warm.hasAllLevels || warm.isStopped() || warm.result.FoldModels == nil {
		return warm, err
	}
	cold, err := warm.tryColdStart(ctx, job)
	warm.noteRetrainingError("comparing it with new networks", err)
	if cold == nil {
		return warm, nil
	}
	cold.preparedDataset, cold.result.Choices = s.preparedDataset, append(cold.result.Choices, coldStartChoice)
	return cold, nil
}

// tryColdStart returns a new model of the same rows, or nil if the warm start m is preferred.
func (m *trainedModel) tryColdStart(ctx context.Context, job jobTrainer) (*trainedModel, error) {
	passCtx, cancel := job.newPassContext(ctx)
	defer cancel()
	d := *m.preparedDataset
	d.options.Init, d.options.Training.Init = nil, nil
	job.options.Init, job.options.Training.Init, job.runPrefix = nil, nil, "cold start: "
	set, err := d.buildTrainingSet(passCtx, m.rows, m.memory)
	hasSameInput := func(a, b encode.Input) bool { return a.Name == b.Name && a.Kind == b.Kind && a.Unused == b.Unused }
	if err != nil || !slices.EqualFunc(set.getSchema().Inputs, m.getSchema().Inputs, hasSameInput) {
		return nil, nil //nolint:nilerr // the rows suffice for a warm start only
	}
	cold, err := set.trainWithoutOutliers(ctx, job)
	if err != nil {
		return nil, err
	}
	if cold.isStopped() {
		m.result.Stop = cold.result.Stop
		return nil, nil
	}
	partitions := m.getValidationPartitions() & cold.getValidationPartitions()
	warmErrors, err := m.computeValidationErrors(passCtx, partitions)
	if err != nil {
		return nil, err
	}
	coldErrors, err := cold.computeValidationErrors(passCtx, partitions)
	if err != nil {
		return nil, err
	}
	var warmError, coldError, initialError, deviation float64
	for j, target := range m.getSchema().Targets {
		if scale := target.ComputeRawScale(); scale != 0 {
			warmError, coldError = warmError+warmErrors.GetTarget(j).RMSE/scale, coldError+coldErrors.GetTarget(j).RMSE/scale
			initialError, deviation = initialError+m.options.Init.Errors[j]/scale, deviation+warmErrors.GetTarget(j).StdDev/scale
		}
	}
	var prefersCold bool
	switch {
	case !m.coversRanges: // new networks forget the rest of the ranges, so the warm start must have failed
		prefersCold = warmError > max(3*coldError, 3*initialError, 0.05*deviation)
	case 2*coldError < initialError: // the initial model adds little, and its error is too low on the rows that it has seen
		prefersCold = coldError < 3*warmError
	default:
		prefersCold = coldError < 0.9*warmError
	}
	if !prefersCold || partitions == 0 {
		return nil, nil
	}
	return cold, nil
}

func (m *trainedModel) getValidationPartitions() (partitions split.PartitionMask) {
	for _, fold := range m.result.FoldModels {
		partitions |= fold.ValidationPartitions
	}
	return partitions
}

// computeValidationErrors scores the fold models on those of their validation rows that are in partitions.
func (m *trainedModel) computeValidationErrors(ctx context.Context, partitions split.PartitionMask) (*score.ErrorAccumulator, error) {
	foldModels := m.buildFoldModels()
	for i := range foldModels {
		foldModels[i].Partitions &= partitions
	}
	errors, err := score.ComputeErrors(ctx, m.data.Source, foldModels)
	if err != nil {
		return nil, err
	}
	return &errors[0], nil
}
