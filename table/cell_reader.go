package table

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/table/internal/cell"
	"github.com/molf-nn/molf/table/internal/csvtext"
)

// cellReader converts the cells of a Number, Boolean or Time column to values.
type cellReader struct {
	Reading
	cellRules
	mark      byte      // the decimal mark for cell.ScanDecimal
	sentinels []float64 // the members of NA that are numbers
	location  *time.Location
	booleans  *spelling.Matcher // of a Boolean column
}

// cellRules are the settings of a cellReader that a model does not store.
type cellRules struct {
	isKnown            bool // the reading comes from Options.Known, so the cells cannot change it
	isLabel            bool // the column is in Options.Labels
	hasOnlyCodes       bool // all texts are upper-case codes, among which NA may be one
	rejectsPercent     bool // the column has numbers such as 13, which may mean 13%
	requiresSuffix     bool // a number without the column's % or SI prefix may be on another scale
	acceptsSerialDates bool
	isCenturyAmbiguous bool
}

// noMark never occurs in UTF-8, so with it ScanDecimal accepts only integers.
const noMark = 0xff

func newCellReader(reading Reading, rules cellRules) cellReader {
	r := cellReader{Reading: reading, cellRules: rules, mark: noMark}
	if reading.Decimal != "" {
		r.mark = reading.Decimal[0]
	}
	for _, declared := range reading.NA {
		if n, ok := cell.ParseNumeral(declared); ok && n.Unit == "" && !math.IsInf(n.PointValue, 0) {
			r.sentinels = append(r.sentinels, n.GetDefaultValue())
		}
	}
	if reading.Kind == Boolean {
		r.booleans = spelling.NewBooleanMatcher(reading.NA)
	}
	if reading.TimeZone != "" {
		r.location, _ = time.LoadLocation(reading.TimeZone) // Options.validate checks the name.
	}
	return r
}

func (r *cellReader) isSentinel(value float64) bool { return slices.Contains(r.sentinels, value) }

// isDeclaredMissing reports whether text is in r.NA.
func (r *cellReader) isDeclaredMissing(text string) bool {
	return slices.ContainsFunc(r.NA, func(spelling string) bool {
		return spelling == text || (r.Kind != Text && strings.EqualFold(spelling, text))
	})
}

// cellError is a format for the message about a cell, given its quoted text.
type cellError string

const (
	errNotNumber      cellError = "%s is not a number; correct it, declare it a missing value with --na, or read the column as categories with --text"
	errNotFinite      cellError = "%s is not a finite number; correct it, or declare it a missing value with --na"
	errAmbiguousMark  cellError = `%s could have a decimal mark or a thousands mark; choose with --decimal "." or --decimal ","`
	errOtherMark      cellError = "%s does not have the decimal mark of the rest of its column"
	errOtherUnit      cellError = "%s does not have the unit of the rest of its column; correct it, or read the column as categories with --text"
	errPercent        cellError = "%s is a percentage, but the column's other numbers, here or in training, are above 1 and have no %%; write them all in one way"
	errMissingSuffix  cellError = "%s lacks the %% or the prefix of the column's other numbers, here or in training, so its scale is unknown; write them all in one way"
	errNotBoolean     cellError = "%s is neither true nor false"
	errUnsavedFormula cellError = "the cell is a formula without a saved value; open the workbook in a spreadsheet program, recalculate it and save it%.0s"
)

func (e cellError) format(text string) string { return fmt.Sprintf(string(e), quoteText(text)) }

// cellOrigin tells how much a file says about the type of a cell.
type cellOrigin int

const (
	originUntyped    cellOrigin = iota // an unquoted cell of a text file
	originQuoted                       // a quoted cell of a text file
	originTypedText                    // a string in a Format
	originTypedValue                   // a number, time, Boolean or null in a Format
)

func (r *rowReader) getOrigin(index int) cellOrigin {
	switch isQuoted := r.IsQuoted[index]; {
	case r.file.isTyped && isQuoted:
		return originTypedText
	case r.file.isTyped:
		return originTypedValue
	case isQuoted:
		return originQuoted
	}
	return originUntyped
}

// readCell returns the value of a normalized cell, or NaN if it is missing or invalid.
// It records in stats whether the cell may change an inferred reading.
func (r *cellReader) readCell(text string, origin cellOrigin, stats *columnStats) (float64, cellError) {
	if text == "" || r.isDeclaredMissing(text) {
		return math.NaN(), ""
	}
	if origin == originTypedValue {
		if count, seconds, ok := csvtext.ParseDuration(text); ok && r.Kind == Time {
			return seconds, ""
		} else if ok && r.Kind == Number {
			stats.HasRawDurations = true
			return count, ""
		}
	}
	var value float64
	var err cellError
	switch r.Kind {
	case Time:
		value, err = r.readTime(text, stats)
	case Boolean:
		if value = r.booleans.FindValue(text); value == spelling.Unknown {
			err = errNotBoolean
		}
	default:
		value, err = r.readNumber(text, origin, stats)
	}
	if err == "" {
		return value, ""
	}
	if n, ok := cell.ParseNumeral(text); cell.IsMissingNonText(text) || (ok && r.isSentinel(n.GetDefaultValue())) {
		err = ""
	}
	return math.NaN(), err
}

func (r *cellReader) readNumber(text string, origin cellOrigin, stats *columnStats) (float64, cellError) {
	n, ok := cell.ParseNumeral(text)
	decimal := r.Decimal
	if origin == originTypedValue {
		decimal = Point
	}
	value := n.GetDefaultValue()
	switch decimal {
	case Point:
		value = n.PointValue
	case Comma:
		value = n.CommaValue
	}
	exponent, isPrefix := cell.SIPrefixExponents[n.Unit]
	if isPrefix && r.SIPrefixes && n.IsUnitAttached {
		value, n.Unit = scaleByPowerOfTen(value, exponent), ""
	}
	stats.NeedsInference = stats.NeedsInference || n.IsPercent || isPrefix && !r.SIPrefixes
	switch {
	case !ok || (n.Unit != "" && r.Unit == ""):
		return 0, errNotNumber
	case n.Unit != "" && n.Unit != r.Unit:
		return 0, errOtherUnit
	case n.IsPercent && r.rejectsPercent:
		return 0, errPercent
	case r.requiresSuffix && n.Unit == "" && !n.IsPercent && value != 0 && (!r.Percent || math.Abs(value) > 1):
		return 0, errMissingSuffix
	case decimal == "" && n.IsAmbiguous():
		return 0, errAmbiguousMark
	case math.IsNaN(value):
		return 0, errOtherMark
	case math.IsInf(value, 0):
		return 0, errNotFinite
	}
	return value, ""
}

// scaleByPowerOfTen shifts the decimal exponent, so that 2.2k is exactly 2200.
func scaleByPowerOfTen(value float64, exponent int) float64 {
	if scaled, err := strconv.ParseFloat(strconv.FormatFloat(value, 'f', -1, 64)+"e"+strconv.Itoa(exponent), 64); err == nil {
		return scaled
	}
	return value * math.Pow10(exponent)
}
