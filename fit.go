package molf

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/molf-nn/molf/internal/fit"
)

// Fit trains a model on a dataset.
//
// If ctx is canceled during training, Fit returns the best model so far, with
// [StopInterrupted] and no error. If it is canceled earlier, Fit returns its error.
func Fit(ctx context.Context, d Dataset, o Options) (*Model, *Summary, error) {
	start := time.Now()
	if err := o.Validate(); err != nil {
		return nil, nil, err
	}
	result, err := fit.BuildModel(ctx, d.buildSpec(), o.buildFitOptions())
	if err != nil {
		return nil, nil, err
	}
	m, schema := newModel(result.Model), result.Model.Schema
	networks := m.Networks()
	summary := &Summary{
		Method: cmp.Or(o.Method, "auto"), Task: TaskRegress,
		Networks: networks, Hidden: result.Hidden, Activation: networks[0].Activation, Rows: result.RowCount,
		Iterations: len(result.History), Stop: Stop(result.Stop), TrainMSE: result.Train.ComputeMSE(),
		Targets: summarizeTargets(schema, &result.Scores), Forecast: convertForecastScores(schema, &result.Forecasts, o.Horizon),
		Importance: rankInputs(schema, result.Importance), Choices: result.Choices, Notes: result.Notes,
		Columns: m.Columns(), History: convertHistory(result.History),
		Diagnostics: buildDiagnostics(result.Model, result.Importance, slices.Concat(result.HeldOut.Rows, result.Train.Rows)), // only one has a sample
	}
	if result.Model.IsClassifier() {
		summary.Task = TaskClassify
	}
	for _, network := range networks {
		summary.Weights += network.Weights
	}
	if basis := result.Model.Basis; basis != nil {
		summary.Weights += len(basis.Data)
	}
	summary.Seconds = time.Since(start).Seconds()
	return m, summary, nil
}

// Inspect reports how [Fit] would encode each column, without training. The dataset need not name a target.
func Inspect(ctx context.Context, d Dataset, o Options) ([]Column, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	schema, err := fit.InspectColumns(ctx, d.buildSpec(), o.buildFitOptions())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(describeColumns(schema), func(c Column) bool { return c.Name == "" }), nil
}

func convertHistory(history []fit.Iteration) []Iteration {
	iterations := make([]Iteration, len(history))
	for i, iteration := range history {
		iterations[i] = Iteration(iteration)
	}
	return iterations
}
