package excel

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/table"
)

// The limits of a worksheet.
const (
	maxRowNumber   = 1 << 24 // Excel's is 2²⁰, which other writers exceed
	maxColumnCount = 1 << 14
	maxMergeCount  = 1 << 20
)

// storedCell is a <c> element that has a value or a formula.
type storedCell struct {
	column     int    // from 0
	kind       string // the attribute t
	style      int
	value      string
	hasFormula bool
}

// parseReference parses a cell reference such as AB12. An absent part is returned as 0 for the row or -1 for the column.
func parseReference(reference string) (row, column int, err error) {
	digits := strings.TrimLeft(reference, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	for _, letter := range reference[:len(reference)-len(digits)] {
		column = min(26*column+int(letter-'A')+1, maxColumnCount+1)
	}
	if digits != "" {
		row, err = strconv.Atoi(digits)
	}
	if err != nil || row < 0 || row > maxRowNumber || column > maxColumnCount {
		return 0, 0, fmt.Errorf("%q is not a valid cell reference", reference)
	}
	return row, column - 1, nil
}

func getAttribute(element xml.StartElement, name string) string {
	for _, attribute := range element.Attr {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

func newRowTooLongError(row int) error {
	return &table.Error{Line: row, Message: fmt.Sprintf("the row is longer than the limit of %d MB", table.MaxRowBytes>>20)}
}

// readRows passes each stored row, with its 1-based number, to visit until that returns false.
func (b *workbook) readRows(partPath string, visit func(row int, cells []storedCell) (bool, error)) error {
	var (
		row, rowBytes int
		current       storedCell
		cells         []storedCell
		collector     textCollector
		isInRow       bool
	)
	err := b.walkPart(partPath, func(token xml.Token) (bool, error) {
		switch token := token.(type) {
		case xml.StartElement:
			switch name := token.Name.Local; {
			case name == "row":
				number, _, err := parseReference(getAttribute(token, "r"))
				if number != 0 && number <= row {
					return false, fmt.Errorf("row %d follows row %d", number, row)
				}
				row, rowBytes, cells, current, isInRow = cmp.Or(number, row+1), 0, cells[:0], storedCell{column: -1}, true
				return true, err
			case name == "c" && isInRow:
				_, column, err := parseReference(getAttribute(token, "r"))
				if column < 0 {
					column = current.column + 1
				}
				if column >= maxColumnCount || len(cells) >= maxColumnCount {
					return false, fmt.Errorf("row %d has more than %d cells", row, maxColumnCount)
				}
				style, _ := strconv.Atoi(getAttribute(token, "s"))
				current = storedCell{column: column, kind: getAttribute(token, "t"), style: style}
				return true, err
			case name == "f":
				current.hasFormula = true
			}
		case xml.EndElement:
			switch name := token.Name.Local; {
			case name == "row" && isInRow:
				isInRow = false
				return visit(row, cells)
			case name == "c" && isInRow:
				if current.value = collector.takeText(); current.value != "" || current.hasFormula {
					cells = append(cells, current)
				}
				if rowBytes += len(current.value); rowBytes > table.MaxRowBytes {
					return false, newRowTooLongError(row)
				}
			}
		}
		if !isInRow {
			return true, nil
		}
		return true, collector.addToken(token)
	})
	if errors.Is(err, errCellTooLong) {
		return &table.Error{Line: row, Message: err.Error()}
	}
	return err
}

// sheetSummary is what must be known of a whole sheet before its first row is written.
type sheetSummary struct {
	merges           []mergedRange // sorted by top
	hasNonzeroResult bool          // some formula has a saved value other than 0
}

var mergePattern = regexp.MustCompile(`^mergeCell\s[^>]*ref\s*=\s*["']([A-Z]+[0-9]+):([A-Z]+[0-9]+)`)

// summarizeSheet makes a fast pass over the tags of a sheet, which also verifies its
// CRC. Merged ranges are stored after the rows.
func (b *workbook) summarizeSheet(partPath string) (summary sheetSummary, err error) {
	err = b.readPart(partPath, func(part *partReader) error {
		isInFormulaCell := false
		for r := bufio.NewReaderSize(part, 32<<10); ; {
			tag, err := r.ReadSlice('<')
			if errors.Is(err, io.EOF) {
				return nil
			} else if errors.Is(err, bufio.ErrBufferFull) {
				continue
			} else if err != nil {
				return err
			}
			part.remainingBytes = maxTokenBytes
			name := tag[:max(0, bytes.IndexAny(tag, " \t\r\n/>"))]
			prefixLength := bytes.IndexByte(name, ':') + 1
			switch tag = tag[prefixLength:]; string(name[prefixLength:]) {
			case "c", "f":
				isInFormulaCell = tag[0] == 'f'
			case "v":
				isZero := bytes.HasSuffix(tag, []byte(">0<")) || bytes.HasSuffix(tag, []byte("><"))
				summary.hasNonzeroResult = summary.hasNonzeroResult || isInFormulaCell && !isZero
			case "mergeCell":
				if err := summary.addMerge(tag); err != nil {
					return err
				}
			}
		}
	})
	slices.SortFunc(summary.merges, func(a, b mergedRange) int { return cmp.Compare(a.top, b.top) })
	return summary, err
}

func (s *sheetSummary) addMerge(tag []byte) error {
	match := mergePattern.FindSubmatch(tag)
	if match == nil {
		return nil // a range of one cell
	}
	if len(s.merges) == maxMergeCount {
		return fmt.Errorf("it has more than the limit of %d merged cells", maxMergeCount)
	}
	top, left, firstErr := parseReference(string(match[1]))
	bottom, right, lastErr := parseReference(string(match[2]))
	s.merges = append(s.merges, mergedRange{top: top, left: left, bottom: bottom, right: right})
	return errors.Join(firstErr, lastErr)
}
