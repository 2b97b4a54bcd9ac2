package table

import (
	"bytes"
	"fmt"

	"github.com/molf-nn/molf/table/internal/scan"
)

// skipCounts counts the lines among the data that are not data. Its fields are
// exported so that ranks can exchange them.
type skipCounts struct {
	Empty, Comments, Headers int
	Footers                  []string
}

func (s *skipCounts) merge(other skipCounts) {
	s.Empty += other.Empty
	s.Comments += other.Comments
	s.Headers += other.Headers
	s.Footers = append(s.Footers, other.Footers...)
}

func (s *skipCounts) listNotes() []string {
	var notes []string
	addNote := func(count int, noun string) {
		if count == 1 {
			notes = append(notes, "skipped 1 "+noun)
		} else if count > 1 {
			notes = append(notes, fmt.Sprintf("skipped %d %ss", count, noun))
		}
	}
	addNote(s.Empty, "empty row")
	addNote(s.Comments, "comment line")
	addNote(s.Headers, "repeated header")
	return append(notes, s.Footers...)
}

// rowReader yields the data rows of a block.
type rowReader struct {
	scan.Scanner
	file    *file
	skipped skipCounts
}

func newRowReader(b *block) *rowReader {
	d := b.file.dialect
	r := &rowReader{Dialect: d, Data: d.RemoveVectorDelimiters(decodeLines(b.data)), Line: b.line, file: b.file}
	if b.isLast && r.RowWidth == 0 && !b.file.hasOnlyData {
		r.removeFooter()
	}
	return r
}

// scanData scans one row, and reports whether it is data.
func (r *rowReader) scanData() (bool, error) {
	if err := r.ScanRow(); err != nil {
		return false, err
	}
	f, cells := r.file, r.Cells
	length := scan.GetTrimmedLength(cells)
	// If rows end in a separator, one that lacks a cell still has minCells.
	isShort := len(cells) < f.minCells || (len(cells) < f.usualCells && length < f.minCells)
	fits := !isShort && length <= f.maxCells
	switch {
	case f.hasOnlyData && fits && length > 0:
		return true, nil
	case length == 0 && (f.maxCells > 1 || !bytes.Equal(r.GetRawRow(), []byte(`""`))):
		if r.RowWidth == 0 {
			r.skipped.Empty++
		}
	case f.sections != nil && bytes.HasPrefix(r.GetRawRow(), f.sections.prefix):
		if r.RowLine > f.sections.lastLine {
			return false, r.Errorf("a section starts here, but a pipe's sections must start in its first %d KB; save the table to a file", headBytes>>10)
		}
	case scan.HasCommentMarker(cells[0]) && isComment(r.GetRawRow(), !fits || f.isValueColumn[0]):
		r.skipped.Comments++
	case r.repeatsPreamble():
		r.skipped.Headers++
	case fits:
		return true, r.completeRow()
	case !isRule(string(r.GetRawRow())):
		return false, r.newWidthError(length)
	}
	return false, nil
}

// completeRow checks a data row's duplicate columns, and appends the values of its section.
func (r *rowReader) completeRow() error {
	f := r.file
	for _, pair := range f.duplicates {
		if !bytes.Equal(r.Cells[pair[0]], r.Cells[pair[1]]) {
			return r.Errorf("columns %d and %d have the same name but differ in this row; rename one", pair[0]+1, pair[1]+1)
		}
	}
	if f.sections != nil {
		r.Cells, r.IsQuoted = append(r.Cells[:f.minCells], f.sections.findValues(r.RowLine)...), r.IsQuoted[:f.minCells]
		for len(r.IsQuoted) < len(r.Cells) {
			r.IsQuoted = append(r.IsQuoted, false)
		}
	}
	return nil
}

func (r *rowReader) newWidthError(trimmedLength int) error {
	f, count := r.file, len(r.Cells)
	switch {
	case r.RowWidth > 0:
		return r.Errorf("the last row has only %d of its %d numbers; check the row width", count, r.RowWidth)
	case trimmedLength > f.maxCells:
		count = trimmedLength
	case count >= f.minCells:
		return r.Errorf("the row has %d cells, but the others have %d", count, f.usualCells)
	}
	if !f.hasHeader {
		return r.Errorf("the row has %d cells, but the others have %d", count, f.maxCells)
	}
	return r.Errorf("the row has %d cells, but the header has %d", count, max(f.minCells, min(f.maxCells, count-1)))
}
