package parallel

import (
	"context"
	"math"
	"sync/atomic"
)

// JobLimits describes independent jobs and the memory that they share.
type JobLimits struct {
	JobCount            int
	BytesPerJob, Memory int64
}

// ChooseConcurrency returns the number of jobs to run at once, between 1 and the limits. Concurrent jobs use
// threads more efficiently than one multithreaded job, but a partial last round leaves threads idle.
func (p *Pool) ChooseConcurrency(limits JobLimits) int {
	const scalingExponent = 0.7 // one job on n threads is assumed to be n^0.7 times as fast
	threadCount := p.CountThreads()
	maxConcurrency := min(int64(threadCount), int64(limits.JobCount), limits.Memory/max(limits.BytesPerJob, 1))
	best, minCost := 1, math.Inf(1)
	for concurrency := 1; concurrency <= int(maxConcurrency); concurrency++ {
		roundCount := (limits.JobCount + concurrency - 1) / concurrency
		if cost := float64(roundCount) / math.Pow(float64(threadCount/concurrency), scalingExponent); cost < minCost {
			best, minCost = concurrency, cost
		}
	}
	return best
}

// RunJobs calls run for each job index in increasing order, and divides the threads among the concurrent
// jobs. The first error cancels the context of the running jobs, prevents further jobs from starting, and is
// returned with the results so far. Cancellation of ctx is only propagated: each job decides what it
// returns.
func (p *Pool) RunJobs[T any](ctx context.Context, limits JobLimits, run func(ctx context.Context, index int, threads *Pool) (T, error)) ([]T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, concurrency := make([]T, limits.JobCount), p.ChooseConcurrency(limits)
	var nextIndex atomic.Int64
	var firstError atomic.Pointer[error]
	p.RunTasks(concurrency, func(_, slot int) {
		threads := p // RunTasks runs a single task inline, so the job may use the pool itself
		if concurrency > 1 {
			threads = NewPool((p.CountThreads() + slot) / concurrency)
			defer threads.Close()
		}
		for firstError.Load() == nil {
			index := int(nextIndex.Add(1)) - 1
			if index >= limits.JobCount {
				return
			}
			result, err := run(ctx, index, threads)
			if err != nil {
				firstError.CompareAndSwap(nil, &err)
				cancel()
				return
			}
			results[index] = result
		}
	})
	if err := firstError.Load(); err != nil {
		return results, *err
	}
	return results, nil
}
