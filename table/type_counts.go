package table

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/molf-nn/molf/internal/missing"
	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/table/internal/cell"
	"github.com/molf-nn/molf/table/internal/csvtext"
)

// typeCounts counts the ways in which a column's cells can be parsed. Its fields
// are exported so that ranks can exchange them.
type typeCounts struct {
	Cells       int // that are not missing
	QuotedCells int // of a text file
	TextCells   int // strings of a Format

	Booleans       int
	Bits           int       // 0 and 1
	HasYesNo       bool      // some Boolean is not spelled true or false
	HasNone        bool      // some missing value is spelled "none"
	HasBareNA      bool      // some missing value is an unquoted NA
	MissingAsLabel stringSet // spellings of a missing value that may be categories

	Numbers                        int            // without a unit
	Units                          map[string]int // numbers with each unit
	AttachedUnits                  int            // numbers with a unit and no space before it
	OnlyPoint, OnlyComma           int            // numbers that are valid under one decimal mark
	AmbiguousPoint, AmbiguousComma int            // numbers such as 1.234 and 1,234
	Percentages, AboveOne          int            // numbers with a %, and those without one whose magnitude exceeds 1
	Fractions                      int            // numbers that are not integers
	Codes, PaddedFractions         int            // numbers such as 007 and 1.10
	CompactDates, SerialDates      int            // numbers such as 20230101 and 44927

	Dates               int                        // timestamps and durations
	CalendarDates       int                        // those that have a date
	ClocksWithoutOffset int                        // those that also have a time of day, but no UTC offset
	Offsets             map[int]bool               // in seconds
	Orders              [cell.OrderCount]int       // dates in digits that are valid in each order
	ShortYears          [cell.OrderCount][100]bool // the two-digit years under each order
	Delimiters          stringSet                  // between the fields of dates

	DistinctNumbers, DistinctMeasures, DistinctWords stringSet
}

// stringSet holds the first maxSetSize distinct strings that are added to it.
type stringSet map[string]bool

const maxSetSize = 48

func (s *stringSet) add(member string) {
	if *s == nil {
		*s = stringSet{}
	}
	if len(*s) < maxSetSize {
		(*s)[member] = true
	}
}

func (s *stringSet) merge(other stringSet) {
	if len(*s) < maxSetSize {
		for _, member := range slices.Sorted(maps.Keys(other)) {
			s.add(member)
		}
	}
}

func (t *typeCounts) addCell(field []byte, origin cellOrigin, r *cellReader) {
	// The fast path: a typed number, or a plain one that can add no evidence about the decimal mark.
	value, end, ok := cell.ScanDecimal(field, 0, '.')
	if ok && end == len(field) && (origin == originTypedValue || len(t.DistinctNumbers) >= maxSetSize && t.OnlyPoint > 0) {
		if !r.isSentinel(value) {
			t.addOrigin(origin)
			t.addPlainNumber(field, value, false)
			if origin != originTypedValue {
				t.OnlyPoint += bytes.Count(field, []byte{'.'})
			}
		}
		return
	}
	text := spelling.Normalize(string(field))
	if r.isDeclaredMissing(text) || origin == originTypedValue && text == csvtext.UnsavedFormula {
		return
	}
	if cell.IsMissingNonText(text) {
		t.HasNone = t.HasNone || strings.EqualFold(text, "none")
		t.HasBareNA = t.HasBareNA || text == "NA" && origin == originUntyped
		if mayBeLabel(text, origin) {
			t.MissingAsLabel.add(text)
		}
		return
	}
	if n, ok := cell.ParseNumeral(text); ok {
		if !r.isSentinel(n.PointValue) && !r.isSentinel(n.CommaValue) {
			t.addOrigin(origin)
			t.addNumeral(text, n)
		}
		return
	}
	t.addOrigin(origin)
	if timestamp, ok := cell.ParseTimestamp(text); ok {
		t.addTimestamp(timestamp)
		return
	}
	if _, _, ok := csvtext.ParseDuration(text); ok && origin == originTypedValue {
		t.Dates++
		return
	}
	if _, ok := cell.ParseBooleanWord(text); ok {
		t.Booleans++
		t.HasYesNo = t.HasYesNo || len(text) <= len("yes")
	}
	t.DistinctWords.add(text)
}

// mayBeLabel reports whether a spelling of a missing value can be a category: the code
// NA, or a string in a Format, which has nulls for missing values.
func mayBeLabel(text string, origin cellOrigin) bool {
	if origin == originTypedText {
		return text != "" && missing.IsMissing(text) && text[0] != '#' && text != csvtext.Null
	}
	return text == "NA"
}

func (t *typeCounts) addOrigin(origin cellOrigin) {
	t.Cells++
	t.QuotedCells += countIf(origin == originQuoted)
	t.TextCells += countIf(origin == originTypedText)
}

func countIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (t *typeCounts) addNumeral(text string, n cell.Numeral) {
	switch {
	case math.IsNaN(n.CommaValue):
		t.OnlyPoint++
	case math.IsNaN(n.PointValue):
		t.OnlyComma++
	case n.IsAmbiguous() && strings.Contains(text, ","):
		t.AmbiguousComma++
	case n.IsAmbiguous():
		t.AmbiguousPoint++
	}
	if n.Unit == "" {
		t.addPlainNumber([]byte(text), n.GetDefaultValue(), n.IsPercent)
		return
	}
	t.AboveOne += countIf(math.Abs(n.GetDefaultValue()) > 1)
	t.AttachedUnits += countIf(n.IsUnitAttached)
	t.DistinctMeasures.add(text)
	t.addUnit(n.Unit, 1)
}

// addPlainNumber counts a number that has no unit.
func (t *typeCounts) addPlainNumber(field []byte, value float64, isPercent bool) {
	t.Numbers++
	if len(t.DistinctNumbers) < maxSetSize {
		t.DistinctNumbers.add(string(field))
	}
	t.Bits += countIf(len(field) == 1 && value <= 1)
	t.Percentages += countIf(isPercent)
	t.AboveOne += countIf(!isPercent && math.Abs(value) > 1)
	t.Fractions += countIf(value != math.Floor(value))
	t.Codes += countIf(cell.IsCode(field))
	t.PaddedFractions += countIf(cell.HasPaddedFraction(field))
	if _, ok := cell.DecodeCompactDate(value); ok {
		t.CompactDates++
	}
	const firstSerial, lastSerial = 18_264, 54_789 // 1950 to 2049
	t.SerialDates += countIf(value >= firstSerial && value <= lastSerial)
}

func (t *typeCounts) addUnit(unit string, count int) {
	if t.Units == nil {
		t.Units = map[string]int{}
	}
	if len(t.Units) < maxSetSize || t.Units[unit] > 0 {
		t.Units[unit] += count
	}
}

func (t *typeCounts) addOffset(offset int) {
	if t.Offsets == nil {
		t.Offsets = map[int]bool{}
	}
	t.Offsets[offset] = true
}

func (t *typeCounts) addTimestamp(timestamp cell.Timestamp) {
	t.Dates++
	t.CalendarDates += countIf(timestamp.HasDate)
	t.ClocksWithoutOffset += countIf(timestamp.HasClock && !timestamp.HasOffset)
	if timestamp.HasOffset {
		t.addOffset(timestamp.Offset)
	}
	if timestamp.Delimiter != 0 {
		t.Delimiters.add(string(rune(timestamp.Delimiter)))
	}
	for order, seconds := range timestamp.Seconds {
		if math.IsNaN(seconds) {
			continue
		}
		t.Orders[order] += countIf(timestamp.Delimiter != 0)
		if timestamp.HasShortYear {
			t.ShortYears[order][getUTCTime(seconds+float64(timestamp.Offset)).Year()%100] = true
		}
	}
}

// listCounters returns the fields that merge by addition.
func (t *typeCounts) listCounters() []*int {
	return []*int{
		&t.Cells, &t.QuotedCells, &t.TextCells, &t.Booleans, &t.Bits, &t.Numbers, &t.AttachedUnits, &t.OnlyPoint, &t.OnlyComma,
		&t.AmbiguousPoint, &t.AmbiguousComma, &t.Percentages, &t.AboveOne, &t.Fractions, &t.Codes, &t.PaddedFractions,
		&t.CompactDates, &t.SerialDates, &t.Dates, &t.CalendarDates, &t.ClocksWithoutOffset,
	}
}

func (t *typeCounts) merge(other *typeCounts) {
	otherCounters := other.listCounters()
	for i, counter := range t.listCounters() {
		*counter += *otherCounters[i]
	}
	t.HasYesNo, t.HasNone, t.HasBareNA = t.HasYesNo || other.HasYesNo, t.HasNone || other.HasNone, t.HasBareNA || other.HasBareNA
	for order, count := range other.Orders {
		t.Orders[order] += count
		for year, isSeen := range other.ShortYears[order] {
			t.ShortYears[order][year] = t.ShortYears[order][year] || isSeen
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(other.Units)) {
		t.addUnit(unit, other.Units[unit])
	}
	for offset := range other.Offsets {
		t.addOffset(offset)
	}
	t.MissingAsLabel.merge(other.MissingAsLabel)
	t.Delimiters.merge(other.Delimiters)
	t.DistinctNumbers.merge(other.DistinctNumbers)
	t.DistinctMeasures.merge(other.DistinctMeasures)
	t.DistinctWords.merge(other.DistinctWords)
}
