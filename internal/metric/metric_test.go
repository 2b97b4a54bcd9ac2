package metric

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/linalg"
)

// generateRows returns normal inputs, and a target that varies along one oblique direction.
func generateRows(inputCount, rowCount int, seed uint64) (x, y linalg.Dense, weights []float64) {
	random := rand.New(rand.NewPCG(seed, 1))
	x, y = linalg.New[float64](inputCount, rowCount), linalg.New[float64](1, rowCount)
	for i := range rowCount {
		for j := range inputCount {
			x.SetElement(j, i, random.NormFloat64())
		}
		y.SetElement(0, i, 3+math.Sin(x.GetElement(0, i)+x.GetElement(1, i)))
	}
	return x, y, slices.Repeat([]float64{2}, rowCount)
}

func TestLearnedMetricHalvesTheEuclideanError(t *testing.T) {
	x, y, weights := generateRows(10, 300, 1)
	testX, testY, _ := generateRows(10, 200, 2)
	euclidean := newMachine(buildProjection(linalg.New[float64](10, 10), x), x)
	euclidean.fitCoefficients(nil, y, weights, ridges[1])
	computeError := func(m *Machine) float64 {
		return floats.Distance(m.PredictOutputs(nil, testX).GetRow(0), testY.GetRow(0), 2)
	}
	if actual, limit := computeError(FitMachine(nil, x, y, weights)), computeError(euclidean)/2; !(actual < limit) {
		t.Errorf("the error is %g, expected less than %g", actual, limit)
	}
}

func TestGradientProductsMatchFiniteDifferences(t *testing.T) {
	const step = 1e-3
	x, y, weights := generateRows(3, 40, 1)
	m, gradients := FitMachine(nil, x, y, weights), linalg.New[float64](3, 40)
	for j := range x.Rows { // a central difference cancels the cusp at a centre
		floats.AddConst(step, x.GetRow(j))
		above := m.PredictOutputs(nil, x).GetRow(0)
		floats.AddConst(-2*step, x.GetRow(j))
		floats.SubTo(gradients.GetRow(j), above, m.PredictOutputs(nil, x).GetRow(0))
		floats.AddConst(step, x.GetRow(j))
	}
	products := m.sumGradientProducts()
	for i := range x.Rows {
		for j := range i + 1 {
			if expected := floats.Dot(gradients.GetRow(i), gradients.GetRow(j)) / (4 * step * step); math.Abs(products.GetElement(i, j)-expected) > 1e-3*products.GetElement(0, 0) {
				t.Errorf("element (%d, %d) is %g, expected %g", i, j, products.GetElement(i, j), expected)
			}
		}
	}
}
