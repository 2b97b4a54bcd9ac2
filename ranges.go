package molf

import (
	"context"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/space"
	"github.com/molf-nn/molf/internal/textlist"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// Range gives the allowed values of an input, for [Model.Solve] and [Suggest]. Several ranges of one input are merged.
//
// A value is a number of any type, a bool, a [time.Time] or a string. A string is read as a cell of
// the input's column, so it may be a category, a date, or a number with the column's unit.
type Range struct {
	Input string
	// Low and High are the bounds. A nil bound is that of the data.
	Low, High any
	// Values, in place of bounds, lists the allowed values.
	Values []any
	// Integer allows only integers, and Continuous any number. By default an input is
	// an integer if its data are non-negative integers and its bounds are integers.
	Integer, Continuous bool
	// Log spreads the search or the design evenly over the logarithm.
	Log bool
}

func (r *Range) hasValues() bool { return r.Low != nil || r.High != nil || len(r.Values) > 0 }

// Relation compares a quantity with a value.
type Relation string

// The relations.
const (
	AtMost  Relation = "<="
	AtLeast Relation = ">="
	EqualTo Relation = "="
)

// Constraint requires a quantity to have a relation to a value, which is as in [Range].
type Constraint struct {
	Name     string
	Relation Relation
	Value    any
}

// getSign returns the factor that makes the constraint an upper limit.
func (c Constraint) getSign() (float64, error) {
	switch c.Relation {
	case AtMost, EqualTo:
		return 1, nil
	case AtLeast:
		return -1, nil
	}
	return 0, usage.Errorf("the relation of the constraint on %q must be <=, >= or =, got %q", c.Name, c.Relation)
}

const secondsPerDay = 86400

// inputDomain is what a model or a table shows of an input.
type inputDomain struct {
	table.Reading
	levels    []string // the categories, or the spellings of false and true
	isOpen    bool     // the input is not a model's, so a range may name further categories
	low, high float64  // NaN without data
	step      float64  // 1 or secondsPerDay if the data are such multiples from low, and otherwise 0
	isLog     bool     // the data are spread over the logarithm
}

// inferScale sets step and isLog from samples of the input. Each sample, times denominator, must be an integer combination of its values.
func (d *inputDomain) inferScale(samples []float64, denominator float64) {
	isOnGrid := func(step float64) bool {
		return isInteger((d.high-d.low)/step) && !slices.ContainsFunc(samples, func(v float64) bool { return !isInteger(denominator * (v - d.low) / step) })
	}
	switch {
	case d.Kind == table.Time && isOnGrid(secondsPerDay):
		d.step = secondsPerDay
	case d.Kind == table.Number && d.low >= 0 && d.high < 1e9 && d.low == math.Round(d.low) && d.high >= d.low+1 && isOnGrid(1):
		d.step = 1
	}
	if len(samples) > 0 && d.Kind == table.Number && d.low > 0 && d.high > 100*d.low {
		d.isLog = slices.Sorted(slices.Values(samples))[len(samples)/2] < d.high/4
	}
}

func isInteger(v float64) bool { return math.Abs(v-math.Round(v)) < 1e-5 }

// parseValue returns the raw value of a number, a bool, a time or a string.
func (d *inputDomain) parseValue(value any) (raw float64, err error) {
	raw = math.NaN()
	instant, isTime := value.(time.Time)
	switch v := reflect.ValueOf(value); {
	case d.Kind == table.Text:
		return d.findLevel(fmt.Sprint(value))
	case isTime && d.Kind == table.Time:
		raw = float64(instant.Unix())
	case v.Kind() == reflect.String || v.Kind() == reflect.Bool:
		raw, err = parseCell(d.Reading, fmt.Sprint(value))
	case v.CanFloat() || v.CanInt() || v.CanUint():
		raw = v.Convert(reflect.TypeFor[float64]()).Float()
	}
	if err != nil || math.IsNaN(raw) || math.IsInf(raw, 0) || d.Kind == table.Boolean && raw != 0 && raw != 1 {
		expected := map[table.Kind]string{table.Number: "a finite number", table.Boolean: "true or false", table.Time: "a date or time"}[d.Kind]
		switch {
		case d.UTCOffsets != nil && d.TimeZone == "":
			expected += " with a UTC offset, as in its column"
		case d.NoUTCOffset:
			expected += " without a UTC offset, as in its column"
		case d.Unit != "":
			expected += " in " + d.Unit
		}
		return 0, usage.Errorf("a value of %q must be %s, got %q", d.Name, expected, fmt.Sprint(value))
	}
	return raw, nil
}

func (d *inputDomain) findLevel(text string) (float64, error) {
	level := encode.NewLevelIndex(d.levels).FindLevel(text)
	switch {
	case d.isOpen && level == encode.UnknownLevel && text != "":
		d.levels = append(slices.Clip(d.levels), text)
		return float64(len(d.levels) - 1), nil
	case level == encode.UnknownLevel:
		return 0, usage.Errorf("%q has no category %q; its categories are %s", d.Name, text, textlist.Format(d.levels, 20, strconv.Quote))
	}
	return level, nil
}

// parseCell reads text as a cell of a column.
func parseCell(reading table.Reading, text string) (float64, error) {
	if v, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && reading.Kind == table.Number {
		return v, nil
	}
	reading.Name = "value"
	file := strings.NewReader("value\n\"" + strings.ReplaceAll(text, `"`, `""`) + "\"\n")
	t, err := table.Read(context.Background(), table.Options{Stdin: file, Separator: ',', HeaderLine: 1, Known: []table.Reading{reading}, Threads: 1}, "-")
	if err != nil {
		return 0, err
	}
	defer t.Close()
	values, err := t.Values(0)
	if err != nil || len(values) != 1 {
		return math.NaN(), err
	}
	return values[0], t.Columns()[0].Err
}

// findName returns the index of a name, which matches as that of a column does. description names the list in the error.
func findName(names []string, name, description string) (int, error) {
	if index := slices.Index(names, name); index >= 0 {
		return index, nil
	}
	if t, err := table.FromRows(names, nil); err == nil {
		defer t.Close()
		if index, err := t.Index(name); err == nil {
			return index, nil
		}
	}
	return 0, usage.Errorf("%q is not one of %s: %s", name, description, textlist.Format(names, 20, strconv.Quote))
}

// appendFixed returns the ranges, and one for each fixed value.
func appendFixed(ranges []Range, fixed map[string]any) []Range {
	ranges = slices.Clip(ranges)
	for _, name := range slices.Sorted(maps.Keys(fixed)) {
		ranges = append(ranges, Range{Input: name, Values: []any{fixed[name]}})
	}
	return ranges
}

// mergeRanges returns one range for each of names.
func mergeRanges(names []string, ranges []Range) ([]Range, error) {
	merged := make([]Range, len(names))
	for _, r := range ranges {
		k, err := findName(names, r.Input, "the inputs")
		if err != nil {
			return nil, err
		}
		previous := merged[k]
		if previous.hasValues() && r.hasValues() {
			return nil, usage.Errorf("input %q has more than one range or fixed value", names[k])
		} else if previous.hasValues() {
			r.Low, r.High, r.Values = previous.Low, previous.High, previous.Values
		}
		r.Integer, r.Continuous, r.Log = r.Integer || previous.Integer, r.Continuous || previous.Continuous, r.Log || previous.Log
		merged[k] = r
	}
	return merged, nil
}

// buildSpace returns the allowed values of the inputs, given a range for each, and a note on those that it takes for integers.
func buildSpace(domains []inputDomain, ranges []Range) (s space.Space, notes []string, err error) {
	s = make(space.Space, len(domains))
	var integerNames []string
	for k, r := range ranges {
		if s[k], err = domains[k].buildVariable(r); err != nil {
			return nil, nil, err
		}
		if domains[k].Kind == table.Number && s[k].Step > 0 && !s[k].IsFixed() && !r.Integer {
			integerNames = append(integerNames, domains[k].Name)
		}
	}
	if integerNames != nil {
		notes = append(notes, fmt.Sprintf("only integers are tried for %s, as in the data; --continuous allows any number", textlist.Format(integerNames, 10, strconv.Quote)))
	}
	return s, notes, nil
}

func (d *inputDomain) buildVariable(r Range) (space.Variable, error) {
	isCategorical, hasBounds := d.Kind == table.Text || d.Kind == table.Boolean, r.Low != nil || r.High != nil
	switch {
	case r.Integer && r.Continuous:
		return space.Variable{}, usage.Errorf("input %q cannot be both integer and continuous", d.Name)
	case hasBounds && len(r.Values) > 0:
		return space.Variable{}, usage.Errorf("input %q cannot have both bounds and a list of values", d.Name)
	case isCategorical && (hasBounds || r.Integer || r.Continuous || r.Log):
		return space.Variable{}, usage.Errorf("input %q is not a number, so it takes only a list of values, such as a|b", d.Name)
	case !isCategorical && len(r.Values) == 0:
		return d.buildInterval(r)
	}
	var values []float64
	for _, value := range r.Values {
		raw, err := d.parseValue(value)
		if err != nil {
			return space.Variable{}, err
		}
		if r.Integer && raw != math.Round(raw) || r.Log && raw <= 0 {
			return space.Variable{}, usage.Errorf("%v is not a value of an integer or logarithmic input such as %q", value, d.Name)
		}
		values = append(values, raw)
	}
	for level := d.low; len(r.Values) == 0 && level <= d.high; level++ {
		values = append(values, level)
	}
	if values == nil {
		return space.Variable{}, usage.Errorf("input %q has no data, so it needs a list of values", d.Name)
	}
	v := space.NewList(values, isCategorical)
	v.IsLog = r.Log
	return v, nil
}

func (d *inputDomain) buildInterval(r Range) (v space.Variable, err error) {
	bounds := [2]float64{d.low, d.high}
	for i, bound := range []any{r.Low, r.High} {
		if bound != nil {
			if bounds[i], err = d.parseValue(bound); err != nil {
				return v, err
			}
		}
	}
	v = space.Variable{Low: bounds[0], High: bounds[1], IsLog: r.Log || d.isLog && !r.hasValues()}
	origin := d.low
	if math.IsNaN(origin) {
		origin = v.Low
	}
	switch {
	case d.step > 0 && !r.Continuous && isInteger((v.Low-origin)/d.step) && isInteger((v.High-origin)/d.step):
		v.Step = d.step
	case r.Integer || d.Kind == table.Time:
		v.Step = 1
	}
	if v.Step > 0 {
		v.Low, v.High = math.Ceil(v.Low)+0, math.Floor(v.High)
	}
	switch {
	case math.IsNaN(v.Low+v.High) && (r.hasValues() || d.isOpen):
		return v, usage.Errorf("input %q has no data, so it needs a range with both bounds", d.Name)
	case v.Low > v.High || math.IsInf(v.High-v.Low, 0):
		return v, usage.Errorf("the range of %q must be finite and hold an allowed value, got %g to %g", d.Name, bounds[0], bounds[1])
	case v.IsLog && v.Low <= 0:
		return v, usage.Errorf("the logarithmic range of %q must be positive, got %g to %g", d.Name, v.Low, v.High)
	}
	return v, nil
}

// buildPointTable returns a table with a row for each point.
func buildPointTable(domains []inputDomain, points [][]float64) (*table.Table, error) {
	series := make([]table.Series, len(domains))
	for k, d := range domains {
		switch {
		case d.levels != nil:
			series[k] = table.Texts(d.Name, convertValues(points, k, func(v float64) string { return d.levels[int(v)] }))
		case d.Kind == table.Number:
			series[k] = table.Numbers(d.Name, convertValues(points, k, func(v float64) float64 { return v }))
		case d.Kind == table.Boolean:
			series[k] = table.Booleans(d.Name, convertValues(points, k, func(v float64) bool { return v != 0 }))
		default:
			series[k] = table.Times(d.Name, convertValues(points, k, func(v float64) time.Time { return time.Unix(int64(v), 0) }))
		}
	}
	return table.FromColumns(series...)
}

func convertValues[T any](points [][]float64, index int, convert func(float64) T) []T {
	values := make([]T, len(points))
	for i, point := range points {
		values[i] = convert(point[index])
	}
	return values
}
