// Package table reads tabular files into typed columns.
//
// [ReadFile] infers a file's layout and each column's kind. [Read] takes options
// and several files, [Open] streams them in constant memory, and [FromRows] and
// [FromColumns] take values that are already in memory, and [ValueReader] a binary
// stream of them. Excel and Parquet are subpackages,
// so that only the programs that import them link them.
package table

import (
	"fmt"

	"github.com/molf-nn/molf/internal/spool"
)

// Table stores rows in column-major chunks, in memory or on disk. It is
// immutable, and all its methods but Close are safe for concurrent use.
type Table struct {
	name      string
	columns   []Column
	index     nameIndex
	outputs   []string
	notes     []string
	keptTexts [][]string

	rowCount  int
	chunkRows int
	chunks    *spool.Spool
	lines     lineMap

	firstRow, totalRows int
	isSharded           bool
}

// Columns describes the columns. The caller must not change the result.
func (t *Table) Columns() []Column { return t.columns }

// Names returns the columns' names. Without a header they are "1", "2" and so on.
func (t *Table) Names() []string { return listColumnNames(t.columns) }

func listColumnNames(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// Index returns the index of the named column. Letter case and spacing matter only
// where they distinguish two columns or two SI prefixes, as in mW and MW. The error
// lists the columns that exist.
func (t *Table) Index(name string) (int, error) {
	if i, ok := t.index.findName(name); ok {
		return i, nil
	}
	return 0, newMissingColumnError(t.name, name, t.Names())
}

// Outputs names the columns that the file itself marks as targets, as FANN's do.
func (t *Table) Outputs() []string { return t.outputs }

// Notes lists what the reader skipped or assumed.
func (t *Table) Notes() []string { return t.notes }

// Rows returns the number of rows that this process holds.
func (t *Table) Rows() int { return t.rowCount }

// Share returns the index of this process's first row and the total row count. The
// ranks of [Options.Cluster] hold consecutive, possibly empty shards; shared is
// false if the table was not sharded.
func (t *Table) Share() (first, total int, shared bool) { return t.firstRow, t.totalRows, t.isSharded }

// Memory returns the number of bytes of values that the table holds in memory.
func (t *Table) Memory() int64 { return 8*int64(t.rowCount)*int64(len(t.columns)) - t.Spilled() }

// Spilled returns the number of bytes of values that the table keeps on disk.
func (t *Table) Spilled() int64 { return t.chunks.GetSpilledBytes() }

// Values returns a copy of a whole column.
func (t *Table) Values(column int) ([]float64, error) {
	values := make([]float64, 0, t.rowCount)
	var chunk Chunk
	for i := range t.Chunks() {
		if err := t.ReadChunk(i, &chunk); err != nil {
			return nil, err
		}
		values = append(values, chunk.Columns[column]...)
	}
	return values, nil
}

// Kept returns the original text of the cells of column i of [Options.Keep].
func (t *Table) Kept(i int) []string { return t.keptTexts[i] }

// Errorf returns an [*Error] that names a cell's file, line and column. A
// negative row or column leaves that part out.
func (t *Table) Errorf(row, column int, format string, args ...any) error {
	e := &Error{File: t.name, Message: fmt.Sprintf(format, args...)}
	if row >= 0 {
		e.File, e.Line = t.lines.findLine(row)
	}
	if column >= 0 {
		e.Column = t.columns[column].Name
	}
	return e
}

// Close frees the table's memory and temporary file.
func (t *Table) Close() error { return t.chunks.Close() }

// newTable returns a table with no rows, which will keep at most memory bytes of
// values in memory.
func newTable(name string, columns []Column, index nameIndex, memory int64) *Table {
	// A chunk is about 512 KB, which fits in a core's cache.
	const chunkValues, rowUnit = 1 << 16, 64
	chunkRows := min(max(chunkValues/max(len(columns), 1)/rowUnit, 1)*rowUnit, 4096)
	return &Table{name: name, columns: columns, index: index, chunkRows: chunkRows, chunks: spool.New(memory)}
}
