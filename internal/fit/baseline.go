package fit

import (
	"context"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

// fitLinearBaselines fits a linear or logistic regression for each fold model, without its validation rows.
// It returns none if the deadline passes first.
func (s *trainingSet) fitLinearBaselines(ctx context.Context, foldModels []score.ScoredModel, deadline deadline) (baselines []score.ScoredModel, _ error) {
	for _, foldModel := range foldModels {
		excluded := foldModel.Partitions
		if s.data.Source.Ordered {
			excluded |= -excluded & split.AllPartitions // and all later partitions
		}
		baseline, err := s.fitLinearModel(ctx, excluded, deadline)
		if baseline == nil {
			return nil, err
		}
		baselines = append(baselines, score.ScoredModel{Model: baseline, Partitions: foldModel.Partitions})
	}
	return baselines, nil
}

// fitLinearModel fits a model with no hidden layer to a sample of the rows outside the excluded partitions.
// It returns nil if the deadline passes first.
func (s *trainingSet) fitLinearModel(ctx context.Context, excluded split.PartitionMask, deadline deadline) (*model.Model, error) {
	// More than a few hundred rows for each weight change the solution little.
	const rowsPerWeight, minRowCount = 200, 20000
	schema := s.data.GetSchema(encode.Clipped)
	data := dataset.Data{Source: s.data.Source, Schemas: encode.RepeatSchema(schema), ExcludedPartitions: excluded, CrossFitting: s.data.CrossFitting}
	data.SubsampleFactor = uint64(sumCounts(s.partitionRowCounts[:]) / max(rowsPerWeight*len(schema.Features), minRowCount))
	result, err := s.runTraining(ctx, s.buildProblem(data), train.Config{Hidden: []int{}, Plain: true, Time: deadline.getRemainingTime()})
	if err != nil || result.Stop == train.StopTime {
		return nil, err
	}
	return model.New(model.Parts{Schema: s.data.CrossFitting.BuildFoldSchema(schema, excluded), Nets: result.Nets}), nil
}
