package fit

import (
	"context"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
)

// removeViolatedBounds removes the bounds of each target of schema that has a value outside them in source.
func removeViolatedBounds(ctx context.Context, source *dataset.Source, schema *encode.Schema) error {
	if !slices.ContainsFunc(schema.Targets, func(t encode.Target) bool { return t.Bounds != nil }) {
		return nil
	}
	source, err := source.BindSchema(schema, false)
	if err != nil {
		return err
	}
	type violations struct{ Weights []float64 } // by target
	total, err := source.ReduceBatches(ctx, func(batches dataset.Batches) *violations {
		sum := &violations{make([]float64, len(schema.Targets))}
		for batch := range batches {
			for j, target := range schema.Targets {
				for i, value := range batch.Targets[j] {
					if bounds := target.Bounds; bounds != nil && (value < bounds.Low || value > bounds.High) {
						sum.Weights[j] += batch.Weights[i]
					}
				}
			}
		}
		return sum
	}, func(sum, other *violations) { kernel.Axpy(sum.Weights, 1, other.Weights) })
	if err != nil {
		return err
	}
	for j, weight := range total.Weights {
		if weight > 0 {
			schema.RemoveBounds(j)
		}
	}
	return nil
}
