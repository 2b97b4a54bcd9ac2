// Package excel lets package table read Excel workbooks (.xlsx and .xlsm):
//
//	table.Read(ctx, table.Options{Formats: []table.Format{excel.Format{}}}, "runs.xlsx")
package excel

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/table"
)

// Format is the workbook format. Numbers are read as they are stored, not as
// they are displayed, and formulas give their saved results.
type Format struct{}

// Matches reports whether head starts a zip archive, as a workbook does.
func (Format) Matches(head []byte) bool { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }

// WriteCSV writes the named or numbered sheet, or else the first visible one with a table.
func (Format) WriteCSV(w io.Writer, file *io.SectionReader, sheet string, note func(string)) error {
	book, err := openWorkbook(file)
	if err != nil {
		return err
	}
	defer book.sharedStrings.close()
	var names []string
	for _, s := range book.sheets {
		names = append(names, s.Name)
	}
	index := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, sheet) })
	if number, err := strconv.Atoi(sheet); index < 0 && err == nil && number <= len(names) {
		index = number - 1
	}
	if sheet == "" {
		if index, err = book.selectSheet(); err != nil {
			return err
		}
		if len(names) > 1 {
			note(fmt.Sprintf("read the sheet %q of %q; --sheet selects another", names[index], names))
		}
	} else if index < 0 {
		return fmt.Errorf("there is no sheet %q; the sheets are %q", sheet, names)
	}
	return book.writeSheet(w, book.sheets[index].path)
}

// selectSheet returns the first visible sheet with minRows rows of numbers, or else
// the one with the most. A cover or a page of notes has few.
func (b *workbook) selectSheet() (int, error) {
	const minRows, sampleRows = 8, 100
	best, bestScore := -1, -1
	for i, s := range b.sheets {
		if s.State == "hidden" || s.State == "veryHidden" {
			continue
		}
		if len(b.sheets) == 1 {
			return i, nil
		}
		rowCount, numericCount := 0, 0
		err := b.readRows(s.path, func(_ int, cells []storedCell) (bool, error) {
			if len(cells) > 1 && slices.ContainsFunc(cells, b.isNumeric) {
				numericCount++
			}
			rowCount++
			return rowCount < sampleRows && numericCount < minRows, nil
		})
		if err != nil || numericCount == minRows {
			return i, err
		}
		if score := 2*numericCount + min(rowCount, 1); score > bestScore {
			best, bestScore = i, score
		}
	}
	if best < 0 {
		return 0, errors.New("the workbook has no visible sheet; select a hidden one with --sheet")
	}
	return best, nil
}

func (b *workbook) isNumeric(c storedCell) bool {
	text := c.value
	if c.kind == "s" {
		text, _ = b.sharedStrings.lookUp(text) // writeSheet reports an invalid index.
	}
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// writeSheet writes one line for each row number, so that errors name the sheet's rows.
func (b *workbook) writeSheet(w io.Writer, path string) error {
	summary, err := b.summarizeSheet(path)
	if err != nil {
		return err
	}
	hasPlaceholderResults := b.needsCalculation && !summary.hasNonzeroResult
	merges := mergeFiller{pending: summary.merges}
	out := bufio.NewWriterSize(w, 64<<10)
	var text []byte
	var fields [][]byte // by column
	lineNumber := 1
	err = b.readRows(path, func(row int, cells []storedCell) (bool, error) {
		for ; lineNumber < row; lineNumber++ {
			_ = out.WriteByte('\n') // The next Write or Flush returns the error.
		}
		text, fields = text[:0], fields[:0]
		for _, c := range cells {
			start := len(text)
			if text, err = b.appendCell(text, c, hasPlaceholderResults); err != nil {
				return false, err
			}
			if len(text) > table.MaxRowBytes {
				return false, newRowTooLongError(row)
			}
			fields = setField(fields, c.column, text[start:])
		}
		fields = merges.fillRow(row, fields)
		for i, field := range fields {
			if i > 0 {
				_ = out.WriteByte(',')
			}
			_, _ = out.Write(field)
		}
		lineNumber++
		return true, out.WriteByte('\n')
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

func setField(fields [][]byte, column int, field []byte) [][]byte {
	for len(fields) <= column {
		fields = append(fields, nil)
	}
	fields[column] = field
	return fields
}

// mergedRange is a merged cell, with inclusive bounds. Only its top left cell stores a value.
type mergedRange struct {
	top, left, bottom, right int
	field                    []byte
}

// mergeFiller repeats the value of each merged cell over its range. It does not repeat
// text across columns, where it is a title or the name of a group of columns.
type mergeFiller struct {
	pending []mergedRange // sorted by top
	active  []mergedRange
}

func (m *mergeFiller) fillRow(row int, fields [][]byte) [][]byte {
	isEmpty := len(fields) == 0
	for ; len(m.pending) > 0 && m.pending[0].top <= row; m.pending = m.pending[1:] {
		if r := m.pending[0]; r.top == row && r.left < len(fields) && len(fields[r.left]) > 0 {
			if r.field = bytes.Clone(fields[r.left]); r.field[0] == '"' {
				r.right = r.left
			}
			m.active = append(m.active, r)
		}
	}
	m.active = slices.DeleteFunc(m.active, func(r mergedRange) bool { return r.bottom < row })
	for _, r := range m.active {
		for column := r.left; column <= r.right && !isEmpty; column++ {
			fields = setField(fields, column, r.field)
		}
	}
	return fields
}
