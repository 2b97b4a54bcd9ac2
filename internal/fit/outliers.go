package fit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/outlier"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/textlist"
)

// maxListedOutliers bounds the lines that a note lists.
const maxListedOutliers = 50

// outlierList is the target values that a fit excludes. Fields are exported for gob.
type outlierList struct {
	Cells []dataset.TargetCell // sorted
	// Hash identifies the values, whatever the order of the rows.
	Hash uint64
	// Locations holds the first outliers of each target.
	Locations []outlierLocation
}

type outlierLocation struct {
	dataset.TargetCell
	File  string
	Line  int
	Value float64
}

// merge adds the outliers of other rows.
func (l *outlierList) merge(other *outlierList) {
	l.Cells, l.Hash = append(l.Cells, other.Cells...), l.Hash+other.Hash
	l.Locations = append(l.Locations, other.Locations...)
	slices.SortFunc(l.Locations, func(a, b outlierLocation) int { return compareCells(a.TargetCell, b.TargetCell) })
	countByTarget := map[int]int{}
	l.Locations = slices.DeleteFunc(l.Locations, func(location outlierLocation) bool {
		countByTarget[location.Target]++
		return countByTarget[location.Target] > maxListedOutliers
	})
}

func compareCells(a, b dataset.TargetCell) int { return cmp.Or(a.Row-b.Row, a.Target-b.Target) }

// describeTarget lists the outliers of target j by line, or returns "" if it has none.
func (l *outlierList) describeTarget(j int) string {
	var items []string
	previousFile := ""
	for _, location := range l.Locations {
		if location.Target != j {
			continue
		}
		item := fmt.Sprintf("line %d (%s)", location.Line, strconv.FormatFloat(location.Value, 'g', 7, 64))
		if location.File == "" {
			item = "row" + strings.TrimPrefix(item, "line")
		} else if location.File != previousFile {
			item = location.File + ", " + item
		}
		items, previousFile = append(items, item), location.File
	}
	listedCount, count := len(items), 0
	for _, cell := range l.Cells {
		if cell.Target == j {
			count++
		}
	}
	return textlist.Format(append(items, make([]string, count-listedCount)...), maxListedOutliers, strings.Clone)
}

// listNotes returns a note for each target that has outliers.
func (l *outlierList) listNotes(schema *encode.Schema) (notes []string) {
	for j, target := range schema.Targets {
		if text := l.describeTarget(j); text != "" {
			notes = append(notes, fmt.Sprintf("excluded outliers in %q, which the inputs do not explain: %s", target.Name, text))
		}
	}
	return notes
}

// excludesOutliers reports whether the fit looks for outliers. Under preparation version 1 the schema excludes them by their range.
func (d *preparedDataset) excludesOutliers() bool {
	return !d.options.Training.Plain && !d.isClassification && d.preparationVersion > 1
}

// ruleFinder derives the rule of target j from a sample of rows, which it may modify.
type ruleFinder func(j int, rows []outlier.Row) *outlier.Rule

func findOutlierRule(_ int, rows []outlier.Row) *outlier.Rule { return outlier.FindRule(rows) }

func findSuspectRule(_ int, rows []outlier.Row) *outlier.Rule { return outlier.FindSuspects(rows) }

// findOutliers judges the targets by their residuals under models, or without any by their values.
func (s *trainingSet) findOutliers(ctx context.Context, models score.ResidualModels, findRule ruleFinder) (*outlierList, error) {
	sample, err := models.SampleResiduals(ctx, s.data.Source, s.getSchema())
	if err != nil {
		return nil, err
	}
	return s.listOutliers(ctx, sample, models, findRule)
}

// listOutliers derives a rule for each target from a sample of the residuals under models, and applies it to every row.
func (s *trainingSet) listOutliers(
	ctx context.Context, sample []split.SampledRow[score.ResidualRow], models score.ResidualModels, findRule ruleFinder,
) (*outlierList, error) {
	source, rules := s.data.Source, make([]*outlier.Rule, len(s.getSchema().Targets))
	for j := range rules {
		rules[j] = findRule(j, listOutlierCandidates(sample, models, j))
	}
	if !slices.ContainsFunc(rules, func(rule *outlier.Rule) bool { return rule != nil }) {
		return new(outlierList), nil
	}
	list, err := source.ReduceBatches(ctx, func(batches dataset.Batches) *outlierList {
		list := new(outlierList)
		for b := range batches {
			var found outlierList
			models.VisitResiduals(b, func(i int, _ float64, row *score.ResidualRow) {
				for j, value := range row.Targets {
					if rules[j].IsOutlier(row.Key, value, row.Residuals[j]) {
						cell := dataset.TargetCell{Row: b.FirstRow + i, Target: j}
						file, line := source.LocateRow(b, i)
						found.Cells, found.Locations = append(found.Cells, cell), append(found.Locations, outlierLocation{cell, file, line, value})
						found.Hash += split.MixHash(uint64(j), math.Float64bits(value))
					}
				}
			})
			list.merge(&found)
		}
		return list
	}, (*outlierList).merge)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list.Cells, compareCells)
	return list, nil
}

// listOutlierCandidates returns the sampled values of target j. A row of less than the
// median weight is taken to be noisier, so its residual under a model is scaled by √(weight/median).
func listOutlierCandidates(sample []split.SampledRow[score.ResidualRow], models score.ResidualModels, j int) []outlier.Row {
	weights := make([]float64, len(sample))
	for i, row := range sample {
		weights[i] = row.Weight
	}
	slices.Sort(weights)
	rows := make([]outlier.Row, 0, len(sample))
	for _, sampled := range sample {
		r := &sampled.Values
		row := outlier.Row{Key: r.Key, Inputs: r.Inputs, Value: r.Targets[j], Residual: r.Residuals[j], IsExcluded: r.IsExcluded[j]}
		if models != nil {
			row.Residual *= math.Sqrt(min(sampled.Weight/weights[len(weights)/2], 1))
			row.IsNearModel = func() bool { return isNearModel(models[r.ModelIndex].Model, r, j) }
		}
		if !math.IsNaN(row.Residual) {
			rows = append(rows, row)
		}
	}
	return rows
}

// isNearModel reports whether a small change in one input removes most of the residual of target j, as it does beside a step.
func isNearModel(m *model.Model, row *score.ResidualRow, j int) bool {
	const maxInputCount, stepDeviations = 100, 0.15
	if len(row.Inputs) > maxInputCount {
		return false
	}
	inputs, results := model.NewColumns(len(row.Inputs), 2*len(row.Inputs)), model.NewColumns(len(row.Targets), 2*len(row.Inputs))
	for i, column := range inputs {
		for k := range column {
			column[k] = row.Inputs[i]
		}
		column[2*i] -= stepDeviations * m.Schema.Inputs[i].StdDev
		column[2*i+1] += stepDeviations * m.Schema.Inputs[i].StdDev
	}
	m.PredictColumns(results, inputs)
	return slices.ContainsFunc(results[j], func(prediction float64) bool { return (row.Targets[j]-prediction)/row.Residuals[j] < 0.5 })
}
