package fit

import (
	"cmp"
	"context"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

// trainingSet is the rows of one fit, encoded and assigned to partitions.
type trainingSet struct {
	*preparedDataset
	rows               *dataset.Source // unbound, and with the outliers
	outliers           *outlierList
	data               dataset.Data
	partitionRowCounts [split.PartitionCount]int
	isExhaustive       bool  // see train.Problem
	memory             int64 // the training budget in bytes
	originalRowCount   int   // the table's rows in use, if data holds expanded observations; otherwise 0
	partitionNotes     []string

	// For a warm start: see buildInitialEnsemble and encode.Extension.
	initialEnsemble            *network.Ensemble
	hasAllLevels, coversRanges bool
}

const (
	singleGroupNote      = "there is only one group, so the validation rows come from the same group as the training rows"
	lookupTableNote      = "the rows give one target value for every combination of input values, so they are fitted as a lookup table, with no validation set"
	chanceDuplicatesNote = "the columns have so few distinct values that rows repeat by chance, so identical rows count as separate observations in validation"
)

// buildTrainingSet excludes the outliers that the targets' values alone show, and encodes the other rows of source.
func (d *preparedDataset) buildTrainingSet(ctx context.Context, source *dataset.Source, memory int64) (*trainingSet, error) {
	set := &trainingSet{preparedDataset: d, rows: source, memory: memory, outliers: new(outlierList)}
	return set, set.encodeRows(ctx, d.excludesOutliers())
}

// encodeRows estimates the encodings and, if the fit needs a validation set, assigns the rows to partitions.
func (s *trainingSet) encodeRows(ctx context.Context, findsOutliers bool) error {
	err := s.bindRows(ctx, findsOutliers)
	if err == nil && s.options.Init != nil {
		s.initialEnsemble, err = s.buildInitialEnsemble(ctx)
	}
	if err != nil {
		return err
	}
	if training := s.options.Training; !training.Plain || training.Hidden == nil && s.options.Init == nil {
		if err := s.assignPartitions(ctx); err != nil || s.options.Init != nil { // a warm start keeps its effects
			return err
		}
		return s.data.EstimateEffects(ctx)
	}
	return nil
}

// bindRows estimates the encodings without the outliers, and binds the rows to them.
func (s *trainingSet) bindRows(ctx context.Context, findsOutliers bool) (err error) {
	source := s.rows.ExcludeOutliers(s.outliers.Cells)
	if s.data, err = s.buildSchemas(ctx, source); err != nil {
		return err
	}
	if s.data.Source, err = source.BindSchema(s.getSchema(), true); err != nil || !findsOutliers {
		return err
	}
	if s.outliers, err = s.findOutliers(ctx, nil, findOutlierRule); err != nil || s.outliers.Cells == nil {
		return err
	}
	return s.bindRows(ctx, false)
}

// getSchema returns one of the schemas, which all have the same raw inputs and targets.
func (s *trainingSet) getSchema() *encode.Schema { return s.data.GetSchema(encode.Linear) }

func (s *trainingSet) assignPartitions(ctx context.Context) error {
	training := s.options.Training
	source, partitioning, notes, err := s.partitionRows(ctx, s.data.Source, split.PartitionCount, training.Seed)
	if err != nil {
		return err
	}
	if source.Grouped && sumCounts(partitioning.UnitCounts) == 1 {
		s.partitionNotes = append(s.partitionNotes, singleGroupNote)
		ungrouped := *s.data.Source
		ungrouped.Grouped, s.data.Source = false, &ungrouped
		return s.assignPartitions(ctx)
	}
	s.data.Source, s.partitionNotes = source, append(s.partitionNotes, notes...)
	copy(s.partitionRowCounts[:], partitioning.RowCounts)
	distinctRows, err := listDistinctRows(ctx, source, partitioning)
	switch {
	case distinctRows == nil, len(s.knowledge.Slopes) > 0: // expanded observations have no slope columns
	case !training.Plain && training.Decay == nil && s.options.Init == nil && s.knowledge.IsEmpty() && distinctRows.IsExhaustive():
		s.isExhaustive, s.partitionNotes = true, append(s.partitionNotes, lookupTableNote)
	case distinctRows.HasChanceDuplicates():
		s.originalRowCount, s.partitionNotes = distinctRows.UsedRowCount, append(s.partitionNotes, chanceDuplicatesNote)
		if s.data.Source, err = distinctRows.ExpandObservations(); err == nil {
			return s.assignPartitions(ctx)
		}
	}
	return err
}

// listAllNotes returns the notes on the dataset and its partitions.
func (s *trainingSet) listAllNotes(scoredRowCount int) []string {
	return slices.Concat(s.listNotes(cmp.Or(s.originalRowCount, scoredRowCount)), s.outliers.listNotes(s.getSchema()), s.partitionNotes)
}

// buildConfig converts the options for one job to encoded units.
func (s *trainingSet) buildConfig(j job) train.Config {
	options, config := j.options, j.options.Training
	config.Time = j.deadline.getRemainingTime()
	_, maxVariance := s.computeTargetVariances()
	config.Goal /= maxVariance
	config.Init = s.initialEnsemble
	if options.Progress != nil {
		config.Progress = func(p train.Progress) {
			options.Progress(Progress{j.index, j.count, p.Stage, s.decodeIteration(p.Iteration)})
		}
	}
	return config
}

// computeTargetVariances returns the mean and the maximum of the squared target scales,
// which convert an encoded squared error to the targets' units.
func (s *trainingSet) computeTargetVariances() (meanVariance, maxVariance float64) {
	var count float64
	for _, target := range s.getSchema().Targets {
		if target.Scale != 0 {
			variance := score.ClampToFinite(target.Scale * target.Scale)
			count++
			meanVariance += (variance - meanVariance) / count
			maxVariance = max(maxVariance, variance)
		}
	}
	return meanVariance, cmp.Or(maxVariance, 1)
}

func (s *trainingSet) decodeIteration(encoded train.Iteration) Iteration {
	meanVariance, _ := s.computeTargetVariances()
	return Iteration{score.ClampToFinite(meanVariance * encoded.Error), encoded.Multiplies, encoded.Seconds, encoded.Groups}
}
