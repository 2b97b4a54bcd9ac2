package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
	"github.com/molf-nn/molf/internal/train/traintest"
)

func newTestProfile(data train.Data) *Profile {
	return &Profile{Session: &train.Session{Data: data}, folds: []split.PartitionMask{1}}
}

// newScoredTrial returns a trial with the given outputs on one fold.
func newScoredTrial(p *Profile, complexity Complexity, e encode.Encoding, targets, outputs []float64) *Trial {
	sample := &train.Sample{Targets: linalg.NewView(1, len(targets), targets), Weights: slices.Repeat([]float64{1}, len(targets))}
	fold := &foldOutputs{sample: sample, outputs: linalg.NewView(1, len(outputs), outputs)}
	return &Trial{Encoding: e, Family: &Family{Complexity: complexity}, validation: p.newValidation(e, []*foldOutputs{fold})}
}

func generateNormals(count int, seed uint64, stdDev float64) []float64 {
	values, random := make([]float64, count), rand.New(rand.NewPCG(seed, 1))
	for i := range values {
		values[i] = stdDev * random.NormFloat64()
	}
	return values
}

func TestSelectionRuleIsAPairedTTest(t *testing.T) {
	p := newTestProfile(traintest.Data{})
	rapid.Check(t, func(t *rapid.T) {
		count, seed := rapid.IntRange(3, 200).Draw(t, "count"), rapid.Uint64().Draw(t, "seed")
		targets, a, b := make([]float64, count), generateNormals(count, seed, 0.85), generateNormals(count, seed+1, 1)
		differences := make([]float64, count)
		for i := range differences {
			differences[i] = b[i]*b[i] - a[i]*a[i]
		}
		mean, stdDev := stat.MeanStdDev(differences, nil)
		statistic := mean / stat.StdErr(stdDev, float64(count))
		challenger, incumbent := newScoredTrial(p, Linear, 0, targets, a), newScoredTrial(p, Constant, 0, targets, b)
		if actual := challenger.isSignificantlyBetter(incumbent.validation); actual != (statistic > 1) {
			t.Fatalf("the rule gives %v for t = %g", actual, statistic)
		}
	})
}

func TestSelectModel(t *testing.T) {
	const rowCount = 2000
	p, targets := newTestProfile(traintest.Data{}), make([]float64, rowCount)
	newTrial := func(complexity Complexity, e encode.Encoding, seed uint64, rmse float64) *Trial {
		errors := generateNormals(rowCount, seed, 1)
		floats.Scale(rmse*math.Sqrt(rowCount)/floats.Norm(errors, 2), errors)
		return newScoredTrial(p, complexity, e, targets, errors)
	}
	for name, test := range map[string]struct {
		trials   []*Trial
		expected map[int]float64 // weights by trial index
	}{
		"an insignificant gain keeps the constant": {[]*Trial{newTrial(Constant, 0, 1, 1), newTrial(Linear, 0, 2, 0.995)}, map[int]float64{0: 1}},
		"a significant gain replaces it":           {[]*Trial{newTrial(Constant, 0, 1, 1), newTrial(Linear, 0, 2, 0.9)}, map[int]float64{1: 1}},
		"a tie keeps the earlier encoding":         {[]*Trial{newTrial(Linear, 0, 1, 1), newTrial(Linear, 1, 2, 0.995)}, map[int]float64{0: 1}},
		"equal independent errors are averaged":    {[]*Trial{newTrial(Nonlinear, 0, 1, 1), newTrial(Nonlinear, 0, 2, 1)}, map[int]float64{0: 0.5, 1: 0.5}},
		// The optimal weights of independent errors are proportional to 1/variance.
		"weights follow the inverse variances": {[]*Trial{newTrial(Nonlinear, 0, 1, 2), newTrial(Nonlinear, 0, 2, 1)}, map[int]float64{0: 0.2, 1: 0.8}},
		"a far worse trial is left out":        {[]*Trial{newTrial(Nonlinear, 0, 1, 1), newTrial(Nonlinear, 0, 2, 20)}, map[int]float64{0: 1}},
		"a diverged trial is left out":         {[]*Trial{newTrial(Nonlinear, 0, 1, math.NaN()), newTrial(Nonlinear, 0, 2, 1)}, map[int]float64{1: 1}},
	} {
		selected := p.selectModel(test.trials)
		for k, trial := range selected.trials {
			if index := slices.Index(test.trials, trial); len(selected.trials) != len(test.expected) || math.Abs(selected.weights[k]-test.expected[index]) > 0.04 {
				t.Errorf("%s: trial %d has weight %.3f, expected the weights %v", name, index, selected.weights[k], test.expected)
			}
		}
	}
}

// logTargetData encodes its target by a logarithm under encoding 1.
type logTargetData struct{ traintest.Data }

func (logTargetData) DecodeOutputs(e encode.Encoding, _ int, values []float64) {
	for i := 0; i < len(values) && e == 1; i++ {
		values[i] = math.Exp(values[i])
	}
}

func TestErrorsAreInTheTargetsOwnUnits(t *testing.T) {
	p := newTestProfile(logTargetData{})
	raw := newScoredTrial(p, Linear, 0, []float64{100, 100}, []float64{101, 99})
	logarithmic := newScoredTrial(p, Linear, 1, []float64{math.Log(100), math.Log(100)}, []float64{math.Log(103), math.Log(97)})
	if math.Abs(raw.Error-1) > 1e-12 || math.Abs(logarithmic.Error-3) > 1e-12 {
		t.Errorf("the errors are %g and %g, expected 1 and 3", raw.Error, logarithmic.Error)
	}
}
