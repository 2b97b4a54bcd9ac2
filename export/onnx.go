package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/ir"
	"github.com/molf-nn/molf/internal/spelling"
)

// ONNX is a model of opset 17, or of opset 20 if it takes text in any spelling.
const ONNX Format = "onnx"

var onnxExporter = exporter{format: ONNX, extensions: []string{".onnx"}, options: optionFloat32 | optionStep | optionTextBooleans | optionExactText, isBinary: true, write: writeONNX}

var onnxOperators = map[ir.Operator]string{
	ir.Add: "Add", ir.Subtract: "Sub", ir.Multiply: "Mul", ir.Divide: "Div", ir.Minimum: "Min", ir.Maximum: "Max",
	ir.Abs: "Abs", ir.Sqrt: "Sqrt", ir.Exp: "Exp", ir.Log: "Log", ir.Sin: "Sin", ir.Cos: "Cos", ir.Asinh: "Asinh", ir.Tanh: "Tanh", ir.Logistic: "Sigmoid", ir.ReLU: "Relu",
	ir.Less: "Less", ir.Equal: "Equal", ir.IsNaN: "IsNaN", ir.Or: "Or", ir.Select: "Where",
}

// onnxVector is a tensor of shape [rows, len(indices)], whose column k is element indices[k] of an ir vector.
type onnxVector struct {
	tensor  string
	indices []int
}

const maxQuietPatternCount = 2000

func writeONNX(w io.Writer, d *description) error {
	g, f := &onnxGraph{realType: typeDouble}, d.Predict
	if d.IsFloat32 {
		g.realType = typeFloat
	}
	if d.options.Step {
		f = d.Step
	} else if d.Step != nil {
		d.notes = append(d.notes, "this file takes the lagged values as inputs; --step writes one that carries them in a state")
	}
	var numberIndices, textIndices []int
	for i, in := range f.Inputs {
		if in.Kind == encode.Category || in.Kind == encode.Boolean && d.options.TextBooleans {
			textIndices = append(textIndices, i)
		} else {
			numberIndices = append(numberIndices, i)
		}
	}
	outputs := g.addGraph(f.Graph, g.addRawInputs(d, f, numberIndices, textIndices))
	results := g.selectElements(outputs, listIndices(len(d.ResultNames)))
	for _, isInvalid := range g.invalidRows {
		results = g.addOperator("Where", isInvalid, g.addScalar(math.NaN()), results)
	}
	g.addOutput(g.addNamedNode("predictions", "Identity", []string{results}), g.realType, len(d.ResultNames))
	if d.IsClassifier {
		class := g.addNode("ArgMax", []string{results}, newIntAttribute("axis", 1), newIntAttribute("keepdims", 0))
		g.addOutput(g.addNamedNode("labels", "Gather", []string{g.addStrings(d.ResultNames), class}), typeString)
	}
	if f.StateCount > 0 {
		state := g.selectElements(outputs, listIndices(len(outputs.indices))[len(d.ResultNames):])
		g.addOutput(g.addNamedNode("next_state", "Identity", []string{state}), g.realType, f.StateCount)
	}
	if g.patternCount > maxQuietPatternCount {
		d.notes = append(d.notes, fmt.Sprintf("matching every spelling takes %d regular expressions, which make the file slow to load; --exact-text omits them", g.patternCount))
	}
	metadata, err := buildONNXMetadata(d, f, numberIndices, textIndices)
	if err = cmp.Or(g.err, err); err == nil {
		_, err = w.Write(g.buildModel(metadata))
	}
	return err
}

// buildONNXMetadata returns the names of the tensors' columns and the self-test, as keys and JSON values.
func buildONNXMetadata(d *description, f *function, numberIndices, textIndices []int) (metadata [][2]string, err error) {
	selectCells := func(indices []int, convert func(variable, float64) any) [][]any {
		return mapSlice(f.CheckRows, func(row []float64) []any {
			return mapSlice(indices, func(i int) any { return convert(f.Inputs[i], row[i]) })
		})
	}
	getName := func(i int) string { return f.Inputs[i].Name }
	values := map[string]any{
		"numbers": mapSlice(numberIndices, getName), "texts": mapSlice(textIndices, getName), "predictions": d.ResultNames,
		"check": map[string]any{
			"numbers": selectCells(numberIndices, func(_ variable, v float64) any {
				if math.IsNaN(v) {
					return nil
				}
				return v
			}),
			"texts":       selectCells(textIndices, func(in variable, v float64) any { return d.formatText(in, v) }),
			"predictions": f.CheckResults, "tolerances": f.Tolerances,
		},
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text, err := json.Marshal(values[key])
		if err != nil {
			return nil, fmt.Errorf("the metadata key %q: %w", key, err)
		}
		metadata = append(metadata, [2]string{key, string(text)})
	}
	return metadata, nil
}

// addRawInputs declares the graph's inputs, and converts texts to raw values.
func (g *onnxGraph) addRawInputs(d *description, f *function, numberIndices, textIndices []int) onnxVector {
	var tensors []string
	if numberIndices != nil {
		tensors = append(tensors, g.addInput("numbers", g.realType, len(numberIndices)))
	}
	if textIndices != nil {
		g.addInput("texts", typeString, len(textIndices))
	}
	for column, i := range textIndices {
		values := g.addTextMatch(g.gatherColumns("texts", []int{column}), d, f.Inputs[i].Matcher)
		if tensors = append(tensors, values); f.Inputs[i].Kind == encode.Boolean {
			g.invalidRows = append(g.invalidRows, g.addOperator("Equal", values, g.addScalar(spelling.Unknown)))
		}
	}
	if f.StateCount > 0 {
		tensors = append(tensors, g.addInput("state", g.realType, f.StateCount))
	}
	return onnxVector{g.concatenateColumns(tensors), slices.Concat(numberIndices, textIndices, listIndices(len(f.Inputs) + f.StateCount)[len(f.Inputs):])}
}

// addTextMatch returns the values of a column of texts. Only the distinct texts that are no exact key reach the regular expressions.
func (g *onnxGraph) addTextMatch(texts string, d *description, matcher int) string {
	table := d.GetSpellings()
	keys := table.Keys[matcher][spelling.Exact]
	exact := g.addCast(g.addNode("LabelEncoder", []string{texts},
		newStringsAttribute("keys_strings", mapSlice(keys, func(k spelling.Key) string { return k.Text })),
		newFloatsAttribute("values_floats", mapSlice(keys, func(k spelling.Key) float64 { return k.Value })),
		newFloatAttribute("default_float", spelling.Unknown)), g.realType)
	if d.options.ExactText {
		return exact
	}
	isUnknown := g.addOperator("Equal", exact, g.addScalar(spelling.Unknown))
	hasUnknown := g.addOperator("Less", g.addScalar(0), g.addOperator("ReduceSum", g.addCast(isUnknown, g.realType)))
	applyRules := func() string {
		distinct, inverse, axis := g.allocateName(), g.allocateName(), g.addIndices([]int{1})
		g.addMultiOutputNode([]string{distinct, g.allocateName(), inverse}, "Unique", []string{g.addOperator("Where", isUnknown, texts, g.addStrings([]string{""}))})
		distinct = g.addOperator("Unsqueeze", distinct, axis)
		// ArgMax returns the first match, or else 0, whose pattern matches nothing.
		rules := append([]spelling.Rule{{Pattern: `[^\s\S]`, Value: spelling.Unknown}}, table.ListRules(matcher)...)
		g.patternCount += len(rules)
		matches := mapSlice(rules, func(r spelling.Rule) string {
			return g.addNode("RegexFullMatch", []string{distinct}, newStringAttribute("pattern", r.Pattern))
		})
		first := g.addNode("ArgMax", []string{g.addCast(g.concatenateColumns(matches), typeInt32)}, newIntAttribute("axis", 1))
		values := g.addOperator("Gather", g.addVector(mapSlice(rules, func(r spelling.Rule) float64 { return r.Value })), first)
		return g.addOperator("Where", isUnknown, g.addOperator("Gather", values, inverse), exact)
	}
	return g.addNode("If", []string{hasUnknown},
		g.buildBranch("then_branch", applyRules), g.buildBranch("else_branch", func() string { return g.addOperator("Identity", exact) }))
}

func (g *onnxGraph) addCast(tensor string, dataType int) string {
	return g.addNode("Cast", []string{tensor}, newIntAttribute("to", dataType))
}

// addGraph returns the results of graph.
func (g *onnxGraph) addGraph(graph *ir.Graph, inputs onnxVector) onnxVector {
	vectors := map[string]onnxVector{ir.Inputs: inputs}
	for _, step := range graph.Steps {
		vectors[step.Destination] = g.addStep(step, vectors)
	}
	return vectors[ir.Results]
}

// addStep returns the new value of the step's destination.
func (g *onnxGraph) addStep(step ir.Step, vectors map[string]onnxVector) onnxVector {
	source, result := vectors[step.Source], onnxVector{indices: listIndices(step.Length)}
	switch step.Kind {
	case ir.Map:
		var tensors []string
		result.indices = nil
		for _, group := range step.Groups {
			tensors = append(tensors, g.addExpression(group, mapSlice(group.Sources, func(s ir.Source) string { return g.selectElements(vectors[s.Vector], s.Indices) })...))
			result.indices = append(result.indices, group.DestinationIndices...)
		}
		result.tensor = g.concatenateColumns(tensors)
	case ir.Layer:
		result.tensor = g.addExpression(ir.Group{Expression: step.Activation}, g.addGemm(step, source, g.addVector(step.Biases)))
	case ir.Accumulate:
		result.tensor = g.addGemm(step, source, g.selectElements(vectors[step.Destination], result.indices))
	case ir.Lookup:
		previous := vectors[step.Destination]
		indices := g.addCast(g.selectElements(previous, []int{step.Index}), typeInt64)
		result = onnxVector{g.addOperator("Gather", g.addVector(step.Weights), indices), []int{step.Index}}
		if others := slices.DeleteFunc(slices.Clone(previous.indices), func(i int) bool { return i == step.Index }); len(others) > 0 {
			result = onnxVector{g.concatenateColumns([]string{g.selectElements(previous, others), result.tensor}), append(others, step.Index)}
		}
	case ir.Softmax:
		result.tensor = g.addNode("Softmax", []string{g.selectElements(source, result.indices)}, newIntAttribute("axis", 1))
	case ir.Call:
		result = g.addGraph(step.Callee, source)
	default:
		g.err = newStepError(step.Kind)
	}
	return result
}

// addGemm returns addend + source·Weightsᵀ. It permutes the weights to the order of source.
func (g *onnxGraph) addGemm(step ir.Step, source onnxVector, addend string) string {
	var weights []float64
	for row := range slices.Chunk(step.Weights, step.CountColumns()) {
		for _, index := range source.indices {
			weights = append(weights, row[index])
		}
	}
	return g.addNode("Gemm", []string{source.tensor, g.addReals(weights, step.Length, step.CountColumns()), addend}, newIntAttribute("transB", 1))
}

// addExpression applies a group's expression to arguments, which have a column for each element.
func (g *onnxGraph) addExpression(group ir.Group, arguments ...string) string {
	return group.Expression.Fold(func(node *ir.Expression, operands []string) string {
		isDouble := g.realType == typeDouble
		switch operator := node.Operator; {
		case operator == ir.Argument:
			return arguments[node.Index]
		case operator == ir.Constant:
			return g.addScalar(node.Value)
		case operator == ir.Parameter:
			return g.addVector(mapSlice(listIndices(len(group.DestinationIndices)), func(k int) float64 { return group.GetParameters(k)[node.Index] }))
		case operator == ir.Cos && isDouble: // onnxruntime implements Cos and Asinh only for float32
			return g.addOperator("Sin", g.addOperator("Add", operands[0], g.addScalar(math.Pi/2)))
		case operator == ir.Asinh && isDouble:
			return g.addAsinh(operands[0])
		case onnxOperators[operator] == "":
			g.err = newOperatorError(operator)
		}
		return g.addOperator(onnxOperators[node.Operator], operands...)
	})
}

// addAsinh returns sign(u)·log(|u| + √(u² + 1)). Above 10¹⁵⁰ the root is |u|, and the square would overflow.
func (g *onnxGraph) addAsinh(u string) string {
	magnitude := g.addOperator("Abs", u)
	capped := g.addOperator("Min", magnitude, g.addScalar(1e150))
	root := g.addOperator("Sqrt", g.addOperator("Add", g.addOperator("Mul", capped, capped), g.addScalar(1)))
	return g.addOperator("Mul", g.addOperator("Sign", u), g.addOperator("Log", g.addOperator("Add", magnitude, g.addOperator("Max", magnitude, root))))
}

// selectElements returns a tensor whose columns are the elements of v at indices.
func (g *onnxGraph) selectElements(v onnxVector, indices []int) string {
	if slices.Equal(v.indices, indices) {
		return v.tensor
	}
	columns := make([]int, len(v.indices))
	for column, index := range v.indices {
		columns[index] = column
	}
	return g.gatherColumns(v.tensor, mapSlice(indices, func(index int) int { return columns[index] }))
}

func (g *onnxGraph) gatherColumns(tensor string, columns []int) string {
	return g.addNode("Gather", []string{tensor, g.addIndices(columns)}, newIntAttribute("axis", 1))
}

func (g *onnxGraph) concatenateColumns(tensors []string) string {
	if len(tensors) == 1 {
		return tensors[0]
	}
	return g.addNode("Concat", tensors, newIntAttribute("axis", 1))
}
