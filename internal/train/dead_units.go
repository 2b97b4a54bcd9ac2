package train

import (
	"slices"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
)

// removeDeadUnits returns a ReLU network without the units that affect no row.
// The gradient of such a unit's bias is exactly zero.
func (s *Session) removeDeadUnits(net *network.Net, rows *rowSet, threads *parallel.Pool) (*network.Net, error) {
	sums, err := s.computeSums(rows, threads, &evaluator.Request{Net: net, Gradient: true})
	activeUnits := make([][]int, net.GetDepth())
	for l, units := range net.Hidden {
		for k := range units {
			if network.ViewLayer(net.Shape, l, sums.Gradient).GetElement(k, 0) != 0 {
				activeUnits[l] = append(activeUnits[l], k)
			}
		}
		if activeUnits[l] == nil {
			return net, err
		}
	}
	return keepUnits(net, activeUnits), err
}

// keepUnits returns the network of only the listed units of each hidden layer.
func keepUnits(net *network.Net, units [][]int) *network.Net {
	kept := &network.Net{Shape: net.Shape}
	kept.Hidden = slices.Clone(net.Hidden)
	for l := range net.GetDepth() + 1 {
		layer, inputUnits := net.GetLayer(l), []int(nil)
		fixedCount := layer.Cols // the bias and any inputs
		if l > 0 {
			fixedCount, inputUnits = fixedCount-net.Hidden[l-1], units[l-1]
		}
		for k := range layer.Rows {
			if l < net.GetDepth() && !slices.Contains(units[l], k) {
				kept.Hidden[l]--
				continue
			}
			kept.Weights = append(kept.Weights, layer.GetRow(k)[:fixedCount]...)
			for _, j := range inputUnits {
				kept.Weights = append(kept.Weights, layer.GetElement(k, fixedCount+j))
			}
		}
	}
	return kept
}
