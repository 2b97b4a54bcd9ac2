package fit

import (
	"context"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/search"
	"github.com/molf-nn/molf/internal/train"
)

// runTraining trains within the set's resources.
func (s *trainingSet) runTraining(ctx context.Context, problem train.Problem, config train.Config) (*train.Result, error) {
	config.Pool, config.Threads, config.Memory = s.data.Source.Pool, s.data.Source.Pool.CountThreads(), s.memory
	return search.Fit(ctx, problem, config)
}

// buildProblem describes data, which is s.data or a subset of it.
func (s *trainingSet) buildProblem(data dataset.Data) train.Problem {
	return train.Problem{
		Data: data, Schema: data.GetSchema(encode.Clipped), Schemas: data.Schemas, Peers: data.Source.Comm, PartitionRowCounts: s.partitionRowCounts,
		IsClassification: s.isClassification, IsOrdered: s.data.Source.Ordered, IsExhaustive: s.isExhaustive, CoversInitialRanges: s.coversRanges,
	}
}

// trainedModel is a model with the training set and the result that produced it.
type trainedModel struct {
	*trainingSet
	result         *train.Result
	model          *model.Model
	selection      *freeRunSelection // nil unless addStateSpace is still to be tried
	foldStateSpace *model.StateSpace // of the only fold, if the model has a state-space part
	failureNotes   []string
	testModels     []score.ScoredModel // if not nil, they replace the fold models in the held-out errors
}

func (s *trainingSet) trainModel(ctx context.Context, config train.Config) (*trainedModel, error) {
	selection, config, err := s.startFreeRunSelection(ctx, config)
	if err != nil {
		return nil, err
	}
	result, err := s.trainEnsemble(ctx, config)
	if err != nil {
		return nil, err
	}
	for _, net := range result.Nets {
		if net.Hidden == nil { // gob decodes an empty slice as nil, which in Options.Hidden means "auto"
			net.Hidden = []int{}
		}
		if !config.Plain {
			model.RoundWideLayers(net)
		}
	}
	m := s.buildModel(result)
	if !config.Plain && !s.skipsQuadraticStages(result) {
		m.FitTrends()
	}
	trained := &trainedModel{trainingSet: s, result: result, model: m}
	trained.selectByFreeRun(selection)
	return trained, nil
}

// skipsQuadraticStages reports whether the time limit ended training on so many
// features that there is no time for the stages whose work grows with their square.
func (s *trainingSet) skipsQuadraticStages(result *train.Result) bool {
	const maxLateFeatureCount = 200
	return result.Stop == train.StopTime && len(s.data.GetSchema(result.Encoding).Features) > maxLateFeatureCount
}

func (s *trainingSet) buildModel(result *train.Result) *model.Model {
	parts := model.Parts{Schema: s.data.GetSchema(result.Encoding).ApplyScalings(result.Scalings), Encoding: result.Encoding, Ensemble: result.Ensemble}
	parts.Calendar = s.source.Time.GetCalendar()
	columns := slices.Concat(s.source.Inputs, s.source.Targets)
	if group := s.source.Group; group != nil && s.source.GetMaxLag() > 0 {
		parts.Group, columns = group.Name, append(columns, *group)
	}
	isListed := map[int]bool{dataset.NoColumn: true}
	for _, column := range columns {
		if !isListed[column.Index] {
			isListed[column.Index] = true
			parts.Readings = append(parts.Readings, s.source.Table.Columns()[column.Index].Reading)
		}
	}
	if init := s.options.Init; init != nil { // the new rows may show fewer formats than the original ones
		parts.Readings = init.Readings
	}
	return model.New(parts)
}

func (m *trainedModel) isInterrupted() bool { return m.result.Stop == train.StopInterrupted }

// Outcome describes a finished training.
type Outcome struct {
	Hidden  []int // of the first network
	History []Iteration
	Stop    string
}

func (m *trainedModel) buildOutcome() Outcome {
	history := make([]Iteration, len(m.result.History))
	for i, iteration := range m.result.History {
		history[i] = m.decodeIteration(iteration)
	}
	return Outcome{slices.Clone(m.result.Nets[0].Hidden), history, string(m.result.Stop)}
}

// calibrateModel sets the model's temperature or prediction intervals from the validation rows.
func (m *trainedModel) calibrateModel(ctx context.Context, deadline deadline) error {
	foldModels := m.result.FoldModels
	if len(foldModels) == 0 || m.options.Training.Plain {
		return nil
	}
	var validationRowCount int
	for _, fold := range foldModels {
		for partition, rowCount := range m.partitionRowCounts {
			validationRowCount += rowCount * int(fold.ValidationPartitions>>partition&1)
		}
	}
	trainingRowCount := len(foldModels)*sumCounts(m.partitionRowCounts[:]) - validationRowCount
	sample, err := m.data.Source.WithDeadline(deadline.Time).ReduceLongRanges(ctx, func(batches dataset.Batches) *model.CalibrationSample {
		sample := model.NewCalibrationSample(m.model.Schema, validationRowCount, trainingRowCount)
		for batch := range batches {
			keys := batch.ComputeKeys()
			for i, weight := range batch.Weights {
				copyRow := func() (inputs, targets []float64) { return batch.CopyRow(i) }
				for fold, foldModel := range foldModels {
					sample.AddRow(fold, foldModel.ValidationPartitions>>batch.Partitions[i]&1 == 0, keys[i], weight, copyRow)
				}
			}
		}
		return sample
	}, (*model.CalibrationSample).Merge)
	if err != nil {
		return err
	}
	var models []*model.Model
	for _, foldModel := range m.buildFoldModels() {
		models = append(models, foldModel.Model)
	}
	sample.IsOrdered = m.data.Source.Ordered
	sample.IsDistilled = m.result.Posteriors != nil
	m.model.Calibrate(sample, models)
	m.model.ApplyPosteriors(m.result.Posteriors)
	m.model.ShortenNoise()
	return nil
}

// buildFoldModels returns the model of each fold, with its validation partitions.
func (m *trainedModel) buildFoldModels() (foldModels []score.ScoredModel) {
	for _, fold := range m.result.FoldModels {
		schema := m.data.CrossFitting.BuildFoldSchema(m.model.Schema, fold.ValidationPartitions)
		foldModel := m.model.BuildFoldModel(schema, fold.Ensemble)
		foldModel.StateSpace = m.foldStateSpace
		foldModels = append(foldModels, score.ScoredModel{Model: foldModel, Partitions: fold.ValidationPartitions, KeepsSample: true})
	}
	return foldModels
}
