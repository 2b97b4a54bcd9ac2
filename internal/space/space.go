// Package space describes the allowed values of inputs, and generates space-filling designs over them.
//
// A point holds a raw value for each variable. Its unit coordinates map each range to [0, 1].
package space

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Variable is the set of allowed values of one input. If Low equals High, it is fixed.
type Variable struct {
	Low, High float64
	// Step, if positive, allows only Low + k·Step. High is one of those.
	Step float64
	// Values, if not nil, lists the allowed values in increasing order, from Low to High.
	Values []float64
	// IsLog makes the unit coordinate linear in the logarithm. Low must be positive.
	IsLog bool
	// IsCategorical marks Values as labels, which have no order.
	IsCategorical bool
}

// NewList returns the variable that takes one or more listed values.
func NewList(values []float64, isCategorical bool) Variable {
	sorted := slices.Compact(slices.Sorted(slices.Values(values)))
	return Variable{Low: sorted[0], High: sorted[len(sorted)-1], Values: sorted, IsCategorical: isCategorical}
}

// IsFixed reports whether there is one value, which may be NaN.
func (v *Variable) IsFixed() bool { return !(v.Low < v.High) }

// IsContinuous reports whether every number of a range is allowed.
func (v *Variable) IsContinuous() bool { return !v.IsFixed() && v.Step == 0 && v.Values == nil }

// CountValues returns the number of allowed values, which is +Inf for a continuous variable.
func (v *Variable) CountValues() float64 {
	switch {
	case v.IsFixed():
		return 1
	case v.Values != nil:
		return float64(len(v.Values))
	}
	return math.Round((v.High-v.Low)/v.Step) + 1
}

// EncodeValue returns the unit coordinate of a value.
func (v *Variable) EncodeValue(value float64) float64 {
	switch {
	case v.IsFixed():
		return 0
	case v.IsLog:
		return math.Log(value/v.Low) / math.Log(v.High/v.Low)
	}
	return (value - v.Low) / (v.High - v.Low)
}

// DecodeValue inverts EncodeValue within the range. It does not round to an allowed value.
func (v *Variable) DecodeValue(u float64) float64 {
	switch {
	case u <= 0:
		return v.Low
	case u >= 1:
		return v.High
	case v.IsLog:
		return min(v.Low*math.Pow(v.High/v.Low, u), v.High)
	}
	return min(v.Low+u*(v.High-v.Low), v.High)
}

// ComputeDerivative returns the derivative of DecodeValue where it equals value.
func (v *Variable) ComputeDerivative(value float64) float64 {
	if v.IsLog {
		return value * math.Log(v.High/v.Low)
	}
	return v.High - v.Low
}

// RoundValue returns the nearest allowed value.
func (v *Variable) RoundValue(value float64) float64 {
	if value = min(max(value, v.Low), v.High); v.CountValues() == 1 || v.IsContinuous() {
		return value
	}
	return v.getValue(v.findIndex(value))
}

// findIndex returns the index of the allowed value of a discrete variable that is nearest to value.
func (v *Variable) findIndex(value float64) float64 {
	if v.Values == nil {
		return math.Round((value - v.Low) / v.Step)
	}
	i, _ := slices.BinarySearch(v.Values, value)
	if i == len(v.Values) || i > 0 && value-v.Values[i-1] < v.Values[i]-value {
		i--
	}
	return float64(i)
}

func (v *Variable) getValue(index float64) float64 {
	if v.Values != nil {
		return v.Values[int(index)]
	}
	return v.Low + index*v.Step
}

// ComputeQuantile returns the allowed value at a probability in [0, 1]. Discrete values are equally probable, unless IsLog is set.
func (v *Variable) ComputeQuantile(probability float64) float64 {
	if v.IsFixed() || v.IsContinuous() || v.IsLog && v.Values == nil {
		return v.RoundValue(v.DecodeValue(probability))
	}
	return v.getValue(min(math.Floor(probability*v.CountValues()), v.CountValues()-1))
}

// ListNeighbours returns the other categories, or the adjacent values of an ordered discrete variable.
func (v *Variable) ListNeighbours(value float64) (neighbours []float64) {
	switch {
	case v.IsFixed() || v.IsContinuous():
		return nil
	case v.IsCategorical:
		return slices.DeleteFunc(slices.Clone(v.Values), func(other float64) bool { return other == value })
	}
	for _, offset := range []float64{-1, 1} {
		if index := v.findIndex(value) + offset; index >= 0 && index < v.CountValues() {
			neighbours = append(neighbours, v.getValue(index))
		}
	}
	return neighbours
}

// Space is the product of some variables.
type Space []Variable

// CountPoints returns the number of allowed points, which may be +Inf.
func (s Space) CountPoints() float64 {
	count := 1.0
	for i := range s {
		count *= s[i].CountValues()
	}
	return count
}

// ListIndices returns the indices of the variables that satisfy keep.
func (s Space) ListIndices(keep func(*Variable) bool) (indices []int) {
	for i := range s {
		if keep(&s[i]) {
			indices = append(indices, i)
		}
	}
	return indices
}

// CountFree returns the number of variables that are not fixed.
func (s Space) CountFree() int { return len(s) - len(s.ListIndices((*Variable).IsFixed)) }

// SamplePoints returns every point if there are at most count, and otherwise a Latin hypercube of count points.
func (s Space) SamplePoints(count int, random *rand.Rand) [][]float64 {
	if s.CountPoints() <= float64(count) {
		return s.listPoints()
	}
	points := allocatePoints(count, len(s))
	for k := range s {
		for i, stratum := range random.Perm(count) {
			points[i][k] = s[k].ComputeQuantile((float64(stratum) + random.Float64()) / float64(count))
		}
	}
	return points
}

func (s Space) listPoints() [][]float64 {
	points := allocatePoints(int(s.CountPoints()), len(s))
	for i, point := range points {
		for k := range s {
			count := int(s[k].CountValues())
			point[k], i = s[k].getValue(float64(i%count)), i/count
		}
	}
	return points
}

func allocatePoints(count, length int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, count*length), length))
}

// RoundPoint returns the nearest allowed point.
func (s Space) RoundPoint(point []float64) []float64 {
	rounded := make([]float64, len(s))
	for k := range s {
		rounded[k] = s[k].RoundValue(point[k])
	}
	return rounded
}

// EncodePoint returns the unit coordinates of a point. A category keeps its value.
func (s Space) EncodePoint(point []float64) []float64 {
	unit := slices.Clone(point)
	for k := range s {
		if !s[k].IsCategorical {
			unit[k] = s[k].EncodeValue(point[k])
		}
	}
	return unit
}

// EncodePoints applies EncodePoint to each point.
func (s Space) EncodePoints(points [][]float64) [][]float64 {
	units := make([][]float64, len(points))
	for i, point := range points {
		units[i] = s.EncodePoint(point)
	}
	return units
}

// ComputeSquaredDistance returns the squared distance between two results of EncodePoint. Two categories are 1 apart.
func (s Space) ComputeSquaredDistance(a, b []float64) (sum float64) {
	for k := range s {
		if difference := a[k] - b[k]; !s[k].IsCategorical {
			sum += difference * difference
		} else if difference != 0 {
			sum++
		}
	}
	return sum
}

// SelectFarthest returns the indices of at most count candidates, each the farthest from the occupied
// points and from those before it. It omits candidates at distance 0. All points are results of EncodePoint.
func (s Space) SelectFarthest(candidates, occupied [][]float64, count int) (indices []int) {
	distances := slices.Repeat([]float64{math.Inf(1)}, len(candidates))
	occupy := func(point []float64) {
		for i, candidate := range candidates {
			distances[i] = min(distances[i], s.ComputeSquaredDistance(candidate, point))
		}
	}
	for _, point := range occupied {
		occupy(point)
	}
	for len(indices) < min(count, len(candidates)) && slices.Max(distances) > 0 {
		index := slices.Index(distances, slices.Max(distances))
		indices = append(indices, index)
		occupy(candidates[index])
	}
	return indices
}
