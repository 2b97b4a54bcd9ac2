package train

import (
	"github.com/molf-nn/molf/internal/embedding"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
)

// Bounds on the validation Sample of a fold, of which the search keeps each network's outputs.
const (
	maxSampleRows        = 20000
	maxSampleInputCells  = 1 << 20
	maxSampleOutputCells = 1 << 18
	minSampleRows        = 200
)

// maxScreeningCells bounds the training Sample that inputs are selected on.
const maxScreeningCells = 1 << 21

// Fold is the rows under one encoding, split into a training set and a validation set.
type Fold struct {
	ValidationPartitions split.PartitionMask
	// Sample is of the validation set or, if there is none, of the training set. It is nil unless it was requested.
	Sample *Sample

	training, validation *rowSet // validation is nil if ValidationPartitions is 0
	whitening            *whitening
	allInputCount        int // under the encoding; the rows may hold fewer

	// These replace the rows of training and validation in a fold from LoadEmbeddedFold.
	embeddedTraining, embeddedValidation *embedding.Rows
	// These are set in a fold from LoadDistilledFold.
	teacher  Teacher
	original *Fold
}

type foldKey struct {
	encoding encode.Encoding
	split.Subset
	isScreened, isRefit, isEmbedded bool
	teacher                         Teacher
}

// SupportsEarlyStopping reports whether the validation set is large enough to select a run's best iteration.
func (f *Fold) SupportsEarlyStopping() bool {
	return f.validation != nil && CanStopEarly(f.validation.RowCount, f.validation.IsClassification)
}

// CanStopEarly is SupportsEarlyStopping for a validation set of the given size.
func CanStopEarly(validationRowCount int, isClassification bool) bool {
	if isClassification { // a label carries less information than a number
		return validationRowCount >= 100
	}
	return validationRowCount >= 40
}

// CountInputs returns the number of inputs of a network that trains on the fold.
func (f *Fold) CountInputs() int { return f.training.Inputs }

// Unwhiten returns the network that computes on all encoded inputs what net computes on the fold's rows.
func (f *Fold) Unwhiten(net *network.Net) *network.Net {
	if inputs := f.training.selection.Inputs; inputs != nil {
		return net.ExpandInputs(inputs, f.allInputCount)
	}
	return f.whitening.foldInto(net)
}

// getSampleFactor returns the selection.SampleFactor that keeps about rowLimit rows of a subset at most.
func (s *Session) getSampleFactor(subset split.Subset, rowLimit int) uint64 {
	rowCount := s.CountRows(subset.Partitions) / int(subset.SubsampleFactor)
	return subset.SubsampleFactor * uint64(1+rowCount/(max(rowLimit, minSampleRows)+1))
}

// getValidationRowLimit bounds a fold's Sample. It is the same for every encoding, so that their losses can be paired.
func (s *Session) getValidationRowLimit() int {
	inputCount, outputCount := s.Data.GetDimensions(encode.Linear)
	return min(maxSampleRows, maxSampleInputCells/max(inputCount, 1), maxSampleOutputCells/outputCount)
}

// LoadFold returns the fold that validates on the given subset and trains on the other partitions.
// Folds are cached until ReleaseFolds.
func (s *Session) LoadFold(e encode.Encoding, validation split.Subset) (*Fold, error) {
	key := foldKey{encoding: e, Subset: validation}
	if fold := s.folds[key]; fold != nil {
		return fold, nil
	}
	rowLimit := s.getValidationRowLimit()
	training := selection{Encoding: e, Partitions: split.AllPartitions &^ validation.Partitions, SubsampleFactor: validation.SubsampleFactor}
	if validation.Partitions == 0 {
		training.SampleFactor = s.getSampleFactor(training.Subset, rowLimit)
	}
	fold, err := s.loadTrainingSet(training)
	if err != nil {
		return nil, err
	}
	if fold.Sample = fold.training.sample; validation.Partitions != 0 {
		selected := selection{Encoding: e, Subset: validation, SampleFactor: s.getSampleFactor(validation, rowLimit)}
		if fold.validation, err = s.loadRows(selected, fold.whitening); err != nil {
			return nil, err
		}
		fold.Sample = fold.validation.sample
	}
	s.folds[key] = fold
	return fold, nil
}

// LoadScreenedFold is LoadFold with only the inputs that selectInputs picks from a sample of the
// fold's own training rows, so that its validation rows stay unseen. The Sample keeps all inputs.
func (s *Session) LoadScreenedFold(e encode.Encoding, validation split.Subset, selectInputs func(*Sample) []int) (*Fold, error) {
	key := foldKey{encoding: e, Subset: validation, isScreened: true}
	if fold := s.folds[key]; fold != nil {
		return fold, nil
	}
	full, err := s.LoadFold(e, validation)
	if err != nil {
		return nil, err
	}
	training := full.training.selection
	sampleFactor := s.getSampleFactor(training.Subset, int(min(maxScreeningCells, s.Memory/(4*sampleCellBytes)))/full.CountInputs())
	sampled, err := s.loadRows(selection{Encoding: e, Subset: training.Subset, SampleFactor: sampleFactor, IsSampleOnly: true}, nil)
	if err != nil {
		return nil, err
	}
	training.Inputs = selectInputs(sampled.sample)
	s.releaseRows(sampled)
	fold, err := s.loadTrainingSet(training)
	if err != nil {
		return nil, err
	}
	fold.Sample, s.folds[key] = full.Sample, fold
	fold.validation, err = s.loadRows(selection{Encoding: e, Subset: validation, Inputs: training.Inputs}, nil)
	return fold, err
}

// LoadRefitFold returns a fold with the encoding and inputs of another, and every row outside the excluded partitions.
func (s *Session) LoadRefitFold(other *Fold, excluded split.PartitionMask) (*Fold, error) {
	if other.teacher != nil {
		fold, err := s.LoadRefitFold(other.original, excluded)
		if err != nil {
			return nil, err
		}
		return s.LoadDistilledFold(fold, other.teacher)
	}
	if other.embeddedTraining != nil {
		return s.LoadEmbeddedFold(split.Subset{Partitions: excluded, SubsampleFactor: 1})
	}
	selected := other.training.selection
	selected.Subset = split.Subset{Partitions: split.AllPartitions &^ excluded, SubsampleFactor: 1}
	key := foldKey{encoding: selected.Encoding, Subset: selected.Subset, isRefit: true}
	if fold := s.folds[key]; fold != nil && selected.Inputs == nil {
		return fold, nil
	}
	fold, err := s.loadTrainingSet(selected)
	if err == nil && selected.Inputs == nil {
		s.folds[key] = fold
	}
	return fold, err
}

// loadTrainingSet whitens all unscreened folds of an encoding like its first, so that a network can move between them.
func (s *Session) loadTrainingSet(selected selection) (*Fold, error) {
	w, isKnown := s.whitenings[selected.Encoding]
	if selected.Inputs != nil {
		w, isKnown = nil, true
	}
	rows, err := s.loadRows(selected, w)
	switch {
	case err != nil:
		return nil, err
	case rows.RowCount == 0:
		return nil, errNoRows
	case !isKnown && s.Init == nil && s.Knowledge == nil:
		w, err = s.applyRegularizedWhitening(rows)
		s.whitenings[selected.Encoding] = w
	}
	fold := &Fold{ValidationPartitions: split.AllPartitions &^ selected.Partitions, training: rows, whitening: w}
	fold.allInputCount, _ = s.Data.GetDimensions(selected.Encoding)
	return fold, err
}

// ReleaseFolds frees the cached folds of every encoding that keep rejects.
func (s *Session) ReleaseFolds(keep func(encode.Encoding) bool) {
	for key, fold := range s.folds {
		if !keep(key.encoding) {
			if !key.isEmbedded {
				s.releaseRows(fold.training, fold.validation)
			}
			delete(s.folds, key)
		}
	}
}
