// Package lag turns columns into their lagged values, on the calendar of their series.
package lag

import (
	"math"
	"slices"
)

// Shifter delays columns, chunk after chunk. Each group has its own history.
type Shifter struct {
	lags     []int
	maxLag   int
	calendar *Calendar
	series   map[uint64]*series
}

// series holds a delay line for each column of one group.
type series struct {
	rowCount    int
	ringBuffers [][]float64 // grown on demand
	cursor      Cursor
	filledEnd   int // the rows before this index are within maxLag of a missing row
}

// RowError is an error in the time of a row, whose index counts from the start of the chunk.
type RowError struct {
	Row int
	Err error
}

// NewShifter returns a shifter that delays column c by lags[c] steps, which may be 0.
// If calendar is nil, each row is one step.
func NewShifter(lags []int, calendar *Calendar) *Shifter {
	return &Shifter{lags: lags, maxLag: slices.Max(append([]int{0}, lags...)), calendar: calendar, series: map[uint64]*series{}}
}

// ShiftColumns replaces each value by the one lags[c] steps earlier in the same group,
// or by NaN if the group starts later. If groups is nil there is one group, and if times is nil each row is one step.
// Delayed columns must not share storage; the others are not written.
//
// A time that has no row repeats the values of the row before. filledRows lists the rows within the longest lag of one.
func (s *Shifter) ShiftColumns(columns [][]float64, groups []uint64, times []float64) (filledRows []int, _ *RowError) {
	if len(columns) == 0 {
		return nil, nil
	}
	for start, end := 0, len(columns[0]); start < len(columns[0]); start = end {
		var group uint64
		if groups != nil {
			group = groups[start]
			for end = start + 1; end < len(columns[0]) && groups[end] == group; {
				end++
			}
		}
		history := s.series[group]
		if history == nil {
			history = &series{ringBuffers: make([][]float64, len(s.lags))}
			s.series[group] = history
		}
		for row := start; times != nil && row < end; row++ {
			missingCount, err := history.cursor.Advance(s.calendar, times[row])
			if err != nil {
				return nil, &RowError{row, err}
			}
			if missingCount > 0 {
				s.shiftRange(history, columns, start, row)
				s.repeatLastRow(history, min(missingCount, s.maxLag))
				start = row
			}
			if history.rowCount+row-start < history.filledEnd {
				filledRows = append(filledRows, row)
			}
		}
		s.shiftRange(history, columns, start, end)
	}
	return filledRows, nil
}

func (s *Shifter) shiftRange(history *series, columns [][]float64, start, end int) {
	for c, lag := range s.lags {
		if lag > 0 {
			history.delayValues(c, lag, columns[c][start:end])
		}
	}
	history.rowCount += end - start
}

func (s *Shifter) repeatLastRow(history *series, count int) {
	for c, lag := range s.lags {
		if lag > 0 {
			last := history.ringBuffers[c][(history.rowCount-1)%lag]
			history.delayValues(c, lag, slices.Repeat([]float64{last}, count))
		}
	}
	history.rowCount += count
	history.filledEnd = history.rowCount + s.maxLag
}

func (s *series) delayValues(c, lag int, values []float64) {
	ringBuffer := s.ringBuffers[c]
	for len(ringBuffer) < min(lag, s.rowCount+len(values)) {
		ringBuffer = append(ringBuffer, math.NaN())
	}
	s.ringBuffers[c] = ringBuffer
	index := s.rowCount % lag
	for i, v := range values {
		values[i], ringBuffer[index] = ringBuffer[index], v
		if index++; index == lag {
			index = 0
		}
	}
}
