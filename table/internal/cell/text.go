// Package cell parses the text of one table cell as a number, a timestamp or a Boolean.
package cell

import (
	"slices"
	"strings"

	"github.com/molf-nn/molf/internal/missing"
)

// IsMissing reports whether text is a missing value in a column of any kind.
func IsMissing(text string) bool { return missing.IsMissing(text) || missing.IsSpreadsheetError(text) }

// IsMissingNonText reports whether text is a missing value in a column of numbers, times or Booleans.
func IsMissingNonText(text string) bool {
	return IsMissing(text) || slices.ContainsFunc(missing.NonTextSpellings, func(spelling string) bool {
		return len(spelling) == len(text) && strings.EqualFold(spelling, text)
	})
}

// ParseBooleanWord returns 0 or 1 for the spellings that imply a Boolean column: no digits or single letters.
func ParseBooleanWord(text string) (value float64, ok bool) {
	if len(text) < 2 || len(text) > len("verdadero") || IsDigit(text[0]) {
		return 0, false
	}
	isTrue, ok := missing.BooleanSpellings[strings.ToLower(text)]
	if isTrue {
		value = 1
	}
	return value, ok
}

// HasNumericPrefix reports whether text starts with a digit, after any sign or comparison operator.
func HasNumericPrefix(text string) bool {
	text = strings.TrimLeft(text, "+-−.,<>=~≈≤≥ ")
	return text != "" && IsDigit(text[0])
}

// IsDigit reports whether b is an ASCII digit.
func IsDigit(b byte) bool { return b-'0' < 10 }

// Class is the type of a cell, inferred without regard to its column.
type Class int

// The classes of cell.
const (
	ClassMissing   Class = iota
	ClassValue           // a number, timestamp or Boolean
	ClassMalformed       // has a numeric prefix, but does not parse
	ClassWord
)

// Classify returns the class of a normalized cell.
func Classify(text string) Class {
	if IsMissingNonText(text) {
		return ClassMissing
	}
	_, isNumber := ParseNumeral(text)
	if isNumber {
		return ClassValue
	}
	_, isDate := ParseTimestamp(text)
	_, isBoolean := ParseBooleanWord(text)
	switch {
	case isDate || isBoolean:
		return ClassValue
	case HasNumericPrefix(text):
		return ClassMalformed
	}
	return ClassWord
}
