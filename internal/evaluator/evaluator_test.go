package evaluator_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
)

func computeSums(t evaluatortest.Reporter, problem *evaluatortest.Problem, memoryLimit int64, threadCount int, request evaluator.Request) *evaluator.Sums {
	t.Helper()
	rows, err := problem.LoadRows(memoryLimit)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	cpu, sums := &evaluator.CPU{Rows: rows, Pool: parallel.NewPool(threadCount)}, new(evaluator.Sums)
	defer cpu.Pool.Close()
	request.Net = problem.Net
	cpu.ComputeSums(sums, &request)
	cpu.ComputeSums(sums, &request) // reused buffers must not affect the result
	if cpu.Err() != nil {
		t.Fatal(cpu.Err())
	}
	return sums
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	evaluatortest.RunEachKind(t, func(t *testing.T, p *evaluatortest.Problem) {
		expected := p.ComputeGradient(p.Net)
		for useFloat32, tolerance := range map[bool]float64{false: 1e-7, true: 1e-4} {
			sums := computeSums(t, p, 1<<20, 2, evaluator.Request{Gradient: true, Float32: useFloat32})
			evaluatortest.AssertNear(t, "E", sums.Error, p.ComputeError(p.Net), tolerance)
			for i, g := range expected {
				evaluatortest.AssertNear(t, "G", sums.Gradient[i], g, tolerance)
			}
		}
	})
}

func TestCurvatureMatchesFiniteDifferenceJacobian(t *testing.T) {
	evaluatortest.RunEachKind(t, func(t *testing.T, p *evaluatortest.Problem) {
		expected, direction := p.ComputeHessian(p.Net), p.Net.Weights
		for level, tolerance := range []float64{1e-7, 1e-4, 1e-4} {
			curvature := evaluator.Curvature{Hessian: true, Diagonal: true, Float32Curvature: level > 0}
			sums := computeSums(t, p, 1<<20, 2, evaluator.Request{CurvatureDirection: direction, Float32: level > 1, Curvature: curvature})
			v := mat.NewVecDense(len(direction), direction)
			evaluatortest.AssertNear(t, "dᵀHd", sums.DirectionalCurvature, mat.Inner(v, expected, v), tolerance)
			for i := range sums.Hessian.Rows {
				evaluatortest.AssertNear(t, "diagonal", sums.Diagonal[i], expected.At(i, i), tolerance)
				for j := range i + 1 {
					evaluatortest.AssertNear(t, "H", sums.Hessian.GetElement(i, j), expected.At(i, j), tolerance)
				}
			}
		}
	})
}

// This layer needs several strips of both unit pairs and input pairs.
func TestHessianSpanningSeveralStripsMatchesReference(t *testing.T) {
	p := evaluatortest.New(evaluatortest.Kind{Inputs: 32, Hidden: []int{15}, Outputs: 1, Activation: network.Tanh, RowCount: 9}, 2)
	expected := p.ComputeHessian(p.Net)
	h := computeSums(t, p, 1<<20, 1, evaluator.Request{Hessian: true}).Hessian
	for i := range h.Rows {
		for j := range i + 1 {
			evaluatortest.AssertNear(t, "H", h.GetElement(i, j), expected.At(i, j), 1e-7)
		}
	}
}

func TestLinearizationPenaltyMatchesClosedForm(t *testing.T) {
	// net = 0.5 + 2·0.25 = 1, and the unit's output weights are 3 and −4.
	shape := network.Shape{Inputs: 1, Hidden: []int{1}, Outputs: 2, Activation: network.Logistic}
	p := &evaluatortest.Problem{
		Net: &network.Net{Shape: shape, Weights: []float64{0.5, 2, 0, 0, 3, 0, 0, -4}},
		X:   [][]float64{{0.25}}, T: [][]float64{{1, 1}}, Weights: []float64{5},
	}
	o := 1 / (1 + math.Exp(-1))
	coefficient := 7 * math.Abs(o*(1-o)*(1-2*o))
	b := linalg.New[float64](2, 2)
	computeSums(t, p, 1<<20, 1, evaluator.Request{LinearizationPenalty: true}).LinearizationPenalty.AddTo(b, 1)
	evaluatortest.AssertNear(t, "B[0,0]", b.GetElement(0, 0), coefficient, 1e-12)
	evaluatortest.AssertNear(t, "B[1,0]", b.GetElement(1, 0), coefficient/4, 1e-12)
	evaluatortest.AssertNear(t, "B[1,1]", b.GetElement(1, 1), coefficient/16, 1e-12)
}

// With one hidden layer, the exact Hessian is the Gauss-Newton matrix plus ResidualHessian.
func TestGaussNewtonPlusResidualHessianMatchesSecondDifference(t *testing.T) {
	for _, name := range []string{"one output", "coupled", "weighted", "missing targets", "classes"} {
		p := evaluatortest.New(evaluatortest.ListKinds()[name], 2)
		direction := make([]float64, p.Net.CountWeights())
		for i := range p.Net.CountHiddenWeights() {
			direction[i] = math.Sin(float64(3 * i))
		}
		computeErrorAt := func(length float64) float64 {
			net := p.Net.Clone()
			floats.AddScaled(net.Weights, length, direction)
			return p.ComputeError(net)
		}
		const h = 1e-4
		sums := computeSums(t, p, 1<<20, 2, evaluator.Request{ResidualHessian: true})
		gaussNewton := computeSums(t, p, 1<<20, 2, evaluator.Request{CurvatureDirection: direction}).DirectionalCurvature
		residualTerm := sums.ResidualHessian.ComputeQuadraticForm(direction)
		evaluatortest.AssertNear(t, name, gaussNewton+residualTerm, (computeErrorAt(h)-2*computeErrorAt(0)+computeErrorAt(-h))/(2*h*h), 1e-5)
		if upperBound := sums.AbsResidualHessian.ComputeQuadraticForm(direction); upperBound < math.Abs(residualTerm) {
			t.Errorf("%s: AbsResidualHessian gives %g, expected at least |%g|", name, upperBound, residualTerm)
		}
	}
}

func TestSumsDoNotDependOnThreadsOrSpilling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := evaluatortest.ListKinds()["coupled"]
		kind.RowCount = rapid.IntRange(1, 3000).Draw(t, "rows")
		p := evaluatortest.New(kind, 3)
		request := evaluator.Request{Gradient: true, Hessian: true, Float32Curvature: true}
		expected := computeSums(t, p, 1<<30, 1, request)
		actual := computeSums(t, p, rapid.Int64Range(0, 1<<17).Draw(t, "memory"), rapid.IntRange(1, 8).Draw(t, "threads"), request)
		if actual.Error != expected.Error || !slices.Equal(actual.Gradient, expected.Gradient) || !slices.Equal(actual.Hessian.Data, expected.Hessian.Data) {
			t.Fatal("the sums differ from those on one thread with all rows in memory")
		}
	})
}

func TestLargeHessianDoesNotDependOnThreads(t *testing.T) {
	for _, hidden := range [][]int{{60}, {22, 19}} {
		shape := network.Shape{Inputs: 13, Hidden: hidden, Outputs: 2, Activation: network.Tanh}
		p := evaluatortest.New(evaluatortest.Kind{Shape: shape, RowCount: 300, IsWeighted: true}, 3)
		basis := linalg.New[float64](shape.GetBasisSize(), shape.GetBasisSize())
		for i := range basis.Rows {
			basis.SetElement(i, i/2, 1)
		}
		request := evaluator.Request{Gradient: true, Hessian: true, Diagonal: true, ResidualHessian: true, Bases: []linalg.Dense{basis}, Float32Curvature: true}
		expected := computeSums(t, p, 1<<30, 1, request)
		for _, threadCount := range []int{2, 7} {
			actual := computeSums(t, p, 1<<30, threadCount, request)
			if !slices.Equal(actual.GetBuffer(), expected.GetBuffer()) || !slices.Equal(actual.Hessian.Data, expected.Hessian.Data) {
				t.Errorf("hidden %v: the sums on %d threads differ from those on one", hidden, threadCount)
			}
		}
	}
}

func TestDuplicateRowsEqualOneWeightedRow(t *testing.T) {
	p := evaluatortest.New(evaluatortest.ListKinds()["coupled"], 4)
	b := evaluator.NewBuilder(p.Net.Inputs, p.Net.Outputs, false, 1<<20, nil, 0)
	for i := range slices.Backward(p.X) {
		for range 1 + i%3 {
			b.AddBatch(p.BuildBatch(i, i+1))
		}
		p.Weights[i] = float64(1 + i%3)
	}
	rows, err := b.BuildRows()
	if err != nil || rows.RowCount != len(p.X) {
		t.Fatal(rows.RowCount, err)
	}
	var actual evaluator.Sums
	(&evaluator.CPU{Rows: rows}).ComputeSums(&actual, &evaluator.Request{Net: p.Net, Gradient: true})
	if expected := computeSums(t, p, 1<<20, 1, evaluator.Request{Gradient: true}); !slices.Equal(actual.Gradient, expected.Gradient) {
		t.Fatal("repeated rows in reverse order differ from weighted rows")
	}
}

func TestMinibatchOfAllSegmentsCoversAllRows(t *testing.T) {
	p := evaluatortest.New(evaluatortest.ListKinds()["weighted"], 5)
	rows, _ := p.LoadRows(0)
	defer rows.Close()
	var batch []int32
	for i := range rows.SegmentCount {
		batch = append(batch, int32(rows.SegmentCount-1-i))
	}
	evaluatortest.AssertNear(t, "E", computeSums(t, p, 0, 2, evaluator.Request{Minibatch: batch}).Error, p.ComputeError(p.Net), 1e-12)
}

func TestSpanSelectsRowsByKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := evaluatortest.ListKinds()["weighted"]
		kind.RowCount = rapid.IntRange(300, 2000).Draw(t, "rows")
		p := evaluatortest.New(kind, 5)
		span := evaluator.Span{Start: rapid.Float64Range(0, 0.999).Draw(t, "start"), Fraction: rapid.Float64Range(0.1, 0.9).Draw(t, "fraction")}
		sample := &evaluatortest.Problem{}
		for row, key := range p.BuildBatch(0, kind.RowCount).Keys {
			if math.Mod(float64(key)/(1<<64)-span.Start+1, 1) < span.Fraction {
				sample.X, sample.T = append(sample.X, p.X[row]), append(sample.T, p.T[row])
				sample.Weights = append(sample.Weights, p.Weights[row])
			}
		}
		actual := computeSums(t, p, rapid.Int64Range(0, 1<<17).Draw(t, "memory"), 2, evaluator.Request{Span: span})
		evaluatortest.AssertNear(t, "E", actual.Error, sample.ComputeError(p.Net), 1e-12)
	})
}

func TestEnsembleOutputsAreAveraged(t *testing.T) {
	for name, kind := range evaluatortest.ListKinds() {
		p := evaluatortest.New(kind, 6)
		member, mean := p.Net.Clone(), p.Net.Clone()
		for i := p.Net.CountHiddenWeights(); i < p.Net.CountWeights(); i += 2 {
			member.Weights[i]++
			mean.Weights[i] += 0.5
		}
		sums := computeSums(t, p, 1<<20, 2, evaluator.Request{EnsembleMembers: []*network.Net{member}})
		evaluatortest.AssertNear(t, name, sums.Error, p.ComputeError(mean), 1e-12)
	}
}

func TestAllocationsDoNotGrowWithRows(t *testing.T) {
	countAllocations := func(rowCount int) float64 {
		kind := evaluatortest.ListKinds()["coupled"]
		kind.RowCount = rowCount
		p := evaluatortest.New(kind, 7)
		rows, _ := p.LoadRows(1 << 30)
		cpu, sums := &evaluator.CPU{Rows: rows}, new(evaluator.Sums)
		request := &evaluator.Request{Net: p.Net, Gradient: true, NormalEquations: true, Hessian: true}
		return testing.AllocsPerRun(3, func() { cpu.ComputeSums(sums, request) })
	}
	if smallCount, largeCount := countAllocations(1000), countAllocations(20000); largeCount > smallCount+4 {
		t.Fatalf("%v allocations for 20000 rows, expected at most 4 more than the %v for 1000 rows", largeCount, smallCount)
	}
}
