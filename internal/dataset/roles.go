package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// Spec names the role of each column of a table. The public Dataset documents the fields.
type Spec struct {
	Table                  *table.Table
	Targets, Ignore        []string
	Weight, Group          string
	Ordered                bool
	Lags                   []LagRange
	AutoLags, Slopes       bool
	Increasing, Decreasing []string
	// IsTargetOptional substitutes an unnamed constant if there is no target.
	IsTargetOptional bool
}

// LagRange selects the values of Column from From to To rows back, inclusive.
type LagRange struct {
	Column   string
	From, To int
}

// role is the role of a column, as error messages name it.
type role string

const (
	roleInput   role = ""
	roleTarget  role = "a target"
	roleIgnored role = "ignored"
	roleWeight  role = "the weight"
	roleGroup   role = "the group"
)

// ColumnRoles is a Spec with its names resolved to column indices.
type ColumnRoles struct {
	Layout
	// ExcludedColumns describes the columns that are neither inputs nor targets.
	ExcludedColumns []encode.Note
	Knowledge       Knowledge

	columns []encode.Column
	roles   []role
}

// resolveCommonRoles resolves the weight, the group and the ignored columns.
func (spec Spec) resolveCommonRoles() (*ColumnRoles, error) {
	if spec.Table == nil {
		return nil, usage.Errorf("the dataset has no table")
	}
	if spec.Table.Rows() > 0 && spec.Table.Chunks() == 0 {
		return nil, usage.Errorf("the table is closed")
	}
	r := &ColumnRoles{Table: spec.Table, Weight: NoColumn, Grouped: spec.Group != "", Ordered: spec.Ordered}
	for _, column := range spec.Table.Columns() {
		r.columns, r.roles = append(r.columns, ConvertColumn(column)), append(r.roles, roleInput)
	}
	var err error
	if spec.Weight != "" {
		if r.Weight, err = r.assignRole(spec.Weight, roleWeight); err != nil {
			return nil, err
		}
		if kind := r.columns[r.Weight].Kind; kind == encode.Category || kind == encode.Time {
			return nil, spec.Table.Errorf(-1, r.Weight, "weights must be numbers")
		}
		r.addExcludedColumn(r.Weight, "weight", "it holds the row weights", false)
	}
	if spec.Group != "" {
		j, err := r.assignRole(spec.Group, roleGroup)
		if err != nil {
			return nil, err
		}
		r.Group = &Column{r.columns[j], j}
		r.addExcludedColumn(j, "group", "rows with the same value stay in the same fold", false)
	}
	ignoredNames, err := r.expandPatterns(spec, spec.Ignore)
	if err != nil {
		return nil, err
	}
	for _, name := range ignoredNames {
		j, err := spec.Table.Index(name)
		if err != nil {
			return nil, err
		}
		if r.roles[j] == roleInput {
			r.roles[j] = roleIgnored
			r.addExcludedColumn(j, encode.RoleUnused, "it is ignored", false)
		}
	}
	return r, nil
}

// ConvertColumn describes a table's column to package encode.
func ConvertColumn(c table.Column) encode.Column {
	return encode.Column{Name: c.Name, Kind: encode.Kind(c.Kind), Levels: c.Levels, Hashed: c.Hashed, NA: c.NA, Err: c.Err}
}

// assignRole gives the named column its only role, and returns its index and any parse error.
func (r *ColumnRoles) assignRole(name string, newRole role) (int, error) {
	j, err := r.Table.Index(name)
	switch {
	case err != nil:
		return 0, err
	case r.roles[j] == newRole:
		return 0, usage.Errorf("column %q is named twice as %s", name, newRole)
	case r.roles[j] != roleInput:
		return 0, usage.Errorf("column %q cannot be both %s and %s", name, r.roles[j], newRole)
	}
	r.roles[j] = newRole
	return j, r.columns[j].Err
}

func (r *ColumnRoles) addExcludedColumn(index int, role, text string, isNotable bool) {
	column := r.columns[index]
	r.ExcludedColumns = append(r.ExcludedColumns, encode.Note{Column: column.Name, Kind: column.Kind, Role: role, Text: text, Notable: isNotable})
}

// ResolveForNewModel makes an input of every column that has no other role.
func (spec Spec) ResolveForNewModel() (*ColumnRoles, error) {
	r, err := spec.resolveCommonRoles()
	if err != nil {
		return nil, err
	}
	r.markSlopeColumns(spec)
	targetNames, err := r.expandPatterns(spec, spec.Targets)
	if err != nil {
		return nil, err
	}
	if len(spec.Targets) == 0 {
		targetNames = spec.Table.Outputs()
	}
	switch {
	case len(targetNames) > 0:
	case spec.IsTargetOptional:
		r.Targets = []Column{{Kind: encode.Number, Index: ZeroColumn}}
	default:
		return nil, usage.Errorf("no target is named")
	}
	for _, name := range targetNames {
		j, err := r.assignRole(name, roleTarget)
		if err != nil {
			return nil, err
		}
		r.Targets = append(r.Targets, Column{r.columns[j], j})
	}
	lagsByColumn, err := r.resolveLags(spec.Lags)
	if err != nil {
		return nil, err
	}
	for j, lags := range lagsByColumn {
		if lags == nil && r.roles[j] == roleInput {
			lags = []int{0}
		}
		if err := r.addInputs(j, lags); err != nil {
			return nil, err
		}
	}
	if len(r.Inputs) == 0 && !spec.AutoLags {
		return nil, spec.Table.Errorf(-1, -1, "there is no input: every column is a target or is excluded")
	}
	return r, r.resolveKnowledge(spec)
}

// resolveLags returns each column's lags in ascending order.
func (r *ColumnRoles) resolveLags(ranges []LagRange) ([][]int, error) {
	lagsByColumn, lagCount := make([][]int, len(r.columns)), 0
	_, totalRowCount, _ := r.Table.Share()
	for _, lags := range ranges {
		if lags.From < 0 || lags.To < lags.From {
			return nil, usage.Errorf("the lags of %q must satisfy 0 <= From <= To, such as 1:3, got %d:%d", lags.Column, lags.From, lags.To)
		}
		if lagCount += min(lags.To-lags.From, table.MaxColumns) + 1; lagCount > table.MaxColumns {
			return nil, usage.Errorf("the lags %d:%d of %q would make more than %d inputs", lags.From, lags.To, lags.Column, table.MaxColumns)
		}
		j, err := r.Table.Index(lags.Column)
		switch {
		case err != nil:
			return nil, err
		case r.roles[j] == roleTarget && lags.From == 0:
			return nil, usage.Errorf("the lags of target %q must start at 1: lag 0 is the value to predict", lags.Column)
		case r.roles[j] != roleTarget && r.roles[j] != roleInput:
			return nil, usage.Errorf("column %q cannot be both %s and lagged", lags.Column, r.roles[j])
		case lags.To >= totalRowCount-1:
			return nil, r.Table.Errorf(-1, j, "a lag of %d needs more rows than the table's %d", lags.To, totalRowCount)
		}
		for lag := lags.From; lag <= lags.To; lag++ {
			lagsByColumn[j] = append(lagsByColumn[j], lag)
		}
		slices.Sort(lagsByColumn[j])
		lagsByColumn[j], r.Ordered = slices.Compact(lagsByColumn[j]), true
	}
	return lagsByColumn, nil
}

func (r *ColumnRoles) addInputs(index int, lags []int) error {
	for _, lag := range lags {
		input := Column{r.columns[index], index}
		if input.Err != nil {
			return input.Err
		}
		if lag > 0 {
			input.Name, input.Source, input.Lag = fmt.Sprintf("%s[-%d]", input.Name, lag), input.Name, lag
			if other, err := r.Table.Index(input.Name); err == nil && r.roles[other] != roleIgnored {
				return r.Table.Errorf(-1, other, "a lag of %q needs this name; rename or ignore the column", input.Source)
			}
		}
		r.Inputs = append(r.Inputs, input)
	}
	return nil
}

// ExcludeIncreasingInputs excludes the strictly increasing numeric inputs of an autoregressive
// model. Every later row would lie outside their training range, and the lagged targets
// already carry any trend. Dates and years are kept, since a forecast can continue them.
func (r *ColumnRoles) ExcludeIncreasingInputs(ctx context.Context, source *Source, ranges []LagRange) error {
	isLagged, isAutoregressive := map[int]bool{}, false
	for _, lags := range ranges {
		j, _ := r.Table.Index(lags.Column)
		isLagged[j], isAutoregressive = true, isAutoregressive || r.roles[j] == roleTarget
	}
	if !isAutoregressive {
		return nil
	}
	trends, err := source.ComputeTrends(ctx)
	if err != nil {
		return err
	}
	var retained []Column
	for i, input := range r.Inputs {
		if trends.Inputs[i].isIncreasing() && input.Kind == encode.Number && !isLagged[input.Index] && (r.Time == nil || r.Time.Index != input.Index) {
			r.addExcludedColumn(input.Index, encode.RoleUnused, fmt.Sprintf("it increases in every row, like a time index; the lag %s=0 would keep it", input.Name), true)
		} else {
			retained = append(retained, input)
		}
	}
	r.Inputs = retained
	return nil
}
