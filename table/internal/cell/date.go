package cell

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// The orders of day, month and year, as indices into [Timestamp.Seconds].
const (
	DayFirst = iota
	MonthFirst
	YearFirst
	OrderCount
)

// Timestamp is a date, a time of day or both.
type Timestamp struct {
	Seconds   [OrderCount]float64 // Unix seconds under each order, or NaN if invalid
	Delimiter byte                // between the date fields, if their order is ambiguous
	Offset    int                 // seconds east of UTC, already subtracted from Seconds

	HasDate, HasClock, HasOffset bool
	HasShortYear                 bool // the year has two digits, and is taken to be from 1969 to 2068
}

// GetUnambiguousSeconds returns the time on which all valid orders agree. A leading
// two-digit year is considered only with hyphens, or if no other order is valid.
func (s Timestamp) GetUnambiguousSeconds() (seconds float64, ok bool) {
	for i, candidate := range s.Seconds {
		if math.IsNaN(candidate) || (i == YearFirst && s.Delimiter != '-' && ok) {
			continue
		}
		if ok && candidate != seconds {
			return 0, false
		}
		seconds, ok = candidate, true
	}
	return seconds, ok
}

var cjkDates = strings.NewReplacer("年", "-", "月", "-", "日", "")

// ParseTimestamp parses a normalized cell such as 2024-01-31T12:00:00Z, 31/01/24 9:05 pm,
// Wed, 31 Jan 2024 or 12:30. A time with no offset is taken as UTC.
func ParseTimestamp(text string) (Timestamp, bool) {
	if len(text) < len("0:00") || len(text) > 64 {
		return Timestamp{}, false
	}
	if s, ok := parseTimestampFields(text); ok || !IsDigit(text[len(text)-2]) {
		return s, ok
	}
	if seconds, ok := parseDuration(text); ok {
		return newTimestamp(seconds), true
	}
	for _, layout := range fixedLayouts {
		if len(text) < len(layout)-1 {
			continue
		}
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			s := newTimestamp(float64(t.Unix()) + float64(t.Nanosecond())/1e9)
			_, s.Offset = t.Zone()
			s.HasDate, s.HasClock, s.HasShortYear = true, strings.Contains(layout, "15"), !strings.Contains(layout, "2006")
			s.HasOffset = strings.HasSuffix(layout, "Z") || strings.HasSuffix(layout, "-0700")
			return s, true
		}
	}
	return Timestamp{}, false
}

// fixedLayouts are the formats without delimited day, month and year fields before
// the time: Excel's months, SAS and Stata, C, web servers and ISO 8601 basic.
var fixedLayouts = []string{
	"Jan-06", "02Jan2006", "02Jan2006:15:04:05", "02Jan2006 15:04:05", time.ANSIC, time.UnixDate,
	"02/Jan/2006:15:04:05 -0700", "20060102T150405", "20060102T150405Z", "20060102_150405", "20060102 15:04:05",
}

// newTimestamp returns a timestamp that is the same under every order.
func newTimestamp(seconds float64) Timestamp {
	return Timestamp{Seconds: [...]float64{seconds, seconds, seconds}}
}

func parseTimestampFields(text string) (s Timestamp, ok bool) {
	isISO := len(text) >= len("2024-01") && text[4] == '-' && IsDigit(text[1]) && IsDigit(text[2])
	if !isISO && strings.Contains(text, "年") {
		text = strings.TrimSuffix(cjkDates.Replace(text), "-")
	}
	r := dateParser{rest: text}
	// An ISO date, the most frequent form, starts with neither a clock nor a weekday.
	if !isISO {
		if seconds, ok := r.parseClock(); ok {
			return newTimestamp(seconds), r.rest == ""
		}
		r.rest = text
		if r.parseName(weekdayNames) > 0 {
			r.skipAny(", ")
		}
	}
	s, ok = r.parseDate()
	if s.HasDate = true; !ok || r.rest == "" {
		return s, ok
	}
	if !r.skipAny("Tt_, ") {
		return s, false
	}
	seconds, ok := r.parseClock()
	for i := range s.Seconds {
		s.Seconds[i] += seconds
	}
	s.HasClock, s.HasOffset, s.Offset = true, r.hasOffset, r.offset
	return s, ok && r.rest == ""
}

// parseDuration parses -1:30:00, and a day count before a clock time, as in
// "2 days 03:00:00" and "-1 day, 23:00:00", where the sign belongs to the days.
func parseDuration(text string) (seconds float64, ok bool) {
	r := dateParser{rest: text}
	sign := 1.0
	if r.consumeWord("-") {
		sign = -1
	}
	afterSign := r.rest
	if days := r.parseField(); days.digits > 0 && r.consumeWord(" day") && r.skipAny("s, +") {
		seconds, ok = r.parseClock()
		return sign*secondsPerDay*float64(days.value) + seconds, ok && r.rest == ""
	}
	r.rest = afterSign
	seconds, ok = r.parseClock()
	return sign * seconds, ok && r.rest == ""
}

const secondsPerDay = 24 * 60 * 60

// DecodeCompactDate decodes a number whose digits are yyyymmdd, yyyymmddhhmm or yyyymmddhhmmss.
func DecodeCompactDate(value float64) (Timestamp, bool) {
	if !(value >= 1e7 && value < 1e14) || value != math.Floor(value) {
		return Timestamp{}, false
	}
	digits := strconv.FormatInt(int64(value), 10)
	t, err := time.Parse("20060102150405"[:len(digits)], digits)
	s := newTimestamp(float64(t.Unix()))
	s.HasDate, s.HasClock = true, len(digits) > 8
	return s, err == nil && t.Year() >= 1800 && t.Year() < 2200 && (len(digits) == 8 || len(digits) == 12 || len(digits) == 14)
}

// DecodeSerialDate decodes a spreadsheet's count of days from 30 December 1899, if
// it falls from 1927 to 2099.
func DecodeSerialDate(days float64) (Timestamp, bool) {
	const unixEpochDay = 25569
	s := newTimestamp(math.Round((days-unixEpochDay)*secondsPerDay*1000) / 1000)
	s.HasDate, s.HasClock = true, days != math.Floor(days)
	return s, days >= 10_000 && days < 73_051
}

type dateParser struct {
	rest      string
	offset    int
	hasOffset bool
}

var (
	monthNames   = strings.Fields("january february march april may june july august september october november december")
	weekdayNames = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

// field is a number in a date, or a month's name, which has no digits.
type field struct{ value, digits int }

func (r *dateParser) parseField() field {
	var f field
	for f.digits < min(len(r.rest), 9) && IsDigit(r.rest[f.digits]) {
		f.value = 10*f.value + int(r.rest[f.digits]-'0')
		f.digits++
	}
	r.rest = r.rest[f.digits:]
	return f
}

func (r *dateParser) peekLetters() string {
	n := 0
	for n < len(r.rest) && (r.rest[n]|0x20)-'a' < 26 {
		n++
	}
	return r.rest[:n]
}

// parseName consumes three or more letters of one of names, and returns its 1-based index or 0.
func (r *dateParser) parseName(names []string) int {
	if word := r.peekLetters(); len(word) >= 3 {
		for i, name := range names {
			if len(word) <= len(name) && strings.EqualFold(word, name[:len(word)]) {
				r.rest = r.rest[len(word):]
				return i + 1
			}
		}
	}
	return 0
}

// skipAny consumes a run of the given characters, and reports whether it was nonempty.
func (r *dateParser) skipAny(characters string) bool {
	before := len(r.rest)
	for r.rest != "" && containsByte(characters, r.rest[0]) {
		r.rest = r.rest[1:]
	}
	return len(r.rest) < before
}

// containsByte is inlined, which makes it faster than strings.IndexByte for a short set.
func containsByte(set string, b byte) bool {
	for i := range len(set) {
		if set[i] == b {
			return true
		}
	}
	return false
}

// consumeWord consumes word, in any letter case, if it is next.
func (r *dateParser) consumeWord(word string) bool {
	found := len(r.rest) >= len(word) && strings.EqualFold(r.rest[:len(word)], word)
	if found {
		r.rest = r.rest[len(word):]
	}
	return found
}

// parseFields parses two or three date fields and their delimiters.
func (r *dateParser) parseFields() (f [3]field, delimiters [2]byte, count int) {
	for count < len(f) {
		if count > 0 {
			if r.rest == "" {
				break
			}
			if delimiters[count-1] = r.rest[0]; !r.skipAny("-/., ") {
				return f, delimiters, 0
			}
		}
		if f[count] = r.parseField(); f[count].digits == 0 {
			if f[count].value = r.parseName(monthNames); f[count].value == 0 {
				return f, delimiters, 0
			}
		} else if len(r.peekLetters()) == 2 {
			_ = r.consumeWord("st") || r.consumeWord("nd") || r.consumeWord("rd") || r.consumeWord("th")
		}
		count++
	}
	return f, delimiters, count
}

// parseISODate is the fast path for yyyy-mm-dd. For any other text it consumes nothing.
func (r *dateParser) parseISODate() (midnight float64, ok bool) {
	const length = len("2024-01-31")
	t := r.rest
	if len(t) < length || t[4] != '-' || t[7] != '-' || len(t) > length && t[length] != 'T' && t[length] != ' ' {
		return 0, false
	}
	var values [4]int // century, year, month and day
	for i, start := range [...]int{0, 2, 5, 8} {
		if !IsDigit(t[start]) || !IsDigit(t[start+1]) {
			return 0, false
		}
		values[i] = 10*int(t[start]-'0') + int(t[start+1]-'0')
	}
	r.rest = t[length:]
	return computeMidnight(field{100*values[0] + values[1], 4}, field{values[2], 2}, field{values[3], 2}), true
}

func (r *dateParser) parseDate() (s Timestamp, ok bool) {
	if midnight, ok := r.parseISODate(); ok {
		return newTimestamp(midnight), !math.IsNaN(midnight)
	}
	f, delimiters, count := r.parseFields()
	first := field{1, 1}
	named := f[0].digits == 0 || f[1].digits == 0
	var day float64
	switch {
	case count == 2 && f[0].digits == 4 && (named || (f[1].digits == 2 && (delimiters[0] == '-' || delimiters[0] == '/'))):
		day = computeMidnight(f[0], f[1], first)
	case count == 2 && f[1].digits == 4 && (named || delimiters[0] == '/'):
		day = computeMidnight(f[1], f[0], first)
	case count < 3 || (!named && (delimiters[0] != delimiters[1] || delimiters[0] == ' ' || delimiters[0] == ',')):
		return s, false
	case f[0].digits == 4:
		day = computeMidnight(f[0], f[1], f[2])
	case f[0].digits == 0:
		day = computeMidnight(f[2], f[0], f[1])
	case named:
		day = computeMidnight(f[2], f[1], f[0])
	default:
		s.Delimiter, s.HasShortYear = delimiters[0], f[2].digits <= 2
		s.Seconds = [...]float64{computeMidnight(f[2], f[1], f[0]), computeMidnight(f[2], f[0], f[1]), computeMidnight(f[0], f[1], f[2])}
		return s, !math.IsNaN(s.Seconds[0]) || !math.IsNaN(s.Seconds[1]) || !math.IsNaN(s.Seconds[2])
	}
	s = newTimestamp(day)
	s.HasShortYear = count == 3 && f[0].digits != 4 && f[2].digits == 2
	return s, !math.IsNaN(day)
}

// computeMidnight returns the start of a day in Unix seconds, or NaN for an invalid date.
func computeMidnight(year, month, day field) float64 {
	if year.digits == 2 { // 1969 to 2068, as in POSIX
		year = field{1969 + (year.value+31)%100, 4}
	}
	if year.digits != 4 || month.digits > 2 || month.value < 1 || month.value > 12 || day.digits < 1 || day.digits > 2 {
		return math.NaN()
	}
	t := time.Date(year.value, time.Month(month.value), day.value, 0, 0, 0, 0, time.UTC)
	if day.value == 0 || day.value > 28 && t.Day() != day.value {
		return math.NaN()
	}
	return float64(t.Unix())
}

// parseClock parses a time of day or a duration, and returns its seconds in UTC.
func (r *dateParser) parseClock() (seconds float64, ok bool) {
	hour := r.parseField()
	if hour.digits == 0 || !r.consumeWord(":") {
		return 0, false
	}
	minute, second := r.parseField(), field{}
	if r.consumeWord(":") {
		if second = r.parseField(); second.digits != 2 {
			return 0, false
		}
		if r.consumeWord(".") || r.consumeWord(",") {
			fraction := r.parseField()
			r.skipAny("0123456789")
			seconds = float64(fraction.value) / powersOfTen[fraction.digits]
		}
	}
	if minute.digits != 2 || minute.value > 59 || second.value > 60 {
		return 0, false
	}
	r.skipAny(" ")
	if r.consumeWord("am") || r.consumeWord("a.m.") {
		hour.value %= 12
	} else if r.consumeWord("pm") || r.consumeWord("p.m.") {
		hour.value = hour.value%12 + 12
	}
	r.offset, ok = r.parseOffset()
	return seconds + float64(3600*hour.value+60*minute.value+second.value-r.offset), ok
}

// parseOffset parses an optional UTC offset, in seconds. Abbreviations such as CST
// are ambiguous, and are ignored.
func (r *dateParser) parseOffset() (offset int, ok bool) {
	r.skipAny(" ")
	if name := r.peekLetters(); name == "Z" || name == "UTC" || (len(name) >= 3 && len(name) <= 4 && name[len(name)-1] == 'T') {
		r.consumeWord(name)
		r.hasOffset = name == "Z" || name == "UTC" || name == "GMT"
	}
	sign := 1
	if r.consumeWord("-") {
		sign = -1
	} else if !r.consumeWord("+") {
		return 0, true
	}
	r.hasOffset = true
	hours, minutes := r.parseField(), 0
	if hours.digits == 4 {
		hours.value, minutes = hours.value/100, hours.value%100
	} else if r.consumeWord(":") {
		minutes = r.parseField().value
	}
	return sign * (3600*hours.value + 60*minutes), hours.digits >= 2 && hours.value <= 14 && minutes < 60
}
