package table

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/molf-nn/molf/table/internal/cell"
)

// maxCodeCount is the most distinct numbers that may be codes rather than amounts.
const maxCodeCount = 12

// hasCodeSuffixes reports whether the numbers with suffixes are a few repeated codes, as 2WD and 4WD are.
func (t *typeCounts) hasCodeSuffixes() bool {
	return 2*t.AttachedUnits > t.Cells && len(t.DistinctMeasures) <= maxCodeCount && t.Cells >= 2*len(t.DistinctMeasures)
}

func (t *typeCounts) countMeasures() (count int) {
	for _, unitCount := range t.Units {
		count += unitCount
	}
	return count
}

// hasOnlySIPrefixes reports whether there are suffixes, and all are attached SI prefixes.
func (t *typeCounts) hasOnlySIPrefixes() bool {
	for unit := range t.Units {
		if _, ok := cell.SIPrefixExponents[unit]; !ok {
			return false
		}
	}
	return len(t.Units) > 0 && t.AttachedUnits == t.countMeasures()
}

// usesSIPrefixes reports whether the suffixes are multipliers, as in 470, 1k and 2.2M.
// A single suffix other than k is also a unit: metres, kelvins, moles per litre.
func (t *typeCounts) usesSIPrefixes() bool {
	return t.hasOnlySIPrefixes() && !t.hasCodeSuffixes() && (len(t.Units) > 1 && t.countMeasures() > 2 || t.Units["k"] > 0 && t.Numbers > 0)
}

// inferUnit returns the unit of the column's numbers: a currency, or the most frequent
// suffix if most cells have a unit. A single "12o" is a typing error.
func (t *typeCounts) inferUnit() string {
	best, count := "", 0
	for _, unit := range slices.Sorted(maps.Keys(t.Units)) {
		if t.Units[unit] > t.Units[best] {
			best = unit
		}
		if cell.IsUnit(unit) && (len(unit) > 1 || t.AttachedUnits == 0) {
			count += t.Units[unit]
		}
	}
	if cell.GetCurrencyLength(best+" ") > 0 {
		return best
	}
	if t.hasCodeSuffixes() || 2*max(count, t.Units[best]) <= t.Cells {
		return ""
	}
	return best
}

// inferKind returns the kind of a column. A few invalid cells do not turn numbers or
// dates into text: they are errors.
func (t *typeCounts) inferKind(name string) Kind {
	if t.Booleans > 0 && t.Booleans+t.Bits == t.Cells && (!t.HasNone || !t.HasYesNo) {
		return Boolean
	}
	if t.hasNumericDates(name) {
		return Time
	}
	kind, validCount, distinctValid := Number, t.Numbers, len(t.DistinctNumbers)
	distinctInvalid := len(t.DistinctWords)
	if t.usesSIPrefixes() {
		validCount, distinctValid = validCount+t.countMeasures(), distinctValid+len(t.DistinctMeasures)
	} else if unit := t.inferUnit(); unit != "" {
		validCount, distinctValid = validCount+t.Units[unit], distinctValid+len(t.DistinctMeasures)
		distinctInvalid += len(t.Units) - 1
	} else {
		distinctInvalid += len(t.DistinctMeasures)
	}
	if numericDates := t.CompactDates + t.SerialDates; t.CalendarDates > 0 && numericDates == t.Numbers {
		kind, validCount, distinctValid = Time, t.Dates+numericDates, min(t.Dates+numericDates, maxSetSize)
	} else if t.Dates > validCount {
		kind, validCount, distinctInvalid, distinctValid = Time, t.Dates, distinctInvalid+distinctValid, min(t.Dates, maxSetSize)
	}
	invalidCount, wordCount := t.Cells-validCount, 0
	for word := range t.DistinctWords {
		wordCount += countIf(!cell.HasNumericPrefix(word))
	}
	var (
		isMostlyText   = invalidCount > validCount && min(distinctInvalid, maxSetSize) >= min(distinctValid, maxSetSize)
		areIdentifiers = wordCount >= 10 && 5*invalidCount >= t.Cells // tickets: 1601, 3470, PC 17599
		areCodes       = distinctValid <= maxCodeCount && (validCount >= 2*distinctValid || invalidCount > validCount) &&
			invalidCount >= max(3, 2*distinctInvalid, t.Cells/50) // doors: 2, 3, 4, 5more
	)
	if invalidCount > 0 && (validCount == 0 || isMostlyText || areIdentifiers || areCodes) {
		return Text
	}
	return kind
}

// hasNumericDates reports whether all cells are numbers that encode dates. Serial
// numbers need a name that says so; yyyymmdd needs that, or too many valid dates for chance.
func (t *typeCounts) hasNumericDates(name string) bool {
	if t.Cells == 0 || t.CompactDates < t.Cells && t.SerialDates < t.Cells {
		return false
	}
	return dateNamePattern.MatchString(name) || t.CompactDates == t.Cells && len(t.DistinctNumbers) > 31
}

// hasNumericLabels reports whether strings of a Format that parse as numbers are
// labels rather than numbers stored as text: codes such as 007, texts such as 1.1 and
// 1.10 that share a value or, if the file stores other numbers as numbers, a few repeated integers.
func (t *typeCounts) hasNumericLabels(fileHasTypedNumbers bool) bool {
	if t.TextCells == 0 || t.Fractions == 0 && t.Codes > 0 {
		return t.TextCells > 0
	}
	if t.TextCells < t.Cells || t.Numbers < t.Cells {
		return false
	}
	for text := range t.DistinctNumbers {
		if cell.HasPaddedFraction([]byte(text)) && t.DistinctNumbers[strings.TrimRight(text, "0")] {
			return true
		}
	}
	return fileHasTypedNumbers && t.Fractions == 0 && len(t.DistinctNumbers) < maxSetSize && t.Cells >= 2*len(t.DistinctNumbers)
}

var (
	codePattern = regexp.MustCompile(`^[A-Z]{2,5}$`)
	// outcomeWords are upper-case texts beside which NA means "not available".
	outcomeWords = strings.Fields("OK NG NOK YES NO ON OFF TRUE FALSE PASS FAIL GOOD BAD LOW MED MID HIGH MALE POS NEG")
)

// hasOnlyCodes reports whether all texts are short upper-case codes, such as EU and APAC.
func (t *typeCounts) hasOnlyCodes() bool {
	codeCount := 0
	for word := range t.DistinctWords {
		if !codePattern.MatchString(word) {
			return false
		}
		codeCount += countIf(!slices.Contains(outcomeWords, word))
	}
	return 2*codeCount > len(t.DistinctWords) && t.Numbers == 0
}

// inferDecimalMark returns the mark that the column's own numbers require, if any.
func (t *typeCounts) inferDecimalMark() DecimalMark {
	switch {
	case t.OnlyComma > t.OnlyPoint:
		return Comma
	case t.OnlyPoint > 0:
		return Point
	}
	return ""
}

// listPossibleOrders returns the orders under which the most dates are valid.
func (t *typeCounts) listPossibleOrders() []DateOrder {
	maxCount := slices.Max(t.Orders[:])
	var orders []DateOrder
	for i, order := range dateOrders {
		isUnusual := i == cell.YearFirst && len(orders) > 0 && !t.Delimiters["-"]
		if t.Orders[i] == maxCount && !isUnusual {
			orders = append(orders, order)
		}
	}
	return orders
}
