package export

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/ir"
	"github.com/molf-nn/molf/internal/xlsx"
)

// A formula is written once for all rows, with these placeholders for row numbers.
const thisRow, previousRow = "\x00", "\x01"

// excelOperators represents NaN as #N/A, which propagates through arithmetic likewise. A comparison
// with NaN must be false, and an exponential must not overflow to #NUM!.
var excelOperators = map[ir.Operator]string{
	ir.Add: "%s+%s", ir.Subtract: "%s-%s", ir.Multiply: "%s*%s", ir.Divide: "%s/%s", ir.Minimum: "MIN(%s,%s)", ir.Maximum: "MAX(%s,%s)",
	ir.Abs: "ABS(%s)", ir.Sqrt: "SQRT(%s)", ir.Exp: "EXP(MIN(%s,709))", ir.Log: "LN(%s)", ir.Sin: "SIN(%s)", ir.Cos: "COS(%s)",
	ir.Tanh: "TANH(%s)", ir.Asinh: "ASINH(%s)", ir.Logistic: "(1/(1+EXP(-MAX(%s,-709))))", ir.ReLU: "MAX(%s,0)",
	ir.Less: "IFERROR(%s<%s,FALSE)", ir.Equal: "IFERROR(%s=%s,FALSE)", ir.IsNaN: "ISERROR(%s)", ir.Or: "OR(%s,%s)", ir.Select: "IF(%s,%s,%s)",
}

// cell is a column in the current row, or in the previous one.
type cell struct {
	column     int
	isPrevious bool
}

func formatColumn(column int) string { return string(xlsx.AppendColumnName(nil, column)) }

func (c cell) String() string {
	if c.isPrevious {
		return formatColumn(c.column) + previousRow
	}
	return formatColumn(c.column) + thisRow
}

// rowBuilder converts graphs to the formulas of one row.
type rowBuilder struct {
	*workbook
	// formulas has an entry for each column, which is empty for a column that the user types.
	formulas []string
}

func (b *rowBuilder) addCell(format string, arguments ...any) cell {
	b.formulas = append(b.formulas, fmt.Sprintf(format, arguments...))
	return cell{column: len(b.formulas) - 1}
}

// addCells returns adjacent cells.
func (b *rowBuilder) addCells(formulas []string) []cell {
	return mapSlice(formulas, func(formula string) cell { return b.addCell("%s", formula) })
}

// formatRange returns the range of cells, which it first replaces with adjacent copies if necessary.
func (b *rowBuilder) formatRange(cells []cell) string {
	for k, c := range cells {
		if c != (cell{column: cells[0].column + k}) {
			copy(cells, b.addCells(mapSlice(cells, cell.String)))
			break
		}
	}
	return cells[0].String() + ":" + cells[len(cells)-1].String()
}

// addGraph returns the results of graph.
func (b *rowBuilder) addGraph(graph *ir.Graph, inputs []cell) []cell {
	vectors := map[string][]cell{ir.Inputs: inputs}
	for _, step := range graph.Steps {
		vectors[step.Destination] = b.addStep(step, vectors)
	}
	return vectors[ir.Results]
}

// addStep returns the new value of the step's destination.
func (b *rowBuilder) addStep(step ir.Step, vectors map[string][]cell) []cell {
	source, previous, formulas := vectors[step.Source], vectors[step.Destination], make([]string, step.Length)
	switch step.Kind {
	case ir.Map:
		for _, group := range step.Groups {
			for k, index := range group.DestinationIndices {
				arguments := mapSlice(group.Sources, func(s ir.Source) code { return code{text: vectors[s.Vector][s.Indices[k]].String()} })
				formulas[index] = b.formatExpression(group.Expression, arguments, group.GetParameters(k))
			}
		}
	case ir.Layer, ir.Accumulate:
		sourceRange, firstRow := b.formatRange(source), b.storeWeights(step)
		for k := range formulas {
			product := fmt.Sprintf("SUMPRODUCT(%s,%s)", sourceRange, formatWeightRange(firstRow+k, step.CountColumns()))
			if step.Kind == ir.Accumulate {
				formulas[k] = previous[k].String() + "+" + product
			} else {
				formulas[k] = b.formatExpression(step.Activation, []code{{formatBias(firstRow+k) + "+" + product, true, 2}}, nil)
			}
		}
	case ir.Lookup:
		result := slices.Clone(previous)
		result[step.Index] = b.addCell("INDEX(%s,%s+1)", b.storeLookupTable(step.Weights), previous[step.Index])
		return result
	case ir.Softmax:
		maximum := b.addCell("MAX(%s)", b.formatRange(source))
		powers := mapSlice(source, func(c cell) cell { return b.addCell("EXP(%s-%s)", c, maximum) })
		sum := b.addCell("SUM(%s)", b.formatRange(powers))
		formulas = mapSlice(powers, func(c cell) string { return c.String() + "/" + sum.String() })
	case ir.Call:
		return b.addGraph(step.Callee, source)
	default:
		b.err = newStepError(step.Kind)
	}
	return b.addCells(formulas)
}

// A subexpression gets its own cell if it is longer than these, so that a formula stays within xlsx.MaxFormulaLength.
const maxRepeatedLength, maxInlineLength = 100, xlsx.MaxFormulaLength / 4

func (b *rowBuilder) formatExpression(e *ir.Expression, arguments []code, parameters []float64) string {
	useCounts := countUses(e)
	return e.Fold(func(node *ir.Expression, operands []code) code {
		switch node.Operator {
		case ir.Argument:
			return arguments[node.Index]
		case ir.Constant:
			return code{text: b.formatConstant(node.Value)}
		case ir.Parameter:
			return code{text: b.formatConstant(parameters[node.Index])}
		}
		value, err := applyOperator(excelOperators, node.Operator, operands)
		b.err = cmp.Or(b.err, err)
		if length := len(value.text); node != e && (length > maxInlineLength || length > maxRepeatedLength && useCounts[node] > 1 || value.depth >= maxExpressionDepth) {
			return code{text: b.addCell("%s", value.text).String()}
		}
		return value
	}).text
}

// formatConstant returns a literal, or a cell if v needs more than the 15 digits that Excel keeps of a literal.
func (w *workbook) formatConstant(v float64) string {
	const maxLiteral = 9.99999999999999e307
	if math.IsNaN(v) {
		return "NA()"
	}
	v = min(max(v, -maxLiteral), maxLiteral)
	literal := strconv.FormatFloat(v, 'G', 15, 64)
	if parsed, _ := strconv.ParseFloat(literal, 64); parsed == v {
		return literal
	}
	if w.constantRows[v] == 0 {
		w.constantRows[v] = w.storeRow(v, nil)
	}
	return formatBias(w.constantRows[v])
}

// storeRow adds a row to the sheet Weights, and returns its number.
func (w *workbook) storeRow(bias float64, weights []float64) int {
	w.weightRows = append(w.weightRows, append([]float64{bias}, weights...))
	return len(w.weightRows)
}

// storeWeights returns the first of the rows that hold a step's biases and weights. All sheets share them.
func (w *workbook) storeWeights(step ir.Step) int {
	if w.firstRows[&step.Weights[0]] == 0 {
		w.firstRows[&step.Weights[0]] = len(w.weightRows) + 1
		biases := append(slices.Clone(step.Biases), make([]float64, step.Length)...)
		for k, weights := range slices.Collect(slices.Chunk(step.Weights, step.CountColumns())) {
			w.storeRow(biases[k], weights)
		}
	}
	return w.firstRows[&step.Weights[0]]
}

// storeLookupTable returns a vertical range, since a table may have more values than a sheet has columns.
func (w *workbook) storeLookupTable(values []float64) string {
	if w.firstRows[&values[0]] == 0 {
		w.firstRows[&values[0]] = len(w.weightRows) + 1
		for _, v := range values {
			w.storeRow(v, nil)
		}
	}
	firstRow := w.firstRows[&values[0]]
	return fmt.Sprintf("%s:$A$%d", formatBias(firstRow), firstRow+len(values)-1)
}

func formatBias(row int) string { return fmt.Sprint("Weights!$A$", row) }

func formatWeightRange(row, count int) string {
	return fmt.Sprintf("Weights!$B$%d:$%s$%[1]d", row, formatColumn(count))
}

// quoteExcel returns an ASCII expression for a short text.
func quoteExcel(text string) string {
	if isPrintableASCII(text) {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return strings.Join(mapSlice([]rune(text), func(r rune) string { return fmt.Sprintf("_xlfn.UNICHAR(%d)", r) }), "&")
}
