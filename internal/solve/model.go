package solve

import (
	"cmp"
	"math"

	"github.com/molf-nn/molf/internal/model"
)

// Quantity is Sign times a result or an input of a model, in the units in which the network computes it: a
// standardised and transformed target, the log-odds of a class, or an input divided by its standard deviation.
// Its derivatives then do not vanish where a probability saturates, or where a target spans many decades.
type Quantity struct {
	Index   int
	IsInput bool
	Sign    float64
}

// minProbability keeps the log-odds finite.
const minProbability = 1e-300

// EncodeValue returns the quantity for a value in raw units.
func (q Quantity) EncodeValue(m *model.Model, value float64) float64 {
	switch {
	case q.IsInput:
		in := &m.Schema.Inputs[q.Index]
		return q.Sign * (value - in.InlierRange.Low) / cmp.Or(in.StdDev, 1)
	case m.IsClassifier():
		return q.Sign * math.Log(value/(1-value))
	}
	t := &m.Schema.Targets[q.Index]
	return q.Sign * (t.ApplyTransform(value) - t.Centre) / cmp.Or(t.Scale, 1)
}

// EstimateModelCost returns the Problem.Cost of a model.
func EstimateModelCost(m *model.Model) int {
	return m.GetProgram().CountWeights() * (2 + m.Schema.CountOutputs())
}

// NewModelFunction returns the quantities as a function of a raw row.
func NewModelFunction(m *model.Model, quantities []Quantity) Function {
	results := make([]float64, m.Schema.CountOutputs())
	slopes := make([]float64, len(results)*len(m.Schema.Inputs))
	return func(values, jacobian, x []float64) {
		if m.PredictRow(results, x); jacobian != nil {
			m.ComputeJacobian(slopes, x)
			clear(jacobian)
		}
		addSlopes := func(q, result int, factor float64) {
			for k := 0; jacobian != nil && k < len(x); k++ {
				jacobian[q*len(x)+k] += quantities[q].Sign * factor * slopes[result*len(x)+k]
			}
		}
		for q, quantity := range quantities {
			switch index := quantity.Index; {
			case quantity.IsInput:
				if values[q] = quantity.EncodeValue(m, x[index]); jacobian != nil {
					jacobian[q*len(x)+index] = quantity.Sign / cmp.Or(m.Schema.Inputs[index].StdDev, 1)
				}
			case m.IsClassifier():
				// Summing the other classes gives 1 − p without cancellation.
				probability, complement := results[index]+minProbability, minProbability
				for class, p := range results {
					if class != index {
						complement += p
					}
				}
				values[q] = quantity.Sign * (math.Log(probability) - math.Log(complement))
				for class := range results {
					if class != index && complement < probability {
						addSlopes(q, class, -1/(probability*complement))
					}
				}
				if complement >= probability {
					addSlopes(q, index, 1/(probability*complement))
				}
			default:
				values[q] = quantity.EncodeValue(m, results[index])
				if derivative := m.Schema.Targets[index].ComputeDerivative(quantity.Sign * values[q]); derivative != 0 {
					addSlopes(q, index, 1/derivative)
				}
			}
		}
	}
}
