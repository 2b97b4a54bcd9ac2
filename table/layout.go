package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/table/internal/cell"
	"github.com/molf-nn/molf/table/internal/scan"
)

// layout locates a table's columns and rows in a file.
type layout struct {
	dialect       scan.Dialect
	dataLine      int
	names         []string
	units         []string // for each name, from a row of units; nil if there is none
	columnIndices []int    // for each name, its cell index in a row
	duplicates    [][2]int // pairs of cell indices that have one name and must be equal

	isTyped       bool // a Format wrote the text; see package csvtext
	hasOnlyData   bool // every row after the header is data
	hasHeader     bool
	preamble      preambleIndex
	startsKeyword [256]bool // the first bytes of the keys of preamble, to avoid most lookups
	sectionPrefix string    // see sectionTable

	minCells, maxCells          int    // a row has at least minCells cells, and none filled past maxCells
	usualCells                  int    // the length of a data row, with trailing empty cells
	isValueColumn, isTextColumn []bool // by cell index; an empty column is neither

	outputs      []string
	declaredRows int
	notes        []string
}

var errEmpty = errors.New("the file is empty")

// findLayout analyzes complete lines from the start of a file. isComplete is set if they are the whole file.
func findLayout(head []byte, isComplete bool, format Format, options *Options) (layout, error) {
	if isComplete && len(bytes.Trim(head, ",; \t\r\n")) == 0 {
		return layout{}, errEmpty
	}
	if format != nil {
		return findTypedLayout(head, format, options)
	}
	if options.RowWidth > 0 {
		if _, inputs, outputs, ok := scan.ParseFANNSizes(head); !ok || inputs+outputs != options.RowWidth {
			return newWrappedLayout(options.RowWidth, 1), nil
		}
	}
	d, line := scan.Dialect{Separator: options.Separator}, 1
	if declared, ok := scan.ParseSeparatorLine(head); ok {
		d.Separator, line, head = cmp.Or(d.Separator, declared), 2, terminateLine(head[findLineOffset(head, 2):])
	} else if rows, inputs, outputs, ok := scan.ParseFANNSizes(head); ok && options.Header != WithHeader && options.HeaderLine == 0 {
		l := newWrappedLayout(inputs+outputs, 2)
		l.outputs, l.declaredRows = l.names[inputs:], rows
		l.notes = []string{fmt.Sprintf("read as FANN data: the outputs start at column %d", inputs+1)}
		return l, checkNames(l.names)
	} else if d.Separator == 0 {
		var err error
		if d, err = scan.DetectDialect(head); err != nil {
			return layout{}, err
		}
	}
	rows, err := scan.SampleRows(head, line, d)
	if len(rows) == 0 {
		return layout{}, cmp.Or(err, errEmpty)
	}
	if width := scan.DetectWrappedWidth(rows); width > 0 && d.Separator == ' ' && scan.GetValueFraction(rows) == 1 {
		return layout{}, fmt.Errorf("its lines differ in length, as if each row were wrapped over several; if so, pass --row-width %d", width)
	}
	// A syntax error among the data is reported when its row is parsed, unless it leaves too few rows.
	if err != nil && isComplete && len(rows) < 3 {
		return layout{}, err
	}
	return newSample(rows, d, false, options).buildLayout()
}

// findTypedLayout analyzes the output of a Format, whose rows may omit trailing empty cells.
func findTypedLayout(head []byte, format Format, options *Options) (layout, error) {
	d := scan.Dialect{Separator: ','}
	rows, err := scan.SampleRows(head, 1, d)
	if len(rows) == 0 {
		return layout{}, cmp.Or(err, errEmpty)
	}
	for _, r := range rows {
		d.MinCells = max(d.MinCells, len(r.Cells))
	}
	rows, _ = scan.SampleRows(head, 1, d)
	s := newSample(rows, d, true, options)
	if schema, ok := format.(SchemaFormat); ok && schema.HasSchema() {
		l := layout{dialect: d, dataLine: 2, isTyped: true, hasOnlyData: true, hasHeader: true, isValueColumn: s.isValueColumn}
		l.numberColumns(d.MinCells)
		for i, name := range rows[0].Cells {
			l.names[i] = cmp.Or(name, l.names[i])
		}
		return l, checkNames(l.names)
	}
	return s.buildLayout()
}

func newWrappedLayout(width, dataLine int) layout {
	l := layout{dialect: scan.Dialect{Separator: ' ', RowWidth: width}, dataLine: dataLine, isValueColumn: make([]bool, width)}
	l.numberColumns(width)
	return l
}

func (l *layout) numberColumns(count int) {
	l.names, l.minCells, l.maxCells = buildNumberedNames(count), count, count
	for index := range count {
		l.columnIndices = append(l.columnIndices, index)
	}
}

func (s *sample) buildLayout() (layout, error) {
	l := layout{dialect: s.dialect, isTyped: s.isTyped, isValueColumn: s.isValueColumn, usualCells: s.width, preamble: preambleIndex{}}
	for i, isUsed := range s.isUsed {
		l.isTextColumn = append(l.isTextColumn, isUsed && !s.isValueColumn[i])
	}
	h, err := s.findHeader()
	if err != nil {
		return l, err
	}
	first, unitIndex := s.findFirstDataRow(h)
	firstHeaderIndex := h.index
	if l.hasHeader = h.index >= 0; l.hasHeader {
		var isMerged bool
		if h.names, isMerged = s.mergeGroupRow(h); isMerged {
			firstHeaderIndex--
		}
	}
	for i, r := range s.rows[:first] {
		isHeader := i >= firstHeaderIndex && i <= h.index
		l.preamble.addRow(r, isHeader || i == unitIndex)
		if !isHeader && !isRule(r.Raw) {
			l.notes = append(l.notes, formatSkippedLine(r.Line, r.Raw))
		}
		if key, _, ok := strings.Cut(r.Raw, "="); ok && !isHeader && !s.isTyped && key != "" && (l.sectionPrefix == "" || i <= h.index+1) {
			l.sectionPrefix = key + "="
		}
	}
	for keyword := range l.preamble {
		if keyword != "" {
			l.startsKeyword[keyword[0]] = true
		}
	}
	if first < len(s.rows) {
		l.dataLine = s.rows[first].Line
	} else {
		l.dataLine = s.rows[first-1].NextLine
	}
	if len(l.notes) > 3 {
		l.notes = []string{fmt.Sprintf("skipped %d lines above the data, which start on line %d", len(l.notes), l.dataLine)}
	}
	data := slices.DeleteFunc(slices.Clone(s.rows[first:]), func(r scan.Row) bool {
		_, keyword := getKeyword(r.Cells)
		return s.isValueColumn[0] && scan.HasCommentMarker(r.Raw) || l.preamble[keyword] != nil && s.hasValueColumn && !s.isDataRow(r)
	})
	if !l.hasHeader {
		count := 0
		for _, r := range data {
			if len(r.Cells) == s.width {
				count = max(count, scan.GetTrimmedLength(r.Cells))
			}
		}
		l.numberColumns(cmp.Or(count, s.width))
		l.notes = append(l.notes, "found no header, so the columns are named by number")
		// Metadata may stand beside the first rows, in columns that are empty further down.
		isFirstKnown := slices.ContainsFunc(s.options.Known, func(known Reading) bool { return known.Name == "1" })
		if start := slices.Index(s.isUsed, true); start > 0 && first < len(s.rows) && start < len(l.names) && cell.Classify(s.rows[first].Cells[0]) == cell.ClassWord && !isFirstKnown {
			l.names, l.columnIndices = l.names[start:], l.columnIndices[start:]
			l.notes = append(l.notes, fmt.Sprintf("skipped the metadata in the first %d columns", start))
		}
		return l, nil
	}
	var units []string
	if unitIndex >= 0 {
		units = s.splitHeader(unitIndex).names
	}
	l.nameColumns(h.names, units, data, h.index > 0 && !s.rows[h.index].FollowsBlank || unitIndex >= 0)
	if len(l.names) == 0 {
		return l, &Error{Line: s.rows[h.index].Line, Message: "the header names no column"}
	}
	if err := checkNames(l.names); err != nil {
		return l, &Error{Line: s.rows[h.index].Line, Message: err.Error()}
	}
	return l, nil
}

func formatSkippedLine(line int, raw string) string {
	return fmt.Sprintf("skipped line %d, %s", line, quoteText(strings.TrimRight(strings.ReplaceAll(raw, `"`, ""), ",;")))
}

// nameColumns selects and names the cells of a row that are columns of the table.
// If allowsExtraNames is set, the header may end in names that the data rows omit.
func (l *layout) nameColumns(names, units []string, data []scan.Row, allowsExtraNames bool) {
	// R omits the cell above its row labels.
	if len(data) > 0 && len(names) == scan.GetTrimmedLength(data[0].Cells)-1 && len(names) == l.usualCells-1 && hasRowLabels(data) {
		names = slices.Concat([]string{""}, names)
	}
	l.maxCells = len(names)
	const minRows = 3
	if end := l.usualCells; allowsExtraNames && len(data) >= minRows && scan.GetTrimmedLength(names) > end && l.dialect.Separator != ' ' {
		for end > 1 && !l.isValueColumn[end-1] && !l.isTextColumn[end-1] {
			end--
		}
		l.notes = append(l.notes, "skipped the last names of the header, which the rows have no cells for: "+formatNames(names[end:scan.GetTrimmedLength(names)]))
		names = names[:end]
	}
	firstIndices := make(map[string]int, len(names))
	for index, name := range names {
		if name == "" || (index == 0 && name == "Unnamed: 0") {
			filledCount := 0
			for _, r := range data {
				if index < len(r.Cells) && r.Cells[index] != "" {
					filledCount++
				}
			}
			switch {
			case filledCount == 0:
				continue
			case index == 0 && hasRowLabels(data):
				l.notes = append(l.notes, "skipped the first column, which has no name and labels the rows")
				continue
			case 2*filledCount < len(data):
				l.notes = append(l.notes, fmt.Sprintf("skipped column %d, which has no name and is mostly empty", index+1))
				continue
			}
			name = strconv.Itoa(index + 1)
		}
		l.minCells = index + 1
		if first, ok := firstIndices[name]; ok && !slices.ContainsFunc(data, func(r scan.Row) bool { return index < len(r.Cells) && r.Cells[first] != r.Cells[index] }) {
			l.duplicates = append(l.duplicates, [2]int{first, index})
			l.notes = append(l.notes, fmt.Sprintf("skipped column %d, which repeats the name %s and the values of column %d", index+1, quoteText(name), first+1))
			continue
		} else if !ok {
			firstIndices[name] = index
		}
		l.names, l.columnIndices = append(l.names, name), append(l.columnIndices, index)
		if len(units) >= min(len(names), l.usualCells) && (len(units) == len(names) || l.dialect.Separator != ' ') {
			l.units = append(l.units, getUnit(units, index, name))
		}
	}
}

// getUnit returns the unit at a cell index of the row of units, or "".
func getUnit(units []string, index int, name string) string {
	// A merged cell repeats the name.
	if index >= len(units) || len(units[index]) > maxUnitBytes || units[index] == name {
		return ""
	}
	return cell.TrimUnit(units[index])
}

// hasRowLabels reports whether the first cells are distinct words or unsigned integers.
func hasRowLabels(data []scan.Row) bool {
	seen := map[string]bool{}
	for _, r := range data {
		label := r.Cells[0]
		if _, err := strconv.ParseUint(label, 10, 64); seen[label] || (err != nil && cell.Classify(label) == cell.ClassValue) {
			return false
		}
		seen[label] = true
	}
	return true
}
