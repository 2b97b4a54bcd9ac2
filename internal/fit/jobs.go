package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/usage"
)

// job is one of several concurrent fits, with its share of the resources.
type job struct {
	index, count int
	pool         *parallel.Pool
	memory       int64
	options      Options
	deadline     deadline // of training
}

// prepareForJobs is prepareWithinTimeLimit for several fits, each of which runs on a single rank. An error is that of any rank.
func prepareForJobs(ctx context.Context, spec dataset.Spec, options Options, next func(context.Context, *preparedDataset) error) (*preparedDataset, error) {
	if options.CheckpointPath != "" {
		return nil, usage.Errorf("Checkpoint must be empty for several fits, got %q: a checkpoint holds one fit", options.CheckpointPath)
	}
	if spec.Table != nil {
		if _, _, isSharded := spec.Table.Share(); isSharded {
			return nil, usage.Errorf("several fits require the whole table on every rank: read it without table.Options.Cluster")
		}
	}
	d, localErr := prepareWithinTimeLimit(ctx, spec, options, next)
	err := cluster.SynchronizeError(options.Cluster, localErr)
	if err != nil && localErr == nil {
		d.close()
	}
	return d, err
}

// distributeJobs runs job i on rank i mod rankCount, and returns all results on every rank.
// The result of a job is nil if it was canceled, or if it follows the first requiredCount and the time limit passed before its training began.
func (d *preparedDataset) distributeJobs[T any](ctx context.Context, jobCount, requiredCount int, run func(context.Context, job) (*T, error)) ([]*T, error) {
	const matrixBytesPerJob = 1 << 30
	options, pool := d.options, d.source.Pool
	if report := options.Progress; report != nil {
		var mutex sync.Mutex
		options.Progress = func(p Progress) {
			mutex.Lock()
			defer mutex.Unlock()
			report(p)
		}
	}
	rank, rankCount := cluster.GetRank(options.Cluster), cluster.GetSize(options.Cluster)
	rowBytes := 8 * int64(d.source.Table.Rows()) * int64(len(d.source.Inputs)+len(d.source.Targets))
	limits := parallel.JobLimits{
		JobCount: (jobCount - rank + rankCount - 1) / rankCount, BytesPerJob: matrixBytesPerJob + 3*rowBytes, Memory: d.getTrainingMemory(),
	}
	concurrency := pool.ChooseConcurrency(limits)
	localResults, err := pool.RunJobs(ctx, limits, func(ctx context.Context, i int, threads *parallel.Pool) (result *T, err error) {
		isRequired := rank+i*rankCount < requiredCount
		if ctx.Err() == nil && (isRequired || !d.deadline.hasPassed()) {
			deadline := d.deadline.takeShare(linalg.CeilDiv(limits.JobCount-i, concurrency))
			result, err = run(ctx, job{rank + i*rankCount, jobCount, threads, limits.Memory / int64(concurrency), options, deadline})
		}
		if _, isLate := errors.AsType[*TimeLimitError](err); isLate && !isRequired {
			return nil, nil
		}
		if ctx.Err() != nil { // cancellation keeps the results of finished jobs
			return result, nil
		}
		return result, err
	})
	if err := cluster.SynchronizeError(options.Cluster, err); err != nil {
		return nil, err
	}
	finished := map[int]*T{} // gob cannot encode a nil element
	for i, result := range localResults {
		if result != nil {
			finished[rank+i*rankCount] = result
		}
	}
	finishedByRank, err := cluster.AllGather(options.Cluster, finished)
	results := make([]*T, jobCount)
	for _, finished := range finishedByRank {
		for index, result := range finished {
			results[index] = result
		}
	}
	return results, err
}

// explainMissingJobs reports whether a cancellation left jobs unfinished, or else returns a note on the time limit if that did.
func (d *preparedDataset) explainMissingJobs(ctx context.Context, finishedCount, count int, noun string) (isInterrupted bool, notes []string) {
	switch {
	case finishedCount == count:
		return false, nil
	case ctx.Err() != nil || !d.deadline.hasPassed():
		return true, nil
	}
	return false, []string{fmt.Sprintf("the time limit allowed %d of %d %s", finishedCount, count, noun)}
}

// getCancellationError is the error of a call that finished no job. The canceled context may be another rank's.
func getCancellationError(ctx context.Context) error { return cmp.Or(ctx.Err(), context.Canceled) }
