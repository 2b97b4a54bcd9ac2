package dynamics

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/lag"
)

// findSeasons returns the calendar's seasons or, if it has none, any that the first target shows.
func (r *Rows) findSeasons(calendar *lag.Calendar) []int {
	if seasons := calendar.ListSeasons(); seasons != nil {
		return seasons
	}
	const maxPeriod, maxRowCount = 400, 20000
	// The changes of each series are standardized, and separated by zeros.
	periodLimit := min(maxPeriod, r.getTypicalLength()*2/5)
	scales := r.computeSeriesScales(0, func(v float64) float64 { return v })
	var changes []float64
	var changeCount float64
	for s := 0; s < r.countSeries() && len(changes) < maxRowCount; s++ {
		rows := r.getSeries(s)
		rows = rows[:min(len(rows), maxRowCount)]
		drift := (rows[len(rows)-1].Targets[0] - rows[0].Targets[0]) / float64(len(rows)-1)
		for i, row := range rows[1:] {
			change := (row.Targets[0] - rows[i].Targets[0] - drift) / scales[s]
			if math.IsNaN(change) {
				change = 0
			}
			changes, changeCount = append(changes, change), changeCount+1
		}
		changes = append(changes, make([]float64, periodLimit+1)...)
	}
	covariances := make([]float64, periodLimit+2)
	for shift := range covariances {
		covariances[shift] = kernel.Dot(changes[shift:], changes[:len(changes)-shift])
	}
	// A season is a significant peak of the autocorrelation. A multiple of it must be clearly higher to replace it.
	best, threshold := 0, max(0.25, 3/math.Sqrt(changeCount))*covariances[0]
	for period := 2; period <= periodLimit; period++ {
		if c := covariances[period]; c > threshold && c > covariances[period-1] && c >= covariances[period+1] {
			best, threshold = period, 1.15*c
		}
	}
	if best == 0 {
		return nil
	}
	return []int{best}
}

// ChooseLags returns the lags of the targets, and the longest lag of each of inputCount other numeric inputs.
// It errs towards more lags, since the models that are fitted to them select their own order.
func (r *Rows) ChooseLags(calendar *lag.Calendar, inputCount int) (targetLags []int, inputOrder int) {
	const maxOrder, maxColumnCount, maxSeasonCount = 10, 64, 4
	length, targetCount := r.getTypicalLength(), len(r.All[0].Targets)
	order := max(min(length/4, maxOrder, maxColumnCount/(targetCount+inputCount)), 1)
	inputOrder = min(order, len(r.All)/50)
	var seasons []int
	// Without a calendar, a cycle in a system that has inputs is more likely their response than a season.
	if inputCount == 0 || calendar != nil {
		seasons = r.findSeasons(calendar)
	}
	for step := range order {
		targetLags = append(targetLags, step+1)
	}
	for _, season := range seasons {
		if length < 2*season+2 {
			continue
		}
		maxLag := max(length*7/20, season+1)
		seasonCount := max(min((maxLag-min(order, 3))/season, maxSeasonCount/targetCount), 1)
		for k := 1; k <= seasonCount; k++ {
			for step := k * season; step <= min(k*season+order, maxLag); step++ {
				targetLags = append(targetLags, step)
			}
		}
	}
	slices.Sort(targetLags)
	return slices.Compact(targetLags), inputOrder
}
