package export

import (
	"bufio"
	"cmp"
	"embed"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/molf-nn/molf/internal/ir"
)

//go:embed templates
var templates embed.FS

// syntax defines the literals and expressions of a programming language.
type syntax struct {
	quote         func(string) string
	nan, infinity string
	isFloat32     bool
	// operators holds a format for each ir.Operator, with a %s for each operand. It extends
	// infixOperators. A format that does not end in ")" is parenthesized as an operand.
	operators map[ir.Operator]string
	// declaration formats a statement that defines a variable, given its name and value.
	declaration string
	// parameter formats parameter i of a group, given i and i + 1.
	parameter string
	// formatStatement, if set, reformats each statement.
	formatStatement func(string) (string, error)
}

var infixOperators = map[ir.Operator]string{
	ir.Add: "%s + %s", ir.Subtract: "%s - %s", ir.Multiply: "%s * %s", ir.Divide: "%s / %s",
	ir.Less: "%s < %s", ir.Equal: "%s == %s", ir.Or: "%s || %s",
}

// writeSource executes the template of the given name on data. The template function root returns d.
func (s syntax) writeSource(w io.Writer, name string, d *description, data any) error {
	t, err := template.New("").Funcs(template.FuncMap{
		"root": func() *description { return d }, "upper": strings.ToUpper, "isNaN": math.IsNaN,
		"title": func(word string) string { return strings.ToUpper(word[:1]) + word[1:] },
		"quote": s.quote, "quoteBytes": quoteMATLABBytes, "formatNumber": s.formatNumber, "formatNumbers": s.formatNumbers,
		"formatLines": s.formatLongLines, "formatIndices": formatIndices, "formatAssignment": s.formatAssignment,
		"flatten":       func(rows [][]float64) []float64 { return slices.Concat(rows...) },
		"continueLines": func(text string) string { return strings.ReplaceAll(text, "\n", " ...\n") },
		"rejectStep":    func(kind ir.StepKind) (string, error) { return "", newStepError(kind) },
	}).ParseFS(templates, "templates/"+strings.Split(name, ".")[0]+".*")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(w)
	if err := t.ExecuteTemplate(buffered, name, data); err != nil {
		return err
	}
	return buffered.Flush()
}

func newStepError(kind ir.StepKind) error {
	return fmt.Errorf("the format does not implement steps of kind %q", kind)
}

func newOperatorError(operator ir.Operator) error {
	return fmt.Errorf("the format does not implement operator %q", operator)
}

// code is the source text of an expression.
type code struct {
	text    string
	isInfix bool
	depth   int // of its operators
}

// maxExpressionDepth keeps parentheses within MATLAB's limit of 32 levels, and Excel's of 64.
const maxExpressionDepth = 12

func applyOperator(operators map[ir.Operator]string, operator ir.Operator, operands []code) (result code, err error) {
	format := cmp.Or(operators[operator], infixOperators[operator])
	if format == "" {
		return result, newOperatorError(operator)
	}
	result.isInfix = !strings.HasSuffix(format, ")")
	result.text = fmt.Sprintf(format, mapSlice(operands, func(operand code) any {
		if result.depth = max(result.depth, operand.depth+1); result.isInfix && operand.isInfix {
			return "(" + operand.text + ")"
		}
		return operand.text
	})...)
	return result, nil
}

func countUses(e *ir.Expression) map[*ir.Expression]int {
	useCounts := map[*ir.Expression]int{}
	e.Fold(func(node *ir.Expression, _ []bool) bool {
		for _, operand := range node.Operands {
			useCounts[operand]++
		}
		return false
	})
	return useCounts
}

// formatAssignment returns the statements that assign e to destination, each on a new line after
// indent. The arguments are named x0, x1, …, the parameters p, and shared subexpressions t0, t1, ….
func (s syntax) formatAssignment(indent, destination, terminator string, e *ir.Expression) (string, error) {
	useCounts := countUses(e)
	var statements []string
	var err error
	result := e.Fold(func(node *ir.Expression, operands []code) code {
		switch node.Operator {
		case ir.Argument:
			return code{text: fmt.Sprint("x", node.Index)}
		case ir.Constant:
			return code{text: s.formatNumber(node.Value)}
		case ir.Parameter:
			return code{text: fmt.Sprintf(cmp.Or(s.parameter, "p[%[1]d]"), node.Index, node.Index+1)}
		}
		value, operatorErr := applyOperator(s.operators, node.Operator, operands)
		if err = cmp.Or(err, operatorErr); useCounts[node] < 2 && value.depth < maxExpressionDepth || node.IsCondition() {
			return value
		}
		name := fmt.Sprint("t", len(statements))
		statements = append(statements, fmt.Sprintf(s.declaration, name, value.text))
		return code{text: name}
	})
	var text strings.Builder
	for _, statement := range append(statements, destination+" = "+result.text) {
		if s.formatStatement != nil && err == nil {
			statement, err = s.formatStatement(statement)
		}
		text.WriteString("\n" + indent + statement + terminator)
	}
	return text.String(), err
}

// formatNumber returns the shortest floating-point literal that parses back to v.
func (s syntax) formatNumber(v float64) string {
	bitSize, suffix := 64, ""
	if s.isFloat32 {
		v, bitSize, suffix = float64(float32(v)), 32, "f"
	}
	switch {
	case math.IsNaN(v):
		return s.nan
	case math.IsInf(v, 1):
		return s.infinity
	case math.IsInf(v, -1):
		return "-" + s.infinity
	}
	text := strconv.FormatFloat(v, 'g', -1, bitSize)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text + suffix
}

func (s syntax) formatNumbers(indent, terminator string, values []float64) string {
	return formatLines(indent, terminator, 4, values, s.formatNumber)
}

// formatLongLines returns values as lines of text, for a format that parses them at run time.
func (s syntax) formatLongLines(values []float64) []string {
	return strings.Split(formatLines("", "", 64, values, s.formatNumber), "\n")[1:]
}

func formatIndices(indent string, indices []int) string {
	return formatLines(indent, ",", 16, indices, strconv.Itoa)
}

// formatLines writes itemsPerLine items on each new line, after indent. terminator follows each item.
func formatLines[T any](indent, terminator string, itemsPerLine int, items []T, formatItem func(T) string) string {
	var text strings.Builder
	for i, item := range items {
		if i%itemsPerLine == 0 {
			text.WriteString("\n" + indent)
		} else {
			text.WriteByte(' ')
		}
		text.WriteString(formatItem(item))
		text.WriteString(terminator)
	}
	return text.String()
}
