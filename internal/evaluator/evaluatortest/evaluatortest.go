// Package evaluatortest provides small random problems, naive reference implementations of their sums, and
// assertions, for the tests of the training packages.
package evaluatortest

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/network"
)

// Problem is a random network and rows for it.
type Problem struct {
	Net              *network.Net
	X, T             [][]float64
	Weights          []float64
	IsClassification bool
}

// Kind describes a Problem.
type Kind struct {
	network.Shape
	RowCount                                        int
	IsClassification, HasMissingTargets, IsWeighted bool
}

// ListKinds returns named problem kinds that cover each code path of a sweep.
func ListKinds() map[string]Kind {
	newShape := func(outputs int, activation network.Activation, hidden ...int) network.Shape {
		return network.Shape{Inputs: 3, Hidden: hidden, Outputs: outputs, Activation: activation}
	}
	return map[string]Kind{
		"one output":      {Shape: newShape(1, network.Tanh, 4), RowCount: 70},
		"coupled":         {Shape: newShape(3, network.Logistic, 5), RowCount: 600},
		"weighted":        {Shape: newShape(2, network.Tanh, 15), RowCount: 300, IsWeighted: true},
		"missing targets": {Shape: newShape(3, network.Tanh, 4), RowCount: 90, HasMissingTargets: true, IsWeighted: true},
		"deep":            {Shape: newShape(2, network.Tanh, 4, 3, 2), RowCount: 80},
		"relu":            {Shape: newShape(2, network.ReLU, 5, 4), RowCount: 60},
		"classes":         {Shape: newShape(3, network.Tanh, 4), RowCount: 75, IsClassification: true, IsWeighted: true},
		"deep classes":    {Shape: newShape(4, network.Logistic, 3, 3), RowCount: 50, IsClassification: true},
	}
}

// New returns a problem whose targets are smooth functions of its inputs.
func New(kind Kind, seed uint64) *Problem {
	random := rand.New(rand.NewPCG(seed, 1))
	p := &Problem{Net: network.New(kind.Shape), IsClassification: kind.IsClassification}
	for i := range p.Net.Weights {
		p.Net.Weights[i] = 0.7 * random.NormFloat64()
	}
	for row := range kind.RowCount {
		x, t, weight := make([]float64, kind.Inputs), make([]float64, kind.Outputs), 1.0
		for n := range x {
			x[n] = random.NormFloat64()
		}
		for i := range t {
			t[i] = math.Sin(x[i%len(x)]+float64(i)) + 0.3*x[0]*x[len(x)-1]
		}
		if kind.IsClassification {
			class := int(math.Abs(t[0])*3) % len(t)
			clear(t)
			t[class] = 1
		}
		if kind.HasMissingTargets && row%2 == 0 {
			t[random.IntN(len(t))] = math.NaN()
		}
		if kind.IsWeighted {
			weight = 0.2 + 2*random.Float64()
		}
		p.X, p.T, p.Weights = append(p.X, x), append(p.T, t), append(p.Weights, weight)
	}
	return p
}

// BuildBatch returns rows [from, to) for a builder.
func (p *Problem) BuildBatch(from, to int) evaluator.Batch {
	b := evaluator.Batch{Weights: p.Weights[from:to], IsPersistent: from%2 == 0, ReadColumn: func(dst []float64, c, first int) {
		for i := range dst {
			if row := from + first + i; c < p.Net.Inputs {
				dst[i] = p.X[row][c]
			} else {
				dst[i] = p.T[row][c-p.Net.Inputs]
			}
		}
	}}
	for i := from; i < to; i++ {
		b.Keys = append(b.Keys, rand.NewPCG(uint64(i), 7).Uint64())
	}
	return b
}

// LoadRows loads the problem, keeping at most memoryLimit bytes in memory.
func (p *Problem) LoadRows(memoryLimit int64) (*evaluator.Rows, error) {
	b := evaluator.NewBuilder(p.Net.Inputs, p.Net.Outputs, p.IsClassification, memoryLimit, nil, len(p.X))
	b.AddBatch(p.BuildBatch(0, len(p.X)))
	return b.BuildRows()
}

// PredictRow returns a network's outputs for one row.
func PredictRow(net *network.Net, x []float64) []float64 {
	in, w := x, net.Weights
	for l := 0; ; l++ {
		if l == net.GetDepth() && l > 0 {
			in = append(append([]float64(nil), x...), in...)
		}
		out := make([]float64, net.CountUnits(l))
		for k := range out {
			out[k] = w[0]
			for n, v := range in {
				out[k] += w[1+n] * v
			}
			if w = w[1+len(in):]; l < net.GetDepth() {
				out[k] = applyActivation(net.Activation, out[k])
			}
		}
		if in = out; l == net.GetDepth() {
			return out
		}
	}
}

func applyActivation(activation network.Activation, v float64) float64 {
	switch activation {
	case network.Logistic:
		return 1 / (1 + math.Exp(-v))
	case network.ReLU:
		return max(v, 0)
	}
	return math.Tanh(v)
}

func computeSoftmax(y []float64) []float64 {
	p, total := make([]float64, len(y)), 0.0
	for i, v := range y {
		p[i] = math.Exp(v - slices.Max(y))
		total += p[i]
	}
	for i := range p {
		p[i] /= total
	}
	return p
}

func (p *Problem) sumWeights() (total float64) {
	for _, w := range p.Weights {
		total += w
	}
	return total
}

// ComputeError returns E for a network.
func (p *Problem) ComputeError(net *network.Net) (e float64) {
	for row, x := range p.X {
		y := PredictRow(net, x)
		for i, t := range p.T[row] {
			if p.IsClassification && t > 0 {
				e -= 2 * p.Weights[row] * t * math.Log(computeSoftmax(y)[i])
			} else if !p.IsClassification && !math.IsNaN(t) {
				e += p.Weights[row] * (t - y[i]) * (t - y[i])
			}
		}
	}
	return e / p.sumWeights()
}

// differenceStep is the step size of the central differences.
const differenceStep = 1e-6

func perturbWeight(net *network.Net, i int, delta float64) *network.Net {
	net = net.Clone()
	net.Weights[i] += delta
	return net
}

// ComputeGradient returns G = −½·∂E/∂w by finite differences.
func (p *Problem) ComputeGradient(net *network.Net) []float64 {
	g := make([]float64, net.CountWeights())
	for i := range g {
		g[i] = (p.ComputeError(perturbWeight(net, i, -differenceStep)) - p.ComputeError(perturbWeight(net, i, differenceStep))) / (4 * differenceStep)
	}
	return g
}

// ComputeHessian returns the Gauss-Newton matrix of all the weights, from a Jacobian of finite differences.
func (p *Problem) ComputeHessian(net *network.Net) *mat.Dense {
	h, jacobian := mat.NewDense(net.CountWeights(), net.CountWeights(), nil), mat.NewDense(net.Outputs, net.CountWeights(), nil)
	for row, x := range p.X {
		for j := range net.CountWeights() {
			above, below := PredictRow(perturbWeight(net, j, differenceStep), x), PredictRow(perturbWeight(net, j, -differenceStep), x)
			for i := range above {
				jacobian.Set(i, j, (above[i]-below[i])/(2*differenceStep))
			}
		}
		loss, probabilities := mat.NewDense(net.Outputs, net.Outputs, nil), computeSoftmax(PredictRow(net, x))
		for i, t := range p.T[row] {
			if p.IsClassification {
				for k, probability := range probabilities {
					loss.Set(i, k, -probabilities[i]*probability)
				}
				loss.Set(i, i, probabilities[i]*(1-probabilities[i]))
			} else if !math.IsNaN(t) {
				loss.Set(i, i, 1)
			}
		}
		loss.Scale(p.Weights[row]/p.sumWeights(), loss)
		var term mat.Dense
		term.Product(jacobian.T(), loss, jacobian)
		h.Add(h, &term)
	}
	return h
}
