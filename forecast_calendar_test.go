package molf_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/molf-nn/molf"
)

func readLaggedDataset(t *testing.T, rows csvFixture, maxLag int) molf.Dataset {
	t.Helper()
	d := rows.readDataset(t)
	d.Lags = []molf.Lag{{Column: "y", From: 1, To: maxLag}}
	return d
}

func mustForecast(t *testing.T, m *molf.Model, history csvFixture, options molf.ForecastOptions) []molf.Trajectory {
	t.Helper()
	trajectories, err := m.Forecast(t.Context(), history.readTable(t), nil, options)
	if err != nil {
		t.Fatal(err)
	}
	return trajectories
}

func TestMissingDatesAreMissingRows(t *testing.T) {
	rows := generateFixture("day,y", 200, 0, func(day int, _ *rand.Rand) []any { return []any{formatDay(day), math.Sin(float64(day) / 5)} })
	history := slices.Concat(rows[:80], rows[95:180], rows[199:])
	m, summary := mustFit(t, readLaggedDataset(t, history, 4), linearOptions)
	got := mustForecast(t, m, history, molf.ForecastOptions{Steps: 3})[0]
	if summary.TrainMSE > 1e-10 || got.Times[2] != formatDay(202) || got.Status != molf.SeriesFilled {
		t.Errorf("E is %g and the forecast %+v, expected an exact fit and a filled series to %s", summary.TrainMSE, got, formatDay(202))
	}
	assertClose(t, "the last step", got.Steps[2][0], math.Sin(202.0/5), 1e-3)
	predictions, err := m.PredictTable(history.readTable(t), molf.PredictOptions{})
	if err != nil || predictions.Status[78] != 0 || predictions.Status[79]&molf.StatusFilled == 0 {
		t.Errorf("error %v, expected the status filled from the row after the missing dates", err)
	}
	_, err = m.PredictTable(slices.Concat(rows[:10], rows[9:]).readTable(t), molf.PredictOptions{})
	assertErrorContains(t, err, "line 11", "repeated")
	_, err = m.PredictTable(slices.Concat(rows[:10], rows[5:]).readTable(t), molf.PredictOptions{})
	assertErrorContains(t, err, "line 11", "backwards")
}

func TestFutureRowsAreAlignedByDate(t *testing.T) {
	rows := generateFixture("day,u,y", 60, 0, func(day int, _ *rand.Rand) []any { return []any{formatDay(day), day * day % 11, 3 * (day * day % 11)} })
	d := readLaggedDataset(t, rows[:51], 1)
	m, _ := mustFit(t, d, linearOptions)
	got, err := molf.Forecast(t.Context(), m, d.Table, slices.Concat(rows[:1], rows[45:]).readTable(t), 0)
	if err != nil || len(got[0].Steps) != 10 {
		t.Fatalf("%v, %v; expected the 10 rows after the history", got, err)
	}
	assertClose(t, "the first step", got[0].Steps[0][0], 3*(50*50%11), 1e-6)
	_, err = molf.Forecast(t.Context(), m, d.Table, slices.Concat(rows[:1], rows[53:]).readTable(t), 0)
	assertErrorContains(t, err, "line 2", formatDay(52), "expected "+formatDay(50))
	_, err = molf.Forecast(t.Context(), m, slices.Concat(rows[:51], replaceTarget(rows[53:], "")).readTable(t), nil, 0)
	assertErrorContains(t, err, "line 52", "expected "+formatDay(50))
}

func TestYearsAreTimes(t *testing.T) {
	rows := generateFixture("year,y", 40, 1, func(i int, r *rand.Rand) []any { return []any{1980 + i, float64(5*i) + r.NormFloat64()} })
	m, _ := mustFit(t, readLaggedDataset(t, rows, 1), linearOptions)
	got := mustForecast(t, m, rows, molf.ForecastOptions{Steps: 10})[0]
	if assertClose(t, "the last step", got.Steps[9][0], 245, 0.02); got.Times[9] != "2029" {
		t.Errorf("the last year is %s, expected 2029", got.Times[9])
	}
	slices.Reverse(rows[1:])
	_, _, err := molf.Fit(t.Context(), readLaggedDataset(t, rows, 1), linearOptions)
	assertErrorContains(t, err, `"year"`, "backwards")
}

func TestInterleavedSeriesNeedAGroup(t *testing.T) {
	rows := generateFixture("day,shop,y", 90, 0, func(i int, r *rand.Rand) []any { return []any{formatDay(i / 3), "abc"[i%3 : i%3+1], r.Float64()} })
	_, _, err := molf.Fit(t.Context(), readLaggedDataset(t, rows, 1), linearOptions)
	assertErrorContains(t, err, "line 3", "repeated", "group")
}

func TestShortAndNewSeriesGetTheirMean(t *testing.T) {
	rows := generateFixture("shop,y", 60, 0, func(_ int, r *rand.Rand) []any { return []any{"old", r.Float64()} })
	rows = append(rows, "short,4", "short,6", "new,")
	d := readLaggedDataset(t, rows, 3)
	d.Group = "shop"
	m, _ := mustFit(t, d, linearOptions)
	got := mustForecast(t, m, rows, molf.ForecastOptions{Steps: 2})
	if got[0].Status != molf.SeriesOK || got[1].Status != molf.SeriesShort || got[1].Steps[1][0] != 5 || got[2].Status != molf.SeriesShort {
		t.Errorf("the forecasts are %+v, expected the mean 5 for the short series", got)
	}
	assertClose(t, "the new series", got[2].Steps[0][0], 0.5, 0.3)
}

func TestSimulateReadsOnlyTheWarmupTargets(t *testing.T) {
	rows, _, y := generateOvenFixture(3, 100, 0)
	m, _ := mustFit(t, buildOvenDataset(rows.readTable(t)), linearOptions)
	for _, laterTarget := range []string{"", "1e6"} {
		inputs := slices.Concat(rows[:1+3*5], replaceTarget(rows[1+3*5:], laterTarget))
		got, err := m.Simulate(t.Context(), inputs.readTable(t), molf.SimulateOptions{Warmup: new(5)})
		if err != nil || len(got.Values) != len(y) {
			t.Fatalf("error %v, expected %d rows", err, len(y))
		}
		for i, values := range got.Values {
			assertClose(t, "a simulated value", values[0], y[i], 1e-6)
		}
	}
}

func TestForecastIntervalsMatchAnAutoregression(t *testing.T) {
	var y [2]float64
	rows := generateFixture("y", 3000, 2, func(_ int, r *rand.Rand) []any {
		y = [2]float64{1.2*y[0] - 0.3*y[1] + r.NormFloat64(), y[0]}
		return []any{y[0]}
	})
	m, _ := mustFit(t, readLaggedDataset(t, rows, 2), smallOptions)
	got := mustForecast(t, m, rows, molf.ForecastOptions{Steps: 30, Interval: 0.9})[0]
	response, variance := [2]float64{1, 0}, 0.0
	for step := range got.Steps {
		variance += response[0] * response[0]
		response = [2]float64{1.2*response[0] - 0.3*response[1], response[0]}
		assertClose(t, "the half-width", (got.High[step][0]-got.Low[step][0])/2, 1.645*math.Sqrt(variance), 0.12)
	}
}

func TestShortLinearTrendIsNotForecastAsExponential(t *testing.T) {
	for seed := range uint64(12) {
		rows := generateFixture("year,y", 40, seed, func(i int, r *rand.Rand) []any {
			return []any{1980 + i, float64(100+5*i) + 18*r.NormFloat64()}
		})
		m, _ := mustFit(t, readLaggedDataset(t, rows, 1), molf.Options{Effort: 0.1})
		if last := mustForecast(t, m, rows, molf.ForecastOptions{Steps: 10})[0].Steps[9][0]; last < 300 || last > 390 {
			t.Errorf("seed %d: the tenth step is %.0f, expected about 345", seed, last)
		}
	}
}
