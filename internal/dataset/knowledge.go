package dataset

import (
	"slices"
	"strings"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/usage"
)

// slopeSeparator joins a target's and an input's name in the name of a slope column.
const slopeSeparator = "_slope_"

const roleSlope role = "a slope"

// SlopeColumn holds the derivative of a target with respect to an input.
type SlopeColumn struct {
	Target, Input string
	Index         int // in the table
}

// Knowledge is what the caller knows of the targets beside their values.
type Knowledge struct {
	Slopes []SlopeColumn // sorted by target and input
	// Signs maps a column to 1 if the targets increase in it, and to −1 if they decrease.
	Signs map[string]int
}

// IsEmpty reports whether nothing is known.
func (k Knowledge) IsEmpty() bool { return len(k.Slopes) == 0 && len(k.Signs) == 0 }

// markSlopeColumns gives the slope role to each column whose name has the separator, so that no pattern makes it a target.
func (r *ColumnRoles) markSlopeColumns(spec Spec) {
	for j, column := range r.columns {
		if spec.Slopes && r.roles[j] == roleInput && strings.Contains(column.Name, slopeSeparator) && !slices.Contains(spec.Targets, column.Name) {
			r.roles[j] = roleSlope
		}
	}
}

// resolveKnowledge resolves the slope columns and the monotone inputs. Every other role must be assigned.
func (r *ColumnRoles) resolveKnowledge(spec Spec) error {
	r.Knowledge.Signs = map[string]int{}
	for i, names := range [][]string{spec.Increasing, spec.Decreasing} {
		for _, name := range names {
			j, err := r.Table.Index(name)
			switch sign := 1 - 2*i; {
			case err != nil:
				return err
			case !slices.ContainsFunc(r.Inputs, func(input Column) bool { return input.Index == j }):
				return usage.Errorf("monotone column %q must be an input, but it is %s", name, r.roles[j])
			case r.columns[j].Kind != encode.Number && r.columns[j].Kind != encode.Boolean:
				return usage.Errorf("monotone column %q must hold numbers or true/false values, got %s", name, r.columns[j].Kind)
			case r.Knowledge.Signs[r.columns[j].Name] == -sign:
				return usage.Errorf("column %q cannot be both increasing and decreasing", name)
			default:
				r.Knowledge.Signs[r.columns[j].Name] = sign
			}
		}
	}
	for j := range r.columns {
		if r.roles[j] != roleSlope {
			continue
		}
		if err := r.addSlopeColumn(j); err != nil {
			return err
		}
	}
	slices.SortFunc(r.Knowledge.Slopes, func(a, b SlopeColumn) int { return strings.Compare(r.columns[a.Index].Name, r.columns[b.Index].Name) })
	switch {
	case spec.Slopes && len(spec.Lags) > 0:
		return usage.Errorf("Slopes cannot be combined with Lags")
	case spec.Slopes && r.Knowledge.Slopes == nil:
		return r.Table.Errorf(-1, -1, "Slopes requires a column named TARGET%sINPUT, but there is none", slopeSeparator)
	}
	return nil
}

// addSlopeColumn finds the target and the input that column j names.
func (r *ColumnRoles) addSlopeColumn(j int) error {
	column := r.columns[j]
	unknownName, _, _ := strings.Cut(column.Name, slopeSeparator)
	unknownRole := "a target"
	for _, target := range r.Targets {
		inputName, hasPrefix := strings.CutPrefix(column.Name, target.Name+slopeSeparator)
		if !hasPrefix {
			continue
		}
		i := slices.IndexFunc(r.Inputs, func(input Column) bool { return input.Name == inputName })
		switch {
		case i < 0:
			unknownName, unknownRole = inputName, "an input"
			continue
		case column.Err != nil:
			return column.Err
		case r.Inputs[i].Kind != encode.Number:
			return r.Table.Errorf(-1, j, "the input %q of a slope must hold numbers, got %s", inputName, r.Inputs[i].Kind)
		case column.Kind != encode.Number:
			return r.Table.Errorf(-1, j, "slopes must be numbers, got %s", column.Kind)
		}
		r.Knowledge.Slopes = append(r.Knowledge.Slopes, SlopeColumn{target.Name, inputName, j})
		r.addExcludedColumn(j, "slope", "it holds derivatives to fit", false)
		return nil
	}
	return r.Table.Errorf(-1, j, "the slope column names %q, which is not %s; rename or ignore the column", unknownName, unknownRole)
}
