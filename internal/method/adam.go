package method

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/network"
)

const (
	adamInitialRate    = 1e-2 // without a schedule
	adamMaxStallEpochs = 10   // epochs without a new minimum objective before the first halving of the rate
	adamMaxHalvings    = 12
	adamBeta1          = 0.9
	adamBeta2          = 0.99
	adamEpsilon        = 1e-9
)

// Schedule configures a run of Adam with a fixed number of epochs.
type Schedule struct {
	// Epochs is the length of the run. The learning rate rises linearly to Rate, and then falls linearly to zero.
	Epochs int
	Rate   float64
	// WeightDecay is the decoupled decay of AdamW: each update multiplies the weights by 1 − rate·WeightDecay.
	WeightDecay float64
	// SegmentCount is the size of a minibatch, in segments of evaluator.SegmentRows rows.
	SegmentCount int
}

// Adam is Kingma and Ba's method (2015), on minibatches and in float32. An
// iteration is one epoch. Without a schedule, the rate halves whenever the objective stalls.
type Adam struct {
	defaultHooks
	epoch, updateCount        int
	firstMoment, secondMoment []float64 // moving averages of G and G²
	halvingCount, stallCount  int
	minObjective              float64

	seed     uint64
	schedule Schedule
}

// NewAdam returns the method. The seed orders the minibatches. The schedule may be zero.
func NewAdam(seed uint64, schedule Schedule) *Adam { return &Adam{seed: seed, schedule: schedule} }

// TakeStep implements Method.
func (m *Adam) TakeStep(problem *Problem) Outcome {
	problem.updateNoiseDecay()
	net := problem.Net.Clone()
	if m.firstMoment == nil {
		m.firstMoment, m.secondMoment = make([]float64, net.CountWeights()), make([]float64, net.CountWeights())
	}
	order := make([]int32, problem.Info.SegmentCount)
	for i, segment := range rand.New(rand.NewPCG(m.seed, uint64(m.epoch))).Perm(len(order)) {
		order[i] = int32(segment)
	}
	segmentsPerBatch := m.schedule.SegmentCount
	if segmentsPerBatch == 0 {
		segmentsPerBatch = min(max(len(order)/32, 1), evaluator.BlockRows/evaluator.SegmentRows)
	}
	batchCount, errorSum := max(len(order)/segmentsPerBatch, 1), 0.0
	for i := range batchCount {
		batch := slices.Clip(order[i*len(order)/batchCount : (i+1)*len(order)/batchCount])
		problem.computeSums(&problem.sums, &evaluator.Request{Net: net, Minibatch: batch, Float32: true, Gradient: true})
		errorSum += problem.sums.Error
		m.updateWeights(problem, net, m.computeLearningRate(float64(m.epoch)+(float64(i)+0.5)/float64(batchCount)))
	}
	m.epoch++
	if m.schedule.Epochs > 0 {
		problem.Point = Point{Net: net, Error: errorSum / float64(batchCount)} // the mean minibatch error saves a sweep
		return Moved
	}
	problem.Point = problem.EvaluatePoint(net)
	return m.updateStallCount(problem.computeObjective(problem.Point))
}

func (m *Adam) computeLearningRate(epoch float64) float64 {
	if m.schedule.Epochs == 0 {
		return math.Ldexp(adamInitialRate, -m.halvingCount)
	}
	const warmUpFraction = 0.1
	progress := epoch / float64(m.schedule.Epochs)
	return m.schedule.Rate * min(progress/warmUpFraction, (1-progress)/(1-warmUpFraction))
}

// updateWeights applies one Adam update to net from the gradient in problem.sums.
func (m *Adam) updateWeights(problem *Problem, net *network.Net, rate float64) {
	g := problem.sums.Gradient
	if !problem.Prior.IsZero() {
		g = problem.Prior.regularizeGradient(Point{Net: net, Gradient: g})
	}
	m.updateCount++
	updates := float64(m.updateCount)
	biasCorrection := math.Sqrt(1-math.Pow(adamBeta2, updates)) / (1 - math.Pow(adamBeta1, updates))
	kernel.ApplyAdamStep(net.Weights, g, m.firstMoment, m.secondMoment, kernel.AdamParameters{
		Rate: rate * biasCorrection, Beta1: adamBeta1, Beta2: adamBeta2, Epsilon: adamEpsilon, Shrink: 1 - rate*m.schedule.WeightDecay,
	})
	problem.Spent.Add(CountUpdateCost(net.Shape))
}

// CountUpdateCost is the cost of one of Adam's updates, without its sweep.
func CountUpdateCost(shape network.Shape) evaluator.Cost {
	return evaluator.Cost{Multiplies: 8 * float64(shape.CountWeights()), Work: 100 * float64(shape.CountWeights())}
}

// updateStallCount halves the learning rate when the objective stalls, and reports convergence after adamMaxHalvings.
func (m *Adam) updateStallCount(objective float64) Outcome {
	if m.stallCount++; m.minObjective == 0 || objective < m.minObjective {
		m.minObjective, m.stallCount = objective, 0
	}
	if m.stallCount == adamMaxStallEpochs*(1+m.halvingCount) {
		m.halvingCount, m.stallCount = m.halvingCount+1, 0
	}
	if m.halvingCount > adamMaxHalvings {
		return Converged
	}
	return Moved
}

// EstimateStepWork implements Method. The sweep of a minibatch is small.
func (*Adam) EstimateStepWork(evaluator.Info, network.Shape) float64 { return 0 }

// EstimateMemory implements Method.
func (*Adam) EstimateMemory(info evaluator.Info, shape network.Shape, threadCount int) int64 {
	return estimateVectorBytes(8, info, shape, threadCount)
}

// SaveState implements Method.
func (m *Adam) SaveState() any {
	return checkpoint.AdamRecord{
		Epoch: m.epoch, Updates: m.updateCount, Mean: m.firstMoment, Square: m.secondMoment,
		Halvings: m.halvingCount, Stall: m.stallCount, Lowest: m.minObjective,
	}
}

// LoadState implements Method.
func (m *Adam) LoadState(decode func(record any) error) error {
	var record checkpoint.AdamRecord
	err := decode(&record)
	m.epoch, m.updateCount, m.firstMoment, m.secondMoment = record.Epoch, record.Updates, record.Mean, record.Square
	m.halvingCount, m.stallCount, m.minObjective = record.Halvings, record.Stall, record.Lowest
	return err
}
