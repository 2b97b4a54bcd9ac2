package modeltest

import (
	"fmt"
	"math/rand/v2"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
)

// BuildStateSpaceModel returns a stable model of order 3, with 2 members. Its inputs are u and lags 1 and 2 of u and of the targets ya and yb.
func BuildStateSpaceModel() *model.Model {
	t := NewNumericTable(7, 2)
	t.Spec.Inputs[0].Name = "u"
	for k := range 6 {
		source, lag := []string{"ya", "yb", "u"}[k%3], 1+k/3
		t.Spec.Inputs[1+k] = encode.Column{Name: fmt.Sprintf("%s[-%d]", source, lag), Kind: encode.Number, Source: source, Lag: lag}
		t.Columns[1+k] = t.Columns[[]int{7, 8, 0}[k%3]]
	}
	random := rand.New(rand.NewPCG(4, 4))
	generateRows := func(rowCount, columnCount int, scale float64) [][]float64 {
		rows := model.NewColumns(rowCount, columnCount)
		for _, row := range rows {
			for k := range row {
				row[k] = scale * random.NormFloat64()
			}
		}
		return rows
	}
	p := t.BuildModel(encode.Linear, Ensemble[0]).Parts
	p.StateSpace = &model.StateSpace{
		Inputs: []int{0, 1, 2, 3, 4, 5, 6}, ControlCount: 1,
		Centres: []float64{0.5, 74, 84, 0.5, 74, 84, 0.5}, Scales: []float64{0.3, 2, 3, 0.3, 2, 3, 0.3},
		Initial: generateRows(3, 8, 0.3), Gain: generateRows(3, 4, 0.2), OddUnits: generateRows(3, 5, 0.5), EvenUnits: generateRows(2, 5, 0.5),
		Outputs: generateRows(7, 10, 0.2), RunErrors: [][]float64{{0.1, 0.2}, {0.3, 0.4}},
	}
	return model.New(p)
}
