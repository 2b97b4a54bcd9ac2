package molf_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/molf-nn/molf"
)

// generatePlantFixture returns a resonance and then a saturation, measured with noise, and its noise-free output.
// The saturation hides the state, so no function of a few lags reproduces it.
func generatePlantFixture(rowCount int, seed uint64, noise float64) (rows csvFixture, outputs []float64) {
	var u, position, speed float64
	rows = generateFixture("u,y", rowCount, seed, func(i int, r *rand.Rand) []any {
		if i%4 == 0 {
			u = r.NormFloat64()
		}
		outputs = append(outputs, 50+math.Tanh(2*position))
		speed += 0.2 * (u - position - 0.4*speed)
		position += 0.2 * speed
		return []any{u, outputs[i] + noise*r.NormFloat64()}
	})
	return rows, outputs
}

func TestPlantIsIdentifiedBelowItsMeasurementNoise(t *testing.T) {
	const noise, warmupCount = 0.05, 20
	rows, _ := generatePlantFixture(400, 1, noise)
	d := readLaggedDataset(t, rows, 4)
	d.Lags = append(d.Lags, molf.Lag{Column: "u", To: 4})
	m, summary := mustFit(t, d, lowEffortOptions)
	if score := summary.Forecast[0]; score.FreeRun > 1.4*noise {
		t.Errorf("the held-out free-run error is %g, expected about the noise, %g", score.FreeRun, noise)
	}

	test, expected := generatePlantFixture(1000, 2, noise)
	table := test.readTable(t)
	measured, _ := table.Values(1)
	simulation, err := m.Simulate(t.Context(), table, molf.SimulateOptions{Warmup: new(warmupCount), Interval: 0.9})
	if err != nil {
		t.Fatal(err)
	}
	var squareSum, coveredCount float64
	for i := warmupCount; i < len(expected); i++ {
		difference := simulation.Values[i][0] - expected[i]
		squareSum += difference * difference
		if simulation.Low[i][0] <= measured[i] && measured[i] <= simulation.High[i][0] {
			coveredCount++
		}
	}
	count := float64(len(expected) - warmupCount)
	if rmse := math.Sqrt(squareSum / count); rmse > noise/2 {
		t.Errorf("the error against the noise-free output is %g, expected at most %g", rmse, noise/2)
	}
	assertClose(t, "the coverage", coveredCount/count, 0.9, 0.09)

	// A warm start on few rows keeps a state-space model that is better than one of those rows.
	d = test[:101].readDataset(t)
	options := lowEffortOptions
	options.Init = m
	if _, summary := mustFit(t, d, options); summary.Forecast[0].FreeRun > 1.4*noise {
		t.Errorf("the free-run error of a warm start is %g, expected about the noise, %g", summary.Forecast[0].FreeRun, noise)
	}

	// A forecast with the same history and inputs is the same run.
	history, future := test[:1+warmupCount], slices.Concat(test[:1], test[1+warmupCount:])
	forecast, err := m.Forecast(t.Context(), history.readTable(t), future.readTable(t), molf.ForecastOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(forecast[0].Steps, simulation.Values[warmupCount:], slices.Equal) {
		t.Error("the forecast differs from the simulation, expected equal values")
	}
}
