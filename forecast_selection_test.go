package molf_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/molf-nn/molf"
)

var lowEffortOptions = molf.Options{Effort: 0.05}

func TestShortSeriesHaveStableForecasts(t *testing.T) {
	for seed := range uint64(6) {
		rows := generateFixture("y", 24, seed, func(i int, r *rand.Rand) []any { return []any{float64(9*i) + 60*r.NormFloat64()} })
		m, _ := mustFit(t, readLaggedDataset(t, rows, 3), lowEffortOptions)
		if last := mustForecast(t, m, rows, molf.ForecastOptions{Steps: 100})[0].Steps[99][0]; math.Abs(last) > 10000 {
			t.Errorf("seed %d: step 100 is %g, expected at most linear growth", seed, last)
		}
	}
}

var weeklyFactors = []float64{1, 1.2, 0.9, 1.1, 1.4, 0.6, 0.5}

// generateShopFixture returns 84 days of 4 series, whose levels are 10 to 10,000, with 3% noise.
func generateShopFixture() csvFixture {
	return generateFixture("shop,day,y", 4*84, 1, func(i int, r *rand.Rand) []any {
		return []any{fmt.Sprint("shop ", i/84), formatDay(i % 84), math.Pow10(1+i/84) * weeklyFactors[i%7] * (1 + 0.03*r.NormFloat64())}
	})
}

func TestGroupedSeriesOfDifferentScalesShareAModel(t *testing.T) {
	rows := generateShopFixture()
	d := readLaggedDataset(t, rows, 7)
	d.Group = "shop"
	m, _ := mustFit(t, d, lowEffortOptions)
	for shop, trajectory := range mustForecast(t, m, rows, molf.ForecastOptions{Steps: 7, Interval: 0.9}) {
		for step, values := range trajectory.Steps {
			assertClose(t, trajectory.Group, values[0], math.Pow10(1+shop)*weeklyFactors[step], 0.12)
			assertClose(t, "the relative half-width", (trajectory.High[step][0]-values[0])/math.Pow10(1+shop), 0.08, 0.6)
		}
	}
}

func TestCrossValidationBacktestsEveryGroupBesideSeasonalNaive(t *testing.T) {
	d := readLaggedDataset(t, generateShopFixture(), 7)
	d.Group = "shop"
	options := linearOptions
	options.Horizon = 5
	// Plain blocks are the training set, the validation set and 5 test sets of 11 days each, which is more than there are groups.
	got := mustCrossValidate(t, d, 5, options).Forecast[0]
	y, _ := d.Table.Values(2)
	var squareSum float64
	for i := range y {
		if i%84 >= 84-55 {
			squareSum += (y[i] - y[i-7]) * (y[i] - y[i-7])
		}
	}
	if got.Rows != 4*55 || got.SeasonalNaive == nil {
		t.Fatalf("the score is %+v, expected seasonal naive on %d rows", got, 4*55)
	}
	assertClose(t, "seasonal naive", *got.SeasonalNaive, math.Sqrt(squareSum/(4*55)), 1e-9)
}

func TestAutoLagsFindAMultiplicativeSeasonWithoutDates(t *testing.T) {
	computeMean := func(i int) float64 { return 100 * math.Exp(0.01*float64(i)) * (1 + float64(i*i%12+i%12)/20) }
	rows := generateFixture("y", 96, 1, func(i int, r *rand.Rand) []any { return []any{computeMean(i) * (1 + 0.01*r.NormFloat64())} })
	d := rows.readDataset(t)
	d.AutoLags = true
	m, _ := mustFit(t, d, lowEffortOptions)
	for step, values := range mustForecast(t, m, rows, molf.ForecastOptions{Steps: 24})[0].Steps {
		assertClose(t, "a forecast", values[0], computeMean(96+step), 0.04)
	}
}

func TestAutoLagsKeepExplicitLagsAndOmitCounters(t *testing.T) {
	rows, _, _ := generateOvenFixture(1, 200, 0.1)
	d := molf.Dataset{Table: rows.readTable(t), Targets: []string{"y"}, Lags: []molf.Lag{{Column: "y", From: 1, To: 1}}, AutoLags: true}
	m, _ := mustFit(t, d, linearOptions)
	if expected := []string{"heater", "heater[-1]", "heater[-2]", "heater[-3]", "heater[-4]", "y[-1]"}; !slices.Equal(m.Inputs(), expected) {
		t.Errorf("the inputs are %q, expected %q", m.Inputs(), expected)
	}
}

func TestChaoticSeriesKeepsItsNetwork(t *testing.T) {
	y := 0.3
	rows := generateFixture("y", 150, 0, func(int, *rand.Rand) []any { y = 3.9 * y * (1 - y); return []any{y} })
	m, _ := mustFit(t, readLaggedDataset(t, rows, 1), lowEffortOptions)
	assertClose(t, "the next value", mustForecast(t, m, rows, molf.ForecastOptions{Steps: 1})[0].Steps[0][0], 3.9*y*(1-y), 0.02)
}
