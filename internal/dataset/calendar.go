package dataset

import (
	"context"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/lag"
)

// TimeIndex is the column that holds the time of each row of a series.
type TimeIndex struct {
	*lag.Calendar
	Index int
}

// FindTimeIndex looks up the column of a model's calendar. It returns nil if the table lacks it, or calendar is nil.
func (spec Spec) FindTimeIndex(calendar *lag.Calendar) *TimeIndex {
	if calendar == nil {
		return nil
	}
	index, err := spec.Table.Index(calendar.Column)
	if err != nil {
		return nil
	}
	return &TimeIndex{calendar, index}
}

// GetCalendar returns nil if t is nil.
func (t *TimeIndex) GetCalendar() *lag.Calendar {
	if t == nil {
		return nil
	}
	return t.Calendar
}

// getTimes returns the time of each row of b, or nil if t is nil.
func (t *TimeIndex) getTimes(b *Batch) []float64 {
	if t == nil {
		return nil
	}
	return b.getCells(t.Index)
}

// The range of the numbers that can be calendar years.
const minYear, maxYear = 1500, 2200

// stepSample holds the first steps of some columns, from one row to the next in its group. Fields are exported for gob.
type stepSample struct{ Steps [][]lag.TimeStep }

func (s *Source) sampleSteps(ctx context.Context, columns []Column) (*stepSample, error) {
	maxStepCount := max(1<<19/len(columns), 1024)
	return s.ReduceSequentially(ctx, func(batches Batches) *stepSample {
		sample, lastRows := &stepSample{make([][]lag.TimeStep, len(columns))}, map[uint64][]float64{}
		for b := range batches {
			for i := range b.Weights {
				if len(sample.Steps[0]) == maxStepCount {
					return sample
				}
				last, isSeen := lastRows[b.GetGroup(i)]
				if !isSeen {
					last = make([]float64, len(columns))
					lastRows[b.GetGroup(i)] = last
				}
				for c, column := range columns {
					if isSeen {
						sample.Steps[c] = append(sample.Steps[c], lag.TimeStep{From: last[c], To: b.GetCell(i, column.Index)})
					}
					last[c] = b.GetCell(i, column.Index)
				}
			}
		}
		return sample
	}, func(sample, later *stepSample) {
		for c, steps := range later.Steps {
			sample.Steps[c] = append(sample.Steps[c], steps[:min(len(steps), maxStepCount-len(sample.Steps[c]))]...)
		}
	})
}

// InferTimeIndex sets r.Time to the first input that holds dates or years which mostly increase. Failing that, it
// takes one whose times mostly decrease, or repeat for several series, so that applying the lags reports the row.
func (r *ColumnRoles) InferTimeIndex(ctx context.Context, source *Source) error {
	columns := slices.CompactFunc(slices.Clone(r.Inputs), func(a, b Column) bool { return a.Index == b.Index })
	columns = slices.DeleteFunc(columns, func(c Column) bool { return r.roles[c.Index] == roleTarget })
	if len(columns) == 0 {
		return nil
	}
	sample, err := source.sampleSteps(ctx, columns)
	if err != nil {
		return err
	}
	for c, column := range columns {
		steps, reading := sample.Steps[c], r.Table.Columns()[column.Index].Reading
		base := lag.Calendar{Column: reading.Name, Unit: lag.Second}
		if reading.UTCOffsets != nil {
			base.UTCOffset = reading.UTCOffsets[0]
		}
		var increaseCount, decreaseCount, tieCount int
		isYear, isClock := column.Kind == encode.Number && len(steps) >= minStepCount, true
		for _, step := range steps {
			switch {
			case step.To > step.From:
				increaseCount++
			case step.To < step.From:
				decreaseCount++
			case step.To == step.From:
				tieCount++
			}
			isYear = isYear && min(step.From, step.To) >= minYear && max(step.From, step.To) <= maxYear && step.To == math.Floor(step.To)
			isClock = isClock && !(math.Abs(step.To) > 24*60*60) // a time of day alone wraps at midnight
		}
		if isYear && tieCount == 0 && min(increaseCount, decreaseCount) == 0 {
			base.Unit = lag.Year
		} else if column.Kind != encode.Time || isClock {
			continue
		}
		index := &TimeIndex{lag.InferCalendar(base, steps), column.Index}
		isDominant := func(count int) bool { return count > 0 && 5*count >= 4*(increaseCount+decreaseCount+tieCount) }
		if isDominant(increaseCount) {
			r.Time = index
			break
		}
		if r.Time == nil && (isDominant(decreaseCount) || tieCount > 0 && increaseCount > 10*decreaseCount && sample.hasSeriesLabel(columns, steps)) {
			r.Time = index
		}
	}
	return nil
}

// hasSeriesLabel reports whether a text column changes at every repeated time, as the label of interleaved series does.
func (sample *stepSample) hasSeriesLabel(columns []Column, times []lag.TimeStep) bool {
	for c, column := range columns {
		isLabel := column.Kind == encode.Category
		for i, step := range sample.Steps[c] {
			isLabel = isLabel && (times[i].From != times[i].To || step.From != step.To)
		}
		if isLabel {
			return true
		}
	}
	return false
}

// OrderGroupsByTime returns a source whose partitions are consecutive ranges of time in all its series.
// It returns s, which must be unbound, unless that has both groups and a time index.
func (s *Source) OrderGroupsByTime(ctx context.Context) (*Source, error) {
	input := slices.IndexFunc(s.Inputs, func(c Column) bool { return s.Time != nil && c.Index == s.Time.Index })
	if input < 0 || !s.Grouped {
		return s, nil
	}
	sample, err := s.sampleByValue(ctx, input)
	if err != nil {
		return nil, err
	}
	dependence := &TimeDependence{Input: s.Inputs[input]}
	for _, group := range sample {
		dependence.times = append(dependence.times, group.Value)
	}
	ordered := s.OrderByTime(dependence)
	ordered.Grouped = false
	return ordered, nil
}
