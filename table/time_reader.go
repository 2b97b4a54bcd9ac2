package table

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/molf-nn/molf/table/internal/cell"
)

const (
	errSerialDate       cellError = "%s is not a date; if it is a spreadsheet's number for one, format the column as dates and save it again"
	errNotDate          cellError = "%s is not a date or a time; correct it, or declare it a missing value with --na"
	errAmbiguousOrder   cellError = "%s could have its day, month and year in more than one order; choose with --date-order dmy, mdy or ymd"
	errOtherOrder       cellError = "%s does not have its day, month and year in the order of the rest of its column"
	errAmbiguousCentury cellError = "%s has a two-digit year that could be in the past or far in the future; give the earliest possible year, such as --first-year 1930"
	errMissingOffset    cellError = "%s has no UTC offset, but the column's other times, here or in training, have one; name its zone, such as --time-zone Europe/Berlin"
	errUnexpectedOffset cellError = "%s has a UTC offset, but the column's other times, here or in training, have none; name their zone, such as --time-zone Europe/Berlin"
	errOtherOffset      cellError = "%s has another UTC offset than the column's other times, here or in training; name the zone of the local clock, such as --time-zone Europe/Berlin"
)

const (
	// maxClockShift is the largest difference between UTC offsets that is taken for daylight saving time, in seconds.
	maxClockShift = 3600
	// posixFirstYear starts the default window for two-digit years.
	posixFirstYear = 1969
)

// getLatestPlausibleYear returns the last year that a two-digit year is assumed to mean without further evidence.
func getLatestPlausibleYear() int { return time.Now().Year() + 10 }

func getUTCTime(seconds float64) time.Time { return time.Unix(int64(math.Floor(seconds)), 0).UTC() }

func (r *cellReader) readTime(text string, stats *columnStats) (float64, cellError) {
	t, ok := cell.ParseTimestamp(text)
	if !ok {
		n, isNumber := cell.ParseNumeral(text)
		if !isNumber || n.Unit != "" {
			return 0, errNotDate
		}
		if t, ok = cell.DecodeCompactDate(n.GetDefaultValue()); !ok {
			if t, ok = cell.DecodeSerialDate(n.GetDefaultValue()); !ok {
				return 0, errNotDate
			} else if !r.acceptsSerialDates {
				return 0, errSerialDate
			}
		}
	}
	var seconds float64
	if order := slices.Index(dateOrders[:], r.DateOrder); order >= 0 {
		if seconds = t.Seconds[order]; math.IsNaN(seconds) {
			return 0, errOtherOrder
		}
	} else if seconds, ok = t.GetUnambiguousSeconds(); !ok {
		return 0, errAmbiguousOrder
	}
	if t.HasShortYear {
		date := getUTCTime(seconds + float64(t.Offset))
		isImplausible := date.Year() > getLatestPlausibleYear()
		if isImplausible && r.isCenturyAmbiguous {
			return 0, errAmbiguousCentury
		}
		stats.NeedsInference = stats.NeedsInference || isImplausible || r.FirstYear != 0
		first := cmp.Or(r.FirstYear, posixFirstYear)
		year := first + ((date.Year()-first)%100+100)%100
		seconds += float64(date.AddDate(year-date.Year(), 0, 0).Unix() - date.Unix())
	}
	if !t.HasDate {
		return seconds, ""
	}
	return r.convertToLocalClock(seconds, t, stats)
}

// convertToLocalClock returns the local clock time less the column's standard offset,
// r.UTCOffsets[0]. That is Unix time except under daylight saving time, so that a
// daily cycle keeps its phase when the offset changes.
func (r *cellReader) convertToLocalClock(seconds float64, t cell.Timestamp, stats *columnStats) (float64, cellError) {
	low, high := 0, 0
	if len(r.UTCOffsets) == 2 {
		low, high = r.UTCOffsets[0], r.UTCOffsets[1]
	}
	if r.location != nil {
		local := getUTCTime(seconds).In(r.location)
		if u := local.UTC(); !t.HasOffset {
			local = time.Date(u.Year(), u.Month(), u.Day(), u.Hour(), u.Minute(), u.Second(), 0, r.location)
			seconds += float64(local.Unix() - u.Unix())
		}
		if _, offset := local.Zone(); r.NoUTCOffset || r.UTCOffsets != nil && max(low-offset, offset-low) <= maxClockShift {
			seconds += float64(offset - low)
		}
		return seconds, ""
	}
	isInRange := t.Offset >= low && t.Offset <= high
	stats.NeedsInference = stats.NeedsInference || t.HasOffset && !isInRange
	switch {
	case r.NoUTCOffset && t.HasOffset:
		return 0, errUnexpectedOffset
	case r.UTCOffsets == nil:
		return seconds, ""
	case !t.HasOffset && t.HasClock:
		return 0, errMissingOffset
	case !t.HasOffset || isInRange:
		return seconds + float64(t.Offset-low), ""
	case low != high:
		return 0, errOtherOffset
	}
	// The column has one offset. UTC on either side is a change of notation, and a
	// shift of up to an hour is daylight saving time; a cell that could be both is ambiguous.
	isUTC, isShift := low == 0 || t.Offset == 0, max(low-t.Offset, t.Offset-low) <= maxClockShift
	switch {
	case isUTC == isShift:
		return 0, errOtherOffset
	case isShift:
		seconds += float64(t.Offset - low)
	}
	return seconds, ""
}

// dateNamePattern matches the column names that make numbers such as 44927 dates.
var dateNamePattern = regexp.MustCompile(`(?:^|[^\pL])(?i:date|datetime|timestamp|datum|fecha|day)(?:$|[^\p{Ll}])|\p{Ll}Date(?:$|[^\p{Ll}])|日付|日期`)

// inferTimeReading completes the reading of Time column c.
func (p *plan) inferTimeReading(c int, tableOrder DateOrder, reading *Reading, rules *cellRules) {
	counts, known := &p.counts[c], p.known[c]
	reading.DateOrder = cmp.Or(p.options.DateOrder, p.inferDateOrder(c, tableOrder))
	reading.TimeZone, reading.FirstYear = cmp.Or(p.options.TimeZone, known.TimeZone), cmp.Or(p.options.FirstYear, known.FirstYear)
	rules.acceptsSerialDates = counts.CalendarDates > 0 || counts.Dates == 0 && dateNamePattern.MatchString(reading.Name)
	if rules.isKnown {
		reading.UTCOffsets, reading.NoUTCOffset = known.UTCOffsets, known.NoUTCOffset
		return
	}
	if counts.Dates == 0 {
		p.addNote(c, "read its numbers as dates")
	}
	if reading.FirstYear == 0 {
		years := &counts.ShortYears[max(0, slices.Index(dateOrders[:], reading.DateOrder))]
		if reading.FirstYear, rules.isCenturyAmbiguous = inferFirstYear(years); reading.FirstYear != 0 {
			p.addNote(c, fmt.Sprintf("read two-digit years as %d to %d; --first-year overrides that", reading.FirstYear, reading.FirstYear+99))
		}
	}
	offsets := slices.Sorted(maps.Keys(counts.Offsets))
	if slices.ContainsFunc(offsets, func(offset int) bool { return max(offset, -offset) > maxClockShift }) {
		offsets = slices.DeleteFunc(offsets, func(offset int) bool { return offset == 0 }) // UTC is not this clock.
	}
	switch {
	case reading.TimeZone != "":
		location, _ := time.LoadLocation(reading.TimeZone)
		reading.UTCOffsets = getOffsetRange(location)
	case len(offsets) == 0:
		reading.NoUTCOffset = counts.ClocksWithoutOffset > 0
	case counts.ClocksWithoutOffset == 0 || !slices.Equal(offsets, []int{0}):
		reading.UTCOffsets = []int{offsets[0], offsets[len(offsets)-1]}
	}
}

// getOffsetRange returns the standard and the daylight saving offset of a zone, in seconds.
func getOffsetRange(location *time.Location) []int {
	_, january := time.Date(2020, 1, 1, 0, 0, 0, 0, location).Zone()
	_, july := time.Date(2020, 7, 1, 0, 0, 0, 0, location).Zone()
	return []int{min(january, july), max(january, july)}
}

// inferFirstYear selects the century window of two-digit years. It returns 0 if the
// POSIX window gives plausible years. If the years run on across its boundary, as 40
// to 97 do, the window starts in the middle of their largest gap; otherwise they are ambiguous.
func inferFirstYear(isSeen *[100]bool) (firstYear int, isAmbiguous bool) {
	const boundary = posixFirstYear % 100
	if !slices.Contains(isSeen[min(getLatestPlausibleYear()-1999, boundary):boundary], true) {
		return 0, false
	}
	start, largestGap, gap := 0, -1, 0
	for i := range 200 {
		if !isSeen[i%100] {
			gap++
			continue
		}
		if gap > largestGap {
			start, largestGap = i%100, gap
		}
		gap = 0
	}
	if start >= boundary || !slices.Contains(isSeen[boundary:], true) {
		return 0, true
	}
	return 1900 + start - largestGap/2, false
}

func (p *plan) inferDateOrder(c int, tableOrder DateOrder) DateOrder {
	counts := &p.counts[c]
	possible := counts.listPossibleOrders()
	if len(possible) == 1 {
		return possible[0]
	}
	for _, order := range []DateOrder{tableOrder, p.known[c].DateOrder} {
		if slices.Contains(possible, order) || (order == YearFirst && counts.Orders[cell.YearFirst] == slices.Max(counts.Orders[:])) {
			return order
		}
	}
	if len(counts.Delimiters) == 1 && counts.Delimiters["."] && possible[0] == DayFirst {
		p.addNote(c, "read dates with dots as day first; --date-order overrides that")
		return DayFirst
	}
	return ""
}
