package evaluator

import (
	"slices"
	"sort"

	"github.com/molf-nn/molf/internal/linalg"
)

// RowSelection lists the rows of one sweep as blocks, each of which consists of segments.
type RowSelection struct {
	segments     []segment
	blockOffsets []int // index of each block's first segment, followed by len(segments)

	spanRanges   []segment
	recordBuffer []float64
}

func (s *RowSelection) countBlocks() int { return len(s.blockOffsets) - 1 }

func (s *RowSelection) getBlock(i int) []segment {
	return s.segments[s.blockOffsets[i]:s.blockOffsets[i+1]]
}

// VisitSegments calls visit with each selected range of rows [from, to), and the index of its block in Rows.
func (s *RowSelection) VisitSegments(visit func(blockIndex, from, to int)) {
	for _, selected := range s.segments {
		visit(int(selected.recordIndex), int(selected.from), int(selected.to))
	}
}

// SelectRows selects the rows that request covers.
func (s *RowSelection) SelectRows(rows *Rows, request *Request) error {
	s.segments, s.blockOffsets, s.spanRanges = s.segments[:0], append(s.blockOffsets[:0], 0), s.spanRanges[:0]
	switch {
	case request.Minibatch != nil:
		for indices := range slices.Chunk(request.Minibatch, BlockRows/SegmentRows) {
			for _, index := range indices {
				s.segments = append(s.segments, rows.getMinibatchSegment(index))
			}
			s.blockOffsets = append(s.blockOffsets, len(s.segments))
		}
	case request.Span.Fraction > 0:
		for _, b := range rows.blocks {
			for _, start := range []float64{request.Span.Start, request.Span.Start - 1} {
				if err := s.addPositionRange(rows, b, start, start+request.Span.Fraction); err != nil {
					return err
				}
			}
		}
		s.packRanges()
	default:
		for _, b := range rows.blocks {
			s.segments = append(s.segments, segment{b, 0, b.rowCount})
			s.blockOffsets = append(s.blockOffsets, len(s.segments))
		}
	}
	return nil
}

// addPositionRange adds the rows of b whose sample positions are in [from, to).
func (s *RowSelection) addPositionRange(rows *Rows, b block, from, to float64) error {
	if b.maxPosition < from || b.minPosition >= to {
		return nil
	}
	rowRange := segment{b, 0, b.rowCount}
	if b.minPosition < from || b.maxPosition >= to {
		record, err := rows.ReadBlock(int(b.recordIndex), &s.recordBuffer)
		if err != nil {
			return err
		}
		positions := record.GetRow(record.Rows - 1)
		rowRange.from, rowRange.to = int32(sort.SearchFloat64s(positions, from)), int32(sort.SearchFloat64s(positions, to))
	}
	s.spanRanges = append(s.spanRanges, rowRange)
	return nil
}

// packRanges packs spanRanges into an even number of blocks, which balances two threads.
func (s *RowSelection) packRanges() {
	rowCount := 0
	for _, rowRange := range s.spanRanges {
		rowCount += int(rowRange.to - rowRange.from)
	}
	if rowCount == 0 {
		return
	}
	blockSize := int32(vectorLanes * linalg.CeilDiv(rowCount, vectorLanes*2*linalg.CeilDiv(rowCount, 2*BlockRows)))
	remainingRows := blockSize
	for _, rowRange := range s.spanRanges {
		for rowRange.from < rowRange.to {
			n := min(remainingRows, rowRange.to-rowRange.from)
			s.segments = append(s.segments, segment{rowRange.block, rowRange.from, rowRange.from + n})
			if rowRange.from, remainingRows = rowRange.from+n, remainingRows-n; remainingRows == 0 {
				s.blockOffsets, remainingRows = append(s.blockOffsets, len(s.segments)), blockSize
			}
		}
	}
	if remainingRows < blockSize {
		s.blockOffsets = append(s.blockOffsets, len(s.segments))
	}
}
