package ir

import (
	"fmt"
	"math"
	"slices"
)

// Group is the elements of a Map whose expressions differ only in constants and indices, so
// that an exporter writes them as one loop or one tensor expression:
//
//	Destination[DestinationIndices[k]] = Expression(element k of each of Sources, GetParameters(k))
type Group struct {
	Expression         *Expression
	DestinationIndices []int
	Sources            []Source // at least one
	// Parameters is row-major, with a row for each element. Its values are finite.
	Parameters []float64
}

// Source lists the elements of a vector that are the values of an Argument.
type Source struct {
	Vector  string
	Indices []int
}

// CountParameters returns the number of parameters of each element.
func (g Group) CountParameters() int { return len(g.Parameters) / len(g.DestinationIndices) }

// GetParameters returns the parameters of element k.
func (g Group) GetParameters(k int) []float64 {
	return g.Parameters[k*g.CountParameters():][:g.CountParameters()]
}

// Element defines one element of a Map: Expression applied to Source[SourceIndex].
type Element struct {
	SourceIndex int
	Expression  *Expression
}

// AddMap appends a Map step that writes one element of destination for each of elements.
func (g *Graph) AddMap(destination, source string, elements []Element) {
	expressions := make([]*Expression, len(elements))
	for k, element := range elements {
		argument := NewElement(source, element.SourceIndex)
		expressions[k] = element.Expression.Fold(func(node *Expression, operands []*Expression) *Expression {
			if node.Operator == Argument {
				return argument
			}
			return &Expression{Operator: node.Operator, Operands: operands, Value: node.Value}
		})
	}
	g.AddAssignment(destination, expressions)
}

// AddAssignment appends a Map step that sets destination to expressions, each of which has a Load and no Argument.
func (g *Graph) AddAssignment(destination string, expressions []*Expression) {
	var groups []Group
	var constants [][][]float64 // by group and element
	groupIndices := map[string]int{}
	for k, e := range expressions {
		structure, values, loads := splitLeaves(e)
		index, exists := groupIndices[structure]
		if !exists {
			index, groupIndices[structure] = len(groups), len(groups)
			groups, constants = append(groups, Group{Expression: e, Sources: make([]Source, len(loads))}), append(constants, nil)
		}
		group := &groups[index]
		group.DestinationIndices, constants[index] = append(group.DestinationIndices, k), append(constants[index], values)
		for a, load := range loads {
			group.Sources[a] = Source{load.Vector, append(group.Sources[a].Indices, load.Index)}
		}
	}
	for index := range groups {
		groups[index].parameterize(constants[index])
	}
	g.AddStep(Step{Kind: Map, Destination: destination, Length: len(expressions), Groups: groups})
}

func (e *Expression) isFiniteConstant() bool {
	return e.Operator == Constant && math.Abs(e.Value) <= math.MaxFloat64
}

// splitLeaves returns the finite constants and the loads of e in Fold order, and a key for the rest of e.
func splitLeaves(e *Expression) (structure string, constants []float64, loads []*Expression) {
	var key []byte
	nodeCount := 0
	e.Fold(func(node *Expression, operands []int) int {
		switch key = fmt.Append(key, node.Operator, node.Vector, operands); {
		case node.isFiniteConstant():
			constants = append(constants, node.Value)
		case node.Operator == Load:
			loads = append(loads, node)
		default:
			key = fmt.Append(key, node.Value)
		}
		nodeCount++
		return nodeCount
	})
	return string(key), constants, loads
}

// rightIdentities holds the constant c for which x ∘ c = x.
var rightIdentities = map[Operator]float64{Add: 0, Subtract: 0, Multiply: 1, Divide: 1}

// parameterize replaces the loads with arguments and the constants that differ between elements with
// parameters, and removes the operations that are identities for every element.
func (g *Group) parameterize(constants [][]float64) {
	var varyingIndices []int
	constantIndex, argumentIndex := -1, -1
	g.Expression = g.Expression.Fold(func(node *Expression, operands []*Expression) *Expression {
		if node.Operator == Load {
			argumentIndex++
			return &Expression{Operator: Argument, Index: argumentIndex}
		}
		if node.isFiniteConstant() {
			constantIndex++
			if slices.ContainsFunc(constants, func(values []float64) bool { return values[constantIndex] != node.Value }) {
				varyingIndices = append(varyingIndices, constantIndex)
				return &Expression{Operator: Parameter, Index: len(varyingIndices) - 1}
			}
		}
		if identity, exists := rightIdentities[node.Operator]; exists && operands[1].Operator == Constant && operands[1].Value == identity {
			return operands[0]
		}
		return &Expression{Operator: node.Operator, Operands: operands, Value: node.Value}
	})
	for _, values := range constants {
		for _, index := range varyingIndices {
			g.Parameters = append(g.Parameters, values[index])
		}
	}
}
