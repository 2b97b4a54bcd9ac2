package fit

import (
	"context"
	"fmt"
	"slices"

	"github.com/molf-nn/molf/internal/outlier"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/train"
)

// maxRefitCount bounds the fits that follow a change in the outliers.
const maxRefitCount = 2

// trainWithoutOutliers trains a model, and trains it again while its residuals change the set of outliers.
func (s *trainingSet) trainWithoutOutliers(ctx context.Context, job jobTrainer) (*trainedModel, error) {
	trained, err := job.trainModel(ctx, s, "")
	// Expanded observations and a lookup table have no residuals of single rows.
	if err != nil || !s.excludesOutliers() || s.isExhaustive {
		return trained, err
	}
	for refitCount := 0; refitCount < maxRefitCount && !trained.isStopped() && trained.originalRowCount == 0; refitCount++ {
		refitted, err := trained.refitWithNewOutliers(ctx, job)
		trained.noteRetrainingError("checking for outliers", err)
		if refitted == nil {
			break
		}
		if refitted.isStopped() { // it may have had too little time
			trained.result.Stop = refitted.result.Stop
			break
		}
		trained = refitted
	}
	return trained, nil
}

// refitWithNewOutliers returns nil if the model's residuals confirm the outliers that it was trained without.
func (m *trainedModel) refitWithNewOutliers(ctx context.Context, job jobTrainer) (*trainedModel, error) {
	passCtx, cancel := job.newPassContext(ctx)
	defer cancel()
	models := m.listResidualModels()
	sample, err := models.SampleResiduals(passCtx, m.data.Source, m.getSchema())
	if err != nil {
		return nil, err
	}
	outliers, err := m.listOutliers(passCtx, sample, models, findOutlierRule)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(outliers.Cells, m.outliers.Cells) {
		return m.trainWithOutliers(ctx, job, outliers, "outliers")
	}
	if m.selection != nil && m.selection.isLinear { // it cannot have bent towards an outlier
		return nil, nil
	}
	suspects, err := m.listOutliers(passCtx, sample, models, findSuspectRule)
	if err != nil || suspects.Cells == nil {
		return nil, err
	}
	return m.refitWithoutSuspects(ctx, job, suspects, func(j int, rows []outlier.Row) *outlier.Rule {
		return outlier.ConfirmSuspects(rows, listOutlierCandidates(sample, models, j))
	})
}

// refitWithoutSuspects trains a probe without the suspects and the known outliers. If its
// residuals confirm more outliers, it returns a model without those, and otherwise nil.
func (m *trainedModel) refitWithoutSuspects(ctx context.Context, job jobTrainer, suspects *outlierList, confirm ruleFinder) (*trainedModel, error) {
	// On a larger table a small, short fit is accurate enough to be the probe.
	const maxFullProbeRowCount, unitCount, iterationCount = 300, 8, 30
	probeJob, isFullProbe := job, sumCounts(m.partitionRowCounts[:]) <= maxFullProbeRowCount
	if training := &probeJob.options.Training; !isFullProbe {
		if job.options.Init == nil {
			*training = train.Config{Hidden: []int{unitCount}, Seed: training.Seed}
		}
		training.Iterations = iterationCount
	}
	suspects.merge(m.outliers)
	slices.SortFunc(suspects.Cells, compareCells)
	probe, err := m.trainWithOutliers(ctx, probeJob, suspects, "suspects")
	switch {
	case err != nil || probe.originalRowCount > 0:
		return nil, err
	case probe.isStopped():
		return probe, nil
	}
	passCtx, cancel := job.newPassContext(ctx)
	defer cancel()
	confirmed, err := probe.findOutliers(passCtx, probe.listResidualModels(), confirm)
	switch {
	case err != nil || len(confirmed.Cells) <= len(m.outliers.Cells):
		return nil, err
	case isFullProbe && slices.Equal(confirmed.Cells, suspects.Cells):
		return probe, nil
	}
	return m.trainWithOutliers(ctx, job, confirmed, "outliers")
}

// trainWithOutliers trains on the set's rows with other outliers. name is part of the runs' checkpoint keys.
func (s *trainingSet) trainWithOutliers(ctx context.Context, job jobTrainer, outliers *outlierList, name string) (*trainedModel, error) {
	set := &trainingSet{preparedDataset: s.preparedDataset, rows: s.rows, memory: s.memory, outliers: outliers}
	passCtx, cancel := job.newPassContext(ctx)
	defer cancel()
	if err := set.encodeRows(passCtx, false); err != nil {
		return nil, err
	}
	return job.trainModel(ctx, set, fmt.Sprintf("%s %x: ", name, outliers.Hash))
}

// listResidualModels returns the fold models, and for the rows that none of them held out, the model itself.
func (m *trainedModel) listResidualModels() score.ResidualModels {
	return append(m.buildFoldModels(), score.SelectAllRows(m.model, false)...)
}
