package dataset

import (
	"context"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
)

// trend counts a column's steps from one row to the next in its group.
type trend struct {
	StepCount, IncreaseCount, DecreaseCount int
	UnitStepCount                           int // steps of +1
	FractionalStepCount                     int // steps that are not integers
	FirstValue                              float64
	// RoughnessSum sums |a − b| / (|a| + |b|) over RoughnessCount pairs of consecutive steps a and b, not both 0.
	RoughnessSum   float64
	RoughnessCount int
}

// Trends holds the trend of each input and each target of a source.
type Trends struct{ Inputs, Targets []trend }

// minStepCount is the number of steps that are unlikely all to have one sign by chance.
const minStepCount = 10

// ComputeTrends returns the trends of an unbound source. It omits the steps between batches, and lagged numbers.
func (s *Source) ComputeTrends(ctx context.Context) (*Trends, error) {
	result, err := s.ReduceBatches(ctx, func(batches Batches) *[]trend {
		trends, lastRowByGroup := make([]trend, len(s.Inputs)+len(s.Targets)), map[uint64]int{}
		var steps [][2]int
		for b := range batches {
			clear(lastRowByGroup)
			steps = steps[:0]
			for i := range b.Weights {
				previous, seen := i-1, i > 0
				if b.Groups != nil {
					previous, seen = lastRowByGroup[b.Groups[i]]
					lastRowByGroup[b.Groups[i]] = i
				}
				if seen {
					steps = append(steps, [2]int{previous, i})
				}
			}
			for j, values := range slices.Concat(b.Inputs, b.Targets) {
				isTarget := j >= len(s.Inputs)
				if isTarget || s.Inputs[j].Lag == 0 || s.Inputs[j].Kind == encode.Time {
					trends[j].merge(countSteps(values, steps, isTarget))
				}
			}
		}
		return &trends
	}, func(trends, later *[]trend) {
		for j, other := range *later {
			(*trends)[j].merge(other)
		}
	})
	if err != nil {
		return nil, err
	}
	return &Trends{(*result)[:len(s.Inputs)], (*result)[len(s.Inputs):]}, nil
}

func (t *trend) merge(later trend) {
	if t.StepCount == 0 {
		t.FirstValue = later.FirstValue
	}
	t.StepCount += later.StepCount
	t.IncreaseCount += later.IncreaseCount
	t.DecreaseCount += later.DecreaseCount
	t.UnitStepCount += later.UnitStepCount
	t.FractionalStepCount += later.FractionalStepCount
	t.RoughnessSum += later.RoughnessSum
	t.RoughnessCount += later.RoughnessCount
}

func countSteps(values []float64, steps [][2]int, measuresRoughness bool) trend {
	t, previous := trend{StepCount: len(steps), FirstValue: values[0]}, math.NaN()
	for _, step := range steps {
		difference := values[step[1]] - values[step[0]]
		if difference > 0 {
			t.IncreaseCount++
		}
		if difference < 0 {
			t.DecreaseCount++
		}
		if difference == 1 {
			t.UnitStepCount++
		}
		if difference > math.Floor(difference) {
			t.FractionalStepCount++
		}
		if size := math.Abs(difference) + math.Abs(previous); measuresRoughness && size > 0 {
			t.RoughnessSum += math.Abs(difference-previous) / size
			t.RoughnessCount++
		}
		previous = difference
	}
	return t
}

// isIncreasing reports whether a column strictly increases within each group.
func (t *trend) isIncreasing() bool {
	return t.IncreaseCount == t.StepCount && t.StepCount >= minStepCount
}

// IsIncreasing reports whether an input strictly increases within each group.
func (t *Trends) IsIncreasing(input int) bool { return t.Inputs[input].isIncreasing() }

// CheckTimeOrder rejects ordered rows whose dates decrease, since their lags would read future values.
// The row order does not matter after OrderByTime.
func (s Source) CheckTimeOrder(ctx context.Context) error {
	s.Inputs = slices.DeleteFunc(slices.Clone(s.Inputs), func(c Column) bool { return c.Kind != encode.Time })
	if !s.Ordered || s.inferGroup != nil || len(s.Inputs) == 0 {
		return nil
	}
	result, err := s.ComputeTrends(ctx)
	if err != nil {
		return err
	}
	trends := result.Inputs
	// A few opposite steps are boundaries between series.
	isDominant := func(steps, oppositeSteps int) bool { return steps >= minStepCount && steps > 10*oppositeSteps }
	descendingIndex := slices.IndexFunc(trends, func(t trend) bool { return isDominant(t.DecreaseCount, t.IncreaseCount) })
	if descendingIndex < 0 || slices.ContainsFunc(trends, func(t trend) bool { return isDominant(t.IncreaseCount, t.DecreaseCount) }) {
		return nil
	}
	return s.Table.Errorf(-1, s.Inputs[descendingIndex].Index, "these times run backwards, but rows in time order must start with the oldest; "+
		"sort the rows, or ignore the column if it is not their time")
}
