package table

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/molf-nn/molf/table/internal/scan"
)

// Series is one column's values, for [FromColumns].
type Series struct {
	column Column
	values []float64
}

// Numbers makes a Number column. NaN is a missing value.
func Numbers(name string, values []float64) Series {
	return Series{Column{Name: name, Kind: Number}, values}
}

// Booleans makes a Boolean column.
func Booleans(name string, values []bool) Series {
	column := Column{Name: name, Kind: Boolean, Levels: []string{"false", "true"}}
	return convertSeries(column, values, func(value bool) float64 {
		if value {
			return 1
		}
		return 0
	})
}

// Times makes a Time column. The zero time is a missing value.
func Times(name string, values []time.Time) Series {
	return convertSeries(Column{Name: name, Kind: Time}, values, func(value time.Time) float64 {
		if value.IsZero() {
			return math.NaN()
		}
		return float64(value.Unix()) + float64(value.Nanosecond())/1e9
	})
}

// Texts makes a Text column. The empty string is a missing value.
func Texts(name string, values []string) Series {
	levels := slices.Clone(slices.Compact(slices.Sorted(slices.Values(values))))
	levels = slices.DeleteFunc(levels, func(level string) bool { return level == "" })
	column := Column{Name: name, Kind: Text, Levels: levels}
	return convertSeries(column, values, func(value string) float64 {
		if i, ok := slices.BinarySearch(levels, value); ok {
			return float64(i)
		}
		return math.NaN()
	})
}

func convertSeries[T any](column Column, values []T, field func(T) float64) Series {
	s := Series{column, make([]float64, len(values))}
	for i, value := range values {
		s.values[i] = field(value)
	}
	return s
}

// FromColumns makes a table from a copy of the given columns.
func FromColumns(series ...Series) (*Table, error) {
	columns := make([]Column, len(series))
	rows := 0
	for c, s := range series {
		if c > 0 && len(s.values) != rows {
			message := fmt.Sprintf("it has %d values, but the first column has %d", len(s.values), rows)
			return nil, &Error{Column: s.column.Name, Message: message}
		}
		columns[c], rows = s.column, len(s.values)
	}
	return buildTable(columns, rows, func(dst []float64, column, first int) {
		copy(dst, series[column].values[first:])
	})
}

// FromRows makes a table of numbers from a copy of rows. NaN is a missing value. If
// names is nil, the columns are named "1", "2" and so on.
func FromRows(names []string, rows [][]float64) (*Table, error) {
	if names == nil && len(rows) > 0 {
		names = buildNumberedNames(len(rows[0]))
	}
	for r, row := range rows {
		if len(row) != len(names) {
			return nil, &Error{Line: r + 1, Message: fmt.Sprintf("it has %d values for %d columns", len(row), len(names))}
		}
	}
	columns := make([]Column, len(names))
	for c, name := range names {
		columns[c].Reading = Reading{Name: name, Kind: Number}
	}
	return buildTable(columns, len(rows), func(dst []float64, column, first int) {
		for r := range dst {
			dst[r] = rows[first+r][column]
		}
	})
}

// buildTable makes a table by calling fill for each column of each chunk.
func buildTable(columns []Column, rows int, fill func(dst []float64, column, first int)) (*Table, error) {
	names := listColumnNames(columns)
	if err := checkNames(names); err != nil {
		return nil, &Error{Message: err.Error()}
	}
	t := newTable("", columns, newNameIndex(names), math.MaxInt64)
	t.rowCount, t.totalRows = rows, rows
	for first := 0; first < rows; first += t.chunkRows {
		count := min(t.chunkRows, rows-first)
		record := make([]float64, count*len(columns))
		for c := range t.columns {
			values := record[c*count:][:count]
			fill(values, c, first)
			t.countMissingValues(values, c, first)
		}
		if err := t.chunks.AppendRecord(record); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// countMissingValues adds the values of column c from row first on to its Gaps. An infinity becomes NaN, and sets Err.
func (t *Table) countMissingValues(values []float64, c, first int) {
	column := &t.columns[c]
	for r, value := range values {
		if value-value == 0 {
			continue
		}
		if !math.IsNaN(value) && column.Err == nil {
			column.Err = t.Errorf(first+r, c, "%v is not a finite number", value)
		}
		values[r] = math.NaN()
		column.Gaps++
	}
}

func checkNames(names []string) error {
	if len(names) > MaxColumns {
		return scan.ErrTooManyColumns
	}
	seen := make(map[string]int, len(names))
	for c, name := range names {
		if earlier, ok := seen[name]; ok {
			return fmt.Errorf("columns %d and %d are both named %s; rename one", earlier+1, c+1, quoteText(name))
		}
		seen[name] = c
	}
	return nil
}

func buildNumberedNames(count int) []string {
	names := make([]string, count)
	for c := range names {
		names[c] = strconv.Itoa(c + 1)
	}
	return names
}
