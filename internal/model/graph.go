package model

import (
	"fmt"

	"github.com/molf-nn/molf/internal/ir"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/transform"
)

var activationOperators = map[network.Activation]ir.Operator{network.Tanh: ir.Tanh, network.Logistic: ir.Logistic, network.ReLU: ir.ReLU}

// BuildGraph returns the arithmetic of PredictRow for exporters.
func (m *Model) BuildGraph() *ir.Graph {
	const features = "features"
	outputs := "outputs"
	graph, argument := &ir.Graph{}, ir.NewArgument()

	var elements []ir.Element
	var lookups []ir.Step
	for k, f := range m.Schema.Features {
		if lookup, isLookup := f.Transform.(transform.Lookup); isLookup {
			// Index 0 is for a missing value or an unknown category.
			table := make([]float64, 1+f.LevelCount)
			copy(table[1:], lookup.Values)
			f.Shift, lookups = -1, append(lookups, ir.Step{Kind: ir.Lookup, Destination: features, Length: 1, Index: k, Weights: table})
		}
		elements = append(elements, ir.Element{SourceIndex: f.Input, Expression: f.BuildExpression(m.buildFeatureArgument(k, argument))})
	}
	graph.AddMap(features, ir.Inputs, elements)
	for _, step := range lookups {
		graph.AddStep(step)
	}

	graph.AddStep(newLayerStep(outputs, features, m.program.Direct, argument))
	for _, branch := range m.program.Branches {
		source := features
		for l, weights := range branch.Hidden {
			destination := fmt.Sprint("hidden", l%2) // two buffers suffice at any depth
			graph.AddStep(newLayerStep(destination, source, weights, ir.Apply(activationOperators[branch.Activation], argument)))
			source = destination
		}
		graph.AddStep(ir.Step{Kind: ir.Accumulate, Destination: outputs, Source: source, Length: branch.Output.Rows, Weights: branch.Output.Data})
	}
	if basis := m.Basis; basis != nil {
		const fields = "fields"
		graph.AddStep(ir.Step{Kind: ir.Layer, Destination: fields, Source: outputs, Length: basis.Rows, Weights: basis.Data, Biases: make([]float64, basis.Rows), Activation: argument})
		outputs = fields
	}
	m.addTrendSteps(graph, outputs)

	if m.IsClassifier() {
		graph.AddStep(ir.Step{Kind: ir.Softmax, Destination: ir.Results, Source: outputs, Length: m.Schema.CountOutputs()})
		return graph
	}
	elements = nil
	for j, t := range m.Schema.Targets {
		elements = append(elements, ir.Element{SourceIndex: j, Expression: t.BuildExpression(argument)})
	}
	graph.AddMap(ir.Results, outputs, elements)
	return graph
}

// newLayerStep converts a weight matrix whose first column holds the biases.
func newLayerStep(destination, source string, weights linalg.Dense, activation *ir.Expression) ir.Step {
	step := ir.Step{Kind: ir.Layer, Destination: destination, Source: source, Length: weights.Rows, Activation: activation}
	for k := range weights.Rows {
		row := weights.GetRow(k)
		step.Biases, step.Weights = append(step.Biases, row[0]), append(step.Weights, row[1:]...)
	}
	return step
}
