package train

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
)

// Session holds the state that the runs of one fit share: loaded rows, threads, memory and the checkpoint.
type Session struct {
	Problem
	Config
	ctx       context.Context
	startTime time.Time
	store     *checkpoint.RunStore
	runScope  string // distinguishes the run keys after RestrictOutputs

	reservedBytes int64 // memory that rows must leave to the methods
	bytesPerJob   int64 // the most that one job's matrices may take

	folds          map[foldKey]*Fold
	whitenings     map[encode.Encoding]*whitening
	distilledBatch *evaluator.Batch // see selection.IsDistilled
	priors         sync.Map         // uniform priors by shape and decay, which runs share since each is as large as a network

	mutex      sync.Mutex // guards the following fields, and calls of Progress
	rowSets    []*rowSet
	multiplies float64 // of all runs so far
}

// RunSession calls fit on rank 0, serves its requests on the other ranks, and returns its result on all.
func RunSession(ctx context.Context, problem Problem, config Config, fit func(*Session) (*Result, error)) (result *Result, err error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if config.Threads = max(config.Threads, 1); config.Pool == nil {
		config.Pool = parallel.NewPool(config.Threads)
		defer config.Pool.Close()
	}
	s := &Session{
		Problem: problem, Config: config, ctx: ctx, startTime: time.Now(),
		folds: map[foldKey]*Fold{}, whitenings: map[encode.Encoding]*whitening{},
	}
	defer s.closeRowSets()
	if cluster.GetRank(s.Peers) > 0 {
		return s.serveCommands()
	}
	if s.store, err = checkpoint.OpenRunStore(s.Resume, s.Save); err == nil {
		result, err = fit(s)
	}
	return s.broadcastResult(result, errors.Join(err, s.store.Save()))
}

// GetStopRequest returns the reason that all training must stop now, or "".
func (s *Session) GetStopRequest() Stop {
	switch {
	case s.ctx.Err() != nil:
		return StopInterrupted
	case s.Time > 0 && time.Since(s.startTime) >= s.Time:
		return StopTime
	}
	return ""
}

// Spec is a procedure that trains one network.
type Spec interface {
	// TrainNetwork may be called concurrently, each call with its own threads.
	TrainNetwork(s *Session, task Task, threads *parallel.Pool) (*Run, error)
}

// Task is one network to train.
type Task struct {
	Spec  Spec
	Shape network.Shape
	Fold  *Fold
	Index int     // selects the random streams
	Work  float64 // the budget of counted work
	// Init, if not nil, is the starting point and the centre of the prior.
	Init *network.Net
	// Previous, if not nil, is a run to continue from its best iteration.
	Previous *Run
}

// getTrainedStart returns the network that the task starts from, or nil for random weights.
func (t Task) getTrainedStart() *network.Net {
	if t.Previous != nil {
		return t.Previous.Best
	}
	return t.Init
}

// RunTasks trains the tasks concurrently. The results do not depend on the thread count.
func (s *Session) RunTasks(tasks []Task) ([]*Run, error) {
	limits := parallel.JobLimits{JobCount: len(tasks), BytesPerJob: s.bytesPerJob, Memory: s.Memory}
	if s.Peers != nil { // collectives run one at a time
		limits.Memory = 0
	}
	return s.Pool.RunJobs(s.ctx, limits, func(_ context.Context, i int, threads *parallel.Pool) (*Run, error) {
		return tasks[i].Spec.TrainNetwork(s, tasks[i], threads)
	})
}

// reportIteration adds an iteration's multiplies to the total, and calls Progress.
func (s *Session) reportIteration(stage string, iteration Iteration, multiplies float64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.multiplies += multiplies
	if s.Progress != nil {
		iteration.Multiplies, iteration.Seconds = s.multiplies, time.Since(s.startTime).Seconds()
		s.Progress(Progress{Stage: stage, Iteration: iteration})
	}
}
