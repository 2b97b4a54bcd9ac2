package main

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/molf-nn/molf"
)

func FuzzExpressionsKeepAnyName(f *testing.F) {
	for _, name := range []string{"x", "depth, m", "a=b", "p<0.05", "y<=", `5" pipe`, "温度 (°C)", "temp[-1]", "a|b:c..d"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" || name != strings.TrimSpace(name) || !utf8.ValidString(name) || strings.ContainsAny(name, "\r\n") {
			return
		}
		// A second item makes the option a list, whose items are quoted as in CSV.
		quoteItem := func(item string) listValue { return listValue{`"` + strings.ReplaceAll(item, `"`, `""`) + `",z=1`} }
		constraints, err := parseConstraints("subject-to", quoteItem(name+">=-1e-3"))
		if expected := (molf.Constraint{Name: name, Relation: molf.AtLeast, Value: "-1e-3"}); err != nil || constraints[0] != expected {
			t.Errorf("got %v and error %v, expected %v", constraints, err, expected)
		}
		r, isValid := parseRange(name+"=-2:-1", []string{"a", name})
		if expected := (molf.Range{Input: name, Low: "-2", High: "-1"}); !isValid || !reflect.DeepEqual(r, expected) {
			t.Errorf("got %v, expected %v", r, expected)
		}
	})
}
