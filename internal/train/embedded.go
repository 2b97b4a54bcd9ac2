package train

import (
	"cmp"
	"fmt"

	"github.com/molf-nn/molf/internal/embedding"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/split"
)

const (
	// maxEmbeddedCells bounds the rows that a network with embeddings trains on, which rank 0 holds in memory.
	maxEmbeddedCells = 1 << 22
	// sampleCellBytes is the peak memory for one cell while a Sample is collected.
	sampleCellBytes = 24
)

// GetEmbeddedRowLimit returns the most rows that a network with embeddings trains on.
func (s *Session) GetEmbeddedRowLimit() int {
	inputCount, outputCount := s.Data.GetDimensions(encode.AsinhAugmented)
	return int(min(maxEmbeddedCells, s.Memory/sampleCellBytes)) / (2 + inputCount + outputCount)
}

// LoadEmbeddedFold is LoadFold for the Embedded spec. Its training rows are a sample of at most about
// GetEmbeddedRowLimit, and no ramp feature is stored. With no validation partitions it has no Sample.
func (s *Session) LoadEmbeddedFold(validation split.Subset) (*Fold, error) {
	key := foldKey{encoding: encode.Piecewise, Subset: validation, isEmbedded: true}
	if fold := s.folds[key]; fold != nil {
		return fold, nil
	}
	layout := embedding.NewLayout(s.Schemas[encode.Piecewise])
	rows, sample, err := s.loadBoundedSample(split.Subset{Partitions: split.AllPartitions &^ validation.Partitions, SubsampleFactor: validation.SubsampleFactor}, s.GetEmbeddedRowLimit())
	if err != nil {
		return nil, err
	}
	fold := &Fold{ValidationPartitions: validation.Partitions, training: rows, embeddedTraining: layout.NewRows(sample.Inputs, sample.Targets, sample.Weights)}
	if validation.Partitions != 0 {
		if _, sample, err = s.loadBoundedSample(validation, s.getValidationRowLimit()); err != nil {
			return nil, err
		}
		sample.Layout = layout
		fold.Sample, fold.embeddedValidation = sample, layout.NewRows(sample.Inputs, sample.Targets, sample.Weights)
	}
	s.folds[key] = fold
	return fold, nil
}

// loadBoundedSample returns a sample under encode.AsinhAugmented of at most about rowLimit rows, and its empty row set.
func (s *Session) loadBoundedSample(subset split.Subset, rowLimit int) (*rowSet, *Sample, error) {
	rows, err := s.loadRows(selection{Encoding: encode.AsinhAugmented, Subset: subset, SampleFactor: s.getSampleFactor(subset, rowLimit), IsSampleOnly: true}, nil)
	if err != nil {
		return nil, nil, err
	}
	sample := rows.sample
	if s.releaseRows(rows); len(sample.Weights) == 0 {
		return nil, nil, errNoRows
	}
	return rows, sample, nil
}

// Embedded trains a ReLU network with input embeddings on a fold from LoadEmbeddedFold.
type Embedded struct {
	embedding.Recipe
	// IterationCount, if not 0, ends the run before the schedule's embedding.IterationCount iterations.
	IterationCount int
}

// TrainNetwork implements Spec.
func (e Embedded) TrainNetwork(s *Session, task Task, threads *parallel.Pool) (*Run, error) {
	const maxStallIterations = 6
	fold := task.Fold
	trainer := embedding.NewTrainer(fold.embeddedTraining, e.Recipe, s.IsClassification, split.MixHash(s.Seed, uint64(task.Index)))
	j := job{
		name:   fmt.Sprintf("%s relu units with embeddings for %d updates", network.FormatLayers(e.Hidden), e.UpdateCount),
		method: trainer, start: trainer.BuildNet(), training: fold.training, maxIterations: cmp.Or(e.IterationCount, embedding.IterationCount),
	}
	if rows := fold.embeddedValidation; rows != nil && CanStopEarly(2*rows.CountRows(), s.IsClassification) {
		j.computeValidationErrors, j.maxStallIterations = func() []float64 { return trainer.ComputeErrors(rows) }, maxStallIterations
	}
	return s.runJob(j, threads)
}
