package parallel

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func newTestPool(t *testing.T, threadCount int) *Pool {
	pool := NewPool(threadCount)
	t.Cleanup(pool.Close)
	return pool
}

func TestChooseConcurrencyRespectsLimits(t *testing.T) {
	for _, c := range []struct {
		name        string
		threadCount int
		limits      JobLimits
		expected    int
	}{
		{"no jobs", 8, JobLimits{Memory: 100}, 1},
		{"one job", 8, JobLimits{JobCount: 1, Memory: 100}, 1},
		{"bounded by jobs", 8, JobLimits{JobCount: 4, Memory: 100}, 4},
		{"bounded by threads", 4, JobLimits{JobCount: 40, Memory: 100}, 4},
		{"bounded by memory", 8, JobLimits{JobCount: 8, BytesPerJob: 40, Memory: 100}, 2},
		{"one job exceeds memory", 8, JobLimits{JobCount: 8, BytesPerJob: 200, Memory: 100}, 1},
		{"avoids a nearly empty last round", 4, JobLimits{JobCount: 5, Memory: 100}, 2},
	} {
		if actual := newTestPool(t, c.threadCount).ChooseConcurrency(c.limits); actual != c.expected {
			t.Errorf("%s: concurrency = %d, expected %d", c.name, actual, c.expected)
		}
	}
}

// This covers nil and closed pools too.
func TestRunJobsReturnsResultsInIndexOrder(t *testing.T) {
	runWithEachPool(t, func(pool *Pool) {
		for _, jobCount := range []int{0, 1, 7} {
			results, err := pool.RunJobs(t.Context(), JobLimits{JobCount: jobCount, Memory: 100},
				func(_ context.Context, index int, threads *Pool) (int, error) {
					var sum atomic.Int64
					threads.RunTasks(index, func(_, _ int) { sum.Add(int64(index)) })
					return int(sum.Load()), nil
				})
			if expected := []int{0, 1, 4, 9, 16, 25, 36}[:jobCount]; err != nil || !slices.Equal(results, expected) {
				t.Errorf("pool of %d: results = %v, %v, expected %v", pool.CountThreads(), results, err, expected)
			}
		}
	})
}

func TestRunJobsDistributesAllThreads(t *testing.T) {
	const threadCount, jobCount = 8, 3
	var started sync.WaitGroup
	started.Add(jobCount)
	threadCounts, err := newTestPool(t, threadCount).RunJobs(t.Context(), JobLimits{JobCount: jobCount, Memory: 100},
		func(_ context.Context, _ int, threads *Pool) (int, error) {
			started.Done()
			started.Wait() // the jobs overlap, so each has its own pool
			return threads.CountThreads(), nil
		})
	slices.Sort(threadCounts)
	if expected := []int{2, 3, 3}; err != nil || !slices.Equal(threadCounts, expected) {
		t.Errorf("thread counts = %v, %v, expected %v", threadCounts, err, expected)
	}
}

func TestRunJobsConcurrencyIsBoundedByMemory(t *testing.T) {
	pools, err := newTestPool(t, 8).RunJobs(t.Context(), JobLimits{JobCount: 16, BytesPerJob: 40, Memory: 100},
		func(_ context.Context, _ int, threads *Pool) (*Pool, error) { return threads, nil })
	if err != nil {
		t.Fatal(err)
	}
	// Concurrent jobs never share a pool, so the number of pools bounds the concurrency.
	distinct := map[*Pool]bool{}
	for _, pool := range pools {
		if distinct[pool] = true; len(distinct) > 2 || pool.CountThreads() != 4 {
			t.Fatalf("pool %d has %d threads, expected at most 2 pools of 4", len(distinct), pool.CountThreads())
		}
	}
}

func TestRunJobsFirstErrorCancelsRunningJobsAndStartsNoMore(t *testing.T) {
	errInjected := errors.New("injected failure")
	var startedCount atomic.Int64
	results, err := newTestPool(t, 2).RunJobs(t.Context(), JobLimits{JobCount: 10, Memory: 100},
		func(ctx context.Context, index int, _ *Pool) (string, error) {
			startedCount.Add(1)
			switch index {
			case 0:
				return "completed", nil
			case 1: // occupies one of the two slots until job 2 fails in the other
				<-ctx.Done()
				return "", ctx.Err()
			}
			return "", errInjected
		})
	if !errors.Is(err, errInjected) || startedCount.Load() != 3 || results[0] != "completed" {
		t.Errorf("error = %v after %d jobs with results %q, expected %v after 3 jobs and the result of job 0",
			err, startedCount.Load(), results, errInjected)
	}
}

func TestRunJobsPropagatesCanceledContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	results, err := newTestPool(t, 2).RunJobs(ctx, JobLimits{JobCount: 4, Memory: 100},
		func(ctx context.Context, _ int, _ *Pool) (bool, error) { return ctx.Err() != nil, nil })
	if expected := []bool{true, true, true, true}; err != nil || !slices.Equal(results, expected) {
		t.Errorf("jobs observed cancellation: %v, %v, expected %v", results, err, expected)
	}
}
