package space

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

const (
	// The exchange algorithm tries swapsPerValue swaps for each value of a design, within maxExchangeCost multiplications.
	swapsPerValue   = 60
	maxExchangeCost = 1e8
	// designResolution is the rounding of a continuous value, in unit coordinates.
	designResolution = 1e-6
)

// ShortenPoint rounds each continuous value in place to the decimal digits that designResolution needs.
func (s Space) ShortenPoint(point []float64) {
	for k, value := range point {
		if v := &s[k]; v.IsContinuous() && value != v.Low && value != v.High && value != 0 {
			digitCount := math.Floor(math.Log10(math.Abs(value))) - math.Floor(math.Log10(designResolution*v.ComputeDerivative(value)))
			rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', int(min(max(digitCount, 0), 16)), 64), 64)
			point[k] = v.RoundValue(rounded)
		}
	}
}

// GenerateDesign returns a maximin Latin hypercube of distinct points, which includes both ends of each range.
// count must be at most CountPoints.
func (s Space) GenerateDesign(count int, random *rand.Rand) [][]float64 {
	points := allocatePoints(count, len(s))
	for k := range s {
		for i, stratum := range random.Perm(count) {
			probability := (float64(stratum) + 0.25 + random.Float64()/2) / float64(count)
			if count > 1 && (stratum == 0 || stratum == count-1) {
				probability = math.Round(probability)
			}
			points[i][k] = s[k].ComputeQuantile(probability)
		}
	}
	s.exchangeValues(points, random)
	// Points can coincide if every variable is discrete.
	design, isUsed := points[:0:0], map[string]bool{}
	addPoints := func(candidates [][]float64) {
		for _, point := range candidates {
			s.ShortenPoint(point)
			if key := fmt.Sprint(point); len(design) < count && !isUsed[key] {
				design, isUsed[key] = append(design, point), true
			}
		}
	}
	addPoints(points)
	if missingCount := count - len(design); missingCount > 0 && float64(count)*float64(count)*float64(len(s)) < maxExchangeCost/10 {
		addPoints(s.ExtendDesign(design, missingCount, random))
	}
	for attempt := 0; len(design) < count && attempt < 20; attempt++ {
		addPoints(s.SamplePoints(4*count, random))
	}
	return design
}

// ExtendDesign returns at most count new points, each far from the existing ones and from those before it.
func (s Space) ExtendDesign(existing [][]float64, count int, random *rand.Rand) (added [][]float64) {
	candidates := s.SamplePoints(500+2*(count+len(existing)), random)
	for _, candidate := range candidates {
		s.ShortenPoint(candidate)
	}
	for _, i := range s.SelectFarthest(s.EncodePoints(candidates), s.EncodePoints(existing), count) {
		added = append(added, candidates[i])
	}
	return added
}

// exchangeValues swaps values between points while that lowers Σ distance⁻¹⁶ (Morris and Mitchell, 1995).
func (s Space) exchangeValues(points [][]float64, random *rand.Rand) {
	units, valueCount := s.EncodePoints(points), len(points)*len(s)
	computeEnergy := func(pair ...int) (sum float64) {
		for j, other := range units {
			for _, i := range pair {
				if !slices.Contains(pair, j) {
					term := 1 / (s.ComputeSquaredDistance(units[i], other) + 1e-12)
					term *= term
					term *= term
					sum += term * term
				}
			}
		}
		return sum
	}
	for range min(swapsPerValue*valueCount, maxExchangeCost/(4*valueCount)) {
		a, b, k := random.IntN(len(points)), random.IntN(len(points)), random.IntN(len(s))
		swapValues := func(rows [][]float64) { rows[a][k], rows[b][k] = rows[b][k], rows[a][k] }
		before := computeEnergy(a, b)
		if swapValues(units); computeEnergy(a, b) <= before {
			swapValues(points)
		} else {
			swapValues(units)
		}
	}
}
