package train

import (
	"math"
	"math/rand/v2"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// netMean is the mean pre-activation of a first-layer unit under net control. Its standard deviation is 1.
const netMean = 0.5

// newRandomNet draws hidden weights by net control. The inputs are whitened, so the standard deviation of
// a pre-activation is the norm of the unit's weights. Later layers preserve it. The output layer is zero.
func newRandomNet(s network.Shape, seed, stream uint64) *network.Net {
	net, random := network.New(s), rand.New(rand.NewPCG(seed, stream))
	for l := range s.GetDepth() {
		layer := net.GetLayer(l)
		for k := range layer.Rows {
			w := layer.GetRow(k)[1:]
			for n := range w {
				w[n] = random.NormFloat64()
			}
			norm, bias := 1.0, netMean
			if l > 0 {
				norm, bias = getInnerGain(s.Activation), 0
			}
			kernel.ScaleVector(w, norm/math.Sqrt(kernel.Dot(w, w)), w)
			for _, v := range w {
				if l > 0 && s.Activation == network.Logistic {
					bias -= v / 2
				}
			}
			layer.SetElement(k, 0, bias)
		}
	}
	return net
}

// getInnerGain returns about 1 over the standard deviation of a unit's output.
func getInnerGain(f network.Activation) float64 {
	if f == network.Logistic {
		return 4
	}
	return 1.4
}

// spreadBiases spreads the first layer's biases evenly over ±1.
func spreadBiases(layer linalg.Dense) {
	for k := range layer.Rows {
		layer.SetElement(k, 0, float64(2*k+1-layer.Rows)/float64(layer.Rows))
	}
}

// initLowGain scales down the first layer and spreads its biases, so that
// second-order steps reach fewer poor local minima.
func initLowGain(net *network.Net) {
	const gain = 0.67
	layer := net.GetLayer(0)
	kernel.ScaleVector(layer.Data, gain, layer.Data)
	spreadBiases(layer)
	if net.Activation == network.Logistic { // σ(2x) = (1 + tanh x)/2
		kernel.ScaleVector(layer.Data, 2, layer.Data)
	}
}

// initAxisAligned makes every second first-layer unit read one input, since
// a table's thresholds are mostly axis-aligned.
func initAxisAligned(net *network.Net) {
	layer := net.GetLayer(0)
	spreadBiases(layer)
	for k := 0; k < layer.Rows && net.Inputs > 0; k += 2 {
		w := layer.GetRow(k)[1:]
		sign := math.Copysign(1, w[0])
		clear(w)
		w[k/2%len(w)] = sign
	}
}

// InitHighGain scales up low-gain units. It gives their first weights one sign,
// so that the evenly spread biases space their transitions evenly along that input.
func InitHighGain(net *network.Net) {
	const gain = 8
	layer := net.GetLayer(0)
	for k := range layer.Rows {
		w := layer.GetRow(k)
		if w[0] *= gain; net.Inputs > 0 {
			kernel.ScaleVector(w[1:], math.Copysign(gain, w[1]), w[1:])
		}
	}
}
