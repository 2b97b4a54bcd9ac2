package table

import (
	"fmt"
	"sort"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/textlist"
)

// Error is an error in a table, with its location.
type Error struct {
	File    string // empty for a table made in memory, whose Line is the row, from 1
	Line    int    // from 1; 0 if the error is not on one line
	Column  string // the column's name, if the error is in one
	Message string
}

func (e *Error) Error() string {
	var location []string
	unit := "row "
	if e.File != "" {
		location, unit = append(location, e.File), "line "
	}
	if e.Line > 0 {
		location = append(location, unit+strconv.Itoa(e.Line))
	}
	if e.Column != "" {
		location = append(location, "column "+quoteText(e.Column))
	}
	if location == nil {
		return e.Message
	}
	return strings.Join(location, ", ") + ": " + e.Message
}

// quoteText quotes and truncates text for a message.
func quoteText(text string) string { return strconv.Quote(textlist.Truncate(text, 60)) }

// formatNames quotes the first names for a message.
func formatNames(names []string) string { return textlist.Format(names, 30, quoteText) }

func newMissingColumnError(file, name string, names []string) error {
	message := fmt.Sprintf("there is no column %s; the columns are %s", quoteText(name), formatNames(names))
	return &Error{File: file, Message: message}
}

// lineMap maps row indices to line numbers. It stores runs of evenly spaced rows,
// so a regular file needs one entry.
type lineMap []lineRun

type lineRun struct {
	file            string
	row, line, step int
}

func (m *lineMap) addRow(file string, row, line int) {
	if len(*m) > 0 {
		if last := &(*m)[len(*m)-1]; last.file == file {
			if row == last.row+1 {
				last.step = line - last.line
			}
			if line == last.line+(row-last.row)*last.step {
				return
			}
		}
	}
	*m = append(*m, lineRun{file: file, row: row, line: line})
}

func (m lineMap) findLine(row int) (file string, line int) {
	after := sort.Search(len(m), func(i int) bool { return m[i].row > row })
	if after == 0 {
		return "", row + 1
	}
	run := m[after-1]
	return run.file, run.line + (row-run.row)*run.step
}
