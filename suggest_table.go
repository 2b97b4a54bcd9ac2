package molf

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/suggest"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// isPlainNumber reports whether text is a decimal number without a unit or leading zeros.
var isPlainNumber = regexp.MustCompile(`^\s*[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?\s*$`).MatchString

// readTable sets the runs, the goals and the inputs' domains from the table.
func (e *experiment) readTable() error {
	t := e.options.Table
	e.Runs = make([]suggest.Run, t.Rows())
	for _, row := range e.options.FailedRows {
		if row < 0 || row >= t.Rows() {
			return usage.Errorf("FailedRows must be between 0 and %d, got %d", t.Rows()-1, row)
		}
		e.Runs[row].HasFailed = true
	}
	targets, err := e.readTargets()
	if err != nil {
		return err
	}
	ignored, err := dataset.FindColumns(t, e.options.Ignore)
	if err != nil {
		return err
	}
	for j := range t.Columns() {
		if !slices.Contains(targets, j) && !slices.Contains(ignored, j) {
			if err := e.readInput(j, len(t.Columns())-len(targets)-len(ignored) == 1); err != nil {
				return err
			}
		}
	}
	pendingCount, failedCount := 0, 0
	for _, run := range e.Runs {
		if run.HasFailed {
			failedCount++
		} else if len(targets) > 0 && !slices.ContainsFunc(run.Targets, func(v float64) bool { return !math.IsNaN(v) }) {
			pendingCount++
		}
	}
	if pendingCount+failedCount > 0 {
		e.addNote("runs in the table: %d finished, %d pending and %d failed", t.Rows()-pendingCount-failedCount, pendingCount, failedCount)
	}
	return nil
}

// readTargets sets the runs' results and the goals, and returns the targets' columns.
func (e *experiment) readTargets() (columns []int, err error) {
	t, o := e.options.Table, &e.options
	if columns, err = dataset.FindColumns(t, o.Targets); err != nil {
		return nil, err
	}
	addGoal := func(name string, sign float64) (suggest.Goal, error) {
		j, err := t.Index(name)
		if err == nil && !slices.Contains(columns, j) {
			columns = append(columns, j)
		}
		return suggest.Goal{Target: slices.Index(columns, j), Sign: sign}, err
	}
	for sign, name := range map[float64]string{1: o.Minimize, -1: o.Maximize} { // at most one is set
		if name != "" {
			goal, err := addGoal(name, sign)
			if e.Objective = &goal; err != nil {
				return nil, err
			}
		}
	}
	for _, c := range o.Constraints {
		sign, signError := c.getSign()
		goal, err := addGoal(c.Name, sign)
		if err = cmp.Or(signError, err); err != nil {
			return nil, err
		}
		if c.Relation == EqualTo {
			return nil, usage.Errorf("the constraint on %q must be an inequality: give a lower and an upper limit", c.Name)
		}
		domain := inputDomain{Reading: t.Columns()[columns[goal.Target]].Reading}
		domain.Kind = table.Number
		if goal.Limit, err = domain.parseValue(c.Value); err != nil {
			return nil, err
		}
		e.Constraints = append(e.Constraints, goal)
	}
	for _, j := range columns {
		values, err := t.Values(j)
		if err = cmp.Or(t.Columns()[j].Err, err); err != nil {
			return nil, err
		}
		if t.Columns()[j].Kind == table.Text && t.Columns()[j].Gaps < t.Rows() {
			return nil, t.Errorf(-1, j, "a target of suggest must be a number, but this one holds text")
		}
		for i, v := range values {
			e.Runs[i].Targets = append(e.Runs[i].Targets, v)
		}
	}
	e.TargetCount = len(columns)
	return columns, nil
}

// readInput adds a column's values to the runs, unless it has no range and does not look like an input.
func (e *experiment) readInput(j int, isOnlyInput bool) error {
	t := e.options.Table
	column := t.Columns()[j]
	values, err := t.Values(j)
	if err != nil {
		return err
	}
	index := slices.IndexFunc(e.ranges, func(r Range) bool {
		found, err := t.Index(r.Input)
		return err == nil && found == j && r.hasValues()
	})
	if reason := findExclusionReason(column, values); reason != "" && index < 0 && !isOnlyInput {
		e.addNote("%q is not an input, since it is %s; a range makes it one", column.Name, reason)
		return nil
	}
	if column.Err != nil {
		return column.Err
	}
	if row := slices.IndexFunc(values, math.IsNaN); row >= 0 {
		return t.Errorf(row, j, "an input of a run must have a value; if this column is not an input, make it a target or ignore it")
	}
	d := inputDomain{Reading: column.Reading, levels: column.Levels, isOpen: true, low: math.NaN(), high: math.NaN()}
	if column.Kind == table.Text {
		d.levels = encode.MergeLevels(column.Levels, values)
	}
	if len(values) > 0 {
		d.low, d.high = slices.Min(values), slices.Max(values)
		d.inferScale(values, 1)
	} else if index >= 0 {
		d = declareDomain(e.ranges[index])
		d.Name = column.Name
	}
	for i, v := range values {
		e.Runs[i].Point = append(e.Runs[i].Point, v)
	}
	e.domains = append(e.domains, d)
	return nil
}

// findExclusionReason returns what a column is if it is not a setting of the experiment, or "".
func findExclusionReason(column table.Column, values []float64) string {
	const minIndexLength, minIdentifierCount = 3, 5
	isRowIndex := column.Kind == table.Number && len(values) >= minIndexLength && (values[0] == 0 || values[0] == 1)
	for i, v := range values {
		isRowIndex = isRowIndex && v == values[0]+float64(i)
	}
	switch {
	case column.Gaps == len(values) && column.Err == nil:
		return "empty"
	case column.Kind == table.Text && 2*column.Gaps > len(values):
		return "mostly empty text"
	case column.Kind == table.Time:
		return "a time"
	case column.Kind == table.Text && len(column.Levels) == len(values) && len(values) >= minIdentifierCount:
		return "an identifier"
	case isRowIndex:
		return "a row index"
	}
	return ""
}
