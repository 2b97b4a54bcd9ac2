package fit

import (
	"context"
	"fmt"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/split"
)

// detectsLeakage reports whether the validation scheme adapts to the data. A plain fit follows the papers' protocol.
func (d *preparedDataset) detectsLeakage() bool {
	return !d.options.Training.Plain && d.preparationVersion > 1
}

// preventOrderLeakage excludes row indices from roles, and returns its source, which is ordered by time
// if a target is a random walk. Rows that the caller declared as ordered are validated in order already.
func (d *preparedDataset) preventOrderLeakage(ctx context.Context, roles *dataset.ColumnRoles, source *dataset.Source) (*dataset.Source, error) {
	if !d.detectsLeakage() || roles.Ordered {
		return source, nil
	}
	// A row index runs through the whole table, whatever the groups.
	ungrouped := *source
	ungrouped.Group = nil
	trends, err := ungrouped.ComputeTrends(ctx)
	if err == nil && d.options.Init == nil {
		err = roles.ExcludeRowIndices(ctx, source, trends)
	}
	if source = dataset.New(roles.Layout, source.Comm, source.Pool); err != nil || source.Grouped {
		return source, err
	}
	dependence, err := source.FindTimeDependence(ctx, trends)
	switch {
	case dependence == nil:
	case dependence.IsRandomWalk:
		source, d.isRandomWalk = source.OrderByTime(dependence), true
		d.notes = append(d.notes, fmt.Sprintf("a target is a random walk in %q, so the validation rows are the latest ones, as with --ordered; "+
			"lags of the target would predict it better", dependence.Input.Name))
	default:
		d.notes = append(d.notes, fmt.Sprintf("a target changes gradually with %q, so the held-out errors apply between its training values; "+
			"--ordered measures the errors on later rows", dependence.Input.Name))
	}
	return source, err
}

// partitionRows assigns the rows of a bound source to partitions, with each cluster of near-duplicates in one.
func (d *preparedDataset) partitionRows(ctx context.Context, source *dataset.Source, partitionCount int, seed uint64) (
	_ *dataset.Source, _ *split.Partitioning, notes []string, _ error,
) {
	source, partitioning, err := source.AssignPartitions(ctx, partitionCount, seed)
	if err != nil || !d.detectsLeakage() {
		return source, partitioning, nil, err
	}
	grouped, clusterCount, err := source.GroupNearDuplicates(ctx, sumCounts(partitioning.RowCounts))
	if grouped == nil {
		return source, partitioning, nil, err
	}
	source, partitioning, err = grouped.AssignPartitions(ctx, partitionCount, seed)
	note := fmt.Sprintf("the rows form %d clusters of near-duplicates, so each cluster is held out as a whole", clusterCount)
	return source, partitioning, []string{note}, err
}
