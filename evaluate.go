package molf

import (
	"context"

	"github.com/molf-nn/molf/internal/analysis"
	"github.com/molf-nn/molf/internal/dataset"
)

// Evaluate scores a model on a table that has its inputs and targets, and ranks
// the inputs. Of the dataset it reads only Table and Weight, and of the options
// only Threads, Memory, Cluster, Horizon and Thresholds.
func Evaluate(ctx context.Context, m *Model, d Dataset, o Options) (*Evaluation, error) {
	if m == nil || m.inner == nil {
		return nil, errEmptyModel
	}
	if err := o.validateResources(); err != nil {
		return nil, err
	}
	thresholds, err := m.resolveThresholds(o.Thresholds)
	if err != nil {
		return nil, err
	}
	options := analysis.EvaluationOptions{Threads: o.getThreadCount(), Memory: o.getMemory(), Cluster: o.Cluster, Horizon: o.Horizon, Thresholds: thresholds}
	result, err := analysis.EvaluateModel(ctx, m.inner, dataset.Spec{Table: d.Table, Weight: d.Weight}, options)
	if err != nil {
		return nil, err
	}
	schema, errors := m.inner.Schema, &result.Errors
	evaluation := &Evaluation{
		Rows: errors.RowCount, MSE: errors.ComputeMSE(), Forecast: convertForecastScores(schema, &result.Forecasts, o.Horizon),
		Importance: rankInputs(schema, result.Importance), Notes: result.Notes,
		Diagnostics: buildDiagnostics(m.inner, result.Importance, errors.Rows),
	}
	for j, target := range schema.Targets {
		evaluation.Targets = append(evaluation.Targets, TargetScore{target.Name, convertScore(errors, j, target.Classes), convertSample(errors, j)})
	}
	return evaluation, nil
}
