package molf_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/molf-nn/molf"
)

// Every table has 400 products and 300 stores, in 3,200 training rows.
func TestManyCategoriesAreFittedWithoutLeakage(t *testing.T) {
	getEffect := func(level int) float64 { return math.Sin(float64(level * level)) }
	for _, test := range []struct {
		description    string
		signal, noise  float64
		maxErrorFactor float64 // relative to noise
	}{{"strong effects", 10, 0.1, 1.5}, {"weak effects", 1, 1, 1.2}, {"no effects", 0, 1, 1.05}} {
		var expected []float64
		generateRows := func(seed uint64) csvFixture {
			expected = nil
			return generateFixture("product,store,x,y", 3200, seed, func(i int, r *rand.Rand) []any {
				product, store, x := i%400, r.IntN(300), r.Float64()
				expected = append(expected, test.signal*(getEffect(product)+getEffect(store+400))+2*x+test.noise*r.NormFloat64())
				return []any{fmt.Sprint("p", product), fmt.Sprint("s", store), x, expected[i]}
			})
		}
		m, summary := mustFit(t, generateRows(1).readDataset(t), molf.Options{Hidden: []int{2}, Iterations: 10})
		var sum float64
		for i, actual := range predictValues(t, m, generateRows(2).readTable(t))[0] {
			sum += (actual - expected[i]) * (actual - expected[i])
		}
		testError, heldOutError := math.Sqrt(sum/float64(len(expected))), summary.Targets[0].HeldOut.RMSE
		if testError > test.maxErrorFactor*test.noise || heldOutError < 0.92*testError {
			t.Errorf("%s: test RMSE is %v and held-out RMSE is %v, expected both near %v", test.description, testError, heldOutError, test.noise)
		}
	}
}

func TestWarmStartKeepsEffectsWhenCategoriesAreAdded(t *testing.T) {
	generateRows := func(rowCount int, getProduct func(i int) int) csvFixture {
		return generateFixture("product,y", rowCount, 1, func(i int, r *rand.Rand) []any {
			return []any{fmt.Sprint("p", getProduct(i)), math.Sin(float64(getProduct(i))) + 0.01*r.NormFloat64()}
		})
	}
	original := generateRows(1800, func(i int) int { return 1 + i%300 })
	m, _ := mustFit(t, original.readDataset(t), molf.Options{Hidden: []int{}})
	m, _ = mustFit(t, generateRows(200, func(i int) int { return i % 20 }).readDataset(t), molf.Options{Init: m})
	for i, actual := range predictValues(t, m, original[:301].readTable(t))[0] {
		if expected := math.Sin(float64(1 + i)); math.Abs(actual-expected) > 0.05 {
			t.Fatalf("product %d is predicted as %v, expected %v", 1+i, actual, expected)
		}
	}
}
