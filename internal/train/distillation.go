package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/molf-nn/molf/internal/embedding"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/transform"
)

// Teacher is a model that a network imitates. It must be comparable.
type Teacher interface {
	// PredictTargets returns encoded targets or class probabilities for inputs under encode.AsinhAugmented,
	// from a model that has not trained on the validation partitions. It returns no rows if it has none.
	PredictTargets(validation split.PartitionMask, inputs linalg.Dense) (linalg.Dense, error)
}

const (
	// A student trains on up to maxCopyCount versions of each row, within about maxDistilledRows rows.
	maxCopyCount     = 6
	maxDistilledRows = 24000
	// A new row lies between a row and the nearest of neighbourCandidateCount random others.
	neighbourCandidateCount = 24
)

// LoadDistilledFold returns a copy of a fold whose training rows, and new rows between them, have a teacher's
// predictions as targets. Its validation rows are the real ones. If the teacher has no model of the fold, it returns base.
func (s *Session) LoadDistilledFold(base *Fold, teacher Teacher) (*Fold, error) {
	selected := base.training.selection
	key := foldKey{encoding: selected.Encoding, Subset: selected.Subset, teacher: teacher}
	if key.isEmbedded = base.embeddedTraining != nil; key.isEmbedded {
		key.encoding = encode.Piecewise
	}
	if fold := s.folds[key]; fold != nil {
		return fold, nil
	}
	_, sample, err := s.loadBoundedSample(selected.Subset, s.GetEmbeddedRowLimit())
	if err != nil {
		return nil, err
	}
	copyCount := min(max(min(maxDistilledRows, s.GetEmbeddedRowLimit())/len(sample.Weights), 1), maxCopyCount)
	distilled := s.interpolateRows(sample, copyCount)
	if distilled.Targets, err = teacher.PredictTargets(base.ValidationPartitions, distilled.Inputs); err != nil || distilled.Targets.Rows == 0 {
		return base, err
	}
	fold := *base
	fold.teacher, fold.original, selected.IsDistilled = teacher, base, true
	if key.isEmbedded {
		fold.training = &rowSet{Rows: base.training.Rows, selection: selected}
		fold.embeddedTraining = embedding.NewLayout(s.Schemas[encode.Piecewise]).NewRows(distilled.Inputs, distilled.Targets, distilled.Weights)
	} else {
		s.distilledBatch = s.buildDistilledBatch(distilled, selected.Encoding)
		fold.training, err = s.loadRows(selected, base.whitening)
		if s.distilledBatch = nil; err != nil {
			return nil, err
		}
	}
	s.folds[key] = &fold
	return &fold, nil
}

// interpolateRows returns copyCount versions of a sample's inputs and weights: the rows themselves, and rows whose
// continuous features are moved towards a neighbour's. A common step keeps linear relations between the features.
func (s *Session) interpolateRows(sample *Sample, copyCount int) *Sample {
	x, n, random := sample.Inputs, len(sample.Weights), rand.New(rand.NewPCG(s.Seed, 0))
	rows := linalg.New[float64](n, x.Rows)
	for k := range x.Rows {
		for i, v := range x.GetRow(k) {
			rows.SetElement(i, k, v)
		}
	}
	neighbours, steps := make([]int, n*copyCount), make([]float64, n*copyCount)
	for i := n; i < len(neighbours); i++ {
		minDistance := math.Inf(1)
		for range neighbourCandidateCount {
			candidate, distance := random.IntN(n), 0.0
			for k, v := range rows.GetRow(candidate) {
				difference := v - rows.GetElement(i%n, k)
				distance += difference * difference
			}
			if distance < minDistance && candidate != i%n {
				neighbours[i], minDistance = candidate, distance
			}
		}
		steps[i] = 0.6 * random.Float64()
	}
	result, schema := &Sample{Inputs: linalg.New[float64](x.Rows, len(steps)), Weights: slices.Repeat(sample.Weights, copyCount)}, s.Schemas[encode.AsinhAugmented]
	for k, f := range schema.Features {
		_, isMissingIndicator := f.Transform.(transform.MissingIndicator)
		kind, values, dst := schema.Inputs[f.Input].Kind, x.GetRow(k), result.Inputs.GetRow(k)
		for i := range dst {
			if dst[i] = values[i%n]; !isMissingIndicator && (kind == encode.Number || kind == encode.Time) {
				dst[i] += steps[i] * (values[neighbours[i]] - dst[i])
			}
		}
	}
	return result
}

// buildDistilledBatch converts a sample under encode.AsinhAugmented to rows of an encoding that it contains.
func (s *Session) buildDistilledBatch(sample *Sample, e encode.Encoding) *evaluator.Batch {
	indices, _ := s.Schemas.FindFeatures(e, encode.AsinhAugmented)
	batch := &evaluator.Batch{Weights: sample.Weights, ReadColumn: func(dst []float64, column, firstRow int) {
		if column < len(indices) {
			copy(dst, sample.Inputs.GetRow(indices[column])[firstRow:])
		} else {
			copy(dst, sample.Targets.GetRow(column - len(indices))[firstRow:])
		}
	}}
	for i := range sample.Weights {
		batch.Keys = append(batch.Keys, split.MixHash(s.Seed, uint64(i)))
	}
	return batch
}
