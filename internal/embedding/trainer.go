package embedding

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
)

// IterationCount is the number of iterations of a run. Each is an equal part of its updates.
const IterationCount = 16

// Recipe holds the hyperparameters that differ between runs.
type Recipe struct {
	Hidden      []int
	UpdateCount int // a multiple of IterationCount
	BatchSize   int
	Dropout     float64
}

// ChooseBatchSize returns about 1.5·√rowCount, as a multiple of the height of a product's tile.
func ChooseBatchSize(rowCount int) int {
	const step = 12
	return step * min(max(int(math.Round(1.5*math.Sqrt(float64(rowCount))/step)), 2), 32)
}

// CountUpdateCost returns the cost of one update.
func (l *Layout) CountUpdateCost(recipe Recipe, outputCount int) evaluator.Cost {
	const columnWork, unitWork, weightWork, entryWork = 300, 30, 60, 800
	weightCount, unitCount, fanIn := 0, outputCount, l.CountInputs()
	for _, count := range append(slices.Clone(recipe.Hidden), outputCount) {
		weightCount, unitCount, fanIn = weightCount+(fanIn+1)*count, unitCount+count, count
	}
	multiplies := recipe.BatchSize * (3*weightCount + 2*width*len(l.columns))
	overhead := recipe.BatchSize*(columnWork*len(l.columns)+unitWork*unitCount) + weightWork*weightCount + entryWork*l.entryCount
	return evaluator.Cost{Multiplies: float64(multiplies), Work: float64(multiplies + overhead)}
}

// Trainer is a method.Method: AdamW with dropout, in float32. Its iterate is a moving average of the weights.
// It reads its own Rows, and not the problem's evaluator.
type Trainer struct {
	Recipe
	rows             *Rows
	isClassification bool
	seed             uint64

	updateCount               int
	current, average          *parameters
	firstMoment, secondMoment []float32

	gradient      *parameters
	gradientFloor []float32 // the initial value of gradient, which keeps the moments of dead units from becoming subnormal
	pass          *pass
	order         []int32 // of the rows in the current epoch
}

// NewTrainer returns a trainer with random weights.
func NewTrainer(rows *Rows, recipe Recipe, isClassification bool, seed uint64) *Trainer {
	t := &Trainer{Recipe: recipe, rows: rows, isClassification: isClassification, seed: seed}
	t.BatchSize = min(t.BatchSize, rows.CountRows())
	for _, p := range []**parameters{&t.current, &t.average, &t.gradient} {
		*p = newParameters(rows.Layout, recipe.Hidden, rows.targets.Cols)
	}
	random, length := rand.New(rand.NewPCG(seed, 0)), len(t.current.values)
	t.current.initialize(rows.Layout, random)
	if isClassification { // a short run could not learn the frequency of a rare class
		t.current.setPriorLogits(rows)
	}
	copy(t.average.values, t.current.values)
	t.firstMoment, t.secondMoment, t.gradientFloor = make([]float32, length), make([]float32, length), slices.Repeat([]float32{1e-15}, length)
	t.pass = newPass(rows.Layout, t.current, t.BatchSize)
	t.pass.drawDropoutMask(random, 1-t.Dropout)
	return t
}

// InitRun implements method.Method.
func (t *Trainer) InitRun(problem *method.Problem, start *network.Net, _ bool) {
	problem.Point = method.Point{Net: start, Error: float64(start.Outputs)} // that of standardized targets, until the first step
}

// TakeStep implements method.Method.
func (t *Trainer) TakeStep(problem *method.Problem) method.Outcome {
	count := t.UpdateCount / IterationCount
	loss := t.runUpdates(count)
	problem.Point = method.Point{Net: t.BuildNet(), Error: loss}
	cost := t.rows.CountUpdateCost(t.Recipe, t.rows.targets.Cols)
	problem.Spent.Add(evaluator.Cost{Multiplies: float64(count) * cost.Multiplies, Work: float64(count) * cost.Work})
	return method.Moved
}

// runUpdates returns the mean loss of the minibatches.
func (t *Trainer) runUpdates(count int) (loss float64) {
	s, squaredErrors := t.pass, make([]float64, t.rows.targets.Cols)
	for range count {
		batch := t.selectBatch()
		t.current.fillTables(s.tables, t.rows)
		s.runForward(t.current, t.rows, batch, split.MixHash(t.seed, uint64(t.updateCount))|1, float32(1-t.Dropout))
		loss += s.computeResiduals(t.rows, batch, t.isClassification, squaredErrors)
		copy(t.gradient.values, t.gradientFloor)
		s.runBackward(t.current, t.gradient, t.rows, batch)
		t.updateWeights()
	}
	return loss / float64(count*t.BatchSize)
}

// selectBatch returns the rows of the next update, which depend only on the seed and the update count.
func (t *Trainer) selectBatch() []int32 {
	batchCount := t.rows.CountRows() / t.BatchSize
	epoch, index := t.updateCount/batchCount, t.updateCount%batchCount
	if index == 0 || t.order == nil {
		t.order = listIndices(t.order, 0, t.rows.CountRows())
		rand.New(rand.NewPCG(t.seed, uint64(1+epoch))).Shuffle(len(t.order), func(i, j int) { t.order[i], t.order[j] = t.order[j], t.order[i] })
	}
	return t.order[index*t.BatchSize:][:t.BatchSize]
}

// listIndices returns from, from+1, …, to−1 in the storage of dst.
func listIndices(dst []int32, from, to int) []int32 {
	for dst = dst[:0]; from < to; from++ {
		dst = append(dst, int32(from))
	}
	return dst
}

func (t *Trainer) updateWeights() {
	const (
		beta1, beta2             = 0.9, 0.95
		peakRate, warmUpFraction = 0.02, 0.05
		// Weight decay alone would shrink a weight by exp(−totalDecay) over a run.
		totalDecay = 2
		// The scales learn faster, so that relevant inputs soon dominate. The tables decay faster.
		scaleRateFactor, tableDecayFactor = 10, 3
		// The average and the lasso are applied every interval updates. The average spans averagedFraction of the run.
		interval, averagedFraction, lassoStrength = 4, 0.05, 0.1
	)
	t.updateCount++
	p, count, total := t.current, float64(t.updateCount), float64(t.UpdateCount)
	progress := (count - 0.5) / total
	schedule := min(progress/warmUpFraction, (1-progress)/(1-warmUpFraction))
	rate, decay := peakRate*schedule*math.Sqrt(1-math.Pow(beta2, count))/(1-math.Pow(beta1, count)), 2*totalDecay*schedule/total
	updateRange := func(from, to int, rate, decay float64) {
		kernel.ApplyAdamStep(p.values[from:to], t.gradient.values[from:], t.firstMoment[from:], t.secondMoment[from:],
			kernel.AdamParameters{Rate: rate, Beta1: beta1, Beta2: beta2, Epsilon: 1e-8, Shrink: 1 - decay})
	}
	updateRange(0, p.tablesOffset, scaleRateFactor*rate, decay)
	updateRange(p.tablesOffset, p.layersOffset, rate, tableDecayFactor*decay)
	updateRange(p.layersOffset, len(p.values), rate, decay)
	if t.updateCount%interval == 0 {
		p.shrinkIncrements(float32(interval * lassoStrength * peakRate * schedule))
		weight := float32(min(1, interval/(averagedFraction*min(total, 4*count))))
		kernel.ScaleVector(t.average.values, 1-weight, t.average.values)
		kernel.Axpy(t.average.values, weight, p.values)
	}
}

// ComputeErrors returns the iterate's mean squared error in each output, or in each class's probability.
func (t *Trainer) ComputeErrors(rows *Rows) []float64 {
	s, squaredErrors, indices := t.pass, make([]float64, rows.targets.Cols), []int32(nil)
	t.average.fillTables(s.tables, t.rows)
	for start := 0; start < rows.CountRows(); start += t.BatchSize {
		indices = listIndices(indices, start, min(start+t.BatchSize, rows.CountRows()))
		s.runForward(t.average, rows, indices, 0, float32(1-t.Dropout))
		s.computeResiduals(rows, indices, t.isClassification, squaredErrors)
	}
	kernel.ScaleVector(squaredErrors, 1/float64(rows.CountRows()), squaredErrors)
	return squaredErrors
}

// BuildNet returns the iterate as a network of the piecewise features, with its weights rounded for a small file.
func (t *Trainer) BuildNet() *network.Net {
	t.average.fillTables(t.pass.tables, t.rows)
	net := t.average.buildNet(t.rows.Layout, t.pass.tables, 1-t.Dropout)
	net.RoundHiddenWeights()
	return net
}

// GetStepsPerNewtonStep implements method.Method.
func (*Trainer) GetStepsPerNewtonStep(*method.Problem) int { return 1 }

// EstimateStepWork implements method.Method. The problem's evaluator does no work.
func (*Trainer) EstimateStepWork(evaluator.Info, network.Shape) float64 { return 0 }

// EstimateMemory implements method.Method.
func (t *Trainer) EstimateMemory(_ evaluator.Info, shape network.Shape, _ int) int64 {
	return int64(6*4*len(t.current.values) + 2*8*shape.CountWeights())
}

// SaveState implements method.Method. A finished run needs none.
func (t *Trainer) SaveState() any {
	if t.updateCount == t.UpdateCount {
		return checkpoint.EmbeddingRecord{UpdateCount: t.updateCount}
	}
	return checkpoint.EmbeddingRecord{
		UpdateCount: t.updateCount, Weights: t.current.values, Average: t.average.values, FirstMoment: t.firstMoment, SecondMoment: t.secondMoment,
	}
}

// LoadState implements method.Method.
func (t *Trainer) LoadState(decode func(record any) error) error {
	var record checkpoint.EmbeddingRecord
	err := decode(&record)
	t.updateCount = record.UpdateCount
	copy(t.current.values, record.Weights)
	copy(t.average.values, record.Average)
	copy(t.firstMoment, record.FirstMoment)
	copy(t.secondMoment, record.SecondMoment)
	return err
}
