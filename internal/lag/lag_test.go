package lag

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestShiftColumnsLagsWithinEachGroup(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		groups := rapid.SliceOf(rapid.Uint64Max(2)).Draw(t, "groups")
		lags := rapid.SliceOfN(rapid.IntRange(0, 5), 1, 3).Draw(t, "lags")
		size := rapid.IntRange(1, 9).Draw(t, "chunk")
		s := NewShifter(lags, nil)
		history := map[uint64][]float64{}
		row := 0
		for chunk := range slices.Chunk(groups, size) {
			columns := make([][]float64, len(lags))
			for c := range columns {
				for i := range chunk {
					columns[c] = append(columns[c], float64(row+i))
				}
			}
			s.ShiftColumns(columns, chunk, nil)
			for i, group := range chunk {
				history[group] = append(history[group], float64(row+i))
				for c, lag := range lags {
					index, got := len(history[group])-1-lag, columns[c][i]
					if index < 0 && !math.IsNaN(got) || index >= 0 && got != history[group][index] {
						t.Fatalf("row %d, lag %d: got %v", row+i, lag, got)
					}
				}
			}
			row += len(chunk)
		}
	})
}
