package network

// ExpandInputs returns the network of inputCount inputs that reads those at the given indices as n reads its own, and ignores the rest.
func (n *Net) ExpandInputs(indices []int, inputCount int) *Net {
	shape := n.Shape
	shape.Inputs = inputCount
	expanded := New(shape)
	for l := range n.GetDepth() + 1 {
		for k := range n.CountUnits(l) {
			from, to := n.GetLayer(l).GetRow(k), expanded.GetLayer(l).GetRow(k)
			if l > 0 && l < n.GetDepth() {
				copy(to, from)
				continue
			}
			to[0] = from[0]
			for i, index := range indices {
				to[1+index] = from[1+i]
			}
			copy(to[1+inputCount:], from[1+n.Inputs:])
		}
	}
	return expanded
}

// ExpandOutputs returns the network of outputCount outputs that has n's at the given indices, and zero at the rest.
func (n *Net) ExpandOutputs(indices []int, outputCount int) *Net {
	shape := n.Shape
	shape.Outputs = outputCount
	expanded := New(shape)
	copy(expanded.Weights, n.Weights[:n.CountHiddenWeights()])
	for i, index := range indices {
		copy(expanded.GetOutputLayer().GetRow(index), n.GetOutputLayer().GetRow(i))
	}
	return expanded
}
