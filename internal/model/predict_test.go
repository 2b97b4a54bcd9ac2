package model_test

import (
	"math"
	"slices"
	"testing"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/transform"
)

func forEachModel(t *testing.T, test func(*testing.T, *model.Model)) {
	for name, m := range map[string]*model.Model{
		"linear":             modeltest.NewNumericTable(3, 1).BuildModel(encode.Linear, modeltest.Layers{}),
		"wide":               modeltest.NewNumericTable(3, 2).BuildModel(encode.Linear, modeltest.Layers{Activation: network.ReLU, Hidden: []int{67, 75, 5}}),
		"ensemble":           modeltest.NewMixedTable(false).BuildModel(encode.AsinhAugmented, modeltest.Ensemble...),
		"extended":           modeltest.NewMixedTable(false).BuildModelForSpec(modeltest.ExtendedEncoding, modeltest.Ensemble...),
		"bounded":            modeltest.NewBoundedTable().BuildModel(encode.Clipped, modeltest.Ensemble[0]),
		"trends":             modeltest.BuildModelWithTrends(),
		"effects":            modeltest.BuildModelWithEffects(),
		"transformed trends": modeltest.BuildModelWithTransformedTrends(),
		"piecewise":          modeltest.NewMixedTable(false).BuildModel(encode.Piecewise, modeltest.Ensemble...),
		"classifier":         modeltest.NewMixedTable(true).BuildModel(encode.AsinhAugmented, modeltest.Ensemble...),
	} {
		t.Run(name, func(t *testing.T) { test(t, m) })
	}
}

// predictReference evaluates the definition of a model, one network and one unit at a time.
func predictReference(m *model.Model, raw []float64) []float64 {
	x, terms, clamped := []float64{1}, make([]float64, m.Schema.CountOutputs()), slices.Clone(raw)
	for _, t := range m.Trends {
		v := raw[t.Input]
		if u := (v - t.Edge) * t.Rate; u > 0 && u <= t.Limit && !slices.Contains(m.Schema.Inputs[t.Input].Sentinels, v) {
			clamped[t.Input] = t.Edge
			for j, target := range m.Schema.Targets {
				if term := t.Slopes[j] * u; t.Origins == nil || target.Transform == nil {
					terms[j] += term
				} else {
					terms[j] += (target.ApplyTransform(t.Origins[j]+term) - target.ApplyTransform(t.Origins[j])) / target.Scale
				}
			}
		}
	}
	for _, f := range m.Schema.Features {
		if f.LinearRange != nil {
			x = append(x, f.ComputeValue(clamped[f.Input]))
		} else {
			x = append(x, f.ComputeValue(raw[f.Input]))
		}
	}
	activations := map[network.Activation]func(float64) float64{
		network.Tanh:     math.Tanh,
		network.Logistic: func(v float64) float64 { return 1 / (1 + math.Exp(-v)) },
		network.ReLU:     func(v float64) float64 { return max(v, 0) },
	}
	y := terms
	for _, n := range m.Nets {
		weights, in := n.Weights, x
		unit := func() (sum float64) {
			for _, v := range in {
				sum, weights = sum+weights[0]*v, weights[1:]
			}
			return sum
		}
		for l, units := range n.Hidden {
			out := []float64{1}
			for range units {
				out = append(out, activations[n.Activation](unit()))
			}
			if in = out; l == len(n.Hidden)-1 {
				in = slices.Concat(x, out[1:])
			}
		}
		for o := range y {
			y[o] += unit() / float64(len(m.Nets))
		}
	}
	var sum float64
	for _, v := range y {
		sum += math.Exp(v / m.Temperature)
	}
	for o, v := range y {
		if m.IsClassifier() {
			y[o] = math.Exp(v/m.Temperature) / sum
		} else {
			y[o] = m.Schema.Targets[o].Centre + m.Schema.Targets[o].Scale*v
			if bounded, isTransformed := m.Schema.Targets[o].Transform.(modeltest.BoundedLog); isTransformed {
				y[o] = min(math.Exp(y[o]), bounded.Maximum)
			}
			if b, isBoxCox := m.Schema.Targets[o].Transform.(transform.BoxCox); isBoxCox {
				y[o] = b.Unit * min(max(math.Pow(max(1+b.Power*y[o], 0), 1/b.Power), b.Low), b.High)
			}
			if bounds := m.Schema.Targets[o].Bounds; bounds != nil {
				y[o] = min(max(y[o], bounds.Low), bounds.High)
			}
		}
	}
	return y
}

func transposeRows(rows [][]float64) [][]float64 {
	columns := model.NewColumns(len(rows[0]), len(rows))
	for j, column := range columns {
		encode.GatherRow(column, rows, j)
	}
	return columns
}

func TestRowAndBatchPredictionsMatchReference(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *model.Model) {
		const n = 211
		rows, outputs := modeltest.GenerateRows(m.Schema, n, true), m.Schema.CountOutputs()
		single, byRow, byColumn := make([]float64, outputs), model.NewColumns(n, outputs), model.NewColumns(outputs, n)
		m.PredictRows(byRow, rows)
		m.PredictColumns(byColumn, transposeRows(rows))
		for i, row := range rows {
			m.PredictRow(single, row)
			for o, expected := range predictReference(m, row) {
				if !(math.Abs(single[o]-expected) <= 1e-13*math.Abs(expected) && math.Abs(byRow[i][o]-expected) <= 1e-13*math.Abs(expected)) || byColumn[o][i] != byRow[i][o] {
					t.Fatalf("row %v: got %v, %v and %v, expected %v", row, single[o], byRow[i][o], byColumn[o][i], expected)
				}
			}
		}
	})
}

func TestBatchResultIsIndependentOfOtherRows(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *model.Model) {
		rows := modeltest.GenerateRows(m.Schema, 150, true)
		batched, isolated := model.NewColumns(len(rows), m.Schema.CountOutputs()), model.NewColumns(1, m.Schema.CountOutputs())
		m.PredictRows(batched, rows)
		for i := range rows {
			if m.PredictRows(isolated, rows[i:i+1]); !slices.Equal(isolated[0], batched[i]) {
				t.Fatalf("row %d: %v alone, %v together", i, isolated[0], batched[i])
			}
		}
	})
}

func TestJacobianMatchesFiniteDifferences(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *model.Model) {
		inputs := m.Schema.Inputs
		slopes := make([]float64, m.Schema.CountOutputs()*len(inputs))
		for _, row := range modeltest.GenerateRows(m.Schema, 30, true) {
			m.ComputeJacobian(slopes, row)
			for i, in := range inputs {
				unit := in.StdDev
				if in.Kind == encode.Time {
					unit = 86400
				}
				if slices.Contains(in.Sentinels, row[i]) {
					unit = 0
				}
				up, down := slices.Clone(row), slices.Clone(row)
				up[i], down[i] = row[i]+1e-6*unit, row[i]-1e-6*unit
				above, below := predictReference(m, up), predictReference(m, down)
				for o := range above {
					actual, expected := slopes[o*len(inputs)+i], (above[o]-below[o])/(up[i]-down[i])
					if math.IsNaN(expected) && actual == 0 { // a missing value, a category or a constant
						continue
					}
					if scale := m.Schema.Targets[min(o, len(m.Schema.Targets)-1)].ComputeRawScale(); !(math.Abs(actual-expected) <= 1e-5*(math.Abs(expected)+scale/unit)) {
						t.Fatalf("output %d, input %d of %v: got %g, expected %g", o, i, row, actual, expected)
					}
				}
			}
		}
	})
}

func TestGraphMatchesReference(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *model.Model) {
		graph := m.BuildGraph()
		isClose := func(a, b float64) bool { return math.Abs(a-b) <= 1e-13*math.Abs(b) }
		for _, row := range modeltest.GenerateRows(m.Schema, 50, true) {
			if actual, expected := graph.Evaluate[float64](row), predictReference(m, row); !slices.EqualFunc(actual, expected, isClose) {
				t.Fatalf("row %v: got %v, expected %v", row, actual, expected)
			}
		}
	})
}

func TestGraphSupportsEveryActivation(t *testing.T) {
	for _, activation := range network.ListActivations() {
		m := modeltest.NewNumericTable(2, 1).BuildModel(encode.Linear, modeltest.Layers{Activation: activation, Hidden: []int{9}})
		row, expected := m.Schema.Probes[0], []float64{0}
		m.PredictRow(expected, row)
		if actual := m.BuildGraph().Evaluate[float64](row)[0]; !(math.Abs(actual-expected[0]) < 1e-12) {
			t.Errorf("%s: got %v, expected %v", activation, actual, expected[0])
		}
	}
}
