package analysis

import (
	"cmp"
	"context"

	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/table"
)

// Preview is the latest rows of a series, and a forecast that starts at row Origin of them.
type Preview struct {
	Trajectory             // its Times are those of History, and of the steps after it
	History    [][]float64 // by row and target
	Origin     int
}

// ComputePreviews forecasts the first maxCount series that are long enough, and also returns the number of all series. If a forecast
// needs future inputs that t lacks, it starts stepCount rows before the end. A stepCount of 0 selects a quarter of the rows that are shown.
func ComputePreviews(ctx context.Context, m *model.Model, t *table.Table, maxCount, stepCount int, options RunOptions) (previews []Preview, seriesCount int, err error) {
	const minHistoryCount, maxStepCount = 200, 1000
	f, err := newSeriesSet(m, options)
	if err != nil {
		return nil, 0, err
	}
	stepCount = min(stepCount, maxStepCount)
	f.retainedRowCount = max(f.retainedRowCount, minHistoryCount, 3*stepCount)
	if err := f.readHistory(ctx, t); err != nil {
		return nil, 0, err
	}
	for _, s := range f.series {
		if len(previews) == maxCount {
			break
		}
		var preview Preview
		for _, row := range s.rows[:s.pastRowCount] {
			preview.History = append(preview.History, row[:f.timeColumn])
		}
		s.stepCount = cmp.Or(stepCount, (s.pastRowCount+3)/4)
		if _, err := f.buildColumnReaders(s); err != nil {
			s.stepCount = min(cmp.Or(stepCount, s.pastRowCount), (s.pastRowCount-f.maxLag)/2)
			s.pastRowCount -= s.stepCount
		}
		if s.pastRowCount < f.maxLag || s.stepCount < 1 {
			continue
		}
		run, err := f.startRun(s)
		if err == nil {
			preview.Trajectory, err = run.computeSteps(ctx, s.stepCount)
		}
		if err != nil { // such as a missing input, which only a forecast needs to report
			continue
		}
		preview.Group, preview.Origin = s.name, s.pastRowCount
		if readTime := f.extendTimes(s, f.timeColumn); readTime != nil {
			for row := range s.pastRowCount + s.stepCount {
				preview.Times = append(preview.Times, readTime(row))
			}
		}
		previews = append(previews, preview)
	}
	return previews, len(f.series), ctx.Err()
}
