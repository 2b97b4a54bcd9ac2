package embedding

import (
	"bytes"
	"encoding/gob"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/method"
)

// fixture is a table with a skewed number, a number with missing values and an outlier, a
// category with missing values, a pair of categories, and a target that has a step.
type fixture struct {
	schema *encode.Schema
	raw    [][]float64 // a row for each data row
	rows   *Rows
	inputs linalg.Dense
}

func newFixture(t *testing.T, isClassification bool) fixture {
	t.Helper()
	const rowCount, levelCount = 400, 9
	random, columns := rand.New(rand.NewPCG(1, 2)), make([][]float64, 5)
	for i := range rowCount {
		row := []float64{math.Exp(random.NormFloat64()), 5 + random.Float64(), float64(random.IntN(levelCount)), float64(i % 2), 0}
		if row[4] = float64(int(row[2]) % 2); row[1] > 5.3 {
			row[4]++
		}
		if i%10 < 2 {
			row[1+i%10] = math.NaN()
		}
		for j := range columns {
			columns[j] = append(columns[j], row[j])
		}
	}
	columns[1][3] = 1e6
	var levels []string
	for level := range levelCount {
		levels = append(levels, strconv.Itoa(level))
	}
	collector := encode.NewCollector(encode.Spec{
		Inputs: []encode.Column{
			{Name: "a", Kind: encode.Number}, {Name: "b", Kind: encode.Number},
			{Name: "c", Kind: encode.Category, Levels: levels}, {Name: "d", Kind: encode.Category, Levels: levels[:2]},
		},
		Targets: []encode.Column{{Name: "y", Kind: encode.Number}}, Classify: isClassification,
	})
	collector.AddChunk(columns, nil)
	schemas, err := collector.BuildStats().BuildSchemas()
	if err != nil {
		t.Fatal(err)
	}
	f, base := fixture{schema: schemas[encode.Piecewise]}, schemas[encode.AsinhAugmented]
	f.inputs = linalg.New[float64](len(base.Features), rowCount)
	for k, feature := range base.Features {
		feature.ComputeValues(f.inputs.GetRow(k), columns[feature.Input])
	}
	targets, weights := linalg.New[float64](base.CountOutputs(), rowCount), make([]float64, rowCount)
	for o := range targets.Rows {
		base.Targets[0].EncodeValues(targets.GetRow(o), columns[4], o)
	}
	for i := range weights {
		weights[i], f.raw = 1+float64(i%3), append(f.raw, make([]float64, 4))
		encode.GatherRow(f.raw[i], columns[:4], i)
	}
	f.rows = NewLayout(f.schema).NewRows(f.inputs, targets, weights)
	return f
}

var testRecipe = Recipe{Hidden: []int{16, 9}, UpdateCount: 20 * IterationCount, BatchSize: 36, Dropout: 0.1}

func TestBuiltNetworkOfSchemaFeaturesEqualsEmbeddedNetwork(t *testing.T) {
	f := newFixture(t, false)
	trainer := NewTrainer(f.rows, testRecipe, false, 1)
	trainer.runUpdates(100)
	net, features := trainer.BuildNet(), make([]float64, len(f.schema.Features))
	expanded := linalg.New[float64](len(features), len(f.raw))
	for k := range f.inputs.Rows {
		copy(expanded.GetRow(k), f.inputs.GetRow(k))
	}
	f.rows.FillRamps(expanded)
	for i, raw := range f.raw {
		f.schema.EncodeRow(features, raw)
		trainer.pass.runForward(trainer.average, f.rows, []int32{int32(i)}, 0, float32(1-testRecipe.Dropout))
		if actual, expected := evaluatortest.PredictRow(net, features)[0], trainer.pass.outputs.GetElement(0, 0); math.Abs(actual-expected) > 3e-3 {
			t.Fatalf("row %v: the network gives %g, expected %g", raw, actual, expected)
		}
		for k, expected := range features {
			if actual := expanded.GetElement(k, i); math.Abs(actual-expected) > 1e-9 {
				t.Fatalf("row %v: feature %d is %g, expected %g", raw, k, actual, expected)
			}
		}
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	f := newFixture(t, false)
	trainer := NewTrainer(f.rows, testRecipe, false, 1)
	trainer.runUpdates(20)
	p, s, batch := trainer.current, trainer.pass, listIndices(nil, 0, testRecipe.BatchSize)
	computeLoss := func() float64 { // half the mean squared error, under one dropout mask
		p.fillTables(s.tables, f.rows)
		s.runForward(p, f.rows, batch, 7, 0.9)
		return s.computeResiduals(f.rows, batch, false, make([]float64, 1)) / float64(2*len(batch))
	}
	computeLoss()
	clear(trainer.gradient.values)
	s.runBackward(p, trainer.gradient, f.rows, batch)
	for name, bounds := range map[string][2]int{"scales": {0, p.tablesOffset}, "tables": {p.tablesOffset, p.layersOffset}, "layers": {p.layersOffset, len(p.values)}} {
		var squaredError, squaredNorm float64
		for i := bounds[0]; i < bounds[1]; i++ {
			const step = 1e-3
			original := p.values[i]
			p.values[i] = original - step
			expected := computeLoss()
			p.values[i] = original + step
			expected = (expected - computeLoss()) / (2 * step)
			p.values[i] = original
			difference := float64(trainer.gradient.values[i]) - expected
			squaredError, squaredNorm = squaredError+difference*difference, squaredNorm+expected*expected
		}
		if relativeError := math.Sqrt(squaredError / squaredNorm); !(relativeError < 0.03) { // a step can cross a ReLU's kink
			t.Errorf("the gradient of the %s has a relative error of %g", name, relativeError)
		}
	}
}

func TestResumedTrainerEqualsUninterruptedTrainer(t *testing.T) {
	f := newFixture(t, true)
	first, resumed, problem := NewTrainer(f.rows, testRecipe, true, 1), NewTrainer(f.rows, testRecipe, true, 1), new(method.Problem)
	first.TakeStep(problem)
	var state bytes.Buffer
	if err := gob.NewEncoder(&state).Encode(first.SaveState()); err != nil {
		t.Fatal(err)
	}
	if err := resumed.LoadState(gob.NewDecoder(&state).Decode); err != nil {
		t.Fatal(err)
	}
	for range IterationCount - 1 {
		first.TakeStep(problem)
		resumed.TakeStep(problem)
	}
	if !slices.Equal(first.BuildNet().Weights, resumed.BuildNet().Weights) {
		t.Error("the resumed weights differ")
	}
	// Only the fifth of the rows with a missing value is uncertain. A constant has a Brier score of about 0.6.
	if errors := first.ComputeErrors(f.rows); errors[0]+errors[1]+errors[2] > 0.12 {
		t.Errorf("the classes' squared errors are %v, expected a sum of at most 0.12", errors)
	}
}
