package train

import (
	"fmt"
	"math"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
)

// FrozenDecay holds every decayed weight at the centre of its prior.
const FrozenDecay = 1e9

// newJob returns the part of a job that all specs share. scaledDecay is the decay times the row count.
func (s *Session) newJob(task Task, scaledDecay float64) job {
	j := job{name: formatRunName(task.Shape), start: task.getTrainedStart(), training: task.Fold.training}
	if task.Fold.SupportsEarlyStopping() {
		j.validation = task.Fold.validation
	}
	if j.start == nil {
		j.start = newRandomNet(task.Shape, s.Seed, uint64(task.Index))
	}
	decay := scaledDecay / float64(j.training.RowCount)
	if s.Decay != nil && scaledDecay != FrozenDecay {
		decay = *s.Decay
	}
	prior, _ := s.priors.LoadOrStore(fmt.Sprint(j.start.Shape, decay), method.NewUniformPrior(j.start.Shape, decay))
	j.prior = prior.(method.Prior)
	if task.Init != nil {
		j.prior.Centre = task.Init.Weights
	}
	return j
}

// Ridge fits the output layer alone, which is the whole of a linear model.
type Ridge struct {
	// Decay is the L2 coefficient times the row count.
	Decay float64
}

// TrainNetwork implements Spec.
func (r Ridge) TrainNetwork(s *Session, task Task, threads *parallel.Pool) (*Run, error) {
	j := s.newJob(task, r.Decay)
	j.validation = nil
	s.restrictToOutputLayer(&j)
	if task.Previous != nil {
		j.prior = task.Previous.BestPrior
	}
	isConstant := r.Decay == FrozenDecay && task.Shape.GetDepth() == 0
	if isConstant {
		j.name = constantRunName
	}
	run, err := s.runJob(j, threads)
	if err == nil && isConstant && task.Init == nil {
		run.Best = run.Best.Clone()
		for i := range run.Best.Outputs {
			clear(run.Best.GetOutputLayer().GetRow(i)[1:])
		}
	}
	return run, err
}

// MaxDirectBasisSize is the largest output layer that the search solves for directly, which costs the cube of its size.
const MaxDirectBasisSize = 1024

// restrictToOutputLayer makes a job fit the output layer alone: by one solve, or else by L-BFGS. Its steps stay
// in the row space and need no Gram matrix, so it serves wide tables as well as classes.
func (s *Session) restrictToOutputLayer(j *job) {
	j.method, j.prior.FrozenWeightCount = new(method.LBFGS), j.start.CountHiddenWeights()
	basisSize := j.start.GetBasisSize()
	j.solvesOutputs = s.fitsNormalEquations(j.training.Info, j.start.Shape) && (basisSize <= MaxDirectBasisSize || s.Plain && 2*basisSize < j.training.RowCount)
	if j.solvesBiases = !j.solvesOutputs && !s.IsClassification; s.IsClassification || !j.solvesOutputs {
		j.maxIterations, j.tolerance = 100, 1e-4
	}
}

const (
	// MinIterations are run whatever the work budget.
	MinIterations               = 20
	iterationsWithoutValidation = 100
	minStallIterations          = 10
)

// FullBatch trains all weights by the configured method, with the decay set by the evidence.
type FullBatch struct {
	// Decay is the initial L2 coefficient times the row count.
	Decay        float64
	IsDecayFixed bool
	// InitWeights, if not nil, modifies the low-gain random weights.
	InitWeights func(*network.Net)
	// NewtonWork is the most that MinIterations may cost if they are to be Newton steps.
	NewtonWork float64
}

// TrainNetwork implements Spec.
func (f FullBatch) TrainNetwork(s *Session, task Task, threads *parallel.Pool) (*Run, error) {
	j, entry, isWarmStart := s.newJob(task, f.Decay), s.getMethod(), task.getTrainedStart() != nil
	j.method, j.usesEvidence, j.maxWork = entry.newMethod(s.Seed), s.Decay == nil && !f.IsDecayFixed, task.Work
	j.maxIterations, j.maxStallIterations = entry.defaultIterations, max(entry.defaultIterations/20, minStallIterations)
	if !isWarmStart {
		j.solvesOutputs = true
		if initLowGain(j.start); f.InitWeights != nil {
			f.InitWeights(j.start)
		}
	} else if s.IsAutoMethod() {
		j.method = method.NewWarmStartProjected()
	}
	if s.IsAutoMethod() {
		j.maxStallIterations, j.stepWorkLimit = minStallIterations, f.NewtonWork/MinIterations
	}
	if j.validation == nil {
		j.maxIterations, j.maxStallIterations = iterationsWithoutValidation*j.maxStallIterations/minStallIterations, 0
	} else if isWarmStart { // a trained network improves slowly
		j.maxStallIterations *= 3
	}
	if j.maxIterations = s.getIterationLimit(j.maxIterations); s.Iterations > 0 && s.Hidden != nil {
		j.maxWork = 0
	}
	if previous := task.Previous; previous != nil {
		j.prior = previous.BestPrior
		if j.prior.AnnealedDecay = 0; j.validation == nil {
			// Overfitting would go undetected, so the decay is fixed and the run is short.
			j.usesEvidence, j.maxIterations = false, min(j.maxIterations, 1+previous.BestIteration/4)
		}
	}
	s.avoidOversizedSolve(&j)
	return s.runJob(j, threads)
}

// AdamW trains by minibatches for as many epochs as the task's work allows. It suits wide ReLU networks.
type AdamW struct{}

// GetMaxEpochs returns the most epochs of an AdamW run.
func (c *Config) GetMaxEpochs() int {
	const maxEpochs = 1000
	return min(c.getIterationLimit(maxEpochs), maxEpochs)
}

// TrainNetwork implements Spec.
func (AdamW) TrainNetwork(s *Session, task Task, threads *parallel.Pool) (*Run, error) {
	const (
		maxValidationCount = 20
		peakRate           = 0.01
		totalDecay         = 2 // weight decay alone would shrink a weight by exp(−totalDecay) over a run
		maxSegmentCount    = evaluator.BlockRows / evaluator.SegmentRows
	)
	j := s.newJob(task, 0)
	rowCount := j.training.RowCount
	// Minibatches of about √rowCount give a small table enough updates, and a large one cheap ones.
	segmentCount := min(max(int(math.Round(math.Sqrt(float64(rowCount))/evaluator.SegmentRows)), 1), maxSegmentCount)
	if s.Peers != nil { // every update costs a message
		segmentCount = maxSegmentCount
	}
	updateCount := float64(max(rowCount/(segmentCount*evaluator.SegmentRows), 1))
	epochWork := j.training.CountSweepCost(&evaluator.Request{Net: j.start, Float32: true, Gradient: true}).Work +
		updateCount*method.CountUpdateCost(j.start.Shape).Work
	epochCount := min(max(int(task.Work/epochWork), 1), s.GetMaxEpochs())
	schedule := method.Schedule{Epochs: epochCount, Rate: peakRate, SegmentCount: segmentCount}
	schedule.WeightDecay = totalDecay / (float64(epochCount) * updateCount * schedule.Rate / 2)
	if task.getTrainedStart() != nil { // the same decay coefficient as in a run of four times the length
		schedule.Rate /= 3
		schedule.WeightDecay /= 4
		if j.training.selection.Encoding.GetSpec().HasRamps { // Adam moves all of an input's ramps together
			schedule.Rate /= 30
		}
	} else {
		initAxisAligned(j.start)
	}
	if s.Decay == nil {
		j.prior = method.Prior{}
	} else {
		schedule.WeightDecay = 0
	}
	j.name = fmt.Sprintf("%s for %d epochs", j.name, epochCount)
	j.method, j.maxIterations = method.NewAdam(s.Seed+uint64(task.Index), schedule), epochCount
	j.skippedValidations = epochCount / maxValidationCount
	run, err := s.runJob(j, threads)
	if err == nil && task.Shape.Activation == network.ReLU && s.Hidden == nil && s.Init == nil {
		run.Best, err = s.removeDeadUnits(run.Best, j.training, threads)
	}
	return run, err
}
