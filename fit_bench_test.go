package molf_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/molf-nn/molf"
)

// BenchmarkCalls times each function with minimal training, to measure
// its overhead. Sizes are rows × inputs × targets.
func BenchmarkCalls(b *testing.B) {
	for _, size := range [][3]int{{1000, 8, 1}, {1000000, 8, 1}, {10000, 500, 1}, {10000, 8, 100}} {
		rows, inputs, outputs := size[0], size[1], size[2]
		r := rand.New(rand.NewPCG(1, 2))
		x, y := make([][]float64, rows), make([][]float64, rows)
		for i := range x {
			for range inputs {
				x[i] = append(x[i], sampleUniform(r))
			}
			for j := range outputs {
				y[i] = append(y[i], computeWave(x[i][j%inputs], x[i][1], float64(j)*x[i][2]))
			}
		}
		d, err := molf.FromRows(x, y)
		if err != nil {
			b.Fatal(err)
		}
		series := d
		series.Ignore, series.Lags = d.Table.Names()[:inputs], []molf.Lag{{Column: "y1", From: 1, To: 8}}
		plain := molf.Options{Plain: true, Method: "cg", Hidden: []int{20}, Iterations: 1}
		m, _ := mustFit(b, d, plain)
		buildLaggedDataset, _ := mustFit(b, series, plain)
		compared, heldOut := plain, plain
		compared.Method, heldOut.Plain = "", false
		ctx := b.Context()
		for _, call := range []struct {
			name string
			run  func() (any, error)
		}{
			{"FromRows", func() (any, error) { return molf.FromRows(x, y) }},
			{"Inspect", func() (any, error) { return molf.Inspect(ctx, d, molf.Options{}) }},
			{"Fit", func() (any, error) { _, s, err := molf.Fit(ctx, d, plain); return s, err }},
			{"FitHeldOut", func() (any, error) { _, s, err := molf.Fit(ctx, d, heldOut); return s, err }},
			{"FitWithLags", func() (any, error) { _, s, err := molf.Fit(ctx, series, plain); return s, err }},
			{"CrossValidate", func() (any, error) { return molf.CrossValidate(ctx, d, 4, plain) }},
			{"Compare", func() (any, error) { return molf.Compare(ctx, d, []string{"cg", "scg"}, 2, compared) }},
			{"Evaluate", func() (any, error) { return molf.Evaluate(ctx, m, d, molf.Options{}) }},
			{"EvaluateWithLags", func() (any, error) { return molf.Evaluate(ctx, buildLaggedDataset, d, molf.Options{}) }},
			{"Forecast", func() (any, error) { return molf.Forecast(ctx, buildLaggedDataset, d.Table, nil, 100) }},
		} {
			b.Run(fmt.Sprintf("%dx%dx%d/%s", rows, inputs, outputs, call.name), func(b *testing.B) {
				for b.Loop() {
					if _, err := call.run(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
