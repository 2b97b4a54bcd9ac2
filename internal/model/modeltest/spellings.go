package modeltest

import (
	"math"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/table"
)

// BuildModelWithLevels returns a model of the text input "material" and the Boolean input "flag".
// Each level, an unknown category and a missing value, which "not asked" also denotes, give different results.
func BuildModelWithLevels(levels []string) *model.Model {
	t := NewNumericTable(2, 1)
	t.Spec.Inputs = []encode.Column{{Name: "material", Kind: encode.Category, Levels: levels}, {Name: "flag", Kind: encode.Boolean}}
	for i := range t.Columns[0] {
		t.Columns[0][i], t.Columns[1][i] = float64(i%len(levels)), float64(i%3%2)
		if i >= 2*len(levels) && i%7 == 0 {
			t.Columns[0][i] = math.NaN()
		}
	}
	m := t.BuildModel(encode.Linear, Layers{network.Tanh, []int{6}})
	declared := []string{"not asked"}
	m.Readings = []table.Reading{{Name: "material", Kind: table.Text, NA: declared}, {Name: "flag", Kind: table.Boolean, NA: declared}}
	return m
}
