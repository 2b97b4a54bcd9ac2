package score

import (
	"context"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/split"
)

// ResidualRow is a row with its residuals. Targets and Residuals include the values that are excluded as outliers.
type ResidualRow struct {
	Key                        uint64
	Inputs, Targets, Residuals []float64
	IsExcluded                 []bool
	ModelIndex                 int
}

// Merge returns r, since rows with equal keys are identical.
func (r ResidualRow) Merge(ResidualRow) ResidualRow { return r }

// ResidualModels predicts each row by the first model that is scored on its partition, and a row
// with an excluded outlier by the last. With no model, the residuals are the targets.
type ResidualModels []ScoredModel

// VisitResiduals calls visit for each row of a bound batch that is in use or holds an outlier.
// The row has no Inputs, and is valid only during the call.
func (models ResidualModels) VisitResiduals(b *dataset.Batch, visit func(i int, weight float64, row *ResidualRow)) {
	targetCount, keys := len(b.Targets), b.ComputeKeys()
	row := &ResidualRow{Targets: make([]float64, targetCount), Residuals: make([]float64, targetCount), IsExcluded: make([]bool, targetCount)}
	var s scorer
	visitRow := func(i int, weight float64, predictions [][]float64, k int) {
		for j, value := range row.Targets {
			if row.Residuals[j] = value; predictions != nil {
				row.Residuals[j] -= predictions[j][k]
			}
		}
		visit(i, weight, row)
	}

	hasOutlier := make([]bool, len(keys))
	for outliers := b.Outliers; len(outliers) > 0; {
		i, weight := outliers[0].Row, outliers[0].Weight
		encode.GatherRow(row.Targets, b.Targets, i)
		for row.Key = keys[i]; len(outliers) > 0 && outliers[0].Row == i; outliers = outliers[1:] {
			row.Targets[outliers[0].Target], row.IsExcluded[outliers[0].Target] = outliers[0].Value, true
			row.Key = split.MixHash(row.Key, math.Float64bits(outliers[0].Value))
		}
		var predictions [][]float64
		if row.ModelIndex = len(models) - 1; models != nil {
			inputs, _ := b.CopyRow(i)
			predictions = s.predictColumns(models[row.ModelIndex].Model, slices.Collect(slices.Chunk(inputs, 1)))
		}
		visitRow(i, weight, predictions, 0)
		hasOutlier[i] = true
		clear(row.IsExcluded)
	}

	remaining := split.AllPartitions
	for row.ModelIndex = 0; row.ModelIndex < max(len(models), 1); row.ModelIndex++ {
		partitions := remaining
		if models != nil {
			partitions &= models[row.ModelIndex].Partitions
		}
		remaining &^= partitions
		for rows := range b.SelectRows(uint16(partitions)) {
			var predictions [][]float64
			if models != nil {
				predictions = s.predictColumns(models[row.ModelIndex].Model, rows.Inputs)
			}
			for k, i := range rows.Rows {
				if row.Key = keys[i]; !hasOutlier[i] {
					encode.GatherRow(row.Targets, rows.Targets, k)
					visitRow(int(i), rows.Weights[k], predictions, k)
				}
			}
		}
	}
}

// SampleResiduals returns a uniform sample of the distinct rows of a bound source, and then the other rows
// with the largest standardized residuals. Their order is independent of the table's.
func (models ResidualModels) SampleResiduals(ctx context.Context, source *dataset.Source, schema *encode.Schema) ([]split.SampledRow[ResidualRow], error) {
	const maxCellCount, minRowCount, maxRowCount = 1 << 18, 256, 8192
	size := min(max(maxCellCount/(len(schema.Inputs)+3*len(schema.Targets)), minRowCount), maxRowCount)
	type samples struct{ Uniform, Largest *split.Sample[ResidualRow] }
	result, err := source.ReduceLongRanges(ctx, func(batches dataset.Batches) *samples {
		s := &samples{split.NewSample[ResidualRow](size), split.NewSample[ResidualRow](size / 16)}
		for b := range batches {
			models.VisitResiduals(b, func(i int, weight float64, row *ResidualRow) {
				var largest float64
				for j, residual := range row.Residuals {
					target := &schema.Targets[j]
					if models == nil {
						residual -= target.Centre
					}
					if size := math.Abs(residual / target.ComputeRawScale()); size > largest && target.Scale != 0 {
						largest = size
					}
				}
				// The bits of a positive float sort as it does, and the row's key breaks ties.
				sizeKey := uint64(^math.Float32bits(float32(largest)))<<32 | row.Key>>32
				if row.Key > s.Uniform.Limit && sizeKey > s.Largest.Limit {
					return
				}
				inputs, _ := b.CopyRow(i)
				values := slices.Concat(row.Targets, row.Residuals, inputs)
				n := len(row.Targets)
				copied := ResidualRow{row.Key, values[2*n:], values[:n], values[n : 2*n], slices.Clone(row.IsExcluded), row.ModelIndex}
				s.Uniform.Add(split.SampledRow[ResidualRow]{Key: row.Key, Weight: weight, Values: copied})
				s.Largest.Add(split.SampledRow[ResidualRow]{Key: sizeKey, Weight: weight, Values: copied})
			})
		}
		s.Uniform.Compact()
		s.Largest.Compact()
		return s
	}, func(s, later *samples) {
		s.Uniform.Merge(later.Uniform)
		s.Largest.Merge(later.Largest)
	})
	if err != nil {
		return nil, err
	}
	isSampled := func(row split.SampledRow[ResidualRow]) bool { return row.Values.Key <= result.Uniform.Limit }
	return append(result.Uniform.Rows, slices.DeleteFunc(result.Largest.Rows, isSampled)...), nil
}
