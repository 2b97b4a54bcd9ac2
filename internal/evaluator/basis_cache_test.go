package evaluator_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
	"github.com/molf-nn/molf/internal/parallel"
)

func TestCacheDoesNotChangeSums(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := evaluatortest.ListKinds()[rapid.SampledFrom([]string{"one output", "weighted", "missing targets"}).Draw(t, "kind")]
		kind.RowCount = rapid.IntRange(5, 1200).Draw(t, "rows")
		p := evaluatortest.New(kind, 3)
		rows, err := p.LoadRows(1 << 30)
		if err != nil {
			t.Fatal(err)
		}
		defer rows.Close()
		cpu := &evaluator.CPU{Rows: rows, Pool: parallel.NewPool(rapid.IntRange(1, 3).Draw(t, "threads"))}
		defer cpu.Pool.Close()
		cacheBytes := rapid.Int64Range(1, 1<<17).Draw(t, "cache bytes")
		for range 5 {
			p.Net.Weights[rapid.IntRange(0, len(p.Net.Weights)-1).Draw(t, "changed weight")] += 0.5
			request := evaluator.Request{Net: p.Net, Float32: true, NormalEquations: rapid.Bool().Draw(t, "normal equations")}
			request.Gradient = !request.NormalEquations
			expected := computeSums(t, p, 1<<30, 1, request)
			request.CacheBytes = 1
			uncached, actual := computeSums(t, p, 1<<30, 1, request), new(evaluator.Sums)
			request.CacheBytes = cacheBytes
			if cpu.ComputeSums(actual, &request); !slices.Equal(actual.GetBuffer(), uncached.GetBuffer()) {
				t.Fatal("the sums depend on CacheBytes")
			}
			for i, element := range expected.Gradient {
				evaluatortest.AssertNear(t, "gradient", actual.Gradient[i], element, 1e-9)
			}
			for i, gram := range expected.Grams {
				for j := range gram.Rows {
					for k, element := range gram.GetRow(j)[:j+1] {
						evaluatortest.AssertNear(t, "Gram matrix", actual.Grams[i].GetElement(j, k), element, 1e-5)
					}
				}
			}
		}
	})
}
