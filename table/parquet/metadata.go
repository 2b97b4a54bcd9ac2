package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/parquet-go/parquet-go"
)

// arrowType is what Arrow's schema says about a column beyond its Parquet type.
type arrowType struct {
	isDuration bool
	unitDigits int            // a duration counts 10^-unitDigits seconds
	location   *time.Location // of a timestamp, or nil
}

// flatTable is a table in a FlatBuffer. Its methods panic on offsets that are out of range.
type flatTable struct {
	data   []byte
	offset int
}

func (t flatTable) getUint16(offset int) int { return int(binary.LittleEndian.Uint16(t.data[offset:])) }

func (t flatTable) getInt32(offset int) int {
	return int(int32(binary.LittleEndian.Uint32(t.data[offset:])))
}

func (t flatTable) dereference(offset int) flatTable {
	return flatTable{t.data, offset + t.getInt32(offset)}
}

// findField returns the offset of a field, or 0 if it has its default value.
func (t flatTable) findField(id int) int {
	vtable, entry := t.offset-t.getInt32(t.offset), 4+2*id
	if entry >= t.getUint16(vtable) || t.getUint16(vtable+entry) == 0 {
		return 0
	}
	return t.offset + t.getUint16(vtable+entry)
}

func (t flatTable) getChild(id int) flatTable { return t.dereference(t.findField(id)) }

func (t flatTable) getString(id int) string {
	if t.findField(id) == 0 {
		return ""
	}
	start := t.getChild(id).offset
	return string(t.data[start+4:][:t.getInt32(start)])
}

// readArrowTypes decodes the top-level fields of the Arrow IPC message that Arrow's
// writers store under the key ARROW:schema. See Message.fbs and Schema.fbs in Arrow's format.
func readArrowTypes(file *parquet.File) (types map[string]arrowType, err error) {
	const (
		messageHeader, schemaFields         = 2, 1
		fieldName, fieldTypeID, fieldType   = 0, 2, 3
		timestampTypeID, durationTypeID     = 10, 18
		timestampZone, durationUnit         = 1, 0
		prefixBytes, defaultUnitMillisecond = 8, 1
	)
	encoded, ok := file.Lookup("ARROW:schema")
	if !ok {
		return nil, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its Arrow schema is invalid: %v", cause)
		}
	}()
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, fmt.Errorf("its Arrow schema is invalid: %w", err)
	}
	start := prefixBytes // a continuation marker and a length
	if binary.LittleEndian.Uint32(data) != 0xffffffff {
		start = prefixBytes / 2
	}
	fields := flatTable{data: data}.dereference(start).getChild(messageHeader).getChild(schemaFields)
	types = map[string]arrowType{}
	for i := range fields.getInt32(fields.offset) {
		field := fields.dereference(fields.offset + 4 + 4*i)
		if field.findField(fieldTypeID) == 0 {
			continue
		}
		switch data[field.findField(fieldTypeID)] {
		case durationTypeID:
			unit := defaultUnitMillisecond
			if offset := field.getChild(fieldType).findField(durationUnit); offset != 0 {
				unit = min(field.getUint16(offset), 3)
			}
			types[field.getString(fieldName)] = arrowType{isDuration: true, unitDigits: 3 * unit}
		case timestampTypeID:
			types[field.getString(fieldName)] = arrowType{location: findLocation(field.getChild(fieldType).getString(timestampZone))}
		}
	}
	return types, nil
}

// findLocation resolves an IANA name or an offset such as +09:00, or returns nil.
func findLocation(name string) *time.Location {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset)
	}
	if location, err := time.LoadLocation(name); err == nil && name != "" {
		return location
	}
	return nil
}

// rangeIndex is a pandas RangeIndex, which is stored only in the metadata.
type rangeIndex struct {
	Kind, Name        string
	Start, Stop, Step int64
}

// findRangeIndex returns the file's RangeIndex, if it has a name and one value for each row.
func findRangeIndex(file *parquet.File) (index rangeIndex, ok bool) {
	text, _ := file.Lookup("pandas")
	var metadata struct {
		Indices []rangeIndex `json:"index_columns"`
	}
	// Unmarshal fails for an index that is stored as a column, whose entry is a string.
	if json.Unmarshal([]byte(text), &metadata) != nil || len(metadata.Indices) != 1 {
		return index, false
	}
	index = metadata.Indices[0]
	if index.Kind != "range" || index.Name == "" || index.Step == 0 {
		return index, false
	}
	length := math.Ceil(float64(index.Stop-index.Start) / float64(index.Step))
	return index, length == float64(file.NumRows())
}
