package ir

import (
	"math"
	"slices"
	"testing"
)

func TestMapGroupsExpressionsOfEqualStructure(t *testing.T) {
	x := NewArgument()
	var graph Graph
	graph.AddMap(Results, Inputs, []Element{
		{1, x.Combine(Subtract, 0).Combine(Multiply, 2).Combine(Add, 7)},
		{0, Apply(Sqrt, x)},
		{0, x.Combine(Subtract, 0).Combine(Multiply, 3).Combine(Add, 7)},
		{1, x.Combine(Minimum, math.Inf(1))},
		{1, x.Combine(Minimum, 1)},
	})
	if actual, expected := graph.Evaluate[float64]([]float64{4, 5}), []float64{17, 2, 19, 5, 1}; !slices.Equal(actual, expected) {
		t.Errorf("results are %v, expected %v", actual, expected)
	}
	groups := graph.Steps[0].Groups
	if len(groups) != 4 || !slices.Equal(groups[0].Parameters, []float64{2, 3}) {
		t.Fatalf("groups are %+v, expected 4, the first with parameters [2 3]", groups)
	}
	if operator := groups[0].Expression.Operands[0].Operands[0].Operator; operator != Argument {
		t.Errorf("the multiplicand is %q, expected the subtraction of 0 to be removed", operator)
	}
}

func TestAssignmentReadsSeveralVectors(t *testing.T) {
	var callee, graph Graph
	callee.AddMap(Results, Inputs, []Element{{0, NewArgument().Combine(Add, 10)}, {1, NewArgument().Combine(Add, 20)}})
	graph.AddStep(Step{Kind: Call, Destination: "sums", Source: Inputs, Length: 2, Callee: &callee})
	graph.AddAssignment(Results, []*Expression{
		Apply(Multiply, NewElement(Inputs, 0), NewElement("sums", 1)),
		Apply(Multiply, NewElement("sums", 0), NewElement("sums", 1)),
		Apply(Multiply, NewElement(Inputs, 1), NewElement("sums", 0)),
	})
	if actual, expected := graph.Evaluate[float64]([]float64{2, 3}), []float64{46, 276, 36}; !slices.Equal(actual, expected) {
		t.Errorf("results are %v, expected %v", actual, expected)
	}
	if count := len(graph.Steps[1].Groups); count != 2 {
		t.Errorf("there are %d groups, expected 2", count)
	}
}

func TestEvaluateRoundsEveryOperation(t *testing.T) {
	e := NewArgument().Combine(Add, 1e8).Combine(Subtract, 1e8)
	if single, double := e.Evaluate(float32(1), nil), e.Evaluate(1.0, nil); single != 0 || double != 1 {
		t.Errorf("(1 + 1e8) - 1e8 is %v in float32 and %v in float64, expected 0 and 1", single, double)
	}
}
