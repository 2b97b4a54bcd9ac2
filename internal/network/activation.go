package network

import (
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// Activation is the function f of the hidden units.
type Activation string

// The activations.
const (
	Tanh     Activation = "tanh"
	Logistic Activation = "logistic"
	ReLU     Activation = "relu"
)

// ListActivations returns every activation, the default first.
func ListActivations() []Activation { return []Activation{Tanh, Logistic, ReLU} }

// ApplyActivation sets dst = f(net), where net is the pre-activation.
func ApplyActivation[T linalg.Float](f Activation, dst, net []T) {
	switch f {
	case Logistic:
		kernel.ApplyLogistic(dst, net)
	case ReLU:
		kernel.ApplyReLU(dst, net)
	default:
		kernel.ApplyTanh(dst, net)
	}
}

// ComputeActivationDerivative sets dst = f′(net), given out = f(net).
func ComputeActivationDerivative[T linalg.Float](f Activation, dst, out []T) {
	switch f {
	case Logistic:
		kernel.ApplyQuadratic(dst, out, 0, 1, -1)
	case ReLU:
		kernel.MarkPositive(dst, out)
	default:
		kernel.ApplyQuadratic(dst, out, 1, 0, -1)
	}
}

// GetSecondDerivativeCoefficients returns a and b such that f″ = f′·(a + b·f).
func (f Activation) GetSecondDerivativeCoefficients() (a, b float64) {
	switch f {
	case Logistic:
		return 1, -2
	case ReLU:
		return 0, 0
	default:
		return 0, -2
	}
}
