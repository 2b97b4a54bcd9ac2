// Package ir is the intermediate representation of a model's arithmetic: a sequence of
// vector operations from raw inputs to results. Exporters read it, and depend on no
// particular transform or activation.
package ir

import (
	"math"
	"slices"
)

// Float is the precision of an evaluation.
type Float interface{ float32 | float64 }

// The names of the vectors that a graph reads and returns.
const (
	Inputs  = "inputs"
	Results = "results"
)

// Graph computes the vector Results from the vector Inputs.
type Graph struct {
	// Name is a lower-case word that identifies the graph in an export.
	Name string
	// Vectors lists every destination, in order of first use. A later step may overwrite a vector.
	Vectors []Vector
	Steps   []Step
}

// Vector is a named buffer. Capacity is the largest Length of the steps that write to it.
type Vector struct {
	Name     string
	Capacity int
}

// StepKind identifies the operation of a Step.
type StepKind string

// The step kinds.
const (
	// Map sets each element of Destination to a scalar function of elements of other vectors. It has no Source.
	Map StepKind = "map"
	// Layer sets Destination = Activation(Biases + Weights·Source).
	Layer StepKind = "layer"
	// Accumulate adds Weights·Source to Destination.
	Accumulate StepKind = "accumulate"
	// Lookup replaces element Index of Destination, which is an index into Weights, by that weight. It has no Source.
	Lookup StepKind = "lookup"
	// Softmax sets Destination to the softmax of Source.
	Softmax StepKind = "softmax"
	// Call sets Destination to the results of Callee for the inputs Source.
	Call StepKind = "call"
)

// Step writes the first Length elements of Destination, which differs from every source.
type Step struct {
	Kind                StepKind
	Destination, Source string
	Length              int

	Groups []Group // of a Map; together they write each element once

	Index  int    // of a Lookup, whose Length is 1
	Callee *Graph // of a Call

	Weights    []float64   // row-major, with Length rows
	Biases     []float64   // of a Layer
	Activation *Expression // of a Layer; it has no Parameter
}

// CountColumns returns the number of columns of Weights.
func (s Step) CountColumns() int { return len(s.Weights) / s.Length }

// AddStep appends a step, and allocates its destination.
func (g *Graph) AddStep(step Step) {
	index := slices.IndexFunc(g.Vectors, func(v Vector) bool { return v.Name == step.Destination })
	if index < 0 {
		index, g.Vectors = len(g.Vectors), append(g.Vectors, Vector{Name: step.Destination})
	}
	g.Vectors[index].Capacity = max(g.Vectors[index].Capacity, step.Length)
	g.Steps = append(g.Steps, step)
}

// CountResults returns the length of Results.
func (g *Graph) CountResults() int {
	return g.Vectors[slices.IndexFunc(g.Vectors, func(v Vector) bool { return v.Name == Results })].Capacity
}

// Evaluate returns the results for one row, with every operation rounded to T.
func (g *Graph) Evaluate[T Float](row []float64) []T {
	inputs := make([]T, len(row))
	for i, value := range row {
		inputs[i] = T(value)
	}
	return g.evaluate(inputs)
}

func (g *Graph) evaluate[T Float](inputs []T) []T {
	vectors := map[string][]T{Inputs: inputs}
	for _, vector := range g.Vectors {
		vectors[vector.Name] = make([]T, vector.Capacity)
	}
	for _, step := range g.Steps {
		step.evaluate(vectors)
	}
	return vectors[Results]
}

func (s Step) evaluate[T Float](vectors map[string][]T) {
	destination, source := vectors[s.Destination][:s.Length], vectors[s.Source]
	addRowProduct := func(sum T, row int) T {
		for i, weight := range s.Weights[row*s.CountColumns():][:s.CountColumns()] {
			sum += T(T(weight) * source[i]) //nolint:unconvert // the conversion prevents fused multiply-add
		}
		return sum
	}
	switch s.Kind {
	case Map:
		for _, group := range s.Groups {
			arguments := make([]T, len(group.Sources))
			for k, index := range group.DestinationIndices {
				for a, source := range group.Sources {
					arguments[a] = vectors[source.Vector][source.Indices[k]]
				}
				destination[index] = group.Expression.evaluate(arguments, group.GetParameters(k))
			}
		}
	case Lookup:
		element := &vectors[s.Destination][s.Index]
		*element = T(s.Weights[int(*element)])
	case Call:
		copy(destination, s.Callee.evaluate(source))
	case Layer:
		for k := range destination {
			destination[k] = s.Activation.Evaluate(addRowProduct(T(s.Biases[k]), k), nil)
		}
	case Accumulate:
		for k := range destination {
			destination[k] += addRowProduct(0, k)
		}
	case Softmax:
		maximum, sum := slices.Max(source[:s.Length]), T(0)
		for k := range destination {
			destination[k] = T(math.Exp(float64(source[k] - maximum)))
			sum += destination[k]
		}
		for k := range destination {
			destination[k] /= sum
		}
	}
}
