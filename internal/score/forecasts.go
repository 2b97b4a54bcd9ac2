package score

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/lag"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/usage"
)

// DefaultHorizon is the length of a free run if the horizon is 0.
const DefaultHorizon = 100

// ValidateHorizon rejects a horizon for a model that has no forecast errors.
func ValidateHorizon(horizon int, hasLags, isClassifier bool) error {
	if horizon != 0 && (!hasLags || isClassifier) {
		return usage.Errorf("Horizon applies only to a model with lags and numeric targets, got %d", horizon)
	}
	return nil
}

// The forecast modes that are scored.
const (
	OneStep = iota
	LastValue
	FreeRun
	LastValueBeforeRun
	SeasonalNaive // has no errors unless the calendar has a season
	forecastModeCount
)

// ForecastAccumulator accumulates the errors of each forecast mode, over the same rows.
type ForecastAccumulator [forecastModeCount]ErrorAccumulator

// Merge adds the errors of other rows.
func (t *ForecastAccumulator) Merge(other *ForecastAccumulator) {
	for mode := range t {
		t[mode].Merge(&other[mode])
	}
}

// seriesState is the state of the scoring of one group.
type seriesState struct {
	last, beforeRun []float64        // the latest known value of each target
	simulator       *model.Simulator // of the current run, if any
	run, runState   []float64
	// A state-space model also follows the observed targets, and each run starts from that state.
	observer                *model.Simulator
	observedState, observed []float64 // observed holds the latest targets, or their predictions where they are missing

	cursor lag.Cursor
	phase  int // of the current row in the season
	// The latest known value of each phase and target.
	lastSeason, seasonBeforeRun []float64
}

func (s *seriesState) observeRow(inputs, targets []float64) {
	s.observed = s.observer.AppendStep(s.observed, s.observedState, slices.Clone(inputs))
	s.observed = s.observed[len(s.observed)-len(targets):]
	model.ApplyMeasurements(s.observed, targets)
}

// maxSeasonLength bounds the values that are copied at the start of each run.
const maxSeasonLength = 2000

// ComputeForecastErrors simulates each model over its partitions, restarting from the observed values
// every horizon rows (0 means DefaultHorizon). The result is empty for classifiers and models without lags.
func ComputeForecastErrors(ctx context.Context, source *dataset.Source, models []ScoredModel, horizon int) (ForecastAccumulator, error) {
	if source.GetMaxLag() == 0 || len(models) == 0 || models[0].Model.IsClassifier() {
		return ForecastAccumulator{}, nil
	}
	total, err := source.ReduceSequentially(ctx, func(batches dataset.Batches) *ForecastAccumulator {
		scorer := forecastScorer{horizon: cmp.Or(horizon, DefaultHorizon), targets: models[0].Model.Schema.Targets, seriesByGroup: map[uint64]*seriesState{}}
		scorer.time = source.Time
		if seasons := source.Time.GetCalendar().ListSeasons(); seasons != nil && seasons[0] <= maxSeasonLength {
			scorer.seasonLength = seasons[0]
		}
		for _, scored := range models {
			simulator := model.NewSimulator(scored.Model)
			scorer.firstSimulator = cmp.Or(scorer.firstSimulator, simulator)
			for partition := range scorer.simulators {
				if scored.Partitions>>partition&1 != 0 {
					scorer.simulators[partition] = simulator
				}
			}
		}
		t := new(ForecastAccumulator)
		for b := range batches {
			scorer.addBatch(t, b)
		}
		return t
	}, (*ForecastAccumulator).Merge)
	if err != nil {
		return ForecastAccumulator{}, err
	}
	return *total, nil
}

// forecastScorer scores forecasts row by row.
type forecastScorer struct {
	horizon        int
	time           *dataset.TimeIndex
	seasonLength   int // 0 if there is no season
	targets        []encode.Target
	simulators     [split.PartitionCount]*model.Simulator
	firstSimulator *model.Simulator
	seriesByGroup  map[uint64]*seriesState

	// The rows of one batch that are scored.
	weights   []float64
	actual    [][]float64 // by target
	predicted [][forecastModeCount][]float64
}

func (scorer *forecastScorer) addBatch(t *ForecastAccumulator, b *dataset.Batch) {
	targetCount := len(scorer.targets)
	if scorer.actual == nil {
		scorer.actual, scorer.predicted = make([][]float64, targetCount), make([][forecastModeCount][]float64, targetCount)
	}
	weights, actual, predicted := scorer.weights[:0], scorer.actual, scorer.predicted
	var oneStep []float64
	for i, weight := range b.Weights {
		series := scorer.seriesByGroup[b.GetGroup(i)]
		if series == nil {
			series = &seriesState{last: slices.Repeat([]float64{math.NaN()}, targetCount)}
			series.lastSeason = slices.Repeat(series.last, max(scorer.seasonLength, 1))
			scorer.seriesByGroup[b.GetGroup(i)] = series
		}
		missingCount := 0
		if scorer.time != nil { // AddLagColumns has checked the times
			missingCount, _ = series.cursor.Advance(scorer.time.Calendar, b.GetCell(i, scorer.time.Index))
		}
		series.phase = (series.phase + 1 + missingCount) % max(scorer.seasonLength, 1)
		if len(series.run)/targetCount == scorer.horizon || missingCount > 0 {
			series.simulator = nil
		}
		// The rows that no model scores lead up to those of the first.
		if current := cmp.Or(scorer.simulators[b.Partitions[i]], scorer.firstSimulator); missingCount > 0 || current != series.observer && weight != 0 {
			series.observer, series.observedState, series.observed = current, current.NewState(), nil
		}
		// A run continues over excluded rows, and ends at a row of another model's partitions.
		if current := scorer.simulators[b.Partitions[i]]; weight != 0 && current != series.simulator {
			series.simulator, series.run, series.beforeRun = current, series.run[:0], append(series.beforeRun[:0], series.last...)
			series.seasonBeforeRun = append(series.seasonBeforeRun[:0], series.lastSeason...)
			series.runState = append(series.runState[:0], series.observedState...)
		}
		if len(series.observedState) > 0 {
			series.observeRow(b.CopyRow(i))
		}
		if series.simulator != nil {
			inputs, targets := b.CopyRow(i)
			oneStep = series.simulator.AppendStep(oneStep[:0], nil, inputs)
			series.run = series.simulator.AppendStep(series.run, series.runState, inputs)
			for j := 0; j < targetCount && weight != 0; j++ {
				if math.IsNaN(series.beforeRun[j]) {
					targets[j] = math.NaN()
				}
				actual[j] = append(actual[j], targets[j])
				seasonal := series.seasonBeforeRun[series.phase*targetCount+j]
				if math.IsNaN(seasonal) {
					seasonal = series.beforeRun[j]
				}
				for mode, v := range [forecastModeCount]float64{oneStep[j], series.last[j], series.run[len(series.run)-targetCount+j], series.beforeRun[j], seasonal} {
					predicted[j][mode] = append(predicted[j][mode], v)
				}
			}
			if weight != 0 {
				weights = append(weights, weight)
			}
		}
		for j, column := range b.Targets {
			if !math.IsNaN(column[i]) {
				series.last[j], series.lastSeason[series.phase*targetCount+j] = column[i], column[i]
			}
		}
	}
	for j, target := range scorer.targets {
		for mode := range t {
			if mode != SeasonalNaive || scorer.seasonLength > 0 {
				t[mode].addTarget(j, computeTargetErrors(actual[j], predicted[j][mode], weights, cmp.Or(target.ComputeRawScale(), 1)))
			}
			predicted[j][mode] = predicted[j][mode][:0]
		}
		actual[j] = actual[j][:0]
	}
	scorer.weights = weights
}
