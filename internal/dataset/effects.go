package dataset

import (
	"context"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/split"
)

// CrossFitting holds the effects of categories that were estimated without some partitions,
// so that no row's features depend on its own targets.
type CrossFitting struct {
	estimator   *encode.EffectEstimator
	isOrdered   bool
	byPartition [split.PartitionCount]encode.Effects
}

// EstimateEffects sets the effect features of d.Schemas from all rows, and d.CrossFitting. d.Source must be partitioned.
func (d *Data) EstimateEffects(ctx context.Context) error {
	schema := d.GetSchema(encode.Linear)
	if !schema.HasEffects() {
		return nil
	}
	sample, err := d.Source.ReduceLongRanges(ctx, func(batches Batches) *encode.Sample {
		sample := encode.NewEffectSample(schema)
		for b := range batches {
			for i, key := range b.ComputeKeys() {
				// Identical rows of different groups can lie in different partitions.
				if key = split.MixHash(key, uint64(b.Partitions[i])); key <= sample.Limit && b.Weights[i] > 0 {
					inputs, targets := b.CopyRow(i)
					sample.Add(encode.SampledRow{Key: key, Weight: b.Weights[i], Values: slices.Concat([]float64{float64(b.Partitions[i])}, inputs, targets)})
				}
			}
		}
		return sample
	}, (*encode.Sample).Merge)
	if err != nil {
		return err
	}
	sample.Compact()
	c := &CrossFitting{estimator: encode.NewEffectEstimator(schema, sample), isOrdered: d.Source.Ordered}
	d.Source.Pool.RunTasks(split.PartitionCount, func(_, partition int) { c.byPartition[partition] = c.estimateWithout(1 << partition) })
	effects := c.estimator.EstimateEffects(split.AllPartitions)
	for e, schema := range d.Schemas {
		d.Schemas[e] = effects.ApplyTo(schema)
	}
	d.CrossFitting = c
	return nil
}

// estimateWithout returns the effects without the given partitions and, if the rows are ordered, without later ones.
func (c *CrossFitting) estimateWithout(excluded split.PartitionMask) encode.Effects {
	if c.isOrdered {
		excluded |= -excluded
	}
	return c.estimator.EstimateEffects(split.AllPartitions &^ excluded)
}

// BuildFoldSchema returns schema with effects that do not depend on the validation partitions. c may be nil.
func (c *CrossFitting) BuildFoldSchema(schema *encode.Schema, validation split.PartitionMask) *encode.Schema {
	if c == nil {
		return schema
	}
	for partition, effects := range c.byPartition {
		if validation == 1<<partition {
			return effects.ApplyTo(schema)
		}
	}
	return c.estimateWithout(validation).ApplyTo(schema)
}

// computeFeatureValues sets dst to the effect feature k of raw values, whose partitions getPartition returns. dst may be raw.
func (c *CrossFitting) computeFeatureValues(dst, raw []float64, schema *encode.Schema, k int, getPartition func(i int) uint16) {
	index := 0
	for j := range k {
		if schema.Features[j].IsEffect() {
			index++
		}
	}
	for i, v := range raw {
		dst[i] = c.byPartition[getPartition(i)][index].ComputeValue(v)
	}
}
