package fit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/score"
)

const (
	// The data contradict a constraint if it multiplies a target's validation RMSE by minConflictRatio,
	// and an unconstrained model reverses by minReversal of the target's standard deviation.
	minConflictRatio = 1.03
	minReversal      = 0.02
	// Slopes contradict a target if they multiply its RMSE, or negligibleError of its standard deviation, by minSlopeConflictRatio.
	minSlopeConflictRatio = 2
	negligibleError       = 1e-3
	// conflictSampleRows is the number of rows at which that model's slopes are measured.
	conflictSampleRows = 1000
)

// listConflictNotes trains a model without the slopes and the monotone constraints, and describes those that it contradicts.
func (m *trainedModel) listConflictNotes(ctx context.Context, job jobTrainer) (notes []string, _ error) {
	if m.knowledge.IsEmpty() || m.isStopped() {
		return nil, nil
	}
	prepared, set := *m.preparedDataset, *m.trainingSet
	prepared.knowledge, set.preparedDataset = dataset.Knowledge{}, &prepared
	job.options.Training.Effort = cmp.Or(job.options.Training.Effort, 1) / 4
	free, err := job.trainModel(ctx, &set, "unconstrained: ")
	if err != nil || free.isStopped() {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	errors, err := score.ComputeErrors(ctx, m.data.Source, m.listScoredModels(), free.listScoredModels())
	if err != nil {
		return nil, err
	}
	if len(m.knowledge.Signs) == 0 { // otherwise the constraints could explain a higher error
		for j, target := range m.getSchema().Targets {
			if rmse, freeRMSE := errors[0].GetTarget(j).RMSE, errors[1].GetTarget(j).RMSE; rmse > minSlopeConflictRatio*max(freeRMSE, negligibleError*target.Scale) {
				notes = append(notes, fmt.Sprintf("the slopes raise the RMSE of %q from %.3g to %.3g; check their signs and units", target.Name, freeRMSE, rmse))
			}
		}
		return notes, nil
	}
	rows, err := sampleRows(ctx, m.data.Source, conflictSampleRows, func(batch *dataset.Batch, row int) []float64 {
		inputs, _ := batch.CopyRow(row)
		return slices.Clone(inputs)
	})
	schema := m.getSchema()
	inputCount := len(schema.Inputs)
	// For each target and input: the mean of the slopes of the wrong sign, and the fraction of rows that have one.
	jacobian, reversals, fractions := make([]float64, len(schema.Targets)*inputCount), make([]float64, len(schema.Targets)*inputCount), make([]float64, len(schema.Targets)*inputCount)
	for _, row := range rows {
		free.model.ComputeJacobian(jacobian, row.Values)
		for index, slope := range jacobian {
			if float64(schema.Inputs[index%inputCount].MonotoneSign)*slope < 0 {
				reversals[index] += math.Abs(slope) / float64(len(rows))
				fractions[index] += 1 / float64(len(rows))
			}
		}
	}
	for index, meanSlope := range reversals {
		j, in := index/inputCount, schema.Inputs[index%inputCount]
		rmse, freeRMSE, reversal := errors[0].GetTarget(j).RMSE, errors[1].GetTarget(j).RMSE, meanSlope*(in.InlierRange.High-in.InlierRange.Low)
		if rmse <= minConflictRatio*freeRMSE || reversal <= max(minReversal*schema.Targets[j].Scale, freeRMSE/2) {
			continue
		}
		constraint, trend := "increasing", "decreases"
		if in.MonotoneSign < 0 {
			constraint, trend = "decreasing", "increases"
		}
		notes = append(notes, fmt.Sprintf("the data contradict the constraint that %q is %s in %q: without constraints it %s at %.0f%% of the rows, "+
			"by %.3g over the input's range, and its RMSE is %.3g instead of %.3g", schema.Targets[j].Name, constraint, in.Name, trend, 100*fractions[index], reversal, freeRMSE, rmse))
	}
	return notes, err
}

// listScoredModels returns the fold models or, if there are none, the model itself.
func (m *trainedModel) listScoredModels() []score.ScoredModel {
	if foldModels := m.buildFoldModels(); foldModels != nil {
		return foldModels
	}
	return score.SelectAllRows(m.model, false)
}
