package dataset

import (
	"cmp"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/split"
)

// Data is the train.Data of a source that is bound for training.
type Data struct {
	Source  *Source
	Schemas encode.Schemas
	// ExcludedPartitions are omitted. A SubsampleFactor of n keeps 1 in n distinct rows.
	ExcludedPartitions split.PartitionMask
	SubsampleFactor    uint64
	// CrossFitting, if not nil, replaces the schemas' effect features.
	CrossFitting *CrossFitting
}

// GetSchema returns the schema of an encoding, which defaults to the linear one.
func (d Data) GetSchema(e encode.Encoding) *encode.Schema {
	if e == encode.Unscaled {
		return d.GetSchema(encode.Clipped).RemoveScalings()
	}
	return cmp.Or(d.Schemas[e], d.Schemas[encode.Linear])
}

// GetDimensions returns the number of inputs and outputs under an encoding.
func (d Data) GetDimensions(e encode.Encoding) (inputs, outputs int) {
	return len(d.GetSchema(e).Features), d.GetSchema(e).CountOutputs()
}

// CountRows returns the number of rows that this rank holds, in use or not.
func (d Data) CountRows() int { return d.Source.Table.Rows() }

// DecodeOutputs converts an output's values in place to the target's own units, standardised as under the linear encoding.
func (d Data) DecodeOutputs(e encode.Encoding, output int, values []float64) {
	target, reference := &d.GetSchema(e).Targets[output], &d.GetSchema(encode.Linear).Targets[output]
	for i, v := range values {
		values[i] = (target.DecodeOutput(v) - reference.Centre) / cmp.Or(reference.Scale, 1)
	}
}

// VisitBatches calls add with the selected rows, a batch at a time.
func (d Data) VisitBatches(encoding encode.Encoding, selected split.Subset, add func(evaluator.Batch)) error {
	schema, source, subsampleFactor := d.GetSchema(encoding), d.Source, max(d.SubsampleFactor, selected.SubsampleFactor)
	inMemory := source.Table.Spilled() == 0 && (source.lagValues == nil || source.lagValues.GetSpilledBytes() == 0)
	var keys []uint64
	var weights []float64
	return source.visitKeyedBatches(func(b *Batch) {
		rows, allKeys := b.listUsedRows(uint16(selected.Partitions&^d.ExcludedPartitions)), b.ComputeKeys()
		if subsampleFactor > 1 {
			rows = slices.DeleteFunc(rows, func(i int32) bool { return allKeys[i]%subsampleFactor != 0 })
		}
		inputs, targets := b.Inputs, b.Targets
		var partitions []uint16
		if d.CrossFitting != nil {
			partitions = slices.Clone(b.Partitions) // a persistent batch outlives b
		}
		// A persistent batch retains all its rows, so require at least 1/16 of them to be selected.
		batch := evaluator.Batch{Keys: allKeys, Weights: b.Weights, IsPersistent: inMemory && 16*len(rows) >= len(allKeys)}
		if len(rows) == len(allKeys) {
			rows = nil
		} else {
			keys, weights, rows = resizeSlice(keys, len(rows)), resizeSlice(weights, len(rows)), slices.Clone(rows)
			batch.Keys, batch.Weights = gatherRows(keys, allKeys, rows), gatherRows(weights, b.Weights, rows)
		}
		batch.ReadColumn = func(dst []float64, c, firstRow int) {
			getRawValues := func(column []float64) []float64 {
				if rows == nil {
					return column[firstRow : firstRow+len(dst)]
				}
				return gatherRows(dst, column, rows[firstRow:firstRow+len(dst)])
			}
			if output := c - len(schema.Features); output < 0 && d.CrossFitting != nil && schema.Features[c].IsEffect() {
				d.CrossFitting.computeFeatureValues(dst, getRawValues(inputs[schema.Features[c].Input]), schema, c, func(i int) uint16 {
					if rows == nil {
						return partitions[firstRow+i]
					}
					return partitions[rows[firstRow+i]]
				})
			} else if output < 0 {
				schema.Features[c].ComputeValues(dst, getRawValues(inputs[schema.Features[c].Input]))
			} else {
				j := min(output, len(targets)-1) // all classes come from one target
				schema.Targets[j].EncodeValues(dst, getRawValues(targets[j]), output)
			}
		}
		add(batch)
	})
}
