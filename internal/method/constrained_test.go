package method

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

func TestSlopeResidualsAndJacobianMatchFiniteDifferences(t *testing.T) {
	const rowCount, step = 5, 1e-5
	random := rand.New(rand.NewPCG(1, 2))
	observations := &Observations{Inputs: linalg.New[float64](3, rowCount)}
	for i := range observations.Inputs.Data {
		observations.Inputs.Data[i] = random.NormFloat64()
	}
	for _, hidden := range [][]int{nil, {4}, {4, 3, 2}} {
		net := network.New(network.Shape{Inputs: 3, Hidden: hidden, Outputs: 2, Activation: network.Tanh})
		for i := range net.Weights {
			net.Weights[i] = random.NormFloat64() / 2
		}
		e := newResidualEvaluator(observations, net.Shape)
		predictValues := func(q Quantity) []float64 {
			values := make([]float64, rowCount)
			e.loadBlock(net, 0, rowCount)
			e.predictQuantity(values, net, q)
			return values
		}
		assertDerivative := func(got float64, q Quantity, row int, variable *float64) {
			t.Helper()
			original := *variable
			*variable = original + step
			above := predictValues(q)[row]
			*variable = original - step
			expected := (above - predictValues(q)[row]) / (2 * step)
			if *variable = original; !(math.Abs(got-expected) < 1e-7) {
				t.Fatalf("hidden %v, %+v, row %d: the derivative is %g, expected %g", hidden, q, row, got, expected)
			}
		}
		for _, q := range []Quantity{{0, NoInput}, {1, 2}, {0, 0}, {1, NoInput}} {
			values := predictValues(q)
			e.computeJacobian(net, q, []float64{1, 1, 1, 1, 1})
			for row, value := range values {
				if q.Input != NoInput {
					assertDerivative(value, Quantity{q.Output, NoInput}, row, &observations.Inputs.GetRow(q.Input)[row])
				}
				for i := range net.Weights {
					assertDerivative(e.jacobian.GetElement(i, row), q, row, &net.Weights[i])
				}
			}
		}
	}
}
