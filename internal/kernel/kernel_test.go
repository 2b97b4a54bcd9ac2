package kernel_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/kernel/kerneltest"
)

// testLengths bracket the vector and unrolled-loop sizes of every instruction set.
var testLengths = []int{0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 100, 120, 129, 256}

func getEpsilon[T kernel.Float]() float64 {
	if _, single := any(T(0)).(float32); single {
		return 0x1p-23
	}
	return 0x1p-52
}

// arena allocates random slices at arbitrary alignments. They are padded with NaN, which propagates from an
// out-of-bounds read and is overwritten by an out-of-bounds write.
type arena[T kernel.Float] struct {
	random  *rand.Rand
	buffers [][]T
}

const paddingLength = 70

func (a *arena[T]) newMatrix(rows, cols, stride int) []T {
	size, offset := max((rows-1)*stride+cols, 0), paddingLength+a.random.IntN(16)
	buffer := slices.Repeat([]T{T(math.NaN())}, offset+size+paddingLength)
	a.buffers = append(a.buffers, buffer)
	m := buffer[offset : offset+size : offset+size]
	for i := range rows {
		for j := range cols {
			m[i*stride+j] = T(2*a.random.Float64() - 1)
		}
	}
	return m
}

func (a *arena[T]) newVector(n int) []T { return a.newMatrix(1, n, 0) }

// assertMatchesPortable runs f on the active instruction set and on the portable one, with the same inputs,
// and requires all their memory to agree within the rounding error of termCount operations.
func assertMatchesPortable[T kernel.Float](t *testing.T, name string, termCount int, f func(*arena[T], *arena[float64])) {
	t.Helper()
	run := func() (values []float64) {
		a, d := &arena[T]{random: rand.New(rand.NewPCG(1, 2))}, &arena[float64]{random: rand.New(rand.NewPCG(3, 4))}
		f(a, d)
		for _, v := range slices.Concat(a.buffers...) {
			values = append(values, float64(v))
		}
		return append(values, slices.Concat(d.buffers...)...)
	}
	actual := run()
	sets := kernel.ListInstructionSets()
	defer kernel.UseInstructionSet(sets[len(sets)-1])()
	for i, expected := range run() {
		tolerance := 4 * float64(termCount) * getEpsilon[T]() * max(1, math.Abs(expected))
		if math.IsNaN(actual[i]) != math.IsNaN(expected) || math.Abs(actual[i]-expected) > tolerance {
			t.Fatalf("%s, %T: value %d is %v, expected %v", name, T(0), i, actual[i], expected)
		}
	}
}

func runBothPrecisions(t *testing.T, single, double func(*testing.T)) {
	kerneltest.RunEachInstructionSet(t, func(t *testing.T) {
		single(t)
		double(t)
	})
}

func TestElementwiseKernelsMatchPortable(t *testing.T) {
	runBothPrecisions(t, testElementwise[float32], testElementwise[float64])
}

func testElementwise[T kernel.Float](t *testing.T) {
	functions := map[string]func(dst, x []T){
		"Tanh": kernel.ApplyTanh[T], "Logistic": kernel.ApplyLogistic[T], "Exp": kernel.ApplyExp[T],
		"ReLU": kernel.ApplyReLU[T], "Positive": kernel.MarkPositive[T], "Convert": kernel.ConvertPrecision[T, T],
		"Quadratic":        func(dst, x []T) { kernel.ApplyQuadratic(dst, x, 0.5, -2, 3) },
		"MultiplyElements": func(dst, x []T) { kernel.MultiplyElements(dst, dst, x) },
		"Axpy":             func(dst, x []T) { kernel.Axpy(dst, 0.7, x) },
		"Scale":            func(dst, x []T) { kernel.ScaleVector(dst, 0.7, x) },
	}
	for _, n := range testLengths {
		for name, f := range functions {
			assertMatchesPortable(t, fmt.Sprint(name, n), 1, func(a *arena[T], _ *arena[float64]) {
				f(a.newVector(n), a.newVector(n+1))
				same := a.newVector(n)
				f(same, same)
			})
		}
		assertMatchesPortable(t, fmt.Sprint("Convert", n), 0, func(a *arena[T], d *arena[float64]) {
			kernel.ConvertPrecision(a.newVector(n), d.newVector(n))
			kernel.ConvertPrecision(d.newVector(n), a.newVector(n))
		})
		assertMatchesPortable(t, fmt.Sprint("Dot", n), n, func(_ *arena[float64], d *arena[float64]) {
			a := arena[T]{random: d.random}
			d.newVector(1)[0] = kernel.Dot(a.newVector(n), a.newVector(n))
		})
		assertMatchesPortable(t, fmt.Sprint("AdamStep", n), 4, func(a *arena[T], _ *arena[float64]) {
			v := a.newVector(n)
			kernel.ApplyQuadratic(v, v, 0.1, 0, 1)
			p := kernel.AdamParameters{Rate: 0.1, Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-3, Shrink: 0.95}
			kernel.ApplyAdamStep(a.newVector(n), a.newVector(n), a.newVector(n), v, p)
		})
		for _, rows := range []int{0, 1, 5} {
			assertMatchesPortable(t, fmt.Sprint("MultiplyRows and CombineRows", n, rows), 5, func(a *arena[T], d *arena[float64]) {
				for _, add := range []bool{false, true} {
					kernel.MultiplyRows(a.newMatrix(rows, n, n+1), n+1, a.newVector(n), a.newMatrix(rows, n, n+3), n+3, rows, add)
				}
				kernel.CombineRows(a.newVector(n), a.newVector(rows), []int32{3, 0, 6, 3, 1}[:rows], a.newMatrix(7, n, n+2), n+2)
				singles := arena[float32]{random: d.random}
				kernel.CombineFloat32Rows(d.newVector(n), d.newVector(rows), []int32{3, 0, 6, 3, 1}[:rows], singles.newMatrix(7, n, n+2), n+2)
			})
		}
	}
}

func TestStandardiseValuesDetectsOutOfRange(t *testing.T) {
	kerneltest.RunEachInstructionSet(t, func(t *testing.T) {
		for _, n := range testLengths {
			assertMatchesPortable(t, fmt.Sprint("Standardise", n), 0, func(a, _ *arena[float64]) {
				x, z := a.newVector(n), a.newVector(n)
				for i, original := range x {
					for _, x[i] = range []float64{1.01, -1.01, math.NaN(), math.Inf(1)} {
						if kernel.StandardiseValues(z, x, 0.5, 2, -3, 1) {
							t.Fatalf("%v at %d of %d is reported as in range, expected out of range", x[i], i, n)
						}
					}
					x[i] = original
				}
				if !kernel.StandardiseValues(z, x, 0.5, 2, -3, 1) {
					t.Fatalf("%d values are reported as out of range, expected in range", n)
				}
			})
		}
	})
}

func TestTileKernelsMatchPortable(t *testing.T) {
	runBothPrecisions(t, testTiles[float32], testTiles[float64])
}

func testTiles[T kernel.Float](t *testing.T) {
	for _, m := range []int{0, 1, 2, 3, 6, 17} {
		for _, long := range testLengths {
			for _, short := range []int{0, 1, 4, 6, 11} {
				name := fmt.Sprint(m, long, short)
				assertMatchesPortable(t, "Gemm "+name, short+1, func(a *arena[T], _ *arena[float64]) {
					n, k := long, short
					b := a.newMatrix(k, n, n+3)
					kernel.Gemm(m, n, k, a.newMatrix(m, n, n+1), n+1, a.newMatrix(m, k, k+2), k+2, 1, b, n+3, 1, false)
					kernel.Gemm(m, n, k, a.newMatrix(m, n, n+1), n+1, a.newMatrix(k, m, m+2), 1, m+2, b, n+3, -0.7, true)
				})
				assertMatchesPortable(t, "AddDots "+name, long+1, func(a *arena[T], d *arena[float64]) {
					n, k := short, long
					kernel.AddDots(m, n, k, d.newMatrix(m, n, n+1), n+1, a.newMatrix(m, k, k+2), k+2, a.newMatrix(n, k, k+3), k+3, -0.7)
				})
			}
		}
	}
}

func TestAddDotsIsPositionIndependent(t *testing.T) {
	runBothPrecisions(t, testAddDotsIsPositionIndependent[float32], testAddDotsIsPositionIndependent[float64])
}

func testAddDotsIsPositionIndependent[T kernel.Float](t *testing.T) {
	const m, n, k = 11, 7, 101
	source := arena[T]{random: rand.New(rand.NewPCG(1, 2))}
	a, b, whole := source.newVector(m*k), source.newVector(n*k), make([]float64, m*n)
	kernel.AddDots(m, n, k, whole, n, a, k, b, k, 0.3)
	for i, expected := range whole {
		alone := []float64{0}
		if kernel.AddDots(1, 1, k, alone, 1, a[i/n*k:], k, b[i%n*k:], k, 0.3); alone[0] != expected {
			t.Fatalf("%T: element %d is %v alone and %v in a tile", T(0), i, alone[0], expected)
		}
	}
}

func TestSubstituteRowsMatchesPortable(t *testing.T) {
	kerneltest.RunEachInstructionSet(t, func(t *testing.T) {
		for n := 1; n <= kernel.PanelSize; n++ {
			for rows := range 10 {
				assertMatchesPortable(t, fmt.Sprint(n, rows), 16, func(_, d *arena[float64]) {
					l := d.newMatrix(n, n, 9)
					for i := range n {
						l[i*10] += 3
					}
					l[rows%n*10] = 0 // a dropped column
					var triangle kernel.Triangle
					triangle.LoadFactor(l, 9, n)
					triangle.SubstituteRows(d.newMatrix(rows, kernel.PanelSize, 11), 11, rows)
				})
			}
		}
	})
}

func TestActivationsAreAccurate(t *testing.T) {
	runBothPrecisions(t, testAccuracy[float32], testAccuracy[float64])
}

func testAccuracy[T kernel.Float](t *testing.T) {
	x := []T{0, T(math.NaN()), T(math.Inf(1)), T(math.Inf(-1)), 88.7, 88.8, -103, 709, 710, -745, -746, 1e30, -1e30}
	for v := 1e-30; v < 700; v *= 1.003 {
		x = append(x, T(v), T(-v))
	}
	smallest := math.SmallestNonzeroFloat64 / getEpsilon[T]() * 4 // results below it are subnormal, or nearly so
	if getEpsilon[T]() > 1e-10 {
		smallest = math.SmallestNonzeroFloat32 / getEpsilon[T]() * 4
	}
	for _, f := range []struct {
		name      string
		kernel    func(dst, src []T)
		reference func(float64) float64
	}{
		{"tanh", kernel.ApplyTanh[T], math.Tanh},
		{"exp", kernel.ApplyExp[T], math.Exp},
		{"logistic", kernel.ApplyLogistic[T], func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }},
		{"ReLU", kernel.ApplyReLU[T], func(x float64) float64 { return max(x, 0) }},
	} {
		y, maxError := make([]T, len(x)), 0.0
		f.kernel(y, x)
		for i := range x {
			actual, expected := float64(y[i]), float64(T(f.reference(float64(x[i]))))
			if actual == expected || math.IsNaN(actual) && math.IsNaN(expected) || math.Abs(actual-expected) < smallest {
				continue
			}
			relativeError := math.Abs(actual-expected) / math.Abs(expected) / getEpsilon[T]()
			if maxError = max(maxError, relativeError); !(relativeError <= 3) {
				t.Fatalf("%T: %s(%v) = %v, expected %v", T(0), f.name, x[i], actual, expected)
			}
		}
		t.Logf("%T: %s is within %.1f epsilon", T(0), f.name, maxError)
	}
}

func TestShortSlicesPanic(t *testing.T) {
	kerneltest.RunEachInstructionSet(t, func(t *testing.T) {
		long, short := make([]float64, 16), make([]float64, 15)
		for name, f := range map[string]func(){
			"Tanh":         func() { kernel.ApplyTanh(long, short) },
			"MultiplyRows": func() { kernel.MultiplyRows(short, 4, long[:4], long, 4, 4, false) },
			"CombineRows":  func() { kernel.CombineRows(long[:4], long, []int32{3}, short, 4) },
			"Gemm":         func() { kernel.Gemm(4, 4, 4, long, 4, short, 4, 1, long, 4, 1, false) },
			"AddDots":      func() { kernel.AddDots(4, 4, 4, short, 4, long, 4, long, 4, 1) },
		} {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("%s accepted a short slice", name)
					}
				}()
				f()
			}()
		}
	})
}

// The derivative 1 − tanh² must never be negative.
func TestTanhIsBoundedByOne(t *testing.T) {
	runBothPrecisions(t, testTanhIsBoundedByOne[float32], testTanhIsBoundedByOne[float64])
}

func testTanhIsBoundedByOne[T kernel.Float](t *testing.T) {
	x := make([]T, 100000)
	for i := range x {
		x[i] = T(i-len(x)/2) / 2000
	}
	if kernel.ApplyTanh(x, x); slices.Min(x) != -1 || slices.Max(x) != 1 {
		t.Errorf("%T: tanh ranges over [%v, %v], expected [-1, 1]", T(0), slices.Min(x), slices.Max(x))
	}
}

func TestKernelsDoNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() {
		var x, y [32]float64
		kernel.ApplyTanh(x[:], y[:])
		kernel.ApplyQuadratic(x[:], y[:], 1, 2, kernel.Dot(x[:], y[:]))
		kernel.Axpy(x[:], 2, y[:])
		kernel.ApplyAdamStep(x[:8], x[8:], x[16:], x[24:], kernel.AdamParameters{})
		kernel.Gemm(4, 4, 4, x[:], 4, y[:], 4, 1, y[:], 4, 1, true)
		kernel.AddDots(4, 4, 4, x[:], 4, y[:], 4, y[:], 4, 1)
	}); n != 0 {
		t.Errorf("%v allocations, expected 0", n)
	}
}

func BenchmarkActivations(b *testing.B) {
	kerneltest.RunEachInstructionSet(b, func(b *testing.B) {
		benchmarkActivations[float32](b)
		benchmarkActivations[float64](b)
	})
}

func benchmarkActivations[T kernel.Float](b *testing.B) {
	source := arena[T]{random: rand.New(rand.NewPCG(1, 2))}
	x, y := slices.Clone(source.newVector(1024)), make([]T, 1024)
	for i, f := range []func(dst, src []T){kernel.ApplyTanh[T], kernel.ApplyLogistic[T]} {
		b.Run(fmt.Sprintf("%s/%T", []string{"tanh", "logistic"}[i], T(0)), func(b *testing.B) {
			for b.Loop() {
				f(y, x)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(x)), "ns/value")
		})
	}
}
