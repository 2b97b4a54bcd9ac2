// Package csvtext defines the CSV in which a binary format passes typed cells to the
// reader. Strings are always quoted, and no other cell is.
package csvtext

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// The cells that hold no value.
const (
	// Null is a missing value that, unlike an empty cell, keeps its row from being skipped as empty.
	Null = `\N`
	// UnsavedFormula is a formula whose result the file does not store.
	UnsavedFormula = "#UNSAVED"
)

var stringEscaper = strings.NewReplacer(`"`, `""`, "\r", " ", "\n", " ")

// AppendText appends a string. It replaces line breaks, so that line numbers are row numbers.
func AppendText(line []byte, text string) []byte {
	return append(append(append(line, '"'), stringEscaper.Replace(text)...), '"')
}

// AppendTime appends a time without a zone, or only its date if it is midnight.
func AppendTime(line []byte, t time.Time) []byte {
	if t = t.UTC(); t.Truncate(24 * time.Hour).Equal(t) {
		return t.AppendFormat(line, time.DateOnly)
	}
	return t.AppendFormat(line, time.DateTime+".999999999")
}

// AppendClock appends a time of day or an elapsed time as hours, minutes and seconds.
func AppendClock(line []byte, elapsed time.Duration) []byte {
	if elapsed < 0 {
		line, elapsed = append(line, '-'), -elapsed
	}
	if elapsed < 10*time.Hour {
		line = append(line, '0')
	}
	line = strconv.AppendInt(line, int64(elapsed/time.Hour), 10)
	return time.Time{}.Add(elapsed%time.Hour).AppendFormat(line, ":04:05.999999999")
}

// AppendDuration appends count·10^-digits seconds in a form that retains count.
func AppendDuration(line []byte, count int64, digits int) []byte {
	return append(strconv.AppendInt(append(line, 'P'), count, 10), '/', byte('0'+digits))
}

// ParseDuration parses the output of AppendDuration.
func ParseDuration(text string) (count, seconds float64, ok bool) {
	n := len(text)
	if n < len("P0/0") || text[0] != 'P' || text[n-2] != '/' {
		return 0, 0, false
	}
	integer, err := strconv.ParseInt(text[1:n-2], 10, 64)
	return float64(integer), float64(integer) / math.Pow10(int(text[n-1]-'0')), err == nil
}
