package table_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/molf-nn/molf/table"
)

func newValueReader(fields []table.Field, options table.Options, values ...float64) (*table.ValueReader, error) {
	stream, _ := binary.Append(nil, binary.LittleEndian, values)
	return table.NewValueReader(bytes.NewReader(stream), fields, options)
}

// readValueColumn returns the description and the values of a stream of one field.
func readValueColumn(field table.Field, options table.Options, values ...float64) (table.Column, []float64, error) {
	reader, err := newValueReader([]table.Field{field}, options, values...)
	if err != nil {
		return table.Column{}, nil, err
	}
	rows, err := reader.ReadTable(len(values))
	if err != nil {
		return table.Column{}, nil, err
	}
	defer rows.Close()
	actual, _ := rows.Values(0)
	return rows.Columns()[0], actual, rows.Columns()[0].Err
}

func TestValueReaderKeepsNumbersExactly(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		fields := make([]table.Field, rapid.IntRange(1, 40).Draw(r, "columnCount"))
		for c := range fields {
			fields[c] = table.Field{Name: fmt.Sprint("x", c), Kind: table.Number}
		}
		rowCount := rapid.IntRange(0, 5000).Draw(r, "rowCount")
		pattern := rapid.SliceOfN(rapid.Float64(), 1, 23).Draw(r, "pattern")
		values := slices.Repeat(pattern, rowCount*len(fields)/len(pattern)+1)
		reader, _ := newValueReader(fields, table.Options{Memory: rapid.Int64Range(1, 1<<20).Draw(r, "memory")}, values...)
		split := rapid.IntRange(0, rowCount).Draw(r, "split")
		for _, count := range []int{split, rowCount - split} {
			rows, err := reader.ReadTable(count)
			if err != nil {
				r.Fatal(err)
			}
			for c := range fields {
				column, _ := rows.Values(c)
				for row := range count {
					if expected := values[row*len(fields)+c]; math.Float64bits(column[row]) != math.Float64bits(expected) {
						r.Fatalf("row %d, column %d: got %v, expected %v", row, c, column[row], expected)
					}
				}
			}
			rows.Close()
			values = values[count*len(fields):]
		}
	})
}

func TestValueReaderSortsLevelsAndInfersNothing(t *testing.T) {
	field := table.Field{Name: "code", Kind: table.Text, Levels: []string{"NA", "7", "", "007", "7"}}
	column, values, err := readValueColumn(field, table.Options{}, 0, 1, 2, 3, 4, math.NaN())
	actual := fmt.Sprint(column.Levels, column.NotMissing, column.Gaps, values, err)
	if expected := "[007 7 NA] [NA] 2 [2 1 NaN 0 1 NaN] <nil>"; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestValueReaderAppliesDeclaredMissingValues(t *testing.T) {
	for _, field := range []table.Field{{Name: "x", Kind: table.Number}, {Name: "x", Kind: table.Text, Levels: []string{"a", "1"}}} {
		_, values, err := readValueColumn(field, withKnown(table.Reading{Name: "x", Kind: field.Kind, NA: []string{"1"}}), 0, 1)
		if actual := fmt.Sprint(values, err); actual != "[0 NaN] <nil>" {
			t.Errorf("%s: got %s, expected [0 NaN]", field.Kind, actual)
		}
	}
}

func TestValueReaderTimesMatchTextReader(t *testing.T) {
	for _, c := range []struct{ zone, zoneOption, winter, summer string }{
		{"", "", "2024-01-15T08:00:00", "2024-07-15T08:00:00"},
		{"", "", "2024-01-15", "2024-07-15"},
		{"+05:30", "", "2024-01-15T08:00:00+05:30", "2024-07-15T08:00:00+05:30"},
		{"Europe/Berlin", "Europe/Berlin", "2024-01-15T08:00:00+01:00", "2024-07-15T08:00:00+02:00"},
	} {
		path := filepath.Join(t.TempDir(), "times.csv")
		if err := os.WriteFile(path, fmt.Appendf(nil, "t,y\n%s,1\n%s,2\n", c.winter, c.summer), 0o600); err != nil {
			t.Fatal(err)
		}
		file := readTable(t, table.Options{TimeZone: c.zoneOption}, path)
		var seconds []float64
		for _, text := range []string{c.winter, c.summer} {
			instant, _ := time.Parse(time.RFC3339[:min(len(text), 19)]+strings.Repeat("Z07:00", len(text)/25), text)
			seconds = append(seconds, float64(instant.Unix()))
		}
		column, values, err := readValueColumn(table.Field{Name: "t", Kind: table.Time, TimeZone: c.zone}, table.Options{}, seconds...)
		expected, _ := file.Values(0)
		reading := file.Columns()[0].Reading
		reading.DateOrder = ""
		if err != nil || !slices.Equal(values, expected) || !reflect.DeepEqual(column.Reading, reading) {
			t.Errorf("%s: got %v, %+v and error %v, expected %v and %+v", c.summer, values, column.Reading, err, expected, reading)
		}
		if c.zoneOption != "" { // the same instants in another zone
			_, values, err = readValueColumn(table.Field{Name: "t", Kind: table.Time, TimeZone: "Asia/Tokyo"}, withKnown(reading), seconds...)
			if err != nil || !slices.Equal(values, expected) {
				t.Errorf("in Asia/Tokyo: got %v and error %v, expected %v", values, err, expected)
			}
		}
	}
}

func TestValueReaderErrors(t *testing.T) {
	withoutZone := withKnown(table.Reading{Name: "x", Kind: table.Time, NoUTCOffset: true})
	for _, c := range []struct {
		field    table.Field
		value    float64
		expected string
	}{
		{table.Field{Kind: table.Number}, math.Inf(1), `row 2, column "x": +Inf is not a finite number`},
		{table.Field{Kind: table.Boolean}, 2, `row 2, column "x": 2 is neither true nor false`},
		{table.Field{Kind: table.Text, Levels: []string{"a"}}, 1, `row 2, column "x": 1 is not an index`},
		{table.Field{Kind: table.Text, Levels: []string{"a", "b"}}, 0.5, "0.5 is not an index"},
		{table.Field{Kind: table.Time}, 1e300, "more than 1e15 seconds"},
		{table.Field{Kind: table.Time, TimeZone: "Mars/Gale"}, 0, `got "Mars/Gale"`},
		{table.Field{Kind: table.Time, TimeZone: "UTC"}, 0, "differs from that in training"},
		{table.Field{Kind: "complex"}, 0, `got "complex"`},
	} {
		c.field.Name = "x"
		if _, _, err := readValueColumn(c.field, withoutZone, 0, c.value); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%+v: got %v, expected an error with %q", c.field, err, c.expected)
		}
	}
}

func TestValueReaderCountsRowsAcrossTables(t *testing.T) {
	reader, _ := newValueReader([]table.Field{{Name: "x", Kind: table.Number}}, table.Options{}, 1, 2, 3, math.Inf(1))
	_, _ = reader.ReadTable(2)
	rows, err := reader.ReadTable(2)
	if err != nil || !strings.HasPrefix(fmt.Sprint(rows.Columns()[0].Err), "row 4,") {
		t.Errorf("got %+v and error %v, expected a column error in row 4", rows, err)
	}
	if _, err := reader.ReadTable(1); err == nil {
		t.Error("expected an error past the end of the stream")
	}
}
