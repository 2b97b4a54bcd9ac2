package encode

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/transform"
)

const (
	maxRampsPerInput = 48
	maxRampCount     = 384
	minRowsPerRamp   = 16
	// minRampWidth, in standard deviations, keeps the slopes finite and the ramps exact in float32.
	minRampWidth = 1e-3
)

// IsRamp reports whether the feature is a ramp between two knots of its input.
func (f *Feature) IsRamp() bool {
	_, isRamp := f.Transform.(transform.Ramp)
	return isRamp
}

// appendRamps appends ramps between the quantiles of each numeric input, given each input's sample. A ramp is 0
// at its input's mean, so it is a function of the standardized feature even for a missing value.
func (s *Schema) appendRamps(samples []transform.Sample) {
	var standardized []Feature
	var inliers []transform.Sample
	var intervalCounts []int
	for _, f := range s.Features {
		if _, isIdentity := f.Transform.(transform.Identity); isIdentity {
			sample := s.Inputs[f.Input].InlierRange.selectValues(samples[f.Input])
			if count := len(slices.Compact(slices.Clone(sample.Values))) - 1; count > 1 {
				standardized, inliers = append(standardized, f), append(inliers, sample)
				intervalCounts = append(intervalCounts, min(count, len(sample.Values)/minRowsPerRamp))
			}
		}
	}
	limit := findEqualLimit(intervalCounts, maxRampsPerInput, maxRampCount)
	for i, f := range standardized {
		knots := chooseKnots(inliers[i], min(limit, intervalCounts[i]), minRampWidth/f.Rate)
		for k := 1; k < len(knots) && len(knots) > 2; k++ {
			ramp := Feature{Input: f.Input, Transform: transform.Ramp{}, Shift: knots[k-1], Rate: 1 / (knots[k] - knots[k-1]), Gain: 1}
			ramp.Centre, ramp.Sentinels = ramp.ComputeValue(f.Shift), f.Sentinels
			s.Features = append(s.Features, ramp)
		}
	}
}

// selectValues returns the part of a sample that is within r.
func (r Range) selectValues(sample transform.Sample) transform.Sample {
	from, _ := slices.BinarySearch(sample.Values, r.Low)
	to, _ := slices.BinarySearch(sample.Values, math.Nextafter(r.High, math.Inf(1)))
	return transform.Sample{Values: sample.Values[from:to], Weights: sample.Weights[from:to]}
}

// findEqualLimit returns the largest limit, up to maxLimit, with Σ min(count, limit) ≤ maxTotal.
func findEqualLimit(counts []int, maxLimit, maxTotal int) (limit int) {
	for total := 0; limit < maxLimit; limit++ {
		for _, count := range counts {
			total += min(max(count-limit, 0), 1)
		}
		if total > maxTotal {
			break
		}
	}
	return limit
}

// chooseKnots returns up to intervalCount + 1 ascending values of a sample, at least minWidth apart. The intervals
// hold about equal weights, except that a value that repeats counts for no more than one interval.
func chooseKnots(sample transform.Sample, intervalCount int, minWidth float64) (knots []float64) {
	if intervalCount < 2 {
		return nil
	}
	var distinct transform.Sample
	var totalWeight float64
	for i, v := range sample.Values {
		if i == 0 || v > sample.Values[i-1] {
			distinct.Values, distinct.Weights = append(distinct.Values, v), append(distinct.Weights, 0)
		}
		distinct.Weights[len(distinct.Weights)-1] += sample.Weights[i]
		totalWeight += sample.Weights[i]
	}
	candidates := distinct.Values
	if len(candidates) > intervalCount+1 {
		for i, weight := range distinct.Weights {
			distinct.Weights[i] = min(weight, totalWeight/float64(intervalCount))
		}
		probabilities := make([]float64, intervalCount+1)
		for k := range probabilities {
			probabilities[k] = float64(k) / float64(intervalCount)
		}
		candidates = nil
		for _, i := range distinct.FindQuantileIndices(probabilities...) {
			candidates = append(candidates, distinct.Values[i])
		}
	}
	for _, v := range candidates {
		if len(knots) == 0 || v-knots[len(knots)-1] >= max(minWidth, 0x1p-1000) {
			knots = append(knots, v)
		}
	}
	return knots
}

// CountFeaturesBeforeRamps returns the index of the first ramp, or else the number of features.
func (s *Schema) CountFeaturesBeforeRamps() int {
	if index := slices.IndexFunc(s.Features, func(f Feature) bool { return f.IsRamp() }); index >= 0 {
		return index
	}
	return len(s.Features)
}
