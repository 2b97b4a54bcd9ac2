package molf

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/molf-nn/molf/internal/fit"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/usage"
)

const defaultFoldCount, maxFoldCount = 10, 10000

// CrossValidate estimates the error that [Fit] would have on new rows. It assigns
// the rows to folds (0 means 10, and the maximum is 10,000) and scores each fold
// with a model that was fitted, its scaling included, on the others.
//
// Under [Options.Plain] it follows the papers: one fold is the test set, the next
// is the validation set, and the rest are the training set. Ordered rows are split into
// consecutive blocks instead, and each is scored with a model of the blocks before it.
//
// If ctx is canceled, the result covers the folds that finished, if any did.
func CrossValidate(ctx context.Context, d Dataset, folds int, o Options) (*CrossValidation, error) {
	start := time.Now()
	if folds = cmp.Or(folds, defaultFoldCount); folds < 2 || folds > maxFoldCount {
		return nil, usage.Errorf("folds must be from 2 to %d, got %d", maxFoldCount, folds)
	}
	if err := o.Validate(); err != nil {
		return nil, err
	}
	result, err := fit.CrossValidate(ctx, d.buildSpec(), folds, o.buildFitOptions())
	if err != nil {
		return nil, err
	}
	v := &CrossValidation{
		Targets: summarizeTargets(result.Schema, &result.Pooled), Forecast: convertForecastScores(result.Schema, &result.Pooled.Forecasts, o.Horizon),
		Interrupted: result.IsInterrupted, Notes: result.Notes,
	}
	foldCount := float64(len(result.Folds))
	for _, f := range result.Folds {
		fold := Fold{
			TrainRows: f.Train.RowCount, TestRows: f.HeldOut.RowCount, TrainMSE: f.Train.ComputeMSE(), TestMSE: f.HeldOut.ComputeMSE(),
			Hidden: f.Hidden, Iterations: len(f.History), Stop: Stop(f.Stop), Seconds: f.Seconds,
		}
		v.Folds = append(v.Folds, fold)
		v.TrainMSE = score.ClampToFinite(v.TrainMSE + fold.TrainMSE/foldCount)
		v.TestMSE = score.ClampToFinite(v.TestMSE + fold.TestMSE/foldCount)
	}
	for _, fold := range v.Folds {
		v.TestMSEStdDev = math.Hypot(v.TestMSEStdDev, (fold.TestMSE-v.TestMSE)/math.Sqrt(max(foldCount-1, 1)))
	}
	v.Seconds = time.Since(start).Seconds()
	return v, nil
}
