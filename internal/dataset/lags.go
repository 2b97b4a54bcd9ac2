package dataset

import (
	"context"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/lag"
	"github.com/molf-nn/molf/internal/spool"
)

// GetMaxLag returns the longest lag.
func (l *Layout) GetMaxLag() int {
	maxLag := 0
	for _, c := range l.Inputs {
		maxLag = max(maxLag, c.Lag)
	}
	return maxLag
}

// AddLagColumns returns a source that applies its inputs' lags, and keeps at most
// memory bytes of their values in memory. The first rows of each group, which have
// too few preceding rows, are excluded. So are the rows within the longest lag of a
// missing time, unless they are the majority. The source must be closed.
func (s Source) AddLagColumns(ctx context.Context, memory int64) (*Source, error) {
	if err := s.CheckTimeOrder(ctx); err != nil {
		return nil, err
	}
	if s.GetMaxLag() == 0 {
		return &s, nil
	}
	// An extra column of zeros, with the maximum lag, is NaN where there are too few preceding rows, and 1 in filled rows.
	var lags []int
	for _, c := range s.Inputs {
		if c.Lag > 0 {
			lags = append(lags, c.Lag)
		}
	}
	lags = append(lags, s.GetMaxLag())
	shifter := lag.NewShifter(lags, s.Time.GetCalendar())
	if err := s.replayPrecedingShards(ctx, shifter); err != nil {
		return nil, err
	}
	store := spool.New(memory)
	var record []float64
	filledBalance := 0 // the filled rows less the others
	err := s.VisitBatches(ctx, func(b *Batch) error {
		n := len(b.Weights)
		record = resizeSlice(record, n*len(lags))
		columns := slices.Collect(slices.Chunk(record, n))
		for c, values := range s.selectLaggedColumns(b) {
			copy(columns[c], values)
		}
		clear(columns[len(lags)-1])
		filledRows, rowError := shifter.ShiftColumns(columns, b.Groups, s.Time.getTimes(b))
		if rowError != nil {
			return s.newCellError(b, rowError.Row, s.Time.Index, "%v", rowError.Err)
		}
		for _, row := range filledRows {
			columns[len(lags)-1][row]++
		}
		filledBalance += 2*len(filledRows) - n
		isInMemory := store.FitsInMemory(len(record))
		err := store.AppendRecord(record)
		if isInMemory {
			s.lagBytes, record = s.lagBytes+8*int64(len(record)), nil
		}
		return err
	})
	s.lagValues = store
	var balances []int
	if err = cluster.SynchronizeError(s.Comm, err); err == nil {
		balances, err = cluster.AllGather(s.Comm, filledBalance)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	filledBalance = 0
	for _, balance := range balances {
		filledBalance += balance
	}
	s.excludesFilledRows = filledBalance < 0
	return &s, nil
}

// selectLaggedColumns returns the columns of the inputs that have a lag.
func (s *Source) selectLaggedColumns(b *Batch) (columns [][]float64) {
	for j, c := range s.Inputs {
		if c.Lag > 0 {
			columns = append(columns, b.Inputs[j])
		}
	}
	return columns
}

// replayPrecedingShards passes to shifter the last rows of each group on the lower ranks.
func (s *Source) replayPrecedingShards(ctx context.Context, shifter *lag.Shifter) error {
	if cluster.GetSize(s.Comm) == 1 {
		return nil
	}
	maxLag := s.GetMaxLag()
	tails := map[uint64][][]float64{} // by group and column
	err := s.VisitBatches(ctx, func(b *Batch) error {
		columns := s.selectLaggedColumns(b)
		if s.Time != nil {
			columns = append(columns, s.Time.getTimes(b))
		}
		for i := range b.Weights {
			group := b.GetGroup(i)
			tail := tails[group]
			if tail == nil {
				tail = make([][]float64, len(columns))
				tails[group] = tail
			}
			for c, values := range tail {
				tail[c] = append(values[max(0, len(values)+1-maxLag):], columns[c][i])
			}
		}
		return nil
	})
	if err := cluster.SynchronizeError(s.Comm, err); err != nil {
		return err
	}
	tailsByRank, err := cluster.AllGather(s.Comm, tails)
	if err != nil {
		return err
	}
	for _, rankTails := range tailsByRank[:s.Comm.Rank()] {
		for group, tail := range rankTails {
			n := len(tail[0])
			var times []float64
			if s.Time != nil {
				tail, times = tail[:len(tail)-1], tail[len(tail)-1]
			}
			// The rank that holds these rows, or else the next one, reports an error in their times.
			_, _ = shifter.ShiftColumns(append(tail, make([]float64, n)), slices.Repeat([]uint64{group}, n), times)
		}
	}
	return nil
}

// readLags replaces the lagged inputs of batch i by their lagged values.
func (s *Source) readLags(i int, b *Batch) error {
	if s.lagValues == nil {
		return nil
	}
	record, err := s.lagValues.ReadRecord(i, b.lagBuffer)
	if err != nil {
		return err
	}
	if !s.lagValues.IsInMemory(i) {
		b.lagBuffer = record
	}
	n := len(b.Weights)
	for j, c := range s.Inputs {
		if c.Lag > 0 {
			b.Inputs[j], record = record[:n:n], record[n:]
		}
	}
	for row, marker := range record {
		if math.IsNaN(marker) || marker != 0 && s.excludesFilledRows {
			b.excludeRow(row)
		}
	}
	return nil
}
