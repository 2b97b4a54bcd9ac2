package dataset

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/molf-nn/molf/internal/cluster"
	"github.com/molf-nn/molf/internal/linalg"
)

// timeLimit ends a source's reductions early.
type timeLimit struct {
	deadline       time.Time
	hasSkippedRows atomic.Bool
}

// WithDeadline returns a source whose reductions end by deadline, unless that is zero. To do so
// they skip the last rows of each range, so the rows that they read are spread over the table.
func (s Source) WithDeadline(deadline time.Time) *Source {
	if s.timeLimit = nil; !deadline.IsZero() {
		s.timeLimit = &timeLimit{deadline: deadline}
	}
	return &s
}

// HasSkippedRows reports whether the deadline ended a reduction early on any rank.
func (s *Source) HasSkippedRows() (bool, error) {
	if s.timeLimit == nil {
		return false, nil
	}
	flags, err := cluster.AllGather(s.Comm, s.timeLimit.hasSkippedRows.Load())
	return slices.Contains(flags, true), err
}

// limitRange ends range i of a reduction that began at start, when its share of the time has passed.
// The first range reads at least one batch.
func (s *Source) limitRange(batches Batches, start time.Time, i, rangeCount int) Batches {
	limit, threadCount := s.timeLimit, s.Pool.CountThreads()
	if limit == nil {
		return batches
	}
	// The first ranges may borrow some time, so that a brief delay skips no rows.
	const borrowedFraction = 0.2
	share := borrowedFraction + (1-borrowedFraction)*float64(1+i/threadCount)/float64(linalg.CeilDiv(rangeCount, threadCount))
	end := start.Add(time.Duration(share * float64(limit.deadline.Sub(start))))
	return func(yield func(*Batch) bool) {
		isRequired := i == 0
		for b := range batches {
			if !isRequired && time.Now().After(end) {
				limit.hasSkippedRows.Store(true)
				return
			}
			if isRequired = false; !yield(b) {
				return
			}
		}
	}
}
