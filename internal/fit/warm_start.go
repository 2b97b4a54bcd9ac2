package fit

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
)

// buildWarmStartSchema returns the initial model's schema, extended to the rows of source. In a plain fit all targets share one scale.
func (s *trainingSet) buildWarmStartSchema(ctx context.Context, source *dataset.Source) (*encode.Schema, error) {
	schema := new(*s.options.Init.Schema)
	schema.Targets = slices.Clone(schema.Targets)
	if s.preparationVersion > 1 {
		stats, err := source.CollectStats(ctx, s.isClassification, false)
		if err != nil {
			return nil, err
		}
		extension := stats.ExtendSchema(schema)
		schema, s.hasAllLevels, s.coversRanges = extension.Schema, extension.HasAllLevels, extension.CoversRanges
	}
	var maxScale float64
	for _, target := range schema.Targets {
		maxScale = max(maxScale, target.Scale)
	}
	for j := range schema.Targets {
		target := &schema.Targets[j]
		if target.InlierRange = nil; s.options.Training.Plain && target.Scale != 0 {
			target.Scale = maxScale
		}
	}
	if err := removeViolatedBounds(ctx, source, schema); err != nil {
		return nil, err
	}
	return schema, validateWarmStartTargets(ctx, source, schema)
}

// validateWarmStartTargets rejects a target value that schema cannot encode.
func validateWarmStartTargets(ctx context.Context, source *dataset.Source, schema *encode.Schema) error {
	source, err := source.BindSchema(schema, false)
	if err != nil {
		return err
	}
	type targetCheck struct {
		RowCount   int
		FirstError string
	}
	shardStart, _, _ := source.Table.Share()
	check, err := source.ReduceBatches(ctx, func(batches dataset.Batches) *targetCheck {
		check := new(targetCheck)
		for batch := range batches {
			for i, weight := range batch.Weights {
				if weight == 0 {
					continue
				}
				check.RowCount++
				for j := range schema.Targets {
					if reason := describeUnsupportedTarget(&schema.Targets[j], batch.Targets[j][i]); reason != "" && check.FirstError == "" {
						check.FirstError = source.Table.Errorf(batch.FirstRow-shardStart+i, source.Targets[j].Index, "%s; fit a new model", reason).Error()
					}
				}
			}
		}
		return check
	}, func(check, later *targetCheck) {
		check.RowCount, check.FirstError = check.RowCount+later.RowCount, cmp.Or(check.FirstError, later.FirstError)
	})
	switch {
	case err != nil:
		return err
	case check.FirstError != "":
		return errors.New(check.FirstError)
	case check.RowCount == 0:
		return source.Table.Errorf(-1, -1, "no row has both a target and a positive weight")
	}
	return nil
}

// describeUnsupportedTarget returns why target cannot encode a raw value, or "".
func describeUnsupportedTarget(target *encode.Target, value float64) string {
	switch {
	case target.Classes != nil && value == encode.UnknownLevel:
		return "the initial model has no output for this class"
	case target.Scale == 0 && math.Abs(value-target.Centre) > 1e-12*max(1, math.Abs(target.Centre)):
		return "this target is constant in the initial model"
	}
	return ""
}
