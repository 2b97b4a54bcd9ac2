package export

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/ir"
	"github.com/molf-nn/molf/internal/model"
)

// The self-test of a step function runs checkStepCount steps, and measures the targets of the first checkWarmupCount.
const checkStepCount, checkWarmupCount = 6, 2

// stepBuilder builds the graph of one step of [molf.Model.Simulate]. The state is a step counter, a
// delay line for each of the function's inputs, and then the states of a state-space model.
type stepBuilder struct {
	*function
	model *model.Model
	// columns maps each of the model's inputs to one of the function's.
	columns []int
	// The delay line of input c has lengths[c] values, from offsets[c] of the graph's inputs.
	offsets, lengths []int
	stepCount        *ir.Expression // saturates at the longest lag
}

// newStepFunction returns the step function of a model with lags, whose predictions predictGraph computes.
func newStepFunction(m *model.Model, predictGraph *ir.Graph) *function {
	b := stepBuilder{function: &function{Graph: &ir.Graph{Name: "step"}, TargetCount: len(m.Schema.Targets)}, model: m}
	b.listInputs()
	b.stepCount = ir.NewElement(ir.Inputs, len(b.Inputs))
	end := len(b.Inputs) + 1
	for _, length := range b.lengths {
		b.offsets, end = append(b.offsets, end), end+length
	}
	b.StateCount = end - len(b.Inputs) + m.CountStates()

	const row, outputs = "row", "outputs"
	callee := predictGraph
	if m.CountStates() > 0 {
		callee = m.BuildStepGraph()
		callee.Name = "transition"
	}
	b.Graph.AddAssignment(row, append(b.buildModelRow(), listElements(ir.Inputs, end, m.CountStates())...))
	b.Graph.AddStep(ir.Step{Kind: ir.Call, Destination: outputs, Source: row, Length: callee.CountResults(), Callee: callee})

	predictions := listElements(outputs, 0, m.Schema.CountOutputs())
	maxLag := float64(slices.Max(b.lengths))
	results := append(slices.Clone(predictions), b.stepCount.Combine(ir.Add, 1).Combine(ir.Minimum, maxLag))
	for c, length := range b.lengths {
		if length > 0 {
			results = append(results, b.buildLatestValue(c, predictions))
		}
		for lag := 1; lag < length; lag++ {
			results = append(results, b.buildPastValue(c, lag))
		}
	}
	for _, state := range listElements(outputs, len(predictions), m.CountStates()) {
		// While measured targets fill the delay lines, the states stay at zero.
		inWarmup := state
		for j := range b.TargetCount {
			inWarmup = ir.Apply(ir.Select, b.buildMissingTest(len(b.ListColumns())+j), inWarmup, ir.NewConstant(0))
		}
		results = append(results, ir.Apply(ir.Select, b.stepCount.Combine(ir.Less, maxLag), inWarmup, state))
	}
	b.Graph.AddAssignment(ir.Results, results)
	return b.function
}

func listElements(vector string, start, count int) []*ir.Expression {
	return mapSlice(listIndices(count), func(k int) *ir.Expression { return ir.NewElement(vector, start+k) })
}

// listInputs makes an input of each column that the model reads other than a target, and then of each target.
func (b *stepBuilder) listInputs() {
	schema, indices := b.model.Schema, map[string]int{}
	addInput := func(in encode.Input) {
		indices[in.Name], b.Inputs = len(b.Inputs), append(b.Inputs, variable{Input: in, modelInput: -1})
	}
	for _, in := range schema.Inputs {
		name := in.GetColumnName()
		if _, exists := indices[name]; !exists && !slices.ContainsFunc(schema.Targets, func(t encode.Target) bool { return t.Name == name }) {
			in.Name, in.Source, in.Lag = name, "", 0
			addInput(in)
		}
	}
	for _, t := range schema.Targets {
		in := encode.Input{Name: t.Name, Kind: t.Kind, TrainingRange: t.TrainingRange, InlierRange: t.TrainingRange}
		if t.Kind == encode.Category {
			in.Levels = t.Classes
		}
		addInput(in)
	}
	b.lengths = make([]int, len(b.Inputs))
	for i, in := range schema.Inputs {
		c := indices[in.GetColumnName()]
		column := &b.Inputs[c]
		b.columns, b.lengths[c] = append(b.columns, c), max(b.lengths[c], in.Lag)
		column.modelInput, column.Sentinels, column.Unused = i, in.Sentinels, column.Unused && in.Unused
		if c < len(b.ListColumns()) { // each lag of a category has its own levels
			column.Levels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(column.Levels, in.Levels))))
		}
	}
}

// buildModelRow returns the model's raw row.
func (b *stepBuilder) buildModelRow() (row []*ir.Expression) {
	const codes = "codes"
	var indices []*ir.Expression
	var lookups []ir.Step
	for i, in := range b.model.Schema.Inputs {
		value, levels := b.buildPastValue(b.columns[i], in.Lag), b.Inputs[b.columns[i]].Levels
		if !slices.Equal(levels, in.Levels) {
			// Index 0 is for a missing value or an unknown category.
			table := append([]float64{encode.UnknownLevel}, mapSlice(levels, encode.NewLevelIndex(in.Levels).FindLevel)...)
			lookups = append(lookups, ir.Step{Kind: ir.Lookup, Destination: codes, Length: 1, Index: len(indices), Weights: table})
			indices = append(indices, ir.Apply(ir.Select, buildUnknownTest(value, len(levels)), ir.NewConstant(0), value.Combine(ir.Add, 1)))
			value = ir.Apply(ir.Select, ir.Apply(ir.IsNaN, value), value, ir.NewElement(codes, len(indices)-1))
		}
		row = append(row, value)
	}
	if lookups != nil {
		b.Graph.AddAssignment(codes, indices)
	}
	for _, step := range lookups {
		b.Graph.AddStep(step)
	}
	return row
}

// buildUnknownTest returns the condition that value is not the index of one of levelCount categories.
func buildUnknownTest(value *ir.Expression, levelCount int) *ir.Expression {
	isOutside := ir.Apply(ir.Or, value.Combine(ir.Less, 0), ir.Apply(ir.Less, ir.NewConstant(float64(levelCount-1)), value))
	return ir.Apply(ir.Or, ir.Apply(ir.IsNaN, value), isOutside)
}

// buildMissingTest returns the condition that input c, a target, is not measured.
func (b *stepBuilder) buildMissingTest(c int) *ir.Expression {
	if levels := b.Inputs[c].Levels; levels != nil {
		return buildUnknownTest(ir.NewElement(ir.Inputs, c), len(levels))
	}
	return b.Inputs[c].BuildMissingTest(ir.NewElement(ir.Inputs, c))
}

// buildPastValue returns input c of lag steps ago. Before the first step it is the first
// value, or for a target that is not measured then, the training mean or the first class.
func (b *stepBuilder) buildPastValue(c, lag int) *ir.Expression {
	first := ir.NewElement(ir.Inputs, c)
	if lag == 0 {
		return first
	}
	if j := c - len(b.ListColumns()); j >= 0 {
		first = ir.Apply(ir.Select, b.buildMissingTest(c), ir.NewConstant(getInitialValue(b.model.Schema.Targets[j])), first)
	}
	return ir.Apply(ir.Select, b.stepCount.Combine(ir.Equal, 0), first, ir.NewElement(ir.Inputs, b.offsets[c]+lag-1))
}

func getInitialValue(t encode.Target) float64 {
	if t.Classes != nil {
		return getClassValue(t, 0)
	}
	return t.DecodeOutput(0)
}

// getClassValue returns the raw value of a class: its number, or its index if the labels are text.
func getClassValue(t encode.Target, class int) float64 {
	if t.Values != nil {
		return t.Values[class]
	}
	return float64(class)
}

// buildLatestValue returns the value that enters the delay line of input c. For a target
// that is not measured it is the prediction, or the most probable class.
func (b *stepBuilder) buildLatestValue(c int, predictions []*ir.Expression) *ir.Expression {
	value, j := ir.NewElement(ir.Inputs, c), c-len(b.ListColumns())
	if j < 0 {
		return value
	}
	predicted := predictions[j]
	if t := b.model.Schema.Targets[j]; t.Classes != nil {
		maximum := predictions[0]
		predicted = ir.NewConstant(getClassValue(t, 0))
		for k, probability := range predictions[1:] {
			predicted = ir.Apply(ir.Select, ir.Apply(ir.Less, maximum, probability), ir.NewConstant(getClassValue(t, 1+k)), predicted)
			maximum = ir.Apply(ir.Maximum, maximum, probability)
		}
	}
	return ir.Apply(ir.Select, b.buildMissingTest(c), predicted, value)
}

// buildStepRows converts rows of the model's inputs to rows of a step function, whose targets are measured in the first warmupCount.
func (f *function) buildStepRows(modelRows [][]float64, warmupCount int) [][]float64 {
	rows := model.NewColumns(len(modelRows), len(f.Inputs))
	for r, row := range rows {
		for c, in := range f.Inputs {
			if row[c] = math.NaN(); in.modelInput >= 0 && (r < warmupCount || c < len(f.ListColumns())) {
				row[c] = modelRows[r][in.modelInput]
			}
			if in.Levels != nil { // a lag may have more levels than the target has classes
				row[c] = min(row[c], float64(len(in.Levels)-1))
			}
		}
	}
	return rows
}
