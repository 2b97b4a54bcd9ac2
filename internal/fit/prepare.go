package fit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/usage"
)

// preparedDataset has its column roles, lags and validation scheme resolved, for one fit
// or several. It holds no fitted parameter, so all folds can share it.
type preparedDataset struct {
	options            Options
	source             *dataset.Source
	isRandomWalk       bool // see preventOrderLeakage
	hasAutomaticLags   bool
	isClassification   bool
	preparationVersion int
	startTime          time.Time
	deadline           deadline
	reservedBytes      int64 // see planMemory
	excludedColumns    []encode.Note
	knowledge          dataset.Knowledge
	notes              []string
}

// prepareDataset resolves the column roles and computes the lags. The result must be closed.
func prepareDataset(ctx context.Context, spec dataset.Spec, options Options) (_ *preparedDataset, err error) {
	d := &preparedDataset{hasAutomaticLags: spec.AutoLags, options: options, startTime: time.Now(), deadline: newDeadline(options.Training.Time)}
	roles, isClassification, err := resolveRoles(spec, options)
	if err != nil {
		return nil, err
	}
	if err := validateKnowledge(spec, roles, options, isClassification); err != nil {
		return nil, err
	}
	comm, err := dataset.GetTableCommunicator(spec.Table, options.Cluster)
	if err != nil {
		return nil, err
	}
	if _, totalRowCount, _ := spec.Table.Share(); totalRowCount == 0 {
		return nil, spec.Table.Errorf(-1, -1, "there are no rows")
	}
	if spec.AutoLags && options.Init == nil { // an initial model's own lags apply
		if spec, err = chooseLags(ctx, spec, roles, dataset.New(roles.Layout, comm, nil)); err != nil {
			return nil, err
		}
		if roles, _, err = resolveRoles(spec, options); err != nil {
			return nil, err
		}
	}
	if err := score.ValidateHorizon(options.Horizon, roles.GetMaxLag() > 0, isClassification); err != nil {
		return nil, err
	}
	threadCount, reservedBytes, err := planMemory(&roles.Layout, options)
	if err != nil {
		return nil, err
	}
	d.isClassification, d.reservedBytes = isClassification, reservedBytes
	// Starting a thread can take as long as a pass over the table, so all passes share one pool.
	pool := parallel.NewPool(threadCount)
	defer func() {
		if err != nil {
			pool.Close()
		}
	}()
	if d.preparationVersion, err = readPreparationVersion(options, comm); err != nil {
		return nil, err
	}
	roles.UsesTableOrder = d.preparationVersion == 1
	if options.Init == nil && roles.GetMaxLag() > 0 && d.preparationVersion > 1 {
		if err := roles.InferTimeIndex(ctx, dataset.New(roles.Layout, comm, pool)); err != nil {
			return nil, err
		}
	}
	if options.Init == nil {
		if err := roles.ExcludeIncreasingInputs(ctx, dataset.New(roles.Layout, comm, pool), spec.Lags); err != nil {
			return nil, err
		}
	}
	source, err := d.preventOrderLeakage(ctx, roles, dataset.New(roles.Layout, comm, pool))
	if err != nil {
		return nil, err
	}
	d.excludedColumns, d.knowledge = roles.ExcludedColumns, roles.Knowledge
	if group := roles.Group; group != nil && spec.Table.Columns()[group.Index].Gaps > 0 {
		d.notes = append(d.notes, fmt.Sprintf("the rows with a missing value in %q form one group", group.Name))
	}
	d.source, err = source.AddLagColumns(ctx, GetTableMemory(options.Training.Memory))
	return d, err
}

func (d *preparedDataset) close() {
	d.source.Pool.Close()
	d.source.Close()
}

// prepareWithinTimeLimit calls prepareDataset and then next, and cancels them at the time limit. The result must be closed.
func prepareWithinTimeLimit(ctx context.Context, spec dataset.Spec, options Options, next func(context.Context, *preparedDataset) error) (d *preparedDataset, err error) {
	err = RunPreparation(ctx, options.Training.Time, preparationStage, func(ctx context.Context) error {
		if d, err = prepareDataset(ctx, spec, options); err != nil {
			return err
		}
		if err = next(ctx, d); err != nil {
			d.close()
		}
		return err
	})
	return d, err
}

// resolveRoles assigns the column roles and determines the task.
func resolveRoles(spec dataset.Spec, options Options) (_ *dataset.ColumnRoles, isClassification bool, err error) {
	task := options.Task
	if options.Init != nil {
		isClassification = options.Init.IsClassifier()
		if task == Regress && isClassification || task == Classify && !isClassification {
			return nil, false, usage.Errorf("Task must match the initial model, which was not trained to %s", task)
		}
		roles, err := spec.ResolveForWarmStart(options.Init)
		return roles, isClassification, err
	}
	roles, err := spec.ResolveForNewModel()
	if err != nil || roles.Targets[0].Index == dataset.ZeroColumn {
		return roles, false, err
	}
	hasTextTarget := slices.ContainsFunc(roles.Targets, func(t dataset.Column) bool { return t.Kind == encode.Category })
	isSingleBoolean := len(roles.Targets) == 1 && roles.Targets[0].Kind == encode.Boolean
	return roles, task == Classify || task != Regress && (hasTextTarget || isSingleBoolean), nil
}

// buildSchemas estimates the encodings from the rows of source, and returns unbound data.
func (s *trainingSet) buildSchemas(ctx context.Context, source *dataset.Source) (data dataset.Data, err error) {
	if s.options.Init != nil {
		schema, err := s.buildWarmStartSchema(ctx, source)
		return dataset.Data{Schemas: encode.RepeatSchema(schema)}, err
	}
	if data.Schemas, err = source.BuildSchemas(ctx, s.isClassification, s.options.Training.Plain); err != nil {
		return data, err
	}
	for _, schema := range data.Schemas {
		if schema != nil {
			schema.Notes = slices.Concat(schema.Notes, s.excludedColumns)
			s.markMonotoneInputs(schema)
		}
	}
	return data, nil
}

// InspectColumns returns the schema that a fit would use, without training.
func InspectColumns(ctx context.Context, spec dataset.Spec, options Options) (*encode.Schema, error) {
	spec.IsTargetOptional = true
	d, err := prepareDataset(ctx, spec, options)
	if err != nil {
		return nil, err
	}
	defer d.close()
	set := &trainingSet{preparedDataset: d, rows: d.source, outliers: new(outlierList)}
	if err := set.bindRows(ctx, d.excludesOutliers()); err != nil {
		return nil, err
	}
	schema := *set.data.GetSchema(encode.Clipped)
	schema.Notes = slices.Clone(schema.Notes)
	for j, target := range schema.Targets {
		i := slices.IndexFunc(schema.Notes, func(note encode.Note) bool { return note.Role == encode.RoleTarget && note.Column == target.Name })
		if text := set.outliers.describeTarget(j); text != "" && i >= 0 {
			schema.Notes[i].Text, schema.Notes[i].Notable = schema.Notes[i].Text+"; outliers are excluded from training: "+text, true
		}
	}
	return &schema, nil
}

// listDistinctRows returns the distinct rows of a partitioned source, or nil if there are too many.
func listDistinctRows(ctx context.Context, source *dataset.Source, partitioning *split.Partitioning) (*dataset.DistinctRows, error) {
	if source.KeepDuplicates || sumCounts(partitioning.RowCounts) > dataset.MaxDistinctRows {
		return nil, nil
	}
	return source.ListDistinctRows(ctx)
}

func sumCounts(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

// getTrainingMemory returns the memory budget less the table, its lags, the read buffers and the memory of its columns.
func (d *preparedDataset) getTrainingMemory() int64 {
	budget := d.options.Training.Memory
	return max(budget-budget/8-d.source.GetMemoryBytes()-d.reservedBytes, budget/4, 1)
}

// listNotes returns the dataset's notes, after one on the excluded rows if there are any.
func (d *preparedDataset) listNotes(usedRowCount int) []string {
	return append(d.source.DescribeExcludedRows(usedRowCount), d.notes...)
}
