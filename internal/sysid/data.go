// Package sysid identifies nonlinear state-space models by their free-run error. See docs/system-identification.md.
package sysid

import (
	"math"

	"github.com/molf-nn/molf/internal/linalg"
)

// Data holds standardized rows.
type Data struct {
	// Features has a row [1, z] for each step, with z as in model.StateSpace and no missing value.
	Features     linalg.Dense
	ControlCount int
	// LaggedTargets has, for each column of Features, the target of which it is a lag, or −1.
	LaggedTargets []int
	// Targets is NaN where a value is missing.
	Targets linalg.Dense
	Weights []float64
	Spans   []Span
}

// Span is the consecutive rows from Start to before End, of which those from Split on are held out.
type Span struct{ Start, Split, End int }

// subset selects the rows of each span that are scored.
type subset func(Span) (start, end int)

func selectTraining(s Span) (start, end int)   { return s.Start, s.Split }
func selectValidation(s Span) (start, end int) { return s.Split, s.End }
func selectAll(s Span) (start, end int)        { return s.Start, s.End }

func (d *Data) countRows(rows subset) (total, longest int) {
	for _, span := range d.Spans {
		start, end := rows(span)
		total, longest = total+end-start, max(longest, end-start)
	}
	return total, longest
}

// segment is a run that follows the measured targets from start, runs freely from origin, and stops before end.
type segment struct {
	start, origin, end int
	overdrive          float64 // the fraction by which the controls are amplified
}

// sampling describes a set of segments.
type sampling struct {
	rows            subset
	warmup, horizon int
	maxRowCount     int     // approximate, over all segments
	overlap         int     // the most segments that score one row
	phase           float64 // from 0 to 1; it shifts the segments
}

// listSegments returns evenly spaced segments.
func (d *Data) listSegments(s sampling) (segments []segment) {
	total, longest := d.countRows(s.rows)
	horizon, warmup := min(s.horizon, longest), min(s.warmup, longest/4)
	stride := max(float64(total)*float64(horizon+warmup)/float64(s.maxRowCount), float64(horizon)/float64(s.overlap), 1)
	position := -s.phase * stride // of the next origin, from the first scored row of a span
	for _, span := range d.Spans {
		first, end := s.rows(span)
		first = max(first, span.Start+min(warmup, (end-span.Start)/4))
		if first >= end {
			continue
		}
		// Segments that begin before a span are truncated, so that its first rows count as much as the others.
		if stride < float64(horizon) {
			position = stride - float64(horizon) - s.phase*stride
		}
		for ; position < float64(end-first); position += stride {
			origin := first + int(math.Floor(position))
			if stop := min(origin+horizon, end); stop > first {
				origin = max(origin, first)
				segments = append(segments, segment{max(origin-warmup, span.Start), origin, stop, 0})
			}
		}
		position -= float64(end - first)
	}
	return segments
}

// listWindows returns the first rows of at most about maxCount evenly spaced windows of training rows.
func (d *Data) listWindows(length, maxCount int) (starts []int) {
	total, _ := d.countRows(selectTraining)
	stride, index := linalg.CeilDiv(total, maxCount), 0
	for _, span := range d.Spans {
		for row := span.Start; row+length <= span.Split; row++ {
			if index++; index%stride == 0 {
				starts = append(starts, row)
			}
		}
	}
	return starts
}

// getFilledTargets returns the targets of a row, with missing values filled, from the lags of the next row.
func (d *Data) getFilledTargets(row int) []float64 {
	return d.Features.GetRow(row + 1)[1+d.ControlCount:][:d.Targets.Cols]
}
