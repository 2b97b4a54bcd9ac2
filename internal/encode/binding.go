package encode

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Binding converts chunks of a table's columns to a schema's raw values.
// It is safe for concurrent use.
type Binding struct{ columns []columnBinding }

// columnBinding maps a table column to one raw value.
type columnBinding struct {
	column      int                                             // −1 if the input is unused and absent from the table
	convert     func(v float64) float64                         // nil if the values are already raw
	findInvalid func(values []float64) (row int, reason string) // optional; returns row −1 if all values are valid
}

// CellError is a value in a chunk that is invalid for a schema.
type CellError struct {
	Row, Column int
	Reason      string
}

func (e *CellError) Error() string { return e.Reason }

// BindInputs finds the schema's inputs among columns, by their exact names.
// An absent input is an error, unless it is Unused.
func (s *Schema) BindInputs(columns []Column) (*Binding, error) {
	b, columnIndices := &Binding{}, indexColumnsByName(columns)
	for _, in := range s.Inputs {
		switch j, found := columnIndices[in.Name]; {
		case in.Unused && (!found || columns[j].Kind != in.Kind):
			b.columns = append(b.columns, columnBinding{column: -1})
		case !found:
			return nil, fmt.Errorf("input %q is missing", in.Name)
		default:
			b.columns = append(b.columns, newColumnBinding(j, columns[j], in.Kind, in.Levels))
		}
	}
	return b, nil
}

// BindTargets finds the schema's targets among columns. The raw value of a class is its index, or UnknownLevel.
func (s *Schema) BindTargets(columns []Column) (*Binding, error) {
	b, columnIndices := &Binding{}, indexColumnsByName(columns)
	for _, t := range s.Targets {
		j, found := columnIndices[t.Name]
		if !found {
			return nil, fmt.Errorf("target %q is missing", t.Name)
		}
		binding := newColumnBinding(j, columns[j], t.Kind, t.Classes)
		if t.Values != nil {
			binding.convert = func(v float64) float64 {
				if class, found := slices.BinarySearch(t.Values, v); found {
					return float64(class)
				}
				return UnknownLevel
			}
		}
		b.columns = append(b.columns, binding)
	}
	return b, nil
}

func indexColumnsByName(columns []Column) map[string]int {
	columnIndices := make(map[string]int, len(columns))
	for j, c := range columns {
		columnIndices[c.Name] = j
	}
	return columnIndices
}

var kindDescriptions = map[Kind]string{Number: "a number", Boolean: "true or false", Time: "a date or time", Category: "text"}

func newColumnBinding(j int, actual Column, expectedKind Kind, levels []string) columnBinding {
	binding := columnBinding{column: j}
	switch {
	case expectedKind == Category && actual.Hashed:
		binding.findInvalid = func([]float64) (int, string) {
			return 0, fmt.Sprintf("it has far more distinct values than the model's %d categories", len(levels))
		}
	case expectedKind == Category && actual.Kind == Category:
		index, raw := NewLevelIndex(levels), make([]float64, len(actual.Levels))
		for i, level := range actual.Levels {
			raw[i] = index.FindLevel(level)
		}
		binding.convert = func(v float64) float64 { return raw[int(v)] }
	case expectedKind == Category: // every category in this table was parsed as a number, time or Boolean
		index := NewLevelIndex(levels)
		binding.convert = func(v float64) float64 { return index.FindLevel(actual.FormatValue(v)) }
	case actual.Kind == Category || (actual.Kind == Time) != (expectedKind == Time):
		binding.findInvalid = func(values []float64) (int, string) {
			return findInvalidRow(actual, values), fmt.Sprintf("the model expects %s here, not %s", kindDescriptions[expectedKind], kindDescriptions[actual.Kind])
		}
	}
	return binding
}

// findInvalidRow returns the first row whose text is not a number, or else the first that is not missing.
func findInvalidRow(c Column, values []float64) int {
	isPresent := func(v float64) bool { return !math.IsNaN(v) }
	if row := slices.IndexFunc(values, func(v float64) bool {
		_, err := strconv.ParseFloat(c.FormatValue(v), 64)
		return isPresent(v) && err != nil
	}); row >= 0 {
		return row
	}
	return slices.IndexFunc(values, isPresent)
}

// ConvertChunk returns a column of raw values for each bound input or target, given
// rowCount rows with a slice for each of the table's columns. The
// result may share storage with the chunk. An error is a *CellError.
func (b *Binding) ConvertChunk(chunk [][]float64, rowCount int) ([][]float64, error) {
	raw := make([][]float64, len(b.columns))
	for i, binding := range b.columns {
		if binding.column < 0 {
			raw[i] = slices.Repeat([]float64{math.NaN()}, rowCount)
			continue
		}
		raw[i] = chunk[binding.column][:rowCount]
		if binding.findInvalid != nil && rowCount > 0 {
			if row, reason := binding.findInvalid(raw[i]); row >= 0 {
				return nil, &CellError{row, binding.column, reason}
			}
		}
		if binding.convert != nil {
			raw[i] = slices.Clone(raw[i])
			for row, v := range raw[i] {
				if !math.IsNaN(v) {
					raw[i][row] = binding.convert(v)
				}
			}
		}
	}
	return raw, nil
}

// GatherRow sets row to row i of columns.
func GatherRow(row []float64, columns [][]float64, i int) {
	for j, column := range columns {
		row[j] = column[i]
	}
}
