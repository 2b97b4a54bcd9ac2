// Package network defines the multilayer perceptron: its shape, its weights, and its forward and backward
// passes on one block of rows.
package network

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/linalg"
)

// Shape is the layout of a network. With no hidden layer it is a linear model.
type Shape struct {
	Inputs     int
	Hidden     []int
	Outputs    int
	Activation Activation
}

// Net is a network whose linear outputs are connected to both the inputs (the bypass) and
// the last hidden layer:
//
//	O₀ = f(W₀·[1, x])   Oₗ = f(Wₗ·[1, Oₗ₋₁])   y = V·[1, x, O_last]
//
// Weights holds W₀, W₁, … and then V, each row by row.
type Net struct {
	Shape
	Weights []float64
}

// New returns a network of zero weights.
func New(shape Shape) *Net { return &Net{Shape: shape, Weights: make([]float64, shape.CountWeights())} }

// Clone returns a copy that shares no weights with n.
func (n *Net) Clone() *Net { return &Net{Shape: n.Shape, Weights: slices.Clone(n.Weights)} }

// GetDepth returns the number of hidden layers, which is also the index of the output layer.
func (s Shape) GetDepth() int { return len(s.Hidden) }

// CountUnits is the number of units in layer l.
func (s Shape) CountUnits(l int) int {
	if l == s.GetDepth() {
		return s.Outputs
	}
	return s.Hidden[l]
}

// GetFanIn is the number of weights of each unit in layer l, its bias included.
func (s Shape) GetFanIn(l int) int {
	switch l {
	case 0:
		return 1 + s.Inputs
	case s.GetDepth():
		return 1 + s.Inputs + s.Hidden[l-1]
	}
	return 1 + s.Hidden[l-1]
}

// GetLayerOffset is the number of weights in the layers before l.
func (s Shape) GetLayerOffset(l int) int {
	n := 0
	for k := range l {
		n += s.CountUnits(k) * s.GetFanIn(k)
	}
	return n
}

// Equal reports whether two shapes are the same.
func (s Shape) Equal(other Shape) bool {
	return s.Inputs == other.Inputs && s.Outputs == other.Outputs && s.Activation == other.Activation && slices.Equal(s.Hidden, other.Hidden)
}

// CountHiddenWeights is the number of weights in the hidden layers, which come first.
func (s Shape) CountHiddenWeights() int { return s.GetLayerOffset(s.GetDepth()) }

// GetBasisSize is the length of [1, x, O_last], which the outputs are linear in.
func (s Shape) GetBasisSize() int { return s.GetFanIn(s.GetDepth()) }

// CountWeights is the number of weights.
func (s Shape) CountWeights() int { return s.GetLayerOffset(s.GetDepth() + 1) }

// ViewLayer views layer l's part of any vector that is laid out like the weights.
func ViewLayer[T linalg.Float](shape Shape, l int, v []T) linalg.Matrix[T] {
	return linalg.NewView(shape.CountUnits(l), shape.GetFanIn(l), v[shape.GetLayerOffset(l):])
}

// GetLayer views the weights of layer l: a row for each unit, its bias first.
func (n *Net) GetLayer(l int) linalg.Dense { return ViewLayer(n.Shape, l, n.Weights) }

// GetOutputLayer views V, the weights of the output layer.
func (n *Net) GetOutputLayer() linalg.Dense { return n.GetLayer(n.GetDepth()) }

// FormatLayers joins the hidden layer sizes with commas. It returns "0" for a linear model.
func FormatLayers(hidden []int) string {
	sizes := make([]string, len(hidden))
	for i, units := range hidden {
		sizes[i] = strconv.Itoa(units)
	}
	return cmp.Or(strings.Join(sizes, ","), "0")
}
