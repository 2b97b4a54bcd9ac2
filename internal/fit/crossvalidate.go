package fit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/usage"
)

// CrossValidation holds the folds that finished: at least one.
type CrossValidation struct {
	Schema        *encode.Schema // of all rows; it names the targets and classes
	Folds         []*Fold
	Pooled        Scores
	Notes         []string
	IsInterrupted bool
}

// Fold is one fit of a cross-validation. Its HeldOut errors cover the test rows. Fields are exported for gob.
type Fold struct {
	Outcome
	Scores
	Seconds float64
}

// CrossValidate scores each of foldCount folds with a model that was fitted without it.
func CrossValidate(ctx context.Context, spec dataset.Spec, foldCount int, options Options) (*CrossValidation, error) {
	var v *crossValidator
	d, err := prepareForJobs(ctx, spec, options, func(ctx context.Context, d *preparedDataset) (err error) {
		v, err = newCrossValidator(ctx, d, foldCount)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer d.close()
	folds, err := d.distributeJobs(ctx, foldCount, 1, func(ctx context.Context, j job) (*Fold, error) {
		fold, err := v.runFold(ctx, j)
		if err != nil {
			return nil, fmt.Errorf("fold %d of %d: %w", j.index+1, foldCount, err)
		}
		return fold, nil
	})
	if err != nil {
		return nil, err
	}
	if folds = slices.DeleteFunc(folds, func(fold *Fold) bool { return fold == nil }); len(folds) == 0 {
		return nil, getCancellationError(ctx)
	}
	result := &CrossValidation{Schema: v.schema, Folds: folds, Notes: d.notes}
	for _, fold := range folds {
		result.Pooled.Merge(&fold.Scores)
	}
	if result.Pooled.Linear.RowCount < result.Pooled.HeldOut.RowCount { // the time limit left a fold without a baseline
		result.Pooled.Linear = score.ErrorAccumulator{}
	}
	if result.Pooled.IsSampled {
		result.Notes = append(result.Notes, sampledErrorsNote)
	} else if len(folds) == foldCount && !d.source.Ordered { // every row in use was tested
		result.Notes = d.listNotes(cmp.Or(v.originalRowCount, result.Pooled.HeldOut.RowCount))
	}
	isInterrupted, notes := d.explainMissingJobs(ctx, len(folds), foldCount, "folds")
	result.IsInterrupted, result.Notes = isInterrupted, append(result.Notes, notes...)
	return result, nil
}

// crossValidator is a dataset whose rows are assigned to blocks: the folds and,
// for ordered rows, the one or two blocks before the first fold.
type crossValidator struct {
	*preparedDataset
	foldCount, blockCount int
	schema                *encode.Schema // of all rows, so no fold trains with it
	blocks                *dataset.Source
	originalRowCount      int // see trainingSet
}

func newCrossValidator(ctx context.Context, d *preparedDataset, foldCount int) (*crossValidator, error) {
	ordered, err := d.source.OrderGroupsByTime(ctx)
	if err != nil {
		return nil, err
	}
	d.source = ordered
	v := &crossValidator{preparedDataset: d, foldCount: foldCount, blockCount: foldCount}
	switch isPlain := d.options.Training.Plain; {
	case d.source.Ordered && isPlain:
		v.blockCount += 2
	case d.source.Ordered:
		v.blockCount++
	case isPlain && foldCount < 3:
		return nil, usage.Errorf("a plain cross-validation needs at least 3 folds (training, validation and test), got %d", foldCount)
	}
	data, err := (&trainingSet{preparedDataset: d}).buildSchemas(ctx, d.source)
	if err != nil {
		return nil, err
	}
	v.schema = data.GetSchema(encode.Linear)
	source, err := d.source.BindSchema(v.schema, false)
	if err != nil {
		return nil, err
	}
	return v, v.assignBlocks(ctx, source)
}

func (v *crossValidator) assignBlocks(ctx context.Context, source *dataset.Source) error {
	// A different seed makes the blocks independent of the partitions within each fold.
	blocks, partitioning, notes, err := v.partitionRows(ctx, source, v.blockCount, split.MixHash(v.options.Training.Seed, 1))
	if err != nil {
		return err
	}
	distinctRows, err := listDistinctRows(ctx, blocks, partitioning)
	if err != nil {
		return err
	}
	if distinctRows != nil && len(v.knowledge.Slopes) == 0 && distinctRows.HasChanceDuplicates() {
		v.originalRowCount, v.notes = distinctRows.UsedRowCount, append(v.notes, chanceDuplicatesNote)
		if source, err = distinctRows.ExpandObservations(); err != nil {
			return err
		}
		return v.assignBlocks(ctx, source)
	}
	if unitCount := sumCounts(partitioning.UnitCounts); unitCount < v.blockCount {
		unitName := "distinct rows"
		if blocks.Grouped || notes != nil {
			unitName = "groups"
		}
		return v.source.Table.Errorf(-1, -1, "%d folds need at least %d %s, but there are %d; use fewer folds", v.foldCount, v.blockCount, unitName, unitCount)
	}
	v.blocks, v.notes = blocks, append(v.notes, notes...)
	return nil
}

// The partitions of a fold's rows. Unless the fit is plain, the training rows are partitioned again.
const (
	trainingPartition   = 0
	validationPartition = split.PartitionCount - 1
)

// selectFoldRows returns a fold's training rows, those plus the validation rows of a plain fit, and the test rows.
func (v *crossValidator) selectFoldRows(j job) (training, withValidation, test *dataset.Source) {
	testBlock, validationBlock := j.index, (j.index+1)%v.blockCount
	trainingMap := make([]int, v.blockCount)
	if v.source.Ordered {
		testBlock += v.blockCount - v.foldCount
		validationBlock = testBlock - 1
		for block := testBlock; block < v.blockCount; block++ {
			trainingMap[block] = dataset.NoPartition
		}
	}
	trainingMap[testBlock] = dataset.NoPartition
	validationMap, testMap := slices.Clone(trainingMap), slices.Repeat([]int{dataset.NoPartition}, v.blockCount)
	if testMap[testBlock] = trainingPartition; v.options.Training.Plain {
		trainingMap[validationBlock], validationMap[validationBlock] = dataset.NoPartition, validationPartition
	}
	blocks := v.blocks.WithPool(j.pool)
	return blocks.MapFolds(trainingMap), blocks.MapFolds(validationMap), blocks.MapFolds(testMap)
}

// runFold trains and scores one fold. It returns nil if training is interrupted.
func (v *crossValidator) runFold(ctx context.Context, j job) (*Fold, error) {
	start := time.Now()
	trainingRows, withValidationRows, testRows := v.selectFoldRows(j)
	var set *trainingSet
	err := RunPreparation(ctx, v.deadline.getRemainingTime(), preparationStage, func(ctx context.Context) (err error) {
		set, err = v.buildTrainingSet(ctx, trainingRows, j.memory)
		return err
	})
	if err != nil {
		return nil, err
	}
	j.deadline = j.deadline.reserveScoringTime(start)
	var trained *trainedModel
	if config, withValidation := set.buildConfig(j), *set; config.Plain {
		if withValidation.data.Source, err = withValidationRows.BindSchema(set.getSchema(), true); err != nil {
			return nil, err
		}
		config.Validation = 1 << validationPartition
		trained, err = withValidation.trainModel(ctx, config)
	} else if trained, err = set.trainBestModel(ctx, jobTrainer{job: j}); err == nil {
		set = trained.trainingSet
	}
	if err == nil {
		trained.addStateSpace(ctx)
	}
	if err != nil || trained.isInterrupted() {
		return nil, err
	}
	deadline := v.deadline.extendTo(minScoringTime)
	if v.isClassification {
		if err := trained.calibrateModel(ctx, deadline.takeShare(3)); err != nil {
			return nil, err
		}
	}
	fold := &Fold{Outcome: trained.buildOutcome(), Seconds: time.Since(start).Seconds()}

	baseline, err := set.fitLinearModel(ctx, 0, deadline.extendTo(minScoringTime))
	if err != nil {
		return nil, err
	}
	var baselines []score.ScoredModel
	if baseline != nil {
		baselines = score.SelectAllRows(baseline, false)
	}
	trainingRows = set.data.Source.WithDeadline(deadline.extendTo(minScoringTime).takeShare(2).Time)
	trainingErrors, err := score.ComputeErrors(ctx, trainingRows, []score.ScoredModel{{Model: trained.model, Partitions: split.AllPartitions, SkipsRankings: true}})
	if err != nil {
		return nil, err
	}
	if testRows, err = testRows.WithDeadline(deadline.extendTo(minScoringTime).Time).BindSchema(set.getSchema(), false); err != nil {
		return nil, err
	}
	scored := score.SelectAllRows(trained.model, true)
	testErrors, err := score.ComputeErrors(ctx, testRows, scored, baselines)
	if err != nil {
		return nil, err
	}
	fold.Train, fold.HeldOut, fold.Linear = trainingErrors[0], testErrors[0], testErrors[1]
	if fold.Forecasts, err = score.ComputeForecastErrors(ctx, testRows, scored, v.options.Horizon); err != nil {
		return nil, err
	}
	fold.IsSampled, err = testRows.HasSkippedRows()
	return fold, err
}
