package molf_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

func getColumn(t *testing.T, rows *table.Table, name string) []float64 {
	t.Helper()
	j, err := rows.Index(name)
	if err != nil {
		t.Fatal(err)
	}
	values, err := rows.Values(j)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestSolveMatchesAnalyticDesign(t *testing.T) {
	// The least cost with a·b ≥ 2 is at a = 2 and b = 1, with 3 ribs.
	fixture := generateFixture("a,b,ribs,blank,cost,area", 60, 1, func(_ int, r *rand.Rand) []any {
		a, b, ribs := 0.5+2.5*r.Float64(), 0.5+2.5*r.Float64(), r.IntN(8)
		return []any{a, b, ribs, "", a + 2*b + math.Pow(float64(ribs)-3.3, 2), a * b}
	})
	model, _ := mustFit(t, molf.Dataset{Table: fixture.readTable(t), Targets: []string{"cost", "area"}}, molf.Options{})
	solutions, err := model.Solve(t.Context(), molf.SolveOptions{Minimize: []string{"cost"}, Constraints: []molf.Constraint{{Name: "area", Relation: molf.AtLeast, Value: 2}}})
	if err != nil {
		t.Fatal(err)
	}
	assertClose(t, "a", getColumn(t, solutions.Inputs, "a")[0], 2, 0.02)
	assertClose(t, "cost", solutions.Values[0][0], 4.09, 0.002)
	if ribs, blank := getColumn(t, solutions.Inputs, "ribs")[0], getColumn(t, solutions.Inputs, "blank")[0]; ribs != 3 || !math.IsNaN(blank) {
		t.Errorf("got %g ribs and %g in the empty column, expected 3 and a missing value", ribs, blank)
	}
	if area := solutions.Values[1][0]; !solutions.Feasible || area < 2 || !(solutions.Low[1][0] < area && area < solutions.High[1][0]) {
		t.Errorf("got the area %v in %v to %v, expected at least 2, inside its interval", area, solutions.Low[1][0], solutions.High[1][0])
	}
}

func TestSolutionsOfReleasedModelsBeatTrainingRows(t *testing.T) {
	for _, name := range []string{"regress", "relu", "linear", "logistic", "classes"} {
		model, err := molf.Load("testdata/v1/" + name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		rows, err := table.Read(t.Context(), table.Options{Known: model.Readings()}, "testdata/v1/plant.csv")
		if err != nil {
			t.Fatal(err)
		}
		defer rows.Close()
		solutions, err := model.Solve(t.Context(), molf.SolveOptions{Maximize: model.Outputs()[:1]})
		if err != nil {
			t.Fatal(err)
		}
		if got, bound := solutions.Values[0][0], slices.Max(predictValues(t, model, rows)[0]); got < bound || solutions.Status[0] != 0 {
			t.Errorf("%s: the maximum is %g with status %v, expected at least the training rows' %g, and ok", name, got, solutions.Status[0], bound)
		}
		if repeated := predictValues(t, model, solutions.Inputs)[0]; !slices.Equal(repeated, solutions.Values[0]) {
			t.Errorf("%s: the inputs predict %v, expected %v", name, repeated, solutions.Values[0])
		}
	}
}

func TestSuggestAcceptsValuesOfAnyType(t *testing.T) {
	day := time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)
	suggestions, err := molf.Suggest(t.Context(), molf.SuggestOptions{
		Runs:   4,
		Ranges: []molf.Range{{Input: "n", Low: uint8(1), High: "4", Integer: true}, {Input: "day", Low: day, High: "2024-05-04"}},
		Fixed:  map[string]any{"gap": float32(0.5)},
	})
	if err != nil {
		t.Fatal(err)
	}
	start := float64(day.Unix())
	for name, expected := range map[string][]float64{"n": {1, 2, 3, 4}, "day": {start, start + 86400, start + 2*86400, start + 3*86400}, "gap": {0.5, 0.5, 0.5, 0.5}} {
		if got := slices.Sorted(slices.Values(getColumn(t, suggestions.Inputs, name))); !slices.Equal(got, expected) {
			t.Errorf("%s is %v, expected %v", name, got, expected)
		}
	}
}

func TestSuggestMergesCaseVariantsOfCategory(t *testing.T) {
	runs, err := table.FromColumns(table.Texts("alloy", []string{"steel", "Steel", "steel", "brass", "brass"}), table.Numbers("ribs", []float64{1, 2, 3, 1, 3}))
	if err != nil {
		t.Fatal(err)
	}
	suggestions, err := molf.Suggest(t.Context(), molf.SuggestOptions{Table: runs, Runs: 5})
	if err != nil {
		t.Fatal(err)
	}
	if levels, ribs := suggestions.Inputs.Columns()[0].Levels, getColumn(t, suggestions.Inputs, "ribs"); !slices.Equal(levels, []string{"brass"}) || !slices.Equal(ribs, []float64{2}) {
		t.Errorf("got %v with %v ribs, expected the one point that is left, brass with 2", levels, ribs)
	}
}

func TestSuggestRejectsInvalidOptions(t *testing.T) {
	runs, err := table.FromRows([]string{"x", "y"}, [][]float64{{0, 1}, {0.5, 2}})
	if err != nil {
		t.Fatal(err)
	}
	for expected, options := range map[string]molf.SuggestOptions{
		"Runs must be between":       {Table: runs},
		"FailedRows must be between": {Runs: 1, Table: runs, FailedRows: []int{2}},
		"must be a finite number":    {Runs: 1, Ranges: []molf.Range{{Input: "x", Low: 0, High: math.Inf(1)}}},
		"must be finite":             {Runs: 1, Ranges: []molf.Range{{Input: "x", Low: -math.MaxFloat64, High: math.MaxFloat64}}},
		"hold an allowed value":      {Runs: 1, Ranges: []molf.Range{{Input: "x", Low: 0.2, High: 0.8, Integer: true}}},
		"cannot be logarithmic":      {Runs: 1, Table: runs, Minimize: "y", Ranges: []molf.Range{{Input: "x", Low: 0.1, Log: true}}},
		"no input varies":            {Runs: 1, Table: runs, Minimize: "y", Fixed: map[string]any{"x": 3}},
		"must be <=, >= or =":        {Runs: 1, Table: runs, Minimize: "y", Constraints: []molf.Constraint{{Name: "y", Relation: "!=", Value: 1}}},
	} {
		_, err := molf.Suggest(t.Context(), options)
		if assertErrorContains(t, err, expected); !errors.Is(err, molf.ErrUsage) {
			t.Errorf("%v is not a usage error", err)
		}
	}
}
