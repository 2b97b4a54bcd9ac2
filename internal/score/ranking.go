package score

import (
	"math"
	"math/bits"
	"slices"
)

// Ranking is a histogram of the probability of one class, with the weights of the rows that are of that
// class (positives) and of the others. Each distinct probability has its own bin until there are more than
// Capacity; from then on the low bits of the keys are dropped. The bins do not depend on the order of the rows.
// Fields are exported for gob.
type Ranking struct {
	Capacity    int
	DroppedBits int
	Bins        []RankingBin // sorted and distinct only after compactBins
}

// RankingBin holds the rows whose keys are equal but for the dropped bits.
type RankingBin struct {
	Key                uint64
	Positive, Negative float64
}

func newRanking(classCount int) *Ranking {
	const maxBinCount, minCapacity = 1 << 17, 2048
	return &Ranking{Capacity: max(maxBinCount/classCount, minCapacity)}
}

// keyOfOne is twice the bits of 0.5.
const keyOfOne = 2 * 0x3fe << 52

// encodeProbability returns an increasing key that is like a floating-point number both near 0 and near 1.
func encodeProbability(p float64) uint64 {
	if p > 0.5 {
		return keyOfOne - math.Float64bits(max(1-p, 0))
	}
	return math.Float64bits(math.Abs(p))
}

func decodeProbability(key uint64) float64 {
	if key > keyOfOne/2 {
		return 1 - math.Float64frombits(keyOfOne-min(key, keyOfOne))
	}
	return math.Float64frombits(key)
}

func (r *Ranking) addRows(probabilities, classes []float64, class float64, weights []float64) {
	for i, p := range probabilities {
		bin := RankingBin{Key: encodeProbability(p), Negative: weights[i]}
		if classes[i] == class {
			bin.Positive, bin.Negative = weights[i], 0
		}
		r.Bins = append(r.Bins, bin)
	}
	r.limitSize()
}

func (r *Ranking) merge(other *Ranking) {
	r.Bins, r.DroppedBits = append(r.Bins, other.Bins...), max(r.DroppedBits, other.DroppedBits)
	r.limitSize()
}

func (r *Ranking) limitSize() {
	if len(r.Bins) > 2*r.Capacity {
		r.compactBins()
	}
}

// compactBins sorts the bins, drops the fewest bits that leave at most Capacity, and merges equal keys.
func (r *Ranking) compactBins() {
	r.sortBins()
	var boundaryCounts [65]int // of the neighbours, by the length of the part in which their keys differ
	for i := 1; i < len(r.Bins); i++ {
		boundaryCounts[bits.Len64(r.Bins[i-1].Key^r.Bins[i].Key)]++
	}
	for length, binCount := 64, 1; length > r.DroppedBits; length-- {
		if binCount += boundaryCounts[length]; binCount > r.Capacity {
			r.DroppedBits = length
		}
	}
	kept := r.Bins[:0]
	for _, bin := range r.Bins {
		bin.Key = bin.Key >> r.DroppedBits << r.DroppedBits
		if last := len(kept) - 1; last >= 0 && kept[last].Key == bin.Key {
			kept[last].Positive += bin.Positive
			kept[last].Negative += bin.Negative
		} else {
			kept = append(kept, bin)
		}
	}
	r.Bins = kept
}

// sortBins is a radix sort on the bits that are kept. It is stable, which fixes the order of the sums.
func (r *Ranking) sortBins() {
	const digitBits = 11
	source, destination := r.Bins, make([]RankingBin, len(r.Bins), cap(r.Bins))
	for shift := r.DroppedBits; shift < 63; shift += digitBits {
		var offsets [1 << digitBits]int32
		for _, bin := range source {
			offsets[bin.Key>>shift%(1<<digitBits)]++
		}
		var total int32
		for digit, count := range offsets {
			offsets[digit], total = total, total+count
		}
		for _, bin := range source {
			offset := &offsets[bin.Key>>shift%(1<<digitBits)]
			destination[*offset] = bin
			*offset++
		}
		source, destination = destination, source
	}
	r.Bins = source
}

// Curves summarises a Ranking.
type Curves struct {
	AUC, AveragePrecision float64
	Points                []OperatingPoint // by decreasing threshold
	Calibration           []CalibrationBin
}

// OperatingPoint is the result of predicting a class when its probability is at least Threshold.
type OperatingPoint struct{ Threshold, Precision, Recall, FalsePositiveRate float64 }

// CalibrationBin holds the mean probability of a class in some rows, and its frequency in them.
type CalibrationBin struct{ Probability, Frequency, Weight float64 }

// ComputeCurves returns nil unless r has both positives and negatives. In the AUC, a tie counts as half.
func (r *Ranking) ComputeCurves() *Curves {
	if r == nil {
		return nil
	}
	r.compactBins()
	var positives, negatives float64
	for _, bin := range slices.Backward(r.Bins) {
		positives, negatives = positives+bin.Positive, negatives+bin.Negative
	}
	if positives == 0 || negatives == 0 {
		return nil
	}
	const minDistance = 0.01 // between the points that are kept
	c := &Curves{Calibration: r.computeCalibration()}
	var truePositives, falsePositives float64
	var kept OperatingPoint
	for i, bin := range slices.Backward(r.Bins) {
		c.AUC += bin.Negative / negatives * (truePositives + bin.Positive/2) / positives
		truePositives, falsePositives = truePositives+bin.Positive, falsePositives+bin.Negative
		point := OperatingPoint{decodeProbability(bin.Key), truePositives / (truePositives + falsePositives), truePositives / positives, falsePositives / negatives}
		c.AveragePrecision += bin.Positive / positives * point.Precision
		distance := point.Recall - kept.Recall + point.FalsePositiveRate - kept.FalsePositiveRate + math.Abs(point.Precision-kept.Precision)
		if i == 0 || distance >= minDistance || int(100*point.Threshold) != int(100*decodeProbability(r.Bins[i-1].Key)) {
			c.Points, kept = append(c.Points, point), point
		}
	}
	c.AUC, c.AveragePrecision = min(c.AUC, 1), min(c.AveragePrecision, 1)
	return c
}

// computeCalibration divides the rows into bins with equal shares of the sum of the probabilities p and of 1 − p,
// each normalized, so that a rare class also has bins where it is probable.
func (r *Ranking) computeCalibration() (bins []CalibrationBin) {
	const binCount = 10
	getProbability := func(bin RankingBin) float64 { return decodeProbability(bin.Key + 1<<r.DroppedBits/2) }
	expectedPositives, expectedNegatives := 1e-300, 1e-300
	for _, bin := range r.Bins {
		expectedPositives += (bin.Positive + bin.Negative) * getProbability(bin)
		expectedNegatives += (bin.Positive + bin.Negative) * (1 - getProbability(bin))
	}
	var position float64 // from 0 to binCount
	for _, bin := range r.Bins {
		weight, p := bin.Positive+bin.Negative, getProbability(bin)
		if len(bins) == 0 || position >= float64(len(bins)) && len(bins) < binCount {
			bins = append(bins, CalibrationBin{})
		}
		last := &bins[len(bins)-1]
		*last = CalibrationBin{last.Probability + weight*p, last.Frequency + bin.Positive, last.Weight + weight}
		position += binCount / 2 * weight * (p/expectedPositives + (1-p)/expectedNegatives)
	}
	for i, bin := range bins {
		bins[i] = CalibrationBin{bin.Probability / bin.Weight, bin.Frequency / bin.Weight, bin.Weight}
	}
	return bins
}
