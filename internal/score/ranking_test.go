package score

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
)

func TestRankingMatchesGonumInBoundedMemory(t *testing.T) {
	const capacity, batchSize = 4096, 500
	// The logits are nearly constant, moderate or saturating.
	for _, spread := range []float64{1e-6, 2, 30} {
		for rowCount, tolerance := range map[int]float64{4000: 1e-12, 50000: 1e-4} {
			random := rand.New(rand.NewPCG(1, uint64(rowCount)))
			probabilities, classes, weights, isPositive := make([]float64, rowCount), make([]float64, rowCount), make([]float64, rowCount), make([]bool, rowCount)
			for i := range probabilities {
				z := random.NormFloat64()
				probabilities[i], weights[i] = 1/(1+math.Exp(-spread*z)), float64(1+random.IntN(3))
				if isPositive[i] = random.Float64() < 1/(1+math.Exp(-2*z)); isPositive[i] {
					classes[i] = 1
				}
			}
			sequential, merged := &Ranking{Capacity: capacity}, &Ranking{Capacity: capacity}
			for start := 0; start < rowCount; start += batchSize {
				sequential.addRows(probabilities[start:start+batchSize], classes[start:], 1, weights[start:])
				part, mirror := &Ranking{Capacity: capacity}, rowCount-batchSize-start
				part.addRows(probabilities[mirror:mirror+batchSize], classes[mirror:], 1, weights[mirror:])
				if merged.merge(part); max(len(merged.Bins), len(sequential.Bins)) > 2*capacity {
					t.Fatalf("got %d and %d bins, expected at most %d", len(merged.Bins), len(sequential.Bins), 2*capacity)
				}
			}
			curves := sequential.ComputeCurves()
			if merged.ComputeCurves(); !slices.Equal(merged.Bins, sequential.Bins) {
				t.Errorf("spread %v, %d rows: the bins depend on the order of the rows", spread, rowCount)
			}
			stat.SortWeightedLabeled(probabilities, isPositive, weights)
			recalls, rates, _ := stat.ROC(nil, probabilities, isPositive, weights)
			var averagePrecision float64
			last := curves.Points[len(curves.Points)-1]
			for k := 1; k < len(recalls); k++ {
				averagePrecision += (recalls[k] - recalls[k-1]) / (1 + rates[k]/max(recalls[k], 1e-300)*(1/last.Precision-1))
			}
			if auc := integrate.Trapezoidal(rates, recalls); !(math.Abs(curves.AUC-auc) <= tolerance && math.Abs(curves.AveragePrecision-averagePrecision) <= 20*tolerance) {
				t.Errorf("spread %v, %d rows: got the areas %v and %v, expected %v and %v", spread, rowCount, curves.AUC, curves.AveragePrecision, auc, averagePrecision)
			}
			for _, bin := range curves.Calibration {
				if spread == 2 && math.Abs(bin.Frequency-bin.Probability) > 3/math.Sqrt(bin.Weight) {
					t.Errorf("a bin of calibrated probabilities is %+v", bin)
				}
			}
		}
	}
}

func TestSelectClassAppliesThresholds(t *testing.T) {
	probabilities := [][]float64{{0.5}, {0.3}, {0.2}}
	for _, c := range []struct {
		thresholds Thresholds
		expected   int
	}{
		{nil, 0}, {Thresholds{0, 0, 0.2}, 2}, {Thresholds{0, 0, 0.21}, 0}, {Thresholds{0.6, 0, 0}, 1},
		{Thresholds{0, 0.1, 0.1}, 1}, {Thresholds{0, 0.25, 0.1}, 2}, {Thresholds{1, 1, 0.3}, 2},
	} {
		if got := c.thresholds.SelectClass(probabilities, 0); got != c.expected {
			t.Errorf("the thresholds %v select class %d, expected %d", c.thresholds, got, c.expected)
		}
	}
}
