package parallel

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func runWithEachPool(t *testing.T, f func(*Pool)) {
	t.Helper()
	f(nil)
	for _, size := range []int{0, 1, 2, 8} {
		pool := NewPool(size)
		f(pool)
		pool.Close()
		f(pool)
	}
}

func TestEachTaskRunsOnceWithoutWorkerOverlap(t *testing.T) {
	runWithEachPool(t, func(pool *Pool) {
		busy := make([]atomic.Bool, pool.CountThreads())
		for round := range 300 {
			if round%100 == 99 {
				time.Sleep(2 * spinTimeout) // the workers park
			}
			runs := make([]int, round%20)
			pool.RunTasks(len(runs), func(worker, task int) {
				if busy[worker].Swap(true) {
					t.Errorf("worker %d has two tasks at once", worker)
				}
				runs[task]++
				runtime.Gosched()
				busy[worker].Store(false)
			})
			for task, n := range runs {
				if n != 1 {
					t.Fatalf("pool of %d: task %d ran %d times, expected 1", pool.CountThreads(), task, n)
				}
			}
		}
	})
}

func TestTaskCanWaitForEarlierTask(t *testing.T) {
	runWithEachPool(t, func(pool *Pool) {
		var finished atomic.Int64
		pool.RunTasks(200, func(_, task int) {
			pool.WaitUntil(func() bool { return finished.Load() == int64(task) })
			finished.Add(1)
		})
		if finished.Load() != 200 {
			t.Errorf("pool of %d finished %d tasks, expected 200", pool.CountThreads(), finished.Load())
		}
	})
}

func TestParkedWorkersRunTasks(t *testing.T) {
	pool := NewPool(4)
	defer pool.Close()
	time.Sleep(3 * spinTimeout)
	var arrived atomic.Int64
	deadline := time.Now().Add(time.Minute)
	pool.RunTasks(4, func(_, _ int) {
		arrived.Add(1)
		pool.WaitUntil(func() bool { return arrived.Load() == 4 || time.Now().After(deadline) })
	})
	if time.Now().After(deadline) {
		t.Error("four tasks never ran at once")
	}
}

func BenchmarkRunTasks(b *testing.B) {
	pool := NewPool(0)
	defer pool.Close()
	for b.Loop() {
		pool.RunTasks(pool.CountThreads(), func(_, _ int) {})
	}
}
