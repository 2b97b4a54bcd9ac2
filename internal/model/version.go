package model

import (
	"reflect"
	"slices"
)

// The names and the number of encodings that format version 1 defines.
var (
	version1Maps        = []string{"identity", "asinh", "sine", "level", "gap"}
	version1Activations = []string{"tanh", "logistic", "relu"}
)

const version1EncodingCount = 3

// getRequiredVersion returns 1 if every release reads the record correctly, and otherwise 2.
func (r *modelRecord) getRequiredVersion() int {
	isNewMap := func(f featureRecord) bool { return !slices.Contains(version1Maps, f.Map) }
	isNewActivation := func(n *netRecord) bool {
		return n != nil && len(n.Hidden) > 0 && !slices.Contains(version1Activations, n.Activation)
	}
	if r.Encoding >= version1EncodingCount || slices.ContainsFunc(r.Nets, isNewActivation) ||
		r.Schema != nil && slices.ContainsFunc(r.Schema.Features, isNewMap) || usesVersion2Field(reflect.ValueOf(r)) {
		return 2
	}
	return 1
}

// usesVersion2Field reports whether v contains a field with the tag version:"2" that contributes to the checksum.
func usesVersion2Field(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return usesVersion2Field(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Tag.Get("version") == "2" && len(appendValues(nil, value)) > 0 || usesVersion2Field(value) {
				return true
			}
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Float64; i++ {
			if usesVersion2Field(v.Index(i)) {
				return true
			}
		}
	}
	return false
}
