package dataset

import (
	"context"
	"math"
	"regexp"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
)

// minIndexRows is the number of rows below which distinct integers are no evidence of a row index.
const minIndexRows = 20

var (
	// identifierName matches names such as "id", "row_number", "PassengerId" and pandas' "Unnamed: 0".
	identifierName = regexp.MustCompile(`(?i:^(index|idx|#|no\.?|row[ ._-]?(index|number|num|no)?|unnamed: 0)$|(^|[ ._-])id$|^rowid$)|[a-z]I[dD]$`)
	// timeName matches the names of counters that are real inputs.
	timeName = regexp.MustCompile(`(?i)(^|[ ._-])(t|(time|second|minute|hour|day|week|month|year|age|step|cycle|epoch|period)s?)($|[ ._-])`)
)

// ExcludeRowIndices excludes the numeric inputs that only identify rows. Such a column reveals
// the target if the table was sorted by it, and has no meaning in new rows. It is either
//   - named like an identifier, and holds distinct integers; or
//   - the row number, from 0 or 1, of a table that is sorted by a target.
//
// The only input is never excluded. The excluded inputs are also removed from trends.
func (r *ColumnRoles) ExcludeRowIndices(ctx context.Context, source *Source, trends *Trends) error {
	isSortedByTarget := false
	for j, target := range r.Targets {
		isSortedByTarget = isSortedByTarget || trends.Targets[j].isSortedSample(target.Column)
	}
	var retained []int
	var excluded []Column
	for i, input := range r.Inputs {
		t := trends.Inputs[i]
		isIndex := false
		switch {
		case input.Kind != encode.Number || t.StepCount+1 < minIndexRows:
		case identifierName.MatchString(input.Name):
			sample, err := source.sampleByValue(ctx, i)
			if err != nil {
				return err
			}
			isIndex = len(sample) >= minIndexRows && !slices.ContainsFunc(sample, func(g valueGroup) bool { return g.RowCount > 1 || g.Value != math.Floor(g.Value) })
		case isSortedByTarget && !timeName.MatchString(input.Name):
			isIndex = t.UnitStepCount == t.StepCount && (t.FirstValue == 0 || t.FirstValue == 1)
		}
		if isIndex {
			excluded = append(excluded, input)
		} else {
			retained = append(retained, i)
		}
	}
	if retained == nil {
		return nil
	}
	for _, input := range excluded {
		r.addExcludedColumn(input.Index, encode.RoleUnused, "it is a row index, which could reveal the order of the rows", true)
	}
	r.Inputs, trends.Inputs = permute(r.Inputs, retained), permute(trends.Inputs, retained)
	return nil
}

// isSortedSample reports whether a target looks like random values that were sorted. A
// smooth function of the row number can also be monotone, but its steps change gradually.
func (t *trend) isSortedSample(target encode.Column) bool {
	changeCount := t.IncreaseCount + t.DecreaseCount
	if target.Kind == encode.Category {
		return changeCount > 0 && changeCount < len(target.Levels)
	}
	// The spacings of a sorted sample are nearly independent and exponential, which gives a mean roughness of 1/2.
	const minRoughness = 0.3
	return changeCount > 0 && min(t.IncreaseCount, t.DecreaseCount) == 0 && t.RoughnessSum >= minRoughness*float64(t.RoughnessCount)
}
