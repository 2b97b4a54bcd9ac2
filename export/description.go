package export

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/ir"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/table"
)

// description is the input of an exporter. Its exported members are available to templates.
type description struct {
	Name         string
	ResultNames  []string // the classes, or else the targets
	IsClassifier bool
	IsFloat32    bool

	Predict *function
	Step    *function // nil for a model without lags

	// TextMatcherCount is the number of matchers of text and Boolean inputs, which precede the others.
	TextMatcherCount int
	matchers         []*spelling.Matcher
	spellings        *spelling.Table // built on first use

	options Options
	model   *model.Model
	notes   []string // for the user
}

// function is an entry point of an export. Its graph maps a value for each of Inputs and
// then the state, to the results and then the next state. The state starts as zeros.
type function struct {
	Graph      *ir.Graph
	Inputs     []variable
	StateCount int
	// TargetCount is the number of measured targets, which end Inputs.
	TargetCount int

	// An export's self-test compares its results for CheckRows, in order, with CheckResults.
	CheckRows, CheckResults [][]float64
	Tolerances              []float64 // absolute, for each result
}

// variable is an input of a function.
type variable struct {
	encode.Input
	// Matcher indexes the keys of the spelling table.
	Matcher int
	// modelInput is an input of the model with the same column, or −1.
	modelInput int
}

func newDescription(m *model.Model, options Options) *description {
	d := &description{Name: cmp.Or(options.Name, "model"), IsClassifier: m.IsClassifier(), options: options, model: m}
	if d.ResultNames = m.Schema.GetClasses(); !d.IsClassifier {
		d.ResultNames = mapSlice(m.Schema.Targets, func(t encode.Target) string { return t.Name })
	}
	d.Predict = &function{Graph: m.BuildGraph()}
	d.Predict.Graph.Name = "predictions"
	for i, in := range m.Schema.Inputs {
		d.Predict.Inputs = append(d.Predict.Inputs, variable{Input: in, modelInput: i})
	}
	d.Predict.CheckRows = append(d.listProbes(3), d.buildEdgeCaseRow())
	d.Predict.CheckResults = d.predictRows(d.Predict.CheckRows)
	if slices.Max(m.Schema.GetLags()) > 0 {
		d.Step = newStepFunction(m, d.Predict.Graph)
		d.Step.CheckRows = d.Step.buildStepRows(d.listProbes(checkStepCount), checkWarmupCount)
		d.Step.CheckResults = d.Step.computeResults[float64](d.Step.CheckRows)
	}
	for _, f := range d.ListFunctions() {
		for o := range d.ResultNames {
			f.Tolerances = append(f.Tolerances, 1e-10*d.computeResultMagnitude(f, o))
		}
	}
	d.assignMatchers()
	return d
}

func mapSlice[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func listIndices(count int) []int {
	indices := make([]int, count)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// ListFunctions returns Predict, and Step if there is one.
func (d *description) ListFunctions() []*function {
	if d.Step == nil {
		return []*function{d.Predict}
	}
	return []*function{d.Predict, d.Step}
}

// ListGraphs returns the graphs of the functions, each after those that it calls.
func (d *description) ListGraphs() (graphs []*ir.Graph) {
	for _, f := range d.ListFunctions() {
		for _, step := range f.Graph.Steps {
			if step.Callee != nil && !slices.Contains(graphs, step.Callee) {
				graphs = append(graphs, step.Callee)
			}
		}
		graphs = append(graphs, f.Graph)
	}
	return graphs
}

// ListStatusNames returns the text of each combination of status flags.
func (*description) ListStatusNames() []string {
	allFlags := molf.StatusOutside | molf.StatusFilled | molf.StatusNewCategory
	return mapSlice(listIndices(int(allFlags)+1), func(flags int) string { return molf.Status(flags).String() })
}

// computeResultMagnitude returns the scale of result o over the check rows.
func (d *description) computeResultMagnitude(f *function, o int) float64 {
	if d.IsClassifier {
		return 1
	}
	magnitude := d.model.Schema.Targets[o].ComputeRawScale()
	for _, results := range f.CheckResults {
		magnitude = max(magnitude, math.Abs(results[o]))
	}
	return magnitude
}

// listProbes returns count of the model's probes. Their times are whole seconds, which a spreadsheet can hold.
func (d *description) listProbes(count int) [][]float64 {
	probes := d.model.Schema.Probes
	return mapSlice(listIndices(count), func(r int) []float64 {
		row := slices.Clone(probes[r%len(probes)])
		for i, in := range d.Predict.Inputs {
			if in.Kind == encode.Time {
				row[i] = math.Round(row[i])
			}
		}
		return row
	})
}

// buildEdgeCaseRow returns a row with missing values, unknown categories and values outside the training range.
func (d *description) buildEdgeCaseRow() []float64 {
	row := d.listProbes(1)[0]
	for i, in := range d.Predict.Inputs {
		switch {
		case i%3 == 1:
			row[i] = math.NaN()
		case in.Kind == encode.Category:
			row[i] = encode.UnknownLevel
		case i%3 == 0 && in.Kind == encode.Number:
			row[i] = min(in.InlierRange.High+2*in.StdDev, math.MaxFloat64)
		case i%3 == 0 && in.Kind == encode.Time:
			row[i] = math.Round(in.InlierRange.High + 2*in.StdDev)
		}
	}
	return row
}

func (d *description) predictRows(rows [][]float64) [][]float64 {
	results := model.NewColumns(len(rows), len(d.ResultNames))
	d.model.PredictRows(results, rows)
	return results
}

// computeResults evaluates the graph on consecutive rows, in precision T.
func (f *function) computeResults[T ir.Float](rows [][]float64) [][]float64 {
	state := make([]float64, f.StateCount)
	return mapSlice(rows, func(row []float64) []float64 {
		results := mapSlice(f.Graph.Evaluate[T](slices.Concat(row, state)), func(v T) float64 { return float64(v) })
		state = results[len(results)-f.StateCount:]
		return results[:len(results)-f.StateCount]
	})
}

// BuildStatusGraph returns a graph whose results are the encode.Status of each of ListColumns, which must not be empty.
func (f *function) BuildStatusGraph() *ir.Graph {
	graph, columns := &ir.Graph{Name: "status"}, f.ListColumns()
	graph.AddAssignment(ir.Results, mapSlice(listIndices(len(columns)), func(i int) *ir.Expression {
		return columns[i].BuildStatusExpression(ir.NewElement(ir.Inputs, i))
	}))
	return graph
}

// ListColumns returns the inputs that are not measured targets.
func (f *function) ListColumns() []variable { return f.Inputs[:len(f.Inputs)-f.TargetCount] }

// ListTargets returns the inputs that are measured targets.
func (f *function) ListTargets() []variable { return f.Inputs[len(f.Inputs)-f.TargetCount:] }

// GetReading returns how the table's column of v was parsed.
func (d *description) GetReading(v variable) table.Reading {
	return d.model.FindReading(v.GetColumnName())
}

// Describe documents the raw value. It contains no user text, so it is safe in a comment.
func (v variable) Describe() string {
	switch {
	case v.Unused:
		return "not used"
	case v.Kind == encode.Category:
		return "text"
	case v.Kind == encode.Boolean:
		return "0 or 1"
	case v.Kind == encode.Time:
		return "Unix seconds"
	}
	return fmt.Sprintf("training range %.10g to %.10g", v.TrainingRange.Low, v.TrainingRange.High)
}
