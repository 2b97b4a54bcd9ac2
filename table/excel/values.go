package excel

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/molf-nn/molf/table/internal/csvtext"
)

// numberKind is what a cell's number format makes of its stored number.
type numberKind int

const (
	kindNumber numberKind = iota
	kindDate
	kindDuration
)

var (
	// literalPattern matches the parts of a number format that are not codes, apart from [h], [m] and [s].
	literalPattern = regexp.MustCompile(`(?i)"[^"]*"|[\\_*].|\[[^hms][^\]]*\]|\[magenta\]|general`)
	elapsedPattern = regexp.MustCompile(`(?i)\[(h+|m+|s+)\]`)
)

func classifyFormatCode(code string) numberKind {
	switch code = literalPattern.ReplaceAllString(code, ""); {
	case elapsedPattern.MatchString(code):
		return kindDuration
	case strings.ContainsAny(code, "ymdhsYMDHS"):
		return kindDate
	}
	return kindNumber
}

func (b *workbook) readStyles(partPath string) error {
	if partPath == "" {
		return nil
	}
	type numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var content struct {
		Formats []numberFormat `xml:"numFmts>numFmt"`
		Styles  []numberFormat `xml:"cellXfs>xf"`
	}
	if err := b.decodePart(partPath, &content); err != nil {
		return err
	}
	// The built-in formats of ECMA-376, part 1, 18.8.30, with those of East Asia.
	kinds := map[int]numberKind{45: kindDate, 46: kindDuration, 47: kindDate}
	for _, ids := range [][2]int{{14, 22}, {27, 36}, {50, 58}} {
		for id := ids[0]; id <= ids[1]; id++ {
			kinds[id] = kindDate
		}
	}
	for _, format := range content.Formats {
		kinds[format.ID] = classifyFormatCode(format.Code)
	}
	for _, style := range content.Styles {
		b.styleKinds = append(b.styleKinds, kinds[style.ID])
	}
	return nil
}

// appendCell appends a cell as csvtext. If hasPlaceholderResults is set, the zeros
// saved with formulas were never calculated.
func (b *workbook) appendCell(line []byte, c storedCell, hasPlaceholderResults bool) ([]byte, error) {
	switch {
	case c.hasFormula && (c.value == "" && c.kind != "str" || c.value == "0" && hasPlaceholderResults):
		return append(line, csvtext.UnsavedFormula...), nil
	case c.value == "":
		return line, nil
	}
	text := c.value
	switch c.kind {
	case "s":
		var err error
		if text, err = b.sharedStrings.lookUp(text); err != nil || text == "" {
			return line, err
		}
	case "b":
		return strconv.AppendBool(line, text == "1" || text == "true"), nil
	case "e":
		return append(line, "#N/A"...), nil
	case "", "n":
		text = strings.TrimSpace(text)
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			if c.style >= 0 && c.style < len(b.styleKinds) && b.styleKinds[c.style] != kindNumber {
				return b.appendTime(line, number, b.styleKinds[c.style]), nil
			}
			return append(line, text...), nil
		}
	}
	return csvtext.AppendText(line, text), nil
}

// appendTime appends a number of days as a date, a time of day or a duration.
func (b *workbook) appendTime(line []byte, days float64, kind numberKind) []byte {
	const (
		lastDay         = 2_958_465 // 31 December 9999
		maxDurationDays = 100_000   // within time.Duration
		lastInvalidDay  = 60        // the 1900 system counts a 29 February 1900
	)
	toDuration := func(days float64) time.Duration {
		return time.Duration(days * float64(24*time.Hour)).Round(time.Millisecond)
	}
	wholeDays, fraction := math.Modf(days)
	isDuration := kind == kindDuration || days < 1 || !b.uses1904 && wholeDays <= lastInvalidDay
	switch {
	case isDuration && math.Abs(days) < maxDurationDays:
		return csvtext.AppendClock(line, toDuration(days))
	case isDuration || !(days <= lastDay):
		return strconv.AppendFloat(line, days, 'g', -1, 64)
	case b.uses1904:
		return csvtext.AppendTime(line, time.Date(1904, 1, 1+int(wholeDays), 0, 0, 0, 0, time.UTC).Add(toDuration(fraction)))
	}
	return csvtext.AppendTime(line, time.Date(1899, 12, 30+int(wholeDays), 0, 0, 0, 0, time.UTC).Add(toDuration(fraction)))
}
