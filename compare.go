package molf

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/molf-nn/molf/internal/fit"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/usage"
)

const defaultRunCount, maxRunCount = 10, 10000

// Compare trains each method runs times (0 means 10, and the maximum is 10,000).
// In run r, counted from 0, all start from the random network of
// [Options.Seed] + r, which "auto" rescales first. They share one size and one
// activation, which is tanh unless the options name another.
// [Options.Method] must be empty.
//
// If ctx is canceled, the result covers the runs that every method finished, if any.
func Compare(ctx context.Context, d Dataset, methods []string, runs int, o Options) (*Comparison, error) {
	start := time.Now()
	runs = cmp.Or(runs, defaultRunCount)
	if o.Init == nil {
		o.Activation = cmp.Or(o.Activation, "tanh")
	}
	if err := validateComparison(methods, runs, o); err != nil {
		return nil, err
	}
	result, err := fit.CompareMethods(ctx, d.buildSpec(), methods, runs, o.buildFitOptions())
	if err != nil {
		return nil, err
	}
	firstRuns := result.RunsByMethod[0]
	comparison := &Comparison{Hidden: firstRuns[0].Hidden, Interrupted: result.IsInterrupted, Notes: result.Notes}
	for i, method := range methods {
		comparison.Methods = append(comparison.Methods, summarizeRuns(method, result.RunsByMethod[i]))
	}
	comparison.Seconds = time.Since(start).Seconds()
	return comparison, nil
}

func validateComparison(methods []string, runCount int, o Options) error {
	switch {
	case len(methods) == 0:
		return usage.Errorf("methods must name at least 1 method, got none")
	case o.Method != "":
		return usage.Errorf("Method must be empty in a comparison, which takes a list of methods, got %q", o.Method)
	case runCount < 1 || runCount > maxRunCount:
		return usage.Errorf("runs must be from 1 to %d, got %d", maxRunCount, runCount)
	}
	for i, method := range methods {
		if slices.Contains(methods[:i], method) {
			return usage.Errorf("methods must be distinct, got %q twice", method)
		}
		o.Method = method
		if err := o.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func summarizeRuns(method string, runs []*fit.Run) MethodResult {
	result, runCount := MethodResult{Method: method, History: convertHistory(fit.AverageHistories(runs))}, float64(len(runs))
	var meanHeldOutMSE float64
	for _, r := range runs {
		run := Run{Seed: r.Seed, TrainMSE: r.TrainMSE, Iterations: len(r.History), Seconds: r.Seconds, Stop: Stop(r.Stop)}
		if run.Iterations > 0 {
			run.Multiplies = r.History[run.Iterations-1].Multiplies
		}
		if r.HeldOutRowCount > 0 {
			run.HeldOutMSE, meanHeldOutMSE = new(r.HeldOutMSE), score.ClampToFinite(meanHeldOutMSE+r.HeldOutMSE/runCount)
		}
		result.Runs = append(result.Runs, run)
		result.TrainMSE = score.ClampToFinite(result.TrainMSE + run.TrainMSE/runCount)
		result.Iterations += float64(run.Iterations) / runCount
		result.Multiplies += run.Multiplies / runCount
		result.Seconds += run.Seconds / runCount
	}
	if !slices.ContainsFunc(result.Runs, func(run Run) bool { return run.HeldOutMSE == nil }) {
		result.HeldOutMSE = &meanHeldOutMSE
	}
	return result
}
