package dynamics

import (
	"math"
	"testing"

	"github.com/molf-nn/molf/internal/linalg"
)

func computeFilterOfOrder(c components, order int) filter {
	lags := make([]int, order)
	for i := range lags {
		lags[i] = i + 1
	}
	return c.computeFilter(lags, linalg.New[float64](order-1, order-1))
}

// The best predictor of a random walk with noise is exponential smoothing, with α = (√(q² + 4q) − q)/2 (Muth, 1960).
func TestLocalLevelFilterIsExponentialSmoothing(t *testing.T) {
	for _, q := range []float64{0.3, 2, 30} {
		f, alpha := computeFilterOfOrder(components{levelVariance: q}, 60), (math.Sqrt(q*q+4*q)-q)/2
		for lag := 1; lag < len(f); lag++ {
			if expected := alpha * math.Pow(1-alpha, float64(lag-1)); math.Abs(f[lag]+expected) > 1e-9 {
				t.Fatalf("q = %g: the weight of lag %d is %g, expected %g", q, lag, -f[lag], expected)
			}
		}
	}
}

func TestSeasonalFiltersRemoveAFixedPattern(t *testing.T) {
	pattern := []float64{5, -1, 2, 8}
	for _, c := range listComponents([]int{len(pattern)}) {
		var residual float64
		for lag, coefficient := range computeFilterOfOrder(c, 13) {
			residual += coefficient * pattern[lag%len(pattern)]
		}
		if !(math.Abs(residual) < 0.6) {
			t.Fatalf("%+v: the error on a fixed pattern is %g, expected about 0", c, residual)
		}
	}
}
