package outlier

import (
	"math"
	"math/rand/v2"
	"testing"
)

// generator returns the value of row i, whose inputs are uniform, and whether it is an outlier.
type generator func(r *rand.Rand, i int, x []float64) (value float64, isOutlier bool)

// countWrongTables returns how many of 100 tables have a misclassified row, given the residuals of a constant.
func countWrongTables(rowCount int, generate generator) (wrongCount int) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows, expected := make([]Row, rowCount), make([]bool, rowCount)
		for i := range rows {
			rows[i] = Row{Key: uint64(i), Inputs: []float64{r.Float64(), r.Float64(), r.Float64()}}
			rows[i].Value, expected[i] = generate(r, i, rows[i].Inputs)
			rows[i].Residual = rows[i].Value
		}
		rule := FindRule(append([]Row(nil), rows...))
		for i, row := range rows {
			if rule.IsOutlier(row.Key, row.Value, row.Residual) != expected[i] {
				wrongCount++
				break
			}
		}
	}
	return wrongCount
}

func TestNoiseHasNoOutliers(t *testing.T) {
	inflateZeros := func(r *rand.Rand, probability, value float64) float64 {
		if r.Float64() < probability {
			return value
		}
		return 0
	}
	for name, sample := range map[string]func(r *rand.Rand) float64{
		"normal":         (*rand.Rand).NormFloat64,
		"lognormal":      func(r *rand.Rand) float64 { return math.Exp(2 * r.NormFloat64()) },
		"Pareto":         func(r *rand.Rand) float64 { return math.Pow(r.Float64(), -1/1.5) },
		"Student":        func(r *rand.Rand) float64 { return r.NormFloat64() / math.Sqrt(r.ExpFloat64()) },
		"counts":         func(r *rand.Rand) float64 { return math.Floor(r.ExpFloat64()) },
		"rare ones":      func(r *rand.Rand) float64 { return inflateZeros(r, 0.02, 1) },
		"rare claims":    func(r *rand.Rand) float64 { return inflateZeros(r, 0.03, math.Exp(7+r.NormFloat64())) },
		"claims":         func(r *rand.Rand) float64 { return inflateZeros(r, 0.9, math.Exp(7+r.NormFloat64())) },
		"censored":       func(r *rand.Rand) float64 { return min(r.NormFloat64(), 1.7) },
		"two components": func(r *rand.Rand) float64 { return r.NormFloat64() + inflateZeros(r, 0.4, 100) },
	} {
		for _, rowCount := range []int{30, 300} {
			if count := countWrongTables(rowCount, func(r *rand.Rand, _ int, _ []float64) (float64, bool) { return sample(r), false }); count > 2 {
				t.Errorf("%s, %d rows: %d of 100 tables have an outlier, expected at most 2", name, rowCount, count)
			}
		}
	}
}

func TestGrossErrorsAreOutliersAndExplainedValuesAreNot(t *testing.T) {
	replaceIf := func(condition bool, r *rand.Rand, value float64) (float64, bool) {
		if condition {
			return value, true
		}
		return 200 + 10*r.NormFloat64(), false
	}
	addJumpIf := func(condition bool, r *rand.Rand) (float64, bool) {
		if condition {
			return 2000 + r.NormFloat64(), false
		}
		return r.NormFloat64(), false
	}
	for name, generate := range map[string]generator{
		"one typo": func(r *rand.Rand, i int, _ []float64) (float64, bool) { return replaceIf(i == 0, r, 2000) },
		"typos of any size": func(r *rand.Rand, i int, _ []float64) (float64, bool) {
			return replaceIf(i < 4, r, math.Pow(100, float64(i+2)))
		},
		"wrong unit": func(r *rand.Rand, i int, _ []float64) (float64, bool) {
			return replaceIf(i < 12, r, 2e5+1e4*r.NormFloat64())
		},
		"zeros":             func(r *rand.Rand, i int, _ []float64) (float64, bool) { return replaceIf(i < 30, r, 0) },
		"codes in a region": func(r *rand.Rand, _ int, x []float64) (float64, bool) { return replaceIf(x[0] > 0.7, r, -9999) },
		"jump at one end":   func(r *rand.Rand, _ int, x []float64) (float64, bool) { return addJumpIf(x[0] > 0.97, r) },
		"jump in a corner":  func(r *rand.Rand, _ int, x []float64) (float64, bool) { return addJumpIf(min(x[0], x[1]) > 0.82, r) },
		"jump on a diagonal": func(r *rand.Rand, _ int, x []float64) (float64, bool) {
			return addJumpIf(math.Abs(x[0]-x[1]) < 0.015, r)
		},
		"jump in opposite corners": func(r *rand.Rand, _ int, x []float64) (float64, bool) { return addJumpIf(math.Abs(x[0]-x[1]) > 0.8, r) },
		"jump in a sum":            func(r *rand.Rand, _ int, x []float64) (float64, bool) { return addJumpIf(x[0]+x[1]+x[2] > 2.45, r) },
		"rare category": func(r *rand.Rand, i int, x []float64) (float64, bool) {
			x[0] = float64(min(i/2, 1))
			return addJumpIf(i < 2, r)
		},
	} {
		if count := countWrongTables(400, generate); count > 2 {
			t.Errorf("%s: %d of 100 tables have a misclassified row, expected at most 2", name, count)
		}
	}
}

func TestInteriorTypoIsConfirmedByTheErrorsOfTheOtherRows(t *testing.T) {
	generateRows := func(noise float64) []Row {
		r, rows := rand.New(rand.NewPCG(1, 2)), make([]Row, 60)
		for i := range rows {
			rows[i] = Row{Key: uint64(i), Inputs: []float64{r.Float64()}, Value: r.NormFloat64(), Residual: noise * r.NormFloat64()}
		}
		rows[0].Inputs[0], rows[0].Residual = 0.5, 1.2
		return rows
	}
	if !ConfirmSuspects(generateRows(0.1), generateRows(0.2)).IsOutlier(0, 0, 0) {
		t.Error("a row that doubles the errors of the others is not an outlier")
	}
	if ConfirmSuspects(generateRows(0.1), generateRows(0.1)) != nil {
		t.Error("a row that does no harm needs a larger gap to be an outlier")
	}
	extrapolated := generateRows(0.1)
	if extrapolated[0].Inputs[0] = 3; ConfirmSuspects(extrapolated, generateRows(0.2)) != nil {
		t.Error("a row outside the range of the inputs needs a larger gap to be an outlier")
	}
}
