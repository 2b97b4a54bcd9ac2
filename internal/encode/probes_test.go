package encode

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNumericProbesDifferFromRowsAtEveryRowCount(t *testing.T) {
	for rowCount := 2; rowCount <= 40; rowCount++ {
		values := generateUniform(rowCount, 1)
		spec := Spec{Inputs: []Column{newNumberColumn("x")}, Targets: []Column{newNumberColumn("y")}, Plain: true}
		schemas, err := buildSchemas(spec, values, values)
		if err != nil {
			t.Fatal(err)
		}
		for _, probe := range schemas[Linear].Probes {
			if slices.Contains(values, probe[0]) {
				t.Errorf("%d rows: probe %v is a training row", rowCount, probe)
			}
		}
	}
}

// 100 rows cover a negligible fraction of the 2³⁰ combinations, so any match is a disclosure.
func TestDiscreteProbesDifferFromRows(t *testing.T) {
	const rowCount, inputCount = 100, 30
	for _, input := range []Column{{Kind: Boolean}, {Kind: Category, Levels: []string{"a", "b"}}} {
		random := rand.New(rand.NewPCG(1, 2))
		spec := Spec{Targets: []Column{newNumberColumn("y")}}
		var columns [][]float64
		for j := range inputCount {
			input.Name = fmt.Sprint("x", j)
			spec.Inputs = append(spec.Inputs, input)
			columns = append(columns, generateValues(rowCount, func(int) float64 { return float64(random.IntN(2)) }))
		}
		schemas, err := buildSchemas(spec, append(columns, generateUniform(rowCount, 1))...)
		if err != nil {
			t.Fatal(err)
		}
		row := make([]float64, inputCount)
		for i := range rowCount {
			GatherRow(row, columns, i)
			if slices.ContainsFunc(schemas[Linear].Probes, func(probe []float64) bool { return slices.Equal(probe, row) }) {
				t.Errorf("%s inputs: training row %d is a probe", input.Kind, i)
			}
		}
	}
}
