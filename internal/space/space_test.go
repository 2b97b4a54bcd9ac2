package space

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func drawVariable(t *rapid.T) Variable {
	low, width := rapid.Float64Range(0.001, 1e4).Draw(t, "low"), float64(rapid.IntRange(0, 12).Draw(t, "width"))
	switch rapid.IntRange(0, 3).Draw(t, "kind") {
	case 0:
		return Variable{Low: -low, High: width - low}
	case 1:
		return Variable{Low: low, High: low * math.Pow(3, width), IsLog: true}
	case 2:
		return Variable{Low: math.Ceil(low), High: math.Ceil(low) + width, Step: 1, IsLog: rapid.Bool().Draw(t, "isLog")}
	}
	return NewList(rapid.SliceOfN(rapid.Float64Range(-5, 5), 1, 4).Draw(t, "values"), rapid.Bool().Draw(t, "isCategorical"))
}

func TestDesignHasDistinctAllowedPoints(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Space(rapid.SliceOfN(rapid.Custom(drawVariable), 1, 3).Draw(t, "space"))
		count := int(min(float64(rapid.IntRange(1, 20).Draw(t, "count")), s.CountPoints()))
		isUsed := map[string]bool{}
		for _, point := range s.GenerateDesign(count, rand.New(rand.NewPCG(1, 2))) {
			isUsed[fmt.Sprint(point)] = true
			for k, value := range point {
				if v := s[k]; value < v.Low || value > v.High || v.Step > 0 && value != math.Round(value) || v.Values != nil && !slices.Contains(v.Values, value) {
					t.Fatalf("%v is not a value of %+v", value, v)
				}
			}
		}
		if len(isUsed) != count {
			t.Fatalf("got %d distinct points, expected %d", len(isUsed), count)
		}
	})
}

func TestDesignIsMaximinLatinHypercube(t *testing.T) {
	const count = 20
	s, random := Space{{Low: -2, High: 2}, {Low: 1e-4, High: 1, IsLog: true}, {Low: 0, High: 1}}, rand.New(rand.NewPCG(1, 2))
	computeSeparation := func(points [][]float64) float64 {
		units, smallest := s.EncodePoints(points), math.Inf(1)
		for i := range units {
			for j := range i {
				smallest = min(smallest, s.ComputeSquaredDistance(units[i], units[j]))
			}
		}
		return smallest
	}
	design := s.GenerateDesign(count, random)
	for k := range s {
		var column []float64
		for _, unit := range s.EncodePoints(design) {
			column = append(column, unit[k])
		}
		slices.Sort(column)
		for i, u := range column {
			if u < float64(i)/count || u > float64(i+1)/count || column[0] != 0 || column[count-1] != 1 {
				t.Fatalf("variable %d has the coordinates %v, expected one in each stratum, from 0 to 1", k, column)
			}
		}
	}
	for range 200 {
		if other := computeSeparation(s.SamplePoints(count, random)); other >= computeSeparation(design) {
			t.Fatalf("a random Latin hypercube has the squared separation %g, expected less than the design's %g", other, computeSeparation(design))
		}
	}
}

func TestDerivativeMatchesFiniteDifference(t *testing.T) {
	for _, v := range []Variable{{Low: -3, High: 5}, {Low: 0.01, High: 20, IsLog: true}} {
		expected := (v.DecodeValue(0.3+1e-6) - v.DecodeValue(0.3-1e-6)) / 2e-6
		if got := v.ComputeDerivative(v.DecodeValue(0.3)); math.Abs(got/expected-1) > 1e-6 {
			t.Errorf("%+v: got %g, expected %g", v, got, expected)
		}
	}
}
