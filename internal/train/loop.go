package train

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
)

const (
	// roundingError is the E, for targets of unit variance, that rounding alone explains.
	roundingError = 1e-28
	// minRelativeImprovement is the fraction by which a score must fall to reset the stall count.
	minRelativeImprovement = 1e-3
)

// job is the input of the training loop.
type job struct {
	name          string // part of the run's checkpoint key; see formatRunName
	method        method.Method
	start         *network.Net
	prior         method.Prior
	solvesOutputs bool // fit the output layer of start before the first step
	// solvesBiases starts from the mean residual. Without it, interpolating weights would learn the training
	// rows' offset from the whole table's mean, which reveals the validation targets.
	solvesBiases bool

	training   *rowSet
	validation *rowSet // selects the best iteration; may be nil
	// computeValidationErrors, if not nil, replaces validation. It returns the current network's error in each output.
	computeValidationErrors func() []float64

	maxIterations      int
	maxWork            float64 // counted work; 0 is no limit
	stepWorkLimit      float64 // see method.Problem
	maxStallIterations int     // iterations without a better validation score; 0 is no limit
	tolerance          float64 // the minimum relative change of E in an iteration
	skippedValidations int     // iterations between two validations; the last iteration is always validated
	usesEvidence       bool
}

// estimateWork returns the counted work that the job is expected to take.
func (j *job) estimateWork() float64 {
	const typicalIterations = 100
	work := float64(min(j.maxIterations, typicalIterations)) * j.method.EstimateStepWork(j.training.Info, j.start.Shape)
	return min(work, cmp.Or(j.maxWork, work))
}

// Run is the state of one network's training, and finally its result.
type Run struct {
	method.State
	Best                  *network.Net
	BestPrior             method.Prior
	Score                 float64 // of Best: its validation error, or else its training error
	BestIteration         int
	LastImprovedIteration int
	History               []Iteration
	Spent                 evaluator.Cost
	Stop                  Stop
	// UsedValidation is true if validation rows selected Best.
	UsedValidation bool
}

// PrependHistory joins r to the run that it continued.
func (r *Run) PrependHistory(previous *Run) {
	history := slices.Clone(previous.History[:previous.BestIteration])
	last := previous.History[len(previous.History)-1]
	for _, i := range r.History {
		i.Multiplies, i.Seconds = i.Multiplies+last.Multiplies, i.Seconds+last.Seconds
		history = append(history, i)
	}
	r.History = history
	r.BestIteration += previous.BestIteration
	r.LastImprovedIteration += previous.BestIteration
	r.Spent.Add(previous.Spent)
}

// loop is the one training loop.
type loop struct {
	*Session
	job
	Run
	problem   *method.Problem
	validator evaluator.Evaluator
	sums      evaluator.Sums
	runStart  time.Time // as if the run had never been interrupted
}

// runJob trains until a stopping rule applies.
func (s *Session) runJob(j job, threads *parallel.Pool) (*Run, error) {
	l := &loop{Session: s, job: j, runStart: time.Now()}
	l.problem = method.NewProblem(s.newEvaluator(j.training, threads, j.estimateWork()), threads, s.getMethodMemory())
	defer l.problem.Evaluator.Close()
	l.problem.UsesEvidence, l.problem.StepWorkLimit, l.problem.Goal = j.usesEvidence, j.stepWorkLimit, s.Goal
	if j.validation != nil {
		l.validator = s.newEvaluator(j.validation, threads, j.estimateWork())
		defer l.validator.Close()
		l.computeValidationErrors = func() []float64 {
			l.validator.ComputeSums(&l.sums, &evaluator.Request{Net: l.Net, Float32: l.Net.Activation == network.ReLU && !l.Plain})
			return l.sums.Errors
		}
	}
	if j.training.selection.IsDistilled {
		l.name = "a student of " + j.name
	}
	key := checkpoint.RunKey{
		Name: s.RunPrefix + s.runScope + l.name, Encoding: int(j.training.selection.Encoding), Subset: j.training.selection.Subset,
		StartHash: checkpoint.HashVectors(j.start.Weights, j.prior.Decay),
	}
	record, err := s.store.LoadRun(key, j.method.LoadState)
	switch {
	case err != nil:
		return nil, err
	case record != nil:
		l.resumeRun(record)
	default:
		l.initRun()
	}
	lastStored := time.Now()
	for {
		if l.Stop = l.getStopReason(); l.Stop == "" && l.getError() == nil {
			l.takeStep()
			if s.store == nil || time.Since(lastStored) < checkpoint.SaveInterval {
				continue
			}
		}
		if err := l.storeRun(key); err != nil {
			return nil, err
		}
		if lastStored = time.Now(); l.Stop != "" {
			break
		}
	}
	l.refitOutputLayer()
	run := l.Run
	run.UsedValidation, run.Point = l.computeValidationErrors != nil, method.Point{} // the last iterate holds factors that nothing needs
	return &run, l.getError()
}

func (l *loop) storeRun(key checkpoint.RunKey) error {
	if err := l.getError(); err != nil || l.store == nil {
		return err
	}
	return l.store.StoreRun(key, l.buildRecord(), l.method.SaveState())
}

// refitOutputLayer removes the annealed decay and float32 rounding from the result of plain training.
// The checkpoint keeps the state before it, from which a longer run continues.
func (l *loop) refitOutputLayer() {
	if !l.Plain || l.validator != nil || !l.Float32 && l.Prior.AnnealedDecay == 0 {
		return
	}
	point := l.problem.RefitOutputLayer(l.Best)
	if point.Error > 1.001*l.Score { // the basis is nearly singular
		return
	}
	if l.Best = point.Net; len(l.History) > 0 && l.BestIteration == len(l.History) {
		l.Error = point.Error
		l.History[len(l.History)-1].Error = l.getReportedError()
	}
}

func (l *loop) initRun() {
	l.problem.Prior = l.prior
	start := l.start
	if l.solvesBiases {
		l.problem.Evaluator.ComputeSums(&l.sums, &evaluator.Request{Net: start, Gradient: true})
		start = start.Clone()
		for i := range start.Outputs {
			start.GetOutputLayer().GetRow(i)[0] += network.ViewLayer(start.Shape, start.GetDepth(), l.sums.Gradient).GetElement(i, 0)
		}
	}
	l.method.InitRun(l.problem, start, l.solvesOutputs)
	l.Score = math.Inf(1)
	l.updateBest()
}

func (l *loop) resumeRun(record *checkpoint.RunRecord) {
	l.Run = restoreRun(record)
	l.problem.State, l.problem.Spent = l.State, l.Spent
	if n := len(l.History); n > 0 {
		l.runStart = l.runStart.Add(-time.Duration(l.History[n-1].Seconds * float64(time.Second)))
	}
	if l.Stop != StopConverged && l.Stop != StopSaturated {
		l.Stop = ""
	}
}

func (l *loop) getError() error {
	if l.validator == nil {
		return l.problem.Evaluator.Err()
	}
	return errors.Join(l.problem.Evaluator.Err(), l.validator.Err())
}

// getStopReason returns the reason that the run is over, or "".
func (l *loop) getStopReason() Stop {
	iterationCount, stallLimit := len(l.History), l.maxStallIterations*l.method.GetStepsPerNewtonStep(l.problem)
	switch {
	case l.Stop != "":
		return l.Stop
	case l.Goal > 0 && l.getReportedError() <= l.Goal:
		return StopGoal
	case l.Error <= roundingError || l.maxIterations == 0:
		return StopConverged
	case stallLimit > 0 && iterationCount-l.LastImprovedIteration >= max(stallLimit, l.LastImprovedIteration/2):
		return StopValidation
	case iterationCount >= l.maxIterations:
		return StopIterations
	case l.maxWork > 0 && l.Spent.Work >= l.maxWork && iterationCount >= MinIterations:
		return StopBudget
	}
	return l.GetStopRequest()
}

// getReportedError returns E or, for classes, the cross-entropy, which is half the deviance.
func (l *loop) getReportedError() float64 {
	if l.IsClassification {
		return l.Error / 2
	}
	return l.Error
}

func (l *loop) takeStep() {
	previousError := l.problem.Error
	switch l.method.TakeStep(l.problem) {
	case method.Converged:
		l.Stop = StopConverged
	case method.Saturated:
		l.Stop = StopSaturated
	}
	if l.Stop != "" && len(l.History) > 0 {
		return
	}
	if math.Abs(previousError-l.problem.Error) < l.tolerance*previousError {
		l.Stop = StopConverged
	}
	stepMultiplies := l.problem.Spent.Multiplies - l.Spent.Multiplies
	l.History = append(l.History, Iteration{})
	l.updateBest()
	latest := Iteration{Error: l.getReportedError(), Multiplies: l.Spent.Multiplies, Seconds: time.Since(l.runStart).Seconds(), Groups: l.Groups}
	l.History[len(l.History)-1] = latest
	l.reportIteration(l.name, latest, stepMultiplies)
}

// updateBest copies the problem's state, scores it, and keeps it if it is the best.
func (l *loop) updateBest() {
	l.State, l.Spent = l.problem.State, l.problem.Spent
	score := l.Error
	isValidated := l.computeValidationErrors != nil
	if isValidated {
		if l.Best != nil && (l.maxIterations-len(l.History))%(1+l.skippedValidations) != 0 {
			return
		}
		score = l.computeValidationScore()
	}
	if score < (1-minRelativeImprovement)*l.Score {
		l.LastImprovedIteration = len(l.History)
	}
	// With a penalty and no validation set, E may rise while the objective falls.
	if score < l.Score || l.Best == nil || !isValidated && !l.Plain {
		l.Best, l.BestPrior, l.Score, l.BestIteration = l.Net, l.Prior, score, len(l.History)
	}
}

// computeValidationScore returns E under Plain. Otherwise it returns the mean of the targets' RMSEs, which
// the noisiest target does not dominate, or the root of the Brier score, which a few confident errors do not.
func (l *loop) computeValidationScore() (score float64) {
	outputErrors := l.computeValidationErrors()
	if l.Plain {
		return l.sums.Error
	}
	for _, e := range outputErrors {
		if l.IsClassification {
			score += e
		} else {
			score += math.Sqrt(e) / float64(len(outputErrors))
		}
	}
	if l.IsClassification {
		return math.Sqrt(score)
	}
	return score
}
