package dataset

import (
	"regexp"
	"slices"
	"strings"

	"github.com/molf-nn/molf/table"
)

// wildcards converts a quoted pattern to a regular expression. Brackets and slashes stay literal, since units use them.
var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

// FindColumns returns the distinct indices of the columns that names or patterns select.
func FindColumns(t *table.Table, names []string) (indices []int, _ error) {
	roles, err := Spec{Table: t}.resolveCommonRoles()
	if err != nil {
		return nil, err
	}
	expanded, err := roles.expandPatterns(Spec{}, names)
	if err != nil {
		return nil, err
	}
	for _, name := range expanded {
		j, err := t.Index(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(indices, j) {
			indices = append(indices, j)
		}
	}
	return indices, nil
}

// expandPatterns replaces each name that has a wildcard, and is not a column's, by the matching columns in the
// table's order. A pattern skips the columns that have a role, and those that spec or names list explicitly.
func (r *ColumnRoles) expandPatterns(spec Spec, names []string) (expanded []string, _ error) {
	isPattern := func(name string) bool {
		if !strings.ContainsAny(name, "*?") {
			return false
		}
		_, err := r.Table.Index(name)
		return err != nil
	}
	if !slices.ContainsFunc(names, isPattern) {
		return names, nil
	}
	isTaken := make([]bool, len(r.columns))
	for _, name := range slices.Concat(spec.Targets, names) {
		if j, err := r.Table.Index(name); err == nil {
			isTaken[j] = true
		}
	}
	for _, name := range names {
		if !isPattern(name) {
			expanded = append(expanded, name)
			continue
		}
		expression, err := regexp.Compile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(name)) + "$")
		hasMatch := false
		for j, column := range r.columns {
			if err != nil || !expression.MatchString(column.Name) {
				continue
			}
			if hasMatch = true; !isTaken[j] && r.roles[j] == roleInput {
				isTaken[j], expanded = true, append(expanded, column.Name)
			}
		}
		if !hasMatch {
			return nil, r.Table.Errorf(-1, -1, "no column matches the pattern %q", name)
		}
	}
	return expanded, nil
}
