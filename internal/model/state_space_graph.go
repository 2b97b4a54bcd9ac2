package model

import (
	"slices"

	"github.com/molf-nn/molf/internal/ir"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// A graph cannot multiply two values. To replace a value by 0 on a condition, it adds maskOffset times the condition, and then compares.
const maskOffset = 1e30

// BuildStepGraph returns the arithmetic of one step of a Simulator. Its inputs are a raw row and then
// CountStates values of state, and its results are those of BuildGraph and then the next state.
func (m *Model) BuildStepGraph() *ir.Graph {
	s := m.StateSpace
	if s == nil {
		return m.BuildGraph()
	}
	const basis, units, outputs = "basis", "hidden0", "outputs"
	graph, argument := &ir.Graph{}, ir.NewArgument()
	m.addStateEstimate(graph, basis)

	targetCount := len(m.Schema.Targets)
	means := NewColumns(targetCount, len(s.Outputs[0]))
	for k, row := range s.Outputs[len(s.Initial):] {
		kernel.Axpy(means[k%targetCount], float64(targetCount)/float64(s.countPredictions()), row)
	}
	remainingRows := slices.Concat(s.Outputs, means)
	takeColumns := func(count int) (rows [][]float64) {
		for i, row := range remainingRows {
			rows, remainingRows[i] = append(rows, row[:count]), row[count:]
		}
		return rows
	}
	addLayerStep(graph, outputs, basis, takeColumns(1+s.ControlCount+len(s.Initial)), argument)
	addUnits := func(rows [][]float64, activation *ir.Expression) {
		if len(rows) > 0 {
			addLayerStep(graph, units, basis, rows, activation)
			addAccumulateStep(graph, outputs, units, takeColumns(len(rows)))
		}
	}
	addUnits(s.OddUnits, ir.Apply(ir.Tanh, argument))
	addUnits(s.EvenUnits, ir.Apply(ir.Sqrt, ir.Apply(ir.Multiply, argument, argument).Combine(ir.Add, 1)).Combine(ir.Subtract, 1))

	var results []ir.Element
	for j := range targetCount {
		results = append(results, ir.Element{SourceIndex: len(s.Outputs) + j, Expression: s.getTarget(m.Schema, j).BuildExpression(argument)})
	}
	one := ir.Element{Expression: ir.ConvertCondition(argument.Combine(ir.Equal, 0)).Combine(ir.Maximum, 1)} // an expression needs its argument
	graph.AddMap(ir.Results, outputs, slices.Concat(results, listElements(0, len(s.Outputs), argument), results, []ir.Element{one}))
	return graph
}

// addStateEstimate adds the steps that set destination to [u, x].
func (m *Model) addStateEstimate(graph *ir.Graph, destination string) {
	const signals, comparands, unmeasured, differences, innovations, initial = "features", "comparands", "unmeasured", "differences", "innovations", "initial"
	s, argument, zero := m.StateSpace, ir.NewArgument(), ir.NewConstant(0)
	order, targetCount, stateStart := len(s.Initial), len(m.Schema.Targets), len(m.Schema.Inputs)
	applyMask := ir.Apply(ir.Select, argument.Combine(ir.Less, maskOffset/2), argument, zero)

	// signals is [z, x′, y, is started, is not started, whether each previous target is missing].
	var elements, previous []ir.Element
	for _, f := range s.ListFeatures(m.Schema) {
		elements = append(elements, ir.Element{SourceIndex: f.Input, Expression: f.BuildExpression(argument)})
	}
	startedIndex := stateStart + m.CountStates() - 1
	elements = slices.Concat(elements, listElements(stateStart, len(s.Outputs), argument),
		listElements(startedIndex, 1, argument), listElements(startedIndex, 1, ir.ConvertCondition(argument.Combine(ir.Equal, 0))))
	isMissing := ir.Apply(ir.IsNaN, argument)
	for _, input := range s.Inputs[s.ControlCount:][:targetCount] {
		elements = append(elements, ir.Element{SourceIndex: input, Expression: ir.ConvertCondition(isMissing)})
		previous = append(previous, ir.Element{SourceIndex: input, Expression: ir.Apply(ir.Select, isMissing, zero, argument)})
	}
	graph.AddMap(signals, ir.Inputs, elements)
	graph.AddMap(comparands, ir.Inputs, slices.Concat(previous, listElements(stateStart+len(s.Outputs), targetCount, argument)))
	stateColumn := 1 + len(s.Inputs) // columns count the bias
	startedColumn := stateColumn + len(s.Outputs)

	comparisons := NewColumns(targetCount, 1+2*targetCount)
	for j, row := range comparisons {
		row[1+j], row[1+targetCount+j] = 1, -1
	}
	addLayerStep(graph, unmeasured, comparands, comparisons, ir.ConvertCondition(argument.Combine(ir.Equal, 0)))
	subtractions, masks := NewColumns(s.countPredictions(), 1+len(elements)), NewColumns(s.countPredictions(), targetCount)
	for k, row := range subtractions {
		j := k % targetCount
		row[1+s.ControlCount+j], row[stateColumn+order+k] = 1, -1
		row[startedColumn+1], row[startedColumn+2+j], masks[k][j] = maskOffset, maskOffset, maskOffset
	}
	addLayerStep(graph, differences, signals, subtractions, argument)
	addAccumulateStep(graph, differences, unmeasured, masks)
	graph.AddMap(innovations, differences, listElements(0, len(masks), applyMask))

	size := s.ControlCount + order
	initialRows, copies := NewColumns(order, 1+len(elements)), NewColumns(size, 1+len(elements))
	gains, selection := NewColumns(size, s.countPredictions()), NewColumns(size, order)
	for k := range s.ControlCount {
		copies[k][1+k] = 1
	}
	for i, row := range initialRows {
		copy(row, s.Initial[i])
		k := s.ControlCount + i
		row[startedColumn], copies[k][stateColumn+i], selection[k][i], gains[k] = maskOffset, 1, 1, s.Gain[i]
	}
	addLayerStep(graph, initial, signals, initialRows, applyMask)
	addLayerStep(graph, destination, signals, copies, argument)
	addAccumulateStep(graph, destination, innovations, gains)
	addAccumulateStep(graph, destination, initial, selection)
}

func listElements(first, count int, expression *ir.Expression) (elements []ir.Element) {
	for i := range count {
		elements = append(elements, ir.Element{SourceIndex: first + i, Expression: expression})
	}
	return elements
}

func addLayerStep(graph *ir.Graph, destination, source string, rows [][]float64, activation *ir.Expression) {
	graph.AddStep(newLayerStep(destination, source, linalg.NewView(len(rows), len(rows[0]), slices.Concat(rows...)), activation))
}

func addAccumulateStep(graph *ir.Graph, destination, source string, rows [][]float64) {
	graph.AddStep(ir.Step{Kind: ir.Accumulate, Destination: destination, Source: source, Length: len(rows), Weights: slices.Concat(rows...)})
}
