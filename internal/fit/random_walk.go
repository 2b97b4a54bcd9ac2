package fit

import (
	"context"

	"github.com/molf-nn/molf/internal/score"
)

// trainTestModel sets testModels, if a target is a random walk. The latest rows of a walk are about one independent
// observation, so the model that they selected fits them by chance. The whole fit is therefore repeated without them.
func (m *trainedModel) trainTestModel(ctx context.Context, job jobTrainer) error {
	partitions := m.getValidationPartitions()
	if !m.isRandomWalk || m.isStopped() || partitions == 0 || m.options.Init != nil {
		return nil
	}
	set := *m.trainingSet
	set.data.ExcludedPartitions = partitions
	for partition := range set.partitionRowCounts {
		if partitions>>partition&1 != 0 {
			set.partitionRowCounts[partition] = 0
		}
	}
	tested, err := job.trainModel(ctx, &set, "test: ")
	switch {
	case err != nil:
	case tested.isStopped():
		m.result.Stop = tested.result.Stop
	default:
		m.testModels = []score.ScoredModel{{Model: tested.model, Partitions: partitions, KeepsSample: true}}
	}
	return err
}
