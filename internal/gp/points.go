package gp

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/linalg"
)

const (
	// outerFraction of the points reach up to outerMargin ranges beyond the training range. At m ranges
	// beyond it, the student may deviate as if the teacher's standard deviation were outerStdDev·m² more.
	outerFraction = 0.1
	outerMargin   = 0.9
	outerStdDev   = 1
)

// samplePoints returns points at which a student imitates the teacher, and a variance to add at each. Each is uniform in the bounding
// box, uniform in the quantiles of each input, or between two rows, which keeps the correlations of the inputs.
func samplePoints(d *Design, count int, random *rand.Rand) (points linalg.Dense, extraVariances []float64) {
	n := d.CountRows()
	points, extraVariances = linalg.New[float64](d.Inputs.Rows, count), make([]float64, count)
	// Below its minimum, a transform of an input continues along its tangent.
	sorted, minimums := make([][]float64, d.Inputs.Rows), make([]float64, d.Inputs.Rows)
	for k, b := range d.InputTransforms {
		switch sorted[k] = listDistinctValues(d.Inputs.GetRow(k)); {
		case b == nil:
			minimums[k] = math.Inf(-1)
		case d.isPositive(k):
			minimums[k] = sorted[k][0] / inputMargin
		default:
			minimums[k] = b.Unit*b.Low - b.Offset
		}
	}
	for i := range count {
		kind, first, second, position := random.Float64(), random.IntN(n), random.IntN(n), random.Float64()
		margin := min(2/float64(n), 0.1)
		if kind < outerFraction {
			margin = outerMargin * position * position
			stdDev := outerStdDev * margin * margin
			extraVariances[i] = stdDev * stdDev
		}
		rowOffset := random.Uint64() >> 1
		for k, levels := range sorted {
			values, low, high := d.Inputs.GetRow(k), levels[0], levels[len(levels)-1]
			var v float64
			switch group := d.Groups[k]; {
			case group != Continuous && kind < 0.75:
				v = values[rand.NewPCG(rowOffset, uint64(group)).Uint64()%uint64(n)]
			case group != Continuous:
				v = values[first]
			case kind < 0.55:
				u := random.Float64()
				if kind > 0.35 { // polynomial errors are largest at the boundary
					u = (1 - math.Cos(math.Pi*u)) / 2
				}
				v = low + (high-low)*((1+2*margin)*u-margin)
				if kind >= outerFraction {
					v = max(v, minimums[k])
				}
			case kind < 0.75:
				level := random.IntN(len(levels))
				v = levels[level] + random.Float64()*(levels[min(level+1, len(levels)-1)]-levels[level])
			default:
				v = values[first] + position*position*(0.5+0.5*random.Float64())*(values[second]-values[first])
			}
			points.SetElement(k, i, v)
		}
	}
	return points, extraVariances
}

// sampleInnerPoints returns about count points of samplePoints, without those that lie far outside the training range.
func sampleInnerPoints(d *Design, count int, random *rand.Rand) linalg.Dense {
	points, extraVariances := samplePoints(d, count, random)
	var inner []int
	for i, variance := range extraVariances {
		if variance == 0 {
			inner = append(inner, i)
		}
	}
	return selectColumns(points, inner)
}

// sampleNeighbours returns for each point one that is displaced within the bounding box, which shows the student's error near it.
func sampleNeighbours(d *Design, points linalg.Dense, random *rand.Rand) linalg.Dense {
	neighbours := linalg.New[float64](points.Rows, points.Cols)
	for i := range points.Cols {
		first, second := random.IntN(d.CountRows()), random.IntN(d.CountRows())
		for k, group := range d.Groups {
			v := points.GetElement(k, i)
			if group == Continuous {
				values := d.Inputs.GetRow(k)
				v = min(max(v+0.3*(values[first]-values[second]), slices.Min(values)), slices.Max(values))
			}
			neighbours.SetElement(k, i, v)
		}
	}
	return neighbours
}
