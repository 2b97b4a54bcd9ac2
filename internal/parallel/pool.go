// Package parallel runs short parallel loops on a fixed set of goroutines.
//
// A whole fit may last milliseconds, and waking a blocked thread takes tens of microseconds, so idle workers
// spin for a bounded time before they block.
package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// spinTimeout is how long a goroutine polls before it blocks. It exceeds the serial part of an iteration.
	spinTimeout = 3 * time.Millisecond
	// yieldInterval is how often a polling goroutine yields to other goroutines and threads. On a loaded
	// machine, the goroutine that it waits for may be queued on the same core.
	yieldInterval = 25 * time.Microsecond
	// pollsPerClockRead is the number of polls between reads of the clock.
	pollsPerClockRead = 256
)

// Pool is a fixed set of workers. A nil *Pool is valid, and runs every task on the caller.
type Pool struct {
	workers          []parker // worker 0 is the caller of RunTasks
	isOversubscribed bool     // more workers than processors, so polling would delay the other workers
	isClosed         atomic.Bool

	_            [64]byte      // padding against false sharing
	queue        atomic.Uint64 // number of tasks in the high half, next task in the low half
	pendingCount atomic.Int64
	runTask      func(worker, task int) // read only by a worker that has claimed a task
	_            [64]byte
}

// NewPool starts a pool of threadCount workers, including the caller of RunTasks. A threadCount below 1
// means GOMAXPROCS. Close releases the workers.
func NewPool(threadCount int) *Pool {
	processorCount := runtime.GOMAXPROCS(0)
	if threadCount < 1 {
		threadCount = processorCount
	}
	p := &Pool{workers: make([]parker, threadCount), isOversubscribed: threadCount > processorCount}
	for i := range p.workers {
		p.workers[i].wakeup = make(chan struct{}, 1)
	}
	for worker := 1; worker < threadCount; worker++ {
		go p.runWorker(worker)
	}
	return p
}

// CountThreads returns the number of workers.
func (p *Pool) CountThreads() int {
	if p == nil {
		return 1
	}
	return len(p.workers)
}

// Close stops the workers. Afterwards RunTasks runs every task on the caller.
func (p *Pool) Close() {
	if p == nil {
		return
	}
	p.isClosed.Store(true)
	p.wakeWorkers(len(p.workers))
}

// RunTasks calls run for each task in [0, taskCount) and returns when all have finished. worker is in [0,
// CountThreads()), and no two calls with the same worker overlap; the caller is worker 0. Tasks start in
// order, so one may wait for an earlier one with WaitUntil. Calls of RunTasks on one pool must not overlap
// or nest.
func (p *Pool) RunTasks(taskCount int, run func(worker, task int)) {
	if p.CountThreads() == 1 || taskCount <= 1 {
		for task := range taskCount {
			run(0, task)
		}
		return
	}
	p.runTask = run
	p.pendingCount.Store(int64(taskCount))
	p.queue.Store(uint64(taskCount) << 32)
	p.wakeWorkers(taskCount)
	p.drainQueue(0)
	p.blockUntil(0, func() bool { return p.pendingCount.Load() == 0 })
	p.runTask = nil
}

// WaitUntil returns once isReady reports true. It is for a task that needs the result
// of an earlier one, which is already running.
func (p *Pool) WaitUntil(isReady func() bool) {
	if p.pollUntil(isReady) {
		return
	}
	for start := time.Now(); !isReady(); {
		if runtime.Gosched(); time.Since(start) > spinTimeout {
			time.Sleep(spinTimeout / 16)
		}
	}
}

// wakeWorkers wakes workers 1 to limit−1.
func (p *Pool) wakeWorkers(limit int) {
	for worker := 1; worker < min(limit, len(p.workers)); worker++ {
		p.workers[worker].unpark()
	}
}

func (p *Pool) runWorker(worker int) {
	for !p.isClosed.Load() {
		p.drainQueue(worker)
		p.blockUntil(worker, func() bool { return hasTask(p.queue.Load()) || p.isClosed.Load() })
	}
}

func hasTask(queue uint64) bool { return uint32(queue) < uint32(queue>>32) }

// drainQueue claims and runs tasks until the queue is empty.
func (p *Pool) drainQueue(worker int) {
	for queue := p.queue.Load(); hasTask(queue); queue = p.queue.Load() {
		if !p.queue.CompareAndSwap(queue, queue+1) {
			continue
		}
		p.runTask(worker, int(uint32(queue)))
		if p.pendingCount.Add(-1) == 0 {
			p.workers[0].unpark()
		}
	}
}

// blockUntil polls and then parks worker until isReady reports true.
func (p *Pool) blockUntil(worker int, isReady func() bool) {
	for !p.pollUntil(isReady) {
		p.workers[worker].park(isReady)
	}
}

// pollUntil reports whether isReady became true within spinTimeout.
func (p *Pool) pollUntil(isReady func() bool) bool {
	var start time.Time
	var lastYield time.Duration
	for {
		for range pollsPerClockRead {
			if isReady() {
				return true
			}
		}
		if start.IsZero() {
			start = time.Now()
		}
		elapsed := time.Since(start)
		if elapsed > spinTimeout || p != nil && p.isOversubscribed {
			return false
		}
		if elapsed-lastYield > yieldInterval {
			lastYield = elapsed
			// The order matters: Gosched clears a pending preemption request from the garbage collector, and on a shared
			// core that request can arrive only during yieldCore.
			runtime.Gosched()
			yieldCore()
		}
	}
}

// parker blocks one goroutine until another unparks it. Unparking a running goroutine costs one atomic load.
type parker struct {
	isParked atomic.Bool
	wakeup   chan struct{}
}

// park blocks until unpark is called, unless isReady already reports true.
func (p *parker) park(isReady func() bool) {
	p.isParked.Store(true)
	if isReady() && p.isParked.CompareAndSwap(true, false) {
		return
	}
	<-p.wakeup
}

func (p *parker) unpark() {
	if p.isParked.Load() && p.isParked.CompareAndSwap(true, false) {
		p.wakeup <- struct{}{}
	}
}
