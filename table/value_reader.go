package table

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/molf-nn/molf/table/internal/cell"
)

// Field declares a column of a [ValueReader].
type Field struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Levels are the texts that the values of a Text column index, in any order. The empty text is a missing value.
	Levels []string `json:"levels,omitempty"`
	// TimeZone is the zone of a Time column: an IANA name, or a UTC offset such as "+05:30".
	// If it is empty, the values are clock times without a zone.
	TimeZone string `json:"time_zone,omitempty"`
}

// ValueReader reads tables from a binary stream of typed values, such as another program's
// data frame. It infers nothing. The stream holds consecutive rows, each with a little-endian
// float64 for every field, as its [Kind] defines. NaN is a missing value.
type ValueReader struct {
	source     io.Reader
	columns    []Column
	converters []valueConverter // nil for a column whose values pass unchanged
	index      nameIndex
	memory     int64
	nextRow    int
	buffer     []byte
}

// valueConverter maps a finite value of the stream to that of the table.
type valueConverter func(value float64) (float64, cellError)

const (
	errNotLevelIndex cellError = "%s is not an index of the column's levels"
	errTimeRange     cellError = "%s is more than 1e15 seconds from 1970"
	errOtherZone     cellError = "%.0sthe time zone, or its absence, differs from that in training; convert the times to the zone of the training rows"
)

// NewValueReader returns a reader of the stream in source. Of the options it uses Memory, for
// each table, and Known, for the clocks of times and the declared missing values.
func NewValueReader(source io.Reader, fields []Field, options Options) (*ValueReader, error) {
	if len(fields) == 0 {
		return nil, &Error{Message: "the table has no columns"}
	}
	r := &ValueReader{source: source, columns: make([]Column, len(fields)), converters: make([]valueConverter, len(fields)), memory: options.getMemoryLimit()}
	for c, field := range fields {
		r.columns[c].Reading = Reading{Name: field.Name, Kind: field.Kind}
	}
	names := listColumnNames(r.columns)
	if err := checkNames(names); err != nil {
		return nil, &Error{Message: err.Error()}
	}
	r.index = newNameIndex(names)
	isKnown := make([]bool, len(fields))
	for _, known := range options.Known {
		if c, isFound := r.index.findName(known.Name); isFound && known.Kind == fields[c].Kind {
			known.Name = fields[c].Name
			r.columns[c].Reading, isKnown[c] = known, true
		}
	}
	for c, field := range fields {
		var err error
		if r.converters[c], err = newValueConverter(&r.columns[c], field, isKnown[c]); err != nil {
			return nil, &Error{Column: field.Name, Message: err.Error()}
		}
	}
	return r, nil
}

// newValueConverter completes column from its field.
func newValueConverter(column *Column, field Field, isKnown bool) (valueConverter, error) {
	switch field.Kind {
	case Number:
		return newNumberConverter(column.Reading), nil
	case Boolean:
		column.Levels = []string{"false", "true"}
		return func(value float64) (float64, cellError) {
			if value != 0 && value != 1 {
				return 0, errNotBoolean
			}
			return value, ""
		}, nil
	case Time:
		return newTimeConverter(&column.Reading, field.TimeZone, isKnown)
	case Text:
		return newTextConverter(column, field.Levels), nil
	}
	return nil, fmt.Errorf("the kind must be number, boolean, time or text, got %q", field.Kind)
}

func newNumberConverter(reading Reading) valueConverter {
	if len(reading.NA) == 0 {
		return nil
	}
	reader := newCellReader(reading, cellRules{})
	return func(value float64) (float64, cellError) {
		if reader.isSentinel(value) {
			return math.NaN(), ""
		}
		return value, ""
	}
}

// newTextConverter sets the sorted levels of column, and converts indices of texts to indices of those.
func newTextConverter(column *Column, texts []string) valueConverter {
	present := slices.Clone(texts)
	for i, text := range texts {
		if slices.Contains(column.NA, text) {
			present[i] = ""
		}
	}
	series := Texts(column.Name, present)
	column.Levels = series.column.Levels
	column.NotMissing = nil
	for _, level := range column.Levels {
		if cell.IsMissing(level) {
			column.NotMissing = append(column.NotMissing, level)
		}
	}
	return func(value float64) (float64, cellError) {
		if value < 0 || value >= float64(len(texts)) || value != math.Floor(value) {
			return 0, errNotLevelIndex
		}
		return series.values[int(value)], ""
	}
}

// newTimeConverter converts Unix seconds to the local clock of reading, as for a file. Unless isKnown, it sets that clock.
func newTimeConverter(reading *Reading, zone string, isKnown bool) (valueConverter, error) {
	var location *time.Location
	if zone != "" {
		var err error
		var name string
		if location, name, err = loadLocation(zone); err != nil {
			return nil, err
		}
		if !isKnown {
			reading.TimeZone, reading.UTCOffsets = name, getOffsetRange(location)
		}
	}
	reader := newCellReader(*reading, cellRules{})
	return func(value float64) (float64, cellError) {
		if math.Abs(value) > 1e15 {
			return 0, errTimeRange
		}
		timestamp := cell.Timestamp{HasOffset: location != nil, HasClock: int64(value)%(24*60*60) != 0}
		if location != nil {
			_, timestamp.Offset = getUTCTime(value).In(location).Zone()
		} else if timestamp.HasClock && !isKnown {
			reading.NoUTCOffset = true
		}
		seconds, err := reader.convertToLocalClock(value, timestamp, &columnStats{})
		if err != "" {
			return 0, errOtherZone
		}
		return seconds, ""
	}, nil
}

// loadLocation parses a [Field.TimeZone]. name is empty for a UTC offset.
func loadLocation(zone string) (_ *time.Location, name string, _ error) {
	if t, err := time.Parse("-07:00", zone); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(zone, offset), "", nil
	}
	location, err := time.LoadLocation(zone)
	if err != nil {
		return nil, "", fmt.Errorf("the time zone must be an IANA name or a UTC offset such as +05:30, got %s", quoteText(zone))
	}
	return location, zone, nil
}

// Reset starts another stream with the same fields.
func (r *ValueReader) Reset(source io.Reader) { r.source, r.nextRow = source, 0 }

// ReadTable reads the next rowCount rows. Its errors count rows from the start of the stream.
func (r *ValueReader) ReadTable(rowCount int) (*Table, error) {
	if rowCount < 0 {
		return nil, fmt.Errorf("rowCount must be at least 0, got %d", rowCount)
	}
	t := newTable("", slices.Clone(r.columns), r.index, r.memory)
	t.rowCount, t.totalRows, t.lines = rowCount, rowCount, lineMap{{line: r.nextRow + 1, step: 1}}
	r.nextRow += rowCount
	for first := 0; first < rowCount; first += t.chunkRows {
		if err := r.readChunk(t, first, min(t.chunkRows, rowCount-first)); err != nil {
			t.Close()
			return nil, err
		}
	}
	for c := range t.columns {
		t.columns[c].Reading = r.columns[c].Reading // a time converter may have set NoUTCOffset
	}
	return t, nil
}

func (r *ValueReader) readChunk(t *Table, first, rowCount int) error {
	rowSize := 8 * len(t.columns)
	r.buffer = slices.Grow(r.buffer[:0], rowCount*rowSize)[:rowCount*rowSize]
	if _, err := io.ReadFull(r.source, r.buffer); err != nil {
		return fmt.Errorf("reading %d rows of %d values: %w", t.rowCount, len(t.columns), err)
	}
	record := make([]float64, rowCount*len(t.columns))
	for c, convert := range r.converters {
		values := record[c*rowCount:][:rowCount]
		isFinite := gatherColumn(values, r.buffer[8*c:], rowSize)
		for row := 0; convert != nil && row < rowCount; row++ {
			value := values[row]
			if value-value != 0 {
				continue
			}
			var message cellError
			if values[row], message = convert(value); message != "" {
				values[row] = math.NaN()
				if t.columns[c].Err == nil {
					t.columns[c].Err = t.Errorf(first+row, c, string(message), strconv.FormatFloat(value, 'g', -1, 64))
				}
			}
		}
		if !isFinite || convert != nil {
			t.countMissingValues(values, c, first)
		}
	}
	return t.chunks.AppendRecord(record)
}

// gatherColumn decodes values that start stride bytes apart in source, and reports whether all are finite.
func gatherColumn(values []float64, source []byte, stride int) (isFinite bool) {
	var carries uint64
	for row := range values {
		bits := binary.LittleEndian.Uint64(source[row*stride : row*stride+8 : row*stride+8])
		values[row] = math.Float64frombits(bits)
		carries |= bits&^(1<<63) + 1<<52 // sets the top bit if the exponent is all ones
	}
	return carries>>63 == 0
}
