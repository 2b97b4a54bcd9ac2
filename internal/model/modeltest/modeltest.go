// Package modeltest builds models of every kind for tests and benchmarks, without training them.
package modeltest

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/transform"
)

// EdgeCaseTexts holds texts that terminate a string or comment, or form an escape sequence, in some language.
var EdgeCaseTexts = []string{
	`a "quoted" \ name`, "*/ int x; /* // #", "two\nlines\r\u2028", "''' \"\"\" `", "trigraph??/", "{{.Name}} %s ${x}",
	"温度 °C 🌡", "\u202eright to left\ufeff", "=1+1\\", "\x017" + strings.Repeat("long ", 900),
}

// Table is columns of values and their description.
type Table struct {
	Spec    encode.Spec
	Columns [][]float64
}

// NewNumericTable returns a table of numeric inputs and targets.
func NewNumericTable(inputs, targets int) Table {
	random := rand.New(rand.NewPCG(1, 1))
	t := Table{Columns: model.NewColumns(inputs+targets, 300)}
	for j, column := range t.Columns {
		for i := range column {
			column[i] = 10*float64(j) + float64(1+j)*random.Float64()
		}
		if j < inputs {
			t.Spec.Inputs = append(t.Spec.Inputs, encode.Column{Name: "x" + string(rune('a'+j)), Kind: encode.Number})
		} else {
			t.Spec.Targets = append(t.Spec.Targets, encode.Column{Name: "y" + string(rune('a'+j-inputs)), Kind: encode.Number})
		}
	}
	return t
}

// NewMixedTable returns a table with every kind of column, missing values, an outlier and EdgeCaseTexts as names.
func NewMixedTable(classify bool) Table {
	random := rand.New(rand.NewPCG(2, 2))
	t := Table{Spec: encode.Spec{Classify: classify}}
	addColumn := func(list *[]encode.Column, c encode.Column, missingFraction float64, generateValue func() float64) {
		values := make([]float64, 300)
		for i := range values {
			if values[i] = generateValue(); random.Float64() < missingFraction {
				values[i] = math.NaN()
			}
		}
		*list, t.Columns = append(*list, c), append(t.Columns, values)
	}
	newIntegerGenerator := func(n int) func() float64 { return func() float64 { return float64(random.IntN(n)) } }
	inputs, targets := &t.Spec.Inputs, &t.Spec.Targets
	addColumn(inputs, encode.Column{Name: EdgeCaseTexts[0], Kind: encode.Number, NA: []string{"-200", "none"}}, 0.1, random.NormFloat64)
	addColumn(inputs, encode.Column{Name: EdgeCaseTexts[1], Kind: encode.Category, Levels: EdgeCaseTexts}, 0.1, newIntegerGenerator(len(EdgeCaseTexts)))
	addColumn(inputs, encode.Column{Name: EdgeCaseTexts[2], Kind: encode.Number}, 0, func() float64 { return math.Exp(2 * random.NormFloat64()) })
	addColumn(inputs, encode.Column{Name: EdgeCaseTexts[3], Kind: encode.Number}, 0, func() float64 { return 0.1 })
	addColumn(inputs, encode.Column{Name: EdgeCaseTexts[4], Kind: encode.Boolean}, 0, newIntegerGenerator(2))
	addColumn(inputs, encode.Column{Name: EdgeCaseTexts[5], Kind: encode.Time}, 0, func() float64 { return 1.6e9 + 86400*newIntegerGenerator(900)() })
	addColumn(inputs, encode.Column{Name: EdgeCaseTexts[6], Kind: encode.Category, Levels: []string{"Blue", "red"}}, 0, newIntegerGenerator(2))
	addColumn(inputs, encode.Column{Name: EdgeCaseTexts[9], Kind: encode.Number}, 0, func() float64 { return 1e-12 * random.Float64() })
	t.Columns[0][7] = 999999
	if classify {
		addColumn(targets, encode.Column{Name: EdgeCaseTexts[7], Kind: encode.Category, Levels: EdgeCaseTexts}, 0, newIntegerGenerator(4))
		return t
	}
	addColumn(targets, encode.Column{Name: EdgeCaseTexts[7], Kind: encode.Number}, 0, func() float64 { return 1000 + random.NormFloat64() })
	addColumn(targets, encode.Column{Name: EdgeCaseTexts[8], Kind: encode.Number}, 0, func() float64 { return 1e-6 * (20 + random.Float64()) })
	return t
}

// NewBoundedTable returns a table with a target that is 0 or 1, and one with zeros and no negative value.
func NewBoundedTable() Table {
	t := NewNumericTable(3, 2)
	for i, x := range t.Columns[0] {
		t.Columns[3][i], t.Columns[4][i] = math.Round(x), max(x-0.7, 0)
	}
	return t
}

// Layers is the hidden part of a network's shape.
type Layers struct {
	Activation network.Activation
	Hidden     []int
}

// Ensemble has every kind of network.
var Ensemble = []Layers{
	{network.Tanh, []int{5}}, {network.ReLU, []int{9, 17, 6}}, {}, {network.Logistic, []int{3}},
	{network.Tanh, []int{8}}, {network.Tanh, []int{4, 7}},
}

// BuildModel returns a model of the table, with a network of random weights for each shape.
func (t Table) BuildModel(e encode.Encoding, shapes ...Layers) *model.Model {
	m := t.BuildModelForSpec(e.GetSpec(), shapes...)
	m.Encoding = e
	return m
}

// BuildModelForSpec is BuildModel for an encoding that is not in the table of encodings.
func (t Table) BuildModelForSpec(spec encode.EncodingSpec, shapes ...Layers) *model.Model {
	c := encode.NewCollector(t.Spec)
	c.AddChunk(t.Columns, nil)
	schemas, err := c.BuildStats().BuildSchemasForSpecs(spec)
	if err != nil {
		panic(err)
	}
	p := model.Parts{Schema: schemas[0]}
	for _, target := range p.Schema.Targets {
		p.Errors = append(p.Errors, target.ComputeRawScale()/10)
	}
	if t.Spec.Classify {
		p.Temperature = 0.7
	}
	random := rand.New(rand.NewPCG(3, 3))
	for _, shape := range shapes {
		n := network.New(network.Shape{Inputs: len(p.Schema.Features), Hidden: shape.Hidden, Outputs: p.Schema.CountOutputs(), Activation: shape.Activation})
		for l := range n.GetDepth() + 1 {
			for i := n.GetLayerOffset(l); i < n.GetLayerOffset(l+1); i++ {
				n.Weights[i] = random.NormFloat64() * math.Sqrt(2/float64(n.GetFanIn(l)))
			}
		}
		model.RoundWideLayers(n)
		p.Nets = append(p.Nets, n)
	}
	return model.New(p)
}

// BuildModelWithTrends returns a model with trends on a number with a sentinel, a skewed number and a time.
func BuildModelWithTrends() *model.Model {
	p := NewMixedTable(false).BuildModel(encode.AsinhAugmented, Ensemble[0]).Parts
	for _, input := range []int{0, 2, 5} {
		r := p.Schema.Inputs[input].InlierRange
		width := r.High - r.Low
		p.Trends = append(p.Trends,
			model.Trend{Input: input, Edge: r.High, Rate: 1 / width, Limit: 2, Slopes: []float64{1.5, 0}},
			model.Trend{Input: input, Edge: r.Low, Rate: -1 / width, Limit: 100, Slopes: []float64{-1, 0.5}})
	}
	return model.New(p)
}

// BuildModelWithTransformedTrends is BuildModelWithTrends with a Box-Cox transform of the first target.
func BuildModelWithTransformedTrends() *model.Model {
	p := BuildModelWithTrends().Parts
	target := &p.Schema.Targets[0]
	target.Transform, target.Centre, target.Scale, target.Bounds = transform.BoxCox{Power: 0.3, Unit: 5, Low: 1e-3, High: 1e6}, 1, 0.05, nil
	for k := range p.Trends {
		p.Trends[k].Origins, p.Trends[k].Slopes[0] = []float64{12, 0}, math.Abs(p.Trends[k].Slopes[0])
	}
	return model.New(p)
}

// BuildModelWithEffects returns a model of two targets with a number and a column of 300 categories.
func BuildModelWithEffects() *model.Model {
	t, levels := NewNumericTable(2, 2), make([]string, 300)
	effects := encode.Effects{{Values: make([]float64, len(levels))}, {Values: make([]float64, len(levels))}}
	for i := range levels {
		levels[i], t.Columns[0][i] = "level"+strconv.Itoa(i), float64(i)
		effects[0].Values[i], effects[1].Values[i] = math.Sin(float64(i)), math.Cos(float64(i))
	}
	t.Spec.Inputs[0].Kind, t.Spec.Inputs[0].Levels = encode.Category, levels
	for j, column := range t.Columns { // two distinct rows for each category
		t.Columns[j] = slices.Concat(column, column)
	}
	slices.Reverse(t.Columns[0][len(levels):])
	p := t.BuildModel(encode.Clipped, Ensemble[0]).Parts
	p.Schema = effects.ApplyTo(p.Schema)
	return model.New(p)
}

// GenerateRows returns n raw rows for a schema. With hasEdgeCases, some values are missing, unknown categories or far outside the training range.
func GenerateRows(s *encode.Schema, n int, hasEdgeCases bool) [][]float64 {
	random := rand.New(rand.NewPCG(4, 4))
	rows := model.NewColumns(n, len(s.Inputs))
	for _, row := range rows {
		for i, in := range s.Inputs {
			fraction, caseIndex := random.Float64(), random.IntN(12)
			switch {
			case hasEdgeCases && caseIndex == 0:
				row[i] = math.NaN()
			case hasEdgeCases && caseIndex == 1 && in.Kind == encode.Category:
				row[i] = encode.UnknownLevel
			case hasEdgeCases && caseIndex == 2 && in.Sentinels != nil:
				row[i] = in.Sentinels[0]
			case in.Kind == encode.Category:
				row[i] = math.Floor(fraction * float64(len(in.Levels)))
			case in.Kind == encode.Boolean:
				row[i] = math.Round(fraction)
			case hasEdgeCases && caseIndex == 1:
				fraction = 10*fraction - 5
				fallthrough
			default:
				row[i] = in.InlierRange.Low + fraction*(in.InlierRange.High-in.InlierRange.Low)
			}
		}
	}
	return rows
}

// NewBasisModel returns a model whose networks predict two components of five targets, with unequal ensemble weights.
func NewBasisModel() *model.Model {
	const targetCount, componentCount = 5, 2
	p := NewNumericTable(3, targetCount).BuildModel(encode.Clipped, Layers{}).Parts
	p.Nets = NewNumericTable(3, componentCount).BuildModel(encode.Clipped, Ensemble[:3]...).Nets
	p.Weights = [][]float64{{0.5, 0.1}, {0.25, 0.6}, {0.25, 0.3}}
	p.Basis = new(linalg.NewView(targetCount, componentCount, []float64{1, 0, 0.8, 0.3, 0.5, -0.5, 0, 1, -0.7, 0.2}))
	return model.New(p)
}
