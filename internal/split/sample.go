package split

import (
	"cmp"
	"math"
	"slices"
)

// Merger is the payload of a sampled row. Merge combines two payloads that have the same key.
type Merger[T any] interface{ Merge(other T) T }

// Sample is a bottom-k sample: the Size distinct rows with the smallest keys. It is
// independent of the row order and of how rows are distributed over processes, and a
// repeated row equals one row of twice the weight. Its fields are exported for gob.
type Sample[T Merger[T]] struct {
	Size  int    // may be decreased at any time, but never increased
	Limit uint64 // upper bound on the keys in the sample
	Rows  []SampledRow[T]
}

// SampledRow is an element of a Sample. Key is a uniformly distributed hash.
type SampledRow[T any] struct {
	Key    uint64
	Weight float64
	Values T
}

// NewSample returns an empty sample of at most size rows.
func NewSample[T Merger[T]](size int) *Sample[T] {
	return &Sample[T]{Size: size, Limit: math.MaxUint64}
}

// Add adds a row, unless its key exceeds Limit.
func (s *Sample[T]) Add(row SampledRow[T]) {
	if row.Key > s.Limit {
		return
	}
	if s.Rows = append(s.Rows, row); len(s.Rows) >= 2*s.Size {
		s.Compact()
	}
}

// Merge adds the rows of other, and compacts the result.
func (s *Sample[T]) Merge(other *Sample[T]) {
	s.Rows = append(s.Rows, other.Rows...)
	s.Compact()
}

// Compact sorts the rows by key, merges equal keys and keeps the first Size rows.
func (s *Sample[T]) Compact() {
	slices.SortFunc(s.Rows, func(a, b SampledRow[T]) int { return cmp.Compare(a.Key, b.Key) })
	kept := s.Rows[:0]
	for _, row := range s.Rows {
		if n := len(kept); n > 0 && kept[n-1].Key == row.Key {
			kept[n-1].Weight += row.Weight
			kept[n-1].Values = kept[n-1].Values.Merge(row.Values)
		} else if n < s.Size {
			kept = append(kept, row)
		}
	}
	if s.Rows = kept; len(kept) == s.Size {
		s.Limit = kept[s.Size-1].Key
	}
}

// EstimateDistinctCount estimates the number of distinct keys added to a compacted
// sample, as len(Rows)·2⁶⁴/Limit. It is exact if the sample is not full.
func (s *Sample[T]) EstimateDistinctCount() float64 {
	return float64(len(s.Rows)) * (0x1p64 / float64(s.Limit))
}

// unit is a group or a distinct row: the smallest set of rows that is assigned to a partition.
type unit struct {
	Hash, Group uint64
	Class       int // the minimum over its rows
	Weight      float64
}

// unitLabels is the payload of a sampled unit.
type unitLabels struct {
	Group uint64
	Class int
}

func (l unitLabels) Merge(other unitLabels) unitLabels {
	return unitLabels{l.Group, min(l.Class, other.Class)}
}

// sample is a Sample of units whose size is a parameter of each call. Its zero value is empty.
type sample struct{ Units *Sample[unitLabels] }

func (s *sample) resize(size int) *Sample[unitLabels] {
	if s.Units == nil {
		s.Units = NewSample[unitLabels](size)
	}
	s.Units.Size = size
	return s.Units
}

func (s *sample) add(u unit, size int) {
	s.resize(size).Add(SampledRow[unitLabels]{u.Hash, u.Weight, unitLabels{u.Group, u.Class}})
}

func (s *sample) merge(other *sample, size int) { s.resize(size).Merge(other.resize(size)) }

// close returns the sampled units and the estimated number of distinct units.
func (s *sample) close(size int) (units []unit, distinctCount int) {
	s.resize(size).Compact()
	for _, row := range s.Units.Rows {
		units = append(units, unit{row.Key, row.Values.Group, row.Values.Class, row.Weight})
	}
	return units, int(s.Units.EstimateDistinctCount())
}

// MixHash combines the hash h with v, by the finalizer of SplitMix64.
func MixHash(h, v uint64) uint64 {
	h = (h ^ v) + 0x9e3779b97f4a7c15
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}
