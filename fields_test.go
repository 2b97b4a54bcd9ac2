package molf_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

func TestPatternsSelectColumns(t *testing.T) {
	fixture := generateFixture("x,y*,y1,y[2],raw_a,raw_b", 20, 1, func(_ int, r *rand.Rand) []any {
		return []any{r.Float64(), r.Float64(), r.Float64(), r.Float64(), r.Float64(), r.Float64()}
	})
	for _, c := range []struct{ targets, ignore, expected []string }{
		{[]string{"y*"}, nil, []string{"y*"}},
		{[]string{"y?"}, []string{"raw_*"}, []string{"y*", "y1"}},
		{[]string{"y[*]", "y1"}, nil, []string{"y[2]", "y1"}},
		{[]string{"raw*"}, []string{"*_a"}, []string{"raw_b"}},
		{[]string{"raw_a"}, []string{"raw*"}, []string{"raw_a"}},
	} {
		m, _ := mustFit(t, molf.Dataset{Table: fixture.readTable(t), Targets: c.targets, Ignore: c.ignore}, molf.Options{Hidden: []int{}})
		if !slices.Equal(m.Targets(), c.expected) {
			t.Errorf("Targets %q and Ignore %q select %q, expected %q", c.targets, c.ignore, m.Targets(), c.expected)
		}
	}
	_, _, err := molf.Fit(t.Context(), molf.Dataset{Table: fixture.readTable(t), Targets: []string{"z*"}}, molf.Options{})
	assertErrorContains(t, err, `no column matches the pattern "z*"`)
}

func TestFieldIsFittedThroughItsComponents(t *testing.T) {
	const outputCount = 100
	header := "a,b"
	for j := range outputCount {
		header += fmt.Sprint(",y", j)
	}
	computeField := func(a, b float64, j int) float64 { return (2+a)*math.Sin(float64(j)/20+b) + a*a }
	fixture := generateFixture(header, 60, 1, func(_ int, r *rand.Rand) []any {
		a, b := sampleUniform(r), sampleUniform(r)
		row := []any{a, b}
		for j := range outputCount {
			row = append(row, computeField(a, b, j))
		}
		return row
	})
	dataset := molf.Dataset{Table: fixture.readTable(t), Targets: []string{"y*"}}
	options := molf.Options{Hidden: []int{10}, Iterations: 30, Threads: 2}
	m, _ := mustFit(t, dataset, options)
	if weights := m.Networks()[0].Weights; weights > 2*outputCount {
		t.Errorf("a network has %d weights, expected an output layer for a few components", weights)
	}
	options.Threads = 1
	if shuffled, _ := mustFit(t, molf.Dataset{Table: fixture.shuffleRows().readTable(t), Targets: dataset.Targets}, options); serializeModel(t, shuffled) != serializeModel(t, m) {
		t.Error("the model depends on the row order or the thread count")
	}
	buildDataset := func(rows *table.Table) molf.Dataset { return molf.Dataset{Table: rows, Targets: dataset.Targets} }
	sharded, _, errs := fitSharded(t, fixture, buildDataset, options)
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	continued, _ := mustFit(t, dataset, molf.Options{Init: m, OutputOnly: true})
	for _, fitted := range []*molf.Model{m, continued, sharded[rankCount-1]} {
		for j, got := range predictRow(t, fitted, 0.3, -0.2) {
			if expected := computeField(0.3, -0.2, j); !(math.Abs(got-expected) < 0.01) {
				t.Fatalf("y%d is %g, expected %g", j, got, expected)
			}
		}
	}
}
