package export

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/spelling"
)

// invalidValue is the raw value of a cell that cannot be parsed.
const invalidValue = `"invalid"`

// The sheet Spellings holds each key's value plus 1, or missingCode, so that a sum over no match is an unknown text.
const missingCode = -1

// Excel's times are days from 1899-12-30. One of less than maxDurationDays is a duration or a time of day.
const secondsPerDay, unixEpochSerial, maxDurationDays = 86400, 25569, 367

// buildRawValue returns the formula that parses the cell in which the user types an input.
func (b *rowBuilder) buildRawValue(in variable, typed cell) string {
	if in.AcceptsText() {
		code := b.addTextMatch(in.Matcher, typed)
		formula := fmt.Sprintf("IF(%s=%d,NA(),%[1]s-1)", code, missingCode)
		if in.Kind == encode.Boolean {
			return fmt.Sprintf("IF(%s=0,%s,%s)", code, invalidValue, formula)
		}
		return formula
	}
	value := typed.String()
	if in.Kind == encode.Time {
		value = fmt.Sprintf("ROUND(IF(%s<%d,%[1]s*%[3]d,(%[1]s-%[4]d)*%[3]d-(%[5]d)),3)", typed, maxDurationDays, secondsPerDay, unixEpochSerial, b.getUTCOffset(in))
	}
	// Any other text is reported, so Excel's own folding is enough here, and needs no more cells.
	text := formatPeriodTrim(fmt.Sprintf(`LOWER(TRIM(SUBSTITUTE(%s,%s," ")))`, typed, quoteExcel("\u00a0")))
	keys, _ := b.formatKeyRanges(in.Matcher, spelling.Exact, spelling.Lowered)
	return fmt.Sprintf("IF(ISNUMBER(%s),%s,IF(IFERROR(SUMPRODUCT(--EXACT(LOWER(%s),%s))>0,TRUE),NA(),%s))", typed, value, keys, text, invalidValue)
}

// getUTCOffset returns the seconds by which the local clock is ahead of a time input's raw value.
func (d *description) getUTCOffset(in variable) int {
	if offsets := d.GetReading(in).UTCOffsets; offsets != nil {
		return offsets[0]
	}
	return 0
}

// convertToCell is the inverse of buildRawValue. It returns a string, a float64 or nil.
func (d *description) convertToCell(in variable, value float64) any {
	switch {
	case math.IsNaN(value):
		return nil
	case in.AcceptsText():
		return d.formatText(in, value)
	case in.Kind != encode.Time:
		return value
	case value < maxDurationDays*secondsPerDay && in.TrainingRange.Low >= 0:
		return value / secondsPerDay
	}
	return (value+float64(d.getUTCOffset(in)))/secondsPerDay + unixEpochSerial
}

// substitutionsPerCell keeps a formula within Excel's 64 levels of nesting.
const substitutionsPerCell = 40

// addTextMatch returns the cell with the code of a typed text, by the steps of spelling.Table.
func (b *rowBuilder) addTextMatch(matcher int, typed cell) cell {
	text := b.addCell(`IF(ISERROR(%s),"",IF(ISLOGICAL(%[1]s),IF(%[1]s,"true","false"),%[1]s&""))`, typed)
	var code cell
	for pass := range spelling.Pass(spelling.PassCount) {
		// No formula can contain U+0000.
		substitutions := slices.DeleteFunc(slices.Clone(b.GetSpellings().Substitutions[pass]), func(s spelling.Substitution) bool { return s.From == "\x00" })
		for chunk := range slices.Chunk(substitutions, substitutionsPerCell) {
			formula := text.String()
			for _, s := range chunk {
				formula = fmt.Sprintf("SUBSTITUTE(%s,%s,%s)", formula, quoteExcel(s.From), quoteExcel(s.To))
			}
			text = b.addCell(`IF(%s=0,%s,"")`, code, formula)
		}
		switch pass {
		case spelling.Cleaned:
			text = b.addCell("TRIM(%s)", text)
		case spelling.Narrowed:
			text = b.addCell("%s", formatPeriodTrim(text.String()))
		}
		if len(b.GetSpellings().Keys[matcher][pass]) > 0 {
			keys, codes := b.formatKeyRanges(matcher, pass, pass)
			formula := fmt.Sprintf("SUMPRODUCT(--EXACT(%s,%s),%s)", keys, text, codes)
			if pass != spelling.Exact {
				formula = fmt.Sprintf("IF(%s=0,%s,%[1]s)", code, formula)
			}
			code = b.addCell("%s", formula)
		}
		if pass == spelling.Cleaned {
			isError := fmt.Sprintf(`LEN(%s)>4,LEFT(%[1]s)="#",ISNUMBER(FIND(RIGHT(%[1]s),"!?")),ISERROR(FIND(" ",%[1]s)),EXACT(%[1]s,UPPER(%[1]s))`, text)
			code = b.addCell("IF(AND(%s=0,%s),%d,%[1]s)", code, isError, missingCode)
		}
	}
	return code
}

// formatPeriodTrim returns text without up to 63 trailing periods. A control character marks its end.
func formatPeriodTrim(text string) string {
	const marker = "CHAR(1)"
	text += "&" + marker
	for count := 32; count > 0; count /= 2 {
		text = fmt.Sprintf(`SUBSTITUTE(%s,"%s"&%s,%[3]s)`, text, strings.Repeat(".", count), marker)
	}
	return fmt.Sprintf(`SUBSTITUTE(%s,%s,"")`, text, marker)
}

// formatKeyRanges returns the texts and the codes of a matcher's passes from first to last, in the sheet Spellings.
func (w *workbook) formatKeyRanges(matcher int, first, last spelling.Pass) (texts, codes string) {
	start, end := w.keyOffsets[matcher*spelling.PassCount+int(first)], w.keyOffsets[matcher*spelling.PassCount+int(last)+1]
	formatRange := func(column string) string { return fmt.Sprintf("Spellings!$%s$%d:$%[1]s$%[3]d", column, start+1, end) }
	return formatRange("A"), formatRange("B")
}

// storeSpellings fills the sheet Spellings.
func (w *workbook) storeSpellings() {
	w.keyOffsets = []int{0}
	for _, passes := range w.GetSpellings().Keys {
		for _, keys := range passes {
			w.keys = append(w.keys, keys...)
			w.keyOffsets = append(w.keyOffsets, len(w.keys))
		}
	}
}

// storeChoices adds the categories of in to the sheet Spellings, and returns their range.
func (w *workbook) storeChoices(in variable) string {
	for i, level := range in.Levels {
		w.keys = append(w.keys, spelling.Key{Text: level, Value: float64(i)})
	}
	return fmt.Sprintf("Spellings!$A$%d:$A$%d", len(w.keys)-len(in.Levels)+1, len(w.keys))
}
