// Package scan splits text into rows and cells, and detects how a file is delimited.
package scan

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/molf-nn/molf/table/internal/cell"
)

// The limits that a Scanner enforces.
const (
	MaxColumns   = 20_000
	MaxCellBytes = 128 << 10
)

// ErrTooManyColumns reports a row of more than MaxColumns cells.
var ErrTooManyColumns = fmt.Errorf("the table has more than the limit of %d columns", MaxColumns)

// Error is a syntax error in one row.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Dialect specifies how text is split into rows and cells.
type Dialect struct {
	Separator         byte // ' ' is any run of blanks, and '\n' leaves one cell to a line
	AllowsSingleSpace bool // with ' ': a single space is part of a cell
	HasVectors        bool // with ' ': parentheses and commas also separate cells
	RowWidth          int  // with ' ': rows are this many cells, wherever the lines break
	MinCells          int  // shorter rows are padded with empty cells
}

// RemoveVectorDelimiters returns data or, if d.HasVectors, a copy with spaces for parentheses and commas.
func (d Dialect) RemoveVectorDelimiters(data []byte) []byte {
	if !d.HasVectors {
		return data
	}
	data = bytes.Clone(data)
	for i, b := range data {
		if b == '(' || b == ')' || b == ',' {
			data[i] = ' '
		}
	}
	return data
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' || b == '\r' || b == '\f' }

// isPadding reports whether b is trimmed from around a cell.
func (d Dialect) isPadding(b byte) bool { return isBlank(b) && (b != d.Separator || b == ' ') }

// isCellEnd reports whether an unquoted cell ends at data[i]. data ends in a newline.
func (d Dialect) isCellEnd(data []byte, i int) bool {
	switch b := data[i]; {
	case b == '\n':
		return true
	case d.Separator != ' ':
		return b == d.Separator
	case d.AllowsSingleSpace && b == ' ':
		return isBlank(data[i+1]) || data[i+1] == '\n'
	default:
		return isBlank(b) || b == '-' && endsInExponent(data[:i])
	}
}

// endsInExponent reports whether data ends as 1.5E+03 does. In fixed-width output, the
// sign of the next number can follow without a space.
func endsInExponent(data []byte) bool {
	const pattern = "0E+00"
	if len(data) < len(pattern) {
		return false
	}
	tail := data[len(data)-len(pattern):]
	return cell.IsDigit(tail[0]) && strings.IndexByte("EeDd", tail[1]) >= 0 && (tail[2] == '+' || tail[2] == '-') && cell.IsDigit(tail[3]) && cell.IsDigit(tail[4]) &&
		bytes.HasSuffix(bytes.TrimRight(data[:len(data)-len(pattern)], "0123456789"), []byte("."))
}

// isCellStart reports whether data[i], outside quotes, is the first byte of a cell.
func (d Dialect) isCellStart(data []byte, i int) bool {
	start := i
	for start > 0 && d.isPadding(data[start-1]) {
		start--
	}
	if start == 0 || data[start-1] == '\n' {
		return true
	}
	if d.Separator == ' ' {
		return start < i && d.isCellEnd(data, start)
	}
	return data[start-1] == d.Separator
}

// findClosingQuote returns the offset of the quote that matches data[open], or -1.
func findClosingQuote(data []byte, open int) int {
	for i := open + 1; ; i += 2 {
		next := bytes.IndexByte(data[i:], '"')
		if next < 0 {
			return -1
		}
		if i += next; i+1 == len(data) || data[i+1] != '"' {
			return i
		}
	}
}

// FindLastRowEnd returns the length of the longest prefix of data that holds only complete rows.
func (d Dialect) FindLastRowEnd(data []byte) int {
	if d.RowWidth > 0 {
		return d.findLastWrappedRowEnd(data)
	}
	length := 0
	for from := 0; ; {
		quote := bytes.IndexByte(data[from:], '"')
		if quote < 0 {
			quote = len(data) - from
		}
		if newline := bytes.LastIndexByte(data[from:from+quote], '\n'); newline >= 0 {
			length = from + newline + 1
		}
		if quote += from; quote == len(data) {
			return length
		}
		if d.isCellStart(data, quote) {
			if quote = findClosingQuote(data, quote); quote < 0 {
				return length
			}
		}
		from = quote + 1
	}
}

func (d Dialect) findLastWrappedRowEnd(data []byte) int {
	length, cells, inCell := 0, 0, false
	for i, b := range data {
		wasInCell := inCell
		inCell = b != '\n' && !isBlank(b)
		if wasInCell && d.isCellEnd(data, i) {
			if cells++; cells == d.RowWidth {
				cells = 0
			}
		}
		if !inCell && cells == 0 {
			length = i + 1
		}
	}
	return length
}

// Scanner splits complete lines into rows of cells.
type Scanner struct {
	Dialect
	Data   []byte // ends in a newline
	Offset int
	Line   int // of Data[Offset]

	Cells     [][]byte // of the last row, without quotes and padding
	IsQuoted  []bool   // for each of Cells
	RowOffset int
	RowLine   int
}

// HasMore reports whether Data has another row.
func (s *Scanner) HasMore() bool { return s.Offset < len(s.Data) }

// Errorf returns an [*Error] for the last row.
func (s *Scanner) Errorf(format string, args ...any) error {
	return &Error{Line: s.RowLine, Message: fmt.Sprintf(format, args...)}
}

// GetRawRow returns the text of the last row.
func (s *Scanner) GetRawRow() []byte { return bytes.TrimSpace(s.Data[s.RowOffset:s.Offset]) }

// ScanRow scans the next row, which may be empty.
func (s *Scanner) ScanRow() error {
	s.Cells, s.IsQuoted, s.RowOffset, s.RowLine = s.Cells[:0], s.IsQuoted[:0], s.Offset, s.Line
	for s.HasMore() {
		s.skipPadding()
		if s.Separator == ' ' && s.Data[s.Offset] == '\n' {
			s.Offset++
			s.Line++
			if s.RowWidth == 0 || len(s.Cells) == 0 {
				return nil
			}
			continue
		}
		isQuoted := s.Data[s.Offset] == '"'
		field, err := s.scanCell()
		switch {
		case err != nil:
			return err
		case len(field) > MaxCellBytes:
			return s.Errorf("cell %d is longer than the limit of %d KB", len(s.Cells)+1, MaxCellBytes>>10)
		case len(s.Cells) < MaxColumns:
			s.Cells, s.IsQuoted = append(s.Cells, field), append(s.IsQuoted, isQuoted)
		case len(field) > 0:
			return s.Errorf("%v", ErrTooManyColumns)
		}
		if len(s.Cells) == s.RowWidth {
			return nil
		}
		if s.Separator != ' ' {
			if s.Offset++; s.Data[s.Offset-1] == '\n' {
				s.Line++
				for len(s.Cells) < s.MinCells {
					s.Cells, s.IsQuoted = append(s.Cells, nil), append(s.IsQuoted, false)
				}
				return nil
			}
		}
	}
	return nil
}

func (s *Scanner) skipPadding() {
	for s.isPadding(s.Data[s.Offset]) {
		s.Offset++
	}
}

// scanCell stops at the separator or newline after the cell.
func (s *Scanner) scanCell() ([]byte, error) {
	data, start := s.Data, s.Offset
	end := start
	if data[start] == '"' && s.RowWidth == 0 {
		closing := findClosingQuote(data, start)
		if closing < 0 {
			return nil, s.Errorf("cell %d opens a quote that is never closed", len(s.Cells)+1)
		}
		inside := data[start+1 : closing]
		breaks := bytes.Count(inside, []byte{'\n'})
		s.Line += breaks
		s.Offset = closing + 1
		if s.Separator != ' ' {
			s.skipPadding()
		}
		if s.isCellEnd(data, s.Offset) {
			if bytes.IndexByte(inside, '"') >= 0 {
				inside = bytes.ReplaceAll(inside, []byte(`""`), []byte(`"`))
			}
			return bytes.TrimSpace(inside), nil
		}
		if breaks > 0 {
			return nil, s.Errorf("cell %d opens a quote that is not closed at the end of a cell", len(s.Cells)+1)
		}
		end = s.Offset // The quotes were part of the text.
	}
	if separator := s.Separator; separator != ' ' {
		for data[end] != separator && data[end] != '\n' {
			end++
		}
	} else {
		for end == start || !s.isCellEnd(data, end) {
			end++
		}
	}
	s.Offset = end
	for end > start && isBlank(data[end-1]) {
		end--
	}
	return data[start:end], nil
}

// GetCellLine returns the line number of a cell of the last row.
func (s *Scanner) GetCellLine(field []byte) int {
	if s.RowWidth == 0 {
		return s.RowLine
	}
	return s.RowLine + bytes.Count(s.Data[s.RowOffset:cap(s.Data)-cap(field)], []byte{'\n'})
}

// GetTrimmedLength returns the number of cells without the trailing empty ones.
func GetTrimmedLength[Cell []byte | string](cells []Cell) int {
	n := len(cells)
	for n > 0 && len(cells[n-1]) == 0 {
		n--
	}
	return n
}
