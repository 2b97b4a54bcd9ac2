package network

import "math"

// RoundHiddenWeights shortens the hidden layers' weights in a model file. It suits a network from minibatch
// training on standardized inputs, whose weights are far noisier than the rounding error.
func (n *Net) RoundHiddenWeights() {
	for l := range n.GetDepth() {
		scale := 0x1p11 // exact in float32, which prediction reads faster
		if l == 0 {
			scale = 1e4 // fewer digits
		}
		weights := n.GetLayer(l).Data
		for i, w := range weights {
			weights[i] = math.RoundToEven(w*scale)/scale + 0 // not −0
		}
	}
}

// EstimateFileBytes returns the size of the weights in a model file, with or without RoundHiddenWeights.
func (s Shape) EstimateFileBytes(isRounded bool) float64 {
	if firstCount := s.GetLayerOffset(1); isRounded {
		return 7*float64(firstCount) + 13.5*float64(s.CountWeights()-firstCount)
	}
	return 21 * float64(s.CountWeights())
}
