// Command kernels serves "bench/run kernels". It times one stage of training on
// random rows, and prints the median seconds.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime/pprof"
	"time"

	"github.com/molf-nn/molf/bench/internal/harness"
	"github.com/molf-nn/molf/internal/checkpoint"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/method"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
)

var (
	job         = flag.String("job", "sweep", "peak, gram, cholesky, sweep or iteration")
	rowCount    = flag.Int("rows", 8192, "rows of data")
	columnCount = flag.Int("columns", 8, "inputs, or the order of the matrix")
	hiddenUnits = flag.Int("hidden", 30, "hidden units")
	outputCount = flag.Int("outputs", 1, "outputs")
	groupCount  = flag.Int("groups", 4, "Adapt-MOLF's groups per unit")
	useFloat32  = flag.Bool("float32", false, "use float32")
	threadCount = flag.Int("threads", 1, "threads")
	minDuration = flag.Duration("time", 100*time.Millisecond, "how long to repeat the job")
	profilePath = flag.String("cpuprofile", "", "write a CPU profile to this file")
)

func main() {
	flag.Parse()
	pool := parallel.NewPool(*threadCount)
	defer pool.Close()
	jobs := map[string]func(*parallel.Pool) func(){
		"peak": preparePeak[float64], "gram": prepareGram[float64], "cholesky": prepareCholesky, "sweep": prepareSweep, "iteration": prepareIteration,
	}
	if *useFloat32 {
		jobs["peak"], jobs["gram"] = preparePeak[float32], prepareGram[float32]
	}
	if jobs[*job] == nil {
		log.Fatalf("-job is %q, expected peak, gram, cholesky, sweep or iteration", *job)
	}
	runJob := jobs[*job](pool)
	if *profilePath != "" {
		harness.ExitOnError(pprof.StartCPUProfile(harness.Must(os.Create(*profilePath))))
		defer pprof.StopCPUProfile()
	}
	runJob() // warm-up
	fmt.Println(harness.ComputeMedian(harness.MeasureSeconds(*minDuration, runJob)))
}

func sampleMatrix[T linalg.Float](rows, columns int) linalg.Matrix[T] {
	m := linalg.New[T](rows, columns)
	for i := range m.Data {
		m.Data[i] = T(rand.NormFloat64())
	}
	return m
}

// preparePeak returns a job of 10⁸ multiply-adds per thread, on tiles that fit in the L1 cache.
func preparePeak[T linalg.Float](pool *parallel.Pool) func() {
	const m, n, k = 24, 64, 50
	var operands [][3]linalg.Matrix[T]
	for range pool.CountThreads() {
		operands = append(operands, [3]linalg.Matrix[T]{sampleMatrix[T](m, n), sampleMatrix[T](m, k), sampleMatrix[T](k, n)})
	}
	return func() {
		pool.RunTasks(len(operands), func(_, task int) {
			c, a, b := operands[task][0], operands[task][1], operands[task][2]
			for range int(1e8) / (m * n * k) {
				kernel.Gemm(m, n, k, c.Data, c.Stride, a.Data, a.Stride, 1, b.Data, b.Stride, 1, false)
			}
		})
	}
}

func prepareGram[T linalg.Float](pool *parallel.Pool) func() {
	c, a := linalg.New[float64](*columnCount, *columnCount), sampleMatrix[T](*columnCount, *rowCount)
	return func() { linalg.AddGramParallel(pool, c, 1, a) }
}

// prepareCholesky returns a job that copies and factors a matrix, as SciPy's dpotrf does.
func prepareCholesky(pool *parallel.Pool) func() {
	n := *columnCount
	a, l := linalg.New[float64](n, n), linalg.New[float64](n, n)
	linalg.AddGram(a, 1, sampleMatrix[float64](n, n+10))
	return func() {
		copy(l.Data, a.Data)
		linalg.FactorCholesky(pool, l, 0)
	}
}

func buildEvaluator(pool *parallel.Pool) (*evaluator.CPU, *network.Net) {
	shape := network.Shape{Inputs: *columnCount, Hidden: []int{*hiddenUnits}, Outputs: *outputCount, Activation: network.Tanh}
	fixture := evaluatortest.New(evaluatortest.Kind{Shape: shape, RowCount: *rowCount}, 1)
	kernel.ScaleVector(fixture.Net.Weights, 0.5, fixture.Net.Weights)
	return &evaluator.CPU{Rows: harness.Must(fixture.LoadRows(1 << 40)), Pool: pool}, fixture.Net
}

// prepareSweep returns a job that computes the full Gauss-Newton matrix of the input weights from the rows.
func prepareSweep(pool *parallel.Pool) func() {
	cpu, net := buildEvaluator(pool)
	var sums evaluator.Sums
	return func() {
		cpu.ComputeSums(&sums, &evaluator.Request{Net: net, Float32: *useFloat32, Hessian: true, Float32Curvature: *useFloat32})
	}
}

// prepareIteration returns a job that runs the second Adapt-MOLF iteration, always from the same state.
func prepareIteration(pool *parallel.Pool) func() {
	cpu, net := buildEvaluator(pool)
	problem := method.NewProblem(cpu, cpu.Pool, 1<<40)
	problem.Net = net
	optimizer := method.NewTwoStage(method.Adaptive)
	optimizer.TakeStep(problem)
	state, record := problem.State, optimizer.SaveState().(checkpoint.TwoStageRecord)
	record.Iteration, record.Groups = 1, *groupCount
	return func() {
		problem.State = state
		harness.ExitOnError(optimizer.LoadState(func(dst any) error { *dst.(*checkpoint.TwoStageRecord) = record; return nil }))
		if optimizer.TakeStep(problem); problem.Error >= state.Error {
			log.Fatalf("the error after the iteration is %g, expected less than %g", problem.Error, state.Error)
		}
	}
}
