package dynamics

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// IsSufficient reports whether no network could clearly beat the model: it has no inputs but lagged targets
// and times, and polynomial terms of its lags explain little of its errors (Teräsvirta, Lin and Granger, 1993).
func (l *Linear) IsSufficient() bool {
	const maxRowCount, rowsPerLag, productLagCount, validationFraction = 20000, 25, 3, 0.2
	d := l.design
	if len(d.schema.Targets) > 1 || len(slices.DeleteFunc(slices.Clone(d.terms), func(kind int) bool { return kind != 0 })) > len(d.feedbacks) {
		return false
	}
	indices := d.rows.listOrigins(maxRowCount, func(i int) bool { return d.isUsable[i] && !math.IsNaN(d.rows.All[i].Targets[0]) })
	lags := slices.SortedFunc(slices.Values(d.feedbacks), func(a, b feedback) int { return a.lag - b.lag })
	lags = lags[:min(len(lags), 1+len(indices)/rowsPerLag)]
	scales := d.rows.computeSeriesScales(0, d.schema.Targets[0].ApplyTransform)
	var values []float64 // a row is [1, prediction, lags, polynomial terms, error]
	for _, i := range indices {
		x, start := d.matrix.GetRow(i), len(values)
		values = append(values, 1, kernel.Dot(l.weights, x))
		for _, b := range lags {
			values = append(values, x[b.column])
		}
		linear := values[start+1:]
		for k, v := range linear {
			values = append(values, v*v, v*v*v)
			for other := 1; other < k && k <= productLagCount; other++ {
				values = append(values, v*linear[other])
			}
		}
		values = append(values, x[d.width]-linear[0])
		kernel.ScaleVector(values[start:], scales[0]/scales[d.rows.All[i].series], values[start:])
	}
	size := len(values) / max(len(indices), 1)
	if len(indices) < 2*size || size == 0 {
		return true
	}
	rows, factor := linalg.NewView(len(indices), size, values), linalg.New[float64](size, size)
	linalg.MultiplyTransposed(factor, rows, rows)
	linalg.FactorCholesky(nil, factor, 1e-13)
	// computeVariance returns the variance of the error that its first count regressors leave.
	computeVariance := func(count int) float64 {
		remainder := factor.GetRow(size - 1)[count:]
		return kernel.Dot(remainder, remainder) / float64(len(indices)-count)
	}
	return !(math.Log(computeVariance(2+len(lags))/computeVariance(size-1)) > computeMargin(1+int(validationFraction*float64(len(indices))))/3)
}
