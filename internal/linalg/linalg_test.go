package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/molf-nn/molf/internal/kernel/kerneltest"
	"github.com/molf-nn/molf/internal/parallel"
)

func newRandomMatrix[T Float](rows, cols int) Matrix[T] {
	r, m := rand.New(rand.NewPCG(uint64(rows), uint64(cols))), New[T](rows, cols)
	for i := range rows {
		for j := range cols {
			m.SetElement(i, j, T(2*r.Float64()-1))
		}
	}
	return m
}

func cloneMatrix(m Dense) Dense {
	m.Data = slices.Clone(m.Data)
	return m
}

func convertToGonum[T Float](m Matrix[T]) *mat.Dense {
	d := mat.NewDense(m.Rows, m.Cols, nil)
	d.Apply(func(i, j int, _ float64) float64 { return float64(m.GetElement(i, j)) }, d)
	return d
}

func extractLower(m mat.Matrix) *mat.Dense {
	var d mat.Dense
	d.Apply(func(i, j int, v float64) float64 {
		if j > i {
			return 0
		}
		return v
	}, m)
	return &d
}

func multiplyGonum(a, b mat.Matrix) *mat.Dense {
	var d mat.Dense
	d.Mul(a, b)
	return &d
}

func assertMatrixNear(t interface{ Fatalf(string, ...any) }, name string, actual, expected mat.Matrix, tolerance float64) {
	if !mat.EqualApprox(actual, expected, tolerance) {
		rows, cols := expected.Dims()
		t.Fatalf("%s differs from the expected %d×%d matrix", name, rows, cols)
	}
}

func newTestPool(tb testing.TB, size int) *parallel.Pool {
	pool := parallel.NewPool(size)
	tb.Cleanup(pool.Close)
	return pool
}

// newPositiveDefinite returns a well-conditioned matrix, with NaN above the diagonal.
func newPositiveDefinite(n int) Dense {
	a := New[float64](n, n)
	AddGram(a, 1, newRandomMatrix[float64](n, 40))
	for i := range n {
		a.GetRow(i)[i] += 5
		for j := i + 1; j < n; j++ {
			a.SetElement(i, j, math.NaN())
		}
	}
	return a
}

func TestProductsMatchGonum(t *testing.T) {
	kerneltest.RunEachInstructionSet(t, func(t *testing.T) {
		// The larger sizes cross each boundary between blocks.
		for _, s := range [][3]int{{1, 1, 1}, {7, 5, 3}, {31, 33, 17}, {270, 9, 20}, {13, 20, 300}, {90, 75, 1030}} {
			testProducts[float32](t, s[0], s[1], s[2], 1e-3)
			testProducts[float64](t, s[0], s[1], s[2], 1e-12)
		}
	})
}

func testProducts[T Float](t *testing.T, m, n, k int, tolerance float64) {
	a, b, c := newRandomMatrix[T](m, k), newRandomMatrix[T](k, n), newRandomMatrix[T](m, n)
	expected := multiplyGonum(convertToGonum(a), convertToGonum(b))
	MultiplyMatrices(c, a, b)
	assertMatrixNear(t, "MultiplyMatrices", convertToGonum(c), expected, tolerance)
	AddMatrixProduct(c, -3, a, b)
	expected.Scale(-2, expected)
	assertMatrixNear(t, "AddMatrixProduct", convertToGonum(c), expected, 4*tolerance)
	transposed := newRandomMatrix[T](k, m)
	MultiplyTransposed(c, transposed, b)
	assertMatrixNear(t, "MultiplyTransposed", convertToGonum(c), multiplyGonum(convertToGonum(transposed).T(), convertToGonum(b)), tolerance)

	other, sums, gram := newRandomMatrix[T](n, k), New[float64](m, n), New[float64](m, m)
	for _, alpha := range []float64{0.25, 0.75} {
		AddDots(sums, alpha, a, other)
		AddGram(gram, alpha, a)
	}
	assertMatrixNear(t, "AddDots", convertToGonum(sums), multiplyGonum(convertToGonum(a), convertToGonum(other).T()), tolerance)
	assertMatrixNear(t, "AddGram", extractLower(convertToGonum(gram)), extractLower(multiplyGonum(convertToGonum(a), convertToGonum(a).T())), tolerance)
}

func TestEmptyMatricesAreAccepted(t *testing.T) {
	for _, s := range [][3]int{{0, 3, 3}, {3, 0, 3}, {3, 3, 0}} {
		m, n, k := s[0], s[1], s[2]
		c := newRandomMatrix[float64](m, n)
		MultiplyMatrices(c, newRandomMatrix[float64](m, k), newRandomMatrix[float64](k, n))
		AddDots(c, 1, newRandomMatrix[float64](m, k), newRandomMatrix[float64](n, k))
		if slices.ContainsFunc(c.Data, func(v float64) bool { return v != 0 }) {
			t.Errorf("a product of sizes %v is not zero", s)
		}
	}
	if FactorCholesky(nil, Dense{}, 0) != 0 {
		t.Error("FactorCholesky dropped a column of an empty matrix, expected none")
	}
}

func TestCholeskyAndSolvesMatchGonum(t *testing.T) {
	kerneltest.RunEachInstructionSet(t, func(t *testing.T) {
		for _, n := range []int{1, 2, 7, 8, 9, 16, 23, 25, 61, 203} {
			l := newPositiveDefinite(n)
			var reference mat.Cholesky
			reference.Factorize(mat.NewSymDense(n, mat.DenseCopyOf(convertToGonum(l).T()).RawMatrix().Data))
			if dropped := FactorCholesky(nil, l, 1e-12); dropped != 0 || n > 1 && !math.IsNaN(l.GetElement(n-2, n-1)) {
				t.Fatalf("n = %d: dropped %d, or wrote above the diagonal", n, dropped)
			}
			expected := reference.RawU().T()
			assertMatrixNear(t, "FactorCholesky", extractLower(convertToGonum(l)), expected, 1e-12)

			b := newRandomMatrix[float64](29, n)
			x := cloneMatrix(b)
			SolveLowerRows(nil, l, x)
			assertMatrixNear(t, "SolveLowerRows", multiplyGonum(convertToGonum(x), expected.T()), convertToGonum(b), 1e-12)
			x = cloneMatrix(b)
			for i := range x.Rows {
				SolveLower(l, x.GetRow(i))
				SolveUpper(l, x.GetRow(i))
			}
			assertMatrixNear(t, "SolveLower and SolveUpper", multiplyGonum(multiplyGonum(convertToGonum(x), expected), expected.T()), convertToGonum(b), 1e-11)
			inverse := newRandomMatrix[float64](n, n)
			InvertLower(nil, inverse, l)
			assertMatrixNear(t, "InvertLower", multiplyGonum(convertToGonum(inverse), expected), mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)), 1e-12)
		}
	})
}

// A column that is zero, NaN or a sum of earlier ones gets weight zero, and the
// others get the least-squares weights that they would have without it.
func TestDependentColumnsAreDropped(t *testing.T) {
	kerneltest.RunEachInstructionSet(t, func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			n := rapid.IntRange(1, 35).Draw(t, "n")
			features, kept := newRandomMatrix[float64](n, 60), []int{0}
			for i := 1; i < n; i++ {
				switch rapid.IntRange(0, 9).Draw(t, "kind") {
				case 7:
					clear(features.GetRow(i))
				case 8:
					features.SetElement(i, 3, math.NaN())
				case 9:
					CombineRows(features.GetRow(i), []float64{2, 0.3}, []int32{0, int32(kept[len(kept)-1])}, features)
				default:
					kept = append(kept, i)
				}
			}
			target, l, x := newRandomMatrix[float64](1, 60), New[float64](n, n), New[float64](1, n)
			AddGram(l, 1, features)
			AddDots(x, 1, target, features)
			if dropped := FactorCholesky(nil, l, 1e-12); dropped != n-len(kept) {
				t.Fatalf("dropped %d columns, expected %d", dropped, n-len(kept))
			}
			rows := cloneMatrix(x)
			SolveLowerRows(nil, l, rows)
			SolveLower(l, x.GetRow(0))
			assertMatrixNear(t, "SolveLowerRows", convertToGonum(rows), convertToGonum(x), 1e-10)
			SolveUpper(l, x.GetRow(0))

			independent, expected := mat.NewDense(60, len(kept), nil), mat.NewDense(1, n, nil)
			for j, i := range kept {
				independent.SetCol(j, features.GetRow(i))
			}
			var weights mat.Dense
			if err := weights.Solve(independent, convertToGonum(target).T()); err != nil {
				t.Fatal(err)
			}
			for j, i := range kept {
				expected.Set(0, i, weights.At(j, 0))
			}
			assertMatrixNear(t, "the solution", convertToGonum(x), expected, 1e-10)
		})
	})
}

func TestResultsDoNotDependOnThreadCount(t *testing.T) {
	const n = 331
	computeResults := func(pool *parallel.Pool) (all []float64) {
		l, b, inverse, gram := newPositiveDefinite(n), newRandomMatrix[float64](100, n), New[float64](n, n), New[float64](n, n)
		FactorCholesky(pool, l, 1e-12)
		SolveLowerRows(pool, l, b)
		InvertLower(pool, inverse, l)
		AddGramParallel(pool, gram, 1, newRandomMatrix[float32](n, 500))
		return slices.Concat(extractLower(convertToGonum(l)).RawMatrix().Data, b.Data, inverse.Data, extractLower(convertToGonum(gram)).RawMatrix().Data)
	}
	kerneltest.RunEachInstructionSet(t, func(t *testing.T) {
		expected := computeResults(nil)
		for _, size := range []int{2, 3, 8} {
			if !slices.Equal(computeResults(newTestPool(t, size)), expected) {
				t.Errorf("results on %d threads differ from those on one thread", size)
			}
		}
	})
}

func runFlopsBenchmark(b *testing.B, name string, multiplies int, f func()) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			f()
		}
		b.ReportMetric(2*float64(multiplies)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOPS")
	})
}

func BenchmarkProducts(b *testing.B) {
	kerneltest.RunEachInstructionSet(b, func(b *testing.B) {
		b.Run("float32", benchmarkProducts[float32])
		b.Run("float64", benchmarkProducts[float64])
	})
}

func benchmarkProducts[T Float](b *testing.B) {
	for _, s := range [][3]int{{30, 9, 256}, {128, 128, 32}, {512, 512, 256}} {
		units, fanIn, rows := s[0], s[1], s[2]
		w, x, y := NewView(units, fanIn, newRandomMatrix[T](1, units*fanIn).Data), newRandomMatrix[T](fanIn, rows), newRandomMatrix[T](units, rows)
		back, gradient := New[T](fanIn, rows), New[float64](units, fanIn)
		runFlopsBenchmark(b, fmt.Sprint("MultiplyMatrices", s), units*fanIn*rows, func() { MultiplyMatrices(y, w, x) })
		runFlopsBenchmark(b, fmt.Sprint("MultiplyTransposed", s), units*fanIn*rows, func() { MultiplyTransposed(back, w, y) })
		runFlopsBenchmark(b, fmt.Sprint("AddDots", s), units*fanIn*rows, func() { AddDots(gradient, 1, y, x) })
	}
	for _, s := range [][3]int{{96, 15, 256}, {96, 45, 128}, {96, 45, 256}, {96, 231, 256}} {
		c, left, right := New[float64](s[0], s[1]), newRandomMatrix[T](s[0], s[2]), newRandomMatrix[T](s[1], s[2])
		runFlopsBenchmark(b, fmt.Sprint("AddDots", s), s[0]*s[1]*s[2], func() { AddDots(c, 1, left, right) })
	}
	for _, n := range []int{40, 150, 500, 2000} {
		c, a := New[float64](n, n), newRandomMatrix[T](n, 256)
		runFlopsBenchmark(b, fmt.Sprint("AddGram", n), n*(n+1)/2*256, func() { AddGram(c, 1, a) })
	}
}

func BenchmarkFactor(b *testing.B) {
	for _, n := range []int{40, 150, 300, 700, 2000} {
		a, l, rows, x := newPositiveDefinite(n), New[float64](n, n), newRandomMatrix[float64](300, n), New[float64](300, n)
		for _, pool := range []*parallel.Pool{nil, newTestPool(b, 2)} {
			name := fmt.Sprintf("%d/threads=%d", n, pool.CountThreads())
			runFlopsBenchmark(b, "Cholesky/"+name, n*n*n/6, func() {
				for i := range n {
					copy(l.GetRow(i), a.GetRow(i)[:i+1])
				}
				FactorCholesky(pool, l, 1e-12)
			})
			runFlopsBenchmark(b, "SolveLowerRows/"+name, n*n/2*x.Rows, func() {
				copy(x.Data, rows.Data)
				SolveLowerRows(pool, l, x)
			})
		}
		runFlopsBenchmark(b, fmt.Sprint("Solve/", n), n*n, func() {
			copy(x.GetRow(0), rows.GetRow(0))
			SolveLower(l, x.GetRow(0))
			SolveUpper(l, x.GetRow(0))
		})
	}
}
