package model_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/internal/network"
)

func BenchmarkPredict(b *testing.B) {
	for _, s := range []struct {
		inputs, outputs, networks int
		layers                    modeltest.Layers
	}{
		{8, 7, 1, modeltest.Layers{Activation: network.Tanh, Hidden: []int{27}}},
		{20, 3, 5, modeltest.Layers{Activation: network.Tanh, Hidden: []int{30}}},
		{9, 1, 1, modeltest.Layers{Activation: network.ReLU, Hidden: []int{128, 128}}},
	} {
		m := modeltest.NewNumericTable(s.inputs, s.outputs).BuildModel(encode.Clipped, slices.Repeat([]modeltest.Layers{s.layers}, s.networks)...)
		in := modeltest.GenerateRows(m.Schema, 960, false)
		out, slopes := model.NewColumns(len(in), s.outputs), make([]float64, s.inputs*s.outputs)
		loopOverRows := func(visit func(i int)) func() {
			return func() {
				for i := range in {
					visit(i)
				}
			}
		}
		for name, run := range map[string]func(){
			"row":    loopOverRows(func(i int) { m.PredictRow(out[i], in[i]) }),
			"slopes": loopOverRows(func(i int) { m.ComputeJacobian(slopes, in[i]) }),
			"batch":  func() { m.PredictRows(out, in) },
		} {
			b.Run(fmt.Sprint(name, "/", s.inputs, s.layers.Hidden), func(b *testing.B) {
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(in)), "ns/row")
			})
		}
	}
}
