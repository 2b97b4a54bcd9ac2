package table

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/table/internal/cell"
	"github.com/molf-nn/molf/table/internal/csvtext"
	"github.com/molf-nn/molf/table/internal/scan"
)

// maxUnitBytes is the length past which a cell below the header is a description, not a unit.
const maxUnitBytes = 16

// findFirstDataRow returns the index of the first data row after h, and that of the
// row of units between them, or -1.
func (s *sample) findFirstDataRow(h header) (dataIndex, unitIndex int) {
	unitIndex = -1
	for i := h.index + 1; i < len(s.rows); i++ {
		r := s.rows[i]
		counts, filledCount := s.countClasses(r.Cells)
		fits := s.hasDataWidth(r.Cells)
		switch {
		case isRule(r.Raw):
		case isComment([]byte(r.Raw), !fits || s.isValueColumn[0]):
			if h.index >= 0 && i == h.index+1 && s.isUnitRow(s.splitHeader(i).names) {
				unitIndex = i
			}
		case s.isMetadataRow(r, counts):
		case h.index < 0:
			startsWithWord := cell.Classify(r.Cells[0]) == cell.ClassWord
			isTitle := startsWithWord && (2*filledCount <= s.usedCount || s.isValueColumn[0] && (!fits || counts[cell.ClassValue] == 0 && s.expectsNumberedColumns()) || !fits && counts[cell.ClassValue] == 0)
			if !isTitle || (fits && counts[cell.ClassValue] > 0 && !s.isValueColumn[0]) {
				return i, unitIndex
			}
		case !s.describesColumns(r.Cells, h.names):
			return i, unitIndex
		case unitIndex < 0 || !s.isUnitRow(s.rows[unitIndex].Cells) && s.isUnitRow(r.Cells):
			unitIndex = i
		}
	}
	return len(s.rows), unitIndex
}

// isMetadataRow reports whether a row that cannot be data holds a directive or
// key-value pairs, as "@DATA" and "ZONE I=30, F=POINT" do.
func (s *sample) isMetadataRow(r scan.Row, counts classCounts) bool {
	first, fits := r.Cells[0], s.hasDataWidth(r.Cells)
	if s.width == 1 || cell.Classify(first) != cell.ClassWord || fits && (counts[cell.ClassValue] > 0 || !s.isValueColumn[0]) {
		return false
	}
	isDirective := !fits && counts[cell.ClassValue] == 0 && (strings.ContainsAny(first[:1], "@(*[<$") || len(r.Cells) == 1 && s.isValueColumn[0])
	return isDirective || (s.isValueColumn[0] || counts[cell.ClassValue] == 0) && (strings.Contains(r.Raw, "=") || strings.Contains(r.Raw+" ", ": "))
}

func (s *sample) isUnitRow(cells []string) bool { return s.getUnitFraction(cells) >= 0.5 }

// getUnitFraction returns the fraction of the nonempty cells above values that are
// recognizable units, or 0 if one is a value.
func (s *sample) getUnitFraction(cells []string) float64 {
	unitCount, count := 0, 0
	for i, text := range cells[:min(len(cells), s.width)] {
		if !s.isValueColumn[i] || text == "" || text == "-" {
			continue
		}
		if count++; cell.IsUnit(text) {
			unitCount++
		} else if cell.Classify(text) == cell.ClassValue {
			return 0
		}
	}
	return float64(unitCount) / float64(max(count, 1))
}

// describesColumns reports whether a row below the header holds units or descriptions.
func (s *sample) describesColumns(cells, names []string) bool {
	counts, _ := s.countClasses(cells)
	if counts[cell.ClassValue] > 0 || (scan.GetTrimmedLength(cells) > max(s.width, len(names)) && s.dialect.Separator != ' ') {
		return false
	}
	if !slices.ContainsFunc(cells, func(text string) bool { return text != "" && text != "-" }) || s.isUnitRow(cells) {
		return true // A dash is the unit of a dimensionless quantity.
	}
	var words []string
	hasShortWord, hasLabel := false, false
	for i, text := range cells[:min(len(cells), s.width, len(names))] {
		known := s.known[foldName(names[i])]
		switch {
		case text == "":
		case text == known.Unit:
			return true
		case !s.isValueColumn[i]:
			if slices.ContainsFunc(s.dataRows, func(r scan.Row) bool { return r.Cells[i] == text && !slices.Equal(r.Cells, cells) }) && !cell.IsMissingNonText(text) {
				return false // It holds a category of the data.
			}
			hasLabel = hasLabel || known.Kind == Text
		case slices.ContainsFunc(known.NA, func(spelling string) bool { return strings.EqualFold(spelling, text) }) || slices.Contains(s.options.NA, text):
			return false
		case cell.Classify(strings.TrimPrefix(text, "1/")) == cell.ClassWord:
			words = append(words, text)
			hasShortWord = hasShortWord || len(text) <= 3 || strings.ContainsAny(text, "[(°%/µ")
		}
	}
	// Beside a label, short words stand for unmeasured values.
	if hasLabel && !slices.ContainsFunc(words, func(word string) bool { return len(word) > maxUnitBytes }) {
		return false
	}
	return hasShortWord || len(words) > 1
}

// isRule reports whether a line holds only drawing characters, a code fence or a closing bracket.
func isRule(raw string) bool {
	return strings.HasPrefix(raw, "```") || raw == ")" ||
		(strings.Trim(raw, "-=_+|:,;\" \t") == "" && (strings.Contains(raw, "---") || strings.Contains(raw, "===")))
}

// isComment reports whether a line starts with a comment marker that is not part of a
// cell such as #N/A or #12. A line that could be data is never a comment.
func isComment(raw []byte, cannotBeText bool) bool {
	if !cannotBeText || !scan.HasCommentMarker(raw) {
		return false
	}
	first := raw
	if end := bytes.IndexAny(raw, ",;|\t "); end >= 0 {
		first = raw[:end]
	}
	// Excel shows ##### in a column that is too narrow.
	isOverflow := len(first) > 2 && len(bytes.Trim(first, "#")) == 0 && len(first) < len(raw) && raw[len(first)] != ' '
	return !cell.IsMissingNonText(string(first)) && !cell.HasNumericPrefix(string(first[1:])) && !isOverflow && string(first) != csvtext.UnsavedFormula
}

// preambleIndex finds the rows above the data by their keywords. Programs repeat
// those rows at page, zone and step breaks.
type preambleIndex map[string][]preambleRow

type preambleRow struct {
	cells []string
	// mustMatchExactly is set for names and units: a variation of those changes the meaning of the data.
	mustMatchExactly bool
}

// getKeyword returns the index of a row's first nonempty cell, and that cell's first word.
func getKeyword[Text []byte | string](cells []Text) (index int, keyword Text) {
	for index < len(cells)-1 && len(cells[index]) == 0 {
		index++
	}
	keyword = cells[index]
	if len(keyword) >= len(byteOrderMark) && keyword[0] == byteOrderMark[0] && string(keyword[:len(byteOrderMark)]) == byteOrderMark {
		keyword = keyword[len(byteOrderMark):]
	}
	for i := 1; i < len(keyword); i++ {
		if b := keyword[i]; b == ' ' || b == '=' || b == ':' {
			return index, keyword[:i]
		}
	}
	return index, keyword
}

func (p preambleIndex) addRow(r scan.Row, mustMatchExactly bool) {
	_, keyword := getKeyword(r.Cells)
	isWord := cell.Classify(keyword) == cell.ClassWord && strings.ContainsFunc(keyword, unicode.IsLetter)
	p[keyword] = append(p[keyword], preambleRow{r.Cells[:scan.GetTrimmedLength(r.Cells)], mustMatchExactly || !isWord})
}

// repeatsPreamble reports whether the current row equals a row above the data, or
// starts with the keyword of one and cannot be data.
func (r *rowReader) repeatsPreamble() bool {
	f, cells := r.file, r.Cells[:scan.GetTrimmedLength(r.Cells)]
	if len(cells) == 0 || f.maxCells == 1 && !f.isValueColumn[0] {
		return false
	}
	index, keyword := getKeyword(cells)
	if len(keyword) == 0 || !f.startsKeyword[keyword[0]] {
		return false
	}
	rows := f.preamble[string(keyword)]
	allowsVariation, hasEqualLength := rows != nil, false
	for _, row := range rows {
		if slices.EqualFunc(cells, row.cells, func(field []byte, text string) bool { return spelling.Normalize(string(field)) == text }) {
			return true
		}
		allowsVariation, hasEqualLength = allowsVariation && !row.mustMatchExactly, hasEqualLength || len(row.cells) == len(cells)
	}
	if rows != nil && len(r.Cells) != f.usualCells && len(bytes.Trim(keyword, headerMarkers)) == 0 && !cell.HasNumericPrefix(string(cells[len(cells)-1])) {
		return true // a comment with the preamble's marker
	}
	// "Jan 5 2024" is data, even below the title "Jan results".
	if !allowsVariation || cell.Classify(spelling.Normalize(string(cells[index]))) != cell.ClassWord {
		return false
	}
	if index < len(f.isTextColumn) && (f.isValueColumn[index] || !f.isTextColumn[index] && hasEqualLength) {
		return true
	}
	return len(r.Cells) < f.minCells && !slices.ContainsFunc(cells, func(field []byte) bool { return cell.Classify(string(field)) == cell.ClassValue })
}
