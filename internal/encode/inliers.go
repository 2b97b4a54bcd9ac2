package encode

import (
	"math"

	"github.com/molf-nn/molf/internal/transform"
)

func computeSampleMoments(s transform.Sample) moments { return computeMoments(s.Values, s.Weights) }

// selectInliers starts from the 5% to 95% quantile range, and extends it by each adjacent
// value whose distance is at most maxRelativeStep times the current width. It therefore
// keeps a long tail and excludes an isolated 999999. With looksPastMode it also starts from findQuartilesPastMode.
func selectInliers(s transform.Sample, maxRelativeStep float64, looksPastMode bool) transform.Sample {
	v, n := s.Values, len(s.Values)
	if n < 5 {
		return s
	}
	indices := s.FindQuantileIndices(0.05, 0.95)
	low, high := min(max(indices[0], 1), n-2), max(min(indices[1], n-2), 1)
	if v[low] == v[high] {
		// The range holds only the mode, so the adjacent distinct values set the width.
		for low > 0 && v[low] == v[high] {
			low--
		}
		for mode := v[high]; high < n-1 && v[high] == mode; {
			high++
		}
	}
	if lower, upper, isFound := findQuartilesPastMode(s); isFound && looksPastMode {
		low, high = min(low, lower), max(high, upper)
	}
	maxRelativeStep *= 1 + 20/float64(n) // small samples have larger spacings
	for {
		maxStep := maxRelativeStep * (v[high] - v[low])
		switch {
		case low > 0 && v[low]-v[low-1] <= maxStep:
			low--
		case high < n-1 && v[high+1]-v[high] <= maxStep:
			high++
		default:
			return transform.Sample{Values: v[low : high+1], Weights: s.Weights[low : high+1]}
		}
	}
}

// findQuartilesPastMode returns the indices of the quartiles of the values that differ from the median, if most
// values equal it and the others are many and varied. The quantiles of a column that is mostly 0 say nothing of its scale.
func findQuartilesPastMode(s transform.Sample) (lower, upper int, isFound bool) {
	const minOtherCount = 20
	var others []int
	median := s.Values[len(s.Values)/2]
	for i, v := range s.Values {
		if v != median {
			others = append(others, i)
		}
	}
	if len(others) < minOtherCount || 2*len(others) > len(s.Values) {
		return 0, 0, false
	}
	lower, upper = others[len(others)/4], others[len(others)*3/4]
	// A code for a missing value repeats, so it would fill a quartile together with the far end.
	return lower, upper, s.Values[upper] < s.Values[others[len(others)*7/8]] && s.Values[lower] > s.Values[others[len(others)/8]]
}

// computeInlierMoments returns the inliers of a column's sample and their moments.
// If the column has no outliers, it returns the exact columnMoments.
func computeInlierMoments(columnMoments moments, sample transform.Sample, maxRelativeStep float64, looksPastMode bool) (transform.Sample, moments) {
	inliers := selectInliers(sample, maxRelativeStep, looksPastMode)
	m := computeSampleMoments(inliers)
	maxStep := maxRelativeStep * (m.Max - m.Min)
	hasOnlyInliers := len(inliers.Values) == len(sample.Values) && m.Min-columnMoments.Min <= maxStep && columnMoments.Max-m.Max <= maxStep
	if hasOnlyInliers || m.isConstant() {
		return sample, columnMoments
	}
	return inliers, m
}

// computeResolution returns the smallest positive difference between sorted values.
func computeResolution(sorted []float64) float64 {
	resolution := math.Inf(1)
	for i := 1; i < len(sorted); i++ {
		if step := sorted[i] - sorted[i-1]; step > 0 {
			resolution = min(resolution, step)
		}
	}
	return resolution
}

// countSingletons returns the number of sorted values that occur exactly once.
func countSingletons(sorted []float64) int {
	count := 0
	for i, v := range sorted {
		if (i == 0 || sorted[i-1] != v) && (i == len(sorted)-1 || sorted[i+1] != v) {
			count++
		}
	}
	return count
}
