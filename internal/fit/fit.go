package fit

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/usage"
)

// Scores holds the errors of a model. Fields are exported for gob.
type Scores struct {
	// HeldOut and Linear cover the same rows; Linear scores the linear baseline.
	Train, HeldOut, Linear score.ErrorAccumulator
	Forecasts              score.ForecastAccumulator
	// IsSampled is true if the time limit left some rows unscored.
	IsSampled bool
}

const sampledErrorsNote = "the time limit allowed only a sample of the rows to be scored"

// Merge adds the errors of other rows.
func (s *Scores) Merge(other *Scores) {
	s.Train.Merge(&other.Train)
	s.HeldOut.Merge(&other.HeldOut)
	s.Linear.Merge(&other.Linear)
	s.Forecasts.Merge(&other.Forecasts)
	s.IsSampled = s.IsSampled || other.IsSampled
}

// Result is a trained, calibrated and scored model.
type Result struct {
	Model *model.Model
	Outcome
	Scores
	RowCount       int
	Importance     []float64 // for each input; nil after a plain or interrupted fit
	Choices, Notes []string
}

// BuildModel trains one model. If ctx is canceled during training, it returns the best model so far.
func BuildModel(ctx context.Context, spec dataset.Spec, options Options) (*Result, error) {
	var set *trainingSet
	d, err := prepareWithinTimeLimit(ctx, spec, options, func(ctx context.Context, d *preparedDataset) (err error) {
		if rankCount := cluster.GetSize(options.Cluster); rankCount > 1 && d.source.Comm == nil {
			return usage.Errorf("a fit on a Cluster of %d ranks requires a table that was read with table.Options.Cluster", rankCount)
		}
		set, err = d.buildTrainingSet(ctx, d.source, d.getTrainingMemory())
		return err
	})
	if err != nil {
		return nil, err
	}
	defer d.close()
	trainer := jobTrainer{job: job{count: 1, options: options, deadline: d.deadline.reserveScoringTime(d.startTime)}}
	if trainer.checkpoint, err = set.openCheckpoint(ctx); err != nil {
		return nil, err
	}
	trained, err := set.trainBestModel(ctx, trainer)
	if err != nil {
		return nil, err
	}
	trained.addStateSpace(ctx)
	conflictNotes, err := trained.listConflictNotes(ctx, trainer)
	if trained.notes = append(trained.notes, conflictNotes...); err != nil {
		trained.addFailureNote("checking the slopes or the monotone constraints against the data", err)
	}
	trained.noteRetrainingError("testing it on the latest rows", trained.trainTestModel(ctx, trainer))
	// From here on, neither cancellation nor an error may discard the trained model.
	return trained.buildResult(context.WithoutCancel(ctx)), nil
}

// buildResult calibrates and scores the model. A stage that fails leaves a note.
func (m *trainedModel) buildResult(ctx context.Context) *Result {
	deadline := m.deadline.extendTo(minScoringTime)
	if err := m.calibrateModel(ctx, deadline.takeShare(3)); err != nil {
		m.addFailureNote("calibrating its intervals or probabilities", err)
	}
	result := &Result{Model: m.model, Outcome: m.buildOutcome(), Choices: m.result.Choices}
	if err := m.scoreModel(ctx, result, deadline); err != nil {
		m.addFailureNote("computing its errors", err)
	}
	_, totalRowCount, _ := m.source.Table.Share()
	result.RowCount = cmp.Or(m.originalRowCount, result.Train.RowCount, totalRowCount)
	if result.IsSampled {
		result.RowCount, m.failureNotes = totalRowCount, append(m.failureNotes, sampledErrorsNote)
	}
	result.Notes = append(m.listAllNotes(result.RowCount), m.failureNotes...)
	for j := range m.model.Errors {
		errors := result.HeldOut.GetTarget(j)
		if errors.RowCount == 0 {
			errors = result.Train.GetTarget(j)
		}
		// Rounding makes the model file independent of the summation order.
		rounded := strconv.FormatFloat(min(score.ClampToFinite(errors.RMSE), 1e308), 'g', 4, 64)
		m.model.Errors[j], _ = strconv.ParseFloat(rounded, 64)
	}
	return result
}

// scoreModel sets the errors of result. An interruption or the deadline omits those that need further training or passes.
func (m *trainedModel) scoreModel(ctx context.Context, result *Result, deadline deadline) error {
	foldModels, isPlain := m.buildFoldModels(), m.options.Training.Plain
	if m.testModels != nil {
		foldModels = m.testModels
	}
	var baselines []score.ScoredModel
	var err error
	skipsExtras := m.isInterrupted() || m.skipsQuadraticStages(m.result)
	if !skipsExtras {
		if baselines, err = m.fitLinearBaselines(ctx, foldModels, deadline.extendTo(minScoringTime).takeShare(3)); err != nil {
			m.addFailureNote("fitting the linear baseline", err)
		}
	}
	source := m.data.Source.WithDeadline(deadline.extendTo(minScoringTime / 2).Time)
	errors, err := score.ComputeErrors(ctx, source, score.SelectAllRows(m.model, foldModels == nil && !isPlain), foldModels, baselines)
	if err != nil {
		return err
	}
	result.Train, result.HeldOut, result.Linear = errors[0], errors[1], errors[2]
	if result.IsSampled, err = source.HasSkippedRows(); err != nil || result.IsSampled || skipsExtras {
		return err
	}
	if foldModels == nil {
		foldModels = score.SelectAllRows(m.model, false)
	}
	source = m.data.Source.WithDeadline(deadline.extendTo(minScoringTime / 2).Time)
	if result.Forecasts, err = score.ComputeForecastErrors(ctx, source, foldModels, m.options.Horizon); err != nil {
		return err
	}
	if isLate, err := source.HasSkippedRows(); err != nil || isLate {
		result.Forecasts = score.ForecastAccumulator{} // of the earliest rows only
		return err
	}
	if !isPlain {
		result.Importance, err = score.ComputeImportance(ctx, source, m.model, result.Train.RowCount)
	}
	return err
}

// addFailureNote reports an error in a stage after training.
func (m *trainedModel) addFailureNote(stage string, err error) {
	m.failureNotes = append(m.failureNotes, fmt.Sprintf("the model is trained, but %s failed: %v", stage, err))
}
