package fit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/train"
)

// Comparison holds the runs that every method finished: at least one.
type Comparison struct {
	RunsByMethod  [][]*Run
	Notes         []string
	IsInterrupted bool
}

// Run is one fit of a comparison. Fields are exported for gob.
type Run struct {
	Outcome
	Seed                      uint64
	RowCount, HeldOutRowCount int
	TrainMSE, HeldOutMSE      float64
	Seconds                   float64
	IsSampled                 bool // see Scores
}

// CompareMethods trains each method runCount times, with consecutive seeds.
func CompareMethods(ctx context.Context, spec dataset.Spec, methods []string, runCount int, options Options) (*Comparison, error) {
	var set *trainingSet
	d, err := prepareForJobs(ctx, spec, options, func(ctx context.Context, d *preparedDataset) (err error) {
		set, err = d.buildTrainingSet(ctx, d.source, d.getTrainingMemory())
		return err
	})
	if err != nil {
		return nil, err
	}
	defer d.close()
	if options.Training.Hidden == nil && options.Init == nil {
		inputCount, outputCount := set.data.GetDimensions(encode.Linear)
		d.options.Training.Hidden = []int{train.ChooseDefaultUnitCount(inputCount, outputCount, sumCounts(set.partitionRowCounts[:]))}
	}
	// A rank's jobs are a fixed stride apart. Rotating the methods by the run
	// index keeps one rank from getting the slowest method in every run.
	methodCount := len(methods)
	getMethodIndex := func(jobIndex int) int { return (jobIndex - jobIndex/methodCount) % methodCount }
	runs, err := d.distributeJobs(ctx, runCount*methodCount, methodCount, func(ctx context.Context, j job) (*Run, error) {
		j.options.Training.Method = methods[getMethodIndex(j.index)]
		j.options.Training.Seed += uint64(j.index / methodCount)
		run, err := set.runComparisonJob(ctx, j)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", j.options.Training.Method, err)
		}
		return run, nil
	})
	if err != nil {
		return nil, err
	}
	runsByMethod := make([][]*Run, methodCount)
	for jobIndex, run := range runs {
		if sameSeed := runs[jobIndex-jobIndex%methodCount:][:methodCount]; !slices.Contains(sameSeed, nil) {
			method := getMethodIndex(jobIndex)
			runsByMethod[method] = append(runsByMethod[method], run)
		}
	}
	if runsByMethod[0] == nil {
		return nil, getCancellationError(ctx)
	}
	isInterrupted, notes := d.explainMissingJobs(ctx, len(runsByMethod[0]), runCount, "runs")
	rowCount := runsByMethod[0][0].RowCount
	if slices.ContainsFunc(slices.Concat(runsByMethod...), func(run *Run) bool { return run.IsSampled }) {
		rowCount, notes = d.source.Table.Rows(), append(notes, sampledErrorsNote)
	}
	return &Comparison{runsByMethod, append(set.listAllNotes(rowCount), notes...), isInterrupted}, nil
}

// runComparisonJob trains and scores one run, on a copy of the set. It returns nil if training is interrupted.
func (s trainingSet) runComparisonJob(ctx context.Context, j job) (*Run, error) {
	s.data.Source, s.memory = s.data.Source.WithPool(j.pool), j.memory
	start := time.Now()
	trained, err := s.trainModel(ctx, s.buildConfig(j))
	if err != nil || trained.isInterrupted() {
		return nil, err
	}
	seconds := time.Since(start).Seconds()
	source := s.data.Source.WithDeadline(s.deadline.extendTo(minScoringTime).Time)
	errors, err := score.ComputeErrors(ctx, source, score.SelectAllRows(trained.model, false), trained.buildFoldModels())
	if err != nil {
		return nil, err
	}
	isSampled, err := source.HasSkippedRows()
	return &Run{
		Outcome: trained.buildOutcome(), Seed: j.options.Training.Seed, Seconds: seconds, IsSampled: isSampled,
		RowCount: errors[0].RowCount, TrainMSE: errors[0].ComputeMSE(), HeldOutRowCount: errors[1].RowCount, HeldOutMSE: errors[1].ComputeMSE(),
	}, err
}

// AverageHistories returns the mean of each iteration over the runs. A shorter run repeats its last iteration.
func AverageHistories(runs []*Run) []Iteration {
	maxLength, runCount := 0, float64(len(runs))
	for _, run := range runs {
		maxLength = max(maxLength, len(run.History))
	}
	history := make([]Iteration, maxLength)
	for i := range history {
		mean := &history[i]
		for _, run := range runs {
			iteration := Iteration{TrainMSE: run.TrainMSE}
			if len(run.History) > 0 {
				iteration = run.History[min(i, len(run.History)-1)]
			}
			mean.TrainMSE = score.ClampToFinite(mean.TrainMSE + iteration.TrainMSE/runCount)
			mean.Multiplies += iteration.Multiplies / runCount
			mean.Seconds += iteration.Seconds / runCount
			mean.Groups += iteration.Groups
		}
		mean.Groups = (mean.Groups + len(runs)/2) / len(runs)
	}
	return history
}
