package model

import (
	"fmt"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/ir"
	"github.com/molf-nn/molf/internal/transform"
)

// Trend extrapolates a model linearly past one end of an input's range. With u = (v − Edge)·Rate
// for the raw value v, it is active for 0 < u ≤ Limit. The input's soft-clipped features are
// then those of Edge, and Slopes·u is added to the outputs.
//
// A line on the scale of a target's transform T can grow exponentially. So such a target's line is in its own units, and its output gets
//
//	(T(Origins + Slopes·u) − T(Origins)) / Scale
type Trend struct {
	Input int
	Edge  float64
	Rate  float64 // negative at the lower end
	// Limit excludes outliers.
	Limit  float64
	Slopes []float64 // for each output
	// Origins holds each target's typical value at Edge. It is nil unless a target with a transform has a slope.
	Origins []float64
}

// compiledTrend is a Trend with what it needs of the schema.
type compiledTrend struct {
	Trend
	sentinels      []float64
	featureIndices []int
	edgeFeatures   []float64
	targets        []encode.Target
}

func compileTrend(t Trend, schema *encode.Schema) compiledTrend {
	compiled := compiledTrend{Trend: t, sentinels: schema.Inputs[t.Input].Sentinels, targets: schema.Targets, featureIndices: listClippedFeatures(schema, t.Input)}
	for _, k := range compiled.featureIndices {
		compiled.edgeFeatures = append(compiled.edgeFeatures, schema.Features[k].ComputeValue(t.Edge))
	}
	return compiled
}

// listClippedFeatures returns the indices of an input's soft-clipped features and ramps.
func listClippedFeatures(schema *encode.Schema, input int) (indices []int) {
	for k := range schema.Features {
		if f := &schema.Features[k]; f.Input == input && (f.LinearRange != nil || f.IsRamp()) {
			indices = append(indices, k)
		}
	}
	return indices
}

// computeDistance returns u, or 0 if the trend is not active at the raw value v.
func (t *compiledTrend) computeDistance(v float64) float64 {
	if u := (v - t.Edge) * t.Rate; u > 0 && u <= t.Limit && !slices.Contains(t.sentinels, v) {
		return u
	}
	return 0
}

// getTransform returns the transform through which output o's line passes, or nil if there is none.
func (t *compiledTrend) getTransform(o int) transform.Input {
	if t.Origins == nil || t.Slopes[o] == 0 {
		return nil
	}
	forward, _ := t.targets[o].Transform.(transform.Input)
	return forward
}

// computeTerm returns what the trend adds to output o at the distance u.
func (t *compiledTrend) computeTerm(o int, u float64) float64 {
	if forward := t.getTransform(o); forward != nil {
		return (forward.ComputeValue(t.Origins[o]+t.Slopes[o]*u) - forward.ComputeValue(t.Origins[o])) / t.targets[o].Scale
	}
	return t.Slopes[o] * u
}

// computeTermDerivative returns the derivative of computeTerm with respect to the raw value.
func (t *compiledTrend) computeTermDerivative(o int, u float64) float64 {
	if forward := t.getTransform(o); forward != nil {
		return forward.ComputeDerivative(t.Origins[o]+t.Slopes[o]*u) * t.Slopes[o] * t.Rate / t.targets[o].Scale
	}
	return t.Slopes[o] * t.Rate
}

// buildSelection returns the expression that is ifActive where the trend is active at v, and otherwise ifInactive.
func (t *compiledTrend) buildSelection(v, ifActive, ifInactive *ir.Expression) *ir.Expression {
	u := t.buildDistance(v)
	isInactive := ir.Apply(ir.Or, ir.Apply(ir.IsNaN, v), u.Combine(ir.Less, 0))
	isInactive = ir.Apply(ir.Or, isInactive, ir.Apply(ir.Less, ir.NewConstant(t.Limit), u))
	for _, sentinel := range t.sentinels {
		isInactive = ir.Apply(ir.Or, isInactive, v.Combine(ir.Equal, sentinel))
	}
	return ir.Apply(ir.Select, isInactive, ifInactive, ifActive)
}

func (t *compiledTrend) buildDistance(v *ir.Expression) *ir.Expression {
	return v.Combine(ir.Subtract, t.Edge).Combine(ir.Multiply, t.Rate)
}

// buildFeatureArgument returns the raw value from which feature k is computed, given the input's value v.
func (m *Model) buildFeatureArgument(k int, v *ir.Expression) *ir.Expression {
	argument := v
	for _, t := range m.trends {
		if slices.Contains(t.featureIndices, k) {
			argument = t.buildSelection(v, ir.NewConstant(t.Edge), argument)
		}
	}
	return argument
}

// addTrendSteps adds the trends' terms to the vector outputs.
func (m *Model) addTrendSteps(graph *ir.Graph, outputs string) {
	if len(m.trends) == 0 {
		return
	}
	const distances = "distances"
	outputCount, v := m.program.CountOutputs(), ir.NewArgument()
	var elements []ir.Element
	var columns [][]float64 // the weights of each element
	addElement := func(t compiledTrend, expression *ir.Expression) []float64 {
		elements = append(elements, ir.Element{SourceIndex: t.Input, Expression: t.buildSelection(v, expression, ir.NewConstant(0))})
		columns = append(columns, make([]float64, outputCount))
		return columns[len(columns)-1]
	}
	for _, t := range m.trends {
		linearWeights := addElement(t, t.buildDistance(v))
		for o, slope := range t.Slopes {
			forward := t.getTransform(o)
			if forward == nil {
				linearWeights[o] = slope
				continue
			}
			line := t.buildDistance(v).Combine(ir.Multiply, slope).Combine(ir.Add, t.Origins[o])
			addElement(t, forward.BuildExpression(line).Combine(ir.Subtract, forward.ComputeValue(t.Origins[o])))[o] = 1 / t.targets[o].Scale
		}
	}
	var weights []float64
	for o := range outputCount {
		for _, column := range columns {
			weights = append(weights, column[o])
		}
	}
	graph.AddMap(distances, ir.Inputs, elements)
	graph.AddStep(ir.Step{Kind: ir.Accumulate, Destination: outputs, Source: distances, Length: outputCount, Weights: weights})
}

// activeTrend is a trend that applies to a row.
type activeTrend struct {
	*compiledTrend
	row      int // in a block
	distance float64
}

// clampRowFeatures lists the trends of a raw row in s.activeTrends, and sets their features to those of the edge.
func (m *Model) clampRowFeatures(s *rowState, raw []float64) {
	for k := range m.trends {
		t := &m.trends[k]
		if distance := t.computeDistance(raw[t.Input]); distance > 0 {
			s.activeTrends = append(s.activeTrends, activeTrend{compiledTrend: t, distance: distance})
			for f, index := range t.featureIndices {
				s.x[1+index] = t.edgeFeatures[f]
			}
		}
	}
}

// clampBlockFeatures is clampRowFeatures for the rows of a block, which begin at index start of the raw columns.
func (m *Model) clampBlockFeatures(b *block, raw [][]float64, start int) {
	b.activeTrends = b.activeTrends[:0]
	for k := range m.trends {
		t := &m.trends[k]
		for i, v := range raw[t.Input][start:][:b.x.Cols] {
			if distance := t.computeDistance(v); distance > 0 {
				b.activeTrends = append(b.activeTrends, activeTrend{t, i, distance})
				for f, index := range t.featureIndices {
					b.x.SetElement(1+index, i, t.edgeFeatures[f])
				}
			}
		}
	}
}

func (s *rowState) addTrendTerms() {
	for _, t := range s.activeTrends {
		for o := range t.Slopes {
			s.y[o] += t.computeTerm(o, t.distance)
		}
	}
}

func (b *block) addTrendTerms() {
	for _, t := range b.activeTrends {
		for o := range t.Slopes {
			b.y.GetRow(o)[t.row] += t.computeTerm(o, t.distance)
		}
	}
}

func (t *Trend) validate(schema *encode.Schema) error {
	switch {
	case schema.GetClasses() != nil:
		return fmt.Errorf("a classifier must have no trend, got one on input %d", t.Input)
	case t.Input < 0 || t.Input >= len(schema.Inputs):
		return fmt.Errorf("input must be from 0 to %d, got %d", len(schema.Inputs)-1, t.Input)
	case t.Limit < 0:
		return fmt.Errorf("limit must be at least 0, got %g", t.Limit)
	case len(t.Slopes) != len(schema.Targets):
		return fmt.Errorf("slopes has length %d, expected %d (one for each target)", len(t.Slopes), len(schema.Targets))
	case t.Origins != nil && len(t.Origins) != len(schema.Targets):
		return fmt.Errorf("origins has length %d, expected %d (one for each target)", len(t.Origins), len(schema.Targets))
	}
	return nil
}
