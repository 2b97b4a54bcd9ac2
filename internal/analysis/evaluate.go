// Package analysis applies a trained model to tables: evaluation and forecasts.
package analysis

import (
	"context"
	"strings"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/score"
)

// EvaluationOptions are the validated options of an evaluation.
type EvaluationOptions struct {
	Threads, Horizon int
	Memory           int64
	Cluster          cluster.Comm
	Thresholds       score.Thresholds
}

// Evaluation holds the errors of a model on a table.
type Evaluation struct {
	Errors     score.ErrorAccumulator
	Forecasts  score.ForecastAccumulator
	Importance []float64 // for each input
	Notes      []string
}

// EvaluateModel scores m on a table that has its inputs and targets.
func EvaluateModel(ctx context.Context, m *model.Model, spec dataset.Spec, options EvaluationOptions) (*Evaluation, error) {
	roles, err := spec.ResolveForModel(m, nil)
	if err != nil {
		return nil, err
	}
	if err := score.ValidateHorizon(options.Horizon, roles.GetMaxLag() > 0, m.IsClassifier()); err != nil {
		return nil, err
	}
	comm, err := dataset.GetTableCommunicator(spec.Table, options.Cluster)
	if err != nil {
		return nil, err
	}
	pool := parallel.NewPool(options.Threads)
	defer pool.Close()
	source, err := dataset.New(roles.Layout, comm, pool).AddLagColumns(ctx, options.Memory/2)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if source, err = source.BindSchema(m.Schema, false); err != nil {
		return nil, err
	}
	scored := score.SelectAllRows(m, true)
	scored[0].Thresholds = options.Thresholds
	errors, err := score.ComputeErrors(ctx, source, scored)
	if err != nil {
		return nil, err
	}
	rowCount := errors[0].RowCount
	result := &Evaluation{Errors: errors[0], Notes: source.DescribeExcludedRows(rowCount)}
	if rowCount == 0 {
		return nil, source.Table.Errorf(-1, -1, "%s", strings.Join(append([]string{"there is no row to score"}, result.Notes...), ": "))
	}
	if result.Forecasts, err = score.ComputeForecastErrors(ctx, source, scored, options.Horizon); err != nil {
		return nil, err
	}
	result.Importance, err = score.ComputeImportance(ctx, source, m, rowCount)
	return result, err
}
