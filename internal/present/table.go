// Package present formats results as text and tables, for the terminal and the
// reports.
package present

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/molf-nn/molf/internal/textlist"
	"github.com/rivo/uniseg"
)

// Table is rows of text under a header.
type Table struct {
	Header []string
	Rows   [][]string
	// NumericColumnCount is how many columns after the first hold numbers.
	NumericColumnCount int
}

// Numeric reports whether a column holds numbers, which are aligned to the right.
func (t Table) Numeric(column int) bool { return column >= 1 && column <= t.NumericColumnCount }

func (t *Table) addRow(cells ...string) { t.Rows = append(t.Rows, cells) }

// String formats the table for a terminal.
func (t Table) String() string {
	rows := append([][]string{t.Header}, t.Rows...)
	widths := make([]int, len(t.Header))
	for _, row := range rows {
		for j, cell := range row {
			widths[j] = max(widths[j], uniseg.StringWidth(ReplaceControlCharacters(cell)))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for j, cell := range row {
			cell = ReplaceControlCharacters(cell)
			pad := strings.Repeat(" ", widths[j]-uniseg.StringWidth(cell))
			if t.Numeric(j) {
				line.WriteString(pad + cell + "  ")
			} else {
				line.WriteString(cell + pad + "  ")
			}
		}
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return text.String()
}

// ReplaceControlCharacters replaces control characters with spaces.
func ReplaceControlCharacters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// FormatNumber writes four significant digits, and all integer digits of a number below ten million.
func FormatNumber(v float64) string {
	if size := math.Abs(v); size >= 999.95 && size < 1e7 || v == 0 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return fmt.Sprintf("%#.4g", v)
}

// FormatPercent formats a fraction as a percentage.
func FormatPercent(fraction float64) string {
	return strconv.FormatFloat(100*fraction, 'f', 1, 64) + "%"
}

// FormatSeconds writes a duration in the unit that suits it.
func FormatSeconds(s float64) string {
	switch {
	case s < 0.9995:
		return strconv.FormatFloat(1000*s, 'g', 3, 64) + " ms"
	case s < 600:
		return strconv.FormatFloat(s, 'g', 3, 64) + " s"
	default:
		return strconv.FormatFloat(s/60, 'f', 0, 64) + " min"
	}
}

// FormatCount writes "1 row" or "1,200 rows".
func FormatCount(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// FormatList lists the first maxCount names, each truncated, and counts the rest.
func FormatList(names []string, maxCount int) string {
	return textlist.Format(names, maxCount, func(name string) string { return textlist.Truncate(name, 32) })
}
