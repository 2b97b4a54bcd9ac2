package main

import (
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/tablewriter"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// rangeFlags holds the options that restrict inputs, in solve and suggest.
type rangeFlags struct {
	ranges, fixed, integer, continuous, log listValue
}

func (f *rangeFlags) addRangeFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	addFlagSection(cmd, "Inputs", func() {
		flags.Var(&f.ranges, "range", "allowed values, such as x=-1:1, 'alloy=steel|brass' or day=2024-01-01..2024-06-30")
		flags.Var(&f.fixed, "fix", "fixed values, such as x=0 or alloy=steel")
		flags.Var(&f.integer, "integer", "inputs that take only integers")
		flags.Var(&f.continuous, "continuous", "inputs that take any number, even if their data are integers")
		flags.Var(&f.log, "log", "inputs to spread evenly over their logarithm")
	})
}

var relationPattern = regexp.MustCompile(`[<>=≤≥]+`)

// splitExpressions is like splitItems, except that a value with one relation, such as "depth, m<=3", needs no quotes.
func (l listValue) splitExpressions() (items []string) {
	for _, text := range l {
		if len(relationPattern.FindAllString(text, 2)) == 1 && !strings.HasPrefix(text, `"`) {
			items = append(items, text)
		} else {
			items = append(items, listValue{text}.splitItems()...)
		}
	}
	return items
}

// cutAssignment splits NAME=VALUE after the longest of names that starts it, or else at the first equals sign.
func cutAssignment(text string, names []string) (name, value string, isFound bool) {
	for _, known := range names {
		if rest, ok := strings.CutPrefix(text, known+"="); ok && len(known) > len(name) {
			name, value = known, rest
		}
	}
	if name == "" {
		name, value, _ = strings.Cut(text, "=")
	}
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	return name, value, name != "" && value != ""
}

// parseRanges converts the options, given the inputs' names if they are known.
func (f *rangeFlags) parseRanges(names []string) (ranges []molf.Range, _ error) {
	for _, text := range f.ranges.splitExpressions() {
		r, isValid := parseRange(text, names)
		if !isValid {
			return nil, usage.Errorf("invalid --range %q: expected NAME=LOW:HIGH, or values such as NAME=a|b|c", text)
		}
		ranges = append(ranges, r)
	}
	for _, text := range f.fixed.splitExpressions() {
		name, value, isFound := cutAssignment(text, names)
		if !isFound {
			return nil, usage.Errorf("invalid --fix %q: expected NAME=VALUE", text)
		}
		ranges = append(ranges, molf.Range{Input: name, Values: []any{value}})
	}
	for _, flag := range []*listValue{&f.integer, &f.continuous, &f.log} {
		for _, name := range flag.resolveNames(names) {
			ranges = append(ranges, molf.Range{Input: name, Integer: flag == &f.integer, Continuous: flag == &f.continuous, Log: flag == &f.log})
		}
	}
	return ranges, nil
}

// parseRange reads NAME=a|b|c, NAME=LOW..HIGH or NAME=LOW:HIGH. An empty bound is that of the data.
func parseRange(text string, names []string) (r molf.Range, isValid bool) {
	name, values, isFound := cutAssignment(text, names)
	if r.Input = name; strings.Contains(values, "|") {
		for value := range strings.SplitSeq(values, "|") {
			r.Values = append(r.Values, strings.TrimSpace(value))
		}
		return r, isFound && !slices.Contains(r.Values, "")
	}
	bounds := strings.Split(values, "..")
	if len(bounds) == 1 {
		bounds = strings.Split(values, ":")
	}
	if !isFound || len(bounds) != 2 {
		return r, false
	}
	for i, bound := range []*any{&r.Low, &r.High} {
		if text := strings.TrimSpace(bounds[i]); text != "" {
			*bound = text
		}
	}
	return r, r.Low != nil || r.High != nil
}

// The value of a constraint has no relation sign, so the name may have any.
var constraintPattern = regexp.MustCompile(`(?s)^\s*(.+?)\s*(<=|>=|==|[<>=≤≥])\s*([^<>=≤≥]+)$`)

var relationsBySign = map[string]molf.Relation{
	"<=": molf.AtMost, "<": molf.AtMost, "≤": molf.AtMost, ">=": molf.AtLeast, ">": molf.AtLeast, "≥": molf.AtLeast, "=": molf.EqualTo, "==": molf.EqualTo,
}

// parseConstraints reads the items of an option, such as stress<=200.
func parseConstraints(flagName string, list listValue) (constraints []molf.Constraint, _ error) {
	for _, text := range list.splitExpressions() {
		match := constraintPattern.FindStringSubmatch(text)
		switch {
		case flagName == "equal" && (match == nil || relationsBySign[match[2]] != molf.EqualTo):
			return nil, usage.Errorf("invalid --equal %q: expected NAME=VALUE", text)
		case match == nil:
			return nil, usage.Errorf("invalid --%s %q: expected 'NAME<=VALUE' or 'NAME>=VALUE', in quotes that keep the shell from redirecting", flagName, text)
		}
		constraints = append(constraints, molf.Constraint{Name: match[1], Relation: relationsBySign[match[2]], Value: strings.TrimSpace(match[3])})
	}
	return constraints, nil
}

// convertTable returns a table's columns for output. Times are on the clock of their readings.
func convertTable(t *table.Table, readings []table.Reading) (columns []tablewriter.Column, batch tablewriter.Batch, _ error) {
	for j, column := range t.Columns() {
		values, err := t.Values(j)
		if err != nil {
			return nil, nil, err
		}
		if column.Kind == table.Number {
			columns, batch = append(columns, tablewriter.Column{Name: column.Name}), append(batch, tablewriter.Cells{Numbers: values})
			continue
		}
		formatValue := func(v float64) string { return column.Levels[int(v)] }
		if column.Kind == table.Time {
			reading := column.Reading
			if index := slices.IndexFunc(readings, func(r table.Reading) bool { return r.Name == column.Name }); index >= 0 {
				reading = readings[index]
			}
			formatValue = newTimeFormatter(values, reading)
		}
		texts := make([]string, len(values))
		for i, v := range values {
			texts[i] = formatValue(v)
		}
		columns, batch = append(columns, tablewriter.Column{Name: column.Name, Type: tablewriter.Text}), append(batch, tablewriter.Cells{Texts: texts})
	}
	return columns, batch, nil
}

// newTimeFormatter returns the shortest format that is exact for all values, and that the reading accepts.
func newTimeFormatter(values []float64, reading table.Reading) func(float64) string {
	const secondsPerDay = 86400
	layout, zone := time.DateTime, time.UTC
	switch {
	case reading.UTCOffsets != nil:
		if zone = time.FixedZone("", reading.UTCOffsets[0]); reading.TimeZone == "" {
			layout = time.RFC3339
		}
	case slices.Min(values) >= 0 && slices.Max(values) < secondsPerDay:
		layout = time.TimeOnly
	case !slices.ContainsFunc(values, func(v float64) bool { return math.Mod(v, secondsPerDay) != 0 }):
		layout = time.DateOnly
	}
	return func(v float64) string { return time.Unix(int64(v), 0).In(zone).Format(layout) }
}

// newBatchSource returns a table of one batch.
func newBatchSource(columns []tablewriter.Column, batch tablewriter.Batch) tablewriter.Source {
	isDone := false
	return tablewriter.Source{Columns: columns, Threads: 1, NextJob: func() (tablewriter.BatchJob, error) {
		if isDone {
			return nil, io.EOF
		}
		isDone = true
		return func() (tablewriter.Batch, error) { return batch, nil }, nil
	}}
}
