package dataset

import (
	"context"
	"math"

	"github.com/molf-nn/molf/internal/split"
)

// Fingerprint holds sums of hashes over the rows in use, which do not depend on their order or sharding.
type Fingerprint struct {
	RowCount            int
	ColumnHashes        []uint64 // of ListCanonicalInputNames, and then the targets
	WeightHash, RowHash uint64
}

// ListCanonicalInputNames returns the names of a bound source's inputs, in canonical order.
func (s *Source) ListCanonicalInputNames() (names []string) {
	for _, i := range s.inputOrder {
		names = append(names, s.schema.Inputs[i].Name)
	}
	return names
}

// ComputeFingerprint hashes a bound source's columns, and its rows with their weights and partitions.
func (s *Source) ComputeFingerprint(ctx context.Context) (*Fingerprint, error) {
	return s.ReduceBatches(ctx, func(batches Batches) *Fingerprint {
		sums := &Fingerprint{ColumnHashes: make([]uint64, len(s.schema.Inputs)+len(s.schema.Targets))}
		for b := range batches {
			columns := b.getCanonicalColumns()
			for i, weight := range b.Weights {
				if weight == 0 {
					continue
				}
				var rowHash uint64
				for j, column := range columns {
					v := column[i]
					if math.IsNaN(v) {
						v = math.NaN()
					}
					hash := split.MixHash(0, math.Float64bits(v+0))
					sums.ColumnHashes[j] += hash
					rowHash = split.MixHash(rowHash, hash)
				}
				sums.RowCount++
				sums.WeightHash += split.MixHash(0, math.Float64bits(weight))
				sums.RowHash += split.MixHash(split.MixHash(rowHash, math.Float64bits(weight)), uint64(b.Partitions[i]))
			}
		}
		return sums
	}, func(sums, later *Fingerprint) {
		sums.RowCount, sums.WeightHash, sums.RowHash = sums.RowCount+later.RowCount, sums.WeightHash+later.WeightHash, sums.RowHash+later.RowHash
		for j, hash := range later.ColumnHashes {
			sums.ColumnHashes[j] += hash
		}
	})
}
