package molf

import (
	"cmp"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/fit"
	"github.com/molf-nn/molf/internal/score"
)

// This file converts the accumulators of package score to public results.

// convertScore returns the score of target j. labels is nil unless it has classes.
func convertScore(accumulator *score.ErrorAccumulator, j int, labels []string) Score {
	if j >= len(accumulator.Targets) {
		return Score{}
	}
	target := accumulator.Targets[j]
	s := Score{Rows: target.RowCount, RMSE: score.ClampToFinite(target.RMSE), MAE: score.ClampToFinite(target.MAE), MaxError: score.ClampToFinite(target.MaxError), StdDev: score.ClampToFinite(target.StdDev)}
	if labels != nil {
		// Always predicting the class frequencies p has a squared error of 1 − Σp².
		var purity float64
		s.Classes, purity = convertClassScore(accumulator, labels)
		s.StdDev = math.Sqrt(max(0, 1-purity))
	}
	switch ratio := s.RMSE / s.StdDev; {
	case s.StdDev > 0:
		s.R2 = 1 - score.ClampToFinite(ratio*ratio)
	case s.RMSE == 0 && s.Rows > 0:
		s.R2 = 1
	}
	return s
}

func summarizeTargets(schema *encode.Schema, scores *fit.Scores) []TargetSummary {
	trained, heldOut, linear := &scores.Train, &scores.HeldOut, &scores.Linear
	summaries := make([]TargetSummary, len(schema.Targets))
	for j, target := range schema.Targets {
		convertOptional := func(accumulator *score.ErrorAccumulator) *Score {
			if s := convertScore(accumulator, j, target.Classes); s.Rows > 0 {
				return &s
			}
			return nil
		}
		s := TargetSummary{Name: target.Name, Train: convertScore(trained, j, target.Classes), HeldOut: convertOptional(heldOut), Linear: convertOptional(linear)}
		if s.Sample = convertSample(heldOut, j); s.HeldOut == nil {
			s.Sample = convertSample(trained, j)
		}
		summaries[j] = s
	}
	return summaries
}

func convertForecastScores(schema *encode.Schema, forecasts *score.ForecastAccumulator, horizon int) (scores []ForecastScore) {
	for j, errors := range forecasts[score.OneStep].Targets {
		getRMSE := func(mode int) float64 { return score.ClampToFinite(forecasts[mode].Targets[j].RMSE) }
		if errors.RowCount > 0 {
			scores = append(scores, ForecastScore{
				Name: schema.Targets[j].Name, Rows: errors.RowCount, OneStep: getRMSE(score.OneStep), Persistence: getRMSE(score.LastValue),
				FreeRun: getRMSE(score.FreeRun), FreeRunPersistence: getRMSE(score.LastValueBeforeRun), Horizon: cmp.Or(horizon, score.DefaultHorizon),
			})
			if forecasts[score.SeasonalNaive].Targets != nil {
				scores[len(scores)-1].SeasonalNaive = new(getRMSE(score.SeasonalNaive))
			}
		}
	}
	return scores
}

// convertSample returns the points of target j that were sampled for plots.
func convertSample(accumulator *score.ErrorAccumulator, j int) (points []Point) {
	for _, p := range accumulator.GetSample(j) {
		points = append(points, Point(p))
	}
	return points
}

// rankInputs lists the inputs that a model uses, by decreasing importance.
func rankInputs(schema *encode.Schema, importance []float64) (ranking []Importance) {
	for j, share := range importance {
		if input := schema.Inputs[j]; !input.Unused {
			ranking = append(ranking, Importance{input.Name, share})
		}
	}
	slices.SortStableFunc(ranking, func(a, b Importance) int { return cmp.Compare(b.Share, a.Share) })
	return ranking
}
