package model

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// StepTerm adds a step function of one feature to log noise: Values[k], where k Edges are
// less than the feature. As in a Term, the last index denotes the target's own output.
type StepTerm struct {
	Feature int
	Edges   []float64 // ascending
	Values  []float64 // one more than Edges
}

func (s *StepTerm) findSegment(z float64) int {
	index, _ := slices.BinarySearch(s.Edges, z)
	return index
}

const (
	maxStepTerms = 12
	// A feature is cut into at most maxStepBins quantile bins, of about minStepBinRows rows or more.
	maxStepBins    = 64
	minStepBinRows = 8
	// stepPriorRows rows of mean magnitude are added to each segment, to shrink its value towards 0.
	stepPriorRows = 2
	// minSmoothedEdges is the number of edges from which a feature counts as continuous.
	minSmoothedEdges = 16
	// maxEdgeSampleRows bounds the rows that are sorted to find a feature's bins.
	maxEdgeSampleRows = 1024
)

// binnedFeature assigns each row to a quantile bin of a feature.
type binnedFeature struct {
	edges []float64
	bins  []uint8
}

func binFeature(values []float64) (f binnedFeature) {
	var sorted []float64
	for i := 0; i < len(values); i += 1 + len(values)/maxEdgeSampleRows {
		sorted = append(sorted, values[i])
	}
	slices.Sort(sorted)
	binCount := min(len(sorted)/minStepBinRows, maxStepBins)
	for k := 1; k < binCount; k++ {
		// An edge lies between two distinct values: above the quantile or, at the maximum, below it.
		quantile := min(sorted[k*len(sorted)/binCount], math.Nextafter(sorted[len(sorted)-1], math.Inf(-1)))
		if above, _ := slices.BinarySearch(sorted, math.Nextafter(quantile, math.Inf(1))); above > 0 && above < len(sorted) {
			f.edges = append(f.edges, sorted[above-1]/2+sorted[above]/2)
		}
	}
	f.edges, f.bins = slices.Compact(f.edges), make([]uint8, len(values))
	for i, v := range values {
		bin, _ := slices.BinarySearch(f.edges, v)
		f.bins[i] = uint8(bin)
	}
	return f
}

// segmentation is a division of a feature's bins into segments of equal noise.
type segmentation struct {
	feature int
	edges   []float64
	gain    float64 // in log likelihood times dispersion, less the penalty
}

// findSegmentation maximizes the gamma log likelihood −Σ n·log(mean) of positive
// values over segments, less a penalty for each edge, by dynamic programming.
func (f *binnedFeature) findSegmentation(values, weights []float64, penalty float64) (s segmentation) {
	binCount := len(f.edges) + 1
	var sums, counts, scores [maxStepBins + 1]float64 // of the first k bins
	var starts [maxStepBins + 1]int                   // of their last segment
	for i, bin := range f.bins {
		sums[bin+1] += weights[i] * values[i]
		counts[bin+1] += weights[i]
	}
	computeLikelihood := func(start, end int) float64 {
		count := counts[end] - counts[start] + stepPriorRows
		return -count * math.Log((sums[end]-sums[start]+stepPriorRows)/count)
	}
	for end := 1; end <= binCount; end++ {
		sums[end], counts[end] = sums[end]+sums[end-1], counts[end]+counts[end-1]
		scores[end] = computeLikelihood(0, end)
		for start := 1; start < end; start++ {
			if score := scores[start] + computeLikelihood(start, end) - penalty; score > scores[end] {
				scores[end], starts[end] = score, start
			}
		}
	}
	for start := starts[binCount]; start > 0; start = starts[start] {
		s.edges = append(s.edges, f.edges[start-1])
	}
	slices.Reverse(s.edges)
	s.gain = scores[binCount] - computeLikelihood(0, binCount)
	return s
}

// fitStepTerms greedily fits step functions to what logScales leave of the error magnitudes, and adds
// their leave-one-out values to logScales. They follow peaks, cycles and jumps that a quadratic Term cannot.
func fitStepTerms(features []binnedFeature, getFeature func(k int) []float64, magnitudes, weights, logScales []float64) (terms []StepTerm) {
	ratios, uncapped := make([]float64, len(magnitudes)), make([]float64, len(magnitudes))
	for i, magnitude := range magnitudes {
		uncapped[i] = magnitude * math.Exp(-logScales[i])
	}
	candidates := make([]segmentation, len(features))
	for k := range candidates {
		candidates[k].feature = k
	}
	for len(terms) < maxStepTerms {
		limit := maxRelativeError * stat.Mean(uncapped, weights)
		for i, v := range uncapped {
			ratios[i] = min(v, limit)
		}
		mean, variance := stat.PopMeanVariance(ratios, weights)
		for i := range ratios {
			ratios[i] /= mean
		}
		for c, candidate := range candidates {
			// An edge costs the dispersion times the log of the number of choices for it, as in the risk inflation criterion.
			f := &features[candidate.feature]
			penalty := variance / (mean * mean) * (1 + math.Log(float64(len(features)*max(len(f.edges), 1))))
			candidates[c] = f.findSegmentation(ratios, weights, penalty)
			candidates[c].feature = candidate.feature
		}
		slices.SortStableFunc(candidates, func(a, b segmentation) int { return cmp.Compare(b.gain, a.gain) })
		if candidates = candidates[:min(len(candidates), 2*maxStepTerms)]; len(candidates[0].edges) == 0 {
			break
		}
		term := StepTerm{Feature: candidates[0].feature, Edges: candidates[0].edges}
		// Few segments would flatten a smooth peak, so a feature is smoothed first. A later term adds any jump.
		isFirst := !slices.ContainsFunc(terms, func(other StepTerm) bool { return other.Feature == term.Feature })
		if f := &features[term.Feature]; isFirst && len(f.edges) >= minSmoothedEdges {
			term.Edges, term.Values = f.edges, f.smoothRatios(ratios, weights, logScales)
		} else {
			term.fitValues(getFeature(term.Feature), ratios, weights, logScales)
		}
		for i, z := range getFeature(term.Feature) {
			uncapped[i] *= math.Exp(-term.Values[term.findSegment(z)])
		}
		terms = append(terms, term)
	}
	return terms
}

// fitValues sets Values from the segments' mean ratios, and adds the leave-one-out values to logScales.
func (s *StepTerm) fitValues(feature, ratios, weights, logScales []float64) {
	sums := slices.Repeat([]float64{stepPriorRows}, len(s.Edges)+1)
	counts := slices.Clone(sums)
	for i, z := range feature {
		k := s.findSegment(z)
		sums[k], counts[k] = sums[k]+weights[i]*ratios[i], counts[k]+weights[i]
	}
	for k, sum := range sums {
		s.Values = append(s.Values, math.Log(sum/counts[k]))
	}
	for i, z := range feature {
		k := s.findSegment(z)
		logScales[i] += math.Log((sums[k] - weights[i]*ratios[i]) / (counts[k] - weights[i]))
	}
}

// smoothRatios returns the log of a triangular moving average of ratios over the bins, and adds its
// leave-one-out values to logScales. The bandwidth maximizes the leave-one-out likelihood.
func (f *binnedFeature) smoothRatios(ratios, weights, logScales []float64) (values []float64) {
	binCount := len(f.edges) + 1
	binSums, binCounts := make([]float64, binCount), make([]float64, binCount)
	for i, bin := range f.bins {
		binSums[bin], binCounts[bin] = binSums[bin]+weights[i]*ratios[i], binCounts[bin]+weights[i]
	}
	bestLoss, bestLogs := math.Inf(1), []float64(nil)
	for _, bandwidth := range []int{2, 3, 5, 8, 12, 20} {
		sums := slices.Repeat([]float64{stepPriorRows}, binCount)
		counts, logMeans := slices.Clone(sums), make([]float64, binCount)
		for bin := range binCount {
			for other := max(bin-bandwidth, 0); other < min(bin+bandwidth, binCount); other++ {
				weight := 1 - math.Abs(float64(other-bin))/float64(bandwidth)
				sums[bin], counts[bin] = sums[bin]+weight*binSums[other], counts[bin]+weight*binCounts[other]
			}
			logMeans[bin] = math.Log(sums[bin] / counts[bin])
		}
		loss, logs := 0.0, make([]float64, len(ratios))
		for i, bin := range f.bins {
			mean := (sums[bin] - weights[i]*ratios[i]) / (counts[bin] - weights[i])
			logs[i] = math.Log(mean)
			loss += weights[i] * (logs[i] + ratios[i]/mean)
		}
		if values == nil || loss < bestLoss {
			bestLoss, bestLogs, values = loss, logs, logMeans
		}
	}
	floats.Add(logScales, bestLogs)
	return values
}
