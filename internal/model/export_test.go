package model

import (
	"encoding/json"
	"reflect"
	"testing"
)

// DecodeUncheckedParts decodes a model file without its checksum and validation.
func DecodeUncheckedParts(data []byte) (Parts, error) {
	var record modelRecord
	if err := json.Unmarshal(data, &record); err != nil {
		return Parts{}, err
	}
	return record.buildParts()
}

// A field that the checksum cannot read, or a type that another package may reorder, would break stored files.
func TestRecordTypesAreLocalAndChecksummed(t *testing.T) {
	var checkType func(reflect.Type)
	checkType = func(fieldType reflect.Type) {
		switch fieldType.Kind() {
		case reflect.Struct:
			if fieldType.PkgPath() != reflect.TypeFor[modelRecord]().PkgPath() {
				t.Errorf("%v is declared outside the record package", fieldType)
			}
			for field := range fieldType.Fields() {
				checkType(field.Type)
			}
		case reflect.Pointer, reflect.Slice:
			checkType(fieldType.Elem())
		default:
			appendValues(nil, reflect.Zero(fieldType)) // panics on an unsupported kind
		}
	}
	checkType(reflect.TypeFor[modelRecord]())
}
