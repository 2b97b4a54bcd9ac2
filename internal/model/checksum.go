package model

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"reflect"
)

// computeChecksum returns the CRC-32 of the nonzero values of record, in field order. It is
// independent of the JSON formatting, and of added fields that are zero in older files.
func computeChecksum(record modelRecord) uint32 {
	return crc32.ChecksumIEEE(appendValues(nil, reflect.ValueOf(record)))
}

func appendValues(b []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Pointer:
		return appendValues(b, v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			b = appendValues(b, field)
		}
	case reflect.Slice:
		for i := range v.Len() {
			b = appendValues(b, v.Index(i))
		}
	case reflect.String:
		return append(b, string([]rune(v.String()))...) // as JSON carries it, with invalid bytes replaced
	case reflect.Float64:
		return appendWord(b, math.Float64bits(v.Float()+0))
	case reflect.Int:
		return appendWord(b, uint64(v.Int()))
	case reflect.Bool:
		if v.Bool() {
			return append(b, 1)
		}
	case reflect.Invalid: // a nil pointer
	default:
		panic("the model checksum does not support fields of kind " + v.Kind().String())
	}
	return b
}

func appendWord(b []byte, word uint64) []byte {
	if word == 0 {
		return b
	}
	return binary.LittleEndian.AppendUint64(b, word)
}
