package export

import (
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/spelling"
)

// AcceptsText reports whether any text denotes a value of v that is not missing.
func (v variable) AcceptsText() bool { return v.Kind == encode.Category || v.Kind == encode.Boolean }

// AcceptsText reports whether any input does.
func (f *function) AcceptsText() bool { return slices.ContainsFunc(f.Inputs, variable.AcceptsText) }

// assignMatchers gives each input a matcher. Inputs with the same spellings share one.
func (d *description) assignMatchers() {
	indices := map[string]int{}
	for _, acceptsText := range []bool{true, false} {
		d.TextMatcherCount = len(d.matchers)
		for _, f := range d.ListFunctions() {
			for i, in := range f.Inputs {
				if in.AcceptsText() != acceptsText {
					continue
				}
				reading := d.GetReading(in)
				key := fmt.Sprintf("%q", [][]string{{string(in.Kind)}, in.Levels, reading.NA, reading.NotMissing})
				if _, exists := indices[key]; !exists {
					indices[key], d.matchers = len(d.matchers), append(d.matchers, d.model.BuildMatcher(in.Input))
				}
				f.Inputs[i].Matcher = indices[key]
			}
		}
	}
}

// GetSpellings returns the table through which every format parses text.
func (d *description) GetSpellings() *spelling.Table {
	if d.spellings == nil {
		d.spellings = spelling.BuildTable(d.matchers)
	}
	return d.spellings
}

// ListTextKeys returns the keys of the matchers of text and Boolean inputs.
func (d *description) ListTextKeys() [][spelling.PassCount][]spelling.Key {
	return d.GetSpellings().Keys[:d.TextMatcherCount]
}

// GetNonErrorCharacters returns the characters that no spreadsheet error has.
func (d *description) GetNonErrorCharacters() string {
	return string(d.GetSpellings().NonErrorCharacters)
}

// ComputeTextCapacity returns the size of a buffer for any spelling of a key, with some padding.
// A wide character has three times the bytes of its ASCII form.
func (d *description) ComputeTextCapacity() int {
	longest := 0
	for _, passes := range d.ListTextKeys() {
		for _, key := range slices.Concat(passes[:]...) {
			longest = max(longest, len(key.Text))
		}
	}
	return 3*longest + 128
}

// formatText returns a text that the matcher of v maps to the raw value.
func (d *description) formatText(v variable, value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case v.Kind == encode.Boolean:
		return fmt.Sprint(value != 0)
	case value != encode.UnknownLevel:
		return v.Levels[int(value)]
	}
	text := "new category"
	for d.matchers[v.Matcher].FindValue(text) != spelling.Unknown {
		text += "+"
	}
	return text
}
