package encode

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/molf-nn/molf/internal/textlist"
)

// formatShortest returns the shortest decimal that parses back to v.
func formatShortest(v float64) string {
	if magnitude := math.Abs(v); magnitude >= 1e-4 && magnitude < 1e15 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

// formatValue formats a value as a table cell.
func (k Kind) formatValue(v float64) string {
	switch k {
	case Boolean:
		return strconv.FormatBool(v != 0)
	case Time:
		return strings.TrimSuffix(time.Unix(int64(math.Floor(v)), 0).UTC().Format(time.DateTime), " 00:00:00")
	}
	return formatShortest(v)
}

// formatRounded formats a value for a note.
func (k Kind) formatRounded(v float64) string { return k.formatValue(k.roundDigits(v, 6)) }

// formatRange formats a range for a note, with enough digits to distinguish its bounds.
func (k Kind) formatRange(r Range) string {
	digitCount := 4
	if r.High > r.Low {
		digitCount += max(0, int(math.Log10(max(math.Abs(r.Low), math.Abs(r.High))/(r.High-r.Low)+1)))
	}
	return k.formatValue(k.roundDigits(r.Low, digitCount)) + " to " + k.formatValue(k.roundDigits(r.High, digitCount))
}

// roundDigits rounds a Number to digitCount significant digits, unless it is an integer.
func (k Kind) roundDigits(v float64, digitCount int) float64 {
	if k != Number || (v == math.Floor(v) && math.Abs(v) < 1e15) {
		return v
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digitCount, 64), 64)
	return rounded
}

func formatPercent(fraction float64) string {
	if fraction < 0.001 {
		return "under 0.1%"
	}
	return strconv.FormatFloat(100*fraction, 'g', 3, 64) + "%"
}

// formatLabels quotes the first few labels.
func formatLabels(labels []string) string { return textlist.Format(labels, 6, strconv.Quote) }
