package ir

import "math"

// Operator is a scalar operation. Every exporter implements all of them.
type Operator string

// The leaves of an expression.
const (
	Argument  Operator = "argument"  // the element that the expression is applied to; in a Group, that of Sources[Expression.Index]
	Load      Operator = "load"      // element Expression.Index of Expression.Vector; AddAssignment converts it to an Argument
	Constant  Operator = "constant"  // Expression.Value
	Parameter Operator = "parameter" // column Expression.Index of Group.Parameters
)

// The operators on numbers. Minimum and Maximum are unspecified for NaN.
const (
	Add      Operator = "add"
	Subtract Operator = "subtract"
	Multiply Operator = "multiply"
	Divide   Operator = "divide"
	Minimum  Operator = "minimum"
	Maximum  Operator = "maximum"
	Abs      Operator = "abs"
	Sqrt     Operator = "sqrt"
	Exp      Operator = "exp"
	Log      Operator = "log"
	Sin      Operator = "sin"
	Cos      Operator = "cos"
	Tanh     Operator = "tanh"
	Asinh    Operator = "asinh"
	Logistic Operator = "logistic"
	ReLU     Operator = "relu"
)

// The operators on conditions. A condition can only be an operand of Or, or the first operand of Select.
const (
	Less   Operator = "less"
	Equal  Operator = "equal"
	IsNaN  Operator = "isnan"
	Or     Operator = "or"
	Select Operator = "select" // condition, value if true, value if false; both values may be evaluated
)

// Expression is a node of a scalar function. Nodes are immutable and may be shared.
type Expression struct {
	Operator Operator
	Operands []*Expression
	Value    float64 // of a Constant
	Index    int     // of an Argument, a Load or a Parameter
	Vector   string  // of a Load
}

// NewArgument returns the argument of an expression.
func NewArgument() *Expression { return &Expression{Operator: Argument} }

// NewElement returns an element of a vector, for AddAssignment.
func NewElement(vector string, index int) *Expression {
	return &Expression{Operator: Load, Vector: vector, Index: index}
}

// NewConstant returns a constant.
func NewConstant(value float64) *Expression { return &Expression{Operator: Constant, Value: value} }

// Apply returns the result of an operator.
func Apply(operator Operator, operands ...*Expression) *Expression {
	return &Expression{Operator: operator, Operands: operands}
}

// Combine returns the result of a binary operator on e and a constant.
func (e *Expression) Combine(operator Operator, value float64) *Expression {
	return Apply(operator, e, NewConstant(value))
}

// ConvertCondition returns 1 where condition is true, and otherwise 0.
func ConvertCondition(condition *Expression) *Expression {
	return Apply(Select, condition, NewConstant(1), NewConstant(0))
}

// IsCondition reports whether the value of e is Boolean.
func (e *Expression) IsCondition() bool {
	return e.Operator == Less || e.Operator == Equal || e.Operator == IsNaN || e.Operator == Or
}

// Fold calls visit once for each node of e, after its operands, and returns the result for e.
func (e *Expression) Fold[T any](visit func(node *Expression, operands []T) T) T {
	results := map[*Expression]T{}
	var fold func(*Expression) T
	fold = func(node *Expression) T {
		result, isVisited := results[node]
		if !isVisited {
			operands := make([]T, len(node.Operands))
			for i, operand := range node.Operands {
				operands[i] = fold(operand)
			}
			result = visit(node, operands)
			results[node] = result
		}
		return result
	}
	return fold(e)
}

// evaluators defines each operator. Conditions are 0 or 1.
var evaluators = map[Operator]func(x [3]float64) float64{
	Add:      func(x [3]float64) float64 { return x[0] + x[1] },
	Subtract: func(x [3]float64) float64 { return x[0] - x[1] },
	Multiply: func(x [3]float64) float64 { return x[0] * x[1] },
	Divide:   func(x [3]float64) float64 { return x[0] / x[1] },
	Minimum:  func(x [3]float64) float64 { return min(x[0], x[1]) },
	Maximum:  func(x [3]float64) float64 { return max(x[0], x[1]) },
	Abs:      func(x [3]float64) float64 { return math.Abs(x[0]) },
	Sqrt:     func(x [3]float64) float64 { return math.Sqrt(x[0]) },
	Exp:      func(x [3]float64) float64 { return math.Exp(x[0]) },
	Log:      func(x [3]float64) float64 { return math.Log(x[0]) },
	Sin:      func(x [3]float64) float64 { return math.Sin(x[0]) },
	Cos:      func(x [3]float64) float64 { return math.Cos(x[0]) },
	Tanh:     func(x [3]float64) float64 { return math.Tanh(x[0]) },
	Asinh:    func(x [3]float64) float64 { return math.Asinh(x[0]) },
	Logistic: func(x [3]float64) float64 { return 1 / (1 + math.Exp(-x[0])) },
	ReLU:     func(x [3]float64) float64 { return max(x[0], 0) },
	Less:     func(x [3]float64) float64 { return selectValue(x[0] < x[1], 1, 0) },
	Equal:    func(x [3]float64) float64 { return selectValue(x[0] == x[1], 1, 0) },
	IsNaN:    func(x [3]float64) float64 { return selectValue(math.IsNaN(x[0]), 1, 0) },
	Or:       func(x [3]float64) float64 { return max(x[0], x[1]) },
	Select:   func(x [3]float64) float64 { return selectValue(x[0] != 0, x[1], x[2]) },
}

func selectValue(condition bool, ifTrue, ifFalse float64) float64 {
	if condition {
		return ifTrue
	}
	return ifFalse
}

// Evaluate returns the value of e, a function of one argument, with every constant and intermediate result rounded to T.
func (e *Expression) Evaluate[T Float](argument T, parameters []float64) T {
	return e.evaluate([]T{argument}, parameters)
}

func (e *Expression) evaluate[T Float](arguments []T, parameters []float64) T {
	switch e.Operator {
	case Argument:
		return arguments[e.Index]
	case Constant:
		return T(e.Value)
	case Parameter:
		return T(parameters[e.Index])
	}
	var operands [3]float64
	for i, operand := range e.Operands {
		operands[i] = float64(operand.evaluate(arguments, parameters))
	}
	return T(evaluators[e.Operator](operands))
}
