package dataset

import (
	"cmp"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/usage"
)

// ResolveForModel finds the inputs and targets of m in the table. If isRequired is not nil,
// the columns that it rejects are not looked up, and read as missing values.
func (spec Spec) ResolveForModel(m *model.Model, isRequired func(column string) bool) (*ColumnRoles, error) {
	spec.Group = cmp.Or(spec.Group, m.Group)
	r, err := spec.resolveCommonRoles()
	if err != nil {
		return nil, err
	}
	r.Time = spec.FindTimeIndex(m.Calendar)
	findColumn := func(expected encode.Column, name string, isUsed bool) (Column, error) {
		if !isUsed || isRequired != nil && !isRequired(name) {
			return Column{expected, NoColumn}, nil
		}
		j, err := spec.Table.Index(name)
		if err != nil {
			return Column{}, err
		}
		if r.roles[j] == roleIgnored {
			return Column{}, usage.Errorf("column %q cannot be ignored, since the model uses it", name)
		}
		column := r.columns[j]
		column.Name, column.Source, column.Lag = expected.Name, expected.Source, expected.Lag
		return Column{column, j}, column.Err
	}
	for _, input := range m.Schema.Inputs {
		column, err := findColumn(encode.Column{Name: input.Name, Kind: input.Kind, Source: input.Source, Lag: input.Lag}, input.GetColumnName(), !input.Unused)
		if err != nil {
			return nil, err
		}
		r.Inputs, r.Ordered = append(r.Inputs, column), r.Ordered || input.Lag > 0
	}
	for _, target := range m.Schema.Targets {
		column, err := findColumn(encode.Column{Name: target.Name, Kind: target.Kind}, target.Name, true)
		if err != nil {
			return nil, err
		}
		r.Targets = append(r.Targets, column)
	}
	return r, nil
}

// ResolveForWarmStart is ResolveForModel, and rejects targets and lags that m does not have.
func (spec Spec) ResolveForWarmStart(m *model.Model) (*ColumnRoles, error) {
	r, err := spec.ResolveForModel(m, nil)
	if err != nil {
		return nil, err
	}
	var requestedIndices, modelIndices []int
	var modelTargets []string
	for _, target := range r.Targets {
		modelIndices, modelTargets = append(modelIndices, target.Index), append(modelTargets, target.Name)
	}
	targetNames, err := r.expandPatterns(spec, spec.Targets)
	if err != nil {
		return nil, err
	}
	for _, name := range targetNames {
		j, err := spec.Table.Index(name)
		if err != nil {
			return nil, err
		}
		requestedIndices = append(requestedIndices, j)
	}
	slices.Sort(requestedIndices)
	if slices.Sort(modelIndices); requestedIndices != nil && !slices.Equal(requestedIndices, modelIndices) {
		return nil, usage.Errorf("the initial model predicts %q, not %q", modelTargets, spec.Targets)
	}
	lagsByColumn, err := r.resolveLags(spec.Lags)
	if err != nil {
		return nil, err
	}
	for j, lags := range lagsByColumn {
		for _, lag := range lags {
			if !slices.ContainsFunc(r.Inputs, func(input Column) bool { return input.Index == j && input.Lag == lag }) {
				return nil, usage.Errorf("the initial model does not read %q at lag %d; its own lags apply", r.columns[j].Name, lag)
			}
		}
	}
	return r, nil
}
