package molf_test

import (
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// generateOvenFixture interleaves the logs of count ovens, in which y(t) = 0.8·y(t−1) + heater(t−1) + noise.
func generateOvenFixture(count, steps int, noise float64) (rows csvFixture, heater, y []float64) {
	rows = generateFixture("t,oven,heater,y", count*steps, 6, func(i int, r *rand.Rand) []any {
		next := 20 * float64(i) // each oven starts far from the others
		if i >= count {
			next = 0.8*y[i-count] + heater[i-count] + noise*r.NormFloat64()
		}
		heater, y = append(heater, sampleUniform(r)), append(y, next)
		return []any{i / count, "oven " + string(rune('A'+i%count)), heater[i], y[i]}
	})
	return rows, heater, y
}

func buildOvenDataset(rows *table.Table) molf.Dataset {
	lags := []molf.Lag{{Column: "y", From: 1, To: 2}, {Column: "heater", From: 1, To: 1}}
	return molf.Dataset{Table: rows, Targets: []string{"y"}, Group: "oven", Lags: lags}
}

var linearOptions = molf.Options{Plain: true, Hidden: []int{}}

func replaceTarget(lines csvFixture, y string) csvFixture {
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i] = line[:strings.LastIndex(line, ",")+1] + y
	}
	return lines
}

func TestForecastFollowsEachGroupAndNeverReadsFutureTargets(t *testing.T) {
	rows, _, y := generateOvenFixture(3, 2000, 0)
	past, future := rows[:1+3*1990], rows[1+3*1990:]
	m, summary := mustFit(t, buildOvenDataset(past.readTable(t)), linearOptions)
	if expected := []string{"heater[-1]", "y[-1]", "y[-2]"}; !slices.Equal(m.Inputs(), expected) || summary.Rows != 3*1988 || summary.TrainMSE > 1e-18 {
		t.Fatalf("the inputs are %q, and %d rows leave an E of %v", m.Inputs(), summary.Rows, summary.TrainMSE)
	}
	falseTargets := slices.Concat(rows[:1], replaceTarget(future, "1e6"))
	got, err := molf.Forecast(t.Context(), m, past.readTable(t), falseTargets.readTable(t), 0)
	if err != nil || len(got) != 3 || got[2].Group != "oven C" || len(got[2].Steps) != 10 {
		t.Fatalf("%v, %v", err, got)
	}
	for oven, trajectory := range got {
		for step, values := range trajectory.Steps {
			assertClose(t, "a forecast", values[0], y[3*(1990+step)+oven], 1e-6)
		}
	}
	joined := slices.Concat(past, replaceTarget(future, "")).readTable(t)
	if same, err := molf.Forecast(t.Context(), m, joined, nil, 10); err != nil || !reflect.DeepEqual(same, got) {
		t.Errorf("a future at the end of the history gives %v, %v", same, err)
	}
	if _, err := molf.Forecast(t.Context(), m, joined, nil, 11); err != nil {
		t.Errorf("a lag of 1 should reach one step past the heater's values: %v", err)
	}
	_, err = molf.Forecast(t.Context(), m, joined, nil, 12)
	assertErrorContains(t, err, `11 future values of "heater"`, "there are 10", "oven A")
	withMissingValue := slices.Clone(past)
	copy(withMissingValue[len(past)-4:], replaceTarget(past[len(past)-4:][:1], ""))
	if got, err = molf.Forecast(t.Context(), m, withMissingValue.readTable(t), nil, 1); err != nil || got[1].Status != molf.SeriesOK || got[2].Status != molf.SeriesFilled {
		t.Fatalf("a missing target gives %v, %v; expected the status filled in oven C", got, err)
	}
	assertClose(t, "the step after a missing target", got[2].Steps[0][0], y[3*1990+2], 1e-6)
}

func TestForecastScoresMatchReferenceSimulation(t *testing.T) {
	exact, _, _ := generateOvenFixture(2, 50, 0)
	m, summary := mustFit(t, buildOvenDataset(exact.readTable(t)), linearOptions)
	if got := summary.Forecast[0]; got.Rows != 96 || got.FreeRun > 1e-9 {
		t.Errorf("a plain fit of exact rows scores %+v", got)
	}
	const horizon, steps = 7, 2500
	rows, heater, y := generateOvenFixture(2, steps, 0.1)
	var squares [4]float64
	for oven := range 2 {
		var run, before float64
		for step := 2; step < steps; step++ {
			i := 2*step + oven
			if (step-2)%horizon == 0 {
				run, before = y[i-2], y[i-2]
			}
			run = 0.8*run + heater[i-2]
			for mode, v := range []float64{0.8*y[i-2] + heater[i-2], y[i-2], run, before} {
				squares[mode] += (v - y[i]) * (v - y[i]) / (2 * (steps - 2))
			}
		}
	}
	e, err := molf.Evaluate(t.Context(), m, molf.Dataset{Table: rows.readTable(t)}, molf.Options{Horizon: horizon})
	if err != nil {
		t.Fatal(err)
	}
	got := e.Forecast[0]
	for mode, rmse := range []float64{got.OneStep, got.Persistence, got.FreeRun, got.FreeRunPersistence} {
		assertClose(t, []string{"one step", "persistence", "the free run", "its persistence"}[mode], rmse, math.Sqrt(squares[mode]), 1e-6)
	}
}

func TestFitsWithLagsScoreTheLatestRows(t *testing.T) {
	rows, _, _ := generateOvenFixture(1, 600, 0.1)
	d := buildOvenDataset(rows.readTable(t))
	_, summary := mustFit(t, d, smallOptions)
	v := mustCrossValidate(t, molf.Dataset{Table: d.Table, Targets: d.Targets, Lags: d.Lags}, 3, smallOptions)
	for _, got := range []molf.ForecastScore{summary.Forecast[0], v.Forecast[0]} {
		assertClose(t, "one step", got.OneStep, 0.1, 0.3)
		assertClose(t, "the free run", got.FreeRun, 0.1/math.Sqrt(1-0.8*0.8), 0.4)
	}
	y, _ := d.Table.Values(3)
	if sample := summary.Targets[0].Sample; len(sample) > 300 || sample[0].Actual != y[len(y)-len(sample)] {
		t.Errorf("the %d held-out rows are not the last", len(sample))
	}
}

func TestForecastContinuesDates(t *testing.T) {
	computeWeeklyCycle := func(day int) float64 { return math.Sin(2 * math.Pi * float64(day) / 7) }
	y := []float64{0}
	for day := 1; day < 130; day++ {
		y = append(y, 0.5*y[day-1]+computeWeeklyCycle(day))
	}
	rows := generateFixture("day,y", 100, 0, func(day int, _ *rand.Rand) []any {
		return []any{time.Date(2024, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), y[day]}
	})
	d := rows.readDataset(t)
	d.Lags = []molf.Lag{{Column: "y", From: 1, To: 1}}
	m, _ := mustFit(t, d, linearOptions)
	got, err := molf.Forecast(t.Context(), m, d.Table, nil, 30)
	if err != nil {
		t.Fatal(err)
	}
	assertClose(t, "the last step", got[0].Steps[29][0], y[129], 1e-4)
}

func TestForecastOfClasses(t *testing.T) {
	d := generateFixture("y,side", 90, 0, func(i int, _ *rand.Rand) []any { return []any{[]string{"red", "green", "amber"}[i%3], i % 2} }).readDataset(t)
	d.Lags = []molf.Lag{{Column: "y", From: 1, To: 1}}
	m, _ := mustFit(t, d, linearOptions)
	got, err := molf.Forecast(t.Context(), m, d.Table, csvFixture{"side", "0", "1", "0", "1"}.readTable(t), 4)
	if expected := [][]float64{{2}, {1}, {0}, {2}}; err != nil || !reflect.DeepEqual(got[0].Steps, expected) {
		t.Errorf("%v, %v of %q", err, got, m.Classes())
	}
}

func TestDescendingDatesAreRejected(t *testing.T) {
	rows := generateFixture("day,y", 60, 0, func(day int, r *rand.Rand) []any {
		return []any{time.Date(2024, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), r.Float64()}
	})
	buildLaggedDataset := func(rows csvFixture) molf.Dataset {
		d := rows.readDataset(t)
		d.Lags = []molf.Lag{{Column: "y", From: 1, To: 1}}
		return d
	}
	m, _ := mustFit(t, buildLaggedDataset(rows), linearOptions)
	slices.Reverse(rows[1:])
	mustFit(t, rows.readDataset(t), linearOptions)
	d := buildLaggedDataset(rows)
	_, _, fitErr := molf.Fit(t.Context(), d, linearOptions)
	_, scoreErr := molf.Evaluate(t.Context(), m, d, molf.Options{})
	_, forecastErr := molf.Forecast(t.Context(), m, d.Table, nil, 1)
	d.Lags, d.Ordered = nil, true
	_, foldsErr := molf.CrossValidate(t.Context(), d, 3, smallOptions)
	for _, err := range []error{fitErr, scoreErr, forecastErr, foldsErr} {
		assertErrorContains(t, err, `"day"`, "backwards")
	}
}

func TestForecastRespectsMemoryBudget(t *testing.T) {
	d := generateFixture("y", 50, 1, func(_ int, r *rand.Rand) []any { return []any{r.Float64()} }).readDataset(t)
	d.Lags = []molf.Lag{{Column: "y", From: 1, To: 2}}
	m, _ := mustFit(t, d, linearOptions)
	options := molf.ForecastOptions{Steps: 10000, Memory: 1 << 20}
	if result, err := m.Forecast(t.Context(), d.Table, nil, options); err != nil || len(result[0].Steps) != 10000 {
		t.Errorf("a forecast within the budget failed: %v", err)
	}
	options.Steps = 20000
	_, err := m.Forecast(t.Context(), d.Table, nil, options)
	assertErrorContains(t, err, "20000 steps", "512 KiB")
	_, err = molf.Forecast(t.Context(), m, d.Table, nil, math.MaxInt)
	assertErrorContains(t, err, "memory")
	future := generateFixture("other", 20000, 1, func(i int, _ *rand.Rand) []any { return []any{i} }).readTable(t)
	options.Steps = 1
	_, err = m.Forecast(t.Context(), d.Table, future, options)
	assertErrorContains(t, err, "future rows", "512 KiB")
}

func TestForecasterBatchesEqualWholeForecast(t *testing.T) {
	d := generateFixture("g,y", 100, 1, func(i int, r *rand.Rand) []any { return []any{i / 50, math.Sin(float64(i)) + 0.01*r.Float64()} }).readDataset(t)
	d.Group, d.Lags = "g", []molf.Lag{{Column: "y", From: 1, To: 2}}
	m, _ := mustFit(t, d, linearOptions)
	whole, err := molf.Forecast(t.Context(), m, d.Table, nil, 1000)
	if err != nil {
		t.Fatal(err)
	}
	forecaster, err := m.NewForecaster(t.Context(), d.Table, nil, molf.ForecastOptions{Steps: 1000})
	if err != nil || forecaster.CountSteps() != 2000 || !forecaster.HasGroups() {
		t.Fatalf("error %v, expected 2000 steps in groups", err)
	}
	for _, series := range whole {
		for start := 0; start < 1000; start += 300 {
			batch, firstStep, err := forecaster.ComputeSteps(t.Context(), 300)
			if err != nil || firstStep != start || batch.Group != series.Group || !reflect.DeepEqual(batch.Steps, series.Steps[start:min(start+300, 1000)]) {
				t.Fatalf("group %q, step %d: the batch differs from the whole forecast (error %v)", series.Group, start, err)
			}
		}
	}
	if _, _, err := forecaster.ComputeSteps(t.Context(), 1); !errors.Is(err, io.EOF) {
		t.Errorf("the error after the last step is %v, expected EOF", err)
	}
}
