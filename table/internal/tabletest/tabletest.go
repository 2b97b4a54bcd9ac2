// Package tabletest helps the tests of package table and its formats.
package tabletest

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/molf-nn/molf/table"
)

// Write saves content in a temporary directory, and returns its path.
func Write[Content string | []byte](t testing.TB, name string, content Content) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read reads content as standard input, and shows the table or the error.
func Read[Content string | []byte](content Content, options table.Options) string {
	options.Stdin = strings.NewReader(string(content))
	t, err := table.Read(context.Background(), options, "-")
	if err != nil {
		return "error: " + err.Error()
	}
	defer t.Close()
	return Show(t)
}

// Show writes a table on one line, as in `x=1|NaN ok=true|false site="a"|"b"`, or
// gives the first error in its columns.
func Show(t *table.Table) string {
	var shown []string
	for c, column := range t.Columns() {
		if column.Err != nil {
			return "error: " + column.Err.Error()
		}
		shown = append(shown, column.Name+"="+strings.Join(Cells(t, c), "|"))
	}
	return strings.Join(shown, " ")
}

// Cells writes each cell of a column in a way that shows its kind.
func Cells(t *table.Table, c int) []string {
	column := t.Columns()[c]
	values, err := t.Values(c)
	if err != nil {
		return []string{err.Error()}
	}
	cells := make([]string, len(values))
	for r, value := range values {
		switch {
		case math.IsNaN(value) || column.Kind == table.Number || column.Hashed:
			cells[r] = strconv.FormatFloat(value, 'g', -1, 64)
		case column.Kind == table.Boolean:
			cells[r] = strconv.FormatBool(value == 1)
		case column.Kind == table.Time:
			moment := time.UnixMilli(int64(math.Round(1000 * value))).UTC()
			cells[r] = strings.TrimSuffix(moment.Format("2006-01-02T15:04:05.999"), "T00:00:00")
		default:
			cells[r] = strconv.Quote(column.Levels[int(value)])
		}
	}
	return cells
}
