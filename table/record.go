package table

import (
	"bytes"
	"cmp"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/molf-nn/molf/table/internal/csvtext"
	"github.com/molf-nn/molf/table/internal/scan"
)

// FromRecord makes a table of one row from a map with string keys, a struct, or a pointer to either.
// The values are read like the cells of a workbook, with known as [Options.Known].
//
// A value is a number, a Boolean, a string, a [time.Time], a [time.Duration] or a [driver.Valuer],
// or a pointer to one. Nil, NaN, the empty string and the zero time are missing values.
// A field's name is that of its molf tag, or else of its json tag, or else its own. The name "-" omits it.
func FromRecord(record any, known []Reading) (*Table, error) {
	names, values, err := listFields(record)
	if err == nil {
		err = checkNames(names)
	}
	if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	options, index, readings := &Options{Known: known}, newNameIndex(names), make([]Reading, len(names))
	for _, reading := range known {
		if c, ok := index.findName(reading.Name); ok {
			readings[c] = reading
		}
	}
	f := &file{source: &source{options: options}, layout: layout{
		dialect: scan.Dialect{Separator: '\t'}, names: names, isTyped: true, hasOnlyData: true,
		minCells: len(names), maxCells: len(names), usualCells: len(names),
	}}
	for c, value := range values {
		if f.sample, err = appendValue(f.sample, value, &readings[c]); err != nil {
			return nil, &Error{Column: names[c], Message: err.Error()}
		}
		f.sample, f.cellIndices = append(f.sample, '\t'), append(f.cellIndices, c)
	}
	f.sample[len(f.sample)-1] = '\n'
	stream := &Stream{files: fileSet{f}}
	if stream.plan, err = newPlan(stream.files, options); err != nil {
		return nil, err
	}
	return stream.parseBlock(&block{file: f, data: bytes.Clone(f.sample), isLast: true})
}

// listFields returns the names and the values of a record's fields.
func listFields(record any) (names []string, values []reflect.Value, err error) {
	switch v := reflect.Indirect(reflect.ValueOf(record)); {
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			names, values = append(names, key.String()), append(values, v.MapIndex(key))
		}
	case v.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(v.Type()) {
			jsonName, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			name := cmp.Or(field.Tag.Get("molf"), jsonName, field.Name)
			if name != "-" && field.IsExported() && !isEmbeddedRecord(field) {
				value, _ := v.FieldByIndexErr(field.Index) // the fields of a nil embedded pointer are missing values
				names, values = append(names, name), append(values, value)
			}
		}
	default:
		return nil, nil, fmt.Errorf("the record must be a struct or a map with string keys, or a non-nil pointer to one, got %T", record)
	}
	if names == nil {
		return nil, nil, fmt.Errorf("the record must have at least one key or exported field, got an empty %T", record)
	}
	return names, values, nil
}

func isEmbeddedRecord(field reflect.StructField) bool {
	t := field.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return field.Anonymous && t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]()
}

// appendValue appends a value as a cell of package csvtext.
func appendValue(line []byte, v reflect.Value, reading *Reading) ([]byte, error) {
	for depth := 0; depth < 8 && (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface); depth++ {
		v = v.Elem()
	}
	if !v.IsValid() || v.CanFloat() && math.IsNaN(v.Float()) {
		return append(line, csvtext.Null...), nil
	}
	switch value := v.Interface().(type) {
	case time.Time:
		switch {
		case value.IsZero():
			return append(line, csvtext.Null...), nil
		case reading.UTCOffsets != nil || reading.TimeZone != "":
			return value.AppendFormat(line, time.RFC3339Nano), nil
		}
		_, offset := value.Zone() // the training times had no zone, so only the clock counts
		return csvtext.AppendTime(line, value.Add(time.Duration(offset)*time.Second)), nil
	case time.Duration:
		return csvtext.AppendClock(line, value), nil
	case json.Number:
		if _, err := value.Float64(); err == nil {
			return append(line, value...), nil
		}
	case driver.Valuer:
		inner, err := value.Value()
		if err != nil {
			return nil, err
		} else if driver.IsValue(inner) {
			return appendValue(line, reflect.ValueOf(inner), reading)
		}
	case fmt.Stringer:
		if reading.Kind == Text { // an enumeration
			return csvtext.AppendText(line, value.String()), nil
		}
	}
	switch {
	case v.CanFloat():
		return strconv.AppendFloat(line, v.Float(), 'f', -1, v.Type().Bits()), nil
	case v.CanInt():
		return strconv.AppendInt(line, v.Int(), 10), nil
	case v.CanUint():
		return strconv.AppendUint(line, v.Uint(), 10), nil
	case v.Kind() == reflect.Bool:
		return strconv.AppendBool(line, v.Bool()), nil
	case v.Kind() == reflect.String:
		return csvtext.AppendText(line, v.String()), nil
	}
	return nil, fmt.Errorf("the value must be a number, a Boolean, a string or a time, got %s", v.Type())
}
