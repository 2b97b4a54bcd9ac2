package analysis

import (
	"context"
	"fmt"

	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/table"
)

// Simulation holds a row of target values for each row of a table. Low and High are nil without intervals.
type Simulation struct{ Values, Low, High [][]float64 }

// ComputeSimulation reads the targets of the first warmupCount rows of each series in t, and runs m
// on its own predictions over the rest. The result repeats the targets that were read.
func ComputeSimulation(ctx context.Context, m *model.Model, t *table.Table, warmupCount int, options RunOptions) (*Simulation, error) {
	f, err := newSeriesSet(m, options)
	if err != nil {
		return nil, err
	}
	// Each table row takes its series' row and location, and its results.
	if err := f.reserveResults(2 * float64(t.Rows())); err != nil {
		return nil, fmt.Errorf("a simulation of %d rows %w; use fewer rows or more memory", t.Rows(), err)
	}
	type location struct {
		series *series
		row    int
	}
	locations, rowCounts := make([]location, 0, t.Rows()), map[*series]int{}
	isRequired := func(name string) bool { return warmupCount > 0 || !f.isTarget(name) }
	err = f.visitRows(ctx, t, isRequired, func(row tableRow) error {
		s := row.series
		if _, err := f.appendRow(row); err != nil {
			return err
		}
		if rowCounts[s]++; rowCounts[s] <= warmupCount {
			s.pastRowCount = len(s.rows)
		}
		locations = append(locations, location{s, len(s.rows) - 1})
		return nil
	})
	if err != nil {
		return nil, err
	}
	trajectories := map[*series]Trajectory{}
	for _, s := range f.series {
		for j, target := range m.Schema.Targets {
			if warmupCount > 0 && s.listPastValues(j) == nil {
				return nil, f.addGroupName(s, fmt.Errorf("%q is missing in all %d warm-up rows; supply it, or use a warm-up of 0", target.Name, s.pastRowCount))
			}
		}
		s.stepCount = len(s.rows) - s.pastRowCount
		run, err := f.startRun(s)
		if err == nil {
			trajectories[s], err = run.computeSteps(ctx, s.stepCount)
		}
		if err != nil {
			return nil, f.addGroupName(s, err)
		}
	}
	collectRows := func(selectRows func(Trajectory) [][]float64) [][]float64 {
		rows := make([][]float64, len(locations))
		for i, l := range locations {
			if step := l.row - l.series.pastRowCount; step >= 0 {
				rows[i] = selectRows(trajectories[l.series])[step]
			} else {
				rows[i] = l.series.rows[l.row][:f.timeColumn:f.timeColumn]
			}
		}
		return rows
	}
	result := &Simulation{Values: collectRows(func(t Trajectory) [][]float64 { return t.Steps })}
	if options.Level != 0 {
		result.Low = collectRows(func(t Trajectory) [][]float64 { return t.Low })
		result.High = collectRows(func(t Trajectory) [][]float64 { return t.High })
	}
	return result, nil
}
