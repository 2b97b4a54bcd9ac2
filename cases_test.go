package molf_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/molf-nn/molf"
)

// TestDefaultFitOnHardTables fits with the default options, and compares the RMSE on
// new noise-free rows with a fraction of their standard deviation.
func TestDefaultFitOnHardTables(t *testing.T) {
	t.Parallel()
	type cells = []any
	// insertMissing replaces a tenth of the cells by a missing value.
	insertMissing := func(r *rand.Rand, v any, spellings ...string) any {
		if r.IntN(10) == 0 {
			return spellings[r.IntN(len(spellings))]
		}
		return v
	}
	for _, c := range []struct {
		name, inputs     string
		rows             int
		noise, tolerance float64
		// row returns the inputs and the noise-free target, from three numbers between −1 and 1.
		row func(a, b, c float64, r *rand.Rand) (cells, float64)
		// extra rows are trained on.
		extra []string
	}{
		{name: "constant inputs", inputs: "a,zero,b,tenth,c", row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{a, 0, b, 0.1, c}, computeWave(a, b, c)
		}},
		{name: "constant target", inputs: "a,b", noise: -1, tolerance: 1e-12, row: func(a, b, _ float64, _ *rand.Rand) (cells, float64) {
			return cells{a, b}, 42.1
		}},
		{name: "collinear", inputs: "a,b,c,copy,mix", row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{a, b, c, a, 2*b - c}, computeWave(a, b, c)
		}},
		{name: "scales", inputs: "a,b,c", row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{a * 1e-12, b, c * 1e12}, computeWave(a, b, c)
		}},
		{name: "offsets", inputs: "a,b,c", row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{1.7e9 + 1800*a, 1e9 + b/100, c}, computeWave(a, b, c)
		}},
		{name: "linear", inputs: "a,b,c", noise: -1, tolerance: 1e-6, row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{a, b, c}, 3*a - b + c/2 + 7
		}},
		{name: "fewer rows than weights", inputs: "a,b,c,d,e,f", rows: 30, noise: 0.2, tolerance: 0.35, row: func(a, b, c float64, r *rand.Rand) (cells, float64) {
			return cells{a, b, c, sampleUniform(r), sampleUniform(r), sampleUniform(r)}, 1.5*a - b + 0.3*c*c
		}},
		{name: "five rows", inputs: "a", rows: 5, tolerance: 0.25, row: func(a, _, _ float64, _ *rand.Rand) (cells, float64) {
			return cells{a}, 3 + 4*a
		}},
		{name: "noise", inputs: "a,b,c", noise: 1, tolerance: 0.25, row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{a, b, c}, 10
		}},
		{name: "outlier input", inputs: "a,b,c", tolerance: 0.2, extra: []string{"999999,0.1,0.2,0.5"}, row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{a, b, c}, computeWave(a, b, c)
		}},
		{name: "outlier and missing targets", inputs: "a,b,c", extra: []string{"0,0,0,", "1,0,0,-999999", "0,1,0,"}, row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{a, b, c}, 50 + computeWave(a, b, c)
		}},
		{name: "missing values", inputs: "a,b,c", tolerance: 0.3, row: func(a, b, c float64, r *rand.Rand) (cells, float64) {
			return cells{a, b, insertMissing(r, c, "", "NA", "NaN", "?", "#N/A")}, computeWave(a, b, c)
		}},
		{name: "category", inputs: "a,b,c,kind", row: func(a, b, c float64, r *rand.Rand) (cells, float64) {
			k := r.IntN(4)
			return cells{a, b, c, []string{"oak", "ash", "elm", "fir"}[k]}, computeWave(a, b, c) + float64(k)
		}},
		{name: "identifier", inputs: "id,a,b,c", row: func(a, b, c float64, r *rand.Rand) (cells, float64) {
			return cells{fmt.Sprintf("run-%x", r.Uint32()), a, b, c}, computeWave(a, b, c)
		}},
		{name: "date", inputs: "date,a,b,c", row: func(a, b, c float64, r *rand.Rand) (cells, float64) {
			day := r.IntN(730)
			return cells{time.Date(2022, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), a, b, c}, computeWave(a, b, c) + float64(day)/200
		}},
		{name: "tiny target", inputs: "a,b,c", noise: 5e-32, row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{a, b, c}, 1e-30 * computeWave(a, b, c)
		}},
		{name: "offset target", inputs: "a,b,c", row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{a, b, c}, 1e10 + computeWave(a, b, c)
		}},
		{name: "an input over six decades", inputs: "a,b,c", row: func(a, b, c float64, _ *rand.Rand) (cells, float64) {
			return cells{math.Pow(10, 3*a), b, c}, computeWave(a, b, c)
		}},
		{name: "irrelevant inputs", inputs: "a,b,c,d,e,f,g,h,i,j", tolerance: 0.2, row: func(a, b, c float64, r *rand.Rand) (cells, float64) {
			inputs := cells{a, b, c}
			for range 7 {
				inputs = append(inputs, sampleUniform(r))
			}
			return inputs, computeWave(a, b, c)
		}},
		{name: "many categories", inputs: "a,b,c,site", row: func(a, b, c float64, r *rand.Rand) (cells, float64) {
			k := r.IntN(25)
			return cells{a, b, c, fmt.Sprint("site ", k)}, computeWave(a, b, c) + math.Sin(float64(k*k))
		}},
		{name: "a step", inputs: "a,b", tolerance: 0.25, row: func(a, b, _ float64, _ *rand.Rand) (cells, float64) {
			return cells{a, b}, math.Copysign(1, a) + b
		}},
		{name: "lookup table", inputs: "kind", noise: -1, tolerance: 1e-5, row: func(_, _, _ float64, r *rand.Rand) (cells, float64) {
			k := r.IntN(4)
			return cells{[]string{"oak", "ash", "elm", "fir"}[k]}, float64(k * k)
		}},
		{name: "a grid without noise", inputs: "a,b", noise: -1, tolerance: 1e-5, row: func(_, _, _ float64, r *rand.Rand) (cells, float64) {
			a, b := r.IntN(3), r.IntN(3)
			return cells{a, b}, float64(a * b % 3)
		}},
		{name: "Boolean input", inputs: "on,a,b,c", row: func(a, b, c float64, r *rand.Rand) (cells, float64) {
			k := r.IntN(2)
			return cells{k == 1, a, b, c}, computeWave(a, b, c) + float64(k)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			generateRows := func(rows int, seed uint64, noise float64) csvFixture {
				return generateFixture(c.inputs+",y", rows, seed, func(_ int, r *rand.Rand) []any {
					inputs, truth := c.row(sampleUniform(r), sampleUniform(r), sampleUniform(r), r)
					return append(inputs, truth+noise*r.NormFloat64())
				})
			}
			training := append(generateRows(cmp.Or(c.rows, 300), 1, max(cmp.Or(c.noise, 0.05), 0)), c.extra...)
			m, _ := mustFit(t, training.readDataset(t), molf.Options{})
			e, err := molf.Evaluate(t.Context(), m, generateRows(200, 2, 0).readDataset(t), molf.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if y := e.Targets[0]; !(y.RMSE/cmp.Or(y.StdDev, 1) <= cmp.Or(c.tolerance, 0.15)) {
				t.Errorf("the RMSE is %.3g, and the deviation %.3g", y.RMSE, y.StdDev)
			}
		})
	}
}

func TestLookupTableDetection(t *testing.T) {
	noise := func(i int) float64 { return math.Sin(float64(7 * i * i)) }
	for _, c := range []struct {
		name  string
		rows  int
		row   func(i int) (a, b, y, weight any)
		exact bool
	}{
		{"exclusive or", 4, func(i int) (a, b, y, w any) { return i % 2, i / 2, i%2 ^ i/2, 1 }, true},
		{"exclusive or of text", 4, func(i int) (a, b, y, w any) { return i%2 == 1, i > 1, []string{"same", "other"}[i%2^i/2], 1 }, true},
		{"counted rows", 12, func(i int) (a, b, y, w any) { return i % 4, i / 4, noise(i), 5 }, true},
		{"an unrepeated factorial design", 4, func(i int) (a, b, y, w any) { return i % 2, i / 2, noise(i), 1 }, false},
		{"noisy repeats", 16, func(i int) (a, b, y, w any) { return i % 2, i / 2 % 2, noise(i), 5 }, false},
		{"one contradiction", 5, func(i int) (a, b, y, w any) { return i % 2, i / 2 % 2, i % 3, 5 }, false},
		{"a missing combination", 8, func(i int) (a, b, y, w any) { return i % 3, i / 3, noise(i), 5 }, false},
		{"weights that are not integers", 9, func(i int) (a, b, y, w any) { return i % 3, i / 3, noise(i), 7.5 }, false},
		{"points on a curve", 5, func(i int) (a, b, y, w any) { return i, 0, noise(i), 5 }, false},
		{"points on two curves", 20, func(i int) (a, b, y, w any) { return i / 2, i % 2, noise(i), 5 }, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := generateFixture("a,b,y,w", c.rows, 1, func(i int, _ *rand.Rand) []any {
				a, b, y, w := c.row(i)
				return []any{a, b, y, w}
			}).readDataset(t)
			d.Weight = "w"
			o := smallOptions
			if c.exact {
				o = molf.Options{}
			}
			_, s := mustFit(t, d, o)
			if y := s.Targets[0]; (y.HeldOut == nil) != c.exact || c.exact && y.Train.RMSE > 1e-3 {
				t.Errorf("the training RMSE is %.3g, and the held-out score %v", y.Train.RMSE, y.HeldOut)
			}
		})
	}
}

// Each dose has two distinct rows, so holding either out would leave only its opposite.
func TestChanceDuplicatesAreSeparateObservations(t *testing.T) {
	getProbability := func(dose int) float64 { return 1 / (1 + math.Exp(3.5-float64(dose))) }
	records, counts := csvFixture{"dose,y,n"}, csvFixture{"dose,y,n"}
	for dose := range 8 {
		for outcome, n := range []int{int(40*(1-getProbability(dose)) + 0.5), int(40*getProbability(dose) + 0.5)} {
			records = append(records, slices.Repeat([]string{formatCSVLine(dose, 3+4*outcome, 1)}, n)...)
			counts = append(counts, formatCSVLine(dose, 3+4*outcome, n))
		}
	}
	buildWeightedDataset := func(s csvFixture) molf.Dataset {
		d := s.readDataset(t)
		d.Weight = "n"
		return d
	}
	o := smallOptions
	o.Task = molf.TaskClassify
	m, summary := mustFit(t, buildWeightedDataset(counts), o)
	if other, _ := mustFit(t, buildWeightedDataset(records.shuffleRows()), o); serializeModel(t, m) != serializeModel(t, other) {
		t.Error("counts and the rows that they count give different models")
	}
	if summary.Rows != 16 || len(summary.Notes) != 1 {
		t.Errorf("%d rows were used, with the notes %q", summary.Rows, summary.Notes)
	}
	for dose, got := range predictValues(t, m, generateFixture("dose", 8, 1, func(i int, _ *rand.Rand) []any { return []any{i} }).readTable(t))[1] {
		if math.Abs(got-getProbability(dose)) > 0.08 {
			t.Errorf("dose %d has the probability %.2f, expected %.2f", dose, got, getProbability(dose))
		}
	}
	v, err := molf.CrossValidate(t.Context(), buildWeightedDataset(counts), 3, o)
	if err != nil || v.Targets[0].HeldOut.Classes.ErrorRate > 0.22 { // the least possible is 0.17
		t.Errorf("%v, %+v", err, v)
	}
}

func TestWarmStartOnChanceDuplicatesWithNewCategory(t *testing.T) {
	generateCategories := func(kinds ...string) molf.Dataset {
		return generateFixture("kind,y", 200, 1, func(i int, r *rand.Rand) []any {
			return []any{kinds[i%len(kinds)], (i%len(kinds) == 0) != (r.IntN(10) == 0)}
		}).readDataset(t)
	}
	m, _ := mustFit(t, generateCategories("oak", "elm"), smallOptions)
	if _, s := mustFit(t, generateCategories("oak", "elm", "fir"), molf.Options{Init: m}); s.Targets[0].HeldOut.Classes.ErrorRate > 0.25 {
		t.Errorf("%+v", s.Targets[0].HeldOut.Classes)
	}
}

// The labels are noise, so only a copy among the training rows could predict one.
func TestCopiesOfDiscreteRowsStayInOneFold(t *testing.T) {
	once := generateFixture("a,b,y", 60, 1, func(_ int, r *rand.Rand) []any { return []any{r.IntN(7), r.IntN(7), r.IntN(2) == 0} })
	v, err := molf.CrossValidate(t.Context(), slices.Concat(once, once[1:], once[1:]).readDataset(t), 3, molf.Options{Plain: true, Hidden: []int{20}, Iterations: 20})
	if err != nil || v.Notes != nil || v.Targets[0].HeldOut.Classes.ErrorRate < 0.35 {
		t.Errorf("%v, %+v", err, v)
	}
}

func TestConcentricClasses(t *testing.T) {
	generateRings := func(seed uint64) csvFixture {
		return generateFixture("a,b,y", 300, seed, func(i int, r *rand.Rand) []any {
			sin, cos := math.Sincos(math.Pi * sampleUniform(r))
			radius := float64(i%3) + 0.8*r.Float64()
			return []any{radius * cos, radius * sin, []string{"inner", "middle", "outer"}[i%3]}
		})
	}
	m, _ := mustFit(t, generateRings(1).readDataset(t), molf.Options{})
	e, err := molf.Evaluate(t.Context(), m, generateRings(2).readDataset(t), molf.Options{})
	if err != nil || e.Targets[0].Classes.ErrorRate > 0.1 {
		t.Errorf("%v, %+v", err, e)
	}
}

func TestFitOnTwentyRowsIsCloseToLinearBaseline(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		generateRows := func(rows int, seed uint64) molf.Dataset {
			return generateFixture("a,b,c,y", rows, seed, func(_ int, r *rand.Rand) []any {
				a, b, c := r.NormFloat64(), sampleUniform(r), r.ExpFloat64()
				return []any{a, b, c, a + b*b + 0.5*c + 0.5*r.NormFloat64()}
			}).readDataset(t)
		}
		rows, unseen := generateRows(20, seed), generateRows(300, 99)
		computeTestRMSE := func(o molf.Options) float64 {
			m, _ := mustFit(t, rows, o)
			e, err := molf.Evaluate(t.Context(), m, unseen, molf.Options{})
			if err != nil {
				t.Fatal(err)
			}
			return e.Targets[0].RMSE
		}
		if got, line := computeTestRMSE(molf.Options{Seed: seed}), computeTestRMSE(linearOptions); got > 1.5*line {
			t.Errorf("seed %d: the RMSE is %.3g, and a linear model's %.3g", seed, got, line)
		}
	}
}
