package explain

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/parallel"
)

// Attributor divides a prediction between the inputs. It moves from each of a few reference rows to
// the row, one input at a time, and credits each input with the changes that its moves cause.
//
// An independent input moves once, in random order, which estimates its Shapley value. Dependent
// numbers move in small alternating steps, so that the path stays near the segment between the two
// rows, on which their linear relations hold. That estimates their Aumann–Shapley values.
type Attributor struct {
	// Baselines are the outputs' mean predictions. A row's attributions sum to its prediction minus the baseline.
	Baselines []float64

	predictor
	paths   []path
	offsets [][]float64 // for each output and input: the mean credit, which centres the attributions
}

// NewAttributor returns an attributor for the sample of a.
func (a *Analysis) NewAttributor(ctx context.Context, pool *parallel.Pool) (*Attributor, error) {
	t := &Attributor{predictor: a.predictor, paths: a.selectPaths(ctx, pool), offsets: model.NewColumns(len(a.outputs), len(a.Inputs))}
	offsets := model.NewColumns(len(a.outputs), len(a.Inputs))
	rowCount := a.countAffordableRows(stageBudget, len(t.paths)*len(t.paths[0].moves), 256, a.RowCount)
	for start := 0; start < rowCount; start += t.GetBatchRowCount() {
		_, credits := t.AttributeRows(ctx, pool, sliceRows(a.columns, start, min(start+t.GetBatchRowCount(), rowCount)))
		for k := range credits {
			for i, column := range credits[k] {
				offsets[k][i] += floats.Sum(column) / float64(rowCount)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for k, predictions := range a.predictions {
		t.Baselines = append(t.Baselines, a.unscaleValue(k, floats.Sum(predictions[:rowCount])/float64(rowCount)))
	}
	t.offsets = offsets
	return t, nil
}

// GetBatchRowCount returns the number of rows whose attributions take about 16 MiB.
func (t *Attributor) GetBatchRowCount() int {
	return min(max(1<<21/(len(t.outputs)*len(t.model.Schema.Inputs)), 1), 4096)
}

// AttributeRows returns the predictions of raw rows, by output, and their attributions, by output and input.
// The results are incomplete if ctx is canceled.
func (t *Attributor) AttributeRows(ctx context.Context, pool *parallel.Pool, raw [][]float64) (predictions [][]float64, attributions [][][]float64) {
	const taskRowCount = 96
	raw = MaskSentinels(t.model.Schema.Inputs, raw)
	rowCount := len(raw[0])
	credits, results := model.NewColumns(len(t.outputs)*len(raw), rowCount), model.NewColumns(t.model.Schema.CountOutputs(), rowCount)
	pool.RunTasks(linalg.CeilDiv(rowCount, taskRowCount), func(_, task int) {
		start, end := task*taskRowCount, min((task+1)*taskRowCount, rowCount)
		t.model.PredictColumns(sliceRows(results, start, end), sliceRows(raw, start, end))
		for _, p := range t.paths {
			if ctx.Err() == nil {
				t.followPath(p, 1/float64(len(t.paths)), sliceRows(credits, start, end), sliceRows(raw, start, end))
			}
		}
	})
	for k, o := range t.outputs {
		predictions, attributions = append(predictions, results[o]), append(attributions, credits[k*len(raw):][:len(raw)])
		for i, column := range attributions[k] {
			floats.AddConst(-t.offsets[k][i], column)
		}
	}
	return predictions, attributions
}
